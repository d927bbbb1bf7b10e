"""The gold values of all variables, which a scan carries as one string for each row."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from poliprompt.data.codes import tie_note
from poliprompt.display import counted
from poliprompt.progress import note
from poliprompt.runs.study import Study
from poliprompt.runs.text_results import OwnLabels

_BETWEEN = "\x1f"


class GoldValues:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._views = [view for view in study.variables if view.settings.data.gold]
        self.names = [view.name for view in self._views]  # the variables that have gold
        self._ties, self._blanks = Counter[str](), Counter[str]()

    def chunks(self, results: OwnLabels) -> Iterator[pd.DataFrame]:
        """The data. A row's `gold` is "" if no variable has a value there."""
        if not self._views:
            yield from results.chunks()
        for chunks in zip(*map(results.chunks, self._views), strict=True):
            for name, one in zip(self.names, chunks, strict=True):
                self._ties[name] += int(one.tied.sum())
                self._blanks[name] += int((one.gold == "").sum())
            first, *others = chunks
            joined = first.gold
            for one in others:
                joined = joined + _BETWEEN + one.gold.array
            yield first.assign(gold=joined.mask(joined == _BETWEEN * len(others), ""))

    def labels(self, values: Sequence[str]) -> dict[str, str]:
        """By variable, from the `gold` of a text's rows. It is "" where `when` rules one out."""
        codebook, rows = self._study.codebook, [value.split(_BETWEEN) for value in values]
        labels = dict.fromkeys(codebook, "")
        for at, name in enumerate(self.names):
            labels[name] = (
                codebook[name].kind.combine([row[at] for row in rows if row[at]])[0] or ""
            )
        return {
            name: "" if codebook.applies(name, labels) is False else label
            for name, label in labels.items()
        }

    def cells(self, values: Sequence[str], text: str) -> dict[str, str]:
        """The same, as they are written into a sheet."""
        codebook, labels = self._study.codebook, self.labels(values)
        return {name: one and codebook[name].kind.shown(one, text) for name, one in labels.items()}

    def are_whole(self, gold: pd.Series) -> pd.Series:
        """Whether each row has a value for every variable that has gold and applies to it."""
        applies = self._study.codebook.applies

        def is_whole(value: str) -> bool:
            labels = self.labels([value])
            return all(labels[name] or applies(name, labels) is False for name in self.names)

        return gold.isin([value for value in gold.unique() if value and is_whole(value)])

    def report(self) -> None:
        for view in self._views:
            about = f"{view.name}: " if view.name else ""
            if ties := self._ties[view.name]:
                note(about + tie_note(ties, view.task))
            unsaid = view.task.kind.blank and not view.settings.data.blank_gold
            if unsaid and (blanks := self._blanks[view.name]):
                rows = counted(blanks, "rows have", "row has")
                note(
                    f"{about}{rows} a blank gold cell, which counts as uncoded. If a "
                    "blank means that no label applies, set data.blank_gold: none."
                )
