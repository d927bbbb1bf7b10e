"""What a job would cost, with a range for what cannot be known before it runs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np

from poliprompt.classifiers.reader.listing import Listing
from poliprompt.display import Part, Shown, count, counted, dollars, duration, grid
from poliprompt.llm.batches import batchable
from poliprompt.llm.billed_tokens import billed_tokens, typical_output
from poliprompt.llm.jobs import Job, Stage
from poliprompt.llm.messages import Usage
from poliprompt.llm.model import THINKING_TOKENS, Model, thinks
from poliprompt.llm.tokens import cacheable_tokens, count_tokens, filler_tokens, input_tokens
from poliprompt.tasks.kind import Kind
from poliprompt.voting.base import Chance

# Each is low, expected, high.
TOKENIZER = np.array([0.8, 1, 1.3])  # other models' tokenizers against o200k
FIXED_REPLY = np.array([0.3, 1, 2])
FREE_TEXT = np.array([0, 1, 3])  # reasons and rules, against their typical length
THINKING = np.array([0, 300, THINKING_TOKENS])
SEEN_INPUT = np.array([0.85, 1, 1.15])  # against what earlier bills showed
SEEN_OUTPUT = np.array([0.5, 1, 2])
SECONDS_PER_REQUEST = 0.6
TOKENS_PER_SECOND = 80
MOST_REQUESTS_PER_SECOND = 500
_NOUNS = Kind.row, Kind.item
_MONEY = ("usd_low", "usd", "usd_high", "usd_batch")
_COUNTS = ("requests", "input_tokens", "output_tokens")


@dataclass
class StageEstimate:
    stage: str
    model: Model
    requests: float = 0
    input_tokens: float = 0
    output_tokens: float = 0
    usd_low: float | None = None  # None: the model has no known price
    usd: float | None = None
    usd_high: float | None = None
    usd_batch: float | None = None

    @property
    def seconds(self) -> float:
        settings = self.model.settings
        busy = self.requests * SECONDS_PER_REQUEST + self.output_tokens / TOKENS_PER_SECOND
        return max(
            busy / max(1, min(self.model.concurrency, self.requests)),
            self.requests / MOST_REQUESTS_PER_SECOND,
            60 * self.requests / (settings.requests_per_minute or np.inf),
            60 * (self.input_tokens + self.output_tokens) / (settings.tokens_per_minute or np.inf),
        )


def price_jobs(
    jobs: Sequence[Job], scale: float, chance: Chance, batch: bool
) -> list[StageEstimate]:
    """`scale` is the number of texts for which each sampled text stands."""
    by_stage: dict[Stage, list[Job]] = defaultdict(list)
    for job in jobs:
        by_stage[job.stage] += job.fitted()
    lines = []
    for stage, members in by_stage.items():
        model, weight = stage.model, scale * np.array(chance)
        tokens = np.array([_tokens(job) for job in members])  # by job, direction and scenario
        sent, written = tokens.sum(axis=0) * weight
        requests = len(members) * weight
        line = StageEstimate(stage.purpose, model, requests[1], sent[1], written[1])
        if model.price:
            shared = cacheable_tokens(members[0].request)
            # The first wave of requests finds the prompt cache empty. Mistral promises no hits.
            hits = np.maximum(requests - model.concurrency, 0) * [1, model.provider != "mistral", 0]
            cached = np.minimum(shared * hits, sent)
            stored = np.minimum(shared * (requests - hits), sent - cached)
            shares = np.array([cached, stored]) / np.maximum(sent, 1e-9)
            batched = batchable(stage)
            scenarios = [*((at, batch and batched) for at in range(3)), (1, batched)]
            line.usd_low, line.usd, line.usd_high, line.usd_batch = (
                weight[at] * _usd(model, tokens[..., at], shares[:, at], halved)
                for at, halved in scenarios
            )
        lines.append(line)
    return lines


def _usd(model: Model, tokens: np.ndarray, shares: np.ndarray, batch: bool) -> float:
    """Each request at its own tier. `shares` of its input are read from, and stored in, a cache."""
    read, stored = shares.tolist()
    usages = (Usage(sent, written, sent * read, sent * stored) for sent, written in tokens.tolist())
    return sum(model.usd(usage, batch) for usage in usages)


def _tokens(job: Job) -> tuple[np.ndarray, np.ndarray]:
    request = job.request
    unwritten, schema = filler_tokens(request), count_tokens(request.schema)
    known = input_tokens(request) - unwritten - schema
    if seen := billed_tokens(job):
        sent = (known + schema) * SEEN_INPUT + unwritten * FREE_TEXT
        typical = max(typical_output(job) + seen.more_out / seen.replies, 0)
        return sent * seen.billed_in / seen.counted_in, typical * SEEN_OUTPUT
    sent = (known + schema * np.array([0, 1, 1])) * TOKENIZER + unwritten * FREE_TEXT
    fixed, free = job.stage.form.typical(job.count)
    written = count_tokens(fixed) * FIXED_REPLY + free * FREE_TEXT
    return sent, written + THINKING * thinks(request.effort) + job.stage.model.hidden_tokens


@dataclass(repr=False)
class Estimate(Shown):
    """USD and tokens for what is not cached yet. The USD are None if a price is not known."""

    rows: int
    distinct_texts: int
    stages: list[StageEstimate] = field(repr=False)
    requests: int
    input_tokens: int
    output_tokens: int
    usd_low: float | None
    usd: float | None
    usd_high: float | None
    usd_batch: float | None
    seconds: float
    usd_judge_alone: float | None
    usd_human_coders: float
    prices_checked: date | None
    reading_seconds: int = 0  # what readers add to `seconds`
    nouns: tuple[str, str] = _NOUNS  # for a row, and for what it holds
    hypotheses: Sequence[Listing] = ()

    @classmethod
    def of(
        cls,
        parts: Sequence[StageEstimate],
        rows: int,
        distinct: int,
        judge_alone: float | None,
        humans: float,
        checked: date | None,
        reading: int = 0,
        nouns: tuple[str, str] = _NOUNS,
    ) -> "Estimate":
        grouped = defaultdict(list)
        for part in parts:
            grouped[part.stage, part.model.identity].append(part)
        stages = [StageEstimate(g[0].stage, g[0].model, **_sums(g)) for g in grouped.values()]
        seconds: Counter[str] = Counter()
        for stage in stages:  # the models work side by side
            seconds[stage.model.identity] += round(stage.seconds)
        return cls(
            rows, distinct, stages, **_sums(stages),
            seconds=max(seconds.values(), default=0) + reading, reading_seconds=reading,
            usd_judge_alone=judge_alone, usd_human_coders=humans, prices_checked=checked,
            nouns=nouns,
        )  # fmt: skip

    def to_dict(self) -> dict[str, Any]:
        stages = [
            vars(stage) | {"model": stage.model.name, "seconds": round(stage.seconds)}
            for stage in self.stages
        ]
        checked = self.prices_checked and self.prices_checked.isoformat()
        facts = {name: value for name, value in vars(self).items() if name != "nouns"}
        hypotheses = list(map(vars, self.hypotheses))
        return facts | {"stages": stages, "prices_checked": checked, "hypotheses": hypotheses}

    def parts(self) -> list[Part]:
        return ["\n".join([self._priced(), *map(str, self.hypotheses)])]

    def _priced(self) -> str:
        row, item = self.nouns
        distinct = counted(self.distinct_texts, f"distinct {item}s")
        rows = counted(self.rows, f"{row}s hold", f"{row} holds")
        lines = [f"{distinct} to label." if row == item else f"{rows} {distinct}."]
        if self.reading_seconds:
            lines[0] += f" The reader needs about {duration(self.reading_seconds)} on this machine."
        if not self.stages:
            return f"{lines[0]} No paid request is needed: $0."
        named: list[tuple[str, str, Any]] = [(s.stage, s.model.name, s) for s in self.stages]
        lines.append(
            grid(
                [
                    "stage",
                    "model",
                    "requests",
                    "tokens in",
                    "tokens out",
                    "low",
                    "USD",
                    "high",
                    "time",
                ],
                [
                    [
                        stage,
                        model,
                        *(count(getattr(line, name)) for name in _COUNTS),
                        *(dollars(getattr(line, name)) for name in _MONEY[:3]),
                        duration(line.seconds),
                    ]
                    for stage, model, line in [*named, ("total", "", self)]
                ],
                left=2,
            )
        )
        unpriced = {stage.model.name: stage.model for stage in self.stages if stage.usd is None}
        lines += [str(model.unpriced("Its tokens are counted")) for model in unpriced.values()]
        compared = {
            "with batch: true": self.usd_batch,
            "the judge alone": self.usd_judge_alone,
            "two crowd coders": self.usd_human_coders,
        }
        listed = ", ".join(f"{what} {dollars(usd)}" for what, usd in compared.items() if usd)
        return "\n".join(
            [
                *lines,
                f"For comparison: {listed}.",
                "The range covers how often the voters differ, and how long models reason. "
                f"Cached answers are left out. Prices as of {self.prices_checked}.",
            ]
        )


def _sums(lines: Sequence[StageEstimate]) -> dict[str, Any]:
    columns = {name: [getattr(line, name) for line in lines] for name in (*_COUNTS, *_MONEY)}
    return {name: round(sum(columns[name])) for name in _COUNTS} | {
        name: None if None in columns[name] else float(sum(columns[name])) for name in _MONEY
    }
