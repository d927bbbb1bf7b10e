"""Each person's codes in a run's sheets and gold columns, and how well the people agreed."""

from collections.abc import Collection
from typing import NamedTuple

import pandas as pd

from poliprompt.data.codes import UNSETTLED, in_present_names, is_flag_table, to_labels
from poliprompt.data.corpus import extra_columns, read_corpus
from poliprompt.files import read_json
from poliprompt.pool.sample import with_keys
from poliprompt.runs import Run
from poliprompt.runs.finished_run import FinishedRun
from poliprompt.runs.sheets import RunSheets
from poliprompt.stats.coders import agreement
from poliprompt.tasks.task import Task

# Not the review, which shows the models' votes.
SOURCES = ("pool", "check", "dev", "audit", "gold")


class Coders(NamedTuple):
    people: int
    shared: int  # the texts that two or more coded
    alpha: float | None
    level: str


def coders_of(labelled: FinishedRun) -> dict[str, Coders]:
    """For `pool`, `audit` and `gold`, where there were several. A bundle holds only these facts."""
    if labelled.run.settings.replay:
        saved = read_json(labelled.folder.replay).get("coders", {})
        return {name: Coders(*facts) for name, facts in saved.items()}
    tables = codes_by_coder(labelled.run, ("pool", "audit", "gold"))
    found = {name: _measured(table, labelled.task) for name, table in tables.items()}
    return {name: coders for name, coders in found.items() if coders.people > 1}


def codes_by_coder(run: Run, sources: Collection[str]) -> dict[str, pd.DataFrame]:
    """For each source: by `key` and `id`, a column for each coder, with "" for no label."""
    tables = {one: _gold_columns(run) if one == "gold" else _sheet(run, one) for one in sources}
    return {name: table.loc[:, (table != "").any()] for name, table in tables.items()}


def _sheet(run: Run, source: str) -> pd.DataFrame:
    sheets = RunSheets(run.settings, run.task, writes=False)
    sheet = sheets.sheet(sheets.pool if source == "pool" else source)
    if (codes := sheet.coders_labels()).empty:
        return pd.DataFrame()
    rows = sheets.followed(sheet.decisions().loc[codes.index])
    return codes.set_axis(pd.MultiIndex.from_arrays([rows.index, rows.id], names=["key", "id"]))


def _gold_columns(run: Run) -> pd.DataFrame:
    data, task = run.settings.data, run.task
    columns, parts = data.gold, []
    flagged = is_flag_table(in_present_names(pd.DataFrame(columns=columns), task), task)
    if len(columns) < 2 or run.paired or flagged:
        return pd.DataFrame()
    for chunk in read_corpus(data.without_gold(), task, columns):
        typed = extra_columns(chunk, columns)
        typed = in_present_names(typed, task).replace(UNSETTLED, "")
        codes = typed.apply(to_labels, args=(task, data.path))
        coded = (codes != "").any(axis=1) & (chunk.text != "")
        parts.append(codes[coded].set_index(with_keys(chunk[coded]).key, append=True))
    return pd.concat(parts).swaplevel()


def _measured(codes: pd.DataFrame, task: Task) -> Coders:
    shared, level = codes[(codes != "").sum(axis=1) > 1], task.kind.level
    if shared.empty:
        return Coders(codes.shape[1], 0, None, level)
    steps = {"": "", **task.kind.measures(filter(None, shared.stack()))}
    numbered = shared.map(steps.__getitem__).reset_index(drop=True)
    found = agreement(numbered, level, coders=list(shared))
    return Coders(codes.shape[1], len(shared), found.krippendorff_alpha, level)
