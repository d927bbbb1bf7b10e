"""Scoring predicted labels against gold ones.

Rows are matched by index. Rows without a gold label are ignored; rows with one but no prediction
are left out of every score and counted as missing.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from poliprompt.errors import InputError, suggest
from poliprompt.stats.bootstrap import bootstrap, cells_of, sum_by
from poliprompt.stats.columns import (
    Flags,
    Floats,
    Ints,
    Labels,
    aligned,
    as_series,
    distinct,
    encode,
    in_order,
    positive_numbers,
    task_of,
)
from poliprompt.stats.label_sets import as_labels, holds_sets
from poliprompt.stats.metrics import (
    PER_CLASS,
    Classes,
    Confusion,
    KindScorer,
    Matches,
    SetConfusion,
    StepConfusion,
)
from poliprompt.stats.number_scores import NumberErrors
from poliprompt.stats.passage_scores import Overlaps
from poliprompt.stats.probabilities import check_probabilities
from poliprompt.stats.scorecard import Comparison, Scores
from poliprompt.tasks.single import Single
from poliprompt.tasks.task import Task

_MOST_GROUPS = 200
_SCORERS: dict[str, Callable[..., KindScorer]] = {  # by the name that a kind gives
    "matches": Matches,
    "classes": Confusion,
    "sets": SetConfusion,
    "steps": StepConfusion,
    "numbers": NumberErrors,
    "passages": Overlaps,
}


class _Rows:
    """Gold labels and one or more sets of predictions, as aligned codes."""

    def __init__(
        self, gold: Labels, runs: list[Labels], task: Task | None, weights: pd.Series | None
    ) -> None:
        several = any(map(holds_sets, [gold, *runs]))
        gold = as_series(as_labels(gold, task))
        self.index = gold.index
        columns = [
            gold,
            *(aligned(as_labels(run, task), self.index, "predictions") for run in runs),
        ]
        self.task = task or task_of(columns, several)
        (self.gold, *self.runs), self.labels = encode(columns, self.task)
        self.kind = self.task.kind if self.task else Single
        self.missing = [(self.gold >= 0) & (run < 0) for run in self.runs]
        self.scored: Flags = (self.gold >= 0) & ~np.any(self.missing, axis=0)
        self.weighted = weights is not None
        self.weights = np.ones(len(gold))
        if weights is not None:
            self.weights = positive_numbers(weights, self.index, self.scored, "weights")

    def require_some(self) -> None:
        if not self.scored.any():
            raise InputError("No row has both a gold label and a prediction: nothing to score.")

    def cells(self, rows: Flags | Ints) -> tuple[Ints, list[KindScorer]]:
        gold, runs = self.gold[rows], [run[rows] for run in self.runs]
        cell, row = cells_of(gold, *runs)
        scorer = _SCORERS[self.kind.scorer]
        return cell, [scorer(gold[row], run[row], self.labels, self.task) for run in runs]


def evaluate(
    predicted: Labels,
    gold: Labels,
    task: Task | None = None,
    probabilities: pd.DataFrame | None = None,
    weights: pd.Series | None = None,
    by: pd.Series | None = None,
    seed: int = 0,
) -> Scores:
    """All scores, with bootstrap intervals. An ordinal scale, numbers and quotes need `task`.

    Multi-label data is `a|b`, lists, or a DataFrame with a column of 0 and 1 for each label.
    `probabilities` has a column for each label, `weights` are one over each row's sampling
    probability, and `by` breaks the scores down by group.
    """
    rows = _Rows(gold, [predicted], task, weights)
    rows.require_some()
    scores = _scores(rows, np.ones(len(rows.index), dtype=bool), seed)
    if probabilities is not None:
        table = aligned(probabilities, rows.index, "probabilities")[rows.scored]
        classes = Classes.of(rows.labels, rows.task)
        truth = classes.held[rows.gold[rows.scored]]
        if found := check_probabilities(table, truth, rows.weights[rows.scored], classes, seed):
            per_class, auc = scores.per_class.join(found[0]), float(found[0]["auc"].mean())
            scores = replace(scores, per_class=per_class, auc=auc, calibration=found[1])
    if by is not None:
        scores = replace(scores, groups=_groups(rows, aligned(by, rows.index, "groups"), seed))
    return scores


def score(
    metric: str,
    predicted: pd.Series,
    gold: pd.Series,
    task: Task | None = None,
    weights: pd.Series | None = None,
) -> float:
    """One score, such as `macro_f1`, `accuracy`, `f1:CLASS` or `weighted_kappa`; NaN if no rows."""
    once = np.ones((1, len(gold)))
    return float(score_resamples(metric, predicted, gold, task, once, weights)[0])


def score_resamples(
    metric: str,
    predicted: pd.Series,
    gold: pd.Series,
    task: Task | None,
    resamples: Floats,
    weights: pd.Series | None = None,
) -> Floats:
    """The score on each resample. `resamples` has a column for each row of `gold`."""
    rows = _Rows(gold, [predicted], task, weights)
    if not rows.scored.any():
        return np.full(len(resamples), np.nan)
    cell, (scorer,) = rows.cells(rows.scored)
    counts = resamples[:, rows.scored] * rows.weights[rows.scored]
    found = _flat(scorer, sum_by(counts, cell, cell.max() + 1))
    if metric not in found:
        hint = "It needs type: ordinal." if metric == "weighted_kappa" else suggest(metric, found)
        raise InputError(f"This task has no score {metric!r}. {hint}")
    return found[metric]


def compare(
    a: Labels,
    b: Labels,
    gold: Labels,
    task: Task | None = None,
    weights: pd.Series | None = None,
    seed: int = 0,
) -> Comparison:
    """Two sets of predictions on the rows that both labelled, with paired intervals."""
    rows = _Rows(gold, [a, b], task, weights)
    rows.require_some()
    cell, pair = rows.cells(rows.scored)

    def both(counts: Floats) -> dict[str, Floats]:
        first, second = (_flat(side, counts) for side in pair)
        return {
            name: np.stack([first[name], second[name], first[name] - second[name]], axis=1)
            for name in first
            if not name.startswith(("precision:", "recall:"))
        }

    found, ends = bootstrap(both, cell, rows.weights[rows.scored], seed, cost=2)
    lines = {name: [*values, *ends[name][:, 2]] for name, values in found.items()}
    table = pd.DataFrame(lines, index=["a", "b", "difference", "low", "high"]).T
    return Comparison(len(cell), int(rows.missing[0].sum()), int(rows.missing[1].sum()), table)


class Breakdown:
    """The main scores of one set of predictions on parts of the rows, which are read only once."""

    def __init__(
        self,
        predicted: pd.Series,
        gold: pd.Series,
        task: Task,
        weights: pd.Series | None,
        seed: int,
    ) -> None:
        self._rows, self._seed = _Rows(gold, [predicted], task, weights), seed

    def line(self, without: pd.Series | None = None) -> dict[str, float]:
        among = self._rows.gold >= 0
        return _line(self._rows, among if without is None else ~without.to_numpy(), self._seed)

    def by(self, groups: pd.Series) -> pd.DataFrame:
        return _groups(self._rows, groups, self._seed)


def _flat(scorer: KindScorer, counts: Floats) -> dict[str, Floats]:
    found = scorer.scores(counts)
    return {name: values for name, values in found.items() if name not in PER_CLASS} | {
        f"{name}:{label}": found[name][:, at]
        for name in PER_CLASS
        for at, label in enumerate(scorer.classes)
    }


def _scores(rows: _Rows, among: Flags, seed: int) -> Scores:
    chosen = np.flatnonzero(rows.scored & among)
    cell, (scorer,) = rows.cells(chosen)
    weights = rows.weights[chosen] / rows.weights[chosen].mean()
    found, ends = bootstrap(scorer.scores, cell, weights, seed)
    counts, weighed = np.bincount(cell).astype(float), np.bincount(cell, weights).astype(float)
    per_class, matrix = scorer.tables(counts, weighed, found, ends)
    overall = [name for name in found if name not in PER_CLASS]
    return Scores(
        n=len(cell),
        missing=int((rows.missing[0] & among).sum()),
        metrics={name: float(found[name]) for name in overall},
        intervals={name: (float(ends[name][0]), float(ends[name][1])) for name in overall},
        per_class=per_class,
        confusion=matrix,
        weighted=rows.weighted,
    )


def _line(rows: _Rows, among: Flags, seed: int) -> dict[str, float]:
    line: dict[str, float] = {"n": int((among & rows.scored).sum())}
    line["missing"] = int((among & rows.missing[0]).sum())
    if line["n"]:
        scores = _scores(rows, among, seed)
        for metric in rows.kind.group_scores:
            line[metric] = scores.metrics[metric]
            line[f"{metric}_low"], line[f"{metric}_high"] = scores.intervals[metric]
    return line


def _groups(rows: _Rows, by: pd.Series, seed: int) -> pd.DataFrame:
    """The main scores in each group. A number with many values, such as length, is cut in four."""
    codes, names = distinct(by if (rows.gold >= 0).all() else by.where(rows.gold >= 0))
    order = in_order(names)
    if len(names) > 50 and pd.to_numeric(pd.Series(names), errors="coerce").notna().all():
        numbers = np.array([*map(float, names), np.nan])[codes]
        quarters = pd.qcut(numbers, 4, duplicates="drop")
        codes, names = quarters.codes, [str(quarter) for quarter in quarters.categories]
        order = names
    if len(names) > _MOST_GROUPS:
        raise InputError(f"{len(names):,} groups are too many. Use at most {_MOST_GROUPS}.")
    lines = {}
    for name, code in [*((name, names.index(name)) for name in order), ("(blank)", -1)]:
        among = (codes == code) & (rows.gold >= 0)
        if among.any():
            lines[name] = _line(rows, among, seed)
    return pd.DataFrame(list(lines.values()), index=pd.Index(list(lines), name=by.name))
