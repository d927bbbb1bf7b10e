"""The fitted classifiers: frozen arrays, and the arithmetic that turns texts into labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from poliprompt.classifiers.base import Predictions
from poliprompt.embeddings import Embedder
from poliprompt.files import replacing
from poliprompt.task import Task

KINDS = ("embedding", "lexical", "combined")


def features(kind: str, texts: Sequence[str], embedder: Embedder) -> Any:
    from poliprompt.classifiers.local.terms import count_terms
    from poliprompt.embeddings.pieces import unit

    parts = []
    if kind != "lexical":
        parts.append(embedder.embed(texts))
    if kind != "embedding":
        counts = count_terms(texts).tocoo()
        dense = np.zeros((len(texts), 1024), dtype=np.float32)
        np.add.at(dense, (counts.row, counts.col % 1024), 1)
        parts.append(unit(dense))
    return np.hstack(parts)


class LocalModels:
    def __init__(self, task: Task, embedder: Embedder, arrays: Any) -> None:
        self.task, self.embedder, self.arrays = task, embedder, arrays

    def save(self, folder: Path) -> None:
        with replacing(folder / "local.npz") as scratch:
            np.savez(scratch, **self.arrays)

    @classmethod
    def load(cls, folder: Path, task: Task, embedder: Embedder) -> "LocalModels":
        return cls(task, embedder, dict(np.load(folder / "local.npz")))

    def predict(self, kind: str, texts: Sequence[str]) -> Predictions:
        return self._read(features(kind, texts, self.embedder) @ self.arrays[kind])

    def held_out(self, kind: str) -> Predictions:
        return self._read(self.arrays[f"{kind}.held_out"])

    def _read(self, scores: Any) -> Predictions:
        names = np.array(self.task.labels)
        if self.task.multi:
            return Predictions([self.task.join(names[r > 0.5]) for r in scores], scores.clip(0, 1))
        odds = np.exp(5 * scores)
        return Predictions(names[scores.argmax(1)].tolist(), odds / odds.sum(1, keepdims=True))
