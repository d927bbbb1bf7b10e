"""The human codes that a plan is checked against."""

import pytest

from tests.project import TOPICS


def test_a_plan_waits_for_codes_of_another_codebook(world, server):
    project = world.set(rows=60, gold=None, pool={"size": 10, "selector": "random"})
    project.cli("plan", "--labels", 20, status=3)
    world.code("pool.csv")
    world.code("check.csv")
    project.set(task={"question": "What is it about?", "labels": TOPICS})
    for sheet in ("check", "pool"):
        message = project.cli("plan", "--labels", 20, status=3).stderr.splitlines()[-3]
        assert f"{sheet}.csv" in message and "changed the question" in message
        project.cli("confirm", "--sheet", sheet)
    assert not server.calls
    assert (
        "pilot will cost" in project.cli("plan", "--labels", 20, "--pilot-usd", 0, status=3).output
    )


@pytest.mark.parametrize("planned_first", [False, True])
def test_no_plan_is_checked_on_texts_that_the_codebook_was_tried_on(world, planned_first):
    project = world.set(150, shots=0, rules=False, pack=1, voters=[world.server.model("a")])
    if planned_first:
        project.cli("plan", "--labels", 40)
    project.cli("try", "--size", 30)
    tried = set(project.read("dev.csv").text)
    world.accuracy = {"a": 0, "j": 0}  # only the answers that were tuned on are right
    found = project.json("plan", "--labels", 40, "--min-score", 0.5, status=3)
    assert len(set(project.read("check.csv").text) - tried) == found["rows_scored"] == 20
    assert found["scheme"]["score"] == 0
