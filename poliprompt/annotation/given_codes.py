"""The codes that a caller passes in Python, as each variable's pool."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from poliprompt.annotation.fitted import Pool
from poliprompt.data.codes import combine_columns, combine_copies, tie_note
from poliprompt.data.matching import on_texts
from poliprompt.errors import InputError, about_variable, some
from poliprompt.progress import note
from poliprompt.tasks.codebook import Codebook
from poliprompt.tasks.task import Task

Texts = Iterable[str | None]  # a Series keeps its index


def pools_of(
    texts: pd.Series, labels: Any, codebook: Codebook, needed: Collection[str], indexed: bool
) -> dict[str, Pool]:
    """The variables in `needed` must be among the labels. `indexed`: the texts came as a Series."""
    given, pools = by_variable(labels, codebook), dict.fromkeys(codebook, Pool())
    if lacking := [name for name in needed if name not in given]:
        raise InputError(
            f"The labels have no column for {some(lacking, 12)}. Leave one blank to give that "
            "variable no examples."
        )
    for name, own in given.items():
        with about_variable(name):
            pools[name] = Pool.of(_codes(texts, own, codebook[name], indexed))
    if not any(pool.texts for pool in pools.values()):
        raise InputError("None of the texts has a label.")
    return pools


def by_variable(given: Any, codebook: Codebook) -> dict[str, Any]:
    """What a caller gave for one task, or for each variable under its name."""
    if not codebook.named:
        return {"": given}
    if isinstance(given, pd.DataFrame):
        found = {name: given[name] for name in codebook if name in given}
    elif isinstance(given, Mapping):
        found = {codebook.pick(name).name: one for name, one in given.items()}
    else:
        found = dict.fromkeys(codebook, given) if len(codebook) == 1 else {}
    if not found:
        raise InputError(f"Pass a DataFrame with a column for each of {some(codebook, 12)}.")
    return found


def _codes(texts: pd.Series, labels: Any, task: Task, indexed: bool) -> dict[str, str]:
    if not isinstance(labels, pd.Series | pd.DataFrame):
        labels, indexed = pd.Series(list(labels), dtype=object), False
    labels = on_texts(labels, texts.index, indexed, "labels")
    columns = labels.to_frame("label") if isinstance(labels, pd.Series) else labels
    combined = combine_columns(columns, task, "The labels")
    if ties := int(combined.tied.sum()):
        note(tie_note(ties, task))
    return combine_copies(texts.tolist(), combined.label.tolist(), task)
