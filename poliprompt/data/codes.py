"""Human codes as they were typed, turned into the task's labels."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd

from poliprompt.display import counted
from poliprompt.errors import InputError, some, suggest
from poliprompt.progress import note
from poliprompt.tasks.item import body_of
from poliprompt.tasks.task import Task

UNSETTLED = "\x1funsettled"  # in place of a code whose label was split: neither a label nor a blank
_FLAG = Task("Does the label apply?", ["no", "yes"])


def to_labels(typed: pd.Series, task: Task, where: str) -> pd.Series:
    """Each code as the task spells it; "" where there is none. `where` is for the error."""
    if typed.dtype == object:
        typed = typed.map(lambda code: task.kind.parse(code) or str(code), na_action="ignore")
    codes = typed.astype("str").fillna("").str.strip()
    labels = {code: task.kind.parse(code) if code else "" for code in codes.unique()}
    if labels.get("NA", "") is None:  # how R writes a missing value
        labels["NA"] = ""
    if unknown := [code for code, label in labels.items() if label is None]:
        rows = some(codes.index[codes.isin(unknown)])
        raise InputError(
            f"{where} holds {some(unknown)}, which {task.kind.fault} "
            f"(at {rows}). {suggest(unknown[0], task.kind.names)}"
        )
    return codes if list(labels) == list(labels.values()) else codes.map(labels).astype("str")


def combine_columns(columns: pd.DataFrame, task: Task, where: str) -> pd.DataFrame:
    """One `label` per row, with its number of `coders` and whether they `tied`.

    The columns are one per coder or, in a multi-label task, a 0/1 column per label.
    """
    if columns.columns.has_duplicates:
        raise InputError(f"{where}: give each coder's column its own name.")
    flags = is_flag_table(columns, task)
    coded = pd.concat(
        [
            to_labels(columns[n], _FLAG if flags else task, f"{where}, column {n!r},")
            for n in columns
        ],
        axis=1,
        ignore_index=True,
    )
    names = [task.kind.parse(name) or "" for name in columns]

    def combined(row: tuple[str, ...]) -> tuple[str, int, bool]:
        codes = [code for code in row if code]
        if flags and codes:
            codes = [
                task.classes.join(n for n, code in zip(names, row, strict=True) if code == "yes")
            ]
        label, tied = task.kind.combine(codes)
        return label or "", len(codes), tied

    kinds = np.zeros(len(coded), np.intp)
    for name in coded:
        places, distinct = coded[name].factorize()
        kinds = pd.factorize(kinds * len(distinct) + places)[0]
    examples = coded[~pd.Index(kinds).duplicated()].itertuples(index=False, name=None)
    table = pd.DataFrame(list(map(combined, examples)), columns=["label", "coders", "tied"])
    return table.iloc[kinds].set_axis(columns.index)


def in_present_names(columns: pd.DataFrame, task: Task) -> pd.DataFrame:
    """Columns of the user's own table, read by `read_as`."""
    if not (read_as := task.read_as):
        return columns
    heirs = {str(name): read_as.heirs(str(name)) for name in columns}
    if not is_flag_table(pd.DataFrame(columns=[*chain(*heirs.values())]), task):
        return columns.map(cache(lambda cell: cell and (read_as.settled(cell) or UNSETTLED)))
    flags = pd.DataFrame({n: to_labels(columns[n], _FLAG, f"The column {n!r}") for n in heirs})
    unsettled = (flags[[name for name in heirs if heirs[name][1:]]] == "yes").any(axis=1)
    merged = {
        new: flags[[name for name in heirs if new in heirs[name]]].max(axis=1)  # yes > no > ""
        for new in chain(*heirs.values())
    }
    return pd.DataFrame(merged).mask(unsettled, UNSETTLED, axis=0)


def combine_copies(texts: Iterable[str], labels: Iterable[str], task: Task) -> dict[str, str]:
    """One label for each distinct text that has any. Its copies count as its coders."""
    codes = defaultdict(list)
    for text, label in zip(texts, labels, strict=True):
        if text and label:
            if not (code := task.kind.code(label, text)):
                raise InputError(f"{body_of(text)[:60]!r}: {task.kind.why_no_code(label, text)}")
            codes[text].append(code)
    agreed = {text: one for text in codes if (one := task.kind.combine(codes[text])[0])}
    if tied := [text for text in codes if text not in agreed]:
        note(f"The copies of these texts have tied codes, and count as uncoded: {some(tied)}.")
    return agreed


def tie_note(ties: int, task: Task) -> str:
    return f"The coders are tied on {counted(ties, 'rows')}; {task.kind.ties}."


def is_flag_table(columns: pd.DataFrame, task: Task) -> bool:
    return {task.kind.parse(name) for name in columns} == set(task.kind.independent)
