"""Shares and means: of all rows, in each group, or as differences between groups."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from poliprompt.errors import InputError, some, suggest
from poliprompt.stats.audited_rows import AuditedRows, When
from poliprompt.stats.columns import TRUTH, Floats, Ints, aligned, distinct, in_order
from poliprompt.stats.design import Design
from poliprompt.stats.estimates import Finding
from poliprompt.stats.label_columns import LabelColumn, LabelNames
from poliprompt.stats.numbers import numbers_if_all


def numeric_outcome(outcome: LabelColumn) -> None:
    if not outcome.labels and not outcome.measure.numbers:
        raise InputError(
            f"The outcome must be a number, and {outcome.measure.name or 'the variable'} has the "
            f"labels {some(outcome.measure.labels, 12)}. Name one, or give each a number: a scale."
        )


def refuse_restating(outcome: LabelColumn, explaining: Mapping[str, LabelColumn]) -> None:
    for name, one in explaining.items():
        if one.restates(outcome):
            raise InputError(
                f"{name!r} and the outcome are the same variable, so it cannot be a regressor or "
                "a group here. Use it with another variable, or with a column as the outcome."
            )


def span_of(y: Floats, outcome: LabelColumn | None) -> tuple[float, float]:
    """The lowest and the highest value that an outcome can have, or else that it has."""
    if outcome and outcome.labels:
        return 0, 1
    if outcome and (scale := outcome.measure.scale):
        return min(scale.values()), max(scale.values())
    if outcome and outcome.measure.range:
        return outcome.measure.range
    return (0, 1) if np.isin(y, [0, 1]).all() else (y.min(), y.max())


def _unless_alone(clusters: Ints, groups: Ints) -> Ints:
    """A group of one cluster, such as a party's one manifesto, speaks for that cluster's rows."""
    alone = pd.Series(clusters).groupby(groups).transform("nunique").to_numpy() == 1
    return np.where(alone, clusters.max() + 1 + np.arange(len(clusters)), clusters)


class Shares:
    """`outcomes` by their names in the result. `by` is a column, or a name that means labels."""

    def __init__(
        self,
        names: LabelNames,
        outcomes: Mapping[str, LabelColumn],
        probability: pd.Series | float | None,
        by: Any = None,
        cluster: Any = None,
        when: When | None = None,
        prefixed: bool = False,
    ) -> None:
        self.prefixed = prefixed  # a group's term begins with its outcome's name
        index = next(iter(outcomes.values())).measure.pair[0].index
        column = None if by is None or isinstance(by, str) else aligned(by, index, "groups")
        self.by = (by or "") if column is None else str(column.name or "group")
        label = names.beside(self.by, column) if self.by else None
        if self.by and not label and column is None:
            raise InputError(f"There is no label {by!r} to group by. {suggest(by, names.every)}")
        self.outcomes, self.labels = outcomes, {self.by: label} if label else {}
        for outcome in outcomes.values():
            numeric_outcome(outcome)
            refuse_restating(outcome, self.labels)
        everyone = np.zeros(len(index), dtype=np.intp)
        codes, groups = (everyone, [""]) if label or column is None else distinct(column)
        clusters = None if cluster is None else distinct(aligned(cluster, index, "clusters"))[0]
        kept = (codes >= 0) & (True if clusters is None else clusters >= 0)
        used = [*outcomes.values(), *self.labels.values()]
        self.rows = AuditedRows(names, used, kept, probability, when)
        self.clusters = None if clusters is None else _unless_alone(clusters[kept], codes[kept])
        self.facts = {} if cluster is None else {"Clusters": getattr(cluster, "name", "") or "yes"}
        self.group = self._by_label(label) if label else self._by_column(codes, groups)
        if len(groups := self.group.categories) > max(2, len(self.rows.stack.audit) // 2):
            raise InputError(f"There are {len(groups):,} groups: each needs several audited rows.")
        # Groups such as 1 and 0, or yes and no, do not say what they are groups of.
        bare = all(name.casefold() in TRUTH for name in map(str, groups))
        self._bare = bool(self.by) and (bare or numbers_if_all(pd.Series(groups)) is not None)
        self._printed: dict[str, str] = {}

    def _term(self, outcome: str, *groups: str) -> str:
        """Of one group, or of the difference between two."""
        start = f"{outcome}: " * self.prefixed
        term = start + " - ".join(groups)
        if self._bare:
            self._printed[term] = start + " - ".join(f"{self.by}={group}" for group in groups)
        return term

    def _by_column(self, codes: Ints, groups: list[str]) -> pd.Categorical:
        every = pd.Categorical.from_codes(self.rows.of_data(codes), groups)
        return every.reorder_categories(in_order(groups)).remove_unused_categories()

    def _by_label(self, label: LabelColumn) -> pd.Categorical:
        values = self.rows.of_labels(replace(label, as_groups=True))
        every = pd.Categorical(values).remove_unused_categories()
        return every.rename_categories({0: f"not {self.by}", 1: self.by} if label.labels else {})

    def levels(self) -> Finding:
        """Each outcome's share or mean, in each group."""
        terms: list[str] = []

        def designs() -> Iterator[Design]:
            for name, design in self._designs(np.ones((len(self.group), 1))):
                for group in self.group.categories:
                    terms.append(self._term(name, group) if group else name)
                    counted = design.counted & (self.group == group)
                    yield replace(design, terms=terms[-1:], counted=counted)

        several = len(self.outcomes) > 1
        return self._finding(self._subject.capitalize() + "s" * several, designs(), terms)

    def differences(self, reference: object = None) -> Finding:
        """Each group less the `reference` group (default: the first)."""
        groups = list(self.group.categories)
        base = groups[0] if reference is None else str(reference)
        if len(groups) < 2:
            raise InputError("There is one group, and a difference needs two or more.")
        if base not in groups:
            raise InputError(f"There is no group {base!r}. The groups are {some(groups, 30)}.")
        others = [name for name in groups if name != base]
        x = np.column_stack([np.ones(len(self.group)), *(self.group == name for name in others)])
        designs = (
            replace(
                design,
                terms=[self._term(name, other, base) for other in others],
                labelled=bool(self.labels),
                bounds=(-np.ptp(design.bounds), np.ptp(design.bounds)),
            )
            for name, design in self._designs(x)
        )
        subject = f"{self._subject}s" if len(self.outcomes) > 1 else f"the {self._subject}"
        return replace(self._finding(f"Differences in {subject}", designs, []), differences=True)

    @property
    def _subject(self) -> str:
        return "share" if all(one.labels for one in self.outcomes.values()) else "mean"

    def _designs(self, x: Floats) -> Iterator[tuple[str, Design]]:
        for name, outcome in self.outcomes.items():
            y = self.rows.of_labels(outcome)
            span = span_of(y, outcome)
            design = Design(self.rows.stack, x, y, self.rows.counted, [], clusters=self.clusters)
            yield name, replace(design, span=span, bounds=span)

    def _finding(self, title: str, designs: Iterator[Design], levels: list[str]) -> Finding:
        only = next(iter(self.outcomes)) if len(self.outcomes) == 1 else ""
        self._printed = {}  # filled as the designs are made
        return self.rows.finding(
            title + f" of {only!r}" * (only not in ("", "mean")) + f" by {self.by}" * bool(self.by),
            designs,
            outcome=only or title,
            labels=[*self.outcomes, *self.labels],
            levels=levels,
            facts=self.facts,
            printed_as=self._printed,
        )
