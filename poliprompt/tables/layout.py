"""Which row is the header, and which columns are wanted."""

import re
import statistics
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from poliprompt.errors import InputError, some, suggest

SAMPLE_ROWS = 100
MAX_TITLE_ROWS = 30

Row = Sequence[str]


def find_column(name: str, names: Iterable[str]) -> str | None:
    """The column that `name` means, regardless of letter case and stray spaces."""
    return next(iter(_matches(name, list(names))), None)


def _matches(name: str, names: Sequence[str]) -> list[str]:
    def loose(name: str) -> list[str]:
        return unicodedata.normalize("NFKC", name).casefold().split()

    return [n for n in names if n == name] or [n for n in names if loose(n) == loose(name)]


@dataclass(frozen=True)
class Request:
    """What is to be read from one file."""

    path: str
    columns: Sequence[str] | None = None
    sheet: str | None = None
    encoding: str | None = None
    names_only: bool = False

    def choose(self, header: Row) -> dict[str, int]:
        """The name of each wanted column, and its position in the header."""
        names = [name.strip() or f"column {n}" for n, name in enumerate(header, 1)]
        every: dict[str, int] = {}
        for position, name in enumerate(names):
            every[f"{name} (column {position + 1})" if name in every else name] = position
        if self.columns is None:
            return every
        # Whoever asks for every column has seen how the repeated names are told apart.
        if every.keys() <= set(self.columns):
            names = list(every)
        chosen = {}
        for name in self.columns:
            found = _matches(name, names)
            if not found:
                raise InputError(f"{self.path} has no column {name!r}. {suggest(name, names)}")
            if found[1:]:
                raise InputError(f"{self.path} has the columns {some(found)}. Rename one of them.")
            chosen[name] = names.index(found[0])
        return chosen


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def trimmed(row: Row) -> Row:
    """The row without its trailing blank cells."""
    return row[: max((n for n, cell in enumerate(row, 1) if cell.strip()), default=0)]


def header_position(rows: Sequence[Row], path: str) -> int:
    """The first row that is as full as those below it and reads like names. Titles stand above."""
    used = [n for n, row in enumerate(rows) if not is_blank(row)]
    if not used:
        raise InputError(f"{path} is empty. Its first row should name the columns.")
    filled = [sum(bool(cell.strip()) for cell in rows[n]) for n in used]
    # Plain words right above other rows are a header, unless a fuller row of such words follows.
    first_is_header = _plain_words(rows[used[0]]) and used[1:2] == [used[0] + 1]
    if first_is_header and find_column("text", rows[used[0]]):
        return used[0]
    for place, n in enumerate(used[:MAX_TITLE_ROWS]):
        row = rows[n]
        named = filled[place] + (not row[0].strip())  # R and pandas leave the first name out
        if named < max(2, statistics.median_high(filled[place + 1 :] or [0])):
            continue
        if _plain_words(row) or (not first_is_header and all(map(_could_be_name, row))):
            return n
        break
    return used[0]


def _plain_words(row: Row) -> bool:
    return all(re.fullmatch(r"([^\W\d]([\w.]*\w)?)?", cell.strip()) for cell in row)


def _could_be_name(cell: str) -> bool:
    return len(cell) <= 100 and not re.fullmatch(r"[-\d.,:/ ]*\d", cell.strip())
