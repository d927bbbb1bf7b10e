"""What a run did, in a few lines."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from poliprompt.annotation.estimate import Estimate
from poliprompt.classifiers.hub import has_torch
from poliprompt.display import Part, Shown, counted, dollars
from poliprompt.errors import missing_extra
from poliprompt.llm.messages import UNREPORTED
from poliprompt.model_names import READER
from poliprompt.tasks.task import Task
from poliprompt.voting.pipeline import Chunk
from poliprompt.voting.tally import Tally

WEAK_SCORE = 0.8  # on the pool


@dataclass(repr=False)
class Summary(Shown):
    task: Task = field(repr=False)
    sources: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    shortened: int = 0
    dropped_quotes: int = 0  # that models gave, and that are not in their texts
    first_error: str = ""
    pool_scores: dict[str, float] = field(default_factory=dict)
    has_reader: bool = field(default=False, repr=False)  # one that learns from the pool
    usd: float | None = 0.0  # billed in this call; None if a price is not known
    usd_total: float = 0.0  # what counts against the budget, earlier calls included
    usage: list[dict[str, Any]] = field(default_factory=list)
    estimate: Estimate | None = None
    batches: int = 0  # outstanding at the providers
    stopped: str = ""  # why rows are pending, and what to do
    path: str = ""
    tally: Tally = field(default_factory=Tally, repr=False)

    @classmethod
    def of_counts(cls, task: Task, stored: Mapping[str, Any], path: str) -> "Summary":
        """The rows that `to_dict` counted, without that call's spending."""
        counts = Counter(stored["sources"]), Counter(stored["labels"]), stored["shortened"]
        return cls(task, *counts, stored.get("dropped_quotes", 0), path=path)

    def add(self, table: pd.DataFrame, chunk: Chunk) -> None:
        self.tally.add(chunk)
        self.sources.update(table.source.value_counts().to_dict())
        for label, rows in table.label.value_counts().items():
            self.labels.update(dict.fromkeys(self.task.kind.groups_of(str(label)), int(rows)))
        self.dropped_quotes = self.tally.dropped.total()
        self.shortened += int(table.shortened.sum())
        if not self.first_error and (failed := table.source == "failed").any():
            self.first_error = table.error[failed].iloc[0]

    @property
    def complete(self) -> bool:
        return not (self.sources["failed"] or self.sources["pending"])

    def to_dict(self) -> dict[str, Any]:
        hidden = ("task", "tally", "has_reader")
        fields = {k: value for k, value in vars(self).items() if k not in hidden}
        estimate = self.estimate and self.estimate.to_dict()
        return (
            {"rows": self.sources.total(), "complete": self.complete}
            | fields
            | {"estimate": estimate, "failed_votes": dict(self.tally.failed)}
        )

    def parts(self) -> list[Part]:
        return ["\n".join([*self.counts(), *self._ending(bool(self.pool_scores))])]

    def counts(self) -> list[str]:
        """The lines on one variable's rows."""
        kind = self.task.kind
        rows, item = counted(self.sources.total(), f"{kind.row}s"), kind.item
        sources = ", ".join(f"{number:,} {source}" for source, number in self.sources.most_common())
        lines = [f"{rows}: {sources or 'nothing to label'}."]
        if self.labels:
            lines.append(kind.counted_in_words(self.labels))
        if self.shortened:
            cut = counted(self.shortened, f"{item}s were", f"{item} was")
            advice = " To label long texts piece by piece, set data.unit."
            splits = not kind.obstacle_in_data(within=False, in_units=True)
            lines.append(f"{cut} shortened to fit a model.{advice * splits}")
        if self.dropped_quotes:
            dropped = counted(self.dropped_quotes, "quotes were", "quote was")
            lines.append(f"{dropped} dropped, as not found in the text.")
        if self.pool_scores:
            name = kind.score_names[kind.main_score]
            scores = ", ".join(f"{name} {score:.2f}" for name, score in self.pool_scores.items())
            lines.append(f"{name[0].upper()}{name[1:]}, cross-validated on the pool: {scores}.")
            lines += self._reader_advice()
        if self.sources["unresolved"]:
            lines.append(
                f"The voters differ on the unresolved {kind.row}s. Name a judge, or code them."
            )
        if self.sources["failed"]:
            lines.append(
                f"Run again to retry the failed {kind.row}s. The first: {self.first_error}"
            )
        if self.tally.failed.total() > self.sources["failed"]:
            lines.append(self._failed_votes())
        return lines

    def _ending(self, scored: bool) -> list[str]:
        lines = [
            "Scores on the pool are a rough guide: it is not a random sample." * scored,
            self._money() if self.usage or self.usd_total else "",
            self.stopped,
            self.path and f"Wrote {self.path}",
        ]
        return list(filter(None, lines))

    def _reader_advice(self) -> list[str]:
        weak = self.task.kind.learner == "classes" and max(self.pool_scores.values()) < WEAK_SCORE
        if not weak or self.has_reader:
            return []
        advice = f"For stance and tone, `voters: [{READER}]` is free too, and usually does better."
        return [advice if has_torch() else f"{advice} {missing_extra('It', 'torch')}"]

    def _failed_votes(self) -> str:
        tally = self.tally
        counts = ", ".join(f"{n} {k:,} of {tally.asked[n]:,}" for n, k in tally.failed.items())
        first = next(iter(tally.first_error.values()))
        return f"Failed votes: {counts}. Run again to retry them. The first: {first}"

    def _money(self) -> str:
        line = f"Spent {dollars(self.usd)}"
        if self.usd is None:
            tokens = sum(usage["input"] + usage["output"] for usage in self.usage)
            line = f"Used {tokens:,} tokens in all, some at a price that is not known"
        elif (estimate := self.estimate) and estimate.usd:
            low, high = dollars(estimate.usd_low), dollars(estimate.usd_high)
            line += f", against an estimate of {dollars(estimate.usd)} ({low} to {high})"
        if any(usage["returned_model"] == UNREPORTED for usage in self.usage):
            line += ", counting replies that reported no usage at their worst case"
        if self.usd_total > (self.usd or 0) + 1e-9:
            line += f"; {dollars(self.usd_total)} with earlier and outstanding requests"
        return f"{line}."


@dataclass(repr=False)
class Result(Shown):
    labels: pd.DataFrame
    summary: Summary
    quotes: pd.DataFrame | None = None  # as quotes.csv, with the texts' index as `id`

    @property
    def complete(self) -> bool:
        """False if a row is failed or pending. Calling `annotate` again continues."""
        return self.summary.complete

    def to_dict(self) -> dict[str, Any]:
        return self.summary.to_dict()

    def parts(self) -> list[Part]:
        return self.summary.parts()

    def _repr_html_(self) -> str:
        table = self.labels.dropna(axis=1, how="all").to_html(max_rows=10, na_rep="")
        return super()._repr_html_() + table
