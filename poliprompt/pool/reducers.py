"""Fewer dimensions, in which clusters are easier to find."""

import warnings
from typing import Any, Protocol

import numpy as np

from poliprompt.embeddings import Vectors
from poliprompt.embeddings.pieces import unit
from poliprompt.progress import note

DIMENSIONS = 24
NEIGHBOURS = 15
BATCH = 500


class Reducer(Protocol):
    def fit_transform(self, vectors: Vectors, /) -> Any:
        """One row per vector."""


def pca(vectors: Vectors, dimensions: int = DIMENSIONS) -> Vectors:
    centred = vectors - vectors.mean(axis=0)
    if len(centred) < centred.shape[1]:
        left, scales, _ = np.linalg.svd(centred, full_matrices=False)
        return (left * scales)[:, :dimensions]
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :dimensions]


def umap(vectors: Vectors, seed: int, dimensions: int = DIMENSIONS) -> Vectors:
    start = pca(vectors, dimensions)
    if len(vectors) <= dimensions + 1 or np.ptp(vectors, axis=0).max() < 1e-6:
        return start  # these points fit in so many dimensions exactly: there is nothing to reduce
    neighbours = min(NEIGHBOURS, len(vectors) - 1)
    with _announcing_compilation(), warnings.catch_warnings():
        from umap import UMAP

        warnings.filterwarnings("ignore", "precomputed_knn")  # new points are never added
        return UMAP(
            n_neighbors=neighbours,
            n_components=start.shape[1],
            metric="cosine",
            random_state=seed,
            n_jobs=1,
            # UMAP's own neighbour search and first layout would add to the compiling.
            precomputed_knn=_nearest(unit(vectors), neighbours),
            init=start * (10 / np.abs(start).max()),
            compatibility_layout=False,  # the older layout is compiled again in every process
        ).fit_transform(vectors)


def map_2d(vectors: Vectors, seed: int = 0) -> Vectors:
    """A point on a plane for each vector, with similar texts close together."""
    points = umap(vectors, seed, dimensions=2)
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def _nearest(vectors: Vectors, count: int) -> tuple[Any, Vectors]:
    """Each vector's nearest ones by cosine, itself first, and their distances."""
    positions, distances = [], []
    for start in range(0, len(vectors), BATCH):
        apart = -vectors[start : start + BATCH] @ vectors.T
        np.fill_diagonal(apart[:, start:], -2)
        near = np.argpartition(apart, count - 1, axis=1)[:, :count]
        near = np.take_along_axis(near, np.take_along_axis(apart, near, 1).argsort(axis=1), 1)
        positions.append(near.astype(np.int32))
        distances.append((1 + np.take_along_axis(apart, near, 1)).clip(0))
    return np.vstack(positions), np.vstack(distances)


def _announcing_compilation() -> Any:
    """Numba keeps what it compiles on disk, so only a first run should warn of the wait."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                note("UMAP compiles on first use, for a minute or so. Later runs skip this.")
            self.said = True

        def on_end(self, _: object) -> None:
            pass

    return event.install_listener("numba:compile", Announcer())
