"""Scores, and the rows that need a second look."""

import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

from poliprompt.coding.review import review
from poliprompt.reporting.evaluation import evaluate_run
from tests.project import Project
from tests.server import completion


def test_scores_are_those_of_the_rows_that_no_model_saw(judged, articles):
    copies = articles[articles.id.isin(judged.read("pool.csv").id)].assign(id=lambda t: t.id + "c")
    data = pd.concat([articles, copies])
    judged.set(data).cli("run")
    rows = judged.read().merge(data).query("source != 'human'")
    found = judged.json("evaluate", "--by", "paper")
    assert (found["n"], found["excluded"], found["codes"]) == (111, 18, "gold")
    assert found["accuracy"] == pytest.approx(accuracy_score(rows.topic, rows.model_label))
    assert found["macro_f1"] == pytest.approx(f1_score(rows.topic, rows.label, average="macro"))
    assert found["by_voter"]["openai/b"]["accuracy"] == pytest.approx(
        (rows["openai/b"] == rows.topic).mean()
    )
    assert found["by_source"]["judge"]["n"] == (rows.source == "judge").sum() > 0
    assert found["by"]["paper"]["Post"]["n"] == (rows.paper == "Post").sum()
    assert sum(group["n"] for group in found["by_length"].values()) == 111
    assert found["sensitivity"]["without codes that all voters contradict"]["accuracy"] == 1
    assert "sensitivity check only" in judged.cli("evaluate").stdout


def test_the_audit_leads_and_a_few_gold_values_stand_beside_it(planned, articles, code):
    planned.set(articles.assign(topic=articles.topic[2:8]), gold="topic").cli("run")
    planned.cli("audit", "--size", 60)
    waiting = planned.cli("evaluate")
    assert "await your codes" in waiting.stderr and "6 rows, against gold" in waiting.stdout
    code()
    found = planned.json("evaluate")
    assert found["codes"] == "audit" and found["n"] + found["missing"] == 60
    assert found["gold"] == planned.json("evaluate", "--codes", "gold") and found["gold"]["n"] == 6
    methods = planned.json("report")["methods"]
    assert methods.index(f"On {found['n']} randomly drawn") < methods.index(
        "On 6 texts with a gold"
    )


def test_rows_without_a_label_are_counted(planned, server, articles):
    server.intercept = lambda call: completion("?") if "story 5." in call.prompt else None
    articles.loc[7, "text"] = ""
    planned.set(articles, gold="topic").cli("run", status=3)
    found = planned.json("evaluate")
    counts = [found[name] for name in ("n", "missing", "failed", "unresolved", "empty")]
    assert counts == [106, 14, 1, 12, 1]
    assert "1 failed, 12 unresolved, 1 empty" in planned.cli("evaluate").stdout


@pytest.mark.parametrize("ids", [True, False])
def test_data_that_changed_is_never_misaligned(planned, articles, ids):
    planned.settings["data"]["id"] = "id" if ids else None
    planned.set(gold="topic").cli("run")
    before = planned.json("evaluate")
    planned.set(articles[::-1])
    assert planned.json("evaluate")["accuracy"] == before["accuracy"]
    articles.loc[2, "text"] = "Edited."
    result = planned.set(articles[::-1]).cli("evaluate")
    assert "1 row of" in result.stderr and "1 pending" in result.stdout
    assert evaluate_run(planned.file).n == before["n"] - 1


def test_two_runs_are_compared_on_the_rows_that_neither_saw(judged, server, articles, tmp_path):
    (tmp_path / "other").mkdir()
    other = Project(tmp_path / "other")
    other.set(articles[::-1], voters=[server.model("b")], pool={"size": 0}, pack=20).cli("run")
    found = other.set(gold="topic").json("evaluate", "--against", judged.file)["comparison"]
    assert found["n"] == 111
    assert found["scores"]["accuracy"]["b"] == pytest.approx(judged.json("evaluate")["accuracy"])
    assert found["scores"]["accuracy"]["difference"] < 0


def test_each_refusal_says_what_to_do(planned):
    assert "poliprompt run" in planned.cli("evaluate", status=2).stderr
    planned.cli("run")
    assert "poliprompt audit" in planned.cli("evaluate", status=2).stderr
    assert "paper" in planned.set(gold="topic").cli("evaluate", "--by", "papr", status=2).stderr
    planned.set(task={"question": "Sport?", "labels": ["no", "yes"]})
    assert "task.labels (was" in planned.cli("evaluate", status=2).stderr


def test_reviewed_rows_become_human_and_never_change_the_scores(finished, code):
    before = finished.set(gold="topic").json("evaluate")
    found = finished.json("review", "--size", 15)["found"]
    assert found == {"unresolved: the voters differ": 12, "the models contradict the code": 12}
    sheet = finished.read("review.csv")
    assert sheet.why.str.startswith("unresolved").tolist() == [True] * 12 + [False] * 3
    assert sheet.votes[0] == "openai/a: politics; openai/b: sport" and set(sheet.label) == {""}
    code("review.csv", rows=12)
    finished.cli("run")
    assert finished.read().source.value_counts().to_dict() == {"consensus": 108, "human": 12}
    assert finished.json("evaluate") == before
    again = review(finished.file, 100).sheet.read()
    assert (again.label != "").tolist() == [True] * 12 + [False] * 12


def test_a_wrong_exemplar_comes_first_and_reasons_are_shown(judged):
    pool = judged.read("pool.csv")
    wrong = pool.index[~pool.text.str.contains(r"[01]\.$")][0]
    pool.loc[wrong, "label"] = "sport" if pool.label[wrong] == "tech" else "tech"
    pool.to_csv(judged.output / "pool.csv", index=False)
    judged.cli("run")
    assert "correct it in the pool" in judged.cli("review").stdout
    sheet = judged.read("review.csv").set_index("id")
    assert sheet.coded[pool.id[wrong]] == pool.label[wrong]
    assert (
        "exemplar" in sheet.why[: pool.id[wrong]].iloc[0]
        and sheet.why[pool.id[wrong]] == sheet.why.iloc[0]
    )
    assert sheet.reasons.iloc[-1].endswith("Thought of b.\n\njudge: Thought of j.")


def test_texts_that_await_the_audit_stay_blind(finished):
    finished.cli("audit", "--size", 60)
    finished.cli("review")
    listed = set(finished.read("review.csv").id)
    assert listed and not listed & set(finished.read("audit.csv").id)
