"""What a review shows beside a text: why it is there, and each variable's votes and reasons."""

from typing import NamedTuple

import pandas as pd

from poliprompt.coding.doubts import doubt_columns, ranked, reason_columns, showable
from poliprompt.data.for_users import in_words
from poliprompt.data.sheets import CELL_CHARACTERS, Sheet
from poliprompt.data.sheets.columns import evidence_column
from poliprompt.data.sheets.names import EVIDENCE
from poliprompt.runs.finished_run import FinishedRun


class Doubts(NamedTuple):
    """Of one variable."""

    ranked: pd.DataFrame  # by position: `id`, `key`, `urgency` and `why`
    evidence: pd.DataFrame  # by key, for the texts that are doubtful or were worked on
    labels: pd.DataFrame  # by position, of all showable rows: `label`, `coded`, `model_label`


def find_doubts(
    labelled: FinishedRun, sheet: Sheet, worked: pd.Index, above: dict[str, Doubts], wanted: bool
) -> Doubts:
    typed = sheet.decisions()
    table = showable(labelled.table(doubt_columns(labelled), gold=True, texts=True), labelled)
    still_open = ~table.key.isin(typed.index[(typed.label != "") | typed.skipped]) & wanted
    for name in labelled.task.when:  # until that one is decided, this one has no votes
        still_open &= above[name].labels.label.reindex(table.index).notna()
    doubtful = ranked(table[still_open], labelled)
    shown = pd.concat([doubtful, table[table.key.isin(worked)]]).drop_duplicates("key")
    evidence = (
        _with_votes(shown, labelled).set_index("key")[list(EVIDENCE)].astype("str").fillna("")
    )
    labels = table[["label", "coded", "model_label"]].astype("category")
    return Doubts(doubtful[["id", "key", "urgency", "why"]], evidence, labels)


def most_doubtful(found: dict[str, Doubts], size: int) -> pd.DataFrame:
    """By position, with each variable's evidence. Within a cause, the variables take turns."""
    turns = [
        one.ranked.assign(turn=one.ranked.groupby("urgency").cumcount()) for one in found.values()
    ]
    rows = pd.concat(turns).sort_values(["urgency", "turn"], kind="stable")
    for doubts in found.values():  # votes on one variable would unblind the audit of another
        rows = rows[rows.index.isin(doubts.labels.index)]
    rows = rows.drop_duplicates("key").head(size)
    columns = [rows.id]
    for name, doubts in found.items():
        evidence = doubts.evidence.reindex(rows.key).set_axis(rows.index)
        evidence = evidence.fillna(doubts.labels.loc[rows.index].astype("str")).fillna("")
        columns += [evidence[what].rename(evidence_column(what, name)) for what in EVIDENCE]
    return pd.concat(columns, axis=1)


def update_evidence(table: pd.DataFrame, now: pd.DataFrame, variable: str) -> None:
    """Why a row was listed, and its code at that time, stay as they were."""
    newly = (table[evidence_column("why", variable)] == "") & (now.why.fillna("") != "")
    for what in EVIDENCE:
        column = evidence_column(what, variable)
        changes = newly if what in ("why", "coded") else now[what].notna()
        table[column] = table[column].mask(changes, now[what])


def _with_votes(rows: pd.DataFrame, labelled: FinishedRun) -> pd.DataFrame:
    if labelled.task.kind.in_text:  # else its texts need not be read
        rows = in_words(rows, labelled.texts(rows.index), labelled.task, labelled.voters)
    return rows.assign(
        votes=_lines(rows, {name: name for name in labelled.voters}, "; "),
        reasons=_lines(rows, reason_columns(labelled), "\n\n"),
    )


def _lines(rows: pd.DataFrame, columns: dict[str, str], between: str) -> list[str]:
    return [
        between.join(f"{name}: {cell}" for name, cell in zip(columns, cells, strict=True) if cell)[
            :CELL_CHARACTERS
        ]
        for cells in rows[list(columns.values())].astype("str").fillna("").to_numpy()
    ]
