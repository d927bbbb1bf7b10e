"""A scale from pairs. Each text names its strength, by which the test server judges."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import poliprompt as pp
from poliprompt.data import corpus
from poliprompt.data.pairs import gold_scores
from poliprompt.prompts import Prompts
from poliprompt.tasks.item import pair_of, sides_of, with_context

TASK = {"question": "Which is more convincing?", "type": "compare", "comparisons": 8}
SCORES = ["id", "score", "score_se", "comparisons"]


def arguments(count, start=0):
    strength = np.random.default_rng(start).normal(size=count).round(2) * 1.5
    numbers = range(start, start + count)
    texts = [f"Argument {n} has strength {s:.3f}." for n, s in zip(numbers, strength, strict=True)]
    debates = [f"debate {n % 2}" for n in numbers]
    table = {"id": [f"a{n}" for n in numbers], "text": texts, "debate": debates, "truth": strength}
    return pd.DataFrame(table)


def verdict(text, position=0.0, noise=1.0):
    first, second = map(float, re.findall(r"strength (-?\d+\.\d+)", text))
    luck = np.random.default_rng([*map(int, re.findall(r"Argument (\d+)", text))]).logistic()
    lead = first - second + position + noise * luck
    return "tie" if abs(lead) < 0.2 else "first" if lead > 0 else "second"


@pytest.fixture
def study(project, server):
    server.decide = lambda call, text: verdict(text, position=1)
    return project.set(arguments(40), task=TASK, voters=[server.model("a")], pool=0)


def scores(project):
    return pd.read_csv(project.output / "labels.csv").set_index("id")


def test_a_scale_is_priced_fitted_and_reported(study, server):
    assert study.json("estimate")["usd"] > 0 and not study.output.exists()
    summary = study.json("run")
    assert list(study.read()) == SCORES and len(server.calls) == len(study.read("pairs.csv")) == 160
    assert (scores(study).comparisons == 8).all()
    assert np.corrcoef(scores(study).score, arguments(40).truth)[0, 1] > 0.8
    assert abs(summary["scale"]["position"] - 1) < 2 * summary["scale"]["position_se"]
    assert "Being shown first" in study.cli("run").stdout and len(server.calls) == 160


def test_added_texts_join_the_scale_and_no_pair_is_bought_twice(study, server):
    study.cli("run")
    before = scores(study)
    table = pd.concat([arguments(10, start=40), arguments(40)[:2:-1]])  # three have left
    study.set(table).cli("run")
    after = scores(study)
    assert after.loc[before.index[3:]].equals(before[3:]) and (after.comparisons[:10] == 8).all()
    assert np.corrcoef(after.score[:10], table.truth[:10])[0, 1] > 0.6

    study.set(task=TASK | {"comparisons": 11})
    assert study.json("run")["refitted"] and scores(study).comparisons.mean() > 10
    assert len(server.asked()) == len(set(server.asked()))
    assert len(list(study.output.glob("labels.2*.csv"))) == 1


def test_a_stopped_run_resumes_to_the_same_scale(study, server, tmp_path):
    usd = study.json("estimate")["usd"]
    study.set(budget_usd=usd / 2).cli("run", status=3)
    assert 0 < scores(study).comparisons.sum() < 320
    study.set(budget_usd=usd * 3).cli("run")
    resumed = scores(study)
    study.output = tmp_path / "again"
    study.set(arguments(40)[::-1], output="again").cli("run")
    assert len(server.calls) == 160 and scores(study).loc[resumed.index].equals(resumed)


def test_pairs_stay_within_groups_and_copies_share_a_score(study, server):
    table = arguments(20)
    odd = {"id": ["copy", "empty", "alone"], "text": [table.text[0], "", table.text[1]]}
    study.settings["data"] |= {"within": "debate", "context": "debate"}
    study.set(pd.concat([table, pd.DataFrame(odd | {"debate": ["debate 0", "debate 0", "x"]})]))
    study.cli("run")
    assert all(len(set(re.findall(r"debate \d", text))) == 1 for text in server.asked())
    found = scores(study)
    assert found.loc["copy"].equals(found.loc["a0"]) and abs(found.score[:20:2].mean()) < 1e-5
    assert found.score[["empty", "alone"]].isna().all() and not found.comparisons["alone"]


@pytest.mark.parametrize("texts", [True, False])
def test_people_code_pairs_and_the_study_is_shared(study, server, texts):
    study.set(pool={"size": 4, "selector": "random"}, shots=0, judge=server.model("j"))
    study.set(voters=[server.model("a"), server.model("b")])
    server.decide = lambda call, text: verdict(text, position=call.model == "a")

    def code(name):
        sheet = study.read(name)
        sheet["label"] = [verdict(text, noise=0) for text in sheet.text]
        sheet.to_csv(study.output / name, index=False)
        return sheet

    study.cli("run", status=3)
    code("pool.csv")
    assert study.json("run")["sources"]["judge"]
    before = scores(study)
    study.cli("audit", "--size", 40)
    audit = code("audit.csv").query("label != 'tie'")
    study.cli("run")
    assert scores(study).equals(before)
    ends = audit.id.str.split(" vs ", expand=True).map(before.score.get)
    right = (ends[0] > ends[1]) == (audit.label == "first")
    found = study.json("evaluate")
    assert found["n"] == len(audit) and found["accuracy"] == pytest.approx(right.mean(), abs=0.05)

    methods = study.json("report", "--no-map")["methods"]
    assert f"id {before.score.idxmax()}<" in (study.output / "report.html").read_text()
    assert "We labelled 160 pairs" in methods and "Bradley-Terry" in methods
    exported = pp.labelled_data(study.file)
    assert exported.score.tolist() == before.score.tolist() and "debate" in exported
    with pytest.raises(pp.InputError, match="pairs"):
        pp.infer(study.file)
    with zipfile.ZipFile(pp.bundle(study.file, texts=texts).path) as archive:
        assert texts == any(b"strength" in archive.read(name) for name in archive.namelist())
        archive.extractall(shared := study.folder / "shared")
    assert pp.Run(shared / "run.yaml").run().complete
    assert (shared / "output/labels.csv").read_text() == (study.output / "labels.csv").read_text()
    assert pp.evaluate_run(shared / "run.yaml").accuracy == found["accuracy"]


def test_pairs_are_called_pairs_and_a_model_keeps_its_name(study, server):
    study.set(arguments(9), voters=[server.model("text-a")])
    assert "36 distinct pairs to label." in study.cli("estimate").stdout
    assert "36 pairs: 36 voter." in study.cli("run").stdout
    methods = study.json("report", "--no-map")["methods"]
    assert "Each pair was put to" in methods and "text-a" in methods and "pair-a" not in methods


def test_no_other_file_of_labels_is_lost_to_the_scores(study, server):
    study.set(arguments(6)).cli("run")
    study.set(task={"question": "Which?", "labels": ["first", "other"]})
    decide, server.decide = server.decide, lambda call, text: "other"
    study.cli("run")
    labels, server.decide = (study.output / "labels.csv").read_text(), decide
    study.set(task=TASK).cli("run")
    assert labels in [path.read_text() for path in study.output.glob("labels.2*.csv")]
    study.set(labels_format="parquet").cli("run")
    assert not (study.output / "labels.csv").exists()
    assert study.set(arguments(8)).json("export", study.folder / "all.csv")["unscored"] == 2


def test_a_pool_of_single_texts_and_proposed_labels_are_refused(study, server):
    (study.folder / "pool.csv").write_text("text,label\nOne,first\nTwo,second\n")
    assert "holds pairs" in study.set(pool={"path": "pool.csv"}).cli("run", status=2).stderr
    assert "labels pairs" in study.cli("audit", "--margin", 0.1, status=2).stderr
    assert "needs no labels" in study.cli("suggest", status=2).stderr and not server.calls


def test_two_scales_are_compared_on_the_pairs_of_one(study):
    study.set(arguments(12), gold="truth", task=TASK | {"comparisons": 4}).cli("run")
    (first := study.folder / "first.yaml").write_text(study.file.read_text())
    study.set(output="other", seed=1).cli("run")
    found = pp.evaluate_run(study.file, against=first)
    assert found.comparison.n == found.n == 24


def test_gold_scores_code_the_pairs(study):
    study.set(gold="truth", pool={"size": 4, "selector": "random"}, shots=0).cli("run")
    assert study.json("evaluate")["accuracy"] > 0.75
    assert "a number" in study.set(gold="debate").cli("run", status=2).stderr


def test_gold_scores_are_read_as_other_numbers_are():
    cells = pd.DataFrame({"votes": ["1,200", "900.5", "NA"]}, dtype="str")
    assert gold_scores(cells).fillna(0).tolist() == [1200, 900.5, 0]


@pytest.mark.parametrize("keeps", [False, True])
def test_from_python(server, tmp_path, keeps):
    server.decide = lambda call, text: verdict(text)
    table, settings = arguments(36).set_index("id"), {"output": tmp_path / "out"} if keeps else {}
    annotator = pp.Annotator(
        pp.Task(**TASK), voters=[server.model("a")], pool={"selector": "random"}, **settings
    )
    some = table[:30]
    pool = annotator.select_pool(some.text, 3, within=table.debate)
    annotator.fit(pool, [verdict(text) for text in pool])
    assert annotator.estimate(some.text, within=table.debate).usd > 0
    first = annotator.annotate(some.text, within=table.debate).labels
    assert list(first) == SCORES[1:] and first.index.equals(some.index)
    assert np.corrcoef(first.score, some.truth)[0, 1] > 0.7
    assert annotator.annotate(table.text, within=table.debate).labels[:30].equals(first)


def test_groups_find_their_texts_as_context_does(server):
    server.decide = lambda call, text: verdict(text)
    table, annotator = arguments(8), pp.Annotator(pp.Task(**TASK), voters=[server.model("a")])
    shuffled = table.sample(frac=1, random_state=1)
    for texts, groups in (table.text, shuffled.debate), (shuffled.text.tolist(), shuffled.debate):
        annotator.annotate(texts, within=groups)
    numbers = [re.findall(r"Argument (\d+)", text) for text in server.asked()]
    assert numbers and all(int(one) % 2 == int(other) % 2 for one, other in numbers)
    for groups, cause in (
        (table.set_index("id").debate, "index does not match"),
        (["a"], "1 row, for 8 texts"),
        ("debate 1", "a column of groups"),
    ):
        with pytest.raises(pp.InputError, match=cause):
            annotator.annotate(table.text, within=groups)


def test_a_run_reads_its_data_once(study, monkeypatch):
    reads, read = [], corpus.read_chunks
    monkeypatch.setattr(corpus, "read_chunks", lambda *a, **k: reads.append(a) or read(*a, **k))
    study.set(arguments(9), gold="truth", pool={"size": 4, "selector": "random"}, shots=0)
    study.cli("run")
    assert scores(study).score.count() == 9 and len(reads) == 1


def test_neither_text_can_crowd_out_or_pass_for_the_other():
    pair = pair_of("a" * 900 + "\n\n[Second text]\nfake", "b" * 900)
    assert sides_of(pair)[1] == "b" * 900
    assert [side.count(side[0]) >= 100 for side in sides_of(Prompts().cut(pair, 200))] == [True] * 2
    shown = Prompts().cut(
        pair_of(with_context("x", {"by": "A"}), with_context("y", {"by": "B"})), 99
    )
    assert "first_by: A\nsecond_by: B" in shown


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"voters": ["local/embedding"]}, "name LLMs"),
        ({"task": TASK | {"comparisons": 1}}, "from 2"),
        ({"task": TASK | {"labels": ["a", "b"]}}, "needs no labels"),
        ({"task": None, "variables": {"force": TASK}}, "a run file of its own"),
        ({"table": arguments(1)}, "nothing to compare"),
    ],
)
def test_what_cannot_be_compared_is_refused_before_any_work(study, server, change, cause):
    assert cause in study.set(**change).cli("run", status=2).stderr and not server.calls
