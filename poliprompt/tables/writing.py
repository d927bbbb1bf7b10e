"""One atomic writer for every format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from poliprompt.files import replacing


@contextmanager
def table_writer(
    path: str | Path, value_labels: Mapping[str, Sequence[str]] | None = None, *, bom: bool = False
) -> Iterator[Callable[[pd.DataFrame], None]]:
    encoding = "utf-8-sig" if bom else "utf-8"
    with replacing(Path(path)) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
        yield lambda frame: frame.to_csv(file, index=False, header=not file.tell())


def write_table(
    frame: pd.DataFrame,
    path: str | Path,
    *,
    value_labels: Mapping[str, Sequence[str]] | None = None,
    bom: bool = False,
) -> None:
    with table_writer(path, value_labels, bom=bom) as write:
        write(frame)
