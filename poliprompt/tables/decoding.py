"""Bytes as text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TextIO

import chardet

from poliprompt.errors import InputError
from poliprompt.progress import note
from poliprompt.tables.request import ReadRequest
from poliprompt.tables.storage import BLOCK, open_unpacked

# What spreadsheets save. Rarer encodings would only add look-alikes.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "latin-1", "mac-roman", "cp850"),
    *("cp874", "cp932", "gb18030", "cp949", "big5", *(f"cp{page}" for page in range(1250, 1258))),
]
# Only a run's data has a setting for it: sheets and other tables have none.
_ADVICE = 'save it as UTF-8 ("CSV UTF-8" in Excel)'
note_once = cache(note)  # a command reads its files several times


@contextmanager
def open_text(request: ReadRequest) -> Iterator[TextIO]:
    """The file's text, decoded strictly, with its line ends as they are."""
    path = request.path
    encoding = request.found["encoding"] = request.encoding or _encoding_of(path)
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    try:
        with open_unpacked(path) as file:
            yield io.TextIOWrapper(file, encoding, newline="")
    except UnicodeDecodeError as error:
        around = error.object[max(0, error.start - 30) : error.end + 30]
        raise InputError(
            f"{path} is not valid {encoding} near {around.decode(encoding, 'replace')!r}. Open "
            f"it and {_ADVICE}. If it is a run's data, you can set `data.encoding` instead (for "
            "init, --encoding), such as cp1252 for Western Windows. If it is not a text file, give "
            "it the suffix of its real format."
        ) from None


def _encoding_of(path: str) -> str:
    """What chardet finds. Where it is unsure, the file must be valid UTF-8."""
    with open_unpacked(path) as file:
        sample = file.read(BLOCK)
        if b"\0" not in sample[:4]:  # else it is UTF-16. In others, only the accents tell
            while sample and sample.isascii():
                sample = file.read(BLOCK)
            pieces = re.split(rb"[\0-\x1f<>]", sample + file.readline(BLOCK))
            sample = b"\n".join(piece for piece in pieces if not piece.isascii())
    guess = chardet.detect(sample, include_encodings=_ENCODINGS, prefer_superset=True)
    # Western text scores low even when it is right. So does UTF-8 with a damaged byte: Ã©, â€™.
    if guess["encoding"] == "Windows-1252" and not re.search(
        rb"[\xc2-\xd9\xe2][\x80-\xbf]", sample
    ):
        note_once(f"{path} is read as cp1252. If its accents look wrong, {_ADVICE}.")
        return "cp1252"
    return (guess["confidence"] > chardet.MINIMUM_THRESHOLD and guess["encoding"]) or "utf-8"
