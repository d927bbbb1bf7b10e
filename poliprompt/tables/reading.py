"""One reader for every format: chunks of text columns."""

import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from poliprompt.errors import InputError, some
from poliprompt.tables import readers
from poliprompt.tables.delimited import read_delimited
from poliprompt.tables.layout import Request, find_column
from poliprompt.tables.paths import shards
from poliprompt.tables.storage import MAX_CELL, refuse_bomb, suffixes

CHUNK_ROWS = 10_000
CHUNK_BYTES = 20_000_000
READERS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], readers.read_workbook),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], readers.read_json_lines),
    **dict.fromkeys([".parquet", ".pq"], readers.read_parquet),
    **dict.fromkeys([".dta", ".sav", ".zsav"], readers.read_labelled),
}
UNREADABLE = {
    ".rds",
    ".rda",
    ".rdata",
    ".pkl",
    ".feather",
    ".sas7bdat",
    ".docx",
    ".pdf",
    ".numbers",
}
DAMAGE = (ValueError, EOFError, RecursionError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def read_chunks(
    path: str | Path,
    columns: Sequence[str] | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    rows: int = CHUNK_ROWS,
) -> Iterator[pd.DataFrame]:
    """The table in chunks of at most `rows` rows, indexed from 0 across chunks.

    Every cell is a text, and "" where it is missing. A table without rows gives one empty chunk.
    """
    start = 0
    for table in _regrouped(_read_shards(path, columns, sheet, encoding), rows):
        yield table.to_pandas(use_threads=False).set_axis(range(start, start + len(table)))
        start += len(table)


def read_table(
    path: str | Path,
    columns: Sequence[str] | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The whole table, with every cell as a text."""
    return pd.concat(read_chunks(path, columns, sheet=sheet, encoding=encoding), ignore_index=True)


def column_names(
    path: str | Path, *, sheet: str | None = None, encoding: str | None = None
) -> list[str]:
    """Of all the shards, so that a column that only some have is missed when it is read."""
    names: list[str] = []
    for shard in shards(path):
        own = next(_read(Request(shard, None, sheet, encoding, names_only=True))).column_names
        names += [name for name in own if not find_column(name, names)]
    return names


def _read_shards(
    path: str | Path, columns: Sequence[str] | None, sheet: str | None, encoding: str | None
) -> Iterator[pa.Table]:
    names: list[str] = []
    for shard in shards(path):
        tables = _read(Request(shard, columns, sheet, encoding))
        empty = next(tables)
        own = empty.column_names
        names = names or own
        order = [find_column(name, own) for name in names]
        if None in order or len(own) != len(names):
            raise InputError(
                f"{shard} has the columns {some(own, 30)}, and the first shard has "
                f"{some(names, 30)}. Give every shard the same columns."
            )
        yield empty.select(order).rename_columns(names)
        yield from (table.select(order).rename_columns(names) for table in tables)


def _read(request: Request) -> Iterator[pa.Table]:
    path = request.path
    suffix, compression = suffixes(path)
    reader = readers.read_folder if Path(path).is_dir() else READERS.get(suffix, read_delimited)
    if suffix in UNREADABLE:
        raise InputError(f"{path} is in a format that is not read. Save it as CSV or Parquet.")
    if compression and reader not in (read_delimited, readers.read_json_lines):
        raise InputError(f"{path} is compressed. Unpack it first.")
    try:
        if compression:
            refuse_bomb(path)
        rows_before = 0
        for table in reader(request):
            for name in table.column_names:
                if table[name].nbytes > MAX_CELL:
                    _check_cells(table[name], f"{path}, column {name!r}", rows_before)
            rows_before += len(table)
            yield table
    except InputError:
        raise
    except (OSError, *DAMAGE) as error:
        raise InputError(
            f"Cannot read {path}: {str(error).rstrip('.')}. "
            "Check that it opens in the program that saved it, and that its suffix fits."
        ) from None


def _check_cells(cells: pa.ChunkedArray, where: str, rows_before: int) -> None:
    if len(over := np.flatnonzero(pc.utf8_length(cells).to_numpy() > MAX_CELL)):
        raise InputError(
            f"{where}, row {rows_before + over[0] + 1}: the cell is over the limit of "
            f"{MAX_CELL:,} characters. Split the text."
        )


def _regrouped(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Chunks whose bounds depend on the cells alone, and not on the format's own batches."""
    held: list[pa.Table] = []
    count = size = 0
    for table in tables:
        held = held or [table.slice(0, 0)]
        sizes = np.sum([pc.binary_length(column).to_numpy() for column in table.columns], axis=0)
        while len(table):
            totals = size + np.cumsum(sizes[: rows - count])
            fits = max(int(np.searchsorted(totals, CHUNK_BYTES, "right")), 0 if count else 1)
            if fits:
                held.append(table.slice(0, fits))
                count, size = count + fits, totals[fits - 1]
                table, sizes = table.slice(fits), sizes[fits:]
            else:
                yield pa.concat_tables(held).combine_chunks()
                held, count, size = [], 0, 0
    yield pa.concat_tables(held).combine_chunks()
