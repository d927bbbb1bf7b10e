"""Several labels a row, in the forms that people hold them: `a|b`, lists, or a 0/1 table."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from poliprompt.data.codes import combine_columns
from poliprompt.errors import InputError
from poliprompt.tasks.kind import Kind
from poliprompt.tasks.multi import NO_LABEL, SEPARATOR
from poliprompt.tasks.spelling import spelling
from poliprompt.tasks.task import Task

FLAGS = {"0", "1", "True", "False"}  # as a column that marks a label is spelled
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_NEEDS_NAMES = "Give rows of 0 and 1 as a DataFrame, with a column named for each label."


def implied_task(values: Iterable[str], several: bool = False) -> Task | None:
    """The multi-label task of these distinct values, if one holds `a|b` or they are `several`."""
    values = list(values)
    if not (several or any(SEPARATOR in value for value in values)):
        return None
    parts = [part.strip() for value in values for part in value.split(SEPARATOR)]
    names = {spelling(part): part for part in reversed(parts) if part}

    def joins_others(name: str) -> bool:
        pieces = re.split("[;,]", name)
        return len(pieces) > 1 and all(spelling(piece) in names for piece in pieces)

    labels = [name for key, name in names.items() if key != NO_LABEL and not joins_others(name)]
    return Task("Which apply?", sorted(labels), "multi") if len(labels) > 1 else None


def as_groups(labels: Iterable[str], kind: Kind) -> dict[str, str]:
    """Each label as `a|b`: the groups that it is in, such as the labels of its passages."""
    return {one: SEPARATOR.join(kind.groups_of(one)) or NO_LABEL for one in labels}


def group_counts(counts: pd.Series, kind: Kind) -> dict[str, float]:
    """From the labels' counts or shares, those of the kind's groups, or else of the labels."""
    found = dict.fromkeys(kind.groups, 0.0)
    for label, count in counts.items():
        for name in kind.groups_of(str(label)) if kind.groups else [str(label)]:
            found[name] = found.get(name, 0) + count
    return found


def holds_sets(values: Any) -> bool:
    """Whether the form alone, a table or a column of lists, says that a row has several labels."""
    if isinstance(values, pd.DataFrame):
        return values.shape[1] > 1
    if not isinstance(values, Iterable) or getattr(values, "dtype", object) != np.dtype(object):
        return False
    return any(issubclass(kind, _COLLECTIONS) for kind in set(map(type, values)))


def as_labels(values: Any, task: Task | None = None) -> Any:
    """A 0/1 table, or a column of lists, as a column of `a|b`. Anything else stays as it is."""
    if isinstance(values, np.ndarray) and values.ndim == 2:
        if not task or len(task.labels) != values.shape[1]:
            raise InputError(_NEEDS_NAMES)
        values = pd.DataFrame(values, columns=task.labels)
    if isinstance(values, pd.DataFrame):
        return _of_table(values) if holds_sets(values) else values.iloc[:, 0]
    if not holds_sets(values):
        return values
    return values.map(_joined) if isinstance(values, pd.Series) else list(map(_joined, values))


def _joined(value: Any) -> Any:
    if not isinstance(value, _COLLECTIONS):
        return value
    names = list(map(str, value))
    if len(set(names)) < len(names) and set(names) <= FLAGS:
        raise InputError(_NEEDS_NAMES)
    return SEPARATOR.join(names) or NO_LABEL


def _of_table(table: pd.DataFrame) -> pd.Series:
    names = list(map(str, table.columns))
    if all(name.startswith("has_") for name in names):  # as `export` names them
        names = [name.removeprefix("has_") for name in names]
    task = Task("Which apply?", names, "multi")
    where = "The table, which needs a column of 0 and 1 for each label"
    return combine_columns(table.set_axis(names, axis=1), task, where).label
