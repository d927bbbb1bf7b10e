"""Counts of words, word pairs and character n-grams, hashed so that there is no vocabulary."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any
from zlib import crc32

import numpy as np
from scipy import sparse

Sparse = Any  # scipy.sparse.csr_array
BUCKETS = 2**20  # for each of the two families: words and pairs, then character n-grams
MAX_CHARACTERS = 10_000
GRAM_LENGTHS = (3, 4, 5)
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai to Chinese
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0dff"  # vowel signs, which \w leaves out
_TOKEN = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_MARKS}]){{1,40}}|\S")


def count_terms(texts: Sequence[str]) -> Sparse:
    """A row per text."""
    ids: defaultdict[str, int] = defaultdict(count().__next__)
    rows = [[ids[token] for token in _tokens(text)] for text in texts]
    tokens = np.fromiter((token for row in rows for token in row), dtype=np.int32)
    owner = np.repeat(np.arange(len(rows), dtype=np.int32), [len(row) for row in rows])
    # A word's n-grams are hashed once, however often it occurs.
    terms = [[_hash(word), *(BUCKETS + _hash(gram) for gram in _grams(word))] for word in ids]
    by_word = _counts(
        np.repeat(np.arange(len(ids)), [len(row) for row in terms]),
        np.fromiter((term for row in terms for term in row), dtype=np.int32),
        (len(ids), 2 * BUCKETS),
    )
    hashes = np.array([row[0] for row in terms], dtype=np.int64)[tokens]
    joined = owner[1:] == owner[:-1]
    pairs = (hashes[:-1] * 1_000_003 + hashes[1:] + 1)[joined] % BUCKETS
    words = _counts(owner, tokens, (len(rows), len(ids)))
    return words @ by_word + _counts(owner[1:][joined], pairs, (len(rows), 2 * BUCKETS))


def _tokens(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).casefold().replace("’", "'")
    return _TOKEN.findall(plain)


def _grams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[i : i + n] for n in GRAM_LENGTHS for i in range(len(padded) - n + 1)]


def _hash(term: str) -> int:
    return crc32(term.encode(errors="surrogatepass")) % BUCKETS


def _counts(rows: Any, columns: Any, shape: tuple[int, int]) -> Sparse:
    at = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((np.ones(len(rows), dtype=np.float32), at), shape=shape)
