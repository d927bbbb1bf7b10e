"""Asking every model in every style about the human-labelled rows, once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from poliprompt.annotation.estimate import StageEstimate
from poliprompt.annotation.fitted import Pool
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.fitting import fitted_labeller
from poliprompt.answers import Answer
from poliprompt.llm.model import Model
from poliprompt.planning.asking import ask, priced, table_of
from poliprompt.planning.prompt_styles import PromptStyle, PromptStyles
from poliprompt.progress import bar
from poliprompt.tasks.item import is_among, item_key
from poliprompt.voting.base import Labeller
from poliprompt.voting.llm import LLMVoter
from poliprompt.voting.scheme import asking_all

JUDGE_ALONE = "judge reasons"  # on its own: it sees only the text
JUDGE_VOTES = "judge votes"  # it is asked as a voter is: for the label only, and in packs
RULE_FOLDS = 2
Heard = dict[PromptStyle, dict[str, dict[str, Answer]]]  # by style, by text, by voter


class PilotRound(NamedTuple):
    style: PromptStyle
    fitter: Fitter
    models: Mapping[str, Model] | None  # None: the paper's scheme
    texts: Sequence[str]
    purpose: Literal["votes", "judge"] = "votes"

    def labeller(self, fitter: Fitter) -> Labeller:
        """From the round's fitter, or from a dry copy of it."""
        if not self.models:
            return fitted_labeller(fitter)
        briefing, pack = fitter.brief(), self.style.pack if self.purpose == "votes" else 1
        voters = {n: LLMVoter(m, briefing, self.purpose, pack) for n, m in self.models.items()}
        return asking_all(fitter.task, voters)


@dataclass(frozen=True)
class Pilot:
    fitter: Fitter
    styles: PromptStyles
    checks: Pool
    most_rows: int  # the checks, then as much of the pool as fits
    lessons: Sequence[str]  # uncoded texts that the judge labels for the local voter
    languages: Mapping[str, str | None]  # by text

    @property
    def pool_texts(self) -> Sequence[str]:
        """The user's own rules may rest on the pool, and cannot be written again without it."""
        own_rules = self.styles.given.rules and self.fitter.settings.rules.path
        room = 0 if own_rules else max(self.most_rows - len(self.checks.texts), 0)
        seen = self.fitter.models.trained_on
        return [text for text in self.fitter.pool.texts if not is_among(text, seen)][:room]

    def ask(self) -> Heard:
        heard: Heard = defaultdict(lambda: defaultdict(dict))
        trials = list(self._trials())
        with bar("Pilot", sum(len(trial.texts) for trial in trials)) as progress:
            for trial in trials:
                table = table_of(trial.texts, self.languages)
                for row in ask(trial.fitter, trial.labeller(trial.fitter), table, progress.update):
                    heard[trial.style][row.text] |= row.answers
        return heard

    def priced(self) -> list[StageEstimate]:
        with self.fitter.dry() as fitter:
            trials, dry = list(replace(self, fitter=fitter)._trials()), fitter.dispatcher
            # Each fold's rules start from the same notes.
            dry.unsent = list({job.questions[0].key: job for job in dry.unsent}.values())
            return [
                stage
                for trial in trials
                for stage in priced(
                    trial.fitter, table_of(trial.texts, self.languages), trial.labeller
                )
            ]

    def _trials(self) -> Iterator[PilotRound]:
        models, styles = self.fitter.models, self.styles
        llms = {name: voter for name, voter in models.voters.items() if isinstance(voter, Model)}
        judge = {JUDGE_VOTES: models.judge} if isinstance(models.judge, Model) else {}

        def votes(
            style: PromptStyle, models: dict[str, Model], rules: str, on: Sequence[str]
        ) -> PilotRound:
            return PilotRound(style, style.apply(self.fitter, rules), models, on)

        for rules, texts in self._folds():
            for style in styles.whole:
                yield PilotRound(style, style.apply(self.fitter, rules), None, texts)
            if llms:
                yield from (votes(style, llms, rules, texts) for style in styles.others)
            if judge:
                yield from (votes(style, judge, rules, texts) for style in styles.lean)
                alone = votes(styles.given, {JUDGE_ALONE: judge[JUDGE_VOTES]}, rules, texts)
                yield alone._replace(purpose="judge")
        if self.lessons:
            yield votes(styles.lean[0], judge, self.fitter.write_rules(), self.lessons)

    def _folds(self) -> Iterator[tuple[str, Sequence[str]]]:
        """Rules, each with the texts whose labels they never saw. No text is its own example."""
        fitter, pool = self.fitter, self.pool_texts
        rules = fitter.write_rules()
        if not (fitter.rule_writer and rules and pool):
            yield rules, [*self.checks.texts, *pool]
            return
        if self.checks.texts:
            yield rules, self.checks.texts
        for fold in range(min(RULE_FOLDS, len(pool))):
            texts = pool[fold::RULE_FOLDS]
            rest = [text for text in fitter.pool.texts if text not in texts]
            labels = [fitter.pool.codes[item_key(text)] for text in rest]
            yield fitter.rule_writer.write(fitter.task, rest, labels) if rest else "", texts
