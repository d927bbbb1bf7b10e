"""Two views of a text: what it means, and which words it uses.

A view turns texts into named blocks of features. It is fitted on coded and uncoded texts alike and
sees no label, so one fit serves every fold of the cross-validation.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poliprompt.classifiers.local.cues import axes, word_cues
from poliprompt.classifiers.local.terms import Sparse, Tokens
from poliprompt.classifiers.local.topics import topic_projection
from poliprompt.embeddings import Embedder, Vectors
from poliprompt.embeddings.pieces import unit
from poliprompt.errors import InputError

Arrays = dict[str, NDArray[Any]]
Blocks = dict[str, Any]  # a row per text; `terms` is sparse
MAX_TERMS = 2**16
AXIS_WEIGHTS = np.array([1, 0.5, 1], dtype=np.float32)


def fit_embedding(texts: Sequence[str], embedder: Embedder) -> tuple[Arrays, Blocks]:
    vectors = embedder.embed(texts)
    view = {"centre": vectors.mean(axis=0), "axes": axes(embedder)}
    view["axes_spread"] = _spread(vectors @ view["axes"])
    return view, embedding_blocks(view, vectors)


def embedding_blocks(view: Mapping[str, Any], vectors: Vectors) -> Blocks:
    if vectors.shape[1] != len(view["centre"]):
        raise InputError("The local voters were fitted with another embedder. Fit them again.")
    along = _standardize(_product(vectors, view["axes"]), view["axes_spread"])
    return {"meaning": unit(vectors - view["centre"]), "valence": along * AXIS_WEIGHTS}


def fit_lexical(texts: Sequence[str], seed: int) -> tuple[Arrays, Blocks]:
    tokens = Tokens(texts)
    counts, cues = tokens.term_counts(), word_cues(tokens)
    buckets, frequency = np.unique(counts.indices, return_counts=True)
    kept = np.argsort(-frequency, kind="stable")[: min(MAX_TERMS, (frequency > 1).sum())]
    # Squared, the usual weight lets names and slogans count for more than everyday words.
    rarity = (1 + np.log((1 + len(texts)) / (1 + frequency[kept]))) ** 2
    view = {"buckets": buckets[kept], "rarity": rarity.astype(np.float32)}
    terms = _weigh(view, counts)
    view |= {"topics": topic_projection(terms, seed), "cues_spread": _spread(cues)}
    return view, _word_blocks(view, terms, cues)


def lexical_blocks(view: Mapping[str, Any], texts: Sequence[str]) -> Blocks:
    tokens = Tokens(texts)
    return _word_blocks(view, _weigh(view, tokens.term_counts()), word_cues(tokens))


def apply(blocks: Blocks, weights: Mapping[str, Any]) -> Any:
    """The sum of each block times its weights."""
    return sum(_product(block, weights[name]) for name, block in blocks.items() if name in weights)


def _product(rows: Any, weights: NDArray[Any]) -> NDArray[Any]:
    shape = weights.shape[1:]
    flat = weights.reshape(len(weights), math.prod(shape))
    if isinstance(rows, np.ndarray):  # not by BLAS, whose rounding depends on the number of rows
        return np.einsum("ij,kj->ik", rows, np.ascontiguousarray(flat.T)).reshape(-1, *shape)
    return (rows @ flat).reshape(-1, *shape)


def _weigh(view: Mapping[str, Any], counts: Sparse) -> Sparse:
    terms = counts[:, view["buckets"]]
    terms.sort_indices()
    terms.data = (1 + np.log(terms.data)) * view["rarity"][terms.indices]
    terms.data /= np.repeat(np.sqrt(terms.power(2).sum(axis=1)), np.diff(terms.indptr))
    return terms


def _word_blocks(view: Mapping[str, Any], terms: Sparse, cues: Vectors) -> Blocks:
    standard = _standardize(cues, view["cues_spread"])
    return {
        "terms": terms,
        "topics": unit(terms @ view["topics"].astype(np.float32)),
        "tone": 0.7 * standard[:, :2],
        "style": standard[:, 2:],
    }


def _spread(values: Vectors) -> Vectors:
    deviation = values.std(axis=0)
    return np.stack([values.mean(axis=0), np.where(deviation > 1e-5, deviation, np.inf)])


def _standardize(values: Vectors, spread: Vectors) -> Vectors:
    """Clipped, so that a cue that was rare in the sample cannot outvote all the others."""
    return ((values - spread[0]) / spread[1]).clip(-4, 4)
