"""The examples that go with a text, by maximal marginal relevance."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from poliprompt.embeddings.base import Embedder, Vectors


class Retriever(Protocol):
    """With a `name`, a run's record trusts it to choose as it did before."""

    def retrieve(
        self, texts: Sequence[str], exemplars: Sequence[str], k: int
    ) -> Sequence[Sequence[int]]:
        """For each text, the positions of k exemplars, the best first."""


class MarginalRelevance:
    def __init__(self, embedder: Embedder, relevance: float) -> None:
        self._embedder = embedder
        self._relevance = relevance
        self._pool: Vectors | None = None
        self.name = f"mmr {relevance} {embedder.name}"

    def retrieve(self, texts: Sequence[str], exemplars: Sequence[str], k: int) -> list[list[int]]:
        if self._pool is None:
            self._pool = self._embedder.embed(exemplars)
        position = {text: at for at, text in enumerate(exemplars)}
        own = [position.get(text, -1) for text in texts]
        return mmr(self._embedder.embed(texts), self._pool, k, self._relevance, own)


def mmr(
    queries: Vectors, pool: Vectors, k: int, relevance: float, own: Sequence[int]
) -> list[list[int]]:
    """`own` is each query's position in the pool, or -1: no text is its own example."""
    exact = pool.astype(float)  # in single precision, the size of the batch could break near ties
    similarity, between = queries @ exact.T, exact @ exact.T
    barred = np.arange(len(pool)) == np.asarray(own)[:, None]
    rows = np.arange(len(queries))
    redundancy = np.zeros_like(similarity)
    chosen = np.empty((len(queries), min(k, len(pool))), dtype=int)
    for step in range(chosen.shape[1]):
        scores = relevance * similarity - (1 - relevance) * redundancy if step else similarity
        best = np.where(barred, -np.inf, scores).argmax(axis=1)
        chosen[:, step] = np.where(barred[rows, best], -1, best)
        barred[rows, best] = True
        redundancy = np.maximum(redundancy, between[best]) if step else between[best]
    return [[at for at in row if at >= 0] for row in chosen.tolist()]
