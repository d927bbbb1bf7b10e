"""The rows that most need a second look, with the votes and their reasons.

Its codes are not blind. They become `human` rows, and never serve to score or correct the models.
"""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from poliprompt.coding.doubts import WHY
from poliprompt.coding.evidence import Doubts, find_doubts, most_doubtful, update_evidence
from poliprompt.coding.listing import how_to_code, with_context_shown, worked_on
from poliprompt.data.sheets import Sheet
from poliprompt.data.sheets.columns import evidence_column
from poliprompt.data.sheets.sheet import with_rows
from poliprompt.display import Part, Shown, counted
from poliprompt.files import read_json, write_json
from poliprompt.progress import each_note_once
from poliprompt.runs import Run
from poliprompt.runs.finished_run import FinishedRun, RunLike, as_run
from poliprompt.runs.manifest import Manifest

DEFAULT_SIZE = 100


@dataclass(frozen=True, repr=False)
class Review(Shown):
    """`rows` has the texts that await a decision, by id."""

    sheet: Sheet
    rows: pd.DataFrame
    by_variable: dict[str, dict[str, int]]  # the number of doubtful texts, by cause

    def to_dict(self) -> dict[str, Any]:
        facts = {"path": str(self.sheet.path), "rows": len(self.rows), "found": self.found}
        each = {name: {"found": found} for name, found in self.by_variable.items()}
        return facts | {"variables": each} if self.sheet.codebook.named else facts

    @property
    def found(self) -> dict[str, int]:
        """The doubts by cause, whether or not they are listed."""
        counts = {why: sum(own.get(why, 0) for own in self.by_variable.values()) for why in WHY}
        return {why: count for why, count in counts.items() if count}

    def parts(self) -> list[Part]:
        if not self.found:
            return ["No row is unresolved, failed or doubtful, beyond those that were reviewed."]
        counts = {
            f"{name}: {why}" if name else why: (
                count,
                int((self.rows[evidence_column("why", name)] == why).sum()),
            )
            for name, found in self.by_variable.items()
            for why, count in found.items()
        }
        awaiting = counted(len(self.rows), "texts await", "text awaits")
        lines = [
            f"{awaiting} a second look in {self.sheet.path}.",
            how_to_code(name for name, found in self.by_variable.items() if found),
            "Then your decisions become human rows: poliprompt run RUN",
        ]
        if {WHY[0], WHY[4]} & set(self.found):
            lines.append("If an exemplar's code was wrong, correct it in the pool too.")
        lines.append("For the scores with and without doubtful rows: poliprompt evaluate RUN")
        return [pd.DataFrame(counts, ["texts", "listed"]).T, "\n".join(lines)]


@each_note_once()
def review(run: RunLike, size: int | None = None, variable: str | None = None) -> Review:
    """List the `size` most doubtful texts in `<output>/review.csv`. Rows that are decided stay.

    A text is doubtful on any variable, or on the one that is named.
    """
    run, size = as_run(run), DEFAULT_SIZE if size is None else size
    only = run.narrowed(variable).name
    sheet = Sheet(run.folder.review, run.codebook[run.codebook.in_order[0]])
    worked = (typed := sheet.read_whole()).index[worked_on(typed)]
    found: dict[str, Doubts] = {}
    for name in run.codebook.in_order:
        labelled = FinishedRun(run, name)
        found[name] = find_doubts(labelled, sheet.variable(name), worked, found, only in ("", name))
    found = {name: found[name] for name in run.codebook}
    rows = most_doubtful(found, size)
    rows.insert(1, "text", labelled.texts(rows.index))
    with sheet.locked():
        earlier = sheet.read_whole()
        table = with_rows(earlier[worked_on(earlier)], rows)
        for name, doubts in found.items():
            update_evidence(table, doubts.evidence.reindex(table.index), name)
        sheet.write_whole(table)
        listed = {"size": size, "labels": _labels_listed(run), "variable": only}
        write_json(run.folder.reviewed, listed)
    counts = {
        name: one.ranked.why.value_counts(sort=False).to_dict() for name, one in found.items()
    }
    return Review(sheet, with_context_shown(rows.set_index("id")), counts)


def refresh_review(run: Run) -> None:
    """List the doubtful texts anew, if a run has written other labels since they were listed."""
    listed, labels = read_json(run.folder.reviewed), _labels_listed(run)
    sheet = Sheet(run.folder.review, run.variables[0].task)
    if labels and (labels != listed.get("labels") or not sheet.path.exists()):
        only = listed.get("variable") if listed.get("variable") in run.codebook else None
        review(run.path, listed.get("size", max(DEFAULT_SIZE, len(sheet.read()))), only)


def _labels_listed(run: Run) -> str:
    """The digest of each variable's labels, or "" while no row has a label."""
    manifests = (Manifest.read(run.output, name) for name in run.codebook)
    return " ".join(one.labels for one in manifests if one and one.summary.get("labels"))
