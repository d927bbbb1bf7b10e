"""A saved classifier as a voter: what `train` wrote, or any Hugging Face classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from poliprompt.classifiers.activation import Scorer
from poliprompt.classifiers.base import Predictions
from poliprompt.classifiers.classes import ClassMap
from poliprompt.classifiers.decision_rule import ALL_LANGUAGES, DecisionRule, Thresholds
from poliprompt.classifiers.hub import locate
from poliprompt.classifiers.saved import SavedModel
from poliprompt.embeddings.revisions import revision_of
from poliprompt.errors import InputError, some, suggest
from poliprompt.hashing import digest
from poliprompt.progress import note
from poliprompt.tasks.task import Task


class TrainedClassifier:
    """`location` is a folder, relative to `folder`, or a name on the Hugging Face hub.

    `labels` translates the model's classes to the task's labels. `threshold` replaces the saved
    thresholds with one number, or a number per class. `exact` keeps an encoder at full precision.
    """

    def __init__(
        self,
        task: Task,
        location: str,
        labels: Mapping[str, str] | None = None,
        threshold: float | Mapping[str, float] | None = None,
        folder: Path = Path(),
        exact: bool = False,
    ) -> None:
        self.task, self.exact = task, exact
        self.name = f"trained/{location}"
        self.model = model = SavedModel.open(locate(str(location), folder))
        if model.link.multi and task.classes.exclusive:
            raise InputError(f"{self.name} gives several labels a text. Set `type: multi`.")
        self.classes = ClassMap(task, model.classes, labels, self.name)
        self._check_covered(mapped=bool(labels))
        self.decision = DecisionRule(model.classes, model.link, model.thresholds)
        if threshold is not None:
            self.decision = replace(self.decision, thresholds=self._thresholds(threshold))
        self._overridden = threshold is not None
        self._named: set[str] = set()

    @property
    def fingerprint(self) -> str:
        settings = (self.classes.labels, self.decision.thresholds, self._overridden, self.exact)
        return digest(self.model.fingerprint, self.task.labels, settings)

    @cached_property
    def seen(self) -> frozenset[str]:
        return self.model.seen()

    @cached_property
    def memorised(self) -> frozenset[str]:
        return self.model.memorised()

    @property
    def reads_languages(self) -> bool:
        return bool(self.decision.thresholds.keys() - {ALL_LANGUAGES})

    @property
    def revision(self) -> str | None:
        return revision_of(self.model.source)

    @property
    def reading(self) -> dict[str, Any]:
        """What a model of the `reader` recipe has every text read for. Others have nothing."""
        return self.model.manifest.get("reading") or {}

    def predict(self, texts: Sequence[str], languages: Sequence[str] | None = None) -> Predictions:
        if len(texts) == 0:
            return Predictions([])
        link, classes = self.model.link, self.classes
        scores, shortened = self._scorer.scores(list(texts))
        by_class = link.probabilities(scores)
        probabilities = classes.probabilities(by_class, exclusive=not link.multi)
        if classes.merges and not self._overridden:
            labels = self.task.classes.likeliest(probabilities)
        else:
            spoken = None if languages is None else [name.strip().lower() for name in languages]
            self._name_new_languages(spoken)
            labels = classes.labels_of(self.decision.choose(by_class, spoken))
        return Predictions(labels, probabilities, shortened)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_scorer"}

    @cached_property
    def _scorer(self) -> Scorer:
        return self.model.scorer(self.exact)

    def _check_covered(self, mapped: bool) -> None:
        given = {
            name for to in self.classes.labels.values() for name in self.task.kind.names_in(to)
        }
        if missing := [name for name in self.task.labels if name not in given]:
            problem = f"{self.name} has no class for {some(missing)}, so it never votes for that."
            if not mapped:
                raise InputError(
                    f"{problem} Use the task that it was trained for or, to go on anyway, map its "
                    f"classes ({some(self.model.classes)}) in `labels`."
                )
            note(problem)

    def _thresholds(self, given: float | Mapping[str, float]) -> Thresholds:
        classes = self.model.classes
        if not isinstance(given, Mapping):
            if not (self.model.link.multi or self.model.positive):
                raise InputError(
                    f"{self.name} has the classes {some(classes)}. Say which one the threshold is "
                    f"for, as in `threshold: {{{classes[-1]}: {given}}}`."
                )
            given = dict.fromkeys([self.model.positive] if self.model.positive else classes, given)
        bars = {}
        for name, bar in given.items():
            if str(name) not in classes:
                raise InputError(
                    f"{self.name} has no class {name!r}. {suggest(str(name), classes)}"
                )
            if not isinstance(bar, int | float) or not 0 < bar < 1:
                raise InputError(f"A threshold is a number between 0 and 1, not {bar!r}.")
            bars[str(name)] = float(bar)
        # A multi-label model's other classes keep the thresholds that they were given.
        kept = self.model.thresholds if self.model.link.multi else {}
        return {ALL_LANGUAGES: bars} | {language: {**own, **bars} for language, own in kept.items()}

    def _name_new_languages(self, languages: Sequence[str] | None) -> None:
        known = self.decision.thresholds
        if languages is None or len(known) < 2:
            return
        if new := set(languages) - {"", *known, *self._named}:
            note(
                f"{self.name} has no thresholds for {some(sorted(new))}, and uses its common ones."
            )
            self._named |= new
