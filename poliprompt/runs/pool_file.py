"""A pool that `pool.path` names: a table of coded texts, or another run's sheet."""

from pathlib import Path

import pandas as pd

from poliprompt.annotation.fitted import Pool
from poliprompt.data.codes import combine_copies
from poliprompt.data.corpus import read_texts
from poliprompt.data.run_folder import RunFolder
from poliprompt.data.sheets.columns import column_of
from poliprompt.errors import InputError
from poliprompt.runs.pool_selection import PoolSelection
from poliprompt.runs.settings import RunSettings
from poliprompt.runs.sheets import RunSheets, pool_path_is_sheet
from poliprompt.settings import DataSettings
from poliprompt.tables import column_names, find_column
from poliprompt.tasks.item import NEIGHBOURS
from poliprompt.tasks.task import Task


def pool_from_file(settings: RunSettings, task: Task) -> Pool:
    return pool_of(coded_table(settings, task), settings, task)


def pool_of(table: pd.DataFrame, settings: RunSettings, task: Task) -> Pool:
    if not (codes := combine_copies(table.text, table.label, task)) and not task.when:
        raise InputError(f"pool.path: {settings.pool.path} holds no coded text.")
    return Pool.of(codes)


def coded_table(settings: RunSettings, task: Task) -> pd.DataFrame:
    data, pool = settings.data, settings.pool
    assert pool.path
    if pool_path_is_sheet(settings):
        sheets = RunSheets(settings, task, writes=False)
        table = sheets.sheet(sheets.pool).codes()
        whole = PoolSelection(RunFolder(Path(pool.path).parent)).texts
        table["text"] = [whole.get(str(key), text) for key, text in table.text.items()]
        return sheets.followed(table)
    names = column_names(pool.path)

    def held(columns: list[str]) -> list[str]:
        return columns if all(find_column(name, names) for name in columns) else []

    source = DataSettings(
        path=pool.path,
        text=held(data.text) or ["text"],
        context=[name for name in [*data.context, *NEIGHBOURS * data.in_units] if held([name])],
        gold=pool.label or held(data.gold) or [column_of(task.name)],
        blank_gold=data.blank_gold,
    )
    return pd.concat(read_texts(source, task)).rename(columns={"gold": "label"})
