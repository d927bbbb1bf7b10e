"""The variables of the user's Stata or SPSS file, as an export to either format keeps them."""

from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import pandas as pd

from poliprompt.errors import InputError
from poliprompt.settings import DataSettings
from poliprompt.tables import shards
from poliprompt.tables.request import ReadRequest
from poliprompt.tables.stata_spss_reader import moment_of, read_stored
from poliprompt.tables.stata_spss_writer import SPSS_LABEL, STATA_TITLE
from poliprompt.tables.storage import explained, suffixes
from poliprompt.tables.writers import Variable

_PROGRAMS = {".dta": "stata", ".sav": "spss", ".zsav": "spss"}


def stored_variables(data: DataSettings, target: str) -> dict[str, Variable]:
    """By name. There are none unless both the data and the target are Stata or SPSS files."""
    files, program = shards(data.path), _PROGRAMS.get(suffixes(target)[0])
    origins = {_PROGRAMS.get(suffixes(file)[0]) for file in files}
    if not program or None in origins or len(origins) > 1:
        return {}
    values, about = _read(files, data.encoding)
    convert = (
        _unchanged if origins == {program} else _for_stata if program == "stata" else _for_spss
    )
    variables = {}
    for name, cells in values.items():
        cells, properties = convert(name, cells, about)
        title = about.column_names_to_labels[name] or ""
        properties["column_labels"] = title[:STATA_TITLE] if program == "stata" else title
        variables[name] = Variable(
            _column(cells, about.readstat_variable_types[name]),
            {option: value for option, value in properties.items() if value},
            keeps_name=origins == {program},
        )
    return variables


def _read(files: Sequence[str], encoding: str | None) -> tuple[dict[str, list[Any]], Any]:
    """The values of all shards. Only variables that mean the same in each can be joined."""
    parts = []
    for file in files:
        with explained(file):
            parts.append(read_stored(ReadRequest(file, encoding=encoding), user_missing=True))
    (values, first), *others = parts

    def meaning(name: str, about: Any) -> tuple[Any, ...]:
        return (
            about.variable_value_labels.get(name),
            about.missing_ranges.get(name),
            moment_of(about.original_variable_types.get(name)),
            about.readstat_variable_types.get(name) == "string",
        )

    for file, (more, about) in zip(files[1:], others, strict=True):
        for name in values:
            if name not in more or meaning(name, about) != meaning(name, first):
                raise InputError(
                    f"{name!r} is named or coded differently in {file} and {files[0]}, so one "
                    "variable cannot hold both. Make them agree, or export to .csv or .parquet."
                )
            values[name] += more[name]
    return values, first


def _column(cells: list[Any], kind: str) -> pd.Series:
    if kind == "string":
        return pd.Series([cell or "" for cell in cells], dtype=object)
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {int, float}:
        return pd.Series(cells, dtype="Int32" if kinds == {int} else float)
    if float in kinds:  # pyreadstat takes a column of both kinds of number for text
        cells = [float(cell) if isinstance(cell, int) else cell for cell in cells]
    return pd.Series(cells, dtype=object)


def _letters(name: str, cells: list[Any], about: Any) -> list[str]:
    """Stata's missing values .a to .z, which come as letters among the numbers."""
    if about.readstat_variable_types[name] == "string":
        return []
    known = {*cells, *about.variable_value_labels.get(name, {})}
    return sorted(value for value in known if isinstance(value, str))


def _unchanged(name: str, cells: list[Any], about: Any) -> tuple[list[Any], dict[str, Any]]:
    properties = {
        "variable_value_labels": about.variable_value_labels.get(name),
        "variable_format": about.original_variable_types[name],
    }
    if about.file_format == "dta":
        return cells, properties | {"missing_user_values": _letters(name, cells, about)}
    if about.readstat_variable_types[name] == "string" and cells:
        # SPSS pads texts with spaces, and the longest sets the variable's width.
        width = int(properties.pop("variable_format").lstrip("AHEX"))
        cells[0] = (cells[0] or "").encode().ljust(width).decode()
    ranges = about.missing_ranges.get(name, [])
    return cells, properties | {
        "missing_ranges": [span["lo"] if span["lo"] == span["hi"] else span for span in ranges],
        "variable_measure": about.variable_measure[name],
        "variable_display_width": about.variable_display_width[name],
    }


def _for_stata(name: str, cells: list[Any], about: Any) -> tuple[list[Any], dict[str, Any]]:
    """The codes that SPSS declares missing become .a, .b and so on."""
    if about.readstat_variable_types[name] == "string":
        return cells, {}
    labels, ranges = about.variable_value_labels.get(name, {}), about.missing_ranges.get(name, [])
    codes = {*cells, *labels} - {None} if ranges else set()
    missing = sorted(code for code in codes if any(r["lo"] <= code <= r["hi"] for r in ranges))
    letters = {code: ascii_lowercase[min(at, 25)] for at, code in enumerate(missing)}
    if moment_of(about.original_variable_types[name]):
        return _moments(name, [None if cell in letters else cell for cell in cells], about), {}
    named = {letters[code]: f"{code:g}" for code in missing} | {
        letters.get(code, int(code)): text for code, text in labels.items() if code % 1 == 0
    }
    properties = {
        "variable_value_labels": named,
        "missing_user_values": sorted({*letters.values()}),
    }
    return [letters.get(cell, cell) for cell in cells], properties


def _for_spss(name: str, cells: list[Any], about: Any) -> tuple[list[Any], dict[str, Any]]:
    """Stata's .a, .b and so on become codes below all others, which are declared missing."""
    labels, letters = about.variable_value_labels.get(name, {}), _letters(name, cells, about)
    if moment_of(about.original_variable_types[name]):
        return _moments(name, [None if cell in letters else cell for cell in cells], about), {}
    numbers = {*cells, *labels} - {None, *letters} if letters else set()
    codes = {letter: int(min([0, *numbers])) - 91 - at for at, letter in enumerate(letters)}
    named = {code: f".{letter}" for letter, code in codes.items()} | {
        codes.get(code, code): text.encode()[:SPSS_LABEL].decode(errors="ignore")
        for code, text in labels.items()
    }
    ranges = [{"lo": min(codes.values()), "hi": max(codes.values())}] if codes else []
    properties = {"variable_value_labels": named, "missing_ranges": ranges}
    return [codes.get(cell, cell) for cell in cells], properties


def _moments(name: str, cells: list[Any], about: Any) -> list[Any]:
    """The two programs count dates differently. Whole days are shown without a time."""
    moment = moment_of(about.original_variable_types[name])
    found = {cell: moment(cell) for cell in {*cells} - {None} if moment}
    if all(str(value).endswith(" 00:00:00") for value in found.values()):
        found = {cell: value.date() for cell, value in found.items()}
    return [found.get(cell) for cell in cells]
