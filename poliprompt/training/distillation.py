"""A finished run's labels, joined to its data."""

from pathlib import Path

import pandas as pd

from poliprompt.codes import to_labels
from poliprompt.errors import InputError, some
from poliprompt.tables import read_table
from poliprompt.task import Task


class RunLabels:
    def __init__(self, folder: str, task: Task) -> None:
        self.path = Path(folder, "labels.csv")
        if not self.path.is_file():
            raise InputError(
                f"data.run: there is no {self.path}. Give the `output` folder of a finished run."
            )
        table = read_table(self.path, ["id", "label", "source"]).set_index("id")
        if left := int(table.source.isin(["pending", "failed"]).sum()):
            raise InputError(
                f"The run in {folder} has {left:,} pending or failed rows. "
                "Finish it with `poliprompt run` first."
            )
        self.table = table.assign(label=to_labels(table.label, task, str(self.path)))

    def join(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """The rows, with the run's label wherever they have no human one."""
        if len(unknown := chunk.index.difference(self.table.index)):
            raise InputError(
                f"{self.path} has no row for the ids {some(unknown)}. Use the `data` section of "
                "the run's own file, and run it again if the data has changed."
            )
        run = self.table.loc[chunk.index]
        gold = chunk.label if "label" in chunk else pd.Series("", chunk.index)
        coded, shown = gold != "", run.source == "human"
        return chunk.assign(label=gold.where(coded, run.label), human=coded | shown, shown=shown)
