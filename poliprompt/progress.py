"""Notes and progress bars, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

from poliprompt.errors import with_run_file

_said = ContextVar[set[str]]("said")


def note(message: str) -> None:
    if message not in (said := _said.get(set())):
        said.add(message)
        tqdm.write(with_run_file(message), file=sys.stderr)


@contextmanager
def each_note_once() -> Iterator[None]:
    """For a result that reads the same files several times."""
    token = _said.set(_said.get(set()))
    try:
        yield
    finally:
        _said.reset(token)


class _Bar(tqdm):  # type: ignore[type-arg]
    def clear(self, nolock: bool = False) -> None:
        """A note redraws the bar even before it is due, so that closing must erase it."""
        self.delay = 0
        super().clear(nolock)


def bar(description: str, total: int | None, unit: str = "texts") -> "tqdm[Any]":
    """A bar that appears once the work has taken a second. Log files get a line now and then."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return _Bar(
        desc=description,
        total=total,
        unit=f" {unit}",
        delay=1 if watched else 30,
        mininterval=0.2 if watched else 30,
        leave=False,
    )
