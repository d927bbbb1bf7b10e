"""No code is lost between the page, the CSV file and the workbook."""

import random
import threading

import pandas as pd
import pytest

from poliprompt import Incomplete, InputError, Run, Task
from poliprompt.coding.code_history import journal, restore
from poliprompt.data.sheets import Overtaken, Sheet, history, sides
from poliprompt.files import write_json
from poliprompt.hashing import file_digest
from tests.page.coding import to_code, topic_of
from tests.project import TOPICS, news

TASK = Task("What is the topic?", TOPICS)


class Window:
    """A spreadsheet that opened a file, and saves what it holds whatever happens meanwhile."""

    def __init__(self, path):
        read = pd.read_excel if path.suffix == ".xlsx" else pd.read_csv
        self.path, self.table = path, read(path, dtype=str, keep_default_na=False)

    def type(self, column="label", **by_id):
        for id, value in by_id.items():
            self.table.loc[self.table.id == id, column] = value
        return self

    def save(self, suffix=None, rows=slice(None)):
        self.path = self.path.with_suffix(suffix or self.path.suffix)
        table = self.table.iloc[rows]
        (table.to_excel if self.path.suffix == ".xlsx" else table.to_csv)(self.path, index=False)
        return self


def make_sheet(folder, rows=4, task=TASK):
    sheet = Sheet(folder / "pool.csv", task)
    sheet.add(news(rows)[["id", "text"]])
    return sheet


@pytest.fixture
def sheet(tmp_path):
    return make_sheet(tmp_path)


def on_page(sheet, column="label", **by_id):
    keys = {id: key for key, id in sheet.read().id.items()}
    sheet.set(column, {keys[id]: value for id, value in by_id.items()})


def filled(sheet, column="label"):
    cells = Sheet(sheet.path, sheet.task).read().set_index("id")[column]
    return cells[cells != ""].to_dict()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), slice(2, None)])
def test_a_stale_copy_is_merged_however_often_it_is_saved(sheet, suffix, rows):
    window = Window(sheet.path).type(n0="sport", n1="sport").save(suffix)
    on_page(sheet, n1="politics")
    on_page(sheet, "note", n1="Was wrong.")
    for label in TOPICS:
        window.type(n2=label).save(rows=rows)
        assert filled(sheet) == {"n0": "sport", "n1": "politics", "n2": label}
        assert filled(sheet, "note") == {"n1": "Was wrong."}
        assert sorted(Window(sheet.files.plain).table.label) == sorted(sheet.read().label)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_cell_can_be_cleared_on_purpose_and_restored(sheet, suffix, capsys):
    on_page(sheet, n0="sport", n1="tech")
    window = Window(sheet.path).save(suffix)
    on_page(sheet, n2="tech")
    window.type(n0="").save()
    assert filled(sheet) == {"n1": "tech", "n2": "tech"}
    assert "poliprompt restore" in capsys.readouterr().err
    history.restore(sheet, history.lost(sheet))
    window.save()
    assert filled(sheet) == {"n0": "sport", "n1": "tech", "n2": "tech"}


@pytest.mark.parametrize("settle_in", ["page", "csv", "workbook"])
def test_only_a_true_conflict_is_shown_until_it_is_settled(sheet, settle_in):
    window = Window(sheet.path).save(".xlsx")
    on_page(sheet, n0="sport", n1="politics")
    on_page(sheet, "note", n0="From the page.")
    window.type(n0="tech", n1="Politics ").type("note", n0="From Excel.").save()
    with pytest.raises(Incomplete, match=r"1 text different codes.*n0: conflict: sport <> tech"):
        sheet.codes()
    assert filled(sheet, "note") == {"n0": "From the page.\nFrom Excel."}
    if settle_in == "page":
        on_page(sheet, n0="sport")
    elif settle_in == "csv":
        Window(sheet.files.plain).type(n0="sport").save()
    else:
        window.type(n0="sport")
    window.save()
    assert sheet.codes().label.tolist() == ["sport", "politics", "", ""]


def test_a_workbook_saved_from_the_coded_file_corrects_it(sheet):
    window = Window(sheet.path).type(n0="sport", n1="politics", n2="sport").save()
    sheet.read()
    window.type(n2="tech").save(".xlsx")
    assert filled(sheet) == {"n0": "sport", "n1": "politics", "n2": "tech"}


def test_the_two_files_may_be_coded_side_by_side(sheet):
    plain, workbook = Window(sheet.path), Window(sheet.path)
    plain.type(n0="sport", n2="sport").save()
    workbook.type(n1="politics", n2="tech").save(".xlsx")
    found = {id: sorted(sides(cell)) for id, cell in filled(sheet).items()}
    assert found == {"n0": ["sport"], "n1": ["politics"], "n2": ["sport", "tech"]}


def test_a_copy_from_before_the_sheet_grew_deletes_no_rows(sheet):
    older = Window(sheet.path)
    sheet.add(news(6)[["id", "text"]])
    Window(sheet.path).type(n5="tech").save()
    sheet.read()
    older.type(n0="sport").save()
    assert filled(sheet) == {"n0": "sport", "n5": "tech"} and len(sheet.read()) == 6


def test_a_deleted_row_goes_unless_it_was_coded_elsewhere(sheet):
    Window(sheet.path).type(n0="sport").save()
    on_page(sheet, n1="politics")
    Window(sheet.path).save(rows=slice(3, None))
    assert sorted(sheet.read().id) == ["n1", "n3"]
    history.restore(sheet, history.lost(sheet))
    assert filled(sheet) == {"n0": "sport", "n1": "politics"}


@pytest.mark.parametrize("seed", range(12))
def test_no_code_is_lost_under_random_edits(tmp_path, seed):
    """Each code is unique. It stays until someone who can see it types over it."""
    chance, ids = random.Random(seed), [f"n{n}" for n in range(5)]
    task = Task("Which?", [f"code{n}" for n in range(60)])
    unused, sheet = list(task.labels), make_sheet(tmp_path, len(ids), task)
    windows, standing, given, filtered = {}, {}, set(), set()

    def decide(id, shown):
        code = unused.pop() if chance.random() < 0.8 else ""
        return code, {code: id} if code else {}, sides(shown)

    for _ in range(40):
        id, place = chance.choice(ids), chance.choice(["page", ".csv", ".xlsx"])
        if place == "page":
            code, new, replaced = decide(id, filled(sheet).get(id, ""))
            on_page(sheet, **{id: code})
            filtered = {stale for stale in windows if chance.random() < 0.5}
        else:
            if place not in windows or (place == ".csv" and chance.random() < 0.3):
                windows[place] = Window(sheet.files.plain)
                filtered.discard(place)
            window = windows[place]
            code, new, replaced = decide(id, window.table.set_index("id").label[id])
            rows = chance.sample(range(len(ids)), len(ids))
            if place in filtered:  # a filter hides another row
                rows.remove(next(at for at in rows if window.table.id[at] != id))
            window.type(**{id: code}).save(place, rows)
        standing = {code: id for code, id in standing.items() if code not in replaced} | new
        given |= new.keys()
        cells = filled(sheet)
        assert all(code in sides(cells.get(id, "")) for code, id in standing.items())
        assert all(code in given for cell in cells.values() for code in sides(cell))
    assert given <= {code for entry in history.entries(sheet) for code in sides(entry.value)}


def test_two_coders_write_at_once(tmp_path):
    keys = make_sheet(tmp_path, 15).read().index

    def code(name):
        own = Sheet(tmp_path / "pool.csv", TASK)
        for key in keys:
            own.set(f"label_{name}", {key: "tech"})

    threads = [threading.Thread(target=code, args=[name]) for name in ("Anna", "Ben")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (Window(tmp_path / "pool.csv").table[["label_Anna", "label_Ben"]] == "tech").all(
        axis=None
    )


def test_a_decision_can_insist_on_what_the_coder_saw_and_be_undone(sheet):
    key = sheet.read().index[0]
    sheet.set("label", {key: "sport"}, seen={key: ""})
    first = sheet.origins()
    with pytest.raises(Overtaken) as refused:
        sheet.set("label", {key: "tech"}, seen={key: ""})
    assert refused.value.now == "sport"
    sheet.set("label", {key: "tech"}, seen={key: "Sport"})
    assert sheet.undo("label", key) == "sport" and sheet.origins() == first
    sheet.move([key], "label", "label_Anna")
    assert sheet.origins() == {(key, "label_Anna"): first[key, "label"]}


def test_a_crash_while_writing_loses_nothing(sheet):
    before = sheet.path.read_bytes()
    on_page(sheet, n0="sport")
    sheet.path.write_bytes(before)  # the journal was written, and the CSV file was not
    with sheet.files.journal.path.open("ab") as file:
        file.write(b'{"time": 17')
    on_page(sheet, n1="tech")
    assert filled(sheet) == {"n0": "sport", "n1": "tech"}


def test_a_newer_journal_is_refused(sheet):
    path = sheet.files.journal.path
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="newer PoliPrompt"):
        filled(sheet)


def test_a_folder_that_cannot_be_written_is_merged_in_memory(sheet):
    window = Window(sheet.path)
    on_page(sheet, n0="sport")
    window.type(n1="tech").save()
    (lock := sheet.path.with_name(".pool.csv.lock")).unlink(missing_ok=True)
    lock.mkdir()  # permissions do not bind root
    saved = sheet.path.read_bytes()
    assert filled(sheet) == sheet.codes().set_index("id").label[:2].to_dict()
    assert filled(sheet) == {"n0": "sport", "n1": "tech"} and sheet.path.read_bytes() == saved


def test_an_estimate_writes_nothing(project, server):
    to_code(project, server).cli("pool")
    window = Window(project.output / "pool.csv")
    window.table["label"] = window.table.text.map(topic_of)
    window.save(".xlsx")

    def files():
        return {path: path.read_bytes() for path in project.output.rglob("*") if path.is_file()}

    before = files()
    project.cli("estimate")
    assert files() == before


def test_codes_come_back_from_the_journal(project, server):
    to_code(project, server).cli("pool")
    sheet = Sheet(project.output / "pool.csv", Run(project.file).task)
    first, second = sheet.read().id[:2]
    on_page(sheet, **{first: "sport", second: "tech"})
    on_page(sheet, **{first: "politics"})
    assert journal(project.file, id=first).rows.value.tolist() == ["sport", "politics"]
    assert "pool-3" in project.cli("journal", "--sheet", "pool").stdout
    sheet.path.unlink()
    assert "poliprompt restore" in project.cli("pool").stderr and not filled(sheet)
    assert len(restore(project.file).rows) == 2
    assert filled(sheet) == {first: "politics", second: "tech"}
    project.cli("restore", "pool-1")
    assert filled(sheet)[first] == "sport"
    assert "no entry 'pool-99'" in project.cli("restore", "pool-99", status=2).stderr


@pytest.mark.parametrize("carried", [False, True])
def test_two_files_without_a_journal_open_as_in_version_0_2(sheet, carried):
    """The newer counts. A workbook that was carried over to the CSV file has no say."""
    plain, workbook = sheet.files.plain, sheet.files.workbook
    window = Window(plain).type(n0="sport", n1="sport").save()
    window.type(n1="tech", n2="tech").save(".xlsx")
    if carried:
        write_json(plain.with_name(".pool.csv.json"), {"workbook": file_digest(workbook)})
    sheet.files.journal.path.unlink()
    saved = plain.read_bytes(), workbook.read_bytes()
    newer = {"n1": "sport"} if carried else {"n1": "tech", "n2": "tech"}
    assert filled(sheet) == {"n0": "sport"} | newer
    assert (plain.read_bytes(), workbook.read_bytes()) == saved
