"""`infer` on a codebook, its tables and figures, and the size of an audit."""

import html
import json
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import poliprompt as pp
from tests.project import TOPICS, news

ODD = ["R&D_50% #1 $x^2$", "=1+1", "<b>[a|b]</b> *c* \\input{x} ~--"]


def answer(call, text):
    """Each text holds what the model says of it."""
    said = json.loads(re.search(r"says (\{.*?\})", text)[1].replace("'", '"'))
    if call.value.get("type") == "number":
        return said["warmth"]
    return next(one for one in said.values() if one in call.labels)


@pytest.fixture
def stories():
    table, random = news(240), np.random.default_rng(0)
    table["side"] = np.where(table.topic == "politics", random.choice(["left", "right"], 240), "")
    table["warmth"] = random.integers(20, 70, 240)
    table["paper"] = random.choice(["Post", "Times"], 240)
    table["clicks"] = 5 * (table.topic == "sport") + random.normal(size=240)
    said = pd.DataFrame({"topic": table.topic.mask(table.index % 7 == 0, "politics")})
    said["side"], said["warmth"] = table.side.replace("", "left"), table.warmth + 15
    return table.assign(text=table.text + [f" It says {row}" for row in said.to_dict("records")])


@pytest.fixture
def study(project, server, stories):
    server.decide = answer
    del project.settings["task"]
    variables = {
        "topic": {"question": "What is the topic?", "labels": TOPICS},
        "side": {"question": "Whose?", "labels": ["left", "right"], "when": {"topic": "politics"}},
        "warmth": {"type": "number", "question": "How warm?", "range": [0, 100]},
    }
    settings = {"variables": variables, "voters": [server.model("a")], "pool": {"size": 0}}
    project.set(stories, gold={name: name for name in variables}, pack=40, **settings).cli("run")
    return project


def test_a_codebook_gives_estimates_for_each_variable_and_across_them(study, stories):
    study.cli("audit", "--size", 120)
    each = study.json("infer")["variables"]
    assert list(each) == ["topic", "side", "warmth"]
    assert each["warmth"]["low"] < stories.warmth.mean() < each["warmth"]["high"] < 55
    # The model calls all its false political stories left, so its denominator is wrong too.
    left, true = each["side"], (stories.side == "left").sum() / 80
    assert left["corrected"]["left"]["low"] < true < left["corrected"]["left"]["high"]
    assert left["naive"]["left"]["estimate"] > true + 0.08 and "politics" in left["title"]
    assert study.json("infer", "--variable", "side")["corrected"] == left["corrected"]
    both = pp.infer(study.file, formula="clicks ~ sport + warmth", fixed_effects="paper")
    assert both.low["sport"] < 5 < both.high["sport"] and both.labels == ["sport", "warmth"]
    by_topic = pp.infer(study.file, variable="warmth", by="topic")
    assert list(by_topic.shares.corrected.index) == [f"warmth: {name}" for name in TOPICS]
    among = study.json("infer", "--variable", "warmth", "--when", "topic=tech")
    assert among["estimate"] == approx(by_topic.shares.estimate["warmth: tech"])
    assert "regressor" in study.cli("infer", "--formula", "sport ~ side_model", status=2).stderr


def test_audited_codes_do_not_change_the_models_side_of_a_dependent_variable(study, stories):
    study.cli("audit", "--size", 120)
    sheet = study.read("audit.csv")
    codes = stories.set_index("id").loc[sheet.id, ["topic", "side", "warmth"]]
    sheet.assign(**codes.reset_index(drop=True)).to_csv(study.output / "audit.csv", index=False)
    before = study.json("infer", "--label", "left")
    study.cli("run")
    assert study.json("infer", "--label", "left") == before


def test_a_margin_gives_the_audits_size_before_anything_is_drawn(finished):
    wide, narrow = (finished.json("audit", "--margin", margin) for margin in (0.13, 0.1))
    assert 30 <= wide["rows_with_good_model"] <= wide["rows"] < narrow["rows"] <= 120
    assert finished.json("audit", "--margin", 0.01)["rows"] is None
    assert not (finished.output / "audit.csv").exists()
    finished.cli("audit", "--margin", 0, status=2)
    assert "give 0.05" in finished.cli("audit", "--margin", 5, status=2).output


def test_the_command_writes_models_side_by_side(finished, code, tmp_path):
    finished.cli("audit", "--size", 60)
    code()
    models = ["--formula", "age ~ tech", "--formula", "age ~ tech * paper"]
    files = [word for end in ("md", "csv") for word in ("--out", tmp_path / f"t.{end}")]
    more = ["--plot", tmp_path / "f.svg", "--rename", "tech=Technology"]
    found = finished.json("infer", *models, *files, *more)["models"]
    line = found["age ~ tech * paper"]["corrected"]["tech"]
    text = (tmp_path / "t.md").read_text()
    assert re.search(rf"\| Technology \| \S+ \| {line['estimate']:.3f}", text)
    assert f"({line['se']:.3f})" in text and "tech × paper: Times" in text and "corrected" in text
    tidy = pd.read_csv(tmp_path / "t.csv").set_index(["model", "method", "term"])
    assert tidy.p["(2) age", "corrected", "tech"] == approx(line["p"])
    assert "Humans only" in (tmp_path / "f.svg").read_text()
    assert ".tex" in finished.cli("infer", "--out", tmp_path / "t.doc", status=2).stderr
    for own in ("data.csv", "out/labels.csv"):
        finished.cli("infer", "--out", finished.folder / own, status=2)
    shares = finished.json("infer", "--label", "tech+sport", "--by", "paper")["shares"]
    assert list(shares["corrected"]) == ["tech or sport: Post", "tech or sport: Times"]


@pytest.fixture
def odd():
    random = np.random.default_rng(0)
    labels = pd.Series(random.choice(["yes", "no"], 300))
    return pp.share(labels, labels[:99], "yes", by=pd.Series(ODD * 100, name="a_b"))


def test_names_stay_text_in_pages_spreadsheets_and_figures(odd, tmp_path):
    from markdown_it import MarkdownIt

    page, text, sheet = (tmp_path / f"t.{end}" for end in ("html", "md", "csv"))
    for path in (page, text, sheet):
        odd.table(path, title=ODD[2])
    for shown in (page.read_text(), MarkdownIt().enable("table").render(text.read_text())):
        cells = [html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", shown)]
        assert set(ODD) <= set(cells) and "<b>[a" not in shown
    assert ",'=1+1," in sheet.read_text()
    ticks = odd.plot(tmp_path / "f.png").axes[0].get_yticklabels()
    assert {" ".join(tick.get_text().split()) for tick in ticks} == set(ODD)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_the_latex_compiles_and_prints_names_as_they_are(odd, tmp_path):
    odd.table(tmp_path / "t.tex", title=ODD[2])
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, input=b"")
    assert r"R\&D\_50\% \#1 \$x" in (tmp_path / "t.tex").read_text()


@pytest.mark.parametrize("platforms", [True, False])
def test_the_papers_regression(tmp_path, monkeypatch, platforms):
    ads = news(600).replace(
        {"topic": dict(zip(TOPICS, ["promote", "contrast", "attack"], strict=True))}
    )
    ads = ads.rename(columns={"topic": "tone"})
    ads.loc[::2, "text"] += " and so on" * 10
    if platforms:
        ads = ads.assign(platform=["TV", "Facebook"] * 300, candidate=ads.index // 20)
    monkeypatch.chdir(tmp_path)
    ads.to_csv("all.csv", index=False)
    runpy.run_path(Path(__file__).parents[2] / "examples/paper/ad_medium.py")["main"]("all.csv")
    assert ("Fixed effects" in Path("ad_medium.tex").read_text()) == platforms
    assert Path("ad_medium.png").stat().st_size


def test_a_task_that_is_a_rating_goes_by_any_name(project, server, stories):
    server.decide = answer
    task = {"type": "number", "question": "How warm?", "range": [0, 100]}
    settings = {"task": task, "voters": [server.model("a")], "pool": {"size": 0}, "pack": 40}
    project.set(stories, gold="warmth", **settings).cli("run")
    assert 30 <= project.json("audit", "--margin", 3)["rows"] < 240
    project.cli("audit", "--size", 60)
    assert project.json("infer")["estimate"] == approx(stories.warmth.mean())
    slopes = [
        pp.infer(project.file, formula=f"clicks ~ {name}").estimate[name]
        for name in ("label", "warmth", "heat")
    ]
    assert slopes == approx([slopes[0]] * 3)
    assert "'paper'" in project.cli("infer", "--formula", "warmth ~ papr", status=2).stderr


def test_a_variable_with_too_few_audited_rows_does_not_hold_up_the_others(study, stories):
    study.set(stories.assign(paper=stories.topic == "tech")).cli("audit", "--size", 60)
    result = study.cli("infer", "--by", "paper", "--json")
    assert list(json.loads(result.stdout)["variables"]) == ["topic", "warmth"]
    assert "no estimate for side" in result.stderr
    study.cli("infer", "--by", "paper", "--variable", "side", status=2)


@pytest.mark.parametrize(("low", "high"), [(0, 1), ("no", "yes"), (2018, 2020)])
def test_bare_groups_are_printed_with_their_columns_name(finished, code, articles, low, high):
    finished.set(articles.assign(video=[low, high] * 60)).cli("audit", "--size", 60)
    code()
    result = pp.infer(finished.file, "tech", by="video")
    for shown in map(repr, [result, result.table()]):
        assert f"tech: video={high} - video={low}" in shown and f"tech: video={low} " in shown
    assert "[" in repr(result.table())  # a group's share keeps its interval
    assert list(result.corrected.index) == [f"tech: {high} - {low}"]  # as scripts name it
    assert "tech: Times - Post" in repr(pp.infer(finished.file, "tech", by="paper"))


def test_a_difference_beside_its_shares_is_said_to_be_corrected_on_its_own(finished, code):
    finished.cli("audit", "--size", 60)
    code()
    result = pp.infer(finished.file, "tech", by="paper")
    assert "corrected on its own" in repr(result) and "corrected on its own" in result.table().note
    assert "corrected on its own" not in result.table(methods=["naive"]).note
    assert "corrected on its own" not in repr(pp.infer(finished.file, "tech"))
