import random
from zlib import crc32

import numpy as np
import pytest

TOPICS = {
    "economy": "tax budget inflation wages deficit jobs trade prices banks growth",
    "health": "hospital doctors nurses vaccine patients insurance clinic medicine surgery virus",
    "defence": "army navy troops missiles soldiers border tanks generals war bases",
}
FILLER = "the a today new report says plan about city week public state"


class WordEmbedder:
    """A quick embedder for tests of what is built on top: the sum of a random vector per word."""

    name = "words"

    def __init__(self):
        self.calls = []

    def embed(self, texts):
        self.calls.append(list(texts))
        sums = np.array([sum(map(self._word, text.split() or [""])) for text in texts], np.float32)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def _word(self, word):
        return np.random.default_rng(crc32(word.encode(errors="replace"))).normal(size=48)


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture
def write():
    """Makes a text for each label, from the words of the topics that it names."""
    rng = random.Random(0)

    def text(label):
        topics = [TOPICS[name].split() for name in label.split("|") if name in TOPICS]
        words = [word for topic in [*topics, FILLER.split()] for word in rng.sample(topic, 4)]
        return " ".join(rng.sample(words, len(words)))

    return lambda labels: [text(label) for label in labels]
