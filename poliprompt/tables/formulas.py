"""A leading apostrophe keeps a spreadsheet from running a cell of a CSV file as a formula."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

NEEDS_QUOTES = '[",;\t\r\n]|^[ \ufeff]|^NA$'  # to R, a bare NA is a missing value
_START = r"(?:[\t\r]|[\s\pZ]*[-+=@－＋＝＠])"
_HARMLESS = r"^'*(?:[-+](?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?|[-+/]+)$"  # -1, +0,5 and --

# A text such as '@user hello' is in quotation marks, and must not lose the first one. So a cell
# that ends in an apostrophe is escaped with two, and stands for itself if it starts with one.
_ESCAPE = (rf"^('*{_START}(?s:.*[^'])?)$", r"'\1"), (rf"^((?:''+)?{_START}(?s:.*)')$", r"''\1")
_UNESCAPE = (rf"^'('*{_START}(?s:.*[^'])?)$", r"\1"), (rf"^''('*{_START}(?s:.*)')$", r"\1")
_OWN_COLUMNS = (
    {"id", "label", "key"},
    {"model_label"},
    {"id", "variable", "start", "end", "label", "quote"},
)


def header_line(names: Sequence[str], delimiter: str, escaped: bool) -> str:
    """Quotes around the first name alone mark a file whose apostrophes are ours, not the texts'."""
    cells = list(names)
    for at, name in enumerate(names):
        if (escaped and not at) or re.search(NEEDS_QUOTES, name):
            cells[at] = '"' + name.replace('"', '""') + '"'
    return delimiter.join(cells) + "\n"


def is_own(names: Sequence[str]) -> bool:
    """Whether these head a sheet, labels or quotes. A spreadsheet drops the mark."""
    variables = ({name, f"{name}_source", f"{name}_confidence", f"{name}_model"} for name in names)
    return any(map(set(names).issuperset, [*_OWN_COLUMNS, *variables]))


def escape(texts: pa.Array) -> pa.Array:
    return _rewrite(texts, pc.match_substring_regex(texts, f"^'*{_START}"), _ESCAPE)


def unescape(texts: pa.Array) -> pa.Array:
    return _rewrite(texts, pc.starts_with(texts, "'"), _UNESCAPE)


def _rewrite(texts: pa.Array, suspect: pa.Array, rules: tuple[tuple[str, str], ...]) -> pa.Array:
    if not suspect.true_count:
        return texts
    before = after = texts.filter(suspect)
    for pattern, replacement in rules:
        after = pc.replace_substring_regex(after, pattern, replacement)
    after = pc.if_else(pc.match_substring_regex(before, _HARMLESS), before, after)
    return pc.replace_with_mask(texts, suspect, after)
