"""Writing Stata and SPSS files, with value labels. Both formats need the whole table at once."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.io.stata import StataParser

from poliprompt.tables.cells import EXACT, cast_to_text
from poliprompt.tables.storage import suffixes
from poliprompt.tables.writers import Target, Write, is_moment, is_number

SPSS_CELL, SPSS_LABEL = 32_767, 120  # bytes
SPSS_RESERVED = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}


@contextmanager
def write_labelled(target: Target) -> Iterator[Write]:
    chunks: list[pa.Table] = []
    yield chunks.append
    table = pa.concat_tables(chunks, promote_options="permissive")
    stata = suffixes(target.path)[0] == ".dta"
    if not table.num_columns:
        raise target.cannot_hold("a table without columns")
    names = _legal_names(table.column_names, stata)
    columns: dict[str, pd.Series] = {}
    labels: dict[str, dict[float, str]] = {}
    for name, original in names.items():
        codes = _codes(target.value_labels.get(original), table[original])
        if codes and (stata or all(len(label.encode()) <= SPSS_LABEL for label in codes)):
            columns[name] = cast_to_text(table[original]).to_pandas().map(codes).astype(float)
            labels[name] = {code: label for label, code in codes.items()}
        else:
            columns[name] = _column(table[original], original, target, stata)
    frame = pd.DataFrame(columns)
    titles: dict[str, str | None] = {name: own[:80] for name, own in names.items() if name != own}
    days = [name for name, own in names.items() if pa.types.is_date(table[own].type)]
    if stata:
        long = [name for name in frame.select_dtypes("str") if frame[name].str.len().max() > 100]
        frame.to_stata(
            target.scratch,
            write_index=False,
            version=118,
            variable_labels=titles,
            value_labels=labels,
            convert_strl=long,
            convert_dates=dict.fromkeys(days, "td"),
        )
    else:
        import pyreadstat

        pyreadstat.write_sav(
            frame,
            target.scratch,
            column_labels=titles,
            variable_value_labels=labels,
            variable_format=dict.fromkeys(days, "SDATE10"),
            row_compress=True,
        )


def _codes(labels: Sequence[str] | None, column: pa.ChunkedArray) -> dict[str, int]:
    """Labels count from 1 in their order, unless they are whole numbers, which code themselves."""
    if labels is None:
        return {}
    found = set(cast_to_text(column).unique().to_pylist()) - {""}
    known = list(dict.fromkeys([*labels, *sorted(found)]))
    if all(re.fullmatch("0|-?[1-9][0-9]{0,8}", label) for label in known):
        return {label: int(label) for label in known}
    return {label: code for code, label in enumerate(known, 1)}


def _column(column: pa.ChunkedArray, name: str, target: Target, stata: bool) -> pd.Series:
    if pa.types.is_boolean(column.type) or is_number(column.type):
        numbers = column.cast(pa.float64(), safe=False).to_pandas()
        if pa.types.is_floating(column.type) or not (numbers.abs() >= EXACT).any():
            return numbers.mask(numbers.abs() == float("inf"))
    if is_moment(column.type):
        return column.cast(pa.timestamp("us")).to_pandas()
    texts = cast_to_text(column)
    if pc.match_substring(texts, "\0").true_count:
        raise target.cannot_hold(f"the NUL character in column {name!r}")
    if not stata and (pc.max(pc.binary_length(texts)).as_py() or 0) > SPSS_CELL:
        raise target.cannot_hold(f"over {SPSS_CELL:,} bytes in a cell of column {name!r}")
    return texts.to_pandas()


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
