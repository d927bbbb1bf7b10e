"""Stata and SPSS files. A date is a number there, and its format says what it counts."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from poliprompt.tables.cells import text_array
from poliprompt.tables.request import ReadRequest
from poliprompt.tables.storage import open_file, suffixes

STEP_ROWS = 100_000  # many, because each step starts again at the top of the file
_STATA, _SPSS = datetime(1960, 1, 1), datetime(1582, 10, 14)
_MOMENTS: dict[str, Callable[[float], Any]] = {
    "%-?t[cC]": lambda n: _STATA + timedelta(milliseconds=n),
    "%-?t?d": lambda n: _STATA + timedelta(days=n // 1),
    "%-?tw": lambda n: _STATA + pd.DateOffset(years=n // 52, weeks=n % 52 // 1),
    "%-?tm": lambda n: _STATA + pd.DateOffset(months=n // 1),
    "%-?tq": lambda n: _STATA + pd.DateOffset(months=n // 1 * 3),
    "%-?th": lambda n: _STATA + pd.DateOffset(months=n // 1 * 6),
    "[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS": lambda n: _SPSS + timedelta(seconds=n),
    "D?TIME": lambda n: (_SPSS + timedelta(seconds=n)).time() if 0 <= n < 86_400 else n,
}


def moment_of(shown: str | None) -> Callable[[float], Any] | None:
    """What turns a number of this display format into a date, if it is one."""
    return next((rule for start, rule in _MOMENTS.items() if re.match(start, shown or "")), None)


def read_stored(request: ReadRequest, **options: Any) -> tuple[dict[str, list[Any]], Any]:
    """The values as they are stored, and pyreadstat's account of the variables."""
    import pyreadstat

    read: Any = pyreadstat.read_dta if suffixes(request.path)[0] == ".dta" else pyreadstat.read_sav
    options |= {"output_format": "dict", "disable_datetime_conversion": True}
    with open_file(request.path) as file:
        return read(file, encoding=request.encoding, **options)


def read_statistical(request: ReadRequest) -> Iterator[pa.Table]:
    def texts(name: str, values: Sequence[Any]) -> pa.Array:
        labels = about.variable_value_labels.get(name, {})
        if moment := moment_of(about.original_variable_types[name]):
            try:
                labels = {n: moment(n) for n in {*values} - {None, *labels} if n == n} | labels
            except (OverflowError, ValueError):
                raise ValueError(f"the dates in {name!r} do not fit its format") from None
        elif about.readstat_variable_types[name] == "float":  # so that 0.1 is not 0.10000000149
            values = [float(str(value)) for value in np.array(values, np.float32)]
        return text_array([labels.get(value, value) for value in values])

    about = read_stored(request, metadataonly=True)[1]
    chosen = request.choose(about.column_names)
    sources = {name: about.column_names[n] for name, n in chosen.items()}
    yield pa.table({name: text_array([]) for name in chosen})
    for offset in count(0, STEP_ROWS):
        part = {"usecols": [*{*sources.values()}], "row_offset": offset, "row_limit": STEP_ROWS}
        values = read_stored(request, **part)[0]
        table = pa.table({name: texts(source, values[source]) for name, source in sources.items()})
        yield table
        if len(table) < STEP_ROWS:
            return
