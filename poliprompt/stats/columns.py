"""Columns as people pass them, turned into aligned arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from poliprompt.errors import InputError, some, suggest
from poliprompt.stats.label_sets import implied_task
from poliprompt.tasks.spelling import loose_spelling, spelling
from poliprompt.tasks.task import Task

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]
Labels: TypeAlias = pd.Series | pd.DataFrame
TRUTH = {"true": "1", "yes": "1", "1": "1", "false": "0", "no": "0", "0": "0"}


def as_series(values: Any) -> pd.Series:
    return values if isinstance(values, pd.Series) else pd.Series(values)


def aligned(values: Any, index: pd.Index, what: str) -> Any:
    """A Series or DataFrame on `index`. Rows are matched by id, and a plain list by position."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        if np.ndim(values) and len(values) != len(index):
            raise InputError(f"There are {len(index):,} rows but {len(values):,} {what}.")
        return pd.Series(values, index=index)
    if values.index.equals(index):
        return values
    if not values.index.is_unique:
        twice = values.index[values.index.duplicated()].unique()
        raise InputError(f"The {what} cannot be matched to rows: these ids repeat: {some(twice)}.")
    if len(values) and len(index) and not index.isin(values.index).any():
        raise InputError(
            f"The {what} share no id with the other rows ({some(values.index[:2])} against "
            f"{some(index[:2])}). Give both the same index, of the same type."
        )
    return values.reindex(index)


def column(table: pd.DataFrame, name: str) -> pd.Series:
    if name not in table.columns:
        raise InputError(f"There is no column {name!r}. {suggest(name, map(str, table.columns))}")
    return table[name]


def distinct(values: pd.Series) -> tuple[Ints, list[str]]:
    """Each row's place in the list of distinct values, or -1 where it is missing or blank."""
    codes, found = pd.factorize(values)
    names = [str(value).strip().removesuffix(".0" * isinstance(value, float)) for value in found]
    place = {name: at for at, name in enumerate(filter(None, dict.fromkeys(names)))}
    return np.array([*(place.get(name, -1) for name in names), -1])[codes], list(place)


def encode(columns: Sequence[pd.Series], task: Task | None = None) -> tuple[list[Ints], list[str]]:
    """Columns of labels as places in one list of labels. `Yes ` is `yes`, and `3.0` is `3`."""
    coded = [distinct(values) for values in columns]
    typed = list(dict.fromkeys(name for _, names in coded for name in names))
    if task is None:
        declared = [list(map(str, getattr(one.dtype, "categories", ()))) for one in columns]
        exact = any(map(_has_look_alikes, [*declared, *(names for _, names in coded)]))
        keys = {name: (spelling if exact else loose_spelling)(name) for name in typed}
        if set(keys.values()) <= set(TRUTH):
            keys = {name: TRUTH[key] for name, key in keys.items()}
        first = {key: name for name, key in reversed(keys.items())}
        meant = {name: first[key] for name, key in keys.items()}
        labels = in_order(list(first.values()))
    else:
        meant = {name: task.kind.parse(name) or "" for name in typed}
        if unknown := [name for name in typed if not meant[name]]:
            raise InputError(
                f"These values are not labels: {some(unknown)}. "
                f"The labels are {task.kind.expects or some(task.labels, 30)}."
            )
        labels = task.kind.in_order(meant.values())
    place = {label: at for at, label in enumerate(labels)}
    lookups = [np.array([*(place[meant[name]] for name in names), -1]) for _, names in coded]
    return [lookup[codes] for lookup, (codes, _) in zip(lookups, coded, strict=True)], labels


def _has_look_alikes(names: list[str]) -> bool:
    """A column that holds both 1.1 and 1.10 means two labels by them."""
    return len(set(map(loose_spelling, names))) < len(set(map(spelling, names)))


def task_of(columns: Sequence[pd.Series], several: bool = False) -> Task | None:
    """The multi-label task that the values imply, if they do."""
    return implied_task((name for values in columns for name in distinct(values)[1]), several)


def in_order(names: list[str]) -> list[str]:
    """Sorted, by value if all are numbers."""
    try:
        return sorted(names, key=lambda name: float(spelling(name)))
    except ValueError:
        return sorted(names)


def holds(columns: Sequence[pd.Series], label: object) -> list[Floats]:
    """1 where a row's label is or includes `label`, 0 where not, and NaN where it is missing."""
    every = [*columns, pd.Series([label])]
    task = task_of(every)
    (*coded, wanted), labels = encode(every, task)
    name = labels[wanted[0]] if wanted[0] >= 0 else ""
    hit = [other == name or bool(task and name in task.kind.names_in(other)) for other in labels]
    found = [np.array([*hit, np.nan])[codes] for codes in coded]
    others = [other for other in labels if other != name]
    declared = any(label in getattr(values.dtype, "categories", ()) for values in columns)
    # A label that no row has is a slip, unless it is the other of two, or a declared category.
    if len(others) > 1 and not declared and not any((values == 1).any() for values in found):
        raise InputError(f"No row has the label {str(label)!r}. {suggest(str(label), others)}")
    return found


def on_scale(columns: Sequence[pd.Series], scale: Mapping[Any, float]) -> list[Floats]:
    """The number that `scale` gives each row's label, and NaN where the label is missing."""
    coded, _ = encode(columns, Task("Where on the scale?", list(scale)))
    return [np.array([*scale.values(), np.nan], dtype=float)[codes] for codes in coded]


def listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def positive_numbers(values: Any, index: pd.Index, needed: Flags, what: str) -> Floats:
    """Weights or probabilities, which must be above zero on the rows that are used."""
    given = aligned(values, index, what)
    numbers = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := needed & ~((numbers > 0) & np.isfinite(numbers))).any():
        raise InputError(f"The {what} must be numbers above 0. See rows {some(index[bad])}.")
    return numbers
