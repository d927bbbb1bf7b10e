"""Choosing thresholds on validation rows, per label and per language."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from poliprompt.classifiers.classes import Floats
from poliprompt.classifiers.decision import ALL_LANGUAGES, Thresholds
from poliprompt.errors import InputError, some, suggest
from poliprompt.task import Task
from poliprompt.training.rows import flags_of
from poliprompt.training.settings import ThresholdSettings

MIN_CASES = 10  # with and without the label, for a language to get a threshold of its own


@dataclass(frozen=True)
class Chooser:
    task: Task
    settings: ThresholdSettings
    positive: str | None

    @classmethod
    def of(cls, task: Task, settings: ThresholdSettings, training_labels: pd.Series) -> "Chooser":
        positive = None
        if settings.positive:
            if task.multi:
                raise InputError("threshold.positive: in a multi task, every label is looked for.")
            if not (positive := task.match(settings.positive)):
                hint = suggest(settings.positive, task.labels)
                raise InputError(f"threshold.positive: {settings.positive!r} is no label. {hint}")
        elif len(task.labels) == 2 and not task.multi:
            counts = training_labels.value_counts()
            positive = task.match("true") or min(task.labels[::-1], key=lambda name: counts[name])
        if (settings.precision or settings.recall) and not (positive or task.multi):
            raise InputError(
                "A required precision or recall is for one label. Name it in threshold.positive."
            )
        return cls(task, settings, positive)

    @property
    def rule(self) -> str:
        given = self.settings
        if given.precision or given.recall:
            return "precision" if given.precision else "recall"
        return given.rule or ("f1" if self.positive or self.task.multi else "none")

    def choose(self, rows: pd.DataFrame, probabilities: Floats, notes: list[str]) -> Thresholds:
        """`rows` are the validation rows. Translations count only for their own language."""
        if self.rule == "none":
            return {}
        flags = flags_of(rows.label, self.task)
        groups = {ALL_LANGUAGES: ~rows.translated.to_numpy()}
        if rows.language.nunique() > 1:
            languages = sorted(set(rows.language) - {"", ALL_LANGUAGES})
            groups |= {language: (rows.language == language).to_numpy() for language in languages}
        found: dict[str, dict[str, float]] = {}
        for language, among in groups.items():
            common, few = language == ALL_LANGUAGES, []
            for name in [self.positive] if self.positive else self.task.labels:
                at = self.task.rank(name)
                scores, truth = probabilities[among, at], flags[among, at]
                cases = min(truth.sum(), (~truth).sum())
                few += [name] if cases < MIN_CASES else []
                if cases >= (1 if common else MIN_CASES):
                    bar, reached = best_threshold(scores, truth, self.rule, self._required)
                    found.setdefault(language, {})[name] = bar
                    if reached < self._required:
                        notes.append(
                            f"No threshold gives {name!r} a precision of {self._required} in "
                            f"{language}{' languages' * common}. The best, {reached:.2f}, is used."
                        )
                elif common:
                    found.setdefault(language, {})[name] = 0.5
            if few:
                notes.append(_too_few(few, None if common else language))
        return found

    @property
    def _required(self) -> float:
        return self.settings.precision or self.settings.recall or -1.0


def best_threshold(
    scores: Floats, truth: Floats, rule: str, required: float
) -> tuple[float, float]:
    """The threshold, midway between two scores, and the value that the rule's measure has there."""
    from sklearn.metrics import confusion_matrix_at_thresholds

    _, false, _, true, lowest = confusion_matrix_at_thresholds(truth, scores)
    recall = true / true[-1]
    measure = {
        "f1": 2 * true / (true + false + true[-1]),
        "youden": recall - false / false[-1],
        "precision": true / (true + false),
        "recall": recall,
    }[rule]
    enough = measure >= min(required, measure.max())
    if rule == "precision":
        best = np.where(enough, recall, -1).argmax()
    else:
        best = (enough if rule == "recall" else measure).argmax()
    return float((lowest[best] + np.append(lowest[1:], 0)[best]) / 2), float(measure[best])


def _too_few(labels: list[str], language: str | None) -> str:
    cause = f"fewer than {MIN_CASES} validation rows with, or without, {some(labels, 20)}"
    if language is None:
        return f"There are {cause}, so those thresholds are rough. Code more rows."
    return (
        f"The language {language!r} has {cause}, so it uses the common threshold there. "
        "Code more of its rows, or list it under `translate`."
    )
