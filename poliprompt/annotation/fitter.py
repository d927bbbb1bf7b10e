"""What a variable is fitted from, and the parts that its voters share: prompts, embedder, rules."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from poliprompt.annotation.fitted import Classifiers, Fitted, Pool
from poliprompt.annotation.frozen_models import frozen_embedder, frozen_prefix
from poliprompt.annotation.pinned_prompts import Pinned, pinned_prompts, renew_prompts
from poliprompt.annotation.registry import NamedModels
from poliprompt.annotation.settings import MethodSettings
from poliprompt.annotation.state import State
from poliprompt.embeddings import Cached, Embedder
from poliprompt.embeddings.hosted import HostedEmbedder
from poliprompt.errors import InputError
from poliprompt.hashing import digest
from poliprompt.llm.dispatcher import Dispatcher
from poliprompt.llm.model import Model
from poliprompt.llm.record import Record
from poliprompt.model_names import ModelName
from poliprompt.pool.covering import LabelCovering
from poliprompt.pool.examples import MarginalRelevance, Retriever
from poliprompt.pool.rules import MapReduce, RuleWriter
from poliprompt.prompts import (
    Prompts,
    check_templates_apply,
    newest_edition,
    read_prose,
    read_templates,
)
from poliprompt.tasks.item import bodies
from poliprompt.tasks.task import Task
from poliprompt.voting.briefing import Briefing
from poliprompt.voting.scheme import Scheme
from poliprompt.voting.stand_in import StandIn


@dataclass(frozen=True)
class Shared:
    """What the variables of a codebook have in common."""

    state: State  # it pins the prompts
    embedders: dict[object, Cached] = field(default_factory=dict)  # each embeds a text once


@dataclass(frozen=True)
class Fitter:
    """What a fit is made from. Its attributes are free to read; its methods may spend."""

    task: Task
    settings: MethodSettings
    models: NamedModels
    state: State
    shared: Shared
    dispatcher: Dispatcher
    pool: Pool = field(default_factory=Pool)
    sample: Sequence[str] = ()  # uncoded texts
    # A part that is given is kept. The others are made from the pool, or taken from the state.
    rules: str | None = None
    examples: Pool | None = None
    classifiers: Classifiers | None = None
    kept_embedder: Embedder | None = None
    # What a dry run leaves uncalled, beside slow voters and the user's own voters and rule writer:
    # the user's embedder and retriever, or all that needs human codes, a download or a paid vector.
    spares: Literal["own code", "the pool"] | None = None

    def on(self, pool: Pool, sample: Sequence[str]) -> "Fitter":
        """A copy for another pool, which keeps no part."""
        given = (self.task, self.settings, self.models, self.state, self.shared, self.dispatcher)
        return Fitter(*given, pool, sample)

    def keeping(
        self, fitted: Fitted, *parts: Literal["rules", "examples", "classifiers"]
    ) -> "Fitter":
        """A copy that takes these parts from an earlier fit."""
        kept: dict[str, Any] = {part: getattr(fitted, part) for part in parts}
        return replace(self, kept_embedder=fitted.embedder, **kept)

    def unbatched(self) -> "Fitter":
        """A copy whose requests are priced without a batch's discount."""
        return replace(self, settings=self.settings.model_copy(update={"batch": False}))

    @contextmanager
    def dry(self, record: Record | None = None) -> Iterator["Fitter"]:
        """A copy that knows the same answers, but sends nothing and writes nothing."""
        with self.dispatcher.dry_copy(record) as silent:
            yield self.silenced(silent)

    def silenced(self, silent: Dispatcher) -> "Fitter":
        """As `dry`, with a dry dispatcher that other variables may share."""
        embedder = self.kept_embedder if self.has_own_embedder else None  # a hosted one would send
        state = self.state.dry()
        shared = replace(self.shared, state=self.shared.state.dry() if self.task.name else state)
        return replace(self, state=state, shared=shared, dispatcher=silent, kept_embedder=embedder)

    @property
    def has_own_embedder(self) -> bool:
        given = self.settings.embedder
        return given is not None and not isinstance(given.model, str)

    @property
    def embedder_name(self) -> str | None:
        """As a run file gives it, or as it was chosen. This loads nothing."""
        given = self.settings.embedder
        return given.model if given else self.state.get("embedder")

    @property
    def awaits_codes(self) -> bool:
        """Whether it applies to too few texts of the pool for its local voters to learn it."""
        learns = self.models.local_kinds and not self.settings.router
        return bool(learns and self.task.when) and len(set(self.pool.labels)) < 2

    def _saved_prompts(self) -> Pinned:
        return pinned_prompts(self.shared.state, self.settings.router, self.settings.planned_in)

    @cached_property
    def pinned(self) -> Pinned:
        """The folder's prompts, or those that it would begin with. This writes nothing."""
        pinned = self._saved_prompts()
        if self.task.name:
            return (
                replace(pinned, settled=True)
                if pinned.knows_variables
                else Pinned(newest_edition())
            )
        if not pinned.settled and self.models.llms and (self.sample or self.pool.texts):
            from poliprompt.annotation.cached_edition import most_answered

            edition = most_answered(self, pinned.edition)
            pinned = replace(pinned, edition=edition, settled=bool(self.sample))
        return pinned

    @cached_property
    def prompts(self) -> Prompts:
        if self.models.llms:
            check_templates_apply(self.settings.prompts, named=bool(self.task.name))
        own = self.pinned.as_first_used(read_templates(self.settings.prompts), self.task)
        columns = self.settings.data.text if hasattr(self.settings, "data") else ()
        return Prompts(self.pinned.edition, own, columns)

    def renew_prompts(self, undo: bool = False) -> bool:
        """Returns whether the prompts changed. Copies that are made from now on have the new."""
        now, batches = self._saved_prompts(), len(self.dispatcher.batches)
        return renew_prompts(self.shared.state, now, self.settings.router, batches, undo)

    def _pin_prompts(self) -> None:
        """Before anything is asked with them. A folder's earlier `task` keeps its own."""
        if self.task.name and not self._saved_prompts().knows_variables:
            return
        own = {name: self.prompts.sources[name] for name in self.settings.prompts}
        self.pinned.having_used(own).save(self.shared.state, quiet=self.dispatcher.dry)

    @cached_property
    def embedder(self) -> Embedder:
        if self.kept_embedder:
            return self.kept_embedder
        texts, first = self.sample or self.pool.texts, self.pinned.edition.number == 1
        if (given := self.settings.embedder) and ModelName.of(given.model).is_hosted:
            prefix = frozen_prefix(given.model, self.state, first)
            return HostedEmbedder(self.models.model(given), self.dispatcher, prefix)
        found = frozen_embedder(given, texts, self.state, first)
        same = "own" if self.has_own_embedder else (found.name, found.revision)
        return self.shared.embedders.setdefault(same, found)

    @cached_property
    def rule_writer(self) -> RuleWriter | None:
        if not isinstance(writer := self.models.rule_writer, Model):
            return StandIn(name=_name_of(writer)) if writer and self.dispatcher.dry else writer
        on_revised = partial(self.state.credit_rules, revised=True)
        return MapReduce(writer, self.prompts, self.dispatcher, on_revised)

    def write_rules(self) -> str:
        """Unless they are kept, the user's own, or written already for this pool."""
        if self.rules is not None:
            return self.rules
        if not (writer := self.rule_writer):
            return ""
        if self.settings.rules.path:
            return read_prose(Path(self.settings.rules.path)).strip()
        if not self.pool.texts:
            return self.state.users_rules() or ""
        return self.state.rules(
            self.rules_inputs, lambda: self._ask_for_rules(writer, _name_of(writer))
        )

    @property
    def rules_inputs(self) -> str:
        """A digest of all that the rules are written from."""
        task = self.prompts.render("task", task=self.task, rules="")
        return digest(_name_of(self.rule_writer), task, self.pool.codes)

    def _ask_for_rules(self, writer: RuleWriter, name: str) -> str:
        self._pin_prompts()
        texts = self.pool.texts if isinstance(writer, MapReduce) else bodies(self.pool.texts)
        rules = writer.write(self.task, texts, self.pool.labels)
        author = getattr(self.models.rule_writer, "name", name)
        self.state.credit_rules(
            rules, author, writer.answers if isinstance(writer, MapReduce) else ()
        )
        return rules

    def brief(self) -> Briefing:
        self._pin_prompts()
        shown = self.examples or self.pool
        shots = self.settings.shots.k if shown.texts else 0
        retriever = self._retriever(shown) if shots else None
        return Briefing(
            self.task, self.prompts, self.write_rules(), shown.texts, shown.labels, shots, retriever
        )

    def _retriever(self, shown: Pool) -> Retriever:
        shots = self.settings.shots
        if self.spares == "the pool":
            return StandIn()
        found: Retriever
        if shots.retriever in ("cover", "auto"):
            held = [self.task.kind.names_in(label) for label in shown.labels]
            found, own = LabelCovering(self.embedder, shots.relevance, held), self.has_own_embedder
        elif shots.retriever == "mmr":
            found, own = MarginalRelevance(self.embedder, shots.relevance), self.has_own_embedder
        elif hasattr(shots.retriever, "retrieve"):
            found, own = shots.retriever, True
        else:
            raise InputError(
                "shots.retriever is mmr, cover, auto, or an object with a retrieve method."
            )
        return StandIn(name=getattr(found, "name", None)) if own and self.spares else found

    @property
    def scheme(self) -> Scheme:
        """The paper's policy, with the models that the settings name."""
        voters, judge = self.models.voters, self.models.judge
        heard = isinstance(judge, Model) and self.settings.judging == "reasons"
        reasoning = [name for name, one in voters.items() if heard and isinstance(one, Model)]
        return Scheme(self.task, list(voters), bool(judge), reasoning)


def _name_of(writer: object) -> str:
    return getattr(writer, "name", type(writer).__name__)
