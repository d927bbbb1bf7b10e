"""One variable's models, and what they have learnt so far."""

from collections.abc import Sequence
from dataclasses import replace

from poliprompt.annotation.fitted import Fitted, Pool
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.fitting import fit_voters
from poliprompt.annotation.pool_reader import NamedReader
from poliprompt.annotation.rare_labels import advice_on_rare_labels
from poliprompt.errors import InputError
from poliprompt.progress import note
from poliprompt.voting.base import JUDGE, Labeller
from poliprompt.voting.scheme import Scheme
from poliprompt.voting.stand_in import StandIn


class VariableFit:
    def __init__(self, fitter: Fitter) -> None:
        self.task, self.settings = fitter.task, fitter.settings
        self.models, self.state = fitter.models, fitter.state
        self.fitter = fitter
        self.fitted: Fitted | None = None
        _ = fitter.prompts  # a missing template fails before any work

    def learn_from(self, pool: Pool, sample: Sequence[str]) -> None:
        """Nothing is fitted until `fit` is called."""
        self.task.kind.check_coded(pool.texts)
        self.fitter, self.fitted = self.fitter.on(pool, sample), None
        advice = advice_on_rare_labels(self.task, pool, self.settings, bool(self.models.llms))
        if advice and self.models.uses_pool and not self.fitter.awaits_codes:
            note(advice)

    def fit(self) -> Fitted:
        """Later fits and estimates on this pool keep its classifiers."""
        if not self.fitted:
            self.fitted = fit_voters(self.fitter)
            self.fitter = self.fitter.keeping(self.fitted, "classifiers")
        return self.fitted

    @property
    def pool_scores(self) -> dict[str, float]:
        """Several readers may have one model, so each goes by its name as a voter."""
        models, classifiers = self.models, self.fitted.classifiers if self.fitted else {}
        names = {
            one.identity: one.name if name == JUDGE and one.name not in models.voters else name
            for name, one in reversed(models.members.items())
            if isinstance(one, NamedReader)
        }
        return {
            names.get(key, one.name): one.pool_score
            for key, one in classifiers.items()
            if one.pool_score is not None
        }

    def refresh(self, sample: Sequence[str]) -> None:
        """Take up edits to the rules file. Without a pool, `sample` is all there is to fit on."""
        self.fitter, self.fitted = replace(self.fitter, sample=self.fitter.sample or sample), None

    def set_rules(self, rules: str) -> None:
        if not self.models.rule_writer:
            raise InputError(
                "Only LLMs read rules: name one as a voter or judge, with rules: true."
            )
        if self.settings.rules.path:
            raise InputError(f"The rules are your own file: edit {self.settings.rules.path}.")
        self.state.replace_rules(rules.strip())
        self.refresh(())

    def revise_rules(self, objection: str) -> str:
        self.refresh(())
        revise = getattr(self.fitter.rule_writer, "revise", None)
        if self.settings.rules.path or not revise or not (rules := self.fitter.write_rules()):
            raise InputError("There are no model-written rules: they need an LLM and a coded pool.")
        self.set_rules(revise(self.task, rules, objection))
        return self.fitter.write_rules()

    def idle_labeller(self) -> Labeller:
        """For the labels file of a run that stopped before it could ask anything."""
        names = list(self.models.voters)
        voters = {name: StandIn() for name in names}
        return Labeller(
            self.task, voters, Scheme(self.task, names), names, self.fitter.pool.codes, frozenset()
        )
