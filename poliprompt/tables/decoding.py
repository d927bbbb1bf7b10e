"""Bytes as text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from poliprompt.errors import InputError
from poliprompt.tables.storage import BLOCK, open_unpacked


@contextmanager
def open_text(path: str, encoding: str | None) -> Iterator[TextIO]:
    """The file's text, decoded strictly, with its line ends as they are."""
    encoding = encoding or _encoding_of(path)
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
            f"{path} is not valid {encoding} near {around.decode(encoding, 'replace')!r}. "
            "Repair that spot, save the file as UTF-8, or set `encoding`."
        ) from None


def _encoding_of(path: str) -> str:
    with open_unpacked(path) as file:
        sample = file.read(BLOCK)
        wide = b"\0" in sample[:4]
        while sample.isascii() and sample and not wide:  # ASCII fits every encoding, so read on
            sample = file.read(BLOCK)
        sample += file.readline(BLOCK)
    # UTF-8 with a damaged byte must fail at that byte, and not pass for another encoding.
    valid = sample.decode("utf-8", "ignore")
    damaged = len(sample) - len(valid.encode())
    if not wide and damaged <= len(valid) - len(valid.encode("ascii", "ignore")):
        return "utf-8"

    import chardet

    found = chardet.detect(sample, prefer_superset=True, max_bytes=len(sample))["encoding"]
    if not found:
        raise InputError(f"{path} is not a text file. Give it the suffix of its real format.")
    return found
