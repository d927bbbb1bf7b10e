"""Readings beside embeddings, as the vectors on which the `reader` recipe fits its regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from poliprompt.classifiers.base import BLOCK
from poliprompt.classifiers.classes import Floats
from poliprompt.classifiers.held_out import read_arrays
from poliprompt.classifiers.reader.entailment import Entailment
from poliprompt.embeddings import Embedder, Vectors

FILE = "reading.safetensors"
DIMENSIONS = 384  # to which the readings of all hypotheses are reduced
READING_WEIGHT = 1.5  # the spread of those, where the embeddings' is 1


def read_together(hypotheses: Sequence[str], together: bool) -> list[Sequence[str]]:
    return [hypotheses] if together else [[one] for one in hypotheses]


@dataclass(frozen=True)
class ReadingFeatures:
    model: Entailment
    hypotheses: Sequence[str]
    projection: Floats
    embedder: Embedder
    together: bool = True  # whether it learnt from readings of all hypotheses at once

    @classmethod
    def fit(
        cls, model: Entailment, hypotheses: Sequence[str], embedder: Embedder, texts: Sequence[str]
    ) -> "ReadingFeatures":
        from sklearn.utils.extmath import randomized_svd

        vectors = model.read(texts, hypotheses).vectors.reshape(len(texts), -1)
        scale = 1 / (vectors.std(axis=0) + 1e-3)
        standard = (vectors - vectors.mean(axis=0)) * scale
        _, sizes, directions = randomized_svd(standard, DIMENSIONS, n_iter=2, random_state=0)
        spread = np.sqrt(embedder.embed(texts).var(axis=0).sum() * len(texts))
        factor = READING_WEIGHT * spread / max(np.linalg.norm(sizes), 1e-6)
        return cls(model, hypotheses, np.ascontiguousarray(factor * directions * scale), embedder)

    @property
    def name(self) -> str:
        return f"{self.embedder.name} and {self.model.source}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        groups = read_together(self.hypotheses, self.together)
        parts = []
        for start in range(0, len(texts), BLOCK):
            block = texts[start : start + BLOCK]
            vectors = np.hstack([self.model.read(block, some).vectors for some in groups])
            # One text at a time, as the rounding of a product depends on its number of rows.
            parts += [self.projection @ one.ravel() for one in vectors]
        return np.hstack([np.array(parts, np.float32), self.embedder.embed(texts)])

    def save(self, folder: Path) -> dict[str, Any]:
        """Returns what the model's manifest must hold."""
        save_file({"projection": self.projection}, folder / FILE)
        model = {"model": self.model.source, "revision": self.model.revision}
        return model | {"hypotheses": self.hypotheses, "together": self.together}

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], embedder: Any) -> "ReadingFeatures":
        model = Entailment(saved["model"], saved["revision"])
        projection = read_arrays(folder / FILE)["projection"]
        return cls(model, saved["hypotheses"], projection, embedder, saved.get("together", False))
