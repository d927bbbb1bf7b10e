"""A try labels the development set as a run would, and tells what an edit did."""

import re
import zipfile

import pandas as pd
import pytest

import poliprompt as pp
from poliprompt.web.tried import last_try
from tests.core.test_variables import VARIABLES, stories
from tests.project import TOPICS, Project, news
from tests.trying.conftest import edit


def code_all(project, name):
    texts = project.sheet(name).read().text
    project.sheet(name).set("label", texts.str.extract(r"In (\w+):")[0].to_dict())


def test_a_try_shows_errors_with_reasons_and_what_an_edit_fixed(study, server):
    price = study.json("try", "--estimate")
    assert not server.calls
    first, development = study.json("try"), study.read("dev.csv")
    laptops = development.id[development.text.str.contains("laptop")]
    assert price["usd_low"] <= first["usd"] == pytest.approx(server.usd())
    assert (first["n"], first["changed"]) == (60, 0) and first["macro_f1"] < 1
    assert sorted(error["id"] for error in first["errors"]) == sorted(laptops)
    assert {error["reason"] for error in first["errors"]} == {"Thought of a."}
    assert first["confused"] == [{"code": "tech", "label": "sport", "count": len(laptops)}]
    voted = [call for call in server.calls if call.schema]
    assert {text for call in voted for text in call.texts} == set(development.text)
    assert set(development.text).isdisjoint(text for call in voted for text in call.examples)

    assert study.json("try", "--estimate")["requests"] == 0
    assert (again := study.json("try"))["changed"] == again["usd"] == 0
    edit(study)
    better = study.json("try")
    assert (better["changed"], better["fixed"], better["broken"]) == (len(laptops),) * 2 + (0,)
    assert better["macro_f1"] == 1 and better["difference"]["low"] > 0 and not better["errors"]
    assert study.read("dev.csv").id.equals(development.id)
    edit(study, "Gadgets")
    assert "coded tech, labelled sport (it was right before)" in study.cli("try").stdout


def test_a_run_reuses_the_answers_and_scores_only_other_rows(study, server, tmp_path):
    study.cli("try")
    edit(study)
    study.cli("try")
    tried, spent = set(study.read("dev.csv").text), server.usd()
    server.calls.clear()
    summary = study.json("run")
    assert tried.isdisjoint(server.asked())
    assert summary["usd_total"] == pytest.approx(server.usd()) and spent > 0
    scored = study.json("evaluate")
    assert (scored["n"], scored["tuned"], scored["excluded"]) == (30, 60, 72)
    said = "We made 2 tries, with 2 versions of the codebook, on a development set of 60 coded"
    study.cli("report")
    assert said in (study.output / "report.html").read_text()

    zipfile.ZipFile(pp.bundle(study.file).path).extractall(tmp_path / "copy")
    copy = Project(tmp_path / "copy")
    copy.cli("run")
    assert copy.json("evaluate")["n"] == 30
    copy.cli("report")
    assert said in (copy.folder / "output" / "report.html").read_text()


def test_a_finished_run_stays_and_holds_again_once_its_codebook_is_restored(study, server):
    study.file.write_text(written := study.file.read_text().replace("task:", "task:  # ours"))
    study.cli("run")
    files = [study.output / name for name in ("labels.csv", "manifest.json", "rules.txt")]
    before = [file.read_bytes() for file in files]
    study.cli("try")
    study.file.write_text(edited := written.replace("the topic?", "it about?"))
    study.cli("try")
    assert [file.read_bytes() for file in files[:2]] == before[:2]
    history = study.json("try", "--history")["tries"]
    assert [one["edit"] for one in history] == ["", "changed the question"]
    assert "changed the question" in study.cli("try", "--history").stdout

    assert pp.restore_try(study.file, 1).backup.read_text() == edited
    assert study.file.read_text() == written
    assert [file.read_bytes() for file in files] == before
    study.cli("evaluate")
    assert study.json("try")["usd"] == 0
    assert "no try 9" in study.cli("try", "--restore", 9, status=2).output


@pytest.mark.parametrize("stratify", [False, True])
@pytest.mark.parametrize("audit_first", [False, True])
def test_the_audit_and_the_development_set_never_meet(study, audit_first, stratify):
    study.set(shots=0, rules=False).cli("run")
    early = pp.audit(study.file, 15, stratify).rows if audit_first else pd.DataFrame()
    study.cli("try")
    drawn = pp.audit(study.file, 30, stratify).rows
    assert set(drawn.index).isdisjoint(study.read("dev.csv").id)
    assert stratify or set(early.index) <= set(drawn.index)
    assert (1 / drawn.probability).sum() == pytest.approx(102)


def test_a_larger_pool_takes_no_development_text(study):
    study.set(shots=0, rules=False).cli("try")
    study.set(pool={"size": 35, "selector": "random"}).cli("pool")
    assert set(study.read("pool.csv").id).isdisjoint(study.read("dev.csv").id)


@pytest.mark.parametrize("local", [False, True])
def test_without_codes_it_shows_a_few_texts_and_then_scores_what_a_person_codes(
    study, server, local
):
    del study.settings["data"]["gold"]
    study.set(**{"voters": ["local/lexical", "local/embedding"]} if local else {})
    preview = study.json("try")
    assert (preview["n"], preview["macro_f1"], preview["errors"]) == (10, None, [])
    assert all(row["label"] in TOPICS and row["reason"] for row in preview["rows"])
    to_code = {*study.read("pool.csv").text, *study.read("dev.csv").text}
    assert len(set(server.asked())) == 10 and to_code.isdisjoint(server.asked())

    code_all(study, "pool")
    assert "For scores, code" in study.cli("try").stdout
    code_all(study, "dev")
    assert study.json("try")["n"] == 60
    edit(study)
    assert study.json("try")["n"] == 60
    study.cli("run")
    assert (study.read().source == "human").sum() == 72


def test_free_voters_need_their_pool_and_no_key(project):
    project.set(news(60), pool={"size": 12, "selector": "random"}, voters=["local/lexical"])
    assert "await your codes" in project.cli("try", status=3).output
    tried = pp.try_codebook(project.set(gold="topic").file)
    assert (tried.n, tried.macro_f1, tried.usd, len(tried.errors)) == (32, 1, 0, 0)


def test_a_corrected_code_outranks_the_gold_value(study):
    wrong = study.json("try")["errors"]
    study.sheet("dev").set("label", {wrong[0]["key"]: "sport", wrong[1]["key"]: "skip"})
    tried = study.json("try")
    assert (tried["n"], len(tried["errors"])) == (59, len(wrong) - 2)
    assert "have no code" not in study.cli("try").stdout
    assert re.search(
        r"\b(0 errors|1 error) on 1 coded text\.", study.cli("try", "--size", 1).stdout
    )


def test_texts_whose_gold_label_was_split_await_codes(study):
    study.set(pool={"size": 0}).cli("try")
    study.cli("relabel", "tech=chips,apps")
    assert "that have no code, and were left out" in study.cli("try").stdout
    development = study.read("dev.csv")
    assert (development.note == "").equals(development.text.str.contains("tech"))


def test_an_annotator_tries_its_task(server, tmp_path):
    table, task = news(42), pp.Task("What is the topic?", TOPICS)
    settings = {"voters": [server.model("a")], "shots": 2, "output": tmp_path / "out"}
    annotator = pp.Annotator(task, **settings).fit(table.text[:12], table.topic[:12])
    annotator.annotate(table.text)
    tried = annotator.try_codebook(gold=table.topic)
    assert (tried.n, tried.macro_f1, tried.usd) == (20, 1, 0)
    assert annotator.evaluate().n == 10 and annotator.annotate(table.text).summary.usd == 0


def test_a_try_keeps_to_the_budget_and_never_waits_for_a_batch(study, server):
    study.set(rules=False, batch=True, budget_usd=0.01)
    assert "budget ran out" in study.cli("try", status=3).output
    assert 0 < server.usd() <= 0.01 and not pp.tries(study.file).rows
    assert study.set(budget_usd=1).json("try")["n"] == 60 and not server.batches


def test_a_codebook_is_tried_whole_or_by_variable(project, server):
    del project.settings["task"]
    project.set(
        stories(63),
        gold={name: name for name in VARIABLES},
        variables=VARIABLES,
        voters=[server.model("a")],
        pool={"size": 18, "selector": "random"},
        shots=0,
    )
    side = project.json("try", "--variable", "side")
    political = project.read("dev.csv").text.str.contains("politics").sum()
    assert list(side["variables"]) == ["side"] and side["n"] == political
    whole = project.json("try")
    assert {name: one["n"] for name, one in whole["variables"].items()} == {
        "topic": 30, "mood": 30, "side": political,
    }  # fmt: skip
    assert (whole["n"], whole["macro_f1"], whole["changed"], whole["errors"]) == (30, 1, 0, [])


@pytest.mark.parametrize(
    ("task", "code", "said"),
    [
        ({"type": "multi", "labels": ["a", "b"]}, "a|b", ["a"]),
        ({"type": "ordinal", "labels": ["low", "high"], "tolerance": 1}, "high", "low"),
        ({"type": "number", "range": [0, 100]}, "90", 10),
        ({"type": "quotes", "labels": ["who"]}, 'who: "story"', [{"quote": "In", "label": "who"}]),
    ],
)
def test_every_kind_has_its_errors(project, server, task, code, said):
    server.decide = lambda call, text: said
    task = {"question": "Q", **task}
    table = news(9).assign(gold=code)
    project.set(table, "gold", task=task, voters=[server.model("a")], pool={"size": 0})
    assert [error["code"] for error in project.json("try")["errors"]] == [code] * 6
    assert "no label has changed" in project.cli("try").stdout


def test_pairs_are_tried_too(project, server):
    task = {"type": "compare", "question": "Which is later?", "comparisons": 4}
    table = news(12).assign(rank=range(12))
    project.set(table, "rank", task=task, voters=[server.model("a")], pool={"size": 0})
    tried = project.json("try")
    assert tried["n"] == 16 and {error["code"] for error in tried["errors"]} == {"second"}


def test_tries_before_and_after_relabel_are_compared(study):
    errors = len(study.set(shots=0, rules=False).json("try")["errors"])
    study.cli("relabel", "tech=sport")
    assert not last_try(pp.Run(study.file), "", ())["tried"]["rows"]
    merged = study.json("try")
    assert errors and merged["edit"] == "removed 'tech'"
    assert (merged["n"], merged["changed"], merged["errors"]) == (60, 0, [])
    assert "relabelled since" in study.cli("try", "--restore", 1, status=2).output


def test_an_estimate_goes_by_what_a_try_has_seen(study, server, monkeypatch):
    monkeypatch.setattr("poliprompt.annotation.dry_run.ALL_UP_TO", 100)  # as for a large corpus
    server.count = lambda text: len(text) // 2
    server.decide = lambda call, text: "tech" if call.model == "b" else "sport"
    study.set(news(300), pool={"size": 0})
    before = study.json("estimate")["usd"]
    study.cli("try", "--size", 40)
    spent, rest = server.usd(), study.json("estimate")["usd"]
    study.cli("run")
    assert before < server.usd() / 2 and rest == pytest.approx(server.usd() - spent, rel=0.05)


def test_texts_that_were_cleaned_after_a_try_are_still_left_out(study):
    study.set(pool=0, rules=False, shots=0).cli("try")
    tuned, table = set(study.read("dev.csv").id), news(102)
    study.set(table.assign(text=table.text + " Read more."))
    study.cli("run")
    assert study.json("evaluate")["n"] == 102 - len(tuned)
    study.cli("audit", "--size", 30)
    assert tuned.isdisjoint(study.read("audit.csv").id)
