"""What an `Annotator` was given, kept in its output folder in place of a run file and its data."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow.parquet as pq

from poliprompt.annotation.fitted import Pool
from poliprompt.annotation.given_codes import by_variable
from poliprompt.annotation.settings import MethodSettings
from poliprompt.data.codes import combine_columns
from poliprompt.data.run_folder import RunFolder
from poliprompt.data.sheets.columns import column_of
from poliprompt.errors import InputError, some
from poliprompt.files import read_json, write_json
from poliprompt.model_names import OWN, ModelName
from poliprompt.runs.settings import RunSettings
from poliprompt.settings import Settings
from poliprompt.tables import as_texts, find_column, table_writer, write_table
from poliprompt.tasks.codebook import Codebook
from poliprompt.tasks.task import Task

ROWS_AT_ONCE = 2000  # a copy of all the texts may not fit


class StoredStudy:
    """`base` is the folder against which the settings' relative paths are read."""

    def __init__(self, output: Path, base: Path | None = None) -> None:
        self.output, self._files = output, RunFolder(output)
        self.path = self._files.arguments
        self.base = base or (output / self._read().get("base", "")).resolve()

    @classmethod
    def at(cls, path: Path) -> Self | None:
        """For an annotator's folder, or its file of arguments. None for any other file."""
        output = path if path.is_dir() else path.parent.parent
        if not path.is_dir() and path != RunFolder(output).arguments:
            return None
        if not RunFolder(output).arguments.exists():
            raise InputError(f"No Annotator has used {output}. For a run, name its run file.")
        return cls(output)

    @property
    def is_free(self) -> bool:
        """False for a run file's folder, whose record an annotator may share, but no more."""
        return self.path.exists() or not self._files.manifest.exists()

    def _read(self) -> dict[str, Any]:
        return read_json(self.path)

    def _write(self, **changed: Any) -> None:
        write_json(self.path, self._read() | changed)

    def keep_method(
        self, codebook: Codebook, settings: MethodSettings, pools: Mapping[str, Pool]
    ) -> None:
        codes = {
            column_of(name): dict(zip(pool.texts, pool.labels, strict=True))
            for name, pool in pools.items()
            if pool.texts or codebook[name].when  # it may apply to none of the coded texts
        }
        if codes:
            write_table(pd.DataFrame(codes).reset_index(names="text"), self._files.coded)
        if golds := (data := self._read().get("data", {})).get("gold"):
            before = self.codebook()  # gold values go with their labels
            kept = [
                name
                for name in golds
                if name in codebook and before[name].has_values_of(codebook[name])
            ]
            self._write(data=data | {"gold": {name: golds[name] for name in kept}})
        self._write(
            base=os.path.relpath(self.base, self.output.resolve()),
            codebook=codebook.to_dict(),
            settings={
                key: value
                for key, value in _as_keys(settings, _own_name).items()
                if key != "output"
            },
            coded=list(codes),
        )

    def keep_texts(self, texts: pd.Series, context: pd.DataFrame, groups: pd.Series | None) -> None:
        """Their index is the id, if no value stands in it twice. Else the rows are numbered."""
        shown = (name for name in sorted(context) if context[name].str.strip().any())
        columns: dict[str, Any] = {name: context[name] for name in shown}
        about: dict[str, Any] = {"context": list(columns)}
        if groups is not None:
            about["within"] = _free("within", columns)
            columns[about["within"]] = groups
        about["text"] = _free(texts.name or "text", columns)
        columns = {about["text"]: texts} | columns
        if (ids := _ids(texts.index)).is_unique:
            about["id"] = _free(texts.index.name or "id", columns)
            columns = {about["id"]: ids.to_series()} | columns
        before = self._read().get("data", {})
        same = {key: value for key, value in before.items() if key != "gold"} == about
        if same and self._holds(columns, len(texts)):
            return  # with the columns that were added to them
        with table_writer(self._files.texts) as write:
            for start in range(0, len(texts), ROWS_AT_ONCE):
                write(_part(columns, start, ROWS_AT_ONCE))
        self._write(data=about)

    def _holds(self, columns: Mapping[str, pd.Series], rows: int) -> bool:
        if not self._files.texts.exists():
            return False
        start = 0
        with pq.ParquetFile(self._files.texts, buffer_size=1 << 20, pre_buffer=False) as file:
            for batch in file.iter_batches(ROWS_AT_ONCE, columns=list(columns)):
                if not batch.to_pandas().equals(_part(columns, start, len(batch))):
                    return False
                start += len(batch)
        return start == rows

    def add_columns(self, data: pd.DataFrame | None, gold: Any) -> None:
        """More columns for the texts. `gold` is as the labels of `fit`, or names some columns."""
        table, stored = self._table(), self._read()
        about, added = stored["data"], {}
        if data is not None:
            if not isinstance(data, pd.DataFrame):
                raise InputError("data is a DataFrame on the texts' index.")
            kept = [about["text"], about.get("id"), about.get("within"), *about["context"]]
            added = {str(name): data[name] for name in data if name not in kept}
        golds = dict(stored["data"].get("gold", {}))
        for name, given in by_variable(gold, self.codebook()).items() if gold is not None else ():
            if isinstance(given, str):
                golds[name] = [given]
                continue
            if not isinstance(given, pd.DataFrame):
                given = {f"{name}_gold" if name else "gold": given}
            added |= {str(column): given[column] for column in given}
            golds[name] = list(map(str, given))
        ids = pd.Index(table[about["id"]]) if "id" in about else None
        for name, column in added.items():
            table[name] = _on_ids(column, ids, len(table), name)
        for name, task in self.codebook().items():
            if name in golds:  # a faulty value must not be kept
                combine_columns(_columns_of(table, golds[name]), task, "gold")
        write_table(table, self._files.texts)
        self._write(data=about | {"gold": golds})

    def _table(self) -> pd.DataFrame:
        if not self._files.texts.exists():
            raise self._no_labels()
        return pd.read_parquet(self._files.texts)

    def _no_labels(self) -> InputError:
        return InputError(f"There are no labels in {self.output} yet. First: annotate(texts)")

    def codebook(self) -> Codebook:
        return Codebook({name: Task(**task) for name, task in self._read()["codebook"].items()})

    def method(self) -> dict[str, Any]:
        """The keyword arguments. The user's own objects have left only their names."""
        return {**self._read()["settings"], "output": self.output.resolve()}

    def pools(self, codebook: Codebook) -> dict[str, Pool]:
        """The codes of the last fit, for each variable that they still fit. Empty if for none."""
        if not (coded := self._read().get("coded")):
            return {}
        table = pd.read_parquet(self._files.coded).set_index("text")
        pools = {
            heir: Pool.of(table[column_of(name)].dropna().to_dict())
            for name, heir in codebook.heirs_of(self.codebook()).items()
            if column_of(name) in coded
        }
        return pools and dict.fromkeys(codebook, Pool()) | pools

    def run_settings(self) -> RunSettings:
        """Those of a run file that would give the same labels."""
        if "data" not in (stored := self._read()):
            raise self._no_labels()
        keys, data = self.method(), stored["data"]
        golds, variables = data.pop("gold", {}), keys.pop("variables", {})
        keys |= {"data": data | {"path": self._files.texts.resolve()}, "pool": {"size": 0}}
        for name, task in stored["codebook"].items():
            own = variables.get(name, {}) | {"pool": {}}
            if (column := column_of(name)) in stored["coded"]:
                own["pool"] = {"path": self._files.coded.resolve(), "label": column}
            if name:
                variable = task | own | {"gold": golds.get(name, [])}
                keys["variables"] = keys.get("variables", {}) | {name: variable}
            else:
                keys |= {"task": task, "pool": keys["pool"] | own["pool"]}
                keys["data"]["gold"] = golds.get(name, [])
        return RunSettings.parse(keys, str(self.path), self.base)


def _part(columns: Mapping[str, pd.Series], start: int, rows: int) -> pd.DataFrame:
    cells = {name: column.iloc[start : start + rows] for name, column in columns.items()}
    return pd.DataFrame({name: as_texts(part).array for name, part in cells.items()})


def _as_keys(value: Any, stand_in: Callable[[Any], Any]) -> Any:
    """The settings that were given, in JSON's types. An object of the user's gets a `stand_in`."""
    if isinstance(value, Settings):
        value = {key: one for key, one in value if key in value.model_fields_set}
    if isinstance(value, Mapping):
        return {str(key): _as_keys(one, stand_in) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [_as_keys(one, stand_in) for one in value]
    if isinstance(value, Path):
        return str(value)
    return value if isinstance(value, str | int | float | None) else stand_in(value)


def _own_name(own: object) -> str:
    return f"{OWN}/{getattr(own, 'name', None) or getattr(own, '__name__', type(own).__name__)}"


def refuse_lost_objects(settings: MethodSettings) -> None:
    if lost := _own_names(_as_keys(settings, lambda own: None)):
        raise InputError(
            f"A folder cannot keep your own objects, such as {some(lost)}. Pass them again, as in "
            "Annotator.open(folder, voters=[...])."
        )


def _own_names(keys: Any) -> list[str]:
    if isinstance(keys, dict | list):
        values = keys.values() if isinstance(keys, dict) else keys
        return [name for value in values for name in _own_names(value)]
    family, name = ModelName.of(str(keys))
    return [name] if family == OWN else []


def _columns_of(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    if lacking := [name for name in names if name not in table]:
        raise InputError(
            f"gold: the texts have no column {some(lacking)}. Pass its values instead."
        )
    return table[names]


def _free(name: object, taken: Mapping[str, Any]) -> str:
    return _free(f"pp_{name}", taken) if find_column(str(name), list(taken)) else str(name)


def _ids(index: pd.Index) -> pd.Index:
    return pd.Index(as_texts(index.to_flat_index().to_series()))


def _on_ids(column: Any, ids: pd.Index | None, rows: int, name: str) -> Any:
    """A Series is matched by its index, and may lack rows. Anything else goes by position."""
    if isinstance(column, pd.Series) and ids is not None:
        own = _ids(column.index)
        if not own.is_unique or not own.isin(ids).any():
            raise InputError(f"The index of {name!r} does not match that of the labelled texts.")
        return column.convert_dtypes().set_axis(own).reindex(ids).array
    if len(column) != rows:
        raise InputError(f"There are {rows:,} labelled texts, but {name!r} has {len(column):,}.")
    return pd.Series(column).array
