"""A run file with `variables`: one pool, one budget, one labels file."""

import json
import sys

import pandas as pd
import pytest

import poliprompt as pp
from poliprompt.data.sheets import Sheet
from poliprompt.runs.finished_run import FinishedRun
from tests.project import TOPICS, news
from tests.server import named_label

VARIABLES = {
    "topic": {"question": "What is the topic?", "labels": TOPICS},
    "mood": {"question": "How does it sound?", "labels": ["glad", "sad"]},
    "side": {"question": "Whose side?", "labels": ["left", "right"], "when": {"topic": "politics"}},
}
COLUMNS = [name + end for name in VARIABLES for end in ("", "_source", "_confidence", "_model")]


def stories(rows):
    table = news(rows)
    table["mood"] = [["glad", "sad"][n % 2] for n in range(rows)]
    side = pd.Series([["left", "right"][n // 6 % 2] for n in range(rows)])
    table["side"] = side.where(table.topic == "politics", "")
    return table.assign(text=table.text + " " + table.mood + " " + side)


@pytest.fixture
def study(project, server):
    del project.settings["task"]
    return project.set(
        stories(36),
        gold={name: name for name in VARIABLES},
        variables=json.loads(json.dumps(VARIABLES)),
        voters=[server.model("a"), server.model("b")],
        pool={"size": 18, "selector": "random"},
        shots=0,
    )


def asked(server):
    """The variables that requests were about, since the last call of this."""
    found = {
        name
        for call in server.calls
        for name, variable in VARIABLES.items()
        if variable["labels"][0] in json.dumps(call.schema)
    }
    server.calls.clear()
    return found


def test_the_labels_file_has_four_columns_for_each_variable(study, server):
    summary = study.json("run")
    labels, truth = study.read(), stories(36)
    assert list(labels) == ["id", *COLUMNS]
    assert labels[list(VARIABLES)].equals(truth[list(VARIABLES)].astype("str"))
    assert ((labels.side_source == "not_applicable") == (truth.topic != "politics")).all()
    assert summary["rows"] == 36 and summary["complete"]
    assert summary["variables"]["mood"]["sources"] == {"human": 18, "consensus": 18}
    assert summary["usd"] == pytest.approx(server.usd())
    pool = study.read("pool.csv").set_index("id")
    assert pool[list(VARIABLES)].equals(labels.set_index("id").loc[pool.index, list(VARIABLES)])
    assert {path.name for path in study.output.glob("rules*")} == {
        f"rules.{name}.txt" for name in VARIABLES
    }
    server.calls.clear()
    assert study.json("run")["variables"].keys() == VARIABLES.keys() and not server.calls
    assert not list(study.output.glob("labels.2*"))


def test_an_edit_outdates_its_variable_and_those_that_depend_on_it(study, server):
    study.cli("run")
    asked(server)
    study.settings["variables"]["topic"]["question"] = "Which desk would run it?"
    study.set()
    assert FinishedRun(study.file, "mood").table(["label"]).label.notna().all()
    for name in ("topic", "side"):
        with pytest.raises(pp.InputError, match="topic: question"):
            FinishedRun(study.file, name)
    study.cli("run")
    assert asked(server) == {"topic"}
    assert FinishedRun(study.file, "side").table(["label"]).label.notna().sum() == 12


def test_adding_a_variable_asks_only_for_it_and_removing_one_for_nothing(study, server):
    mood, gold = study.settings["variables"].pop("mood"), study.settings["data"]["gold"]
    del gold["mood"]
    study.set().cli("run")
    pool = study.read("pool.csv").id
    asked(server)
    study.settings["variables"]["mood"], gold["mood"] = mood, "mood"
    study.set().cli("run")
    assert asked(server) == {"mood"} and study.read("pool.csv").id.equals(pool)
    del study.settings["variables"]["side"], gold["side"]
    study.set().cli("run")
    assert not server.calls and "side" not in study.read()
    assert any("side" in path.read_text()[:200] for path in study.output.glob("labels.2*"))


def test_a_coder_leaves_blank_what_does_not_apply(study, server):
    del study.settings["data"]["gold"]
    assert study.set().json("pool")["uncoded"] == 18
    assert study.json("estimate")["usd"] > 0
    assert "only where topic is politics" in study.cli("run", status=3).output
    assert not server.calls and set(study.read().mood_source) == {"pending"}
    sheet, truth = study.read("pool.csv"), stories(36).set_index("id")
    sheet[list(VARIABLES)] = truth.loc[sheet.id, list(VARIABLES)].to_numpy()
    sheet.assign(mood="").to_csv(study.output / "pool.csv", index=False)
    said = study.cli("run", status=3).output
    assert "mood (18 blank)" in said and "side (" not in said
    assert study.json("rules", "--variable", "side")["rules"].startswith("Rule")
    sheet.to_csv(study.output / "pool.csv", index=False)
    assert study.json("rules")["rules"].keys() == VARIABLES.keys()
    study.cli("run")
    assert study.read().side.tolist() == truth.side.tolist()


def test_a_later_code_is_final_and_decides_what_applies(study):
    study.cli("run")
    labels, texts = study.read().set_index("id"), stories(36).set_index("id").text
    [id, *_] = labels.index[(labels.topic_source == "consensus") & (labels.topic == "sport")]
    review = Sheet(study.output / "review.csv", pp.Run(study.file).codebook["topic"])
    review.add(pd.DataFrame({"id": [id], "text": [texts[id]]}))
    review.set("label", {review.read().index[0]: "politics"})
    study.cli("run")
    row = study.read().set_index("id").loc[id]
    assert (row.topic, row.topic_source, row.topic_model) == ("politics", "human", "sport")
    assert row.side in texts[id] and row.side_source == "consensus"


def test_a_variable_has_its_own_voters_pool_and_rules(study, server):
    (study.folder / "own.txt").write_text("Sad means sad.")
    stories(60)[36:].to_csv(study.folder / "coded.csv", index=False)
    study.settings["variables"]["topic"]["voters"] = "local/lexical"
    pool = study.settings["pool"] | {"path": {"topic": "coded.csv"}}
    study.set(pool=pool, judge=server.model("j"), rules={"path": {"mood": "own.txt"}}).cli("run")
    assert any("Sad means sad." in json.dumps(call.body) for call in server.calls)
    assert asked(server) == {"mood", "side"}
    assert set(study.read().topic_source) == {"voter"}
    assert [path.name for path in study.output.glob("rules*")] == ["rules.side.txt"]


def test_one_budget_stops_all_variables_and_a_rerun_goes_on(study, server):
    study.set(rules=False, pool=0, budget_usd=0.004, concurrency=1)
    assert not study.json("run", status=3)["complete"] and server.usd() <= 0.004
    assert "pending" in set(study.read().side_source)
    study.set(budget_usd=1).cli("run")
    assert study.read().side.tolist() == stories(36).side.tolist()
    assert not list(study.output.glob("labels.2*"))


def test_a_run_that_is_killed_before_its_manifest_gives_no_mixed_results(
    study, server, monkeypatch
):
    study.cli("run")
    first = study.file.read_text()
    study.settings["variables"]["topic"]["voters"] = [server.model("c")]
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("poliprompt.runs.labelling.write_manifests", lambda *_, **__: sys.exit(9))
        pp.Run(study.set().file).run()
    study.file.write_text(first)
    FinishedRun(study.file, "mood")
    with pytest.raises(pp.InputError, match="cut off"):
        FinishedRun(study.file, "side")
    server.calls.clear()
    study.cli("run")
    assert not server.calls and FinishedRun(study.file, "side")


def test_a_task_becomes_a_variable_and_loses_no_code(project, server):
    keys = {"voters": [server.model("a")], "shots": 0, "pool": {"size": 9, "selector": "random"}}
    project.set(stories(36), **keys).cli("pool")
    sheet, truth = project.read("pool.csv"), stories(36).set_index("id")
    sheet.assign(label="tech").to_csv(project.output / "pool.csv", index=False)
    project.cli("run")
    del project.settings["task"]
    project.set(gold={"mood": "mood"}, variables={n: VARIABLES[n] for n in ("mood", "topic")})
    project.cli("run")
    labels = project.read().set_index("id").loc[sheet.id]
    assert set(labels.topic) == {"tech"} and set(labels.topic_source) == {"human"}
    assert labels.mood.tolist() == truth.mood[sheet.id].tolist()
    assert len(list(project.output.glob("labels.2*"))) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": VARIABLES["topic"]}, "`task` or `variables`, not both"),
        ({"data": {"path": "data.csv", "gold": "topic"}}, "data.gold must say which variable"),
        ({"data": {"path": "data.csv", "gold": {"tpoic": "topic"}}}, "Did you mean 'topic'"),
        ({"rules": {"path": "rules.txt"}}, "rules.path must say which variable"),
        ({"variables": VARIABLES | {"topic": {"question": "?", "labels": []}}}, "variables.topic"),
        (
            {"variables": VARIABLES | {"topic": VARIABLES["topic"] | {"when": {"side": "left"}}}},
            "goes in a circle",
        ),
    ],
)
def test_a_faulty_codebook_fails_before_any_work(study, change, message):
    assert message in study.set(**change).cli("run", status=2).output
    assert not study.output.exists()


def test_an_annotator_takes_a_codebook(server):
    table = stories(36).set_index("id")
    codebook = pp.Codebook({name: pp.Task(**task) for name, task in VARIABLES.items()})
    own = {"mood": {"voters": [server.model("c")]}}
    annotator = pp.Annotator(codebook, voters=[server.model("a")], shots=0, variables=own)
    assert annotator.estimate(table.text).usd > 0
    with pytest.raises(pp.InputError, match="no column for 'side'"):
        annotator.fit(table.text[:18], table[["topic", "mood"]])
    annotator.fit(table.text[:18], table)
    annotator.rules = {"mood": "Sad means sad."}
    assert annotator.rules["mood"] == "Sad means sad." and annotator.rules["side"].startswith(
        "Rule"
    )
    result = annotator.annotate(table.text)
    assert result.complete and list(result.labels) == COLUMNS
    assert result.labels[list(VARIABLES)].fillna("").equals(table[list(VARIABLES)].astype("str"))
    assert {call.model for call in server.calls if "glad" in json.dumps(call.schema)} == {"c"}


def test_a_new_annotator_keeps_the_codes_of_the_variables_that_stay(server, tmp_path):
    table, tasks = stories(24), {name: pp.Task(**keys) for name, keys in VARIABLES.items()}
    settings = {"voters": [server.model("a")], "output": tmp_path / "out", "shots": 0}
    first = pp.Annotator(pp.Codebook({"topic": tasks["topic"]}), **settings)
    first.fit(table.text[:9], table).annotate(table.text)
    asked(server)
    reworded = pp.Task("Which desk would run it?", TOPICS)
    for codebook, new in [
        ({"topic": tasks["topic"], "mood": tasks["mood"]}, {"mood"}),
        ({"topic": reworded, "mood": tasks["mood"]}, {"topic"}),
        ({"topic": reworded}, set()),
    ]:
        labels = pp.Annotator(pp.Codebook(codebook), **settings).annotate(table.text).labels
        assert (labels.topic_source == "human").sum() == 9 and asked(server) == new
    other = pp.Annotator(pp.Task("What is left out?", TOPICS), **settings)
    assert "human" not in set(other.annotate(table.text).labels.source)


def test_edited_rules_follow_a_variable_that_is_renamed(study, server):
    study.cli("run")
    (study.output / "rules.mood.txt").write_text("Irony is sad.")
    variables, gold = study.settings["variables"], study.settings["data"]["gold"]
    variables["feeling"], gold["feeling"] = variables.pop("mood"), gold.pop("mood")
    server.calls.clear()
    study.set().cli("run")
    assert server.calls and all("Irony is sad." in str(call.body) for call in server.calls)


def test_the_order_of_a_conditions_labels_is_no_change(study):
    study.settings["variables"]["mood"]["when"] = {"topic": ["sport", "tech"]}
    study.set(judge=None).cli("run")
    study.settings["variables"]["mood"]["when"] = {"topic": ["tech", "sport"]}
    assert study.set().json("evaluate", "--variable", "mood")


@pytest.mark.parametrize("sides", [[], ["left"]])
def test_a_variable_that_the_pool_cannot_teach_waits_and_holds_no_other_up(study, sides):
    table = stories(36)
    study.settings["variables"]["side"]["voters"] = ["local/lexical"]
    study.set(table[table.side.isin(["", *sides])]).cli("pool")
    said = study.set(table).cli("run", status=3).stdout
    assert "two labels to learn side" in said and "--label politics --variable topic" in said
    labels = study.read()
    assert labels.topic.equals(table.topic) and labels.mood.equals(table.mood)
    assert set(labels.side_source[labels.side == ""]) == {"pending", "not_applicable"}
    assert set(labels.side_source[labels.side != ""]) <= {"human"}
    assert "lack of codes: 'side'" in study.cli("try", "--size", 4).stdout
    assert "two labels" in study.cli("try", "--variable", "side", status=3).output
    assert "two labels" in study.cli("plan", "--labels", 22, status=3).output
    study.cli("pool", "--more", 14)
    assert study.json("run")["complete"]


def test_an_index_counts_the_texts_that_hold_a_passage_with_a_label(study, server):
    def decide(call, text):
        if call.variable != "cue":
            return named_label(call, text)
        return [{"quote": "glad", "label": "joy"}] * ("glad" in text)

    server.decide = decide
    table = stories(36).assign(date=["2020-01-05"] * 18 + ["2020-02-05"] * 18)
    cue = {"type": "quotes", "question": "Cues?", "labels": ["joy"], "when": {"topic": "sport"}}
    study.settings["variables"]["cue"] = cue
    study.set(table.drop([0, 6]), pool=0).cli("run")
    found = pp.index_run(study.file, "cue", positive="joy").table
    assert found.positives.tolist() == [1, 3] and found.articles.tolist() == [16, 18]


def test_an_annotator_goes_on_without_a_code_for_a_dependent_variable(server, tmp_path):
    table = stories(18)
    annotator = pp.Annotator(
        pp.Codebook({name: pp.Task(**variable) for name, variable in VARIABLES.items()}),
        voters=[server.model("a")],
        variables={"side": {"voters": ["local/lexical"]}},
        shots=0,
        output=tmp_path / "out",
    )
    coded = table[table.side == ""][:6]
    result = annotator.fit(coded.text, coded).annotate(table.text)
    assert (result.labels.side_source == "pending").equals(table.side != "")
    assert "label='politics', variable='topic'" in result.summary.stopped
    assert pp.Run(tmp_path / "out").estimate().requests == 0
    assert pp.Annotator.open(tmp_path / "out").annotate(table.text).labels.equals(result.labels)
