"""A sheet as it stands, coder by coder. The name "" stands for the codes that settle a row."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property

import pandas as pd

from poliprompt.data.sheets import Sheet, sides
from poliprompt.data.sheets.names import NOT_DRAWN, OPTIONAL, PROBABILITY
from poliprompt.tables import find_column
from poliprompt.web.coders import columns_of


class VariableCodes:
    """One reading of a variable's columns."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        table = sheet.read()
        self.table = table[~table.index.duplicated()]
        self.names = list(sheet.coders())
        self._outdated = sheet.outdated()

    def cells(self, column: str) -> pd.Series:
        found = find_column(column, self.table.columns)
        return self.table[found] if found else pd.Series("", self.table.index, "str")

    def codes(self, coder: str) -> pd.Series:
        """A label, `skip`, or "" for a cell that is empty, mistyped or in conflict."""
        cells = self.cells(columns_of(coder)[0])
        if self.sheet.task.kind.in_text:
            return cells.combine(self.table.text, self.sheet.meaning).astype("str")
        return cells.map({cell: self.sheet.meaning(cell) for cell in cells.unique()})

    def outdated(self, coder: str) -> dict[str, str]:
        """What has changed in the codebook since the coder gave a code, by key."""
        own = find_column(columns_of(coder)[0], self.table.columns)
        return {key: change for (key, column), change in self._outdated.items() if column == own}

    def done(self, coder: str) -> pd.Series:
        return (self.codes(coder) != "") & ~self.table.index.isin(list(self.outdated(coder)))

    def answers(
        self, coder: str, keys: pd.Index, overruled: Mapping[str, str]
    ) -> Iterator[dict[str, object]]:
        """The coder's cells, as the page shows them."""
        cells, codes = self.cells(columns_of(coder)[0]).to_dict(), self.codes(coder).to_dict()
        outdated, texts = self.outdated(coder), self.table.text.to_dict()
        for key in keys:
            cell, code = cells.get(key, ""), codes.get(key, "")
            doubt, notice = self._doubt(cell, texts.get(key), outdated.get(key))
            answer = {"cell": code or cell, "code": code, "doubt": doubt, "notice": notice}
            yield {**answer, "overruled": overruled.get(key, "")}

    def _doubt(self, cell: str, text: str | None, change: str | None) -> tuple[str, str]:
        """Why a cell that is not empty still awaits its coder: a word, and a sentence."""
        if problem := self.sheet.problem(cell, text):
            return "conflict" if sides(cell)[1:] else "typo", f"{problem} Choose the right code."
        if change:
            since = f"The codebook has changed since this code ({change})."
            return "codebook", f"{since} Enter keeps it."
        return "", ""

    @cached_property
    def named_codes(self) -> pd.DataFrame:
        """Without those that do not apply."""
        codes = {name: self.codes(name) for name in self.names}
        for name in codes if self.sheet.task.when else ():
            codes[name] = codes[name].mask(self.table.index.isin(self.sheet.ruled_out(name)), "")
        return pd.DataFrame(codes, self.table.index)

    def claimable(self, coder: str) -> pd.Index:
        """Codes that this coder may have given before taking a name. They settle nothing."""
        typed = [key for key, column in self.sheet.origins() if column == "label"]  # not gold
        alone = (self.named_codes != "").sum(axis=1) < 2
        unclaimed = self.done("") & (self.codes(coder) == "") & alone
        return self.table.index[unclaimed & self.table.index.isin(typed)]


class SheetCodes:
    """One reading of all variables, which serves one request. Its tables have a column for each."""

    def __init__(
        self, views: Sequence[Sheet], unused: Sequence[str] = (), gold_will_do: bool = False
    ) -> None:
        self._gold_will_do = gold_will_do
        self._unused = unused  # the variables whose codes come from elsewhere
        self.variables = {view.task.name: VariableCodes(view) for view in views}
        self.table, self._codebook = self.first.table, views[0].codebook
        self.names = list(dict.fromkeys(n for one in self.variables.values() for n in one.names))
        self.drawn = self.first.cells(PROBABILITY) != NOT_DRAWN
        self.awaiting = cache(self._awaiting)

    @property
    def first(self) -> VariableCodes:
        """Any variable knows the texts and the notes."""
        return next(iter(self.variables.values()))

    def by_variable(self, columns: Sequence[pd.Series]) -> pd.DataFrame:
        """Another program may have added rows between two variables' readings."""
        keys = self.table.index
        aligned = [one.reindex(keys, fill_value=one.dtype.type()) for one in columns]
        return pd.DataFrame(dict(zip(self.variables, aligned, strict=True)), keys)

    def cells(self, column: str) -> pd.DataFrame:
        return self.by_variable([one.cells(column) for one in self.variables.values()])

    def done(self, coder: str) -> pd.DataFrame:
        return self.by_variable([one.done(coder) for one in self.variables.values()])

    @cached_property
    def asked(self) -> pd.DataFrame:
        """A review asks about the variables in doubt, and an audit about those without gold."""
        why = self.cells("why")
        optional = (why == OPTIONAL) | why.columns.isin(self._unused)
        optional |= (self.cells("note") == OPTIONAL) & self._gold_will_do
        optional.loc[~self.drawn] = True
        doubted = (why != "") & ~optional
        return doubted.where(doubted.any(axis=1), ~optional, axis=0)

    @cached_property
    def given(self) -> pd.DataFrame:
        """In a review, the labels that stand unless the coder gives others."""
        return self.cells("coded").where(self.cells("coded") != "", self.cells("model_label"))

    def listed(self, coder: str) -> pd.Series:
        """A text that has left an audit's sample shows only while its code is in doubt."""
        return self.drawn | self.awaiting(coder)

    def offered(self, coder: str) -> pd.Series:
        """A code without a name would overrule named coders, so their rows are left to settling."""
        named = [(one.named_codes != "").any(axis=1) for one in self.variables.values()]
        free = ~self.by_variable(named) | (self.cells("label") != "")
        return (free.all(axis=1) | bool(coder)) & self.listed(coder)

    def _awaiting(self, coder: str) -> pd.Series:
        """Whether each text lacks a code of this coder's on a variable that applies."""
        codes = self.by_variable([one.codes(coder) for one in self.variables.values()])
        filled = self.cells(columns_of(coder)[0]) != ""
        lacking = (self.asked | filled) & ~self.done(coder)
        if conditional := [name for name in self.variables if self._codebook[name].when]:
            rows = codes.where(codes != "", self.given).to_numpy()
            labels = [dict(zip(self.variables, row, strict=True)) for row in rows]
            for name in conditional:
                ruled_out = [self._codebook.applies(name, row) is False for row in labels]
                lacking.loc[ruled_out, name] = False
        return lacking.any(axis=1)

    def left(self, coder: str) -> pd.Index:
        """The keys of the texts that await this coder."""
        return self.table.index[self.offered(coder) & self.awaiting(coder)]
