"""The files that a path, a glob or a URL stands for."""

import glob
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from poliprompt.errors import InputError

TEXT_FILES = "**/[!.]*.[tT][xX][tT]"  # those that are read of a folder


def shards(path: str | Path) -> list[str]:
    """In sorted order."""
    name = str(path)
    if "://" in name:
        found = _remote_shards(name)
    elif Path(name).exists():
        found = [name]
    else:
        # Folders that exist are taken literally, even with brackets in their names.
        base = next(folder for folder in Path(name).parents if folder.exists())
        matches = glob.glob(str(Path(name).relative_to(base)), root_dir=base, recursive=True)  # noqa: PTH207
        found = [str(base / match) for match in matches if (base / match).is_file()]
    if not found:
        raise InputError(f"There is no file {name}. Check the path.")
    return sorted(found)


def _remote_shards(url: str) -> list[str]:
    from pyarrow.fs import FileSelector

    if not (wildcard := re.search(r"[*[]", url)):
        return [url]
    base = url[: url.rindex("/", 0, wildcard.start())]
    system, folder = locate(base)
    listed = system.get_file_info(FileSelector(folder, allow_not_found=True, recursive=True))
    found = [base + entry.path.removeprefix(folder) for entry in listed if entry.is_file]
    return [name for name in found if _matches(name.split("/"), url.split("/"))]


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """As `glob` would: `**` is any number of folders, and no wildcard finds a hidden name."""
    if not parts or not pattern:
        return not parts and not pattern
    shown = not parts[0].startswith(".")
    if pattern[0] == "**":
        rest = pattern[1:] or ["*"]
        return _matches(parts, rest) or (shown and _matches(parts[1:], pattern))
    same = parts[0] == pattern[0] or (shown and fnmatchcase(parts[0], pattern[0]))
    return same and _matches(parts[1:], pattern[1:])


def locate(url: str) -> tuple[Any, str]:
    """A URL's file system, and its path there."""
    from pyarrow.fs import FileSystem

    if not re.match("(s3|gs|gcs|abfss?|hdfs|file)://", url):
        raise InputError(f"{url} is not in object storage, such as s3:// or gs://. Download it.")
    return FileSystem.from_uri(url)


def resolved(path: str | Path) -> str:
    """One spelling for each place, without links or `file://`."""
    name = str(path)
    if name.startswith("file://"):
        name = unquote(name.removeprefix("file://").removeprefix("localhost"))
    return name if "://" in name else Path(name).resolve().as_posix()


def refuse_input(target: str | Path, inputs: Iterable[str | Path | None], advice: str = "") -> None:
    """Stop if writing `target` would replace one of the inputs, or add a file to one."""
    place, advice = resolved(target), advice or "Name another file."
    for source in map(resolved, filter(None, inputs)):
        pattern = f"{source}/{TEXT_FILES}" if Path(source).is_dir() else source
        if place == source or (
            Path(place).exists() and any(map(Path(place).samefile, _on_disk(source)))
        ):
            raise InputError(f"{target} is an input, and would be overwritten. {advice}")
        if _matches(place.split("/"), pattern.split("/")):
            raise InputError(f"{target} would become a part of the data, {source}. {advice}")


def _on_disk(source: str) -> list[str]:
    try:
        return [] if "://" in source else shards(source)
    except InputError:
        return []
