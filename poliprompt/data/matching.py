"""The one rule by which a caller's labels, context and groups find their texts."""

from typing import TypeVar

import pandas as pd

from poliprompt.display import counted
from poliprompt.errors import InputError

Given = TypeVar("Given", pd.Series, pd.DataFrame)


def on_texts(given: Given, index: pd.Index, by_index: bool, name: str) -> Given:
    """The argument `name`, on the texts' `index`.

    It is matched `by_index` if both came as pandas objects, and else by position.
    """
    if by_index and not given.index.equals(index):
        if not given.index.is_unique or not index.isin(given.index).all():
            raise InputError(
                f"{name}: its index does not match the texts'. Take both from one table, or pass "
                "the texts as a list to match them by position."
            )
        given = given.loc[index]
    if len(given) != len(index):
        texts = counted(len(index), "texts")
        raise InputError(f"{name} has {counted(len(given), 'rows')}, for {texts}.")
    return given.set_axis(index)
