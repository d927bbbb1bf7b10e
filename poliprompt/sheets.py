"""A coding sheet: a small table in which people label texts, in a spreadsheet or on the page.

Its columns are `id`, `text`, `label`, `note` and `key`. Named coders each have a `label_NAME`
column; `label` settles a row whatever they say. Columns that people add are kept.
"""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from poliprompt.codes import combine_columns, to_labels
from poliprompt.corpus import clean_texts
from poliprompt.errors import InputError
from poliprompt.hashing import text_key
from poliprompt.tables import find_column, read_table, write_table
from poliprompt.task import Task

COLUMNS = ("id", "text", "label", "note", "key")
CODER_PREFIX = "label_"
SKIP = "skip"
CELL_CHARACTERS = 30_000  # Excel spills a longer cell into the rows below
_KEY_PREFIX = "k"  # a spreadsheet would turn a hash such as 12e34 into a number


class Sheet:
    def __init__(self, path: Path, task: Task) -> None:
        workbook = path.with_suffix(".xlsx")  # people often save it as one
        saved = [file for file in (path, workbook) if file.exists()]
        self.path = max(saved, key=lambda file: file.stat().st_mtime, default=path)
        self.task = task

    def read(self) -> pd.DataFrame:
        """Every cell as it was typed, indexed by the key of each row's text."""
        if not self.path.exists():
            return pd.DataFrame(columns=COLUMNS, dtype="str")
        table = read_table(self.path)
        table = table.rename(columns={find_column(c, table.columns) or c: c for c in COLUMNS})
        if "text" not in table and "key" not in table:
            raise InputError(
                f"{self.path} has lost its text column. Restore it, or delete the file."
            )
        table = table.reindex(columns=list(dict.fromkeys([*table, *COLUMNS])), fill_value="")
        stored = [key.strip().lower().removeprefix(_KEY_PREFIX) for key in table.key]
        shown = [text and text_key(text) for text in clean_texts(table.text)]
        # The coder judged the text in the row, so it counts if the keys were sorted apart.
        known = set(stored)
        table.index = pd.Index(
            [s if s in known or not key else key for key, s in zip(stored, shown, strict=True)],
            dtype="str",
        )
        return table[table.index != ""]

    def write(self, table: pd.DataFrame) -> None:
        write_table(table, self.path, bom=True)

    def add(self, rows: pd.DataFrame) -> None:
        """Append the rows (`id`, `text`, and any other columns) that the sheet lacks."""
        table = self.read()
        rows = rows.set_axis(pd.Index(map(text_key, rows.text), dtype="str"))
        rows = rows[~rows.index.isin(table.index) & ~rows.index.duplicated()]
        if len(rows) or not self.path.exists():
            rows = rows.assign(text=rows.text.str[:CELL_CHARACTERS], key=_KEY_PREFIX + rows.index)
            self.write(pd.concat([table, rows.astype("str")]).fillna(""))

    def set(self, column: str, values: Mapping[str, str]) -> None:
        """Fill some cells of a column, by key."""
        table = self.read()
        old = table[column] if column in table else [""] * len(table)
        table[column] = [values.get(key, cell) for key, cell in zip(table.index, old, strict=True)]
        self.write(table)

    def codes(self) -> pd.DataFrame:
        """By key: `id`, `text`, `label` ("" if none), and whether it is `skipped` or `tied`."""
        table = self.read()
        coders = [name for name in table if name.lower().startswith(CODER_PREFIX)]
        typed = table[["label", *coders]].set_axis([f"id {id}" for id in table.id])
        skips = typed.apply(lambda cells: cells.str.strip().str.lower() == SKIP).astype(bool)
        skips &= self.task.match(SKIP) is None
        typed = typed.mask(skips, "")
        settled = to_labels(typed.label, self.task, f"{self.path}, column 'label',").to_numpy()
        combined = combine_columns(typed[coders or ["label"]], self.task, str(self.path))
        open_rows = (settled == "") & ~skips.label.to_numpy()
        label = pd.Series(combined.label.to_numpy(), table.index, "str").where(open_rows, settled)
        tied = open_rows & combined.tied.to_numpy(bool)
        codes = table[["id"]].assign(
            text=clean_texts(table.text),
            label=label,
            skipped=skips.any(axis=1).to_numpy() & (label == "") & ~tied,
            tied=tied,
        )
        return self._once_each(codes)

    def _once_each(self, codes: pd.DataFrame) -> pd.DataFrame:
        coded = codes[codes.label != ""]
        if (differ := coded.label.groupby(level=0).nunique() > 1).any():
            text = coded.text[differ.idxmax()].iloc[0]
            raise InputError(f"{self.path} gives two labels to the text {text[:60]!r}. Keep one.")
        codes = pd.concat([coded, codes[codes.label == ""]])
        return codes[~codes.index.duplicated()]
