"""One estimand, estimated from a run's labels, from a voter's, or from a variation's."""

from collections.abc import Mapping, Sequence

import pandas as pd

from poliprompt.errors import InputError, PoliPromptError
from poliprompt.reporting.audited_run import LabelSource
from poliprompt.reporting.inference import Estimand
from poliprompt.reporting.inference_results import Inference
from poliprompt.reporting.robustness.result import Version
from poliprompt.reporting.robustness.sources import ChosenLabels, KeptTables, SampledLabels
from poliprompt.runs import Run
from poliprompt.runs.finished_run import FinishedRun
from poliprompt.stats.estimate_table import NUMBERS
from poliprompt.tasks.codebook import NOT_APPLICABLE

FEWEST_VOTES = 0.9  # of the labelled rows; a voter that got only the hard ones is no version
Found = Mapping[str, Inference]


class VersionCollector:
    """The first version is the one with which the others' labels are compared."""

    def __init__(self, wanted: Estimand, runs: Sequence[Run]) -> None:
        self._wanted, self._first = wanted, runs[0]
        self._audited = [run for run in runs if run.folder.audit_design.exists()]
        self._tables = KeptTables()
        self._own: dict[str, pd.DataFrame] = {}  # the first version's labels
        self.all: list[Version] = []
        self.notes: dict[str, None] = {}
        self.title, self.levels = "", list[str]()

    def add_run(self, name: str, run: Run, voter: str = "") -> None:
        """Corrected by its own audit, or else by that of another run on the same rows."""
        cause = ""
        if not voter:
            self._tables.keep_only(run)
        for audited in [*sorted(self._audited, key=lambda one: one is not run), None]:
            try:
                found = self._wanted.of(run, ChosenLabels(self._tables, voter, audited))
                break
            except PoliPromptError as error:
                if not audited:
                    raise
                cause = cause or str(error)
        if not audited:
            cause = cause or "To correct the estimates too, code an audit: poliprompt audit RUN"
            self.notes[cause] = None
        elif audited is not run:
            self.notes[f"{run.path} is corrected by the audit of {audited.path}."] = None
        if not self.all:
            self.title = "; ".join(dict.fromkeys(one.finding.title for one in found.values()))
            self.levels = [
                _term(part, term, found) for part in found for term in found[part].printed_levels
            ]
        methods = ["naive", "corrected"] if audited else ["naive"]
        estimates = {method: _terms(found, method) for method in methods}
        labels = self._labels(run, ChosenLabels(self._tables, voter))
        self._own = self._own or labels
        same, missing = self._compared(labels)
        self.all.append(Version(name, "voter" if voter else "run", estimates, same, missing))

    def add_voters(self, run: Run, prefix: str) -> None:
        named = [FinishedRun(view).voters for view in self._variables(run)]
        own = _count(self._labels(run, ChosenLabels(self._tables)))
        for voter in dict.fromkeys(voter for voters in named for voter in voters):
            share = _count(self._labels(run, ChosenLabels(self._tables, voter))) / max(own, 1)
            if share < FEWEST_VOTES:
                self.notes[f"{voter} is left out: it voted on only {share:.0%} of the rows."] = None
            elif max(map(len, named)) > 1:
                self.add_run(prefix + voter, run, voter)

    def add_sample(self, rows: pd.Index) -> None:
        """The first run on the rows of the variations, which are to be compared with this."""
        try:
            self._add_sampled(
                f"{self.all[0].name}, on the sample", SampledLabels(self._tables, rows=rows)
            )
        except InputError as cause:
            raise InputError(
                f"{len(rows):,} rows are too few for this estimate. Raise --sample. {cause}"
            ) from None

    def add_variation(self, name: str, rows: pd.Index, labels: Mapping[str, pd.Series]) -> None:
        try:
            self._add_sampled(name, SampledLabels(self._tables, rows=rows, labels=labels))
        except InputError as cause:
            self.notes[f"'{name}' has no estimate. A larger --sample may give one. {cause}"] = None

    def _add_sampled(self, name: str, source: SampledLabels) -> None:
        estimates = {"naive": _terms(self._wanted.of(self._first, source), "naive")}
        compared = self._compared(self._labels(self._first, source))
        self.all.append(Version(name, "variation", estimates, *compared))

    def _variables(self, run: Run) -> list[Run]:
        return [run.variable(self._wanted.variable)] if self._wanted.variable else run.variables

    def _labels(self, run: Run, source: LabelSource) -> dict[str, pd.DataFrame]:
        """By variable: `key` and `label`, for the rows with a text."""
        tables = {}
        for view in self._variables(run):
            table = source.table(FinishedRun(view), ()).query("key != ''")
            label = table.model_label.mask(table.model_source == NOT_APPLICABLE, NOT_APPLICABLE)
            tables[view.name] = table[["key"]].assign(label=label)
        return tables

    def _compared(self, labels: Mapping[str, pd.DataFrame]) -> tuple[float, float]:
        same, every = [pd.Series(dtype=bool)], pd.concat(labels.values()).label
        for name in labels.keys() & self._own.keys():
            first = self._own[name].drop_duplicates("key")
            both = labels[name].merge(first, on="key").dropna()
            both = both[(both.label_x != NOT_APPLICABLE) | (both.label_y != NOT_APPLICABLE)]
            same.append(both.label_x == both.label_y)
        return float(pd.concat(same).mean()), float(every[every != NOT_APPLICABLE].isna().mean())


def _count(labels: Mapping[str, pd.DataFrame]) -> int:
    return sum(int(one.label[one.label != NOT_APPLICABLE].count()) for one in labels.values())


def _term(part: str, term: str, found: Found) -> str:
    return f"{part}: {term}" if len(found) > 1 else term


def _terms(found: Found, method: str) -> pd.DataFrame:
    """Of all formulas or variables, without the intercepts."""
    tables = []
    for part, one in found.items():
        terms = one.finding.printed(method)[NUMBERS]
        terms = terms.drop("Intercept", errors="ignore") if len(terms) > 1 else terms
        tables.append(terms.set_axis([_term(part, term, found) for term in terms.index]))
    return pd.concat(tables)
