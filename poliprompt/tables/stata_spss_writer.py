"""Writing Stata and SPSS files, with legal names and with value labels."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.io.stata import StataParser

from poliprompt.tables.cells import EXACT, TEXT, cast_to_text
from poliprompt.tables.storage import suffixes
from poliprompt.tables.writers import Target, Variable, Write, is_moment, is_number

STATA_TITLE = 80  # characters
SPSS_CELL, SPSS_LABEL = 32_767, 120  # bytes
SPSS_RESERVED = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}
_STATA_RESERVED = re.compile("|".join([r"str\d+", "strL", *StataParser().RESERVED_WORDS]))


@contextmanager
def write_labelled(target: Target) -> Iterator[Write]:
    """Both formats need the whole table at once."""
    import pyreadstat

    chunks: list[pa.Table] = []
    yield chunks.append
    table = pa.concat_tables(chunks, promote_options="permissive")
    stata = suffixes(target.path)[0] == ".dta"
    if not table.num_columns:
        raise target.cannot_hold("a table without columns")
    settled = {name for name, variable in target.variables.items() if variable.keeps_name}
    cells, options = {}, dict[str, Any]()
    for name, own in _legal_names(table.column_names, settled, stata).items():
        variable = target.variables.get(own) or _variable(table[own], own, target, stata)
        cells[name] = variable.cells
        title = {"column_labels": own[:STATA_TITLE]} if name != own else {}
        for option, value in (title | variable.properties).items():
            options.setdefault(option, {})[name] = value
    frame = pd.DataFrame(cells, copy=False)
    if stata:
        pyreadstat.write_dta(frame, target.scratch, version=14, **options)
    else:
        pyreadstat.write_sav(frame, target.scratch, row_compress=True, **options)


def _variable(column: pa.ChunkedArray, name: str, target: Target, stata: bool) -> Variable:
    """Labels count from 1 in their order, unless they are whole numbers, which code themselves."""
    if name in target.value_labels:
        texts = cast_to_text(column).to_pandas()
        labels = dict.fromkeys([*target.value_labels[name], *sorted({*texts.unique()} - {""})])
        whole = all(re.fullmatch("0|-?[1-9][0-9]{0,8}", label) for label in labels)
        codes = {label: int(label) if whole else n for n, label in enumerate(labels, 1)}
        if stata or all(len(label.encode()) <= SPSS_LABEL for label in labels):
            named = {"variable_value_labels": {n: label for label, n in codes.items()}}
            return Variable(texts.map(codes).astype(float), named)
    return Variable(_column(column, name, target, stata), {})


def _column(column: pa.ChunkedArray, name: str, target: Target, stata: bool) -> pd.Series:
    if pa.types.is_boolean(column.type) or is_number(column.type):
        numbers = column.cast(pa.float64(), safe=False)
        if pa.types.is_floating(column.type):
            return pc.if_else(pc.is_finite(numbers), numbers, None).to_pandas()
        if (pc.max(pc.abs(numbers)).as_py() or 0) < EXACT:
            return numbers.to_pandas()
    if is_moment(column.type):
        return column.to_pandas()
    texts = pa.chunked_array(map(cast_to_text, column.chunks), TEXT)
    if any(b"\0" in pa.concat_arrays([part]).buffers()[2].to_pybytes() for part in texts.chunks):
        raise target.cannot_hold(f"the NUL character in column {name!r}")
    if not stata and (pc.max(pc.binary_length(texts)).as_py() or 0) > SPSS_CELL:
        raise target.cannot_hold(f"over {SPSS_CELL:,} bytes in a cell of column {name!r}")
    return pd.Series(texts.to_numpy(), dtype=object)  # which pyreadstat takes twice as quickly


def _legal_names(names: Sequence[str], settled: Collection[str], stata: bool) -> dict[str, str]:
    """Each column's name in the file, and its own. Names that are legal already come first."""

    def plain(name: str) -> str:
        word = re.sub(r"(\W|(?![0-9])\d)+", "_", unicodedata.normalize("NFKC", name)).strip("_")
        reserved = _STATA_RESERVED.fullmatch(word) if stata else word.lower() in SPSS_RESERVED
        if reserved or not word[:1].isalpha():
            word = f"v_{word}".rstrip("_")
        return word[:32].encode()[:60].decode(errors="ignore")

    legal = {name: name for name in settled}
    for name in sorted((n for n in names if n not in settled), key=lambda n: plain(n) != n):
        word, number = plain(name), 1
        while word.casefold() in map(str.casefold, legal.values()):
            number += 1
            word = f"{plain(name)[: 31 - len(str(number))]}_{number}"
        legal[name] = word
    return {legal[name]: name for name in names}
