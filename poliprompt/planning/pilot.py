"""Asking every model in every style about the human-labelled rows, once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from poliprompt.annotation.dry_run import dry_run
from poliprompt.annotation.estimate import Estimate
from poliprompt.annotation.fitting import Fitting, Pool
from poliprompt.answers import PENDING, Answer
from poliprompt.errors import Incomplete
from poliprompt.hashing import text_key
from poliprompt.models.dispatcher import Dispatcher
from poliprompt.models.model import Model
from poliprompt.planning.checks import trained_on
from poliprompt.planning.styles import Style, Styles
from poliprompt.pool.sample import Sample
from poliprompt.progress import bar
from poliprompt.voting.base import Team, Voter
from poliprompt.voting.llm import LLMVoter
from poliprompt.voting.pipeline import Pipeline
from poliprompt.voting.scheme import Scheme

JUDGE_ALONE = "judge reasons"  # on its own: it sees only the text
JUDGE_VOTES = "judge votes"  # it is asked as a voter is: for the label only, and in packs
RULE_FOLDS = 2
Heard = dict[Style, dict[str, dict[str, Answer]]]  # by style, by text, by voter


class Trial(NamedTuple):
    style: Style
    fitting: Fitting
    voters: Mapping[str, Voter] | None  # None: the paper's scheme
    texts: Sequence[str]

    def ready(self) -> Fitting:
        """The fitting, with the team of this trial."""
        if self.voters:
            task, names = self.fitting.task, list(self.voters)
            self.fitting.team = Team(task, self.voters, Scheme(task, names), names, {}, frozenset())
        return self.fitting


@dataclass(frozen=True)
class Pilot:
    fitting: Fitting
    styles: Styles
    checks: Pool
    most_rows: int  # the checks, then as much of the pool as fits
    lessons: Sequence[str]  # uncoded texts that the judge labels for the student
    languages: Mapping[str, str | None]  # by text

    @property
    def pool_texts(self) -> Sequence[str]:
        """The user's own rules may rest on the pool, and cannot be written again without it."""
        own_rules = self.styles.given.rules and self.fitting.settings.rules.path
        room = 0 if own_rules else max(self.most_rows - len(self.checks.texts), 0)
        seen = trained_on(self.fitting.panel)
        return [text for text in self.fitting.pool.texts if text_key(text) not in seen][:room]

    def estimate(self) -> Estimate:
        """What is not cached yet."""
        with Dispatcher(self.fitting.dispatcher.record, dry=True) as dry:
            live = self.fitting.settings.model_copy(update={"batch": False})
            _ = self.fitting.pool_classifiers  # once, for all the trials
            fitting = self.fitting.varied(
                settings=live, state=self.fitting.state.dry(), dispatcher=dry
            )
            trials = list(replace(self, fitting=fitting)._trials())
            # Each fold's rules start from the same notes.
            dry.unsent = list({job.questions[0].key: job for job in dry.unsent}.values())
            stages = []
            for trial in trials:
                sample = Sample(0)
                sample.add(self._table(trial.texts))
                stages += dry_run(trial.ready(), sample, 0, coded=True, compare=False).stages
        rows = len(self.pool_texts) + len(self.checks.texts) + len(self.lessons)
        return Estimate.of(stages, rows, rows, None, 0, fitting.panel.costs.checked)

    def ask(self) -> Heard:
        heard: Heard = defaultdict(lambda: defaultdict(dict))
        trials = list(self._trials())
        with bar("Pilot", sum(len(trial.texts) for trial in trials)) as progress:
            for trial in trials:
                team, dispatcher = trial.ready().team, self.fitting.dispatcher
                pipeline = Pipeline(team, dispatcher, on_decided=progress.update)
                [chunk] = pipeline.run([self._table(trial.texts)])
                if dispatcher.out_of_budget:
                    raise Incomplete(
                        "The budget ran out during the pilot. Its answers are kept: raise "
                        "--pilot-usd or budget_usd, and plan again."
                    )
                for row in chunk.rows.values():
                    if PENDING in row.answers.values():
                        raise Incomplete("A batch holds some answers. First: poliprompt run RUN")
                    heard[trial.style][row.text] |= {
                        name: self._as_billed(team.voters[name], answer)
                        for name, answer in row.answers.items()
                    }
        return heard

    def _trials(self) -> Iterator[Trial]:
        panel, styles = self.fitting.panel, self.styles
        llms = {name: voter for name, voter in panel.voters.items() if isinstance(voter, Model)}
        judge = {JUDGE_VOTES: panel.judge} if isinstance(panel.judge, Model) else {}

        def votes(style: Style, models: dict[str, Model], rules: str, on: Sequence[str]) -> Trial:
            styled = style.apply(self.fitting, rules)
            voters = {n: LLMVoter(m, styled.briefing, pack=style.pack) for n, m in models.items()}
            return Trial(style, styled, voters, on)

        for rules, texts in self._folds():
            for style in styles.whole:
                yield Trial(style, style.apply(self.fitting, rules), None, texts)
            if llms:
                yield from (votes(style, llms, rules, texts) for style in styles.others)
            if judge:
                yield from (votes(style, judge, rules, texts) for style in styles.lean)
                styled = styles.given.apply(self.fitting, rules)
                alone = LLMVoter(panel.judge, styled.briefing, "judge")
                yield Trial(styles.given, styled, {JUDGE_ALONE: alone}, texts)
        if self.lessons:
            yield votes(styles.lean[0], judge, self.fitting.rules, self.lessons)

    def _folds(self) -> Iterator[tuple[str, Sequence[str]]]:
        """Rules, each with the texts whose labels they never saw. No text is its own example."""
        fitting, pool = self.fitting, self.pool_texts
        if not (fitting.rule_writer and fitting.rules and pool):
            yield fitting.rules, [*self.checks.texts, *pool]
            return
        if self.checks.texts:
            yield fitting.rules, self.checks.texts
        for fold in range(min(RULE_FOLDS, len(pool))):
            texts = pool[fold::RULE_FOLDS]
            rest = [text for text in fitting.pool.texts if text not in texts]
            labels = [fitting.pool.codes[text_key(text)] for text in rest]
            yield fitting.rule_writer.write(fitting.task, rest, labels) if rest else "", texts

    def _table(self, texts: Sequence[str]) -> pd.DataFrame:
        languages = [self.languages.get(text) or "" for text in texts]
        return pd.DataFrame({"text": texts, "language": languages}, dtype="str")

    def _as_billed(self, voter: Voter, answer: Answer) -> Answer:
        """The pilot is never sent in batches, but the run may be."""
        model = voter.model if isinstance(voter, LLMVoter) else None
        if model and model.price and model.takes_batches and self.fitting.settings.batch:
            return answer._replace(usd=answer.usd * model.price.batch)
        return answer
