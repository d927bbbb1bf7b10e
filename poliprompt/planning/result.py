"""What planning found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from statistics import fmean
from typing import Any

from poliprompt.display import Part, Shown, counted, dollars, grid
from poliprompt.planning.options import Option
from poliprompt.planning.scoring import Scoreboard

_LEGEND = "judge reasons: it sees the text, but no votes. judge votes: it also gives no reasoning."

_RETRIEVERS = (
    "examples by mmr: similar but varied ones, as in the paper. by cover: first one of each label "
    "in doubt. A plan that names neither chooses its examples as your run file does."
)


@dataclass(frozen=True)
class Line:
    """One plan, as it did in the pilot."""

    name: str
    prompt: str
    score: float
    low: float
    high: float
    judged: float  # the share of rows
    missing: int  # rows that it gave no label, which count as wrong
    usd_per_thousand: float  # distinct texts
    usd: float  # for the whole corpus, with nothing cached

    @classmethod
    def mean_of(cls, lines: Sequence["Line"], name: str, usd: float, texts: int) -> "Line":
        """Several variables' mean scores, with the cost of the whole codebook."""
        figures = ((line.score, line.low, line.high, line.judged) for line in lines)
        score, low, high, judged = map(fmean, zip(*figures, strict=True))
        prompt = "; ".join(dict.fromkeys(line.prompt for line in lines))
        missing = sum(line.missing for line in lines)
        return cls(name, prompt, score, low, high, judged, missing, 1000 * usd / texts, usd)


@dataclass(frozen=True, repr=False)
class Plan(Shown):
    """`chosen` and `path` are None if no plan meets what was asked for."""

    chosen: Line | None
    reason: str
    path: Path | None
    scheme: Line
    ablation: Sequence[Line]
    frontier: Sequence[Line]
    metric: str
    plans_tried: int
    rows_scored: int
    human_labels: int
    judge_labels: int  # from which the local voter learnt
    student_share: float  # of the texts, which a student settles before the plan is asked
    more_labels: int | None
    pilot_usd: float  # what this call paid

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "chosen": self.chosen and vars(self.chosen),
            "path": self.path and str(self.path),
            "scheme": vars(self.scheme),
            "ablation": list(map(vars, self.ablation)),
            "frontier": list(map(vars, self.frontier)),
        }

    def parts(self) -> list[Part]:
        return [f"{self._findings(f', and cost {dollars(self.pilot_usd)}')}{self._next_step()}"]

    def _findings(self, cost: str = "") -> str:
        taught = f" The judge labelled {self.judge_labels:,} more for the local voter."
        rows = counted(self.rows_scored, "human-labelled rows")
        scored = f"The pilot scored {self.plans_tried} plans on {rows}{cost}."
        parts = [
            scored + taught * bool(self.judge_labels),
            f"What each part adds:\n{self._table(self.ablation)}",
            f"The best score at each cost, and the scheme:\n{self._table(self.frontier)}",
        ]
        parts += [_LEGEND] * any(line.judged for line in self.ablation)
        parts += [_RETRIEVERS] * any("examples by" in line.prompt for line in self.ablation)
        chosen = self.chosen and f"* The plan: {self.chosen.name} ({self.chosen.prompt}).\n"
        return "\n\n".join([*parts, f"{chosen or ''}{self.reason}"])

    def _next_step(self) -> str:
        if not self.chosen:
            return ""
        return (
            f"\nIts run costs about {dollars(self.chosen.usd)}; the paper's scheme "
            f"{dollars(self.scheme.usd)}.\nNext: poliprompt run {quote(str(self.path))}"
        )

    def _table(self, lines: Sequence[Line]) -> str:
        return grid(
            ["  plan", "prompt", self.metric, "95% interval", "judged", "missing", "per 1,000"],
            [
                [
                    ("* " if line is self.chosen else "  ") + line.name,
                    line.prompt,
                    f"{line.score:.3f}",
                    f"{line.low:.2f} to {line.high:.2f}",
                    f"{line.judged:.0%}",
                    str(line.missing),
                    dollars(line.usd_per_thousand),
                ]
                for line in lines
            ],
            left=2,
        )


@dataclass(frozen=True, repr=False)
class CodebookPlan(Plan):
    """`chosen` and `scheme` have the whole run's cost, and the planned variables' mean scores.

    Each of the `variables` has its own plan, whose costs are those of asking about it alone.
    """

    variables: Mapping[str, Plan]
    kept: Sequence[str]  # the variables that were not planned

    @classmethod
    def of(
        cls, plans: Mapping[str, Plan], kept: Sequence[str], chosen: Line | None, scheme: Line
    ) -> "CodebookPlan":
        first, each = next(iter(plans.values())), plans.values()
        whole: dict[str, Any] = {"chosen": chosen, "scheme": scheme}
        if len(plans) > 1:
            whole |= {
                "reason": "\n".join(f"{name}: {one.reason}" for name, one in plans.items()),
                "ablation": [],
                "frontier": [],
                "plans_tried": sum(one.plans_tried for one in each),
                "rows_scored": max(one.rows_scored for one in each),
                "human_labels": max(one.human_labels for one in each),
                "judge_labels": sum(one.judge_labels for one in each),
                "student_share": fmean(one.student_share for one in each),
                "more_labels": max(one.more_labels or 0 for one in each) or None,
            }
        return cls(**vars(first) | whole, variables=plans, kept=kept)

    def to_dict(self) -> dict[str, Any]:
        variables = {name: plan.to_dict() for name, plan in self.variables.items()}
        return super().to_dict() | {"variables": variables}

    def parts(self) -> list[Part]:
        lines = [f"The pilot cost {dollars(self.pilot_usd)}."]
        lines += [f"These keep the run file's scheme: {', '.join(self.kept)}."] * bool(self.kept)
        lines.append(
            "The tables price each variable on its own. The plan's run lets them share requests."
            if self.chosen
            else "No plan is written, since a variable has none."
        )
        own = [f"{name}\n{plan._findings()}" for name, plan in self.variables.items()]
        return ["\n\n".join([*own, " ".join(lines) + self._next_step()])]


def lines_of(board: Scoreboard, options: Sequence[Option], texts: int) -> list[Line]:
    scores, ends = board.scores.tolist(), board.intervals().tolist()
    return [
        Line(
            option.name,
            str(option.style) if option.usd.any() else "no request",
            score,
            low,
            high,
            option.judged,
            option.labels[: len(board.gold)].count(None),
            float(option.usd.mean() * 1000),
            float(option.usd.mean() * texts),
        )
        for option, score, (low, high) in zip(options, scores, ends, strict=True)
    ]


def frontier(lines: Sequence[Line], also: Sequence[Line | None]) -> list[Line]:
    """The plans that outscore every cheaper one, and those in `also`, by cost."""
    kept, best = [], -float("inf")
    added = [line for line in also if line and not any(line is other for other in lines)]
    for line in sorted([*lines, *added], key=lambda line: (line.usd, -line.score)):
        if line.score > best or any(line is other for other in also):
            kept.append(line)
        best = max(best, line.score)
    return kept
