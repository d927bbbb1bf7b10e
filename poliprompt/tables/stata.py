"""Stata's format 118 (`help dta`). pandas writes it too, but row by row if there is a long text."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MOST_COLUMNS = 32_767
_DOUBLE, _LONG_TEXT = 65_526, 32_768  # type codes; that of a short text is its width
_WIDEST = 100  # bytes: every cell of a short text is padded to its column's width
_MISSING = 2.0**1023
_DAYS_BEFORE_1970 = 3653  # Stata counts from 1960
_BATCH_CELLS = 500_000


@dataclass(frozen=True)
class Variable:
    """`cells` holds floats, days, times or texts. `title` is the variable's label."""

    name: str
    cells: pa.Array | pa.ChunkedArray
    title: str = ""
    labels: Mapping[int, str] = field(default_factory=dict)


def write_stata(file: IO[bytes], variables: Sequence[Variable]) -> None:
    kinds, formats, columns = zip(*(_stored(one.cells) for one in variables), strict=True)
    rows = len(columns[0])
    step = max(_BATCH_CELLS // len(columns), 1)
    batches = [(at, [c[at : at + step] for c in columns]) for at in range(0, rows, step)]
    sections = {
        "map": [bytes(8 * 14)],  # each section's offset, which is filled in at the end
        "variable_types": [np.array(kinds, "<u2").tobytes()],
        "varnames": (_padded(one.name, 129) for one in variables),
        "sortlist": [bytes(2 * len(variables) + 2)],
        "formats": (_padded(shown, 57) for shown in formats),
        "value_label_names": (_padded(one.name * bool(one.labels), 129) for one in variables),
        "variable_labels": (_padded(one.title, 321) for one in variables),
        "characteristics": [],
        "data": (_records(start, batch, kinds) for start, batch in batches),
        "strls": (b"".join(_long_texts(start, batch, kinds)) for start, batch in batches),
        "value_labels": (_label_table(one) for one in variables if one.labels),
    }
    file.write(
        b"<stata_dta><header><release>118</release><byteorder>LSF</byteorder>"
        b"<K>%b</K><N>%b</N><label>\0\0</label><timestamp>\0</timestamp></header>"
        % (struct.pack("<H", len(variables)), struct.pack("<Q", rows))
    )
    offsets = [0]
    for tag, parts in sections.items():
        offsets.append(file.tell())
        file.write(f"<{tag}>".encode())
        file.writelines(parts)
        file.write(f"</{tag}>".encode())
    offsets.append(file.tell())
    file.write(b"</stata_dta>")
    offsets.append(file.tell())
    file.seek(offsets[1] + len("<map>"))
    file.write(struct.pack("<14Q", *offsets))


def _stored(cells: pa.Array) -> tuple[int, str, pa.Array]:
    """A column's type code, its display format, and its cells as floats or bytes."""
    if pa.types.is_floating(cells.type):
        return _DOUBLE, "%10.0g", cells
    if pa.types.is_temporal(cells.type):
        counted = cells.cast(pa.timestamp("ms"), safe=False).cast(pa.int64()).cast(pa.float64())
        since = pc.add(counted, _DAYS_BEFORE_1970 * 864e5)
        if pa.types.is_date(cells.type):
            return _DOUBLE, "%td", pc.divide(since, 864e5)
        return _DOUBLE, "%tc", since
    width = pc.max(pc.binary_length(cells)).as_py() or 1
    kind = width if width <= _WIDEST else _LONG_TEXT
    return kind, f"%{min(width, _WIDEST)}s", cells.cast(pa.large_binary())


def _records(start: int, batch: Sequence[pa.Array], kinds: Sequence[int]) -> bytes:
    fields = []
    for number, (cells, kind) in enumerate(zip(batch, kinds, strict=True), 1):
        if kind == _DOUBLE:
            values = cells.to_numpy(zero_copy_only=False)
            fields.append(np.where(np.abs(values) < _MISSING, values, _MISSING).astype("<f8"))
        elif kind == _LONG_TEXT:  # the cell names its own column and row, or is 0 for no text
            places = number + ((start + 1 + np.arange(len(cells))) << 16)
            fields.append((places * (pc.binary_length(cells).to_numpy() > 0)).astype("<u8"))
        else:
            fields.append(cells.to_numpy(zero_copy_only=False).astype(f"S{kind}"))
    return np.rec.fromarrays(fields).tobytes()


def _long_texts(start: int, batch: Sequence[pa.Array], kinds: Sequence[int]) -> Iterator[bytes]:
    numbers = [number for number, kind in enumerate(kinds, 1) if kind == _LONG_TEXT]
    columns = [batch[number - 1].to_numpy(zero_copy_only=False) for number in numbers]
    head = struct.Struct("<3sIQBI").pack
    for row, texts in enumerate(zip(*columns, strict=True), start + 1):
        for at, text in enumerate(texts):
            if text:
                yield head(b"GSO", numbers[at], row, 130, len(text) + 1) + text + b"\0"


def _label_table(variable: Variable) -> bytes:
    codes = sorted(variable.labels)
    texts = [variable.labels[code].encode() + b"\0" for code in codes]
    *offsets, size = accumulate(map(len, texts), initial=0)
    table = np.array([len(codes), size, *offsets, *codes], "<i4").tobytes() + b"".join(texts)
    return b"<lbl>%b%b%b</lbl>" % (
        struct.pack("<i", len(table)),
        _padded(variable.name, 132),
        table,
    )


def _padded(text: str, size: int) -> bytes:
    return text.encode().ljust(size, b"\0")
