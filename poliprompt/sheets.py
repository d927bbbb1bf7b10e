"""A coding sheet: a small table in which people label texts, in a spreadsheet or on the page.

Its columns are `id`, `text`, `label`, `note` and `key`. Named coders each have a `label_NAME`
column; `label` settles a row whatever they say. Columns that people add are kept.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

import pandas as pd
from filelock import FileLock

from poliprompt.codes import combine_columns, to_labels
from poliprompt.corpus import clean_texts
from poliprompt.errors import InputError, some
from poliprompt.files import read_json, write_json
from poliprompt.hashing import text_key
from poliprompt.progress import note
from poliprompt.tables import find_column, read_table, write_table
from poliprompt.task import Task

POOL, CHECK, AUDIT, REVIEW = "pool.csv", "check.csv", "audit.csv", "review.csv"
AFTER_A_RUN = (AUDIT, REVIEW)
SHEETS = (POOL, CHECK, *AFTER_A_RUN)
COLUMNS = ("id", "text", "label", "note", "key")
CODER_PREFIX = "label_"
SKIP = "skip"
CELL_CHARACTERS = 30_000  # Excel spills a longer cell into the rows below
KEY_PREFIX = "k"  # a spreadsheet would turn a hash such as 12e34 into a number


def coder_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if name.lower().startswith(CODER_PREFIX)]


def codes_in(paths: Iterable[Path], task: Task) -> dict[str, str]:
    """By text key, from the sheets that exist. A later one's code stands over an earlier one's."""
    labels = (Sheet(path, task).codes().label for path in paths)
    return {str(key): code for typed in labels for key, code in typed[typed != ""].items()}


class Sheet:
    """`path` is the CSV file, or the workbook of the same name if a person saved that later.

    A workbook may hold other sheets, formulas and charts, so it is never written: the first
    change carries its table over to the CSV file.
    """

    def __init__(self, path: Path, task: Task) -> None:
        self.task = task
        self._plain, self._workbook = path, path.with_suffix(".xlsx")
        self._carried = path.with_name(f".{path.name}.json")
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))
        self.path = self._newest()
        self._last_set: tuple[bytes, pd.DataFrame] | None = None

    def _copies(self) -> list[Path]:
        """The files that may hold codes of their own."""
        saved = [file for file in dict.fromkeys([self._plain, self._workbook]) if file.exists()]
        carried = saved[1:] and read_json(self._carried).get("workbook") == self._workbook_digest()
        return saved[:1] if carried else saved

    def _newest(self) -> Path:
        return max(self._copies(), key=lambda file: file.stat().st_mtime, default=self._plain)

    def _workbook_digest(self) -> str:
        return sha256(self._workbook.read_bytes()).hexdigest()

    def read(self) -> pd.DataFrame:
        """Every cell as it was typed, indexed by the key of each row's text."""
        table = self._with_remarks()
        return table[table.index != ""]

    def _with_remarks(self) -> pd.DataFrame:
        """Also the rows that hold no text, whose key is ""."""
        if not self.path.exists():
            return pd.DataFrame(columns=COLUMNS, dtype="str")
        table = _keyed(self.path)
        for older in set(self._copies()) - {self.path}:
            if len(lacking := _coded_only_in(_keyed(older), table)):
                raise InputError(
                    f"{older} holds codes that the newer {self.path.name} lacks (ids "
                    f"{some(lacking)}). Copy them over, or move away the file that you don't use."
                )
        return table

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other PoliPrompt processes from writing between a read and a write."""
        with self._lock:
            yield

    def write(self, table: pd.DataFrame) -> None:
        for name in (f"~${self._plain.name}", f".~lock.{self._plain.name}#"):
            if (sign := self._plain.with_name(name)).exists():
                raise InputError(
                    f"{self._plain} is open in a spreadsheet, and saving it there would erase "
                    f"this change. Close it. If it is closed already, delete {sign}"
                )
        with self.locked():
            write_table(table, self._plain, bom=True)
            if self._copies()[1:]:
                write_json(self._carried, {"workbook": self._workbook_digest()})
                note(f"The codes are in {self._plain} now. {self._workbook.name} stays as it was.")
        self.path = self._plain

    def add(self, rows: pd.DataFrame) -> None:
        """Append the rows (`id`, `text`, and any other columns) that the sheet lacks."""
        rows = rows.set_axis(pd.Index(map(text_key, rows.text), dtype="str"))
        with self.locked():
            table = self._with_remarks()
            rows = rows[~rows.index.isin(table.index) & ~rows.index.duplicated()]
            if len(rows) or not self.path.exists():
                keys = KEY_PREFIX + rows.index
                rows = rows.assign(text=rows.text.str[:CELL_CHARACTERS], key=keys)
                self.write(pd.concat([table, rows.astype("str")]).fillna(""))

    def set(self, column: str, values: Mapping[str, str]) -> None:
        """Fill some cells of a column, by key, and keep whatever else the file holds by now."""
        with self.locked():
            self.path = self._newest()
            table = self._as_saved()
            keys = table.index.tolist()
            if not values.keys() <= set(keys):
                raise InputError(f"That text is no longer in {self.path}.")
            column = find_column(column, table.columns) or column
            old = table[column].tolist() if column in table else [""] * len(table)
            table[column] = list(map(values.get, keys, old))
            self.write(table)
            self._last_set = self.path.read_bytes(), table

    def _as_saved(self) -> pd.DataFrame:
        """Parsing takes most of a decision's time, so it is spared while the bytes are ours."""
        if self._last_set and self._copies() == [self._plain]:
            written, table = self._last_set
            if self._plain.read_bytes() == written:
                return table.copy()
        return self._with_remarks()

    def meaning(self, cell: str) -> str:
        """The label that a cell holds, or `SKIP`, or "" if it holds neither."""
        return self.task.match(cell) or SKIP * (cell.strip().lower() == SKIP)

    def codes(self) -> pd.DataFrame:
        """By key: `id`, `text`, `label` ("" if none), and whether it is `skipped` or `tied`."""
        table = self.read()
        coders = coder_columns(table)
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


def _keyed(path: Path) -> pd.DataFrame:
    table = _cells(path)
    table = table.rename(columns={find_column(c, table.columns) or c: c for c in COLUMNS})
    if "text" not in table and "key" not in table:
        raise InputError(f"{path} has lost its text column. Restore it, or delete the file.")
    table = table.reindex(columns=list(dict.fromkeys([*table, *COLUMNS])), fill_value="")
    stored = [key.strip().lower().removeprefix(KEY_PREFIX) for key in table.key.tolist()]
    shown = [text and text_key(text) for text in clean_texts(table.text).tolist()]
    # The coder judged the text in the row, so it counts if the keys were sorted apart.
    known = set(stored)
    keys = [
        s if s and (s in known or not key) else key for key, s in zip(stored, shown, strict=True)
    ]
    return table.set_axis(pd.Index(keys, dtype="str"))


def _cells(path: Path) -> pd.DataFrame:
    if path.suffix == ".xlsx":
        with suppress(InputError):  # a spreadsheet names the sheet after the CSV file
            return read_table(path, sheet=path.stem)
    return read_table(path)


def _coded_only_in(one: pd.DataFrame, other: pd.DataFrame) -> pd.Series:
    """The ids of the rows that have a code in one copy of a sheet, where the other has none."""

    def coded(table: pd.DataFrame) -> set[tuple[str, str]]:
        columns = ["label", *coder_columns(table)]
        return {(key, c.lower()) for c in columns for key in table.index[table[c] != ""] if key}

    return one.id[one.index.isin([key for key, _ in coded(one) - coded(other)])]
