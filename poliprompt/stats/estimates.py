"""What `share`, `mean`, `difference` and `regress` return."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from poliprompt.display import Part, Shown, by_row, number, with_interval
from poliprompt.errors import InputError, some
from poliprompt.stats.estimate_table import EstimateTable, TableColumn
from poliprompt.stats.numbers import p_value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METHODS = ("naive", "humans_only", "corrected")
_ENDS = ["estimate", "low", "high"]


def check_margin(margin: float | None) -> None:
    if margin is not None and not margin > 0:
        raise InputError("The margin is half the wanted interval's width: a number above 0.")


@dataclass(frozen=True, repr=False)
class Finding(Shown):
    """Estimates with 95% intervals for the population behind the corpus.

    `naive` takes the model's labels as true, `humans_only` uses the audited rows alone, and
    `corrected` uses both. Each is a table with a row for each term. Where there is one term,
    `estimate`, `low`, `high`, `se` and `p` are the corrected numbers; otherwise they are Series.
    """

    ADVICE: ClassVar = (
        "Report the corrected estimate; its 95% interval is for the population behind the corpus. "
        "The naive one takes the model's labels as true."
    )
    ON_DIFFERENCES: ClassVar = (
        "Each difference is corrected on its own, which is more precise than subtracting the "
        "groups' corrected values, and can give another number."
    )

    title: str
    naive: pd.DataFrame
    humans_only: pd.DataFrame
    corrected: pd.DataFrame  # also `weight`, and `least_margin`: the margin of a complete audit
    n: int
    audited: int
    missing: int  # rows with no prediction, which only the naive estimate leaves out
    dropped: int = 0  # rows with no value for a regressor or a group
    covariances: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by method
    inside: tuple[int, int] | None = None  # rows that meet a condition: by the model, and audited
    outcome: str = ""
    labels: Sequence[str] = ()  # the names in the estimate that the model measured
    levels: Sequence[str] = ()  # the terms that are shares or means
    differences: bool = False  # whether its terms are differences between groups
    facts: Mapping[str, str] = field(default_factory=dict)  # for a table's foot
    printed_as: Mapping[str, str] = field(default_factory=dict)  # `1 - 0` as `video=1 - video=0`

    def printed(self, method: str) -> pd.DataFrame:
        """One method's table, with the terms as a person reads them."""
        return getattr(self, method).rename(index=self.printed_as)

    @property
    def printed_levels(self) -> list[str]:
        return [self.printed_as.get(term, term) for term in self.levels]

    def _corrected(self, name: str) -> Any:
        values = self.corrected[name]
        return float(values.iloc[0]) if len(values) == 1 else values

    @property
    def estimate(self) -> Any:
        return self._corrected("estimate")

    @property
    def low(self) -> Any:
        return self._corrected("low")

    @property
    def high(self) -> Any:
        return self._corrected("high")

    @property
    def se(self) -> Any:
        return self._corrected("se")

    @property
    def p(self) -> Any:
        return self._corrected("p")

    @property
    def covariance(self) -> pd.DataFrame:
        """Of the corrected estimates, with a row and a column for each term."""
        return self.covariances["corrected"]

    def table(self, path: str | Path | None = None, **options: Any) -> EstimateTable:
        """The three methods side by side, saved if a `path` is given. See `table`."""
        return table([self], path, **options)

    def plot(self, path: str | Path | None = None, **options: Any) -> "Figure":
        return self.table(**options).plot(path)

    def more_rows_for(self, margin: float, term: str | None = None) -> int | None:
        """About how many more audited rows bring the interval to plus or minus `margin`.

        It is for `term`, or else for all terms, and None if auditing every row would not do.
        """
        check_margin(margin)
        if term is not None and term not in self.corrected.index:
            raise InputError(f"There is no term {term!r}. The terms: {some(self.corrected.index)}.")
        lines = self.corrected if term is None else self.corrected.loc[[term]]
        lines = lines[lines["high"] - lines["low"] > 2 * margin]
        if lines.empty:
            return 0
        least = lines["least_margin"] ** 2
        if (least >= margin**2).any() or self.audited == self.n:
            return None
        # The audit's part of the variance falls with 1 / audited - 1 / n.
        part = ((margin**2 - least) / (((lines["high"] - lines["low"]) / 2) ** 2 - least)).min()
        return math.ceil(1 / (part / self.audited + (1 - part) / self.n)) - self.audited

    def to_dict(self) -> dict[str, Any]:
        first = self.corrected[[*_ENDS, "se", "p"]].iloc[0]
        tables = {method: by_row(getattr(self, method)) for method in METHODS}
        covariances = {method: by_row(matrix) for method, matrix in self.covariances.items()}
        tables |= {"covariance": covariances["corrected"], "covariances": covariances}
        return (first.to_dict() if len(self.corrected) == 1 else {}) | vars(self) | tables

    def parts(self) -> list[Part]:
        return [*self.estimates(), self.ADVICE]

    def estimates(self) -> list[Part]:
        shown = {
            method: [with_interval(*line) for line in getattr(self, method)[_ENDS].to_numpy()]
            for method in METHODS
        }
        shown["se"] = list(map(number, self.corrected["se"]))
        if len(self.levels) < len(self.corrected):
            shown["p"] = list(map(p_value, self.corrected["p"]))
        dropped = f" {self.dropped:,} more lack a regressor or a group." if self.dropped else ""
        met = "\nThe condition holds in {:,} rows by the model's labels, and in {:,} audited ones."
        return [
            f"{self.title}: {self.n:,} rows, {self.audited:,} audited, "
            f"{self.missing:,} with no prediction.{dropped}"
            + (met.format(*self.inside) if self.inside else ""),
            pd.DataFrame(shown, self.printed("corrected").index),
        ]


def table(
    results: Any,
    path: str | Path | None = None,
    *,
    title: str | None = None,
    names: Mapping[str, str] | None = None,
    methods: Sequence[str] = (),
    stacked: bool = False,
) -> EstimateTable:
    """Results side by side, as a list or by name. Saved as .tex, .md, .html or .csv at `path`.

    One result shows all three `methods`, and several show the corrected one. `names` says how to
    print some terms or models. `stacked` puts the results one under another.
    """
    found = _by_name(results)
    if unknown := set(methods) - set(METHODS):
        raise InputError(f"There is no method {some(unknown)}. The methods: {some(METHODS)}.")
    methods = methods or (METHODS if len(found) == 1 or stacked else ["corrected"])
    columns = [
        TableColumn(name, method, one.printed(method), _foot(one, method), one.printed_levels)
        for name, one in found.items()
        for method in METHODS
    ]
    titles = {one.title for one in found.values()}
    if title is None:
        title = titles.pop() if len(titles) == 1 else "Estimates from a model's labels and an audit"
    note = _note(list(found.values()), methods)
    made = EstimateTable(columns, title, note, names or {}, methods, stacked)
    if path:
        made.write(path)
    return made


def _by_name(results: Any) -> dict[str, Finding]:
    if isinstance(results, Mapping):
        found = {str(name): one for name, one in results.items()}
    else:
        each = results if isinstance(results, list | tuple) else [results]
        numbers = [f"({at}) " * (len(each) > 1) for at in range(1, len(each) + 1)]
        found = {n + getattr(one, "outcome", ""): one for n, one in zip(numbers, each, strict=True)}
    if not found or not all(hasattr(one, "covariances") for one in found.values()):
        raise InputError("A table takes results of `infer`, `share`, `difference` or `regress`.")
    return found


def _foot(one: Finding, method: str) -> dict[str, str]:
    rows = {"naive": one.n - one.missing, "humans_only": one.audited, "corrected": one.n}
    audited = one.audited * (method != "naive")
    foot = {**one.facts, "Rows": f"{rows[method]:,}", "Audited rows": f"{audited:,}"}
    if one.inside:
        foot["Rows that meet the condition"] = f"{one.inside[method == 'humans_only']:,}"
    return foot


def _note(found: Sequence[Finding], methods: Sequence[str]) -> str:
    labels = ", ".join(dict.fromkeys(name for one in found for name in one.labels))
    subject = "Corrected estimates allow" if len(methods) > 1 else "Estimates are corrected"
    said = {
        "naive": "Naive estimates take the model's labels as true.",
        "humans_only": "Humans-only estimates use the codes of the audited rows.",
        "corrected": f"{subject} for the model's errors by a random audit that people coded "
        "(prediction-powered inference). Their standard errors include the audit's sampling.",
    }
    if any(one.differences for one in found) and any(one.levels for one in found):
        said["corrected"] += f" {Finding.ON_DIFFERENCES}"
    return " ".join([f"Labelled by a model: {labels}.", *(said[method] for method in methods)])
