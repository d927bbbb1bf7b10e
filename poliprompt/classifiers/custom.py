"""The user's own classifier, as a voter."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from poliprompt.classifiers.base import Predictions
from poliprompt.classifiers.classes import ClassMap
from poliprompt.errors import InputError
from poliprompt.hashing import digest
from poliprompt.task import Task


class CustomClassifier:
    """A fitted scikit-learn pipeline that takes texts, or a function from one text to its label.

    `labels` translates its outputs to the task's labels. The object may carry a `name`, a
    `fingerprint` under which its votes are reused, and `seen`, the keys of its training texts.
    """

    def __init__(self, task: Task, obj: Any, labels: Mapping[Any, Any] | None = None) -> None:
        self.task, self.obj = task, obj
        self.labels = {str(output): label for output, label in (labels or {}).items()}
        own_name = getattr(obj, "__name__", type(obj).__name__).strip("<>")
        self.name = str(getattr(obj, "name", f"custom/{own_name}"))
        self.seen = frozenset(getattr(obj, "seen", ()))
        # Nothing else tells whether this object votes as the last one did.
        known = str(getattr(obj, "fingerprint", None) or uuid.uuid4())
        self.fingerprint = digest(known, repr(self.labels), task.labels)
        self._classes: ClassMap | None = None
        if hasattr(obj, "predict"):
            self._check_fitted()
            if hasattr(obj, "classes_") and not task.multi:
                self._classes = ClassMap(task, obj.classes_, labels, self.name)
        elif not callable(obj):
            raise InputError(
                "A voter is a model's name, a fitted scikit-learn pipeline, or a function from a "
                f"text to its label, not {type(obj).__name__}."
            )

    def predict(self, texts: Sequence[str], languages: Sequence[str] | None = None) -> Predictions:
        obj, classes = self.obj, self._classes
        if not hasattr(obj, "predict") or len(texts) == 0:
            return Predictions([self._label(obj(text)) for text in texts])
        outputs = obj.predict(list(texts))
        labels = [self._label(output) for output in outputs]
        if not hasattr(obj, "predict_proba"):
            return Predictions(labels)
        by_class = obj.predict_proba(list(texts))
        if classes is None:
            by_label = getattr(by_class, "shape", None) == (len(texts), len(self.task.labels))
            return Predictions(labels, by_class if by_label and self._flags(outputs[0]) else None)
        probabilities = classes.probabilities(np.asarray(by_class))
        if classes.merges:
            labels = [self.task.labels[at] for at in probabilities.argmax(axis=1)]
        return Predictions(labels, probabilities)

    def _label(self, output: Any) -> str | None:
        if self._flags(output):
            return self.task.join(np.array(self.task.labels)[output == 1])
        if output is None:
            return None
        if self.task.multi and isinstance(output, list | tuple | set | frozenset):
            return self.task.match([self.labels.get(str(name), name) for name in output])
        return self.task.match(self.labels.get(str(output), output))

    def _flags(self, output: Any) -> bool:
        """Whether this is scikit-learn's multi-label row: 0 or 1 per label, in the task's order."""
        row = isinstance(output, np.ndarray) and output.shape == (len(self.task.labels),)
        return self.task.multi and row and bool(np.isin(output, (0, 1)).all())

    def _check_fitted(self) -> None:
        if not hasattr(self.obj, "__sklearn_tags__"):
            return
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(self.obj)
        except NotFittedError:
            raise InputError(f"{self.name} is not fitted. Call its `fit` method first.") from None
