"""A variable as the model labelled it and as the coders of an audit did."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from poliprompt.errors import InputError, some
from poliprompt.stats.columns import (
    TRUTH,
    Floats,
    aligned,
    as_series,
    distinct,
    encode,
    holds,
    on_scale,
    task_of,
)
from poliprompt.stats.label_sets import FLAGS, as_labels, holds_sets
from poliprompt.stats.numbers import numbers_if_all
from poliprompt.tasks.multi import SEPARATOR
from poliprompt.tasks.spelling import loose_spelling

_MOST_STEPS = 101  # more distinct numbers are not labels


@dataclass(frozen=True)
class Measure:
    """`pair` is the model's labels and the coders', on the same rows."""

    name: str
    pair: list[pd.Series]
    scale: Mapping[Any, float] | None = None
    when: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the rows that it applies to
    range: tuple[float, float] | None = None

    @cached_property
    def several(self) -> bool:
        """Whether a row may have several labels."""
        return not self._continuous and task_of([*self.pair, pd.Series(self._declared)]) is not None

    @cached_property
    def _continuous(self) -> bool:
        return self.pair[0].dtype.kind == "f" and self.pair[0].nunique() > _MOST_STEPS

    @property
    def _declared(self) -> list[str]:
        return list(map(str, getattr(self.pair[0].dtype, "categories", ())))

    @cached_property
    def labels(self) -> list[str]:
        if self._continuous or self.range:
            return []
        seen = [*self._declared, *(name for side in self.pair for name in distinct(side)[1])]
        return list(dict.fromkeys(part.strip() for one in seen for part in one.split(SEPARATOR)))

    def label_named(self, typed: str) -> str | None:
        if typed in self.labels:
            return typed
        return next((n for n in self.labels if loose_spelling(n) == loose_spelling(typed)), None)

    def flags(self, labels: Sequence[str]) -> list[Floats]:
        """1 where a row has any of the labels, 0 where not, and NaN where it has no value."""
        each = [self._flags(label) for label in labels]
        return [np.max(side, axis=0) for side in zip(*each, strict=True)]

    def _flags(self, label: str) -> list[Floats]:
        """A code in another spelling must not count as the label's absence."""
        guess, truth = holds(self.pair, label)
        coded, labels = encode(self.pair, task_of(self.pair))
        ours, theirs = (
            {name for at in pd.unique(codes[codes >= 0]) for name in labels[at].split(SEPARATOR)}
            for codes in coded
        )
        ours |= set(self._declared)  # even if never given
        strange = sorted(theirs - ours - {label})
        never_confirmed = not (truth == 1).any() and (guess[truth == 0] == 1).sum() >= 5
        near = difflib.get_close_matches(label, strange, cutoff=0.9)
        slips = strange if never_confirmed else [name for name in near if name.isalpha()]
        if slips and label in ours and len(ours) > 1:
            raise InputError(
                f"The audit has codes that the model never gives: {some(slips)}. Spell them as the "
                f"model's labels: {some(sorted(ours), 30)}."
            )
        return [guess, truth]

    @cached_property
    def numbers(self) -> list[Floats] | None:
        """By the scale, or if the labels are numbers, or yes and no."""
        if self.scale:
            return on_scale(self.pair, self.scale)
        truths = [TRUTH.get(loose_spelling(name)) for name in self.labels]
        if truths and all(truths):
            return self.flags(["1"])
        guess, truth = (numbers_if_all(side.astype(object)) for side in self.pair)
        if guess is not None and truth is None and not self.labels:
            raise InputError("The model gave numbers, but some of the audit's codes are not.")
        return None if guess is None or truth is None else [guess, truth]

    def categories(self) -> list[pd.Categorical]:
        """The labels that some row has, in their declared order or else sorted."""
        if self.several:
            raise InputError(
                f"A row may have several labels of {self.name or 'this variable'}, so it has no "
                f"single value. Name the labels that you need: {some(self.labels, 12)}."
            )
        coded, labels = encode(self.pair)
        order = [name for name in dict.fromkeys([*self._declared, *labels]) if name in labels]
        return [pd.Categorical.from_codes(one, labels).reorder_categories(order) for one in coded]


def measures_of(predicted: Any, audited: Any) -> dict[str, Measure]:
    """One variable, which has no name, or several by the columns that both tables have."""
    if isinstance(predicted, Mapping) and all(np.ndim(one) for one in predicted.values()):
        predicted = pd.DataFrame({name: as_labels(one) for name, one in predicted.items()})
    elif not isinstance(predicted, pd.DataFrame) or _is_flag_table(predicted, audited):
        return {"": Measure("", _pair(predicted, audited))}
    if predicted.shape[1] == 1 and not isinstance(audited, pd.DataFrame | Mapping):
        audited = {predicted.columns[0]: audited}
    names = [name for name in predicted if name in getattr(audited, "keys", list)()]
    if not names:
        raise InputError(
            f"The predictions have the variables {some(predicted.columns)}. Give the audited "
            "codes as a table too, with columns of the same names."
        )
    return {str(name): Measure(str(name), _pair(predicted[name], audited[name])) for name in names}


def _is_flag_table(predicted: pd.DataFrame, audited: Any) -> bool:
    """One multi-label variable as 0/1 columns. A named 0/1 column is a variable like any other."""
    if predicted.shape[1] == 1:
        return isinstance(audited, pd.DataFrame) and not predicted.columns.equals(audited.columns)
    return all(set(distinct(predicted[name])[1]) <= FLAGS for name in predicted)


def _label_of(column: object) -> str:
    return loose_spelling(str(column).removeprefix("has_"))


def _refuse_uncoded_flags(predicted: pd.DataFrame, audited: pd.DataFrame) -> None:
    """In a 0/1 table a blank counts as 0, so a label that nobody coded must not pass for absent."""
    coded = audited.dropna(how="all").rename(columns=_label_of)
    whole = [n for n, one in coded.items() if one.notna().all() or not one.eq(0).any()]
    gaps = [name for name in map(_label_of, predicted) if name not in whole]
    if gaps:
        raise InputError(
            f"Some audited rows have no code for {some(gaps)}. Give each of them a 0 or a 1, or "
            "leave out those rows or columns."
        )


def _pair(predicted: Any, audited: Any) -> list[pd.Series]:
    if holds_sets(predicted) and all(isinstance(one, pd.DataFrame) for one in (predicted, audited)):
        _refuse_uncoded_flags(predicted, audited)
    predicted, audited = as_series(as_labels(predicted)), as_labels(audited)
    matched = aligned(audited, predicted.index, "audited codes")
    if isinstance(audited, pd.Series) and matched is not audited:
        coded = audited.index[distinct(audited)[0] >= 0]
        if len(lost := coded[~coded.isin(predicted.index)]):
            raise InputError(f"These audited rows are not among the predictions: {some(lost)}.")
    return [predicted, matched]
