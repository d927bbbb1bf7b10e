"""An annotator with an output folder is a run: it opens again, and has every result."""

import shutil
import zipfile

import pandas as pd
import pytest

import poliprompt as pp
from poliprompt.classifiers.base import Predictions
from tests.project import TOPICS, Project, news

TASK = pp.Task("What is the topic?", TOPICS)


@pytest.fixture
def table():
    return news(90).set_index("id").assign(outlet=["north", "south"] * 45)


@pytest.fixture
def annotator(table, server, tmp_path):
    voters = [server.model("a"), server.model("b")]
    made = pp.Annotator(TASK, voters=voters, shots=0, output=tmp_path / "out")
    made.fit(table.text[:9], table.topic).annotate(table.text)
    return made


def test_it_has_every_result_without_a_run_file(annotator, table, tmp_path):
    scored = annotator.evaluate(table.topic)
    assert str(scored) == str(pp.evaluate_run(annotator)) and scored.to_dict()["n"] == 81
    assert annotator.audit(60).to_dict() and (tmp_path / "out/audit.csv").exists()
    shares = annotator.infer(by="outlet", data=table[["outlet"]])
    assert "north" in str(shares) and "politics" in str(shares)
    annotator.report()
    assert "What is the topic?" in (tmp_path / "out/report.html").read_text()
    annotator.export(tmp_path / "all.csv")
    exported = pd.read_csv(tmp_path / "all.csv", index_col="id")
    assert exported.label.equals(table.topic.rename("label")) and "outlet" in exported
    with zipfile.ZipFile(annotator.bundle().path) as archive:
        archive.extractall(tmp_path / "shared")
    pp.Run(tmp_path / "shared/run.yaml").run()
    replayed = tmp_path / "shared/output/labels.csv"
    assert replayed.read_bytes() == (tmp_path / "out/labels.csv").read_bytes()


def test_it_opens_again_as_it_was_fitted(annotator, table, server, tmp_path, monkeypatch):
    rules, labels = annotator.rules, annotator.annotate(table.text).labels
    shutil.move(tmp_path / "out", tmp_path / "moved")
    monkeypatch.setenv("POLIPROMPT_CACHE_DIR", str(tmp_path / "empty"))
    server.calls.clear()
    again = pp.Annotator.open(tmp_path / "moved")
    assert len(pp.labelled_data(again)) == 90 and again.rules == rules
    assert again.annotate(table.text).labels.equals(labels) and not server.calls
    assert set(again.annotate(["All about tech"]).labels.label) == {"tech"}
    assert all(rules in str(call.body) for call in server.calls)
    [kept] = (tmp_path / "moved").glob("labels.2*")
    assert len(pd.read_csv(kept)) == 90


def test_the_command_line_takes_its_folder(annotator, table, tmp_path):
    annotator.evaluate(table.topic)
    project = Project(tmp_path)
    project.file = tmp_path / "out"
    assert project.json("evaluate")["n"] == 81
    assert project.json("run")["usd"] == 0


def test_results_are_refused_once_the_codes_change(annotator, table):
    annotator.fit(table.text[:12], table.topic)
    with pytest.raises(pp.InputError, match="the pool's codes"):
        annotator.report()


def test_gold_values_that_do_not_fit_hold_nothing_up(annotator, table, server, tmp_path):
    with pytest.raises(pp.InputError, match="'weather'"):
        annotator.evaluate(table.topic.replace("tech", "weather"))
    assert annotator.annotate(table.text).complete
    assert annotator.evaluate(table.topic[:30]).n == 21
    other = pp.Task("Is it fair?", ["no", "yes"])
    assert (
        pp.Annotator(other, voters=server.model("a"), output=tmp_path / "out")
        .annotate(table.text)
        .complete
    )


def test_gold_values_stay_while_the_texts_do(annotator, table, monkeypatch):
    monkeypatch.setattr("poliprompt.runs.stored_study.ROWS_AT_ONCE", 7)
    scored = annotator.evaluate(gold=table.topic).n
    annotator.annotate(table.text)
    assert annotator.evaluate().n == scored
    annotator.annotate(table.text.mask(table.index == table.index[-1], "In sport: a late edit."))
    with pytest.raises(pp.InputError, match="no human codes"):
        annotator.evaluate()


def test_codes_from_the_audit_become_labels(annotator, table, tmp_path):
    annotator.audit(20)
    sheet = pd.read_csv(tmp_path / "out/audit.csv", dtype=str)
    sheet.assign(label="tech").to_csv(tmp_path / "out/audit.csv", index=False)
    labels = annotator.annotate(table.text).labels.loc[sheet.id]
    assert set(labels.label) == {"tech"} and set(labels.source) == {"human"}


class FirstTopic:
    name, fingerprint, seen = "first topic", "1", frozenset()

    def predict(self, texts, languages=None):
        return Predictions([next(one for one in TOPICS if one in text) for text in texts])


def test_own_objects_are_asked_for_only_where_they_are_needed(table, tmp_path):
    texts = table.text.tolist()
    pp.Annotator(TASK, voters=[FirstTopic()], output=tmp_path / "out").annotate(texts)
    again = pp.Annotator.open(tmp_path / "out")
    assert again.evaluate(table.topic.tolist()).to_dict()["n"] == 90
    again.report()
    with pytest.raises(pp.InputError, match=r"first topic.* Pass them again"):
        again.annotate(texts)
    assert pp.Annotator.open(tmp_path / "out", voters=[FirstTopic()]).annotate(texts).complete
    assert again.evaluate().to_dict()["n"] == 90


def test_a_codebook_with_context_and_repeated_index_values(table, server, tmp_path):
    place = pp.Task("Where?", ["home", "away"], when={"topic": "sport"})
    table = table.set_axis([0, 1] * 45)
    annotator = pp.Annotator(
        pp.Codebook({"topic": TASK, "place": place}),
        voters=server.model("a"),
        output=tmp_path / "o",
    )
    labels = annotator.annotate(table.text, context=table[["outlet"]]).labels
    assert labels.index.equals(table.index) and labels.place.notna().sum() == 30
    assert all("north" in call.prompt or "south" in call.prompt for call in server.calls)
    again = pp.Annotator.open(tmp_path / "o")
    assert again.annotate(table.text, context=table[["outlet"]]).labels.equals(labels)
    assert (
        pp.labelled_data(pp.Run(again).variable("place")).outlet.tolist() == table.outlet.tolist()
    )


def test_it_leaves_the_labels_of_a_run_file_alone(project, server):
    project.set(news(6), voters=[server.model("a")], pool=0).cli("run")
    annotator = pp.Annotator(TASK, voters=[server.model("a")], output=project.output)
    annotator.annotate(["All about tech"])
    assert len(project.read()) == 6
    with pytest.raises(pp.InputError, match="own folder"):
        annotator.report()


def test_advice_names_the_run_file(project, server):
    project.set(news(9), voters=[server.model("a")], pool={"size": 3, "selector": "random"})
    with pytest.raises(pp.Incomplete, match=f"poliprompt label {project.file}"):
        pp.Run(project.file).run()
