"""A row for each quote, at its offsets in the document as the user has it."""

from collections.abc import Mapping

import pandas as pd

from poliprompt.data.offsets import excerpts
from poliprompt.tasks.codebook import Codebook
from poliprompt.tasks.passages import read_passages
from poliprompt.tasks.task import Task

_TYPES = {"id": "str", "variable": "str", "start": int, "end": int, "label": "str", "quote": "str"}
QUOTE_COLUMNS = list(_TYPES)


def quoted_variables(task: Task) -> list[str]:
    """The names of those in the task's codebook whose labels are passages."""
    return [name for name, one in Codebook.holding(task).items() if one.kind.in_text]


def quotes_table(chunk: pd.DataFrame, labels: Mapping[str, pd.Series]) -> pd.DataFrame:
    """For a chunk of the corpus. `labels` has a column for each variable of quotes, by its name."""
    columns = {name or "label": column.fillna("").tolist() for name, column in labels.items()}
    rows = [
        (excerpt.document, name, *passage)
        for at, excerpt in enumerate(excerpts(chunk))
        for name, column in columns.items()
        for passage in excerpt.in_document(read_passages(column[at]) or [])
    ]
    return pd.DataFrame(rows, columns=QUOTE_COLUMNS).astype(_TYPES | {"id": chunk.index.dtype})
