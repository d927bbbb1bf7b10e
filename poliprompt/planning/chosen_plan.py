"""The plan that won, on its way to a run file: on a large corpus it gains a student.

The student's lessons are rows that the plan would be paid for in any run without a student.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.fitting import fitted_labeller
from poliprompt.annotation.local_fits import teach
from poliprompt.answers import Answer
from poliprompt.errors import Incomplete, PoliPromptError
from poliprompt.planning.asking import approve, ask, priced
from poliprompt.planning.candidates import embedding_usd, embeds
from poliprompt.planning.options import Option
from poliprompt.planning.plan_file import fitter_of, plan_keys, write_plan
from poliprompt.planning.result import Line
from poliprompt.planning.student import PLAN, Exam, Student
from poliprompt.progress import bar
from poliprompt.runs import Run
from poliprompt.voting.base import Decision, Labeller, Row
from poliprompt.voting.local import to_answers
from poliprompt.voting.student import STUDENT

# A student may be expected to cost this share of the winner's lead over the scheme, up to a limit.
LEAD_SPENT, MOST_LOSS = 0.25, 0.005
LEAST_SAVING = 0.03  # less is not worth the time that a student takes on every text
SAMPLE = 3000  # texts, with the lessons. Beside so many labels, more uncoded ones only take time.


@dataclass(frozen=True)
class ChosenPlan:
    run: Run
    fitter: Fitter  # the pilot's
    option: Option
    line: Line
    reason: str
    max_usd: float | None
    human: Mapping[str, str]  # labels by text
    known: Mapping[str, str]  # those and the judge's: what a router's local voter has learnt
    student: Student | None = None
    lessons: Mapping[str, str] = field(default_factory=dict)  # what the student has learnt

    def write(self) -> Path:
        return write_plan(self.run, self.fitter, self.keys(), f"{self.line.name}. {self.reason}")

    def taught(
        self, table: pd.DataFrame, gold: Mapping[str, str], metric: str, lead: float, texts: int
    ) -> "ChosenPlan":
        """With a student that learns from `table`, if that saves money on a corpus of `texts`."""
        plan = fitter_of(self.run, self.fitter, self.keys())
        try:
            labeller, rows = _label(plan, table)
            lessons = {row.text: _label_of(row) for row in rows} | dict(self.known)
            exam = self._exam(plan, rows, lessons, gold, metric)
        except PoliPromptError as cause:  # the pilot is paid for, and its plan stands
            return self._saying(f"It has no student yet. {cause}")
        said = f"It labelled {len(rows):,} of the run's texts now, as lessons for a student."
        unaided = self._saying(f"{said} The run reuses them. The student would save too little.")
        if not (student := exam.best(labeller.policy, min(LEAD_SPENT * lead, MOST_LOSS))):
            return unaided
        vectors = float(embedding_usd(plan, table.text.tolist()).mean())
        usd, without = student.usd + vectors, student.usd_without + vectors * embeds(self.option)
        if (saving := (1 - usd / max(without, 1e-12)) * (1 - len(table) / texts)) < LEAST_SAVING:
            return unaided
        as_voter = self.option.judged * (1 - student.settled)
        line = replace(
            self.line,
            name=f"student, then {self.line.name}",
            score=self.line.score - student.loss,
            low=self.line.low - student.loss,
            judged=student.judged if self.option.judge else as_voter,
            usd_per_thousand=usd * 1000,
            usd=usd * texts,
        )
        return replace(self, line=line, student=student, lessons=lessons)._saying(
            f"{said}\nThe student goes first, and settles {student.settled:.0%} of the texts. With "
            f"its lessons paid for, that saves another {saving:.0%}, for an expected loss of "
            f"{student.loss:.3f} in {metric}."
        )

    def _saying(self, more: str) -> "ChosenPlan":
        return replace(self, reason=f"{self.reason}\n{more}")

    def keys(self) -> dict[str, Any]:
        """The keys of the run file. If they name a router, this saves it."""
        option, lessons = self.option, {"lessons": self.known} if self.option.router else {}
        if self.student:
            option = replace(option, router=self.student.policy, asked=self.student.asked)
            lessons["student"] = self.lessons
        return plan_keys(self.run, self.fitter, option, self.max_usd, self.human, lessons)

    def _exam(
        self,
        plan: Fitter,
        rows: Sequence[Row],
        lessons: Mapping[str, str],
        gold: Mapping[str, str],
        metric: str,
    ) -> Exam:
        pupil = replace(plan, sample=plan.sample[:SAMPLE])
        classifier = teach(pupil, lessons, self.run.folder.router)
        texts = [*gold, *(row.text for row in rows)]
        votes = dict(zip(texts, to_answers(classifier.predict(texts), STUDENT), strict=True))
        uncoded = [r.answers | {STUDENT: votes[r.text], PLAN: Answer(_label_of(r))} for r in rows]
        coded = [
            {STUDENT: votes[text], PLAN: Answer(label)}
            for text, label in zip(gold, self.option.labels, strict=True)
        ]
        return Exam(plan.task, metric, uncoded, coded, list(gold.values()))


def _label(plan: Fitter, table: pd.DataFrame) -> tuple[Labeller, list[Row]]:
    with plan.dry() as dry:
        stages = priced(dry, table)
    approve(f"Labelling {len(table):,} of the run's texts now, for a student,", stages, plan)
    labeller = fitted_labeller(plan)
    with bar("Lessons", len(table)) as progress:
        rows = list(filter(_label_of, ask(plan, labeller, table, progress.update)))
    if len(rows) < len(table) / 2:
        raise Incomplete(f"The plan labelled only {len(rows):,} of its {len(table):,} lessons.")
    return labeller, rows


def _label_of(row: Row) -> str:
    return cast(Decision, row.decision).label or ""
