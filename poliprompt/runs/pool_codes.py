"""What each variable learns from: its codes in the pool's sheet, or in a table of its own."""

from collections.abc import Mapping

import pandas as pd

from poliprompt.annotation.fitted import Pool
from poliprompt.data.sheets import SKIP, Sheet
from poliprompt.display import counted
from poliprompt.errors import Incomplete, some


class Uncoded(Incomplete):
    """`awaited` has, by variable, the rows of the sheet that lack its code."""

    def __init__(self, sheet: Sheet, awaited: Mapping[str, pd.DataFrame]) -> None:
        rows = pd.concat(awaited.values())
        total = sheet.codes()
        total = total if sheet.codebook.named else total[~total.skipped]
        tied = f" The coders are tied on ids {some(rows.id[rows.tied])}." * rows.tied.any().item()
        ids = rows.id.drop_duplicates()
        which = f" (ids {some(ids)})" * (len(ids) < len(total))
        columns = [_how_to_fill(sheet.variable(name), len(own)) for name, own in awaited.items()]
        fill = (
            "these columns:" + "".join(columns) + "\nType" if sheet.codebook.named else columns[0]
        )
        waiting, items = rows.index.nunique(), counted(len(total), f"{sheet.task.kind.item}s")
        super().__init__(
            f"{waiting} of the {items} in {sheet.path} await{'s' * (waiting == 1)} your codes"
            f"{which}.{tied}\nFill in {fill} {SKIP!r} to leave a text out. Or use the coding page: "
            "poliprompt label RUN\nThen: poliprompt run RUN"
        )


def _how_to_fill(sheet: Sheet, blank: int) -> str:
    task = sheet.task
    labels = task.kind.expects or f"{some(task.labels, 12)}{task.kind.in_a_cell}"
    if not task.name:
        return f"its label column with {labels}, or"
    where = " and ".join(f"{other} is {' or '.join(one)}" for other, one in task.when.items())
    return f"\n  {task.name} ({blank} blank): {labels}" + f"; only where {where}" * bool(where)


def pool_from_codes(codes: pd.DataFrame, whole_texts: Mapping[str, str]) -> Pool:
    """A sheet's cell may hold only the start of a text."""
    coded = codes[codes.label != ""]
    return Pool.of(
        {whole_texts.get(str(key), row.text): row.label for key, row in coded.iterrows()}
    )
