"""Columns that may hold numbers."""

import pandas as pd

from poliprompt.errors import InputError
from poliprompt.measures.columns import Floats
from poliprompt.tables import to_numbers

BLANKS = ("NA", "NaN", "nan", ".")  # how R, Python and Stata write a missing number


def numbers(values: pd.Series) -> Floats:
    given = values if pd.api.types.is_numeric_dtype(values) else values.mask(values.isin(BLANKS))
    return to_numbers(given, str(values.name)).to_numpy(float, na_value=float("nan"))


def numbers_if_all(values: pd.Series) -> Floats | None:
    try:
        return numbers(values)
    except InputError:
        return None
