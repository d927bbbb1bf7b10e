"""The rows that most need a second look, with the votes and their reasons.

Its codes are not blind. They become `human` rows, and never serve to score or correct the models.
"""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from poliprompt.findings.audit import worked_on
from poliprompt.findings.doubts import WHY, doubt_columns, ranked, reason_columns, showable
from poliprompt.findings.labelled import Labelled, RunLike
from poliprompt.measures.display import Part, Shown
from poliprompt.sheets import CELL_CHARACTERS, REVIEW, Sheet

DEFAULT_SIZE = 100
SHOWN = ["why", "coded", "model_label", "votes", "reasons"]


@dataclass(frozen=True, repr=False)
class Review(Shown):
    """`rows` has the texts that await a decision, by id. `found` counts all such texts by cause."""

    sheet: Sheet
    rows: pd.DataFrame
    found: dict[str, int]

    def to_dict(self) -> dict[str, Any]:
        return {"path": str(self.sheet.path), "rows": len(self.rows), "found": self.found}

    def parts(self) -> list[Part]:
        if not self.found:
            return ["No row is unresolved, failed or doubtful, beyond those that were reviewed."]
        listed = self.rows.why.value_counts().reindex(list(self.found), fill_value=0)
        lines = [
            f"{len(self.rows):,} texts await a second look in {self.sheet.path}.",
            "Fill in its label column, or use the coding page: poliprompt label RUN",
            "Then your decisions become human rows: poliprompt run RUN",
        ]
        if {WHY[0], WHY[4]} & set(self.found):
            lines.append("If an exemplar's code was wrong, correct it in the pool too.")
        lines.append("For the scores with and without doubtful rows: poliprompt evaluate RUN")
        return [pd.DataFrame({"texts": self.found, "listed": listed}), "\n".join(lines)]


def review(run: RunLike, size: int | None = None) -> Review:
    """List the `size` most doubtful texts in `<output>/review.csv`. Rows that are decided stay."""
    labelled = Labelled(run)
    sheet = Sheet(labelled.output / REVIEW, labelled.task)
    typed = sheet.codes()
    done = typed.index[(typed.label != "") | typed.skipped]
    table = showable(labelled.table(doubt_columns(labelled), gold=True, texts=True), labelled)
    doubtful, reasons = ranked(table[~table.key.isin(done)], labelled), reason_columns(labelled)
    rows = doubtful.head(DEFAULT_SIZE if size is None else size)
    rows = rows.assign(
        text=labelled.texts(rows.index),
        votes=_lines(rows, {name: name for name in labelled.voters}, "; "),
        reasons=_lines(rows, reasons, "\n\n"),
    )[["id", "text", *SHOWN]].fillna("")
    with sheet.locked():
        if len(earlier := sheet.read()):
            sheet.write(earlier[worked_on(earlier, SHOWN)])
        sheet.add(rows)
    return Review(sheet, rows.set_index("id"), doubtful.why.value_counts(sort=False).to_dict())


def _lines(rows: pd.DataFrame, columns: dict[str, str], between: str) -> list[str]:
    return [
        between.join(f"{name}: {cell}" for name, cell in zip(columns, cells, strict=True) if cell)[
            :CELL_CHARACTERS
        ]
        for cells in rows[list(columns.values())].fillna("").to_numpy()
    ]
