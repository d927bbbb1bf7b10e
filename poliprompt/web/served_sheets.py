"""A run's sheets as the page uses them: made ready, kept current, and written to."""

import threading
from shlex import quote
from typing import Any

from filelock import FileLock

from poliprompt.coding.audit_codes import with_those_above
from poliprompt.coding.review import refresh_review, review
from poliprompt.data.sheets import CELL_CHARACTERS, Sheet
from poliprompt.errors import InputError, PoliPromptError
from poliprompt.hashing import digest
from poliprompt.progress import note
from poliprompt.runs import Run
from poliprompt.runs.sheets import RunSheets
from poliprompt.web.coders import check_name, columns_of
from poliprompt.web.codes import SheetCodes, VariableCodes
from poliprompt.web.questions import questions
from poliprompt.web.texts import WholeTexts
from poliprompt.web.view import NEXT_COMMAND, CoderView


class CodebookChanged(InputError):
    """The page shows another codebook than the run file now holds."""


class ServedSheets:
    """It keeps no codes: each call reads the sheets, which others may have changed."""

    def __init__(self, run: Run) -> None:
        self._listing = threading.Lock()
        self._use(run)

    def _use(self, run: Run) -> None:
        self.run, self._texts = run, WholeTexts(run)
        self._sheets = {view.name: RunSheets(view.settings, view.task) for view in run.variables}
        self._run_file, self.codebook = run.path.read_bytes(), digest(repr(run.codebook))

    def _follow_run_file(self) -> None:
        if self.run.path.read_bytes() != self._run_file:
            self._use(Run(self.run.path))

    def prepare(self, review_size: int | None = None) -> None:
        """Select the pool, and list the rows to review, if these are due."""
        self.run.output.mkdir(parents=True, exist_ok=True)
        with FileLock(self.run.folder.page_lock):  # coders who start at once take turns
            self._select_pool()
            if problem := self._list_review(review_size):
                note(problem)
        if not self.view("").progress():
            raise InputError(
                "There is nothing to code. Label the texts with: poliprompt run RUN\n"
                "Then draw a sample to check them with: poliprompt audit RUN"
            )

    def _select_pool(self) -> None:
        pool, sheet = self.run.read_pool(), SheetCodes(self._views("pool"))
        begun = sheet.names or (sheet.cells("label") != "").any(axis=None)
        # Once coding has begun, a second coder needs neither the data nor the folder's lock.
        if pool.size and (len(pool.texts) < pool.size or not begun):
            try:
                self.run.select_pool()
            except PoliPromptError as error:
                if sheet.table.empty:
                    raise
                note(f"The pool stays as it was selected. {error}")
            self._use(self.run)

    def _list_review(self, size: int | None = None) -> str:
        """What went wrong, if anything. The sheets can be coded all the same."""
        try:
            with self._listing:
                refresh_review(self.run) if size is None else review(self.run, size)
        except PoliPromptError as error:
            return f"No new rows were listed for review. {error}"
        return ""

    def _views(self, name: str) -> list[Sheet]:
        if name not in NEXT_COMMAND:
            raise InputError(f"There is no sheet {name!r}.")
        self._follow_run_file()
        return [own.sheet(name) for own in self._sheets.values()]

    def view(self, coder: str) -> CoderView:
        self._follow_run_file()
        check_name(coder, self.run.codebook)
        return CoderView(self._sheets, self._texts, coder, self._own_pools())

    def _own_pools(self) -> list[str]:
        """The variables that learn from other texts, and on which none of the rest depends."""
        codebook = self.run.codebook
        here = [view.name for view in self.run.variables if not view.settings.pool.path]
        needed = {name for one in here or codebook for name in with_those_above(one, codebook)}
        return [name for name in codebook if name not in needed]

    def stamp(self) -> str:
        """It changes with the run file, the sheets and the labels."""
        files = [self.run.path, *sorted(self.run.output.glob("[!.~]*.*"))]
        return digest([(file.name, file.stat().st_mtime_ns) for file in files])

    def overview(self, coder: str) -> dict[str, Any]:
        """The questions, and each sheet with its coders' progress."""
        self._follow_run_file()
        problem = self._list_review()
        return {
            "stamp": self.stamp(),
            "questions": questions(self.run.codebook),
            "codebook": self.codebook,
            "sheets": self.view(coder).progress(),
            "review_problem": problem,
        }

    def rows(self, name: str, coder: str, settle: bool) -> dict[str, Any]:
        self._views(name)
        view = self.view(coder)
        return view.to_settle(name) if settle else view.to_code(name)

    def next_step(self, coder: str) -> str:
        sheets = self.view(coder).progress()
        lines = [
            f"{s['name']}: {s['rows'] - s['left']} of {s['rows']} texts done."
            + "".join(f" {name}: {done} of {s['rows']}." for name, done in s["progress"])
            + f" Differences to settle: {s['differences']}." * s["settles"]
            for s in sheets
        ]
        if any(s["left"] or s["differences"] for s in sheets):
            named = f" --coder {quote(coder)}" * bool(coder)
            lines.append(f"To go on: poliprompt label RUN{named}")
        begun = dict.fromkeys(s["command"] for s in sheets if s["left"] < s["rows"])
        return "\n".join([*lines, *(f"To use the codes: poliprompt {c} RUN" for c in begun)])

    def require_codebook(self, shown: str | None) -> None:
        self._follow_run_file()
        if shown not in (None, self.codebook):
            raise CodebookChanged("The codebook has changed. Read it, and choose again.")

    def _column(self, coder: str) -> str:
        check_name(coder, self.run.codebook)
        return columns_of(coder)[0]

    def decide(
        self, name: str, variable: str, coder: str, key: str, typed: str, shown: str | None
    ) -> str:
        """Put a label, `skip`, or "" for no decision, on disk, in place of the code `shown`.

        Returns it as the sheet spells it.
        """
        sheet = self._views(name)[0].variable(variable)
        text = sheet.read().text.to_dict().get(key) if sheet.task.kind.in_text else None
        if not (code := sheet.meaning(typed, text)) and typed:
            raise InputError(sheet.problem(typed, text) or f"{typed!r} is no code.")
        readable = text and len(text) < CELL_CHARACTERS and sheet.task.kind.parse(code)
        cell = sheet.task.kind.shown(code, text or "") if readable else code
        sheet.set(self._column(coder), {key: cell}, seen=None if shown is None else {key: shown})
        return code

    def undo(self, name: str, variable: str, coder: str, key: str, shown: str) -> None:
        """The earlier code comes back as old as it was, so that it outranks no newer one."""
        self._views(name)[0].variable(variable).undo(self._column(coder), key, shown)

    def add_note(self, name: str, coder: str, key: str, text: str) -> None:
        self._views(name)[0].set(columns_of(coder)[1], {key: text})

    def confirm(self, name: str, coder: str) -> int:
        """Keep the coder's codes that were given under an earlier codebook. Counts them."""
        return sum(view.confirm(column=self._column(coder)) for view in self._views(name))

    def claim(self, name: str, coder: str) -> int:
        """Move the codes and notes that have no name to this coder. Counts the codes."""
        first = self._views(name)[0]
        with first.locked():
            claims = [
                (view, list(VariableCodes(view).claimable(coder))) for view in first.variables
            ]
            for view, keys in claims:
                view.move(keys, "label", self._column(coder))
                view.move(keys, "note", columns_of(coder)[1])
        return sum(len(keys) for _, keys in claims)
