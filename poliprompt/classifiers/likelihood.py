"""An instruction model that runs in this process, and votes for the likeliest label."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from poliprompt.classifiers import hub
from poliprompt.classifiers.base import Predictions
from poliprompt.classifiers.classes import ClassMap, Floats
from poliprompt.classifiers.decision import Decision
from poliprompt.classifiers.link import Link, Scorer
from poliprompt.errors import InputError
from poliprompt.hashing import digest
from poliprompt.prompts import Prompts
from poliprompt.task import Task

CONTENT_FREE = ("N/A", "...", "[text]")
MIN_SAMPLE = 20  # in fewer texts, the mean says more about the texts than about the model
MAX_SAMPLE = 100


def instruction_for(task: Task) -> str:
    """The prompt, with TEXT_GOES_HERE in the text's place."""
    return Prompts().render("instruct", task=task)


class LikelihoodClassifier:
    """`model` is a name on the hub, or a folder.

    A small model favours some labels whatever the text says, so `centre` is taken off each label's
    score. `calibrate` finds it. Without one, texts that have no content set it.
    """

    seen: frozenset[str] = frozenset()

    def __init__(
        self, task: Task, model: str, centre: Sequence[float] | None = None, folder: Path = Path()
    ) -> None:
        if centre is not None and len(centre) != len(task.labels):
            raise InputError(f"centre needs one number for each of the {len(task.labels)} labels.")
        self.task = task
        self.name = f"hf/{model}"
        self.source = hub.locate(model, folder)
        self.centre = None if centre is None else [float(score) for score in centre]
        self._instruction = instruction_for(task)

    @property
    def fingerprint(self) -> str:
        return digest(self._model_key, self._instruction, self.task.labels, self.centre)

    def calibrate(self, sample_texts: Sequence[str]) -> list[float]:
        """Set `centre` to each label's mean score on these unlabelled texts, and return it."""
        texts = sorted(set(sample_texts), key=digest)[:MAX_SAMPLE]
        # Centring on real texts would make each label of a multi task apply to half of them.
        usable = len(texts) >= MIN_SAMPLE and not self.task.multi
        centre = self._scorer.scores(texts)[0].mean(axis=0) if usable else self._content_free
        self.centre = [float(score) for score in centre]
        return self.centre

    def predict(self, texts: Sequence[str], languages: Sequence[str] | None = None) -> Predictions:
        if len(texts) == 0:
            return Predictions([])
        task, link = self.task, Link(self.task.multi)
        scores, shortened = self._scorer.scores(texts)
        probabilities = link.probabilities(scores - (self.centre or self._content_free))
        names = ClassMap(task, task.labels, None, self.name)
        chosen = Decision(task.labels, link).choose(probabilities)
        return Predictions([names.label(row) for row in chosen], probabilities, shortened)

    @cached_property
    def _model_key(self) -> str:
        return hub.fingerprint(self.source)

    @cached_property
    def _content_free(self) -> Floats:
        return np.mean(self._scorer.scores(CONTENT_FREE)[0], axis=0)

    @cached_property
    def _scorer(self) -> Scorer:
        hub.require_torch(f"The voter {self.name}")
        from poliprompt.classifiers.answers import AnswerScorer

        return AnswerScorer(self.task, self._instruction, self.source)
