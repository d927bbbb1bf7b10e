"""Reading a sheet: its cells, its codes, and the codebooks that they were given under."""

from collections.abc import Collection
from copy import copy
from dataclasses import replace
from pathlib import Path
from shlex import quote
from typing import Self

import pandas as pd

from poliprompt.data.codes import to_labels
from poliprompt.data.sheets import cells, deciding
from poliprompt.data.sheets.borrowing import as_known_there
from poliprompt.data.sheets.columns import OwnColumns, column_of, is_evidence, with_variables
from poliprompt.data.sheets.copies import cells_by_column
from poliprompt.data.sheets.events import Origin
from poliprompt.data.sheets.keeping import SheetFiles
from poliprompt.data.sheets.names import FIXED, NOT_DRAWN, PROBABILITY, PROGRAM, key_of
from poliprompt.data.sheets.wording import what_changed, wording_of
from poliprompt.display import counted
from poliprompt.errors import Incomplete, InputError, some
from poliprompt.tasks.codebook import Codebook
from poliprompt.tasks.item import body_of
from poliprompt.tasks.multi import SEPARATOR
from poliprompt.tasks.spelling import spelling
from poliprompt.tasks.task import Task

HOW_TO_CONFIRM = "Correct those that this affects, then confirm the rest: poliprompt confirm RUN"


class SheetReader:
    """Each call first merges what was saved since the last. With `writes`, that is journaled.

    It is the view of one variable, and calls that one's columns `label` and `label_CODER`.
    """

    def __init__(self, path: Path, task: Task, writes: bool = True, borrowed: bool = False) -> None:
        if borrowed:
            with SheetFiles(path, Codebook.holding(task), False, True).current() as state:
                task = as_known_there(task, Codebook.holding(task), state)
        self.task, self.codebook = task, Codebook.holding(task)
        self.files = SheetFiles(path, self.codebook, writes, borrowed)

    def variable(self, name: str) -> Self:
        """The same sheet, as another variable of the codebook sees it."""
        view = copy(self)
        view.task = self.codebook.pick(name)
        return view

    @property
    def variables(self) -> list[Self]:
        return [self.variable(name) for name in self.codebook]

    @property
    def column(self) -> str:
        """What `label` is called in the file."""
        return column_of(self.task.name)

    def heading(self, column: str) -> str:
        """What any of this view's columns is called in the file."""
        return self._own.stored(column)

    @property
    def _own(self) -> OwnColumns:
        return OwnColumns(self.task.name, self.files.codes)

    @property
    def path(self) -> Path:
        """The CSV file, or the workbook while that showed the whole sheet at the last reading."""
        plain, workbook = self.files.plain, self.files.workbook
        shown = self.files.journal.state.shown_in == workbook.name or not plain.exists()
        return workbook if shown and workbook.exists() else plain

    def read(self) -> pd.DataFrame:
        """Every cell as it was typed, indexed by the key of each row's text."""
        return self.read_whole().rename(columns=self._own.spoken)

    def read_whole(self) -> pd.DataFrame:
        """The same, with every column under its heading in the file."""
        with self.files.current() as state:
            rows = {name: row for name, row in state.rows.items() if key_of(name)}
            table = cells_by_column(rows, with_variables(state.columns, self.codebook))
        return pd.DataFrame(table, pd.Index(map(key_of, rows), dtype="str"), dtype="str")

    def not_drawn(self) -> pd.Index:
        """The keys of the texts that an audit keeps from an earlier draw."""
        with self.files.current() as state:
            names = [n for n, row in state.rows.items() if row.get(PROBABILITY) == NOT_DRAWN]
        return pd.Index(map(key_of, names), dtype="str")

    def worked_on(self) -> pd.Series:
        """For each row, whether a person typed anything in it."""
        with self.files.current() as state:
            typed = {
                name: any(
                    state.origins[name, column].source != PROGRAM
                    for column in row
                    if column not in (*FIXED, PROBABILITY) and not is_evidence(column)
                )
                for name, row in state.rows.items()
                if key_of(name)
            }
        return pd.Series(list(typed.values()), pd.Index(map(key_of, typed), dtype="str"), "bool")

    def meaning(self, cell: str, text: str | None = None) -> str:
        """The label that a cell holds, or `SKIP`, or "" if it holds neither."""
        return cells.meaning(cell, self.task, text)

    def is_skip(self, cell: str) -> bool:
        """A task may have a label of that name."""
        return self.meaning(cell) == cells.SKIP and not self.task.kind.parse(cells.SKIP)

    def problem(self, cell: str, text: str | None = None) -> str:
        """A sentence that names the typo or the conflict in a cell, or ""."""
        return cells.problem(cell, self.task, text)

    def coders(self) -> dict[str, str]:
        """The named coders' columns, by name."""
        with self.files.current() as state:
            found = deciding.coders(state, self.task, self.files.codes)
        return {coder: self._own.spoken(column) for coder, column in found.items()}

    def ruled_out(self, coder: str = "") -> list[str]:
        """The keys of the texts to which the variable does not apply, by this coder's codes."""
        with self.files.current() as state:
            decisions = deciding.Decisions(state, self.task, self.files.codes)
            return [name for name in state.rows if decisions.rules_out(name, coder)]

    def coders_labels(self) -> pd.DataFrame:
        """By key, a column for each named coder, with "" where they gave no label."""
        table = self.read()
        table = table[~table.index.duplicated()]
        labels = {
            name: table[column].combine(
                table.text, lambda cell, text: (cell and self.task.kind.code(cell, text)) or ""
            )
            for name, column in self.coders().items()
        }
        for name in labels if self.task.when else ():
            labels[name] = labels[name].mask(table.index.isin(self.ruled_out(name)), "")
        return pd.DataFrame(labels, table.index, dtype="str")

    def decisions(self) -> pd.DataFrame:
        """As `codes`, but a typo or a conflict is named in `problem`, and raises nothing."""
        with self.files.current() as state:
            return _once_each(deciding.Decisions(state, self.task, self.files.codes).table())

    def codes(self) -> pd.DataFrame:
        """By key: `id`, `text`, `label` ("" if none), `by`, `skipped`, `tied` and `outdated`.

        A text that `when` rules out counts as skipped, and only `applies` tells it apart.
        """
        with self.files.current() as state:
            codes = deciding.Decisions(state, self.task, self.files.codes).table()
        if (codes.problem != "").any():
            self._refuse_problems(codes.index[codes.problem != ""])
        coded = codes[codes.label != ""]
        if (differ := coded.label.groupby(level=0).nunique() > 1).any():
            text = body_of(coded.text[differ.idxmax()].iloc[0])
            raise InputError(f"{self.path} gives two labels to the text {text[:60]!r}. Keep one.")
        return _once_each(codes)

    def _refuse_problems(self, keys: pd.Index) -> None:
        table = self.read()
        table = table[table.index.isin(keys)]
        for column in ["label", *self.coders().values()]:
            heading = self.heading(column)
            typed = table[column].set_axis([f"id {id}" for id in table.id])
            typed = typed[typed.map(self.problem) != ""]
            if torn := [f"{id}: {cell}" for id, cell in typed.items() if cells.sides(cell)[1:]]:
                raise Incomplete(
                    f"Two copies of the sheet gave {counted(len(torn), 'texts')} different codes "
                    f"({some(torn)}).\nOpen {self.files.plain} anew, and type the right code over "
                    f"each conflict in its column {heading!r}. Or use: poliprompt label RUN"
                )
            where, former = f"{self.path}, column {heading!r},", self._former_labels(typed)
            if former:
                raise InputError(
                    f"{where} holds {some(former)}, which the task no longer lists as a label (at "
                    f"{some(typed.index)}). Code those texts anew: poliprompt label RUN\n"
                    "Or give the label's new name: "
                    f"poliprompt confirm RUN --rename {quote(f'{former[0]}=NEW')}"
                    + f" --variable {self.task.name}"
                    * bool(self.task.name)
                )
            to_labels(typed, self.task, where)
            for id, cell, text in zip(table.id, table[column], table.text, strict=True):
                if problem := self.problem(cell, text):
                    raise InputError(f"{where} at id {id}: {problem}")

    def _former_labels(self, typed: pd.Series) -> list[str]:
        names = {spelling(name) for cell in typed for name in cell.split(SEPARATOR)}
        given = dict.fromkeys(
            n for one in self.origins().values() for n in one.codebook.get("labels", ())
        )
        return [
            name for name in given if spelling(name) in names and not self.task.kind.parse(name)
        ]

    def origins(self) -> dict[tuple[str, str], Origin]:
        """Of each code that a person gave, by row and column."""
        with self.files.current() as state:
            named = deciding.coders(state, self.task, self.files.codes).values()
            columns = {column: self._own.spoken(column) for column in [self.column, *named]}
            places = [(n, c) for n, row in state.rows.items() for c in columns if c in row]
            origins = {(n, columns[c]): state.origins[n, c] for n, c in places if key_of(n)}
        now = wording_of(self.task)
        return {
            place: replace(origin, codebook=origin.nearest(now))
            for place, origin in origins.items()
            if origin.source != PROGRAM
        }

    def outdated(self) -> dict[tuple[str, str], str]:
        """The codes that were given under another codebook, with what has changed since."""
        now = wording_of(self.task)
        given = {place: origin.codebook for place, origin in self.origins().items()}
        return {
            place: what_changed(then, now) for place, then in given.items() if then not in ({}, now)
        }

    def describe_outdated(self, keys: Collection[str] | None = None) -> str:
        """A sentence on the outdated codes that count, among `keys` if given, or ""."""
        codes = self.decisions()
        ids = codes.id[codes.outdated & codes.index.isin(codes.index if keys is None else keys)]
        changes = [what for (row, _), what in self.outdated().items() if key_of(row) in ids.index]
        of = f" of {self.task.name}" * bool(self.task.name)
        return bool(changes) * (
            f"{counted(len(ids), 'codes')}{of} in {self.path} (ids {some(ids)}) "
            f"{'was' if len(ids) == 1 else 'were'} given before the "
            f"codebook changed ({'; '.join(dict.fromkeys(changes))})."
        )

    def coded_without_a_label(self) -> list[str]:
        """The keys of the texts that were coded before some label was added, or split off."""
        given = self.origins().items()
        return [
            key_of(row)
            for (row, _), origin in given
            if not origin.codebook.get("labels", self.task.definitions).keys()
            >= {*self.task.labels}
        ]

    def require_current(self, keys: Collection[str] | None = None) -> None:
        """For whatever takes the codes as the truth."""
        if outdated := self.describe_outdated(keys):
            raise Incomplete(f"{outdated}\n{HOW_TO_CONFIRM}\nTo code them all again, add --recode.")

    def unconfirmed_labels(self) -> list[str]:
        """Those that were added since the sheet began, or was last confirmed."""
        with self.files.current() as state:
            known = state.confirmed.get(self.task.name, {}).get("labels", self.task.labels)
        return [name for name in self.task.labels if name not in known]


def _once_each(codes: pd.DataFrame) -> pd.DataFrame:
    codes = pd.concat([codes[codes.label != ""], codes[codes.label == ""]])
    return codes[~codes.index.duplicated()]
