"""The quick way through a CSV file. Arrow's parser is lenient, so it only gets flawless blocks."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from poliprompt.tables.cells import TEXT

_WIDEST = 200  # the pattern grows with the columns


def regular_rows(block: str, delimiter: str, width: int, wanted: Sequence[int]) -> pa.Table | None:
    """The `wanted` columns, if the block is whole rows of `width` cells and none may be blank."""
    if not 1 < width <= _WIDEST or block.startswith("\ufeff"):
        return None
    mark = re.escape(delimiter)
    cell = rf'(?:[^"\r\n{mark}][^\r\n{mark}]*|"(?:[^"\r]|\r\n|"")*")'
    rows = rf"\A(?:{cell}(?:{mark}{cell}?){{{width - 1}}}\r?\n)+\z"
    encoded = block.encode(errors="replace")
    if not pc.match_substring_regex(pa.scalar(encoded), rows).as_py():
        return None
    names = [str(at) for at in range(width)]
    read = [names[at] for at in sorted({0, *wanted})]
    table = csv.read_csv(
        pa.BufferReader(encoded),
        csv.ReadOptions(use_threads=False, column_names=names, block_size=len(encoded) + 1),
        csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        csv.ConvertOptions(column_types=dict.fromkeys(read, TEXT), include_columns=read),
    )
    if not pc.all(pc.match_substring_regex(table["0"], r"[\pL\pN\pP\pS]")).as_py():
        return None
    return table.select([names[at] for at in wanted])
