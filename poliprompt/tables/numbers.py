"""Numbers as people type them."""

import pandas as pd

from poliprompt.errors import InputError
from poliprompt.tables.cells import distinct_values

_POINT = (
    r"[-+]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
)
_COMMA = _POINT.replace("(?:,", "(?:[.]").replace(r"\.", ",")


def to_numbers(series: pd.Series, column: str) -> pd.Series:
    """Floats, with NaN for a blank. The column as a whole shows which mark is the decimal one."""
    if pd.api.types.is_numeric_dtype(series):
        return series.astype(float)
    positions, typed = distinct_values(series)
    texts = typed.str.replace("−", "-").str.replace(r"[ '’]([0-9]{3})\b", r"\1", regex=True)
    texts = texts.str.lower().replace({"true": "1", "false": "0"}).mask(texts == "")
    point = texts.isna() | texts.str.fullmatch(_POINT)
    commas = texts.str.contains(",", regex=False)
    comma = texts.isna() | texts.str.fullmatch(_COMMA)

    def first(which: pd.Series) -> str:
        return repr(typed[which].iloc[0][:60])

    if not (point | comma).all():
        raise InputError(
            f"Column {column!r} holds {first(~point & ~comma)}, which is not a number. "
            "Correct that cell, or leave it empty."
        )
    if point.all() and comma.all() and commas.any():
        raise InputError(
            f"Column {column!r} holds {first(commas)}, where the comma could "
            "mark decimals or thousands. Save it with decimal points and no thousands marks."
        )
    if point.all():
        texts = texts.str.replace(",", "")
    elif comma.all():
        texts = texts.str.replace(".", "").str.replace(",", ".")
    else:
        raise InputError(
            f"Column {column!r} mixes decimal points ({first(~comma)}) and decimal commas "
            f"({first(~point)}). Use one of them."
        )
    return pd.Series(texts.astype(float).to_numpy()[positions], series.index, name=series.name)
