"""Columns of context, put into the texts that they describe and taken out again."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from poliprompt.data.matching import on_texts
from poliprompt.errors import InputError
from poliprompt.tables import as_column, as_texts, find_column
from poliprompt.tasks.item import HEADING_MARK, bodies, context_of, item_key, with_context
from poliprompt.tasks.task import Task

_PLACEHOLDER = re.compile(r"\{\{-?\s*(?:row\.)?([^\W\d][\w .-]*?)\s*(?:\|[^{}]*)?-?\}\}")


def clean_texts(texts: pd.Series) -> pd.Series:
    """Texts without what a file format adds, so that each format gives the same keys."""
    plain = texts.astype("str").fillna("").str.replace("\r\n", "\n", regex=False).str.strip()
    return plain if plain.str.isascii().all() else plain.str.normalize("NFC")


def join_context(texts: pd.Series, context: pd.DataFrame) -> pd.Series:
    """Clean texts with the context on their rows, whose cells are strings."""
    if context.empty:
        return texts
    names = list(context)
    rows = zip(*(clean_texts(context[name]).tolist() for name in names), strict=True)
    joined = [
        with_context(text, dict(zip(names, row, strict=True)))
        for text, row in zip(texts.tolist(), rows, strict=True)
    ]
    return pd.Series(joined, texts.index, "str", texts.name)


def split_context(texts: pd.Series) -> tuple[pd.Series, pd.DataFrame]:
    """The bodies, and a column for each name of context that any of the texts has."""
    listed = texts.tolist()
    context = pd.DataFrame(list(map(context_of, listed)), texts.index, dtype="str").fillna("")
    return pd.Series(bodies(listed), texts.index, "str", texts.name), context


def texts_in_context(texts: Iterable[Any], context: pd.DataFrame | None) -> pd.Series:
    """A caller's texts, clean and with their context."""
    column = as_column(texts)
    cells = matched_context(column.index, context, by_index=isinstance(texts, pd.Series))
    return join_context(clean_texts(as_texts(column)), cells)


def matched_context(index: pd.Index, context: pd.DataFrame | None, by_index: bool) -> pd.DataFrame:
    """A caller's context as strings on the texts' `index`. It is matched by that, or by order."""
    if context is None:
        return pd.DataFrame(index=index)
    if not isinstance(context, pd.DataFrame):
        raise InputError('context is a DataFrame on the texts\' index, such as table[["speaker"]].')
    names = [str(name).strip() for name in context]
    if "" in names or len(set(names)) < len(names):
        raise InputError("Give each column of context a name of its own.")
    return on_texts(context, index, by_index, "context").set_axis(names, axis=1).apply(as_texts)


def are_among(table: pd.DataFrame, keys: Collection[str]) -> np.ndarray:
    """Whether `keys` holds each row's `key`, or that of its words, as a trained model's do."""
    found = np.array([key in keys for key in table.key.tolist()], bool)
    if keys and table.text.str.startswith(HEADING_MARK).any():
        found |= [item_key(body) in keys for body in bodies(table.text.tolist())]
    return found


def placeholders(task: Task) -> list[str]:
    """The names that the task's wording has in double braces, as if it were a template."""
    wording = [task.question, task.instructions, *task.definitions.values()]
    return [name for part in wording for name in _PLACEHOLDER.findall(part)]


def refuse_placeholders(task: Task, columns: Collection[str]) -> None:
    """Braces around anything but one of these `columns` are plain text."""
    for name in placeholders(task):
        if column := find_column(name, columns):
            raise InputError(
                f"The task says {{{{ {name} }}}}, but its wording is the same for every text, and "
                f"nothing is filled in. To show each row's {column}, add it to data.context (in "
                f"Python: context=), and write plain words in the task, such as: the {column}"
            )
