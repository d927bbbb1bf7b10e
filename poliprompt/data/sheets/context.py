"""A text's context in a sheet's file: a column for each name, which only informs the coder.

The journal holds each text whole, with its context.
"""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from poliprompt.data.context import clean_texts, join_context
from poliprompt.data.sheets.names import KEY_PREFIX
from poliprompt.tasks.item import AFTER, as_shown, bodies, context_of, item_key

_PREFIX = "context_"
Headings = dict[str, str]  # the context's name, by its column


def context_headings(texts: Sequence[str], taken: Callable[[str], bool]) -> Headings:
    names = {name for text in texts for name in context_of(text)}
    headings = Headings()
    for name in as_shown(names):
        heading = name
        while taken(heading) or heading in headings:
            heading = _PREFIX + heading if heading == name else f"_{heading}"
        headings[heading] = name
    return headings


def with_context_apart(table: dict[str, list[str]], headings: Headings) -> dict[str, list[str]]:
    """The table as a coder reads it: the context, the text's body, and the text after it."""
    if not headings:
        return table
    contexts = list(map(context_of, table["text"]))
    own = {h: [context.get(name, "") for context in contexts] for h, name in headings.items()}
    after = {heading: own.pop(heading) for heading in headings if headings[heading] == AFTER}
    shown: dict[str, list[str]] = {}
    for column, cells in table.items():
        shown |= own | {"text": bodies(cells)} | after if column == "text" else {column: cells}
    return shown


def with_context_joined(table: pd.DataFrame, headings: Mapping[str, str]) -> pd.DataFrame:
    """The reverse, for a table that was read."""
    held = {heading: name for heading, name in headings.items() if heading in table}
    if not held or "text" not in table:
        return table.drop(columns=list(held))
    context = table[list(held)].rename(columns=held).apply(clean_texts)
    whole = join_context(clean_texts(table.text), context)
    return table.drop(columns=list(held)).assign(text=whole)


def found_headings(table: pd.DataFrame) -> Headings:
    """For a file without its journal: the columns around the text, if the keys bear that out."""
    if not {"text", "key"} <= set(table):
        return {}
    around = [*table.columns[: list(table).index("text")].drop("id", errors="ignore"), AFTER]
    headings = {column: column.removeprefix(_PREFIX) for column in around if column in table}
    keys = [KEY_PREFIX + item_key(text) for text in with_context_joined(table, headings).text]
    with_any = (table[list(headings)] != "").any(axis=1)
    return headings if (with_any & (table.key == keys)).any() else {}
