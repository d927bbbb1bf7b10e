"""Cells as numbers, dates and texts."""

from collections.abc import Iterable

import pandas as pd


def as_texts(texts: Iterable[object]) -> pd.Series:
    series = texts if isinstance(texts, pd.Series) else pd.Series(list(texts), dtype=object)
    return series.astype("str").fillna("")


def to_numbers(series: pd.Series, column: str) -> pd.Series:
    return pd.to_numeric(series).astype(float)


def to_dates(series: pd.Series, column: str, day_first: bool | None = None) -> pd.Series:
    return pd.to_datetime(series, dayfirst=bool(day_first))
