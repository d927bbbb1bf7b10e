"""Which names in an estimate mean labels, and the columns that those give."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from poliprompt.errors import InputError, some, suggest
from poliprompt.stats.columns import distinct
from poliprompt.stats.label_sets import FLAGS
from poliprompt.stats.measures import Measure
from poliprompt.tasks.multi import SEPARATOR


@dataclass(frozen=True)
class LabelColumn:
    """Whether a row has any of some `labels` or, with none, a variable's own value."""

    measure: Measure
    labels: Sequence[str] = ()
    as_groups: bool = False  # its values keep their names, even if those are numbers or yes and no

    def pair(self) -> list[Any]:
        """By the model and by the coders: numbers if they can be, and otherwise categories."""
        if self.labels:
            return self.measure.flags(self.labels)
        return (None if self.as_groups else self.measure.numbers) or self.measure.categories()

    def or_label(self, name: str) -> "LabelColumn":
        """The label of that name, if this is a variable that has one: `relevant` may be both."""
        label = None if self.labels or self.measure.scale else self.measure.label_named(name)
        return LabelColumn(self.measure, [label]) if label else self

    def restates(self, other: "LabelColumn") -> bool:
        """Whether the one follows from the other, wholly or in part."""
        if self.measure is not other.measure:
            return False
        return not (self.measure.several and set(self.labels).isdisjoint(other.labels))


@dataclass(frozen=True)
class LabelNames:
    """A name is a variable, a label, or `VARIABLE_LABEL`. `first` settles a label that two have."""

    measures: Mapping[str, Measure]
    first: str | None = None

    def __post_init__(self) -> None:
        if self.first:
            self.variable(self.first)

    def variable(self, name: str | None = None) -> Measure:
        name = "" if name == "label" and "" in self.measures else name or self.first
        if not name and len(self.measures) > 1:
            raise InputError(f"Name one variable of {some(list(self.measures), 12)}.")
        if name and name not in self.measures:
            raise InputError(f"There is no variable {name!r}. {suggest(name, list(self.measures))}")
        return self.measures[name] if name else next(iter(self.measures.values()))

    def scaled(self, scale: Mapping[Any, float] | None) -> "LabelNames":
        """With the scale given to the variable whose labels it has."""
        if not scale:
            return self
        fitting = [
            one for one in self.measures.values() if any(one.label_named(str(n)) for n in scale)
        ]
        measure = fitting[0] if len(fitting) == 1 else self.variable()
        return LabelNames(
            {**self.measures, measure.name: replace(measure, scale=scale)}, self.first
        )

    def find(self, name: str) -> LabelColumn | None:
        if name and name in self.measures:
            return LabelColumn(self.measures[name])
        found = {
            key: LabelColumn(one, [label])
            for key, one in self.measures.items()
            if (label := one.label_named(name) or one.label_named(name.removeprefix(f"{key}_")))
        }
        if self.first in found:
            return found[self.first]
        if len(found) > 1:
            raise InputError(
                f"Several variables have the label {name!r}. Write "
                f"{' or '.join(f'{key}_{name}' for key in found)}."
            )
        return next(iter(found.values()), None)

    def merged(self, typed: str | Sequence[object]) -> LabelColumn | None:
        """A name, or labels of one variable as a list, `attack + contrast` or `attack|contrast`."""
        if isinstance(typed, str) and (whole := self.find(typed.strip())):
            return whole.or_label(typed.strip())
        found = [(one := self.find(name)) and one.or_label(name) for name in _parts(typed)]
        parts = [one for one in found if one and one.labels]
        if not parts or len(parts) < len(found):
            return None
        if any(one.measure is not parts[0].measure for one in parts):
            raise InputError(f"Only labels of one variable can be merged, and {typed!r} has more.")
        return LabelColumn(parts[0].measure, [one.labels[0] for one in parts])

    def outcome(self, label: object, strict: bool = False) -> LabelColumn:
        """As `merged`, or the variable for None. Unless `strict`, a label may be in no row."""
        if label is None:
            return LabelColumn(self.variable())
        typed = list(label) if isinstance(label, list | tuple | set) else str(label)
        if found := self.merged(typed):
            return found
        names = _parts(typed)
        if not strict and (self.first or len(self.measures) == 1):
            return LabelColumn(self.variable(), names)
        unknown = next((name for name in names if not self.find(name)), names[0])
        raise InputError(f"There is no label {unknown!r}. {suggest(unknown, self.every)}")

    @property
    def every(self) -> list[str]:
        return [name for key, one in self.measures.items() for name in (key, *one.labels) if name]

    def unknown(self, name: str, columns: Iterable[object]) -> InputError:
        advice = suggest(name, [*map(str, columns), *self.every])
        return InputError(f"There is no column or label {name!r}. {advice}")

    def beside(self, name: str, values: pd.Series | None) -> LabelColumn | None:
        """What a name means beside the data, whose column of that name is `values`.

        The column wins over a label of its name, unless it marks that label with 0 and 1. And a
        copy of the model's labels is those labels, whatever it is called.
        """
        if name and name in self.measures:
            return LabelColumn(self.measures[name])
        codes, held = (np.zeros(0, int), []) if values is None else distinct(values)
        if values is None and (found := self.find(name)):
            return found
        flags = name in self.every and set(held) <= FLAGS
        if flags and (found := self.find(name)) and _marks(found, codes, held):
            return found
        for one in self.measures.values():
            if name in (f"p_{label}" for label in one.labels):
                raise InputError(
                    f"{name!r} follows from the model's answers, and the audit has no value for "
                    "it, so it cannot be a regressor or a group. Use the label itself."
                )
            aliases = ["label", "model_label", *(side.name for side in one.pair)]
            if not one.name and name in aliases and (set(held) <= set(one.labels) or one.numbers):
                return LabelColumn(one)
            if len(held) > 1 and (copy := _copied(one, codes, held)):
                return copy
        return None


def _parts(typed: str | Sequence[object]) -> list[str]:
    parts = re.split(r"[+|]", typed) if isinstance(typed, str) else typed
    return [str(part).strip() for part in parts]


def _marks(label: LabelColumn, codes: Any, held: list[str]) -> bool:
    """Whether a column of 0 and 1 goes closely with the label, by the model or by the coders."""
    marked = pd.Series(np.array([*(name in ("1", "True") for name in held), np.nan])[codes])
    with np.errstate(all="ignore"):
        return any(marked.corr(pd.Series(side), min_periods=5) > 0.5 for side in label.pair())


def _copied(measure: Measure, codes: Any, held: list[str]) -> LabelColumn | None:
    if len(held) == 2 and set(held) <= FLAGS and measure.labels:
        marked = np.isin(codes, [at for at, name in enumerate(held) if name in ("1", "True")])
        own, names = distinct(measure.pair[0])
        inside, outside = (pd.unique(own[rows & (own >= 0)]) for rows in (marked, ~marked))
        if len(inside) and len(outside) and set(inside).isdisjoint(outside):
            return _as_flag(measure, [names[at] for at in inside], [names[at] for at in outside])
    elif len(held) == measure.pair[0].nunique():
        own, names = distinct(measure.pair[0])
        if names == held and np.array_equal(own, codes):
            return LabelColumn(measure)
    return None


def _as_flag(measure: Measure, inside: list[str], outside: list[str]) -> LabelColumn | None:
    """The labels that only the rows inside have, if each of those has one."""
    others = {part for name in outside for part in name.split(SEPARATOR)}
    own = [set(name.split(SEPARATOR)) - others for name in inside]
    return LabelColumn(measure, sorted(set().union(*own))) if all(own) else None
