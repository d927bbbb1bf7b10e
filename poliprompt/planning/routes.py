"""Routers as options: for each set of voters, a ladder from few judged rows to many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poliprompt.classifiers.local.decision import Floats, one_hot, shares_of
from poliprompt.planning.options import JUDGES, Option, Rows
from poliprompt.planning.pilot import JUDGE_ALONE
from poliprompt.planning.stacking import fit_weights, held_out_beliefs
from poliprompt.planning.styles import Style
from poliprompt.task import Task
from poliprompt.voting.base import chance_seen
from poliprompt.voting.router import Round, Router, pick, signals

ROUTER = "router:"
JUDGED_SHARES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
ASKED_SHARES = (0.25, 0.5, 0.75)
VOTERS_CAUTION = 1.5  # a vote at a tenth of the judge's price is bought at 0.15 of its risk
EVERY_ROW = -1.0  # as a risk that no row stays under


class Stack(NamedTuple):
    """A round, and what it says of each row if fitted without that row's label."""

    round: Round
    labels: np.ndarray
    risk: Floats  # infinite where a voter failed
    usd: Floats

    def passing_on(self, share: float) -> float:
        """The risk that this share of the rows exceeds."""
        known = self.risk[np.isfinite(self.risk)]
        return float(np.quantile(known, 1 - share)) if len(known) else EVERY_ROW


@dataclass(frozen=True)
class Routes:
    task: Task
    gold: Sequence[str]
    balanced: bool  # the metric counts a rare class as much as a common one
    style: Style
    rows: Rows
    free: Sequence[str]
    paid: Sequence[str]

    def extremes(self) -> Iterator[Option]:
        """No row goes to the judge, or every row does."""
        yield self._option("local, fitted on all labels", [(self._local, None)])
        if JUDGE_ALONE in self.rows[0]:
            yield self._option("the judge alone", [(self._local, EVERY_ROW)], JUDGE_ALONE)

    def options(self) -> Iterator[Option]:
        steps: list[tuple[Stack, float | None]]
        local, judges = self._local, [judge for judge in JUDGES if judge in self.rows[0]]
        for judge in judges:
            for share in JUDGED_SHARES:
                steps = [(local, local.passing_on(share))]
                yield self._option(f"{ROUTER} local, {judge}", steps, judge)
        teams = dict.fromkeys([*((name,) for name in self.paid), tuple(self.paid)])
        for team in filter(None, teams):
            name, votes = f"{ROUTER} local, {' + '.join(team)}", self._stack(team, self.free)
            for share in ASKED_SHARES:
                steps = [(local, local.passing_on(share)), (votes, None)]
                yield self._option(f"{name} on {share:.0%}", steps)
            yield self._option(name, [(local, EVERY_ROW), (votes, None)])
            for judge in judges:
                price = votes.usd.sum() / max(self._usd([judge]).sum(), 1e-12)
                for risk in map(votes.passing_on, JUDGED_SHARES):
                    steps = [(local, risk * min(VOTERS_CAUTION * price, 1)), (votes, risk)]
                    yield self._option(f"{name}, {judge}", steps, judge)

    @cached_property
    def _truth(self) -> Floats:
        return one_hot(self.task, self.gold)

    @cached_property
    def _lean(self) -> Floats:
        return (shares_of(self._truth).astype(float) ** (-0.5 * self.balanced)).round(6)

    @cached_property
    def _local(self) -> Stack:
        return self._stack(self.free)

    def _stack(self, voters: Sequence[str], earlier: Sequence[str] = ()) -> Stack:
        answers = [[row[name] for row in self.rows] for name in [*earlier, *voters]]
        heard = np.concatenate([signals(self.task, given) for given in answers], axis=1)
        labels, risk = pick(self.task, held_out_beliefs(heard, self._truth), self._lean)
        risk[np.any([[not answer.label for answer in given] for given in answers], axis=0)] = np.inf
        fitted = Round(list(voters), fit_weights(heard, self._truth), None)
        return Stack(fitted, np.array(labels, object), risk, self._usd(voters))

    def _usd(self, voters: Sequence[str]) -> Floats:
        return np.array([sum(row[name].usd for name in voters) for row in self.rows], float)

    def _option(
        self, name: str, steps: Sequence[tuple[Stack, float | None]], judge: str | None = None
    ) -> Option:
        """`Router.step` for all rows at once, on the held-out labels and risks."""
        count = len(self.rows)
        labels, usd, open_rows = np.full(count, None), np.zeros(count), np.ones(count, bool)
        for stack, most_risk in steps:
            reached = open_rows
            usd += reached * stack.usd
            safe = np.isfinite(stack.risk) if most_risk is None else stack.risk <= most_risk
            labels[reached & safe] = stack.labels[reached & safe]
            open_rows = reached & ~safe
        chance = None
        if judge:
            usd += open_rows * self._usd([judge])
            labels[open_rows] = np.array([row[judge].label for row in self.rows], object)[open_rows]
            last = int(reached.sum())
            chance = chance_seen(int(open_rows.sum()) / max(last, 1), last)
        rounds = [replace(stack.round, most_risk=most_risk) for stack, most_risk in steps]
        router = Router(self.task, rounds, self._lean, chance)
        judged = float(open_rows.mean()) if judge else 0.0
        return Option(name, self.style, router.voters, judge, labels.tolist(), usd, judged, router)
