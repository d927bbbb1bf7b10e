"""The requests of a try: those that a run would send about its texts, and reasons for errors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from poliprompt.annotation.dry_run import dry_run
from poliprompt.annotation.escalations import Escalations
from poliprompt.annotation.estimate import Estimate
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.fitting import fitted_labeller
from poliprompt.annotation.likely_jobs import Likely, Walked
from poliprompt.annotation.registry import NamedModels, PoolFitted
from poliprompt.errors import Incomplete, about_variable
from poliprompt.llm.dispatcher import Dispatcher
from poliprompt.llm.jobs import pack_jobs
from poliprompt.llm.model import Model
from poliprompt.pool.sample import Sample
from poliprompt.progress import bar
from poliprompt.trying.records import TriedText, is_right
from poliprompt.voting.base import CERTAIN, Chance, Labeller, Row, reasons_of
from poliprompt.voting.llm import LLMVoter
from poliprompt.voting.pipeline import Pipeline, decide
from poliprompt.voting.scheme import asking_all

WRONG: Chance = (0.0, 0.2, 0.6)  # that a text which is not labelled yet will need a reason


def without_a_pool(fitter: Fitter) -> Fitter | None:
    """With only the models that need no codes. None if there are none."""
    settings, models = fitter.settings, fitter.models
    members = zip(settings.voters, models.voters.values(), strict=True)
    voters = [given for given, member in members if not isinstance(member, PoolFitted)]
    judge = None if isinstance(models.judge, PoolFitted) else settings.judge
    if not voters and not isinstance(models.judge, Model):
        return None
    own = {"voters": voters, "judge": judge} if voters else {"voters": [judge], "judge": None}
    settings = settings.model_copy(update=own | {"router": None})
    return replace(fitter, settings=settings, models=NamedModels(fitter.task, settings))


class TryRequests:
    """`codes` has a column for each fitter's variable, on the keys of the `texts`."""

    def __init__(self, fitters: Sequence[Fitter], texts: pd.DataFrame, codes: pd.DataFrame) -> None:
        self._fitters = [fitter.unbatched() for fitter in fitters]
        self._texts, self._codes, self._dispatcher = texts, codes, fitters[0].dispatcher

    def estimate(self) -> Estimate:
        sample = Sample(self._fitters[0].settings.seed)
        sample.add(self._texts)
        with self._dispatcher.dry_copy() as silent:
            fitters = [fitter.silenced(silent) for fitter in self._fitters]
            return dry_run(
                fitters, sample, len(self._texts), compare=False, further=self._likely_reasons
            )

    def _likely_reasons(self, walked: Sequence[Walked], dispatcher: Dispatcher) -> Iterator[Likely]:
        for labeller, rows, *_ in walked:
            waiting = [row for row in rows if row.decision and row.decision.source == "pending"]
            chance = WRONG if self._is_scored(labeller) else CERTAIN
            groups = (self._unexplained(labeller, rows), CERTAIN), (waiting, chance)
            for voter in _explainer(labeller).values():
                for group, own in groups:
                    yield (
                        pack_jobs(voter, dispatcher.unanswered(voter, voter.questions(group))),
                        own,
                    )

    def _is_scored(self, labeller: Labeller) -> bool:
        return bool((self._codes[labeller.task.name] != "").any())

    def _unexplained(self, labeller: Labeller, rows: Sequence[Row]) -> list[Row]:
        """Those that will be shown, and for whose label no model has given a reason."""
        codes, scored = self._codes[labeller.task.name], self._is_scored(labeller)
        return [
            row
            for row in rows
            if row.decision
            and (label := row.decision.label)
            and not any(answer.text for answer in row.answers.values())
            and (
                not scored
                or (codes[row.key] and not is_right(labeller.task, label, codes[row.key]))
            )
        ]

    def send(self) -> dict[str, dict[str, TriedText]]:
        """By variable and key."""
        labellers, seed = {}, self._fitters[0].settings.seed
        for fitter in self._fitters:
            with about_variable(fitter.task.name):
                labellers[fitter.task.name] = fitted_labeller(fitter)
        with bar("Trying", len(self._texts), "texts") as progress:
            pipeline = Pipeline(
                [*labellers.values()], self._dispatcher, seed, False, progress.update
            )
            [chunks] = pipeline.run([self._texts])
        decisions = (row.decision for chunk in chunks.values() for row in chunk.rows.values())
        if any(one and one.source == "pending" for one in decisions):
            raise Incomplete(
                "The budget ran out during the try, or a batch still holds some of its texts. What "
                "was paid for is kept. Raise budget_usd, or finish the run, and try again."
            )
        for fitter, (name, labeller) in zip(self._fitters, labellers.items(), strict=True):
            if self._is_scored(labeller):
                Escalations.of(labeller, [*chunks[name].rows.values()]).keep(fitter.state, labeller)
        return {name: self._told(labellers[name], chunks[name].rows) for name in chunks}

    def _told(self, labeller: Labeller, rows: Mapping[str, Row]) -> dict[str, TriedText]:
        keys = [row.key for row in self._unexplained(labeller, [*rows.values()])]
        if keys and (explainer := _explainer(labeller)):
            asked = asking_all(labeller.task, explainer)
            for row in decide(asked, self._dispatcher, self._texts.loc[keys]):
                rows[row.key].answers |= row.answers
        codes = self._codes[labeller.task.name]
        return {key: TriedText.of(row, labeller, codes[key]) for key, row in rows.items()}


def _explainer(labeller: Labeller) -> dict[str, LLMVoter]:
    """The first LLM, if there is one, as it is asked when it must give its reasons."""
    for name, voter in labeller.voters.items():
        if isinstance(voter, LLMVoter):
            return {reasons_of(name): LLMVoter(voter.model, voter.briefing, "reasons")}
    return {}
