"""A try, as a person reads it."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

import pandas as pd

from poliprompt.display import Part, Shown, counted, dollars, number, with_interval, with_intervals
from poliprompt.errors import some
from poliprompt.runs import Run
from poliprompt.stats.metrics import PER_CLASS
from poliprompt.trying.development import development_codes
from poliprompt.trying.outcome import TryOutcome
from poliprompt.trying.records import TryRecord

SHOWN_ROWS = 10
SHOWN_PAIRS = 5
SHOWN_CHARACTERS = 300


@dataclass(frozen=True, repr=False)
class Try(Shown):
    """`n`, `macro_f1` and `changed` are as in its JSON. `result[name]` is one variable's part."""

    number: int
    usd: float | None
    outcomes: Mapping[str, TryOutcome]
    next_step: str = ""
    shown: int = SHOWN_ROWS  # errors, for each variable

    @classmethod
    def of(cls, run: Run, record: TryRecord, next_step: str = "") -> Self:
        """Against the codes as they are now."""
        views = {view.name: view for view in run.whole.variables}
        gold = {name: record.renamed(views[name], record.gold.get(name, {})) for name in views}
        keys, outcomes = pd.Index(list(record.texts), dtype="str"), {}
        codes = development_codes(run, pd.DataFrame(gold, keys, dtype="str").fillna(""))
        for name in filter(run.codebook.__contains__, record.variables):
            earlier = (
                one
                for one in TryRecord.newest_first(run.folder)
                if one.number < record.number
                and name in one.variables
                and not one.texts.keys().isdisjoint(record.texts)
            )
            own = dict(zip(codes.index, codes[name], strict=True))
            outcomes[name] = TryOutcome(record, name, own, next(earlier, None), views[name])
        return cls(record.number, record.usd, outcomes, next_step)

    def __getitem__(self, name: str) -> TryOutcome:
        return self.outcomes[name]

    @property
    def n(self) -> int:
        return max(one.n for one in self.outcomes.values())

    @property
    def macro_f1(self) -> float | None:
        """Of several variables, the mean of those that have one."""
        scores = [one.scores.metrics for one in self.outcomes.values() if one.scores]
        known = [metrics["macro_f1"] for metrics in scores if "macro_f1" in metrics]
        return fmean(known) if known else None

    @property
    def changed(self) -> int:
        """The texts that got another label than in the last try."""
        changes = filter(None, (one.change for one in self.outcomes.values()))
        return len({key for change in changes for key in change.changed})

    @property
    def errors(self) -> pd.DataFrame:
        """By id, with the `text`, the `code`, the models' `label` and their `reason`."""
        rows = [row for one in self.outcomes.values() for row in one.errors]
        columns = ["id", "variable", "text", "code", "label", "reason", "new", "votes"]
        table = pd.DataFrame(rows, columns=columns).set_index("id")
        return table.drop(columns="variable") if "" in self.outcomes else table

    def to_dict(self) -> dict[str, Any]:
        each = {name: one.to_dict() for name, one in self.outcomes.items()}
        return {
            "try": self.number,
            "usd": self.usd,
            **(next(iter(each.values())) if len(each) == 1 else {}),
            **{"n": self.n, "macro_f1": self.macro_f1, "changed": self.changed},
            "errors": [row for one in each.values() for row in one["errors"]],
            **({} if "" in each else {"variables": each}),
        }

    def parts(self) -> list[Part]:
        parts: list[Part] = [f"Try {self.number}. It cost {dollars(self.usd)}."]
        for outcome in self.outcomes.values():
            parts += _scored(outcome, self.shown) if outcome.scores else _unscored(outcome)
        return [*parts, *filter(None, [self.next_step])]


def headline(outcome: TryOutcome) -> str:
    about, scores = f"{outcome.name}: " * bool(outcome.name), outcome.scores
    item = outcome.task.kind.item
    if not scores:
        labelled = counted(outcome.n, f"{item}s were", f"{item} was")
        return f"{about}{labelled} labelled, and none is scored."
    stated = (
        f"{name} {with_interval(scores.metrics[key], *scores.intervals[key])}"
        for key, name in outcome.task.kind.score_names.items()
    )
    missing = f" {scores.missing:,} more got no label." * bool(scores.missing)
    if split := outcome.split_since:
        missing += f" {split:,} more got a label that was split since, so try again."
    errors, coded = counted(len(outcome.errors), "errors"), counted(scores.n, f"coded {item}s")
    return f"{about}{errors} on {coded}.{missing}\nWith 95% intervals: {', '.join(stated)}."


def since(outcome: TryOutcome) -> str:
    """What the last edit did, or "" for a first try."""
    if not (change := outcome.change):
        return ""
    opening = f"Since try {change.number} ({change.edit or 'the same codebook'})"
    if not change.changed:
        return f"{opening}, no label has changed."
    lines = [f"{opening}, {len(change.changed):,} of the labels changed."]
    for name, keys in {"Fixed": change.fixed, "Broken": change.broken}.items():
        ids = f" (ids {some(outcome.ids(keys))})" * bool(keys)
        lines += [f"{name}: {len(keys):,}{ids}."] * bool(outcome.scores)
    if found := outcome.difference():
        kind, clear = outcome.task.kind, found["low"] > 0 or found["high"] < 0
        lines.append(
            f"The {kind.score_names.get(kind.main_score, kind.main_score)} went from "
            f"{number(found['before'])} to {number(found['now'])}, by "
            f"{with_interval(found['difference'], found['low'], found['high'])}, paired."
            + " That may be chance."
            * (not clear)
        )
    return "\n".join(lines)


def _scored(outcome: TryOutcome, shown: int) -> Iterator[Part]:
    assert outcome.scores
    yield headline(outcome)
    yield from filter(None, [since(outcome)])
    if len(outcome.scores.per_class):
        yield with_intervals(outcome.scores.per_class, PER_CLASS)
    if pairs := outcome.confused.most_common(SHOWN_PAIRS):
        lines = (f"{count:5,}  coded {code}, labelled {label}" for (code, label), count in pairs)
        yield "\n".join(["Confused most:", *lines])
    yield from map(_described, outcome.errors[:shown])
    if (more := len(outcome.errors) - shown) > 0:
        yield f"For the other {counted(more, 'errors')}, add --errors {len(outcome.errors)}."


def _unscored(outcome: TryOutcome) -> Iterator[Part]:
    yield headline(outcome)
    yield from filter(None, [since(outcome)])
    yield from map(_described, outcome.rows[:SHOWN_ROWS])


def _described(row: Mapping[str, Any]) -> str:
    label = f"labelled {row['label']}" if row["label"] else row["source"]
    coded = f"coded {row['code']}, " * bool(row["code"])
    lines = [
        *(f"{name}: {value}" for name, value in row["context"].items()),
        f"“{row['text']}”",
        *(
            f"{v['voter']}: {v['label']}" + f". {v['reason']}" * bool(v["reason"])
            for v in row["votes"]
        ),
        *filter(None, [row["error"]]),
    ]
    opening = f"id {row['id']}: {coded}{label}" + " (it was right before)" * row.get("new", False)
    return "\n".join([_printable(opening), *map(_indented, lines)])


def _printable(text: str) -> str:
    """Texts and reasons must not steer the terminal."""
    return "".join(sign if sign.isprintable() else " " for sign in text)


def _indented(line: str) -> str:
    line = " ".join(_printable(line).split())
    line = line if len(line) <= SHOWN_CHARACTERS else f"{line[:SHOWN_CHARACTERS]}…"
    return textwrap.fill(line, 96, initial_indent="  ", subsequent_indent="    ")
