"""An entailment model that tests hypotheses against texts. Building it loads nothing."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from poliprompt.classifiers import hub
from poliprompt.classifiers.classes import Floats
from poliprompt.classifiers.reader.windows import (
    MAX_WINDOWS,
    merged,
    shares_text,
    tokens_to_read,
    windows,
)
from poliprompt.embeddings.language import foreign_language
from poliprompt.embeddings.revisions import revision_of
from poliprompt.errors import InputError, some
from poliprompt.hashing import digest
from poliprompt.llm.cache import Cache
from poliprompt.model_names import READER
from poliprompt.progress import bar, note

if TYPE_CHECKING:
    from poliprompt.classifiers.reader.network import Network

ENGLISH_MODEL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
VERSION = 3  # of what a reading holds
BLOCK_TOKENS = {"cpu": 30_000, "mps": 100_000, "cuda": 1_000_000}  # what an interrupt can lose


def model_for(foreign: bool) -> str:
    return MULTILINGUAL_MODEL if foreign else ENGLISH_MODEL


def default_model(texts: Sequence[str]) -> str:
    return model_for(foreign_language(texts) is not None)


@dataclass(frozen=True)
class Readings:
    odds: Floats  # by text and hypothesis: the log odds that the text entails it
    vectors: Floats  # by text and hypothesis
    shortened: list[bool]


class Entailment:
    """`source` is a name on the hub, or a folder's absolute path."""

    def __init__(self, source: str, revision: str | None = None) -> None:
        self.source, self._pinned = source, revision

    @cached_property
    def revision(self) -> str | None:
        return self._pinned or revision_of(self.source)

    @cached_property
    def key(self) -> str:
        return digest("reading", VERSION, hub.fingerprint(self.source), self.revision)

    @cached_property
    def config(self) -> dict[str, Any]:
        return hub.read_config(self.source)

    def entailing_class(self) -> int:
        names = self.config.get("id2label") or {}
        for at, name in names.items():
            if str(name).lower().startswith("entail"):
                return int(at)
        classes = f"its classes are {some(list(names.values()))}" if names else "it has no classes"
        raise InputError(
            f"{self.source} is not an entailment model: {classes}. "
            f"The reader needs one such as {ENGLISH_MODEL}."
        )

    def read(self, texts: Sequence[str], hypotheses: Sequence[str]) -> Readings:
        """What was read before, in any run, comes from the cache. There must be a text."""
        keys = {text: self._key_of(text, hypotheses) for text in texts}
        with closing(Cache("readings")) as disk:
            stored = {key: disk.get(key) for key in keys.values()}
            unread = [text for text, key in keys.items() if not stored[key]]
            blocks = self._blocks(unread, hypotheses) if unread else []  # this loads the model
            with bar("Reading", len(unread)) as progress:
                for block in blocks:
                    readings = zip(block, self._read(block, hypotheses), strict=True)
                    new = {keys[text]: reading for text, reading in readings}
                    disk.put(new)
                    stored |= new
                    progress.update(len(block))
        rows = np.frombuffer(b"".join(stored[keys[text]] for text in texts), "<f2")
        found = rows.reshape(len(texts), len(hypotheses), -1).astype(np.float32)
        return Readings(found[..., 1], found[..., 2:], (found[:, 0, 0] > 0).tolist())

    def share_cached(self, texts: Sequence[str], hypotheses: Sequence[str]) -> float:
        with closing(Cache("readings")) as disk:
            found = [bool(disk.get(self._key_of(text, hypotheses))) for text in texts]
        return sum(found) / max(len(found), 1)

    def tokens_to_read(self, texts: Sequence[str], hypotheses: Sequence[str]) -> Floats:
        return tokens_to_read(texts, hypotheses, shares_text(self.config))

    def _key_of(self, text: str, hypotheses: Sequence[str]) -> str:
        return digest(self.key, list(hypotheses), text)

    def _blocks(self, texts: list[str], hypotheses: Sequence[str]) -> list[list[str]]:
        totals = self.tokens_to_read(texts, hypotheses).cumsum()
        starts = np.unique(totals // BLOCK_TOKENS[self._model.device], return_index=True)[1]
        return [texts[a:b] for a, b in pairwise([*starts, len(texts)])]

    def _read(self, texts: list[str], hypotheses: Sequence[str]) -> list[bytes]:
        """For each text, by hypothesis: whether the text was shortened, the odds, the vector."""
        network = self._model
        tokens = network.tokens(texts)
        parts = [windows(row, network.window_tokens) for row in tokens]
        found = network.read([window for own in parts for window in own], hypotheses)
        by_text = np.split(found, np.cumsum([len(own) for own in parts[:-1]], dtype=int))
        most = MAX_WINDOWS * network.window_tokens
        return [
            np.insert(merged(own), 0, len(row) > most, axis=1).astype("<f2").tobytes()
            for row, own in zip(tokens, by_text, strict=True)
        ]

    @cached_property
    def _model(self) -> "Network":
        return _loaded(self.source, self.revision, self.entailing_class(), self.key)


@cache  # all the variables of a codebook read with one copy
def _loaded(source: str, revision: str | None, entails: int, key: str) -> "Network":
    hub.require_torch(READER)
    note(f"Reading with {source}. A model from the hub is downloaded at its first use.")
    from poliprompt.classifiers.reader.network import Network

    return Network(source, revision, entails, key)
