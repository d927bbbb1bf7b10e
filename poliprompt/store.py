"""The user's cache of answers and embeddings, shared by all runs."""

from typing import Any

import diskcache
from diskcache.core import MODE_PICKLE

from poliprompt.errors import InputError
from poliprompt.files import cache_folder

FORMAT = 1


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
    return InputError(
        f"The cache in {cache_folder()} holds a pickle, which PoliPrompt never writes or reads. "
        "Set POLIPROMPT_CACHE_DIR to a folder that only you can write to."
    )


def open_cache(name: str) -> diskcache.Cache:
    """A cache of strings or bytes under string keys, from which nothing is ever evicted."""
    folder = cache_folder() / f"{name}-v{FORMAT}"
    return diskcache.Cache(str(folder), disk=_PlainDisk, eviction_policy="none", cull_limit=0)
