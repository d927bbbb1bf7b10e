"""The data with the labels beside it."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from poliprompt.data.corpus import extra_columns, read_texts
from poliprompt.data.units import PLACE, with_places
from poliprompt.display import Part, Shown, counted
from poliprompt.errors import InputError
from poliprompt.progress import each_note_once, note
from poliprompt.reporting.column_types import typed_columns
from poliprompt.reporting.do_file import write_do_file
from poliprompt.reporting.document_shares import document_shares
from poliprompt.reporting.evaluation_result import UNLABELLED
from poliprompt.reporting.exported_columns import ExportedColumns
from poliprompt.reporting.standing import rows_with_new_codes
from poliprompt.reporting.stored_variables import stored_variables
from poliprompt.runs.finished_run import FinishedRun, RunLike, finished_variables
from poliprompt.runs.text_results import text_results
from poliprompt.tables import find_column, table_writer
from poliprompt.tables.storage import suffixes
from poliprompt.tables.writers import Variable

TYPED_FORMATS = (".dta", ".sav", ".xlsx", ".parquet")
PREFIX = "pp_"


@dataclass(frozen=True, repr=False)
class Export(Shown):
    path: str
    rows: int
    unlabelled: int
    renamed: dict[str, str]  # the labels' columns whose names the data had taken
    unscored: int = 0  # of texts that are compared
    do_file: str | None = None  # beside a Stata file

    def parts(self) -> list[Part]:
        lines = [f"Wrote {self.rows:,} rows to {self.path}."]
        if self.do_file:
            lines.append(f"To open it in Stata, run {self.do_file}.")
        if self.unlabelled:
            lines.append(f"{counted(self.unlabelled, 'have', 'has')} no label: `source` says why.")
        if self.unscored:
            lines.append(
                f"{self.unscored:,} have no score: no pair with them has a verdict. If they are "
                "new, edited or pending, run it again."
            )
        lines += [
            f"The data has its own column {name!r}, so the run's is called {new!r}."
            for name, new in self.renamed.items()
        ]
        return ["\n".join(lines)]


@each_note_once()
def labelled_data(
    run: RunLike, day_first: bool | None = None, by: str | None = None, variable: str | None = None
) -> pd.DataFrame:
    """The table that `export` writes, with numbers and dates as such."""
    variables = _variables(run, by, variable)
    shares = _by_document(variables, by)
    tables = _joined(_each(variables)) if shares is None else _documents(variables, shares)
    return pd.concat(_typed(variables[0], tables, day_first), ignore_index=True)


@each_note_once()
def export(
    run: RunLike,
    path: str | Path,
    day_first: bool | None = None,
    by: str | None = None,
    variable: str | None = None,
) -> Export:
    """Write the data's rows and columns with their labels, in the format that the suffix names.

    It holds all variables, or one `variable` with its votes and reasons. With `data.unit`, a row is
    a unit. `by="document"` gives each label's share of a document. A Stata file gets a do-file
    beside it.
    """
    variables, path = _variables(run, by, variable), str(path)
    variables[0].check_target(path)
    if (shares := _by_document(variables, by)) is None:
        written = _export_rows(variables, path, day_first)
    else:
        written = _export_documents(variables, shares, path, day_first)
    return replace(written, do_file=write_do_file(path, len(variables[0].data_columns)))


def _export_rows(variables: list[FinishedRun], path: str, day_first: bool | None) -> Export:
    first, names = variables[0], _names(each := _each(variables))
    value_labels = {names[name]: own for one in each for name, own in one.value_labels().items()}
    stored = {} if first.data.in_units else stored_variables(first.data, path)
    rows = unlabelled = 0
    for table in _written(first, _joined(each), path, day_first, value_labels, stored):
        sources = table[[names[one.name("source")] for one in each]]
        rows += len(table)
        unlabelled += int(sources.isin(UNLABELLED).any(axis=1).sum())
    return Export(path, rows, unlabelled, {name: new for name, new in names.items() if name != new})


def _written(
    labelled: FinishedRun,
    tables: Iterable[pd.DataFrame],
    path: str,
    day_first: bool | None,
    value_labels: Mapping[str, Sequence[str]],
    stored: Mapping[str, Variable],
) -> Iterator[pd.DataFrame]:
    suffix, compression = suffixes(path)
    bom, typed = suffix == ".csv" and not compression, suffix in TYPED_FORMATS
    with table_writer(path, value_labels, variables=stored, bom=bom) as write:
        for table in _typed(labelled, tables, day_first, stored) if typed else tables:
            write(table)
            yield table


def _variables(run: RunLike, by: str | None, variable: str | None) -> list[FinishedRun]:
    if by and by != "document":
        raise InputError(f"An export can be by 'document', not by {by!r}.")
    variables = finished_variables(run, variable)
    for one in variables:
        _note_new_codes(one)
    return variables


def _each(variables: list[FinishedRun]) -> list[ExportedColumns]:
    return [ExportedColumns(one, alone=len(variables) == 1) for one in variables]


def _by_document(variables: list[FinishedRun], by: str | None) -> pd.DataFrame | None:
    """By id: what a row of the data gets, where that is not a label of its own."""
    scores = text_results(variables[0].run).scores()
    return document_shares(variables) if by and scores is None else scores


def _export_documents(
    variables: list[FinishedRun], shares: pd.DataFrame, path: str, day_first: bool | None
) -> Export:
    first = variables[0]
    stored = stored_variables(first.data, path)
    rows = sum(
        map(len, _written(first, _documents(variables, shares), path, day_first, {}, stored))
    )
    names = _free_names(first, list(shares))
    unscored = int(shares.filter(["score"]).isna().sum().sum())
    renamed = {name: new for name, new in names.items() if name != new}
    return Export(path, rows, 0, renamed, unscored)


def _documents(variables: list[FinishedRun], shares: pd.DataFrame) -> Iterator[pd.DataFrame]:
    first = variables[0]
    own = first.data_columns
    if not first.data.id:
        shares = shares.assign(id=shares.index.astype(int))[["id", *shares]]
    shares = shares.rename(columns=_free_names(first, list(shares)))
    for chunk in read_texts(first.data.of_documents(), first.task, own):
        table = extra_columns(chunk, own)
        yield pd.concat([table, shares.reindex(chunk.index)], axis=1)


def _joined(each: list[ExportedColumns]) -> Iterator[pd.DataFrame]:
    first, names = each[0].labelled, _names(each)
    own = first.data_columns
    for chunk, stored in first.chunks_of({one.labelled: one.stored for one in each}, own):
        table = extra_columns(chunk, own)
        tables = (one.table(labels, chunk.text) for one, labels in zip(each, stored, strict=True))
        labels = pd.concat(tables, axis=1)
        if places := _places(first):
            labels = with_places(labels, chunk)[[*places, *labels]].set_axis(chunk.index)
        yield pd.concat([table, labels.rename(columns=names)], axis=1)


def _places(labelled: FinishedRun) -> list[str]:
    """The columns that say where a unit stands."""
    return [*["id"] * (not labelled.data.id), *PLACE] * labelled.data.in_units


def _typed(
    labelled: FinishedRun,
    tables: Iterable[pd.DataFrame],
    day_first: bool | None,
    kept: Collection[str] = (),
) -> Iterator[pd.DataFrame]:
    """The rows wait in a scratch file, since only the last one settles a column's type."""
    data, own = labelled.data, labelled.data_columns
    texts = {*kept, *(find_column(name, own) for name in data.text)}
    with tempfile.TemporaryFile() as scratch:
        starts = []

        def spooled() -> Iterator[pd.DataFrame]:
            for table in tables:
                starts.append(scratch.tell())
                cells = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
                with pa.ipc.new_stream(scratch, cells.schema) as stream:
                    stream.write_table(cells)
                yield table[[name for name in own if name not in texts]]

        converted = typed_columns(spooled(), data.id and find_column(data.id, own), day_first)
        done = 0
        for start in starts:
            scratch.seek(start)
            table = pa.ipc.open_stream(scratch).read_pandas(use_threads=False)
            rows = slice(done, done := done + len(table))
            for name, column in converted.items():
                table[name] = column.array[rows]
            yield table


def _names(each: list[ExportedColumns]) -> dict[str, str]:
    ours = [*_places(each[0].labelled), *(name for one in each for name in one.names)]
    if twice := [name for name, times in Counter(ours).items() if times > 1]:
        raise InputError(
            f"Two variables would share the column {twice[0]!r}. Export one at a time."
        )
    return _free_names(each[0].labelled, ours)


def _free_names(labelled: FinishedRun, ours: list[str]) -> dict[str, str]:
    """The data's columns keep their names. Stata and SPSS also ignore letter case."""
    taken = {name.casefold() for name in labelled.data_columns}
    names = {}
    for name in ours:
        new = name
        while new.casefold() in taken or (new != name and new in ours):
            new = PREFIX + new
        names[name] = new
        taken.add(new.casefold())
    return names


def _note_new_codes(labelled: FinishedRun) -> None:
    rows = rows_with_new_codes(labelled.run)
    if changed := int((rows.label != rows.code).sum()):
        of = f" of {labelled.task.name}" if labelled.task.name else ""
        note(
            f"Your codes would change {counted(changed, 'labels')}{of}, but are not in them yet. "
            "Run it again, and then export. For the price, if any: poliprompt estimate RUN"
        )
