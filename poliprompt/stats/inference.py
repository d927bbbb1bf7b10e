"""Shares, means, differences and regressions, corrected for the model's errors by a random audit.

`predicted` holds the model's label for every row, and `audited` a person's blind code for a
random sample of them. For several variables, both are tables with a column for each.
`probability` is each audited row's chance of being drawn; the default is equal chances.
`when` keeps to the rows with certain labels, such as `{"tone": ["contrast", "attack"]}`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from poliprompt.stats.audited_rows import When
from poliprompt.stats.columns import Labels, aligned, listed
from poliprompt.stats.estimates import Finding
from poliprompt.stats.label_columns import LabelColumn, LabelNames
from poliprompt.stats.measures import measures_of
from poliprompt.stats.regression import regression
from poliprompt.stats.shares import Shares


def share(
    predicted: Labels,
    audited: Labels,
    label: object,
    probability: pd.Series | float | None = None,
    *,
    by: pd.Series | str | None = None,
    cluster: pd.Series | None = None,
    when: When | None = None,
) -> Finding:
    """The share of rows that have `label`, or any of a list of labels; with `by`, in each group."""
    names = LabelNames(measures_of(predicted, audited))
    return Shares(
        names, named(names.outcome(label), label), probability, by, cluster, when
    ).levels()


def mean(
    predicted: Labels,
    audited: Labels,
    probability: pd.Series | float | None = None,
    *,
    variable: str | None = None,
    scale: Mapping[Any, float] | None = None,
    by: pd.Series | str | None = None,
    cluster: pd.Series | None = None,
    when: When | None = None,
) -> Finding:
    """The mean of a rating, or of the numbers that `scale` gives the labels."""
    names = LabelNames(measures_of(predicted, audited), variable).scaled(scale)
    return Shares(names, named(names.outcome(None)), probability, by, cluster, when).levels()


def difference(
    predicted: Labels,
    audited: Labels,
    label: object,
    by: pd.Series | str,
    probability: pd.Series | float | None = None,
    reference: object = None,
    *,
    cluster: pd.Series | None = None,
    when: When | None = None,
) -> Finding:
    """Each group's share of `label`, less that of the `reference` group (default: the first).

    `by` is a column, or the name of another variable or label. For a rating, `label` is None.
    """
    names = LabelNames(measures_of(predicted, audited))
    outcome = named(names.outcome(label), label)
    return Shares(names, outcome, probability, by, cluster, when).differences(reference)


def regress(
    formula: str,
    data: pd.DataFrame,
    predicted: Labels,
    audited: Labels,
    probability: pd.Series | float | None = None,
    *,
    model: Literal["linear", "logistic"] = "linear",
    fixed_effects: str | Sequence[str] = (),
    cluster: str | None = None,
    mean_by: str | Sequence[str] = (),
    scale: Mapping[Any, float] | None = None,
    when: When | None = None,
) -> Finding:
    """A regression on labels and columns of `data`: `attack ~ party`, or `spend ~ attack + party`.

    A label is 1 where a row has it. With `scale`, its variable is the number that this gives it.
    With `mean_by`, the outcome is the mean in each group of those columns, and each counts once.
    """
    names = LabelNames(measures_of(predicted, audited)).scaled(scale)
    return regression(
        formula,
        aligned(data, next(iter(names.measures.values())).pair[0].index, "regressors"),
        names,
        probability,
        model=model,
        fixed_effects=listed(fixed_effects),
        cluster=cluster,
        mean_by=listed(mean_by),
        when=when,
    )


def named(outcome: LabelColumn, typed: object = None) -> dict[str, LabelColumn]:
    """The outcome under the name that its term gets."""
    if len(outcome.labels) == 1 and not isinstance(typed, list | tuple | set | None):
        return {str(typed): outcome}
    return {" or ".join(outcome.labels) or outcome.measure.name or "mean": outcome}
