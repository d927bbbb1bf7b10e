"""What one coder may see of a run's sheets."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from poliprompt.errors import InputError
from poliprompt.runs.sheets import RunSheets
from poliprompt.web.coders import columns_of
from poliprompt.web.codes import SheetCodes, VariableCodes
from poliprompt.web.settling import Differences
from poliprompt.web.texts import WholeTexts, in_parts

NEXT_COMMAND = {"pool": "run", "check": "plan", "dev": "try", "audit": "infer", "review": "run"}
BLIND = ("pool", "check", "dev", "audit")
# Only the review shows any other column than the text and the coder's own.
EVIDENCE = {
    "why": "Why it is here",
    "coded": "Earlier code",
    "model_label": "The models' label",
    "votes": "Votes",
    "reasons": "Reasons",
    "id": "Id",
}
Evidence = Mapping[str, pd.DataFrame]  # by title, with a column for each variable


class CoderView:
    """`sheets` has each variable's. Those in `own_pools` need no codes in the run's pool."""

    def __init__(
        self,
        sheets: Mapping[str, RunSheets],
        texts: WholeTexts,
        coder: str,
        own_pools: Sequence[str],
    ) -> None:
        self._sheets, self._texts, self._coder = sheets, texts, coder
        self._read = {
            name: SheetCodes(
                [own.sheet(name) for own in sheets.values()],
                own_pools if name == "pool" else (),
                gold_will_do=name == "dev",
            )
            for name in NEXT_COMMAND
        }

    @cached_property
    def _awaited(self) -> dict[str, str]:
        """The texts that this coder has yet to code blind, each with its sheet."""
        return {key: name for name in BLIND for key in self._read[name].left(self._coder)}

    @cached_property
    def _counting(self) -> dict[str, pd.DataFrame]:
        return {variable: own.counting() for variable, own in self._sheets.items()}

    def uncoded(self, name: str) -> list[str]:
        """The keys of the texts that await a first code of this named coder's."""
        sheet = self._read[name]
        blank = (sheet.cells(columns_of(self._coder)[0]) == "").all(axis=1)
        return [key for key in sheet.left(self._coder) if blank[key]] if self._coder else []

    def progress(self) -> list[dict[str, Any]]:
        """For each sheet that has rows."""
        return [self._progress(name) for name, sheet in self._read.items() if len(sheet.table)]

    def _progress(self, name: str) -> dict[str, Any]:
        sheet, settles = self._read[name], self._settles(name)
        return {
            "name": name,
            "rows": int(sheet.listed(self._coder).sum()),
            "left": len(sheet.left(self._coder)),
            "settles": settles,
            "differences": Differences(sheet).unsettled() if settles else 0,
            "coders": sheet.names,
            "progress": [
                (who, int((sheet.drawn & ~sheet.awaiting(who)).sum())) for who in sheet.names
            ],
            "unnamed": sum(len(one.claimable(self._coder)) for one in sheet.variables.values()),
            "command": NEXT_COMMAND[name],
        }

    def _settles(self, name: str) -> bool:
        """A named coder sees the others' codes only when none of their own is left to give."""
        sheet = self._read[name]
        left = len(sheet.left(self._coder)) or sheet.table.index.isin(list(self._awaited)).any()
        return len(sheet.names) > 1 and not (self._coder and left)

    def to_code(self, name: str) -> dict[str, Any]:
        sheet = self._read[name]
        shown = self._evidence(sheet) if name == "review" else {}
        given = pd.DataFrame("", sheet.table.index, list(sheet.variables))
        for column in ("model_label", "coded") if shown else ():
            given = given.mask(shown[EVIDENCE[column]] != "", shown[EVIDENCE[column]])
        rows = self._rows(name, sheet.offered(self._coder), self._coder, sheet.asked, given, shown)
        return {"rows": rows, "agreement": {}}

    def _evidence(self, review: SheetCodes) -> Evidence:
        keys = review.table.index.to_series()
        awaited = keys.map(lambda key: self._awaited.get(key, "")).astype("str")
        shown = {column: review.cells(column) for column in EVIDENCE}
        for variable, counting in self._counting.items():  # a code elsewhere may be newer
            elsewhere = counting.label[counting.sheet != "review"].reindex(keys.index)
            shown["coded"][variable] = elsewhere.fillna(shown["coded"][variable])
        shown = {title: cells.where(awaited == "", "", axis=0) for title, cells in shown.items()}
        # A colleague's code on one text would also sway the coder on the rest of its sheet.
        unfinished = [self._read[name] for name in set(self._awaited.values()) if self._coder]
        shared = keys.isin([key for sheet in unfinished for key in sheet.table.index])
        for column in ("why", "coded"):
            shown[column] = shown[column].mask(shared, "", axis=0)
        hidden = "The votes show once you have coded this text in the " + awaited + "."
        titled = {title: shown[column] for column, title in EVIDENCE.items()}
        hidden = hidden.mask(awaited == "", "")
        return titled | {"Hidden": review.by_variable([hidden] * len(review.variables))}

    def to_settle(self, name: str) -> dict[str, Any]:
        """The rows on which the named coders differ, with their codes, notes and agreement."""
        if not self._settles(name):
            raise InputError("Differences are shown once two coders have begun and you are done.")
        found = Differences(self._read[name])
        rows = self._rows(name, found.cells.any(axis=1), "", found.cells, found.agreed, found.sides)
        return {"rows": rows, "agreement": found.agreement()}

    def _rows(
        self,
        name: str,
        listed: pd.Series,
        coder: str,
        asked: pd.DataFrame,
        given: pd.DataFrame,
        shown: Evidence,
    ) -> list[dict[str, Any]]:
        """Each has an answer for each variable. One that is not `asked` may be left as `given`."""
        sheet, keys = self._read[name], listed.index[listed]
        notes = sheet.first.cells(columns_of(coder)[1]).to_dict()
        rows = {
            key: {"key": key, **in_parts(text), "note": notes[key], "answers": [], "evidence": []}
            for key, text in self._texts.of(sheet.table[listed]).items()
        }
        for variable, codes in sheet.variables.items():
            facts = zip(keys, asked[variable][keys], given[variable][keys], strict=True)
            answers = codes.answers(coder, keys, self._overruled(name, codes, coder))
            for (key, wanted, label), answer in zip(facts, answers, strict=True):
                rows[key]["answers"].append(answer | {"asked": wanted, "given": label})
            for title, cells in shown.items():
                for key, cell in cells[variable][keys].items():
                    rows[str(key)]["evidence"] += [[title, cell, variable]] * bool(cell)
        return list(rows.values())

    def _overruled(self, name: str, own: VariableCodes, coder: str) -> dict[str, str]:
        """For each of these codes that another decision outranks, a sentence that names it."""
        codes = own.codes(coder)
        counting = self._counting[own.sheet.task.name].reindex(codes.index[codes != ""]).dropna()
        elsewhere = (counting.sheet != name) | (counting.by == "")
        others = counting[elsewhere & (counting.label != codes[counting.index])]
        blind = self._coder and len(self._read[name].left(self._coder))
        return {
            str(key): "The code that counts is "
            + ("another" if (blind or key in self._awaited) and by != self._coder else f"“{label}”")
            + (", given without a name." if sheet == name else f", decided later in the {sheet}.")
            for key, label, sheet, by in others[["label", "sheet", "by"]].itertuples()
        }
