"""One atomic writer for every format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from poliprompt.errors import InputError
from poliprompt.tables import writers
from poliprompt.tables.cells import TEXT, text_array
from poliprompt.tables.stata_spss_writer import write_labelled
from poliprompt.tables.storage import CODECS, explained, replacing_anywhere, suffixes
from poliprompt.tables.writers import Target, Variable, Write

STREAMS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], writers.write_delimited),
    **dict.fromkeys([".jsonl", ".ndjson"], writers.write_json_lines),
}
WRITERS = {
    **STREAMS,
    ".xlsx": writers.write_workbook,
    ".parquet": writers.write_parquet,
    **dict.fromkeys([".dta", ".sav"], write_labelled),
}
BATCH_ROWS = 50_000


@contextmanager
def table_writer(
    path: str | Path,
    value_labels: Mapping[str, Sequence[str]] | None = None,
    *,
    variables: Mapping[str, Variable] | None = None,
    bom: bool = False,
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that appends a frame, without its index. The file appears at the end.

    `value_labels` gives columns their ordered labels, for Stata and SPSS. There,
    `variables` are written in place of the columns of their names.
    `bom` marks a CSV file as UTF-8 for Excel.
    """
    suffix, compression = suffixes(name := str(path))
    if suffix not in (STREAMS if compression else WRITERS) or compression == ".zip":
        raise InputError(
            f"Cannot write {path}. End its name in one of {', '.join(WRITERS)}. "
            f"Text formats may add one of {', '.join(CODECS)}."
        )
    names: list[str] = []
    append: Write | None = None

    def write(frame: pd.DataFrame) -> None:
        nonlocal append, names
        table = pa.table({str(column): _array(frame[column]) for column in frame.columns})
        if append is None:
            names = table.column_names
            target = Target(name, scratch, table.schema, value_labels or {}, variables or {}, bom)
            append = stack.enter_context(WRITERS[suffix](target))
        if set(table.column_names) != set(names):
            raise ValueError(f"A chunk has the columns {table.column_names}, not {names}.")
        for start in range(0, max(len(table), 1), BATCH_ROWS):
            append(table.select(names)[start : start + BATCH_ROWS])

    with ExitStack() as stack:
        with explained(name, "write"):
            scratch = stack.enter_context(replacing_anywhere(name))
        yield explained(name, "write")(write)
        with explained(name, "write"):
            if append is None:
                write(pd.DataFrame())
            stack.close()


def write_table(frame: pd.DataFrame, path: str | Path, **options: Any) -> None:
    """Replace `path` with the frame, in the format of its suffix. See `table_writer`'s options."""
    with table_writer(path, **options) as write:
        write(frame)


def _array(column: pd.Series) -> pa.Array:
    try:
        array = pa.array(column, from_pandas=True)
    except (ValueError, TypeError, OverflowError):  # values of mixed kinds
        return text_array(column.tolist())
    if pa.types.is_dictionary(array.type):
        return array.cast(array.type.value_type)
    return array.cast(TEXT) if array.type in (pa.null(), pa.string()) else array
