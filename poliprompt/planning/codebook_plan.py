"""The plans of a codebook's variables as one plan, at the price of the requests that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from poliprompt.annotation.dry_run import dry_run
from poliprompt.annotation.estimate import Estimate, StageEstimate, price_jobs
from poliprompt.annotation.fitter import Fitter
from poliprompt.planning.asking import table_of
from poliprompt.planning.choice import Choice
from poliprompt.planning.chosen_plan import ChosenPlan
from poliprompt.planning.options import SCHEME, Option
from poliprompt.planning.plan_file import codebook_keys, fitter_of, plan_keys, write_plan
from poliprompt.planning.prompt_styles import PromptStyles
from poliprompt.planning.result import CodebookPlan, Line
from poliprompt.planning.sharing import share_of_bill
from poliprompt.planning.variable_planner import Goal, VariablePlanner
from poliprompt.runs import Run
from poliprompt.runs.corpus_scan import CorpusScan
from poliprompt.voting.base import CERTAIN, JUDGE

_NO_SAVING = "The paper's scheme is kept: with its shared requests, the other plans cost no less."


class KeptVariable:
    """One that is not planned. It keeps the run file's scheme, and counts at its estimate."""

    def __init__(self, run: Run, scan: CorpusScan, goal: Goal) -> None:
        self.run, self.fitter, self._scan, self._goal = run, run.fitting.fitter, scan, goal

    def rules_priced(self) -> list[StageEstimate]:
        with self.fitter.dry() as dry:
            dry.write_rules()
            return price_jobs(dry.dispatcher.unsent, 1, CERTAIN, batch=False)

    @cached_property
    def estimate(self) -> Estimate:
        with self.fitter.dry() as dry:
            return dry_run([dry], self._scan.sample, self._scan.rows)

    @property
    def usd_high(self) -> float:
        return self.estimate.usd_high or 0

    def keys(self) -> dict[str, Any]:
        scheme, style = self.fitter.scheme, PromptStyles.of(self.fitter).given
        judge = JUDGE if scheme.judged else None
        option = Option(SCHEME, style, scheme.voters, judge, [], np.zeros(0), 0)
        return plan_keys(self.run, self.fitter, option, self._goal.max_usd, (), {})


@dataclass(frozen=True)
class JointPlanner:
    """Each planner has chosen for its variable alone."""

    run: Run
    planners: Sequence[VariablePlanner]
    kept: Sequence[KeptVariable]
    goal: Goal

    def plan(self) -> CodebookPlan:
        """Writes the run file, if every variable has a plan."""
        planners, chosen, path = self.planners, None, None
        if all(planner.winner for planner in planners):
            if self.goal.max_usd is None:
                self._choose_the_cheapest_whole()
            for planner in planners:
                planner.teach()
            chosen, keys = self._chosen(), codebook_keys(self.run, self._keys())
            path = write_plan(self.run, planners[0].fitter, keys, f"{chosen.name}.")
        plans = {planner.run.name: planner.result(path) for planner in planners}
        return CodebookPlan.of(plans, [one.run.name for one in self.kept], chosen, self._scheme)

    def _choose_the_cheapest_whole(self) -> None:
        """A plan that is cheap alone may cost more than riding along in the others' requests."""
        usd = {False: self._chosen().usd}
        if len({one.option.style.pack for one in self._winners}) > 1 or self.kept:
            usd[True] = self._choose(keep_pack=True)._chosen().usd
            self._choose(keep_pack=usd[True] < usd[False])
        differs = any(one.winner and one.winner.line != one.lines[0] for one in self.planners)
        if self.goal.saving and differs and min(usd.values()) >= self._scheme.usd:
            for planner in self.planners:
                planner.take(Choice(0, _NO_SAVING))

    def _choose(self, keep_pack: bool) -> "JointPlanner":
        for planner in self.planners:
            planner.choose(None, keep_pack)
        return self

    @property
    def _winners(self) -> list[ChosenPlan]:
        return [planner.winner for planner in self.planners if planner.winner]

    @property
    def _everyone(self) -> list[VariablePlanner | KeptVariable]:
        return [*self.planners, *self.kept]

    def _keys(self) -> dict[str, dict[str, Any]]:
        plans: list[ChosenPlan | KeptVariable] = [*self._winners, *self.kept]
        return {one.run.name: one.keys() for one in plans}

    def _chosen(self) -> Line:
        keys, winners = self._keys(), self._winners
        fitters = [fitter_of(one.run, one.fitter, keys[one.run.name]) for one in self._everyone]
        name = "; ".join(f"{one.run.name}: {one.line.name}" for one in winners)
        return self._whole(name, [one.line for one in winners], fitters)

    @cached_property
    def _scheme(self) -> Line:
        lines = [planner.lines[0] for planner in self.planners]
        return self._whole(SCHEME, lines, [one.fitter for one in self._everyone])

    def _whole(self, name: str, lines: Sequence[Line], fitters: Sequence[Fitter]) -> Line:
        pilots = [planner.pilot for planner in self.planners]
        texts = [text for pilot in pilots for text in pilot.checks.texts or pilot.pool_texts]
        share = share_of_bill(fitters, table_of([*dict.fromkeys(texts)], pilots[0].languages))
        apart = sum(line.usd for line in lines) + sum(one.estimate.usd or 0 for one in self.kept)
        return Line.mean_of(lines, name, float(apart * share), self.planners[0].sample.distinct)
