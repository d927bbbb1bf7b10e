"""The audit: a probability sample of rows, which people code without seeing the models' labels.

Rows are drawn, and texts are coded: a text stands once in the sheet, and its code serves each of
its drawn copies. The design is kept in the state, where no spreadsheet can damage it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from poliprompt.coding.audit_codes import (
    audit_sheet,
    gold_values,
    human_codes,
    with_conditions,
    with_those_above,
)
from poliprompt.coding.audit_design import draw, require_sample
from poliprompt.coding.audit_size import AuditSize, audit_size
from poliprompt.coding.listing import how_to_code, with_context_shown, with_optional_rows, worked_on
from poliprompt.data.sheets import Sheet
from poliprompt.data.sheets.names import NOT_DRAWN, OPTIONAL, PROBABILITY
from poliprompt.display import Part, Shown, counted
from poliprompt.errors import Incomplete, InputError, some
from poliprompt.files import read_json, write_json
from poliprompt.progress import each_note_once, note
from poliprompt.runs.finished_run import FinishedRun, RunLike, as_run, rows_where
from poliprompt.stats.articles import refuse_pending
from poliprompt.tasks.codebook import NOT_APPLICABLE

DEFAULT_SIZE = 200
_FEWEST = 30  # coded rows, for an audit that is not finished
_GONE = (
    "The file is gone. To begin it anew: poliprompt audit RUN\n"
    "To get its codes back after that: poliprompt restore RUN"
)


@dataclass(frozen=True, repr=False)
class Audit(Shown):
    """`rows` has the drawn rows by id, in the order in which to code them.

    Its columns are `text`, `probability`, and the `code` if there is one, or each variable's.
    """

    sheet: Sheet
    rows: pd.DataFrame
    population: int
    awaited: pd.DataFrame  # for each text and variable, whether it lacks a code
    left_out: int = 0  # the texts of an earlier draw that stay in the sheet

    def to_dict(self) -> dict[str, Any]:
        facts = {
            "path": str(self.sheet.path),
            "rows": len(self.rows),
            "population": self.population,
            "texts": len(self.awaited),
            "uncoded": int(self.awaited.any(axis=1).sum()),
            "left_out": self.left_out,
        }
        each = {name: {"uncoded": int(count)} for name, count in self.awaited.sum().items()}
        return facts | {"variables": each} if self.sheet.codebook.named else facts

    def parts(self) -> list[Part]:
        line = f"{len(self.rows):,} of {self.population:,} rows are drawn into {self.sheet.path}."
        if self.left_out:
            line += (
                f"\n{counted(self.left_out, 'texts')} that you worked on "
                f"{'is' if self.left_out == 1 else 'are'} no longer in the sample. Such texts stay "
                "at the end of the sheet and keep their codes, but count in no score or estimate."
            )
        if uncoded := self.to_dict()["uncoded"]:
            how = how_to_code(self.awaited.columns[self.awaited.any()])
            return [
                (
                    f"{line}\n{counted(uncoded, 'texts await', 'text awaits')} your codes. "
                    f"Code them in order, and without looking at the models' labels.\n{how}\n"
                    "Then: poliprompt evaluate RUN for scores; poliprompt infer RUN for estimates"
                )
            ]
        return [f"{line}\nEach has a code or a gold value. Next: poliprompt infer RUN"]


@each_note_once()
def audit(
    run: RunLike,
    size: int | None = None,
    stratify: bool | None = None,
    variable: str | None = None,
    margin: float | None = None,
) -> Audit | AuditSize:
    """Draw `size` rows into `<output>/audit.csv`, or grow the sample to that size.

    One sample serves all variables. `stratify` draws more of the rows that have a rare label of
    `variable`. Codes are never changed. With `margin`, it draws nothing, and says how many rows
    an interval of plus or minus that needs.
    """
    run = as_run(run)
    if margin is not None:
        if size is not None:
            raise InputError("--margin says which size you need. Then draw it with --size alone.")
        return audit_size(run, margin, variable)
    before, codebook = read_json(run.folder.audit_design), run.codebook
    drawn_before = len(before.get("rows", ()))
    size = (drawn_before or DEFAULT_SIZE) if size is None else size
    stratify = before.get("stratified", False) if stratify is None else stratify
    earlier = before.get("variable") if before.get("variable") in codebook else None
    any_will_do = not stratify or (before.get("stratified") and size == drawn_before)
    fallback = next(iter(codebook)) if any_will_do else None
    labelled = FinishedRun(run, variable or run.name or earlier or fallback)
    table = labelled.table(["model_label", "model_source"], gold=True, texts=True)
    table = rows_where(table, table.key != "")
    if table.empty:
        raise InputError(f"{labelled.data.path} holds no text to audit.")
    if stratify:
        refuse_pending(table)
    drawn, design = draw(table, labelled, size, stratify, before, restratify=bool(variable))
    drawn["text"] = labelled.texts(drawn.index)
    sheet, gold = audit_sheet(labelled), gold_values(labelled, drawn, codebook)
    with sheet.locked():
        left_out = _fill(sheet, drawn, with_conditions(gold, codebook), stratify)
    write_json(labelled.folder.audit_design, design)
    codes = human_codes(sheet, drawn.key, gold)
    _warn_of_votes_seen(labelled, drawn, codes)
    rows = drawn[["id", "text", "probability"]].join(codes.rename(columns={"": "code"}))
    awaited = (codes == "").groupby(drawn.key).any()
    return Audit(sheet, with_context_shown(rows.set_index("id")), len(table), awaited, left_out)


def _warn_of_votes_seen(labelled: FinishedRun, drawn: pd.DataFrame, codes: pd.DataFrame) -> None:
    views = Sheet(labelled.folder.review, labelled.task).variables
    reviewed = [key for view in views for key in view.codes().query("label != ''").index]
    if len(seen := drawn.id[(codes == "").any(axis=1) & drawn.key.isin(reviewed)]):
        rows = counted(len(seen), "drawn rows")
        note(
            f"The review showed the votes on {rows} (ids {some(seen)}). "
            "To keep the audit blind, have them coded by someone else."
        )


def blind_codes(
    labelled: FinishedRun, table: pd.DataFrame, ruled_out: bool = False
) -> pd.DataFrame:
    """The audited rows of `table`, which has `gold`, with their `code` and `probability`.

    With `ruled_out`, also those whose other codes make this one `NOT_APPLICABLE`.
    """
    sheet = audit_sheet(labelled)
    typed = sheet.codes()
    drawn = require_sample(labelled, table, typed.index).join(table.gold)
    gold = gold_values(labelled, drawn, with_those_above(labelled.task.name, sheet.codebook))
    for name in gold:
        sheet.variable(name).require_current(set(drawn.key))
    drawn["code"] = human_codes(sheet, drawn.key, gold)[labelled.task.name]
    untyped = drawn.code[~drawn.key.isin(typed.index[typed.label != ""])]
    if ((untyped != "") & (untyped == drawn.gold[untyped.index])).any():
        _require_offered(sheet, table.gold)
    used, of = drawn, f" for {labelled.task.name}" * bool(labelled.task.name)
    blank = (drawn.code == "") & ~drawn.key.isin(typed.index[typed.skipped])
    if blank.any():
        # The order is random, so the first rows are a sample too. Rows that were picked are not.
        used = drawn[~blank.cummax()]
        picked = set(typed.index[typed.label != ""]) & set(drawn.key) - set(used.key)
        how = how_to_code([labelled.task.name])
        if picked or len(used) < _FEWEST or set(used.stratum) != set(drawn.stratum):
            raise Incomplete(
                f"{blank.sum():,} of the {len(drawn):,} rows in {sheet.path} await your codes "
                f"(ids {some(drawn.id[blank])}).\n{how if sheet.path.exists() else _GONE}"
            )
        first = f"its first {len(used):,} of {len(drawn):,} rows"
        note(f"The audit is not finished{of}: {first} are used.")
    if skipped := int((used.code == "").sum()):
        rows = counted(skipped, "audited rows were", "audited row was")
        note(f"{rows} skipped{of}. The results take such rows to be like the rest.")
    used = used[used.code != ""]
    kept = used.stratum.value_counts() / drawn.stratum.value_counts()
    used = used.assign(probability=used.probability * used.stratum.map(kept))
    return used if ruled_out or not labelled.task.when else used[used.code != NOT_APPLICABLE]


def _require_offered(sheet: Sheet, gold: pd.Series) -> None:
    """Gold values carry no codebook. A label that is new, and that none holds, was not offered."""
    held = {name for label in gold.unique() for name in sheet.task.kind.names_in(label)}
    if new := [name for name in sheet.unconfirmed_labels() if name not in held]:
        raise Incomplete(
            f"Gold values serve as the audit's codes, and none holds {some(new)}, which you added "
            f"since it was drawn. Correct those that this affects, in the data or in {sheet.path}."
            "\nThen: poliprompt confirm RUN"
        )


def _fill(sheet: Sheet, drawn: pd.DataFrame, gold: pd.DataFrame, stratified: bool) -> int:
    """Returns the number of texts that stay in the sheet, and are not drawn."""
    table = with_optional_rows(sheet.read_whole(), drawn, (gold != "").groupby(drawn.key).all())
    shown = drawn.drop_duplicates("key").set_index("key").probability.map("{:.8g}".format)
    # In a stratified sample, a row's probability would give away the models' label.
    table[PROBABILITY] = "" if stratified else shown.reindex(table.index)
    table.loc[~table.index.isin(shown.index), PROBABILITY] = NOT_DRAWN
    # A row of an earlier draw stays only if someone worked on it.
    worked = worked_on(table.replace({"note": {OPTIONAL: ""}}))
    table = table[table.index.isin(shown.index) | worked]
    order = np.argsort(shown.index.get_indexer(table.index).astype(np.uint64))
    sheet.write_whole(table.iloc[order])
    return len(table.index.difference(shown.index))
