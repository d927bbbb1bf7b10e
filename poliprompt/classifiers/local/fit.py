"""Fitting the three classifiers."""

from collections.abc import Sequence

import numpy as np

from poliprompt.classifiers.local.models import KINDS, LocalModels, features
from poliprompt.embeddings import Embedder
from poliprompt.errors import InputError
from poliprompt.task import Task


def fit_local(
    task: Task,
    texts: Sequence[str],
    labels: Sequence[str],
    unlabelled: Sequence[str],
    embedder: Embedder,
    seed: int = 0,
    kinds: Sequence[str] = KINDS,
) -> LocalModels:
    if len(set(labels)) < 2:
        raise InputError("The local voters need coded texts of two labels or more. Grow the pool.")
    targets = np.array([[name in task.split(label) for name in task.labels] for label in labels])
    arrays = {}
    for kind in kinds:
        rows = features(kind, texts, embedder)
        inverse = np.linalg.inv(rows @ rows.T + np.eye(len(rows)))
        arrays[kind] = rows.T @ inverse @ targets
        arrays[f"{kind}.held_out"] = targets - inverse @ targets / inverse.diagonal()[:, None]
    return LocalModels(task, embedder, arrays)
