"""The audit, the estimates that it corrects, and indices from a run."""

import pandas as pd
import pytest

from poliprompt.coding.audit import audit
from poliprompt.reporting import run_index as news
from poliprompt.reporting.inference import infer
from poliprompt.stats import indices
from poliprompt.stats.inference import regress, share


def pair(project):
    labels = project.read().set_index("id")
    return labels.model_label, project.read("audit.csv").set_index("id").label


def test_the_sheet_is_blind_and_grows_without_losing_codes(finished, code, articles):
    assert finished.json("audit", "--size", 40)["uncoded"] == 40
    first = code()
    assert set(first) == {"id", "text", "label", "note", "key", "probability"}
    finished.set(articles[::-1]).cli("audit", "--size", 60)
    grown = finished.read("audit.csv")
    assert grown[["id", "label"]][:40].equals(first[["id", "label"]])
    assert set(grown.probability) == {"0.5"} and set(grown.label[40:]) == {""}
    result = finished.cli("infer")
    assert "first 40 of 60" in result.stderr and "40 audited" in result.stdout


def test_estimates_equal_those_from_the_plain_functions(finished, code, articles):
    finished.cli("audit", "--size", 60)
    code().assign(probability="50%")[::-1].to_csv(finished.output / "audit.csv", index=False)
    before = finished.json("infer", "--margin", 0.095)
    assert before["corrected"]["tech"]["low"] == pytest.approx(share(*pair(finished), "tech").low)
    assert before["missing"] == 12 and before["more_rows"] > 0
    finished.cli("run")  # the codes become human rows, which must not pass for the models' labels
    assert finished.json("infer", "--margin", 0.095) == before
    data = articles.set_index("id")
    expected = regress("tech ~ age", data, *pair(finished), fixed_effects="paper")
    found = infer(finished.file, formula="Tech ~ age", fixed_effects="paper")
    assert found.corrected.to_numpy() == pytest.approx(expected.corrected.to_numpy())
    assert "tech: Times - Post" in finished.json("infer", "--by", "paper")["corrected"]
    scale = ("--scale", "sport=0,politics=1,tech=2", "--model", "linear")
    assert "age" in finished.json("infer", "--formula", "step ~ age", *scale)["naive"]
    scores = finished.json("evaluate")
    assert scores["codes"] == "audit" and scores["n"] + scores["unresolved"] == 60


def test_gold_values_serve_as_the_drawn_rows_codes(judged):
    assert "Next: poliprompt infer" in judged.cli("audit", "--size", 500).stdout
    assert set(judged.read("audit.csv").label) == {""}
    found = infer(judged.file, "sport")
    assert found.audited == 120 and found.estimate == pytest.approx(1 / 3)


@pytest.mark.parametrize("ids", [True, False])
def test_copies_are_coded_once_and_count_as_often_as_they_are_drawn(planned, articles, code, ids):
    articles.loc[60:, "text"] = articles.text[2]
    planned.settings["data"]["id"] = "id" if ids else None
    planned.set(articles).cli("run")
    drawn = audit(planned.file, 50).rows
    assert len(code()) == drawn.text.nunique() < 40
    found = infer(planned.file, "tech")
    assert found.audited == 50
    assert found.humans_only.estimate.item() == pytest.approx(
        drawn.text.str.contains("tech").mean()
    )
    planned.set(articles[::-1]).cli("run")
    assert infer(planned.file, "tech").estimate == pytest.approx(found.estimate)


def test_a_stratified_audit_is_weighted(finished, code):
    drawn = audit(finished.file, 60, stratify=True).rows
    code()
    assert drawn.probability.nunique() > 1 and (1 / drawn.probability).sum() == pytest.approx(120)
    expected = share(*pair(finished), "sport", drawn.probability)
    assert infer(finished.file, "sport").estimate == pytest.approx(expected.estimate)


def test_what_would_bias_the_estimate_is_refused(finished, code, articles):
    assert "poliprompt audit" in finished.cli("infer", status=2).stderr
    finished.cli("audit", "--size", 60)
    assert "60 of the 60" in finished.cli("infer", status=3).stderr
    sheet = code()
    sheet.loc[45, "label"] = ""
    sheet.to_csv(finished.output / "audit.csv", index=False)
    assert sheet.id[45] in finished.cli("infer", status=3).stderr
    sheet.replace({"label": {"": "skip"}}).to_csv(finished.output / "audit.csv", index=False)
    formulas = ["--formula", "tech ~ age", "--formula", "sport ~ age"]
    for command in (["infer"], ["infer", *formulas], ["report", "--no-map"], ["robustness"]):
        assert finished.cli(*command).stderr.count("1 audited row was skipped") == 1
    for name in ("label", "p_tech", "sport"):
        assert "regressor" in finished.cli("infer", "--formula", f"tech ~ {name}", status=2).stderr
    more = articles[:5].assign(id=list("abcde"), text=lambda table: table.text + " More.")
    finished.set(pd.concat([articles, more]))
    for command in ("infer", "index"):
        assert "5 rows are still pending" in finished.cli(command, status=2).stderr
    finished.cli("run")
    assert "changed since the audit" in finished.cli("infer", status=2).stderr
    assert finished.json("audit")["uncoded"] <= 6


def test_a_run_gives_the_index_of_its_labelled_table(finished, articles, tmp_path):
    expected = indices.index(finished.read().merge(articles), outlet="paper", positive="tech")
    options = ("--outlet", "paper", "--positive", "tech", "--out")
    finished.set(articles[::-1]).cli("index", *options, tmp_path / "index.csv")
    written = pd.read_csv(tmp_path / "index.csv")
    assert written["index"].tolist() == pytest.approx(expected.table["index"].tolist())
    assert written.missing.sum() == 12
    finished.cli("index", *options, tmp_path / "data.csv", status=2)


def test_a_spike_is_explained_within_the_budget(finished, server, articles):
    server.decide = lambda call, text: ["chip"] if "chip" in text else []
    options = ("--positive", "tech", "--explain", "2020-02", "--topic", "chip", "--topic", "war")
    finished.set(budget_usd=server.usd()).cli("index", *options, status=3)
    spike = finished.set(budget_usd=1).json("index", *options)["spike"]["table"]
    rows = finished.read().merge(articles).query("label == 'tech' and date == '2020-02-15'")
    assert list(spike) == [f"2020-0{month}" for month in range(1, 6)]
    assert spike["2020-02"]["read"] == len(rows) and spike["2020-02"]["topic: war"] == 0
    assert spike["2020-02"]["topic: chip"] == pytest.approx(rows.text.str.contains("chip").mean())
    assert news.explain_spike(finished.file, "2020-02", ["chip", "war"], positive="tech").usd == 0
    assert "2020-06" in finished.cli("index", *options, "--explain", "1999", status=2).stderr


def test_a_stratified_sheet_does_not_show_the_strata(finished):
    finished.cli("audit", "--size", 60, "--stratify")
    assert set(finished.read("audit.csv").probability) == {""}


def test_drawn_rows_that_were_reviewed_are_named(finished, code):
    finished.cli("review", "--size", 2)
    code("review.csv")
    assert "the votes on 2 drawn rows" in finished.cli("audit", "--size", 120).stderr
