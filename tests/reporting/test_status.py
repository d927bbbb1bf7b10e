"""`status` leads through a study, and `--help` lists its steps."""

import re

from click.testing import CliRunner

import poliprompt as pp
from poliprompt.cli import main
from tests.core.test_variables import VARIABLES, stories
from tests.page.coding import to_code
from tests.project import TOPICS, news
from tests.relabelling.test_relabel import code as code_sheet
from tests.relabelling.test_relabel import files_of


def test_it_names_each_next_step_and_changes_nothing(project, server):
    def status():
        before = files_of(project.folder), len(server.calls)
        found = project.json("status")
        assert found["next"] in project.cli("status").stdout
        assert (files_of(project.folder), len(server.calls)) == before
        return found, found["next"].split()[1]

    to_code(project, server, news(60), budget_usd=0)
    assert status()[1] == "pool" and not project.output.exists()
    project.cli("pool")
    found, step = status()
    assert (found["pool"]["awaited"], step) == (6, "label")
    code_sheet(project)
    project.cli("run", status=3)
    assert status()[1] == "run"
    project.set(budget_usd=1).cli("run")
    found, step = status()
    assert (found["pending"], found["changed"], step) == (0, False, "audit")
    assert abs(found["usd"] - server.usd()) < 1e-9
    project.cli("audit", "--size", 30)
    assert status()[1] == "label"
    code_sheet(project, "audit")
    assert status()[1] == "infer"
    found, step = (project.set(seed=3), status())[1]
    assert found["labels"]["changes"] == ["seed (was not set, is 3)"] and step == "run"
    project.set(task={"question": "Which?", "labels": TOPICS})
    assert status()[0]["audit"]["second_look"] == 30


def test_it_tells_the_variables_of_a_codebook_apart(project, server):
    del project.settings["task"]
    to_code(project, server, stories(12), variables=VARIABLES, pool=0).cli("run")
    project.cli("relabel", "glad=happy")
    labels = pp.status(project.file).labels
    assert [name for name in labels if labels[name].changes] == ["mood"]


def test_help_lists_every_command_whole_under_its_step():
    shown = CliRunner().invoke(main, ["--help"], terminal_width=80).stdout
    listed = re.findall(r"(?m)^  ([a-z]+)  ", shown)
    assert sorted(listed) == sorted(main.list_commands(None)) and "More:" not in shown
    order = [listed.index(name) for name in ("init", "label", "try", "run", "infer", "bundle")]
    assert order == sorted(order)
    assert max(map(len, shown.splitlines())) <= 80 and not re.search(
        r"(?m)\w\.\.\.$", shown.partition("\n")[2]
    )


def test_it_tells_of_codes_that_the_labels_lack(finished, code):
    def new_codes():
        found, shown = finished.json("status"), finished.cli("status").stdout
        assert ("newer codes" in shown) == bool(found["new_codes"])
        return found["new_codes"]

    finished.cli("audit", "--size", 30)
    assert new_codes() == 0
    code()
    assert new_codes() == 30 and "poliprompt run" in finished.cli("status").stdout
    finished.cli("run")
    assert new_codes() == 0
    finished.cli("review")
    code("review.csv", 2)
    assert new_codes() == 2
    finished.cli("run")
    code("review.csv", 1)
    assert new_codes() == 1 and "would change 1 label," in exported(finished)
    finished.cli("run")
    assert new_codes() == 0 and not exported(finished)


def exported(project):
    return project.cli("export", project.folder / "labelled.csv").stderr


def test_after_relabel_it_counts_only_new_codes_and_offers_confirm_only_if_that_works(
    finished, code
):
    finished.cli("audit", "--size", 30)
    code(rows=20)
    finished.cli("run")
    code()
    finished.cli("relabel", "tech=gadgets")
    assert finished.json("status")["new_codes"] == 10
    assert "changed since: task.labels\n" in finished.cli("status").stdout
    finished.cli("relabel", "sport=tennis,football")
    assert "`confirm`" not in finished.cli("status").stdout
    finished.cli("confirm", status=2)
