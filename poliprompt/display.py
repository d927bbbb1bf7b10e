"""How results, numbers and small tables are shown: in a terminal, in a notebook and as JSON."""

import html
import json
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:  # the command line starts without pandas
    from pandas import DataFrame

Part: TypeAlias = "str | DataFrame"
_MOST_ROWS = 60


class Shown:
    """A result. Its `parts` are sentences and tables for a person; `to_dict` is for a program."""

    def parts(self) -> list[Part]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def to_json(self) -> str:
        return json.dumps(plain(self.to_dict()), indent=2)

    def __repr__(self) -> str:
        return "\n\n".join(
            part if isinstance(part, str) else part.to_string(min_rows=12, **_style())
            for part in self.parts()
        )

    def _repr_html_(self) -> str:
        return "\n".join(map(_html, self.parts()))


def _html(part: Part) -> str:
    if not isinstance(part, str):
        return part.to_html(**_style())
    text = html.escape(part)  # several lines may be aligned as a table
    return f"<pre style='white-space: pre-wrap'>{text}</pre>" if "\n" in part else f"<p>{text}</p>"


def _style() -> dict[str, Any]:
    return {"float_format": number, "na_rep": "-", "max_rows": _MOST_ROWS, "max_cols": 30}


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    value = value if abs(value) > 1e-12 else 0  # rounding's leftovers, which would print as -0.000
    return f"{value:.2g}" if 0 < abs(value) < 0.001 else f"{value:,.3f}"


def with_interval(value: float, low: float, high: float) -> str:
    return number(value) if math.isnan(low) else f"{number(value)} [{number(low)}, {number(high)}]"


def by_row(table: "DataFrame | None") -> dict[str, Any] | None:
    """A table as a mapping from each row's name to its values."""
    return None if table is None else table.rename(index=str).to_dict("index")


def with_intervals(table: "DataFrame", names: Sequence[str]) -> "DataFrame":
    """The table with each score and its interval in one cell."""
    for name in set(names) & set(table.columns):
        ends = [f"{name}_low", f"{name}_high"]
        cells = [with_interval(*row) for row in table[[name, *ends]].to_numpy()]
        table = table.drop(columns=ends).assign(**{name: cells})
    return table


def plain(value: Any) -> Any:
    """The value in JSON's own types, which have no NaN."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return value if value is None or isinstance(value, str | int) else str(value)


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    if 0 < usd < 0.00005:
        return "<$0.0001"
    return f"${usd:,.2f}" if usd >= 0.1 or not usd else f"${usd:.4f}"


def count(number: float) -> str:
    return f"{round(number):,}"


def counted(number: int, several: str, one: str = "") -> str:
    """As "3 texts" and "1 text". `one` is for words that change in another way, as "text was"."""
    return f"{number:,} {several if number != 1 else one or several.removesuffix('s')}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def grid(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Aligned columns: the first `left` hold words, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if at < left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in (header, *rows)
    )
