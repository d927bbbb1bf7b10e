"""What `infer` returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poliprompt.display import Part, Shown
from poliprompt.stats.estimate_table import EstimateTable
from poliprompt.stats.estimates import Finding, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Printable(Shown):
    written: Sequence[str]

    def table(self, path: str | Path | None = None, **options: Any) -> EstimateTable:
        raise NotImplementedError

    def plot(self, path: str | Path | None = None, **options: Any) -> "Figure":
        return self.table(**options).plot(path)

    def _closing(self) -> list[Part]:
        return [Finding.ADVICE, *[f"Wrote {', '.join(self.written)}."] * bool(self.written)]


@dataclass(frozen=True, repr=False)
class Inference(_Printable):
    """The tables and numbers of `finding` are its own too.

    With groups, `finding` has their differences, and `shares` has each group's share or mean.
    """

    finding: Finding
    shares: Finding | None = None
    margin: float | None = None
    written: Sequence[str] = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "finding" not in vars(self):
            raise AttributeError(name)
        return getattr(self.finding, name)

    @property
    def findings(self) -> list[Finding]:
        return [self.shares, self.finding] if self.shares else [self.finding]

    def table(self, path: str | Path | None = None, **options: Any) -> EstimateTable:
        if not self.shares:
            return table(self.finding, path, **options)
        options["title"] = options.get("title") or self.shares.title
        return table({one.title: one for one in self.findings}, path, stacked=True, **options)

    def to_dict(self) -> dict[str, Any]:
        more = self.margin and self.finding.more_rows_for(self.margin)
        shares = {"shares": self.shares.to_dict()} if self.shares else {}
        asked = {"margin": self.margin, "more_rows": more, "written": self.written}
        return self.finding.to_dict() | shares | asked

    def estimates(self) -> list[Part]:
        parts = [part for one in self.findings for part in one.estimates()]
        return [*parts, Finding.ON_DIFFERENCES] if self.shares else parts

    def parts(self) -> list[Part]:
        return [*self.estimates(), *self._closing(), *self.rows_to_add()]

    def rows_to_add(self) -> list[Part]:
        if self.margin is None:
            return []
        more, wanted = self.finding.more_rows_for(self.margin), f"plus or minus {self.margin:g}"
        if more is None:
            return [f"Even an audit of every row would not reach {wanted}."]
        if not more:
            return [f"Every interval is within {wanted}."]
        grow = f"poliprompt audit RUN --size {self.finding.audited + more}"
        return [f"For {wanted}, code about {more:,} more rows: {grow}"]


@dataclass(frozen=True, repr=False)
class Inferences(_Printable, Mapping[str, Inference]):
    """A result for each formula, or for each variable."""

    results: Mapping[str, Inference]
    of: str  # "models" or "variables"
    written: Sequence[str] = ()

    def __getitem__(self, name: str) -> Inference:
        return self.results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def table(self, path: str | Path | None = None, **options: Any) -> EstimateTable:
        if self.of == "models":
            return table([one.finding for one in self.values()], path, **options)
        sections = {f"{name}: {one.title}": one for name in self for one in self[name].findings}
        return table(sections, path, stacked=True, **options)

    def to_dict(self) -> dict[str, Any]:
        each = {name: one.to_dict() for name, one in self.items()}
        return {self.of: each, "written": self.written}

    def parts(self) -> list[Part]:
        each = [[f"== {name}", *one.estimates(), *one.rows_to_add()] for name, one in self.items()]
        return [*(part for parts in each for part in parts), *self._closing()]
