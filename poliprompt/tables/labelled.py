"""Writing Stata and SPSS files, with value labels. Both formats need the whole table at once."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pandas.io.stata import StataParser

from poliprompt.tables.cells import EXACT, TEXT, cast_to_text
from poliprompt.tables.stata import MOST_COLUMNS, Variable, write_stata
from poliprompt.tables.storage import suffixes
from poliprompt.tables.writers import Target, Write, is_moment, is_number

SPSS_CELL, SPSS_LABEL = 32_767, 120  # bytes
SPSS_RESERVED = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}
_MOMENT = pa.timestamp("us")


@contextmanager
def write_labelled(target: Target) -> Iterator[Write]:
    chunks: list[pa.Table] = []
    yield chunks.append
    table = pa.concat_tables(chunks, promote_options="permissive")
    stata = suffixes(target.path)[0] == ".dta"
    if not table.num_columns:
        raise target.cannot_hold("a table without columns")
    if stata and table.num_columns > MOST_COLUMNS:
        raise target.cannot_hold(f"over {MOST_COLUMNS:,} columns")
    variables = []
    for name, own in _legal_names(table.column_names, stata).items():
        title = own[:80] * (name != own)
        codes = _codes(target.value_labels.get(own), table[own])
        if codes and (stata or all(len(label.encode()) <= SPSS_LABEL for label in codes)):
            places = pc.index_in(cast_to_text(table[own]), pa.array(codes, TEXT))
            cells = pa.array(codes.values(), pa.float64()).take(places)
            variables.append(Variable(name, cells, title, {n: label for label, n in codes.items()}))
        else:
            variables.append(Variable(name, _column(table[own], own, target, stata), title))
    if stata:
        with target.open() as file:
            write_stata(file, variables)
    else:
        _write_spss(target, variables)


def _write_spss(target: Target, variables: Sequence[Variable]) -> None:
    import pyreadstat

    days = [one.name for one in variables if pa.types.is_date(one.cells.type)]
    columns = {one.name: one.cells for one in variables}
    labels: dict[str, Any] = {one.name: one.labels for one in variables if one.labels}
    pyreadstat.write_sav(
        pa.table(columns | {name: columns[name].cast(_MOMENT) for name in days}).to_pandas(),
        target.scratch,
        column_labels={one.name: one.title for one in variables if one.title},
        variable_value_labels=labels,
        variable_format=dict.fromkeys(days, "SDATE10"),
        row_compress=True,
    )


def _codes(labels: Sequence[str] | None, column: pa.ChunkedArray) -> dict[str, int]:
    """Labels count from 1 in their order, unless they are whole numbers, which code themselves."""
    if labels is None:
        return {}
    found = set(cast_to_text(column.unique()).to_pylist()) - {""}
    known = list(dict.fromkeys([*labels, *sorted(found)]))
    if all(re.fullmatch("0|-?[1-9][0-9]{0,8}", label) for label in known):
        return {label: int(label) for label in known}
    return {label: code for code, label in enumerate(known, 1)}


def _column(column: pa.ChunkedArray, name: str, target: Target, stata: bool) -> pa.ChunkedArray:
    if pa.types.is_boolean(column.type) or is_number(column.type):
        numbers = column.cast(pa.float64(), safe=False)
        if pa.types.is_floating(column.type):
            return pc.if_else(pc.is_finite(numbers), numbers, None)
        if (pc.max(pc.abs(numbers)).as_py() or 0) < EXACT:
            return numbers
    if is_moment(column.type):
        return column if pa.types.is_date(column.type) else column.cast(_MOMENT, safe=False)
    texts = pa.chunked_array(map(cast_to_text, column.chunks), TEXT)
    if pc.any(pc.match_substring_regex(texts, r"\x00")).as_py():
        raise target.cannot_hold(f"the NUL character in column {name!r}")
    if not stata and (pc.max(pc.binary_length(texts)).as_py() or 0) > SPSS_CELL:
        raise target.cannot_hold(f"over {SPSS_CELL:,} bytes in a cell of column {name!r}")
    return texts


def _legal_names(names: Sequence[str], stata: bool) -> dict[str, str]:
    """Each column's name in the file, and its own. Names that are legal already come first."""
    legal: dict[str, str] = {}

    def plain(name: str) -> str:
        word = re.sub(r"\W+", "_", name).strip("_")
        if not word[:1].isalpha() or (
            word in StataParser().RESERVED_WORDS if stata else word.lower() in SPSS_RESERVED
        ):
            word = f"v_{word}".rstrip("_")
        return word[:32].encode()[:60].decode(errors="ignore")

    for name in sorted(names, key=lambda name: plain(name) != name):
        word, number = plain(name), 1
        while word.casefold() in map(str.casefold, legal.values()):
            number += 1
            word = f"{plain(name)[: 31 - len(str(number))]}_{number}"
        legal[name] = word
    return {legal[name]: name for name in names}
