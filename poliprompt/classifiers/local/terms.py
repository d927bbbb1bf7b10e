"""Counts of words, word pairs and character n-grams, hashed so that no word has to be stored."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import Any
from zlib import crc32

import numpy as np
from scipy import sparse

from poliprompt.classifiers.base import UNSPACED

Sparse = Any  # scipy.sparse.csr_array
BUCKETS = 2**20  # for each of two families: words and pairs, then character n-grams
MAX_CHARACTERS = 10_000
GRAM_LENGTHS = (3, 4, 5)
_MARKS = "\u0591-\u05c7\u064b-\u065f\u0900-\u0dff"  # vowel signs, which \w leaves out
_TOKEN = re.compile(rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[{_MARKS}]){{1,40}}|\S")
_ASCII_TOKEN = re.compile(r"\w{1,40}|\S")  # the same tokens, twice as fast


class Tokens:
    """The words and punctuation of several texts, end to end.

    Whatever depends only on a word is worked out once, however often the word occurs.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        ids: defaultdict[str, int] = defaultdict(count().__next__)
        rows = [list(map(ids.__getitem__, _split(text))) for text in texts]
        self.words = list(ids)
        self.lengths = np.array([len(row) for row in rows])
        self.ids = np.fromiter(chain.from_iterable(rows), dtype=np.int32)
        self.owners = np.repeat(np.arange(len(rows)), self.lengths)

    def term_counts(self, characters: bool = True) -> Sparse:
        """A row per text, and a column per hash bucket. `characters` adds the n-grams."""
        grams = _grams if characters else lambda word: []
        terms = [[_hash(word), *(BUCKETS + _hash(g) for g in grams(word))] for word in self.words]
        by_word = _counts(
            np.repeat(np.arange(len(terms)), [len(row) for row in terms]),
            np.fromiter(chain.from_iterable(terms), dtype=np.int32),
            (len(terms), 2 * BUCKETS),
        )
        hashes = np.array([row[0] for row in terms], dtype=np.int64)[self.ids]
        joined = self.owners[1:] == self.owners[:-1]
        pairs = (hashes[:-1] * 1_000_003 + hashes[1:] + 1)[joined] % BUCKETS
        by_pair = _counts(self.owners[1:][joined], pairs, (len(self.lengths), 2 * BUCKETS))
        words = _counts(self.owners, self.ids, (len(self.lengths), len(self.words)))
        return words @ by_word + by_pair


def count_terms(texts: Sequence[str], characters: bool = True) -> Sparse:
    return Tokens(texts).term_counts(characters)


def _split(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).casefold().replace("’", "'")
    return (_ASCII_TOKEN if plain.isascii() else _TOKEN).findall(plain)


def _grams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[i : i + n] for n in GRAM_LENGTHS for i in range(len(padded) - n + 1)]


def _hash(term: str) -> int:
    return crc32(term.encode(errors="surrogatepass")) % BUCKETS


def _counts(rows: Any, columns: Any, shape: tuple[int, int]) -> Sparse:
    at = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((np.ones(len(rows), dtype=np.float32), at), shape=shape)
