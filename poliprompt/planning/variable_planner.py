"""Planning one variable: its pilot, the options, and the choice among them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from poliprompt.annotation.local_fits import fit_classifiers, teach
from poliprompt.annotation.routing import LOCAL
from poliprompt.errors import InputError
from poliprompt.planning import teaching_texts as lessons
from poliprompt.planning.asking import table_of
from poliprompt.planning.candidates import all_options
from poliprompt.planning.checks import Checks
from poliprompt.planning.choice import Choice, choose
from poliprompt.planning.chosen_plan import ChosenPlan
from poliprompt.planning.pilot import JUDGE_VOTES, Heard, Pilot
from poliprompt.planning.prompt_styles import PromptStyles
from poliprompt.planning.result import Plan, frontier, lines_of
from poliprompt.planning.routes import ROUTER
from poliprompt.planning.scoring import Scoreboard
from poliprompt.runs import Run
from poliprompt.runs.corpus_scan import CorpusScan
from poliprompt.voting.local import to_answers


class Goal(NamedTuple):
    max_usd: float | None
    min_score: float | None
    labels: int

    @property
    def saving(self) -> bool:
        return self.max_usd is None and self.min_score is None


class TooFewLabels(InputError):
    """They cannot tell a variable's plans apart."""


class VariablePlanner:
    """Making one asks no LLM. Then come `ask`, `choose`, `teach` and `result`."""

    def __init__(self, run: Run, scan: CorpusScan, checks: Checks, goal: Goal, metric: str) -> None:
        self.run, self.sample, self._goal, self._metric = run, scan.sample, goal, metric
        self.winner: ChosenPlan | None = None
        self._texts = max(round(scan.sample.distinct * checks.applying), 1)
        # The local voter needs an embedder: its lack shows before any request.
        fitter = replace(run.fitting.fitter, kept_embedder=run.fitting.fitter.embedder)
        random, pool = checks.coded, fitter.pool
        texts, codes = [*random.texts, *pool.texts], [*random.labels, *pool.labels]
        self._human = human = dict(zip(texts, codes, strict=True))
        drawn = (scan.sample.drawn | scan.gold_sample.drawn).values()
        languages = {one.text: one.language for one in drawn}
        judged = lessons.for_the_judge(fitter, scan.sample, human, goal.saving)
        pilot = Pilot(fitter, PromptStyles.of(fitter), random, goal.labels, judged, languages)
        self._gold = {text: human[text] for text in [*random.texts, *pilot.pool_texts]}
        _check_labels(self._gold, len(random.texts), goal.min_score)
        self.fitter = replace(fitter, classifiers=fit_classifiers(fitter))  # once, for all trials
        self.pilot = replace(pilot, fitter=self.fitter)

    def ask(self) -> None:
        pilot, gold, heard = self.pilot, self._gold, self.pilot.ask()
        self._known = _verdicts(pilot, heard) | self._human
        local = teach(self.fitter, self._known, self.run.folder.router)
        held_out = to_answers(local.predict(list(gold)), LOCAL)
        self._options = all_options(pilot, heard, gold, held_out, self._metric)
        # The pool is no random sample, so it compares plans, but supports no promise.
        rows = len(gold) if self._goal.min_score is None else len(pilot.checks.texts)
        given, seed = [option.labels[:rows] for option in self._options], self.run.settings.seed
        self._board = Scoreboard(self.run.task, self._metric, [*gold.values()][:rows], given, seed)
        self.lines = lines_of(self._board, self._options, self._texts)

    def choose(self, most_usd: float | None, keep_pack: bool = False) -> None:
        """With `keep_pack`, the run file's pack size is preferred by a dollar a text."""
        pack = self.pilot.styles.given.pack
        by_row = np.array(
            [o.usd + (keep_pack and o.style.pack != pack and o.usd.any()) for o in self._options]
        )
        self.take(choose(self._board, by_row, self._texts, most_usd, self._goal.min_score))

    def teach(self) -> None:
        """Give the winner a student, if that pays."""
        winner, scheme = self.winner, self.lines[0]
        unlabelled = lessons.for_the_plan(self.fitter, self.sample, self._human)
        if winner and self._goal.saving and unlabelled and 0 < winner.line.usd < scheme.usd:
            table, lead = (
                table_of(unlabelled, self.pilot.languages),
                winner.line.score - scheme.score,
            )
            self.winner = winner.taught(table, self._gold, self._metric, lead, self._texts)

    def take(self, choice: Choice) -> None:
        self._choice = choice
        self.winner = None
        if (at := choice.winner) is not None:
            self.winner = ChosenPlan(
                self.run, self.fitter, self._options[at], self.lines[at], choice.reason,
                self._goal.max_usd, self._human, self._known,
            )  # fmt: skip

    def result(self, path: Path | None) -> Plan:
        winner, lines = self.winner, self.lines
        chosen = winner.line if winner else None
        return Plan(
            chosen=chosen,
            reason=(winner or self._choice).reason,
            path=path,
            scheme=lines[0],
            ablation=[line for line in lines if not line.name.startswith(ROUTER)],
            frontier=frontier(lines, [lines[0], chosen]),
            metric=self._metric,
            plans_tried=len(lines),
            rows_scored=len(self._board.gold),
            human_labels=len(self._human),
            judge_labels=len(self._known) - len(self._human),
            student_share=winner.student.settled if winner and winner.student else 0.0,
            more_labels=self._choice.more_labels,
            pilot_usd=self.fitter.dispatcher.ledger.charged,
        )


def _verdicts(pilot: Pilot, heard: Heard) -> dict[str, str]:
    answers = {text: heard[pilot.styles.lean[0]][text][JUDGE_VOTES] for text in pilot.lessons}
    return {text: answer.label for text, answer in answers.items() if answer.label}


def _check_labels(gold: Mapping[str, str], checks: int, min_score: float | None) -> None:
    if min_score is not None and not checks:
        raise InputError(
            "--min-score needs random rows beside the pool, and there are none. Raise --labels."
        )
    if len(set(gold.values())) < 2:
        raise TooFewLabels(
            f"The {len(gold)} coded texts hold fewer than two labels, so they cannot tell plans "
            "apart. Raise --labels. Texts that a trained model has learnt from, or that the "
            "codebook was tried on, do not count."
        )
