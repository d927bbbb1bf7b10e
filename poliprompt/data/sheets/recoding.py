"""Bringing a sheet's codes into line with a changed codebook."""

from collections.abc import Mapping
from dataclasses import asdict

from poliprompt.data.sheets.cells import renamed
from poliprompt.data.sheets.events import Event, with_wordings
from poliprompt.data.sheets.keeping import SheetFiles
from poliprompt.data.sheets.names import PROGRAM, Rows
from poliprompt.data.sheets.sheet import Sheet
from poliprompt.data.sheets.wording import wording_of
from poliprompt.errors import InputError, suggest
from poliprompt.tasks.codebook import Codebook
from poliprompt.tasks.relabelling import Relabelling
from poliprompt.tasks.task import Task


def recode_outdated(sheet: Sheet) -> int:
    """Clear the codes of other codebooks, which stay in the journal. Returns their number."""
    with sheet.locked():
        cells = Rows()
        for name, column in (outdated := sheet.outdated()):
            cells.setdefault(name, {})[sheet.heading(column)] = ""
        if cells:
            sheet.files.change(Event(source="recode", cells=cells))
    return len(outdated)


def relabel_sheet(sheet: Sheet, step: Relabelling, task: Task) -> int:
    """Make a sheet's codes those of `task`, and return how many changed.

    They keep the time of their decision, and only those of a label that is split grow old.
    """
    with sheet.locked() as state:
        coded = {sheet.column, *map(sheet.heading, sheet.coders().values())}
        shown = {sheet.heading(what): what for what in ("coded", "model_label", "votes")}
        cells = Rows()
        for name, row in state.rows.items():
            for column in row.keys() & {*coded, *shown}:
                old = row[column]
                new = _votes(old, step) if shown.get(column) == "votes" else renamed(old, step)
                if step.splits(old) and column in coded:
                    new = "" if state.origins[name, column].source == PROGRAM else new  # gold
                if new != old:
                    cells.setdefault(name, {})[column] = new
        event = Event(source="relabel", cells=cells, origin_in="")
        event |= Event(relabelled=asdict(step), relabelled_in=sheet.column)
        files = SheetFiles(sheet.files.plain, Codebook.holding(task), True, False)
        files.journal.catch_up()
        files.change(event | with_wordings({sheet.task.name: wording_of(task)}))
    return sum(bool(row.get(column)) for row in cells.values() for column in coded)


def _votes(votes: str, step: Relabelling) -> str:
    """The review shows each as `VOTER: LABEL`."""
    lines = (line.partition(": ") for line in votes.split("; "))
    return "; ".join(voter + colon + step.cell(label) for voter, colon, label in lines)


def rename_labels(sheet: Sheet, names: Mapping[str, str]) -> None:
    """For a sheet whose task has the new labels already."""
    task = sheet.task
    for new in names.values():
        if not task.kind.named(new):
            advice = suggest(new, task.labels)
            raise InputError(f"The run file has no label {new!r} to rename to. {advice}")
    if heirs := {old: [task.kind.named(new) or new] for old, new in names.items()}:
        relabel_sheet(sheet, Relabelling.towards(task.type, task.labels, heirs), task)
