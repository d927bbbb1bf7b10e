"""Planning a codebook: a plan for each variable, in one run file and at one price."""

import shutil

import pytest
import yaml

import poliprompt as pp
from tests.project import TOPICS

VARIABLES = {
    "topic": {"question": "What is the topic?", "labels": TOPICS},
    "parity": {"question": "Is its number even?", "labels": ["even", "odd"]},
    "size": {"question": "Is it late?", "labels": ["early", "late"], "when": {"topic": "sport"}},
}
SCORE = {"question": "How long?", "type": "number", "range": [0, 9], "pool": "scores.csv"}


@pytest.fixture
def study(world):
    project = world.set(rows=150, gold=None, rules=False, shots=2)
    table = world.table.assign(
        parity=["even", "odd"] * 75, size=["early"] * 75 + ["late"] * 75, score=[1, 5, 8] * 50
    )
    table[:6].to_csv(project.folder / "scores.csv", index=False)
    truth = table.set_index("text")
    world.server.decide = lambda call, text: (
        world.answer(call.model, text)
        if call.variable == "topic"
        else truth[call.variable].astype(object)[text]
    )
    del project.settings["task"]
    return project.set(table, {n: n for n in ("topic", "parity", "size")}, variables=VARIABLES)


def test_each_variable_gets_a_plan_and_the_price_is_that_of_the_run(study, server, monkeypatch):
    def bill(plan, cache):
        shutil.rmtree(study.output / "plan", ignore_errors=True)
        server.calls.clear()
        with monkeypatch.context() as patch:
            patch.setenv("POLIPROMPT_CACHE_DIR", str(study.folder / cache))
            summary = pp.Run(plan.path).run()
        assert summary.complete
        return summary.usd

    priced = study.cli("plan", "--labels", 60, "--pilot-usd", 0, status=3)
    assert "The pilot will cost" in priced.output and not server.calls
    scheme = pp.plan(study.file, labels=60)  # so few labels prove no other plan as good
    assert scheme.chosen.usd == scheme.scheme.usd
    assert scheme.chosen.usd < sum(one.scheme.usd for one in scheme.variables.values())
    assert list(yaml.safe_load(scheme.path.read_text())["variables"]) == [*VARIABLES]
    assert bill(scheme, "first") == pytest.approx(scheme.chosen.usd, rel=0.15)
    assert list(server.calls[0].variables) == [*VARIABLES]

    cheap = pp.plan(study.file, labels=60, min_score=0.4)
    assert not cheap.pilot_usd and cheap.chosen.usd < scheme.chosen.usd / 2
    few = 0.0015  # USD, the price of two requests, as it may need only a handful
    assert bill(cheap, "second") == pytest.approx(cheap.chosen.usd, rel=0.2, abs=few)
    labels = study.read("plan/labels.csv")
    assert (labels.size_source == "not_applicable").equals(labels.topic != "sport")


def test_one_variable_is_planned_within_a_budget_for_them_all(study, server):
    study.set(variables=VARIABLES | {"score": SCORE | {"rules": True}})
    found = study.json("plan", "--variable", "topic", "--labels", 60, "--max-usd", 9)
    assert list(found["variables"]) == ["topic"] and found["kept"] == ["parity", "size", "score"]
    assert {name for call in server.calls for name in call.variables} == {"topic"}
    summary = pp.Run(found["path"]).run()
    assert summary.complete and summary.usd < found["scheme"]["usd"] * 2
    poor = study.json("plan", "--variable", "topic", "--labels", 60, "--max-usd", 0.001, status=3)
    assert poor["chosen"] is None and not (study.output / "plan.yaml").exists()
    assert "no fixed classes" in study.cli("plan", "--variable", "score", status=2).output


def test_one_check_sheet_awaits_the_codes_that_gold_lacks(study):
    study.set(gold={"topic": "topic"}, pool=0)
    said = study.cli("plan", "--labels", 30, status=3).output
    assert "code 30 random texts" in said and "parity and size columns" in said
    sheet = study.read("check.csv")
    assert len(sheet) == 30 and sheet.topic.isin(TOPICS).all()
    sheet.assign(parity=["even", "odd"] * 15, size=sheet.topic.map({"sport": "early"})).to_csv(
        study.output / "check.csv", index=False
    )
    said = study.cli("plan", "--labels", 30).output
    assert "These keep the run file's scheme: size." in said
    assert pp.Run(study.output / "plan.yaml").run().complete
