"""What a coder sees of a run's sheets, and where their decisions go."""

import re
from functools import cache
from shlex import quote
from typing import Any

import pandas as pd

from poliprompt.errors import InputError, PoliPromptError
from poliprompt.hashing import text_key
from poliprompt.progress import note
from poliprompt.runs import Run
from poliprompt.runs.pool import RunPool
from poliprompt.sheets import CODER_PREFIX, SKIP, Sheet, coder_columns
from poliprompt.tables import find_column
from poliprompt.web.settling import agreement_lines, coders_codes, differing

NEXT_COMMAND = {"pool": "run", "check": "plan", "audit": "infer", "review": "run"}
# Only the review shows any other column than the text and the coder's own.
EVIDENCE = {
    "id": "Id",
    "why": "Why it is here",
    "coded": "Earlier code",
    "model_label": "The models' label",
    "votes": "Votes",
    "reasons": "Reasons",
}
_WITHHELD = "The votes show once you have coded this text in the audit or the check."


def columns_of(coder: str) -> tuple[str, str]:
    """The columns of a coder's labels and notes. With no name, those that settle a row."""
    if not re.fullmatch(r"(\w([\w .'-]{0,38}[\w.])?)?", coder):
        raise InputError("A coder's name has up to 40 letters, digits, spaces and hyphens.")
    return (CODER_PREFIX + coder, f"note_{coder}") if coder else ("label", "note")


class Desk:
    """It keeps no codes: each call reads the sheet, which others may have changed."""

    def __init__(self, run: Run) -> None:
        self.run, self.task = run, run.task
        self._texts: dict[str, str] = {}
        self._writer = cache(self.sheet)  # a sheet that is kept saves faster

    def prepare(self, review: int | None = None) -> None:
        """Select the pool, and list the rows to review, if these are due."""
        pool = RunPool(self.run.settings, self.run.shop, self.run.output)
        table = pool.sheet.read()
        begun = (table[["label", *coder_columns(table)]] != "").any(axis=None)
        # Once coding has begun, a second coder needs neither the data nor the folder's lock.
        if pool.size and (len(pool.texts) < pool.size or not begun):
            self.run.select_pool()
        self._texts = RunPool(self.run.settings, self.run.shop, self.run.output).texts
        labelled = self.run.outputs.manifest().get("summary", {}).get("labels")
        if review is not None or (labelled and not self.sheet("review").path.exists()):
            from poliprompt.findings.review import review as list_doubts

            try:
                list_doubts(self.run, review)
            except PoliPromptError as error:  # the other sheets can still be coded
                note(f"No rows were listed for review. {error}")
        if not self.overview("")["sheets"]:
            raise InputError(
                "There is nothing to code. Label the texts with: poliprompt run RUN\n"
                "Then draw a sample to check them with: poliprompt audit RUN"
            )

    def sheet(self, name: str) -> Sheet:
        if name not in NEXT_COMMAND:
            raise InputError(f"There is no sheet {name!r}.")
        return Sheet(self.run.output / f"{name}.csv", self.task)

    def overview(self, coder: str) -> dict[str, Any]:
        """The task, and each sheet with this coder's progress."""
        sheets = [about for name in NEXT_COMMAND if (about := self._progress(name, coder))["rows"]]
        task = self.task.to_dict() | {"labels": list(self.task.definitions.items())}
        return {"task": task, "skip": None if self.task.match(SKIP) else SKIP, "sheets": sheets}

    def _progress(self, name: str, coder: str) -> dict[str, Any]:
        sheet, table = self._read(name)
        codes, own = coders_codes(sheet, table), _own_rows(table, coder)
        left = int((_cells(own, columns_of(coder)[0]).map(sheet.meaning) == "").sum())
        # A named coder sees the others' codes only when none of their own is left to give.
        settles = len(codes.columns) > 1 and not (coder and left)
        return {
            "name": name,
            "rows": len(table),
            "left": left,
            "settles": settles,
            "differences": int((differing(codes) & (table.label == "")).sum()) if settles else 0,
            "coders": list(codes.columns),
            "command": NEXT_COMMAND[name],
        }

    def next_step(self, coder: str) -> str:
        sheets = self.overview(coder)["sheets"]
        lines = [
            f"{s['name']}: {s['rows'] - s['left']} of {s['rows']} texts done."
            + f" Differences to settle: {s['differences']}." * s["settles"]
            for s in sheets
        ]
        if any(s["left"] or s["differences"] for s in sheets):
            named = f" --coder {quote(coder)}" * bool(coder)
            lines.append(f"To go on: poliprompt label RUN{named}")
        begun = dict.fromkeys(s["command"] for s in sheets if s["left"] < s["rows"])
        return "\n".join([*lines, *(f"To use the codes: poliprompt {c} RUN" for c in begun)])

    def to_code(self, name: str, coder: str) -> dict[str, Any]:
        sheet, table = self._read(name)
        shown = self._evidence(table, coder) if name == "review" else {}
        return {"rows": self._rows(sheet, _own_rows(table, coder), coder, shown), "agreement": []}

    def _evidence(self, table: pd.DataFrame, coder: str) -> dict[str, pd.Series]:
        """Withheld for texts that this coder has yet to code blind."""
        samples = [_own_rows(self._read(name)[1], coder) for name in ("check", "audit")]
        blind = [key for s in samples for key in s.index[_cells(s, columns_of(coder)[0]) == ""]]
        withheld = pd.Series(table.index.isin(blind), table.index)
        shown = {title: _cells(table, c).mask(withheld, "") for c, title in EVIDENCE.items()}
        return shown | {"Hidden": withheld.map({True: _WITHHELD, False: ""})}

    def to_settle(self, name: str, coder: str) -> dict[str, Any]:
        """The rows on which the named coders differ, with their codes, notes and agreement."""
        if not self._progress(name, coder)["settles"]:
            raise InputError("Differences are shown once two coders have begun and you are done.")
        sheet, table = self._read(name)
        codes = coders_codes(sheet, table)
        shown = {
            who: (codes[who] + "\n" + _cells(table, f"note_{who}")).str.strip() for who in codes
        }
        rows = self._rows(sheet, table[differing(codes)], "", shown)
        return {"rows": rows, "agreement": agreement_lines(codes, self.task)}

    def decide(self, name: str, coder: str, key: str, code: str) -> None:
        """Put a label, `skip`, or "" for no decision, on disk."""
        sheet = self._writer(name)
        if code and not sheet.meaning(code):
            raise InputError(f"{code[:60]!r} is not one of the task's labels.")
        sheet.set(columns_of(coder)[0], {key: code and sheet.meaning(code)})

    def add_note(self, name: str, coder: str, key: str, text: str) -> None:
        self._writer(name).set(columns_of(coder)[1], {key: text})

    def _read(self, name: str) -> tuple[Sheet, pd.DataFrame]:
        sheet = self.sheet(name)
        table = sheet.read()
        return sheet, table[~table.index.duplicated()]

    def _rows(
        self, sheet: Sheet, table: pd.DataFrame, coder: str, shown: dict[str, pd.Series]
    ) -> list[dict[str, Any]]:
        codes, notes = (_cells(table, column) for column in columns_of(coder))
        return [
            {
                "key": key,
                "text": text,
                "code": sheet.meaning(codes[key]),
                "note": notes[key],
                "evidence": [[title, cells[key]] for title, cells in shown.items() if cells[key]],
            }
            for key, text in self._whole_texts(table).items()
        ]

    def _whole_texts(self, table: pd.DataFrame) -> dict[str, str]:
        """The data's own texts, where the sheet cut one or a spreadsheet changed it."""
        typed = table.text.to_dict()
        lost = {k: t for k, t in typed.items() if k not in self._texts and text_key(t) != k}
        self._texts |= lost  # so that the data is searched only once
        for chunk in self.run.chunks() if lost else ():
            for text in chunk.text.tolist():
                if lost.pop(key := text_key(text), None) is not None:
                    self._texts[key] = text
            if not lost:
                break
        return {key: self._texts.get(key, text) for key, text in typed.items()}


def _cells(table: pd.DataFrame, column: str) -> pd.Series:
    found = find_column(column, table.columns)
    return table[found] if found else pd.Series("", table.index, "str")


def _own_rows(table: pd.DataFrame, coder: str) -> pd.DataFrame:
    """A code without a name would overrule named coders, so their rows are left to settling."""
    taken = (table[coder_columns(table)] != "").any(axis=1) & (table.label == "")
    return table if coder else table[~taken]
