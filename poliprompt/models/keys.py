"""API keys: read from the environment or a `.env` file, and kept out of every message."""

import os
import re
from pathlib import Path

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET")
_KEY_SHAPED = re.compile(r"\bsk-[\w*-]{8,}")
_used: set[str] = set()


def find_key(variable: str, folder: Path) -> str | None:
    """The variable's value, else its value in `.env` beside the run file or in this folder."""
    from dotenv import dotenv_values

    key = os.environ.get(variable)
    for place in (folder, Path.cwd()):
        key = key or dotenv_values(place / ".env", encoding="utf-8-sig").get(variable)
    if not key or not key.strip():
        return None
    _used.add(key.strip())
    return key.strip()


def redact(message: str) -> str:
    """Some servers quote the key in their error."""
    others = {v for name, v in os.environ.items() if _SECRET_NAME.search(name) and len(v) >= 16}
    for key in _used | others:
        message = message.replace(key, "[key]")
    return _KEY_SHAPED.sub("[key]", message)
