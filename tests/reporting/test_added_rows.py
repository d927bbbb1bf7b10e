"""A study whose data grows after its audit was coded."""

import os
import zipfile

import pytest

import poliprompt as pp
from poliprompt.data.sheets.names import NOT_DRAWN
from poliprompt.runs import Run
from poliprompt.web.served_sheets import ServedSheets
from tests.page.coding import to_code
from tests.project import Project, news
from tests.relabelling.test_relabel import code as code_sheet


def step(project):
    return project.json("status")["next"].split()[1]


@pytest.fixture
def audited(project, server):
    to_code(project, server, news(60)).cli("pool")
    code_sheet(project)
    assert "poliprompt audit" in project.cli("run").stdout
    project.cli("audit", "--size", 40)
    code_sheet(project, "audit")
    assert "poliprompt audit" not in project.cli("run").stdout
    return project


@pytest.fixture
def redrawn(audited):
    audited.set(news(90)).cli("run")
    return audited, audited.json("audit")


def test_no_bundle_is_written_whose_audit_is_out_of_date(audited):
    audited.cli("bundle")
    good = (audited.output / "bundle.zip").read_bytes()
    audited.set(news(90)).cli("run")
    assert "poliprompt audit" in audited.cli("bundle", status=2).stderr
    assert (audited.output / "bundle.zip").read_bytes() == good
    page = pp.report(audited.file, with_map=False).path.read_text()
    assert "the audit cannot be used yet" in page and "no human codes" not in page


@pytest.mark.parametrize("table", [news(90), news(50), news(60, 1)], ids=["more", "fewer", "other"])
def test_status_leads_to_commands_that_work(audited, table):
    assert step(audited.set(table)) == "run"
    assert "changed since: the data" in audited.cli("status").stdout
    audited.cli("run")
    assert step(audited) == "audit"
    audited.cli("audit")
    if step(audited) == "label":
        code_sheet(audited, "audit")
    assert step(audited) == "infer"
    assert audited.json("infer")["audited"] == audited.json("status")["audit"]["coded"] == 40


def test_status_reads_the_data_only_if_its_file_was_saved_again(audited):
    data = audited.folder / "data.csv"
    content, then = data.read_bytes(), data.stat()
    data.write_bytes(content)
    assert step(audited) == "infer"
    data.write_bytes(b"?" * len(content))
    os.utime(data, ns=(then.st_atime_ns, then.st_mtime_ns))
    assert step(audited) == "infer"
    data.unlink()
    assert "There is no file" in audited.cli("status").stdout


def test_texts_that_leave_the_sample_are_told_of_and_not_asked_for(redrawn):
    project, drawn = redrawn
    sheet = project.read("audit.csv")
    marked = sheet[sheet.probability == NOT_DRAWN]
    assert drawn["left_out"] == len(marked) > 0 and (marked.label != "").all()
    assert f"{len(marked)} texts that you worked on are no longer" in project.cli("audit").stdout
    code_sheet(project, "audit")
    project.cli("run")
    second = {"question": "Is it long?", "labels": ["no", "yes"]}
    project.set(variables={"topic": project.settings.pop("task"), "long": second})
    shown = project.cli("status").stdout
    assert "40 texts in audit.csv: 40 to code for long (40 blank); " in shown
    assert "6 to code for long (6 blank)" in shown
    assert "Labels topic  90 rows" in shown and "Labels long   none yet" in shown
    served = ServedSheets(Run(project.file))
    [audit] = [one for one in served.view("").progress() if one["name"] == "audit"]
    assert audit["rows"] == audit["left"] == len(served.rows("audit", "", False)["rows"]) == 40


def test_a_bundle_of_an_updated_audit_replays(redrawn, tmp_path):
    project = redrawn[0]
    code_sheet(project, "audit")
    zipfile.ZipFile(project.json("bundle")["path"]).extractall(tmp_path / "copy")
    copy = Project(tmp_path / "copy")
    assert step(copy) == "run"
    assert "poliprompt audit" not in copy.cli("run").stdout
    assert step(copy) == "infer" and copy.json("status")["audit"]["coded"] == 40
    assert copy.json("infer") == project.json("infer")
