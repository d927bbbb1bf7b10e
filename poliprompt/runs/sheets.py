"""All the sheets whose codes a run uses."""

from pathlib import Path
from typing import Any

import pandas as pd

from poliprompt.data.sheets import COLUMNS, Sheet, newest_codes
from poliprompt.data.sheets.names import key_of
from poliprompt.data.sheets.reading import HOW_TO_CONFIRM
from poliprompt.files import read_json
from poliprompt.progress import note
from poliprompt.runs.settings import RunSettings
from poliprompt.tables import column_names, find_column
from poliprompt.tasks.item import item_key
from poliprompt.tasks.task import Task


def pool_path_is_sheet(settings: RunSettings) -> bool:
    """Whether `pool.path` names another run's sheet, and not a table of coded texts."""
    path = settings.pool.path
    if not path or settings.pool.label or not Path(path).is_file():
        return False
    names = column_names(path)
    return all(find_column(column, names) for column in COLUMNS if column != "label")


class RunSheets:
    """`named` has those in the output folder, and those that the run file names, oldest first."""

    def __init__(self, settings: RunSettings, task: Task, writes: bool = True) -> None:
        folder = settings.folder()
        pools = [folder.pool, *[Path(settings.pool.path or "")] * pool_path_is_sheet(settings)]
        later = [*map(Path, settings.human), folder.development, folder.audit, folder.review]
        self.named: dict[str, Sheet] = {}
        self._followed, names = folder.followed, {}
        homes = {folder.codes, folder.path.resolve()}
        for path in dict.fromkeys(file.resolve() for file in [*pools, folder.check, *later]):
            own = path.parent in homes and path.stem not in self.named
            names[path] = path.stem if own else f"{path.parent.name}/{path.stem}"
            self.named[names[path]] = Sheet(path, task, writes, borrowed=not own)
        self.own = {name for name in self.named if "/" not in name}
        self.pool = names[pools[-1].resolve()]
        self._human = [names[path.resolve()] for path in later]

    def sheet(self, name: str) -> Sheet:
        return self.named[name]

    def existing(self) -> dict[str, Sheet]:
        return {name: sheet for name, sheet in self.named.items() if sheet.path.exists()}

    def followed(self, codes: pd.DataFrame) -> pd.DataFrame:
        """A sheet's codes, on the texts as this run's data has them."""
        moves = read_json(self._followed).get("moves", {})
        texts = {key: next(iter(moves[key].values())) for key in codes.index if key in moves}
        codes = codes.assign(text=[texts.get(key, text) for key, text in codes.text.items()])
        return codes.rename(index={key: item_key(text) for key, text in texts.items()})

    def counting(self) -> pd.DataFrame:
        """By key, the `label` that counts for each coded text, with its `sheet` and `by`."""
        names = [self.pool, *self._human]
        return newest_codes({n: self.followed(self.named[n].decisions()) for n in names})

    def human_codes(self) -> dict[str, str]:
        """The labels that count for the texts of the sheets other than the pool."""
        later = {name: self.followed(self.named[name].codes()) for name in self._human}
        counting = self.counting()
        keys = {key for codes in later.values() for key in codes.index[codes.label != ""]}
        return {str(key): label for key, label in counting.label.items() if key in keys}

    def remind_of_new_labels(self) -> None:
        """These codes stand in place of the models' labels, and a try is scored against them."""
        sheets = (self.named[name] for name in self._human if name in self.existing())
        for view in (view for sheet in sheets for view in sheet.variables):
            if (keys := view.coded_without_a_label()) and (old := view.describe_outdated(keys)):
                note(f"{old} They still count. {HOW_TO_CONFIRM}")

    def facts(self) -> dict[str, dict[str, Any]]:
        """For each sheet: how many texts are coded, by whom, and under which codebooks."""
        facts = {}
        for name, sheet in self.existing().items():
            table = sheet.read()
            cells = table[~table.index.duplicated()].to_dict("index")
            given = [
                origin.codebook
                for (row, column), origin in sheet.origins().items()
                if not sheet.is_skip(cells[key_of(row)][column])
            ]
            distinct = {repr(codebook): codebook for codebook in given}.values()
            facts[name] = {
                "coded": int((sheet.decisions().label != "").sum()),
                "codebooks": [codebook | {"codes": given.count(codebook)} for codebook in distinct],
                "coders": list(sheet.coders()),
            }
        return facts
