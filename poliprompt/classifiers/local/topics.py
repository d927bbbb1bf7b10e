"""Latent semantic analysis, in which each text is drawn toward its nearest neighbours.

Texts that quote the same people and slogans tend to share a label. This carries a label along such
chains to texts that have no word in common with the coded ones.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from poliprompt.classifiers.local.terms import Sparse
from poliprompt.embeddings import Vectors
from poliprompt.embeddings.pieces import unit

DIMENSIONS = 128
NEIGHBOURS = 10
MAX_TEXTS = 4000
EMPHASIS = 3.5  # the power of the singular values, which favours broad topics


def topic_projection(terms: Sparse, seed: int) -> NDArray[np.float16]:
    """The matrix that takes a row of terms to its topics."""
    from sklearn.utils.extmath import randomized_svd

    terms = terms[-MAX_TEXTS:]
    similar = gram(terms)
    left, squares, _ = randomized_svd(similar, DIMENSIONS + 1, n_iter=3, random_state=seed)
    # The first direction holds only what all texts share.
    topics = unit(left[:, 1:] * squares[1:] ** (EMPHASIS / 2))
    count = min(NEIGHBOURS, len(similar) // 50) + 1
    nearest = np.argpartition(similar, -count, axis=1)[:, -count:]
    once = topics[nearest].mean(axis=1)
    blended = topics + once + once[nearest].mean(axis=1)
    # A ridge regression from terms to these positions places new texts without the neighbours.
    similar[np.diag_indices_from(similar)] += 1
    factor = linalg.cho_factor(similar, overwrite_a=True)
    return (terms.T @ linalg.cho_solve(factor, blended - blended.mean(axis=0))).astype(np.float16)


def gram(rows: Any) -> Vectors:
    """The inner product of each pair of rows, dense or sparse."""
    if isinstance(rows, np.ndarray):
        return rows @ rows.T
    # A sparse product costs the square of each term's frequency, so common terms go to BLAS.
    common = np.bincount(rows.indices, minlength=rows.shape[1]) > max(50, rows.shape[0] / 30)
    rare = rows[:, ~common]
    return gram(rows[:, common].toarray()) + (rare @ rare.T).toarray()
