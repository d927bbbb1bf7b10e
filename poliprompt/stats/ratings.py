"""A wide or long table of codes, as one list of ratings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from poliprompt.errors import InputError, some
from poliprompt.stats.alternative_annotator import Distance
from poliprompt.stats.columns import Flags, Floats, Ints, column, distinct, encode, in_order
from poliprompt.stats.label_sets import as_groups, as_labels, implied_task
from poliprompt.stats.metrics import Classes
from poliprompt.stats.numbers import BLANKS, numbers_if_all
from poliprompt.stats.reliability import Level
from poliprompt.tasks.spelling import spelling
from poliprompt.tasks.task import Task

_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average", "summe", "gesamt")


@dataclass(frozen=True)
class Codes:
    """`ratings` has the columns `unit`, `coder` and `value`: places in the three lists."""

    ratings: pd.DataFrame
    ids: pd.Index
    coders: list[str]
    labels: list[str]
    numbers: Floats | None  # the labels' values, if they are numbers
    multi_task: Task | None = None  # if a code may hold several labels

    @property
    def names(self) -> list[str]:
        return list(self.multi_task.labels) if self.multi_task else self.labels

    def flags(self, labels: list[str]) -> Flags:
        """Which of the `names` each of these codes holds."""
        if self.multi_task:
            return Classes.of(labels, self.multi_task).held
        return np.array(labels)[:, None] == np.array(self.labels)

    def distance(self, level: Level) -> Distance:
        """A mismatch, the squared gap on a scale, or Jaccard's distance between sets."""
        scale = np.arange(len(self.labels), dtype=float) if self.numbers is None else self.numbers
        held = self.flags(self.labels if self.multi_task else self.labels[:1])

        def between(a: Ints, b: Ints) -> Floats:
            found: Floats = 1.0 * (a != b) if level == "nominal" else (scale[a] - scale[b]) ** 2
            if self.multi_task:
                found = (held[a] ^ held[b]).sum(axis=1) / (held[a] | held[b]).sum(axis=1).clip(1)
            return found

        return between


def from_labels(table: pd.DataFrame, task: Task) -> Codes:
    """A column for each coder, with the task's own labels, or "" for none.

    A kind with groups but no list of values, such as quotes, is compared by its labels' groups.
    """
    kind, given = task.kind, table.fillna("").to_numpy(object)
    unit, coder = np.nonzero(given != "")
    values, multi_task = pd.Series(given[unit, coder], dtype="str"), None
    labels = kind.in_order(values.unique())
    if kind.groups and not (kind.values or kind.numeric):
        sets = as_groups(labels, kind)
        values, labels = values.map(sets), sorted(set(sets.values()))
        multi_task = Task("Which?", kind.names, "multi") if kind.names[1:] else None
    ratings = {"unit": unit, "coder": coder, "value": pd.Index(labels).get_indexer(values)}
    numbers = np.array(labels, float) if kind.numeric else None
    return Codes(pd.DataFrame(ratings), table.index, list(table), labels, numbers, multi_task)


def from_wide(
    table: pd.DataFrame, id: str, coders: Sequence[str]
) -> tuple[pd.DataFrame, pd.Index, list[str]]:
    ids = pd.Index(table[id]) if id in table else table.index
    if (twice := ids.duplicated() & ids.notna() & (ids != "")).any():
        raise InputError(
            f"These ids are on several rows: {some(ids[twice].unique())}. If the table has a row "
            "for each rating, name its columns with --coder and --value."
        )
    if len(ids) and str(ids[-1]).strip(" :").casefold() in _SUMMARIES:
        raise InputError(f"The last row, {ids[-1]!r}, would pass for a text's codes. Delete it.")
    columns = [as_labels(column(table, name)).astype("str") for name in coders]
    values = pd.concat(columns, ignore_index=True)
    coder, unit = np.divmod(np.arange(len(values)), max(len(ids), 1))
    return (
        pd.DataFrame({"unit": unit, "coder": coder, "value": values}),
        ids,
        list(map(str, coders)),
    )


def from_long(
    table: pd.DataFrame, id: str, coder: str, value: str, coders: Sequence[str]
) -> tuple[pd.DataFrame, pd.Index, list[str]]:
    table = table.assign(**{value: as_labels(column(table, value))})
    table = table[distinct(table[value])[0] >= 0]
    if coders:
        table = table[column(table, coder).astype("str").str.strip().isin(coders)]
    (unit, ids), (who, names) = distinct(column(table, id)), distinct(column(table, coder))
    if absent := [name for name in coders if name not in names]:
        raise InputError(f"The column {coder!r} has no ratings by {some(absent)}.")
    if (blank := (unit < 0) | (who < 0)).any():
        raise InputError(f"{blank.sum():,} ratings have no {id!r} or no {coder!r}. Fill them in.")
    ratings = pd.DataFrame({"unit": unit, "coder": who, "value": table[value].astype("str").array})
    return ratings, pd.Index(ids, name=id), names


def read_values(
    ratings: pd.DataFrame, ids: pd.Index, coders: list[str], level: Level, labels: Sequence[object]
) -> Codes:
    """The ratings with their values as places on the scale, and without the missing ones."""
    values = ratings["value"]
    words = [name for name in distinct(values)[1] if name not in BLANKS]
    task = Task("Which?", labels) if labels else None
    multi_task = None if task and all(map(task.kind.parse, words)) else implied_task(words)
    if multi_task:
        if level != "nominal":
            raise InputError("Codes such as `a|b` hold several labels. Use the nominal level.")
        task = multi_task = Task("Which?", labels, "multi") if labels else multi_task
    numeric = not multi_task and _numbers(list(task.labels) if task else words) is not None
    if numeric or task:
        values = values.mask(values.isin([n for n in BLANKS if not (task and task.kind.parse(n))]))
    (codes,), names = encode([values], task)
    numbers = _numbers(names) if numeric and not (task and level == "ordinal") else None
    if numbers is not None and not task and level != "nominal":
        # In order of value, and a scale of steps has no gaps.
        scale = np.unique(numbers)
        if level == "ordinal" and len(scale) and (scale % 1 == 0).all() and np.ptp(scale) <= 100:
            scale = np.arange(scale[0], scale[-1] + 1)
        codes = np.append(np.searchsorted(scale, numbers), -1)[codes]
        numbers, names = scale, [f"{number:.15g}" for number in scale]
    elif numbers is not None and not task:
        names = list(map(spelling, names))
    if level != "nominal" and not numeric and (not task or level == "ratio"):
        texts = [name for name in in_order(names) if _numbers([name]) is None][:30]
        how = "Give the labels from low to high with --labels, " * (level != "ratio")
        raise InputError(
            f"The {level} level needs numbers, but some ratings are words: {some(texts)}. "
            f"{how or 'Use numbers, '}or name the coders' columns with --coders."
        )
    if level == "ratio" and numbers is not None and (numbers < 0).any():
        raise InputError("The ratio level needs ratings of 0 or more. Use the interval level.")
    ratings = ratings.assign(value=codes)[codes >= 0].drop_duplicates()
    if (twice := ratings.duplicated(["unit", "coder"])).any():
        clashes = [f"{coders[who]} on {ids[unit]}" for unit, who, _ in ratings[twice].to_numpy()]
        raise InputError(f"A coder gave one text two codes: {some(clashes)}. Keep one of them.")
    return Codes(ratings, ids, coders, names, numbers, multi_task)


def _numbers(names: list[str]) -> Floats | None:
    numbers = numbers_if_all(pd.Series(names, dtype="str"))
    return None if numbers is None or np.isnan(numbers).any() else numbers
