"""Keeping a sheet's journal, CSV file and workbook in step."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from poliprompt.data.run_folder import SHEETS
from poliprompt.data.sheets.columns import CodeColumns
from poliprompt.data.sheets.copies import read_copy, refuse_if_open, write_copy
from poliprompt.data.sheets.events import Event, with_wordings
from poliprompt.data.sheets.journal import Journal, SheetState
from poliprompt.data.sheets.merging import merge
from poliprompt.data.sheets.names import JOURNAL_SUFFIX, PROGRAM, VERSION, is_marked
from poliprompt.data.sheets.revising import revision
from poliprompt.data.sheets.wording import wording_last_run, wordings_of
from poliprompt.display import counted
from poliprompt.errors import InputError
from poliprompt.files import read_json, replacing
from poliprompt.hashing import file_digest
from poliprompt.progress import note
from poliprompt.tasks.codebook import Codebook

_MERGED = (
    "The copies of this sheet are merged in {}. A saved copy cannot clear or replace a code that "
    f"it has not seen. To do that, open the file anew, and keep its column {VERSION}."
)


class SheetFiles:
    """The workbook may hold other sheets, formulas and charts, so it is never written."""

    def __init__(self, path: Path, codebook: Codebook, writes: bool, borrowed: bool) -> None:
        self.workbook, plain = path.with_suffix(".xlsx"), path.with_suffix(".csv")
        self.plain = plain if path == self.workbook and plain.name in SHEETS else path
        self.journal = Journal(
            path.with_name(self.plain.name.removesuffix(".csv") + JOURNAL_SUFFIX)
        )
        self.codebook, self._wordings, self._writes = codebook, wordings_of(codebook), writes
        self._borrowed = borrowed
        self._threads = threading.RLock()
        self._lock_path = self.plain.with_name(f".{self.plain.name}.lock")
        self._processes = FileLock(self._lock_path.absolute(), is_singleton=True)

    @property
    def codes(self) -> CodeColumns:
        return CodeColumns(self.codebook, self.journal.state.wordings)

    def saved(self) -> list[Path]:
        """The copies that exist, oldest first."""
        files = filter(Path.exists, dict.fromkeys([self.plain, self.workbook]))
        return sorted(files, key=lambda file: file.stat().st_mtime)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._threads, self._processes.acquire(poll_interval=0.002):
            yield

    @contextmanager
    def current(self) -> Iterator[SheetState]:
        """The sheet with every saved edit. If nothing may be written, they are merged in memory."""
        with self._threads:
            self.journal.catch_up()
            if self.saved() and not self._in_step():
                self._merge_copies()
            yield self.journal.state if self.saved() else SheetState()

    def _in_step(self) -> bool:
        state, digests = self.journal.state, {f.name: file_digest(f) for f in self.saved()}
        known = digests.items() <= state.digests.items() and state.shown_in in digests
        return known and not self._codebook_is_new()

    def _codebook_is_new(self) -> bool:
        """A borrowed sheet keeps the codebook of the run that it belongs to."""
        state = self.journal.state
        worded = all(state.wordings.get(name) == own for name, own in self._wordings.items())
        shown = all(name in state.columns for name in self.codebook if name)
        return not self._borrowed and not (worded and shown)

    def _merge_copies(self) -> None:
        with ExitStack() as stack, suppress(OSError):  # the folder may be read-only
            if self._writes:
                stack.enter_context(self.locked())
                self.journal.catch_up()
                merged = not self._shown()
                for event in self._news():
                    self._warn_of_losses(event)
                    self.journal.append(event)
                    merged = not self._shown() if "file" in event else merged
                if not self._shown():
                    with suppress(InputError):  # it is open, and is written at a later reading
                        self.change(Event(source=PROGRAM))
                        if merged:
                            note(_MERGED.format(self.plain))
                return
        for event in self._news():
            self.journal.suppose(event)

    def _shown(self) -> bool:
        return self.journal.state.shown_in in [file.name for file in self.saved()]

    def _news(self) -> Iterator[Event]:
        """Each event is to be taken in before the next is asked for."""
        adopted = not self.journal.state.digests
        if not self.journal.events:
            earlier = self.plain.name in SHEETS and wording_last_run(self.plain.parent)
            wordings = with_wordings({"": earlier} if earlier else self._wordings)
            yield Event(time=time.time(), source=PROGRAM) | wordings
        carried = read_json(self.plain.with_name(f".{self.plain.name}.json")).get("workbook")
        for file in self.saved():
            state, digest = self.journal.state, file_digest(file)
            if digest == state.digests.get(file.name):
                continue
            event = merge(read_copy(file, digest, state, self.codebook), state, self.codes)
            if adopted and digest == carried and self.plain.exists():  # 0.2 copied it to the CSV
                event = Event(file=file.name, version=event["version"], edits=event["edits"])
            saved = min(file.stat().st_mtime, time.time())
            event.update({"time": saved, "source": file.name, "digest": digest})
            yield event | Event(adopted=True) if adopted else event
        if self._codebook_is_new():
            yield revision(self.journal.state, self.codebook)

    def _warn_of_losses(self, event: Event) -> None:
        rows, codes = self.journal.state.rows, self.codes
        lost = sum(column in codes for name in event.get("removed", ()) for column in rows[name])
        for cells in event.get("cells", {}).values():
            lost += sum(column in codes and not cell for column, cell in cells.items())
        if lost:
            removed = counted(lost, "codes were", "code was")
            note(
                f"{removed} removed from {self.plain.with_name(event['source'])}. If "
                "that was a mistake, get them back with: poliprompt restore RUN"
            )

    def change(self, event: Event) -> None:
        """Journal a change, and write the CSV file. The caller is in `locked` and `current`."""
        if self.plain.suffix != ".csv":
            raise InputError(f"Only CSV sheets are written. Make this change in {self.plain}.")
        refuse_if_open(self.plain)
        event = event | Event(time=time.time())
        state = self.journal.state
        if not self.saved():
            if any(one.source != PROGRAM for one in state.origins.values()):
                note(f"{self.plain} begins anew. To get its codes back: poliprompt restore RUN")
            event, state = event | Event(restart=True) | with_wordings(self._wordings), SheetState()
        version = self._next_version(event, state)
        after = SheetState(dict(state.rows), state.columns, dict(state.origins)).then(event)
        with replacing(self.plain) as scratch:
            context = write_copy(scratch, after, version, self.codes)
            written = Event(file=self.plain.name, digest=file_digest(scratch), version=version)
            written |= Event(context=context) if context else Event()
            if self.plain.exists() and file_digest(self.plain) != state.digests[self.plain.name]:
                raise InputError(f"{self.plain} was saved just now. Try again.")
            self.journal.append(event | written | Event(whole=True))

    def _next_version(self, event: Event, state: SheetState) -> str:
        """A sheet that is only ever coded in its CSV file needs no column for the version."""
        if not state.digests:
            return ""
        alone = state.digests.keys() == {self.plain.name} and state.shown_in == self.plain.name
        listing = event["source"] == PROGRAM and "moved" not in event
        marked = any(map(is_marked, [state.version, *state.written]))
        return ("u" if alone and listing and not marked else "v") + secrets.token_hex(4)
