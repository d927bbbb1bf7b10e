"""The user's cache of answers and embeddings, shared by all runs."""

import os
import sqlite3
import threading
from collections.abc import Mapping
from contextlib import closing
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import diskcache
from diskcache.core import DBNAME, MODE_PICKLE

from poliprompt.errors import InputError
from poliprompt.files import cache_folder
from poliprompt.progress import note

# The first format is written, and all are read. An answer of format 1 lacks its `model`.
FORMATS = {"answers": (2, 1), "embeddings": (1,), "readings": (1,)}
LOCK_SECONDS = 3  # other runs hold the lock for milliseconds
_FAULTS = (sqlite3.Error, OSError, ValueError, diskcache.Timeout)
_unusable: set[Path] = set()


class _PlainDisk(diskcache.Disk):  # type: ignore[misc]
    """Refuses pickles: whoever could write one into a shared cache could run code here."""

    def get(self, key: Any, raw: bool) -> Any:
        if not raw:
            raise _foreign_entry()
        return super().get(key, raw)

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode == MODE_PICKLE:
            raise _foreign_entry()
        return super().fetch(mode, filename, value, read)


def _foreign_entry() -> InputError:
    return InputError("it holds a pickle, which PoliPrompt never writes or reads")


def open_cache(name: str, root: Path | None = None) -> diskcache.Cache:
    """A cache of strings or bytes under string keys, from which nothing is ever evicted."""
    folder = _folders(name, root or cache_folder())[0]
    if (folder / DBNAME).exists():  # diskcache would wait a minute for a lock
        with closing(sqlite3.connect(folder / DBNAME, timeout=LOCK_SECONDS)) as db:
            db.execute("BEGIN IMMEDIATE")
    return diskcache.Cache(
        str(folder), LOCK_SECONDS, _PlainDisk, eviction_policy="none", cull_limit=0
    )


class Cache:
    """Never fails: what the user's cache cannot take goes under `spare`, or stays in memory."""

    def __init__(self, name: str, spare: Path | None = None) -> None:
        self.name, self.spare = name, spare
        self._memory: dict[str, str | bytes] = {}
        self._writers: dict[Path, diskcache.Cache] = {}
        self._readers: dict[Path, sqlite3.Connection | None] = {}
        self._lock = threading.RLock()

    def get(self, key: str) -> Any:
        with self._lock:
            if not self._readers:
                folders = chain.from_iterable(self._roots.values())
                self._readers = {folder: _reader(folder) for folder in folders}
            for folder, db in self._readers.items():
                if db and (value := self._read(folder, db, key)):
                    return value
            return self._memory.get(key)

    def put(self, entries: Mapping[str, str | bytes]) -> None:
        with self._lock:
            if entries and not any(self._write(root, entries) for root in self._roots):
                self._memory.update(entries)

    def holds_format(self, version: int) -> bool:
        at = FORMATS[self.name].index(version)
        return any(map(os.path.exists, (folders[at] for folders in self._roots.values())))

    def close(self) -> None:
        """It can be used again after."""
        with self._lock:
            self._close_readers()
            vars(self).pop("_roots", None)
            while self._writers:
                self._writers.popitem()[1].close()

    @cached_property
    def _roots(self) -> dict[Path, list[Path]]:
        """Each with its folders, one for each format."""
        roots = [cache_folder(), *filter(None, [self.spare])]
        return {root: _folders(self.name, root) for root in roots}

    def _read(self, folder: Path, db: sqlite3.Connection, key: str) -> Any:
        try:
            query = "SELECT mode, filename, value FROM Cache WHERE key = ? AND raw = 1"
            for mode, filename, value in db.execute(query, (key,)).fetchall():
                return _PlainDisk(str(folder)).fetch(mode, filename, value, False)
        except _FAULTS as error:
            warn_unusable(folder, error)
            if "locked" in str(error):  # each further key would wait as long
                self._readers[folder] = None
        return None

    def _write(self, root: Path, entries: Mapping[str, str | bytes]) -> bool:
        if (folder := self._roots[root][0]) in _unusable:
            return False
        try:
            if root not in self._writers:
                self._writers[root] = open_cache(self.name, root)
                self._close_readers()  # the file may be new
            with (cache := self._writers[root]).transact():
                for key, value in entries.items():
                    cache.set(key, value)
        except _FAULTS as error:  # on a full disk, the failed rollback hides the cause
            warn_unusable(folder, error.__context__ if "rollback" in str(error) else error)
        return folder not in _unusable

    def _close_readers(self) -> None:
        for db in filter(None, self._readers.values()):
            db.close()
        self._readers = {}


def warn_unusable(folder: Path, error: BaseException | None) -> None:
    if folder not in _unusable:
        _unusable.add(folder)
        cause = "database is locked" if isinstance(error, diskcache.Timeout) else error
        note(
            f"The cache in {folder} cannot be used: {cause}. The work goes on, but other runs may "
            "pay for the same answers. If it is damaged, delete that folder. Otherwise set "
            "POLIPROMPT_CACHE_DIR to a folder of your own, on a local disk with room."
        )


def retry_unusable() -> None:
    """A cache that failed is left alone until this is called."""
    _unusable.clear()


def _folders(name: str, root: Path) -> list[Path]:
    return [root / f"{name}-v{version}" for version in FORMATS[name]]


def _reader(folder: Path) -> sqlite3.Connection | None:
    """diskcache writes when it opens, so it cannot read a cache that is read-only or locked."""
    path = (folder / DBNAME).absolute()
    if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises in a forbidden folder)
        return None
    for mode in ("mode=rw", "immutable=1"):  # the second needs no lock, and no file beside it
        try:
            db = sqlite3.connect(
                f"{path.as_uri()}?{mode}", timeout=LOCK_SECONDS, check_same_thread=False, uri=True
            )
            db.execute("SELECT 1 FROM Cache LIMIT 1").fetchall()
            return db
        except sqlite3.Error as error:
            if "no such table" in str(error):  # another run is making it
                break
            warn_unusable(folder, error)
    return None
