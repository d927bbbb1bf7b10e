"""Columns that may hold numbers, and how a p-value is printed."""

import pandas as pd

from poliprompt.display import number
from poliprompt.errors import InputError
from poliprompt.stats.columns import Floats
from poliprompt.tables import to_numbers

BLANKS = ("NA", "NaN", "nan", ".", "n/a", "N/A", "#N/A")  # a missing number, in various programs


def numbers(values: pd.Series) -> Floats:
    return to_numbers(values, str(values.name)).to_numpy(float, na_value=float("nan"))


def numbers_if_all(values: pd.Series) -> Floats | None:
    try:
        return numbers(values)
    except InputError:
        return None


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p)
