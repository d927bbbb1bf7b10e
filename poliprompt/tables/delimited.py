"""CSV and TSV. Python's strict parser reads them, because it never lets a quote swallow rows."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TextIO

import pyarrow as pa

from poliprompt.errors import InputError
from poliprompt.tables.cells import TEXT, text_array
from poliprompt.tables.decoding import open_text
from poliprompt.tables.formulas import unescape
from poliprompt.tables.layout import SAMPLE_ROWS, Request, Row, header_position, is_blank, trimmed
from poliprompt.tables.regular import regular_rows
from poliprompt.tables.storage import BLOCK, MAX_CELL

ONE_COLUMN = "\uffff"  # a delimiter that no text holds
Dialect = dict[str, Any]
_PLAIN = {"skipinitialspace": False}


def read_delimited(request: Request) -> Iterator[pa.Table]:
    csv.field_size_limit(max(MAX_CELL, csv.field_size_limit()))
    with open_text(request.path, request.encoding) as file:
        head = [file.readline().lstrip("\ufeff"), *file.readlines(BLOCK), *islice(file, 3)]
        if re.match(r'"?sep=', head[0]):  # a hint for Excel
            head[0] = "\n"
        dialect = _dialect(head, request.path)
        sample = _sample(head, dialect)
        position = header_position(sample, request.path)
        names, *body = (row for row in sample[position:] if not is_blank(row))
        # A delimiter at the end of each line does not make a column.
        header = names[: max(len(trimmed(row)) for row in [names, *body])]
        longest = max(len(names), min(map(len, body), default=0))
        chosen = request.choose(unescape(text_array(header)).to_pylist())

        read = 0  # blocks since the last batch, which keeps batches small however long rows are

        def lines() -> Iterator[list[str]]:
            nonlocal read
            while block := file.readlines(BLOCK):
                read += 1
                yield block

        def table(rows: list[Row]) -> pa.Table:
            columns = (pa.array([row[n] for row in rows], TEXT) for n in chosen.values())
            return pa.table(dict(zip(chosen, map(unescape, columns), strict=True)))

        yield table([])
        skip, done = position + 1, 0
        if position == 0 and dialect == {**_PLAIN, "delimiter": dialect["delimiter"]}:
            block, columns = _closed("".join(head), file), list(chosen.values())
            while quick := regular_rows(block, dialect["delimiter"], len(header), columns):
                cells = (unescape(column.combine_chunks()) for column in quick[skip:].columns)
                yield pa.table(dict(zip(chosen, cells, strict=True)))
                skip, done = 0, done + block.count("\n")
                block = _closed(file.read(4 * BLOCK) + file.readline(), file)
            head = io.StringIO(block, newline="").readlines()
        reader = csv.reader(chain(head, chain.from_iterable(lines())), strict=True, **dialect)
        batch: list[Row] = []
        for row in _rows(reader, skip, done, len(header), longest, request.path):
            batch.append(row)
            if read:
                yield table(batch)
                batch, read = [], 0
        yield table(batch)


def _closed(block: str, file: TextIO) -> str:
    """With the further lines that close a quoted cell, if one seems to be open."""
    parts, quotes = [block], block.count('"')
    while quotes % 2 and len(parts) < 1000 and (line := file.readline()):
        parts.append(line)
        quotes += line.count('"')
    return "".join(parts)


def _sample(head: list[str], dialect: Dialect) -> list[list[str]]:
    rows = []
    try:
        for row in islice(csv.reader(head, **dialect), SAMPLE_ROWS):
            rows.append(row)
    except csv.Error:
        pass  # the strict reader reports it, with the line
    return rows


def _dialect(head: list[str], path: str) -> Dialect:
    """The delimiter that gives most rows as many cells as the header. Failing that, one column."""

    def fit(delimiter: str) -> tuple[float, ...]:
        rows = [row for row in _sample(head, {"delimiter": delimiter}) if not is_blank(row)]
        if not rows or delimiter == ONE_COLUMN:
            return ()
        position = header_position(rows, path)
        width = len(rows[position])
        share = sum(len(row) == width for row in rows[position:]) / len(rows[position:])
        if width == 1 or (position and (share < 0.8 or not rows[position + 1 :])):
            return ()
        return share, -position, delimiter == "\t", width

    delimiter = max([ONE_COLUMN, ",", ";", "\t", "|"], key=fit)
    dialect: Dialect = {"delimiter": delimiter}
    rows = _sample(head, dialect)
    later_names = rows[header_position(rows, path)][1:]
    dialect["skipinitialspace"] = any(later_names) and all(n[:1] in " " for n in later_names)
    if _misquoted(head, dialect):
        if not _misquoted(head, {**dialect, "escapechar": "\\"}):  # as R's write.table does
            dialect["escapechar"] = "\\"
        elif delimiter in ("\t", ONE_COLUMN):  # here, many programs quote nothing
            dialect["quoting"] = csv.QUOTE_NONE
    return dialect


def _misquoted(head: list[str], dialect: Dialect) -> bool:
    try:
        list(csv.reader(head, strict=True, **dialect))
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def _rows(reader: Any, skip: int, done: int, width: int, longest: int, path: str) -> Iterator[Row]:
    """The rows below the header, each of `width` cells, or of up to `longest` with blank ones.

    `done` lines of the file came before the reader's first.
    """
    line = blank_lines = 0
    try:
        for _ in islice(reader, skip):
            line = reader.line_num
        for row in reader:
            if len(row) == width > 1 and row[0].strip():
                yield row
            elif width == 1 and not row:  # an empty text, unless only blank lines follow
                blank_lines += 1
            elif width == 1 or not is_blank(row):
                if not width <= len(row) <= longest or not is_blank(row[width:]):
                    raise InputError(
                        f"{path}, line {done + line + 1}: the header has {width} columns, and this "
                        f"row has {len(row)}. Give each row every cell, and put quotation marks "
                        "around a text that holds the separator or a line break."
                    )
                yield from [[""]] * blank_lines
                blank_lines = 0
                yield row
            line = reader.line_num
    except csv.Error as error:
        if "limit" in str(error):
            cause = (
                f"a cell is over the limit of {MAX_CELL:,} characters, or its quote never closes"
            )
        else:
            cause = 'a quote does not close at the end of its cell. Inside a cell, write " as ""'
        raise InputError(f"{path}, line {done + line + 1}: {cause}.") from None
