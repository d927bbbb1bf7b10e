"""The output folder. A new model is built aside, and takes the old one's place when it is whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from poliprompt.classifiers.saved import MANIFEST, UNFINISHED
from poliprompt.errors import InputError
from poliprompt.files import read_json
from poliprompt.progress import note
from poliprompt.training.translation import TRANSLATIONS

PREVIOUS = "previous"
_LOCK = ".lock"


@contextmanager
def claimed(output: Path) -> Iterator[None]:
    """Hold a folder that is new, empty, or one that `train` wrote."""
    if output.exists() and not _usable(output):
        raise InputError(
            f"{output} holds files that `train` did not write. Choose a new folder for `output`."
        )
    output.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(output / _LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another process is training {output}. Wait for it to end.") from None
    with lock:
        yield


def publish(built: Path, output: Path) -> None:
    """Move a whole model into the output folder. The manifest leaves first, and arrives last."""
    if old := read_json(output / MANIFEST):
        kept = output / PREVIOUS
        shutil.rmtree(kept, ignore_errors=True)
        kept.mkdir()
        for path in [output / MANIFEST, *output.iterdir()]:
            if path.name in (MANIFEST, *old.get("files", ())) and path.exists():
                path.replace(kept / path.name)
        note(f"The model that was in {output} is now in {kept}.")
    # Copying leaves the built model whole, should the process be killed here.
    shutil.copytree(built, output, ignore=shutil.ignore_patterns(MANIFEST), dirs_exist_ok=True)
    (built / MANIFEST).replace(output / MANIFEST)
    shutil.rmtree(output / UNFINISHED)


def _usable(output: Path) -> bool:
    if not output.is_dir():
        return False
    ours = "fit" in read_json(output / MANIFEST) or any((output / UNFINISHED).glob("fit-*"))
    return ours or all(
        path.name[0] == "." or path.name == TRANSLATIONS for path in output.iterdir()
    )
