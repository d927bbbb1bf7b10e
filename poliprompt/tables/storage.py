"""The files that a path, a glob or a URL stands for, and their bytes, which may be compressed."""

import io
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import quote, unquote
from urllib.request import url2pathname

from pyarrow.fs import FileSelector, FileSystem, copy_files
from wcmatch import glob
from xopen import xopen

from poliprompt.errors import InputError, some
from poliprompt.files import replacing

MAX_CELL = 10_000_000  # characters
MAX_LINE = 100_000_000  # bytes
MAX_UNPACKED = 500_000_000  # bytes, or MAX_RATIO times the file's size if that is more
MAX_RATIO = 200
BLOCK = 1 << 18
CODECS: dict[str, Any] = {".gz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}
_ADVICE = {
    "read": "Check that it opens in the program that saved it, and that its suffix fits.",
    "write": "If a program has it open, close it. Otherwise try another folder or format.",
}


def shards(path: str | Path) -> list[str]:
    """In sorted order."""
    name = without_scheme(path)
    if not (found := _in_storage(name) if "://" in name else _on_disk(name)):
        raise InputError(f"There is no file {name}. Check the path.")
    return sorted(found)


def file_stamps(path: str | Path) -> list[tuple[str, int | None, int | None]]:
    """The name, size and time of each file that a path stands for, also inside a folder."""
    found = []
    for shard in shards(path):
        with explained(shard):
            if "://" in shard:
                system, inner = locate(shard)
                about = system.get_file_info(inner)
                found.append((about.base_name, about.size, about.mtime_ns))
            else:
                for file in filter(Path.is_file, [Path(shard), *sorted(Path(shard).rglob("*"))]):
                    name, stat = file.relative_to(Path(shard).parent).as_posix(), file.stat()
                    found.append((name, stat.st_size, stat.st_mtime_ns))
    return found


def _on_disk(name: str) -> list[str]:
    return [name] if Path(name).exists() else glob.glob(_pattern(name), flags=glob.G | glob.NODIR)


def _pattern(name: str) -> str:
    """Folders that exist are taken literally, even with brackets in their names."""
    base = next(place for place in [Path(name), *Path(name).parents] if place.exists())
    return Path(glob.escape(base.as_posix()), Path(name).relative_to(base)).as_posix()


def _in_storage(url: str) -> list[str]:
    if not (wildcard := re.search(r"[*[]", url)):
        return [url]
    base = url[: url.rindex("/", 0, wildcard.start())]
    system, folder = locate(base)
    listed = system.get_file_info(FileSelector(folder, allow_not_found=True, recursive=True))
    names = [entry.path.removeprefix(folder) for entry in listed if entry.is_file]
    found = glob.globfilter(names, unquote(url.removeprefix(base)), flags=glob.G)
    return [base + name.replace("%", "%25").replace("?", "%3F") for name in found]


def locate(url: str) -> tuple[FileSystem, str]:
    """A URL's file system, and its path there."""
    if not re.match("(s3|gs|gcs|abfss?|hdfs)://", url):
        raise InputError(f"{url} is not in object storage, such as s3:// or gs://. Download it.")
    return FileSystem.from_uri(quote(url, safe=":/@?=&%"))


def without_scheme(path: str | Path) -> str:
    """A `file://` URL as a path. Any other name stays as it is."""
    name = re.sub("^file://(localhost)?", "", str(path))
    return name if name == str(path) else url2pathname(name)


def resolved(path: str | Path) -> str:
    """One spelling for each place, without links or `file://`."""
    name = without_scheme(path)
    return name if "://" in name else Path(name).resolve().as_posix()


def refuse_input(target: str | Path, inputs: Iterable[str | Path | None], advice: str = "") -> None:
    """Stop if writing `target` would replace one of the inputs, or add a file to one."""
    place, advice = resolved(target), advice or "Name another file."
    for source in map(resolved, filter(None, inputs)):
        pattern = _pattern(source) + "/**/*.[tT][xX][tT]" * Path(source).is_dir()
        same = Path(place).exists() and any(map(Path(place).samefile, _on_disk(source)))
        if same or unquote(place) == unquote(source):
            raise InputError(f"{target} is an input, and would be overwritten. {advice}")
        if glob.globmatch(place, pattern, flags=glob.G):
            raise InputError(f"{target} would become a part of the data, {source}. {advice}")


def suffixes(path: str) -> tuple[str, str]:
    """The format's suffix and the compression's, such as (".csv", ".gz") or (".xlsx", "")."""
    name = PurePosixPath(path.lower())
    if name.suffix in (*CODECS, ".zip"):
        return PurePosixPath(name.stem).suffix, name.suffix
    return name.suffix, ""


def check_unpacked(path: str, size: int, unpacked: int) -> None:
    if unpacked > (limit := max(MAX_UNPACKED, MAX_RATIO * size)):
        raise InputError(
            f"{path} unpacks to over {limit / 1e6:,.0f} MB, the limit for a file of its size. "
            "If you trust it, unpack it or save it as plain CSV."
        )


def open_file(path: str) -> IO[bytes]:
    """The file as it is stored. It can seek."""
    if "://" not in path:
        return Path(path).open("rb")
    system, inner = locate(path)
    return io.BufferedReader(system.open_input_file(inner), 16 * BLOCK)


@contextmanager
def open_unpacked(path: str) -> Iterator[io.BufferedReader]:
    """The file without its compression, and within the limits."""
    with ExitStack() as stack:
        file = stack.enter_context(open_file(path))
        size, compression = file.seek(0, io.SEEK_END), suffixes(path)[1]
        file.seek(0)
        if compression == ".zip":
            archive = zipfile.ZipFile(file)
            names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX" not in n]
            if len(names) != 1:
                raise InputError(f"{path} holds {some(names) or 'nothing'}. Unpack it first.")
            file = stack.enter_context(archive.open(names[0]))
        elif compression:
            file = stack.enter_context(xopen(file, "rb", threads=0, format=CODECS[compression]))
        yield io.BufferedReader(_Limited(file, path, size), BLOCK)


@contextmanager
def explained(path: str, action: str = "read") -> Iterator[None]:
    """Each library has errors of its own."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"Cannot {action} {path}: {cause}. {_ADVICE[action]}") from error


def refuse_bomb(path: str) -> None:
    """Stop at a limit before any row is parsed. Office files are zip archives too."""
    with open_file(path) as file:
        size = file.seek(0, io.SEEK_END)
        if zipfile.is_zipfile(file):
            check_unpacked(path, size, sum(m.file_size for m in zipfile.ZipFile(file).infolist()))
    with open_unpacked(path) as unpacked:
        while suffixes(path)[1] and size <= 10_000_000 and unpacked.read(BLOCK):
            pass


class _Limited(io.RawIOBase):
    def __init__(self, file: IO[bytes], path: str, size: int) -> None:
        self.file, self.path, self.size = file, path, size
        self.unpacked = self.line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self.file.read(len(buffer))
        self.unpacked += len(block)
        check_unpacked(self.path, self.size, self.unpacked)
        self.line = 0 if b"\n" in block or b"\r" in block else self.line + len(block)
        if self.line > MAX_LINE:
            raise InputError(f"{self.path} has a line over the limit of {MAX_LINE // 10**6} MB.")
        buffer[: len(block)] = block
        return len(block)


@contextmanager
def replacing_anywhere(path: str) -> Iterator[Path]:
    """Yield a local scratch path that takes the place of a file or an object on success."""
    if "://" not in (path := without_scheme(path)):
        with replacing(Path(path)) as scratch:
            yield scratch
    else:
        system, inner = locate(path)
        with tempfile.TemporaryDirectory() as folder:
            yield (scratch := Path(folder) / PurePosixPath(inner).name)
            copy_files(str(scratch), inner, destination_filesystem=system)
