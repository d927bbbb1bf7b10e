"""The Python interface. It keeps what a caller has fitted, and hands on the work."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import pandas as pd

from poliprompt.annotation.coordinator import Coordinator
from poliprompt.annotation.estimate import Estimate
from poliprompt.annotation.fitted import Pool
from poliprompt.annotation.given_codes import Texts, pools_of
from poliprompt.annotation.pending import OpenBatches
from poliprompt.annotation.settings import MethodSettings
from poliprompt.annotation.summary import Result
from poliprompt.annotation.wanted import Wanted
from poliprompt.data.context import placeholders, refuse_placeholders, texts_in_context
from poliprompt.data.run_folder import RunFolder
from poliprompt.errors import InputError
from poliprompt.progress import note
from poliprompt.runs.given_labelling import label_in_folder, label_in_memory
from poliprompt.runs.given_pool import rows_to_code
from poliprompt.runs.given_texts import GivenTexts, GivenToCompare
from poliprompt.runs.paired_texts import scaling_in
from poliprompt.runs.result_methods import ResultMethods
from poliprompt.runs.scaling import Scaling
from poliprompt.runs.stored_study import StoredStudy, refuse_lost_objects
from poliprompt.tasks.codebook import Codebook
from poliprompt.tasks.task import Task

Method = TypeVar("Method", bound=Callable[..., Any])


def _in_turn(method: Method) -> Method:
    """Threads that share an annotator share its budget and its answers, so they take turns."""

    @wraps(method)
    def locked(self: "Annotator", *arguments: Any, **named: Any) -> Any:
        with self._turn:
            return method(self, *arguments, **named)

    return cast(Method, locked)


class Annotator(ResultMethods):
    """Labels texts with the three PoliPrompt stages, for a `Task` or a `Codebook`.

    The keyword arguments are the keys of a run file, such as `voters`, `judge`, `shots`, `pack`,
    `budget_usd` and `output`. Each stage takes a name or your own object. `variables` gives some
    their own, as in `{"relevant": {"voters": [...]}}`. `budget_usd` covers all calls, and with
    `output` also those of earlier processes. That folder keeps the codes, and the texts and labels
    of the last `annotate`. A method's `context` is a DataFrame on the texts' index, whose columns
    models are shown beside each text.
    """

    def __init__(self, task: Task | Codebook, **settings: Any) -> None:
        self._begin(Codebook.of(task), MethodSettings.parse(settings))
        if output := self.coordinator.output:  # a model that cannot be used fails here
            stored = StoredStudy(output, Path.cwd())
            self.stored = stored if stored.is_free else None

    @classmethod
    def open(cls, folder: str | Path, **settings: Any) -> Self:
        """The annotator whose `output` this was, as it was fitted.

        The keyword arguments replace its settings, and bring back your own objects.
        """
        stored = StoredStudy.at(Path(folder))
        if not stored:
            raise InputError(f"{folder} is no folder. Name the `output` of an Annotator.")
        method = MethodSettings.parse(stored.method() | settings, folder=stored.base)
        annotator = cls.of(stored.codebook(), method)
        annotator.stored = stored
        annotator._recalls |= "pool" not in settings
        return annotator

    @classmethod
    def of(cls, codebook: Task | Codebook, settings: MethodSettings) -> Self:
        """One that keeps no codes or texts in the output folder, since a run file names them."""
        annotator = cls.__new__(cls)
        annotator._begin(Codebook.of(codebook), settings)
        return annotator

    def _begin(self, codebook: Codebook, settings: MethodSettings) -> None:
        settings.check_variables(codebook)
        self.codebook, self.settings, self.stored = codebook, settings, None
        self._sample: Sequence[str] = ()
        self._pools: Mapping[str, Pool] = {}
        self._recalls = bool(settings.pool.size)  # whether an earlier process's fit serves
        self._scaling: Scaling | None = None
        self._turn = threading.RLock()

    @cached_property
    def coordinator(self) -> Coordinator:
        refuse_lost_objects(self.settings)
        return Coordinator(self.codebook, self.settings)

    @property
    def task(self) -> Task:
        return self.codebook.pick()

    @_in_turn
    def select_pool(
        self,
        texts: Texts,
        size: int | None = None,
        coded: Texts | None = None,
        context: pd.DataFrame | None = None,
        *,
        more: int | None = None,
        label: str | None = None,
        variable: str | None = None,
        within: Any = None,
    ) -> pd.Series:
        """The texts for a person to code, on the input's index.

        To grow a pool, pass it as `coded`: `size` more texts are chosen, from what it lacks.
        After `fit`, `more` gives as many of the texts that teach most beside the coded ones, or
        of those likeliest to have `label`.
        """
        wanted = Wanted.given(
            self.codebook, size if label is not None and more is None else more, variable, label
        )
        given = self._given(texts, context, within)
        sample = given.sample(self.settings.seed)
        self._sample = sample.texts
        indexed = given.context if isinstance(coded, pd.Series) else None
        taken = self._items([] if coded is None else coded, indexed).tolist()
        if wanted:
            self._recall_fit()
        how = wanted or (self.settings.pool.size if size is None else size)
        with self.coordinator.open():
            return given.to_code(rows_to_code(self.coordinator, sample, how, taken, self._pools))

    @_in_turn
    def fit(
        self,
        texts: Texts,
        labels: Any,
        unlabelled: Texts | None = None,
        context: pd.DataFrame | None = None,
    ) -> Self:
        """Write the rules and fit the local voters.

        `labels` has a code for each text, or is a DataFrame with a column per coder. For a
        codebook it has a column for each variable. The local voters also learn from `unlabelled`
        texts: by default, those that `select_pool` saw.
        """
        needed = [name for name, fit in self.coordinator.fits.items() if fit.models.uses_pool]
        items, indexed = self._items(texts, context), isinstance(texts, pd.Series)
        pools = pools_of(items, labels, self.codebook, needed, indexed)
        if unlabelled is not None:
            self._sample = GivenTexts(unlabelled).sample(self.settings.seed).texts
        self.coordinator.learn_from(pools, self._sample)
        with self.coordinator.open():
            self._pools = pools
            if self.stored:
                self.stored.keep_method(self.codebook, self.settings, pools)
            self.coordinator.fit()
        return self

    def _recall_fit(self) -> None:
        """Take up the codes that the output folder has from an earlier process."""
        if self.stored and self._recalls and not self._pools:
            self._pools = self.stored.pools(self.codebook)
            self.coordinator.learn_from(self._pools, self._sample)

    @property
    @_in_turn
    def rules(self) -> str | dict[str, str]:
        """The rules that LLMs are shown; for a codebook, by variable. Assign to it to edit them."""
        self._recall_fit()
        with self.coordinator.open():
            self.coordinator.refresh(self._sample)
            rules = {name: fit.fitter.write_rules() for name, fit in self.coordinator.fits.items()}
        return rules.get("", rules)

    @rules.setter
    @_in_turn
    def rules(self, rules: str | Mapping[str, str]) -> None:
        for name, text in ({"": rules} if isinstance(rules, str) else rules).items():
            self.coordinator.fits[self.codebook.pick(name).name].set_rules(text)

    @_in_turn
    def revise_rules(self, objection: str, variable: str | None = None) -> str:
        """Have the rules changed to meet an objection in plain words."""
        self._recall_fit()
        with self.coordinator.open():
            return self.coordinator.fits[self.codebook.pick(variable).name].revise_rules(objection)

    @_in_turn
    def estimate(
        self, texts: Texts, context: pd.DataFrame | None = None, within: Any = None
    ) -> Estimate:
        """What `annotate` would cost. Sends nothing; before `fit`, assumes a typical pool."""
        given = self._given(texts, context, within)
        sample, rows = given.sample(self.settings.seed), given.count
        self._recall_fit()
        typical = () if self._pools else sample.texts[: self.settings.pool.size]
        return self.coordinator.estimate(sample, rows, dict.fromkeys(self.codebook, typical))

    @_in_turn
    def annotate(
        self,
        texts: Texts,
        budget_usd: float | None = None,
        context: pd.DataFrame | None = None,
        within: Any = None,
    ) -> Result:
        """Label the texts. `budget_usd` bounds this call; rows beyond it come back `pending`.

        To compare, `within` gives each text's group, inside which its pairs are drawn.
        """
        given = self._given(texts, context, within)
        self._recall_fit()
        with self.coordinator.open(budget_usd):
            if self.stored and len(given.given):
                self.stored.keep_method(self.codebook, self.settings, self._pools)
                result = label_in_folder(given, self.coordinator, self.stored)
            else:
                result = label_in_memory(given, self.coordinator)
        if result.summary.sources["pending"]:
            note(result.summary.stopped)
        return result

    def _given(self, texts: Texts, context: pd.DataFrame | None, within: Any) -> GivenTexts:
        self._refuse_placeholders()
        if not self.codebook.paired:
            if within is not None:
                raise InputError("`within` groups the pairs of a task of type compare.")
            return GivenTexts(texts, context)
        if self.stored or not self._scaling:
            folder = RunFolder(self.stored.output) if self.stored else None
            self._scaling = scaling_in(folder, self.settings.seed)
        return GivenToCompare(texts, context, within, self.task, self._scaling)

    @_in_turn
    def poll_batches(self) -> OpenBatches:
        """Collect the batches that are done, without asking anything new."""
        return self.coordinator.poll_batches()

    @_in_turn
    def abandon_batches(self) -> int:
        """Give up the batches that cannot be collected, so that their rows are asked again."""
        return self.coordinator.abandon_batches()

    @_in_turn
    def renew_prompts(self, undo: bool = False) -> bool:
        """Take the newest prompts in place of those that the job began with, or `undo` that.

        Answers are bought again wherever the wording differs. Returns whether it changed.
        """
        return self.coordinator.renew_prompts(undo)

    def _items(self, texts: Texts, context: pd.DataFrame | None) -> pd.Series:
        self._refuse_placeholders()
        return texts_in_context(texts, context)

    def _refuse_placeholders(self) -> None:
        """The caller's table is unknown, so any name in braces may be one of its columns."""
        for task in self.codebook.values():
            refuse_placeholders(task, set(placeholders(task)) - {"text"})
