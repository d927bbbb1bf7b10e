"""Fewer dimensions, in which clusters are easier to find."""

from typing import Any, Protocol

import numpy as np

from poliprompt.embeddings import Vectors

DIMENSIONS = 24
NEIGHBOURS = 15


class Reducer(Protocol):
    def fit_transform(self, vectors: Vectors, /) -> Any:
        """One row per vector."""


def pca(vectors: Vectors, seed: int, dimensions: int = DIMENSIONS) -> Vectors:
    centred = vectors - vectors.mean(axis=0)
    from sklearn.utils.extmath import randomized_svd

    left, scale, _ = randomized_svd(centred, dimensions, random_state=seed)
    return left * scale


def umap(vectors: Vectors, seed: int, dimensions: int = DIMENSIONS) -> Vectors:
    if len(vectors) <= dimensions + 1:
        return pca(vectors, seed, dimensions)  # so few points fit in that many dimensions exactly
    from umap import UMAP

    model = UMAP(
        n_neighbors=min(NEIGHBOURS, len(vectors) - 1),
        n_components=dimensions,
        metric="cosine",
        random_state=seed,
        n_jobs=1,
        compatibility_layout=False,
    )
    return model.fit_transform(vectors)


def map_2d(vectors: Vectors, seed: int = 0) -> Vectors:
    """A point on a plane for each vector, with similar texts close together."""
    points = umap(vectors, seed, dimensions=2)
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))
