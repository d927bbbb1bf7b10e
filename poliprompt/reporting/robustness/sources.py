"""The labels and codes from which each line of a robustness table is estimated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from poliprompt.errors import InputError
from poliprompt.reporting.audited_run import LabelSource
from poliprompt.runs import Run
from poliprompt.runs.finished_run import FinishedRun
from poliprompt.tasks.codebook import NOT_APPLICABLE


class KeptTables:
    """Each reading goes through all the data, so one serves a run and all its voters."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Path, str], pd.DataFrame] = {}

    def of(self, labelled: FinishedRun, voter: str = "", extra: Sequence[str] = ()) -> pd.DataFrame:
        """As a `LabelSource` gives it, with the `voter`'s labels if it votes on this variable."""
        where = (labelled.output, labelled.task.name)
        table = self._kept.get(where)
        if table is None or any(f"extra:{name}" not in table for name in extra):
            columns = ["model_label", "model_source", *labelled.voters]
            table = self._kept[where] = labelled.table(columns, extra, gold=True)
        labels = table[voter if voter in labelled.voters else "model_label"]
        return table.drop(columns=labelled.voters).assign(model_label=labels)

    def keep_only(self, run: Run) -> None:
        self._kept = {where: one for where, one in self._kept.items() if where[0] == run.output}


@dataclass(frozen=True)
class ChosenLabels(LabelSource):
    """A `voter`'s labels, or else the run's, with the audit of the run `audited`.

    Without an audit, the labels stand in for the codes, and only naive estimates mean anything.
    """

    tables: KeptTables
    voter: str = ""
    audited: Run | None = None

    def table(self, labelled: FinishedRun, extra: Sequence[str]) -> pd.DataFrame:
        return self.tables.of(labelled, self.voter, extra)

    def codes(self, labelled: FinishedRun, table: pd.DataFrame) -> pd.DataFrame:
        if not self.audited:
            labels = table.model_label[table.key != ""]
            codes = labels.fillna(NOT_APPLICABLE) if labelled.task.when else labels.dropna()
            return pd.DataFrame({"code": codes, "probability": 1.0, "stratum": ""})
        if self.audited.whole is labelled.run.whole:
            return super().codes(labelled, table)
        lender = FinishedRun(self.audited.whole, labelled.task.name)
        theirs = self.tables.of(lender)
        if set(lender.task.labels) != set(labelled.task.labels) or not theirs.key.equals(table.key):
            raise InputError(f"The audit of {lender.run.path} is of other rows or other labels.")
        return super().codes(lender, theirs)


@dataclass(frozen=True, kw_only=True)
class SampledLabels(ChosenLabels):
    """Only these `rows`, with a variation's `labels` by variable, or else with the run's."""

    rows: pd.Index
    labels: Mapping[str, pd.Series] | None = None

    def table(self, labelled: FinishedRun, extra: Sequence[str]) -> pd.DataFrame:
        table = super().table(labelled, extra).loc[self.rows]
        if self.labels is None:
            return table
        labels = self.labels[labelled.task.name]
        ruled_out = labels == NOT_APPLICABLE
        return table.assign(
            model_label=labels.mask(ruled_out), model_source=labels.where(ruled_out)
        )
