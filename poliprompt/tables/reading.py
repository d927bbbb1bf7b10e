"""One reader for every format."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from poliprompt.errors import InputError, suggest


def shards(path: str | Path) -> list[str]:
    found = [str(path)] if Path(path).exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    if not found:
        raise InputError(f"There is no file {path}.")
    return found


def find_column(name: str, names: Iterable[str]) -> str | None:
    return next((n for n in names if n.strip().casefold() == name.strip().casefold()), None)


def read_chunks(
    path: str | Path,
    columns: Sequence[str] | None = None,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    rows: int = 10_000,
) -> Iterator[pd.DataFrame]:
    for shard in shards(path):
        for chunk in pd.read_csv(shard, dtype="str", na_filter=False, chunksize=rows):
            wanted = list(chunk.columns if columns is None else columns)
            for name in wanted:
                if find_column(name, chunk.columns) is None:
                    raise InputError(f"{path} has no column {name!r}. {suggest(name, chunk)}")
            yield pd.DataFrame({name: chunk[find_column(name, chunk.columns)] for name in wanted})


def read_table(
    path: str | Path,
    columns: Sequence[str] | None = None,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    return pd.concat(read_chunks(path, columns, sheet=sheet, encoding=encoding))


def column_names(
    path: str | Path, *, sheet: str | int | None = None, encoding: str | None = None
) -> list[str]:
    return list(next(read_chunks(path, sheet=sheet, encoding=encoding, rows=1)).columns)
