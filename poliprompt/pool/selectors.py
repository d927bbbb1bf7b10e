"""Which points stand for all the others."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from poliprompt.embeddings import Vectors

MAX_ROUNDS = 100


class Selector(Protocol):
    def select(self, vectors: Vectors, size: int, /) -> Iterable[int]:
        """The positions of `size` different vectors."""


def kmeans(points: Vectors, size: int, taken: Sequence[int], seed: int) -> list[int]:
    """The point nearest each of `size` k-means centres.

    The `taken` points are further centres that never move, so the new ones settle in the gaps
    between them. Library versions of k-means cannot hold a centre still.
    """
    points = points - points.mean(axis=0)
    centres = points[_spread(points, size, taken, np.random.default_rng(seed))]
    members = np.full(len(points), -1)
    for _ in range(MAX_ROUNDS):
        previous, members = members, _distances(points, centres).argmin(axis=1)
        if (previous == members).all():
            break
        for centre in np.unique(members[members >= len(taken)]):
            centres[centre] = points[members == centre].mean(axis=0)
    chosen = list(taken)
    for distances in _distances(centres[len(taken) :], points):
        distances[chosen] = np.inf
        chosen.append(int(distances.argmin()))
    return chosen[len(taken) :]


def _spread(
    points: Vectors, size: int, taken: Sequence[int], rng: np.random.Generator
) -> list[int]:
    """Greedy k-means++: each next start is the best of a few, drawn far from the earlier ones."""
    starts = list(taken) or [int(rng.integers(len(points)))]
    gaps = _distances(points, points[starts]).min(axis=1)
    while len(starts) < len(taken) + size:
        weights = gaps.astype(float) + 1e-12
        drawn = rng.choice(len(points), 8, p=weights / weights.sum())
        after = np.minimum(gaps, _distances(points[drawn], points))
        best = after.sum(axis=1).argmin()
        starts.append(int(drawn[best]))
        gaps = after[best]
    return starts


def _distances(rows: Vectors, columns: Vectors) -> Vectors:
    """Squared distances."""
    lengths = np.einsum("ij,ij->i", rows, rows)[:, None] + np.einsum("ij,ij->i", columns, columns)
    return np.maximum(lengths - 2 * rows @ columns.T, 0)
