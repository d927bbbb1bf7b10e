"""What a fit begins with, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from poliprompt.annotation.applicable import Applies
from poliprompt.annotation.pool_classifier import PoolClassifier
from poliprompt.annotation.pool_reader import PoolReader
from poliprompt.embeddings import Embedder
from poliprompt.tasks.codebook import Codebook
from poliprompt.tasks.item import item_key
from poliprompt.voting.base import Labeller, Policy

Classifiers = Mapping[str, PoolClassifier | PoolReader]  # by kind, or by a reader's identity


@dataclass(frozen=True)
class Pool:
    """Distinct coded texts, in the order of their keys, so that no file's order matters."""

    texts: Sequence[str] = ()
    labels: Sequence[str] = ()
    applies: Applies = field(default_factory=dict, compare=False)  # with `when`

    @classmethod
    def of(cls, codes: Mapping[str, str]) -> "Pool":
        texts = tuple(sorted(codes, key=item_key))
        return cls(texts, tuple(codes[text] for text in texts))

    @cached_property
    def codes(self) -> dict[str, str]:
        return dict(zip(map(item_key, self.texts), self.labels, strict=True))


def where_they_apply(codebook: Codebook, pools: Mapping[str, Pool]) -> dict[str, Pool]:
    """Each variable's pool, without the texts on which the others' codes rule it out."""

    def applies(name: str, text: str) -> bool | None:
        codes = {other: pool.codes.get(item_key(text)) for other, pool in pools.items()}
        return codebook.applies(name, codes)

    kept = dict(pools)
    for name, pool in pools.items():
        if codebook[name].when:
            coded = zip(pool.texts, pool.labels, strict=True)
            told = {text: applies(name, text) for one in pools.values() for text in one.texts}
            own = Pool.of({text: label for text, label in coded if told[text] is not False})
            kept[name] = replace(own, applies={t: v for t, v in told.items() if v is not None})
    return kept


@dataclass(frozen=True)
class Fitted:
    """All that was learnt from a pool. Reading it sends no request."""

    pool: Pool = field(repr=False)
    rules: str
    examples: Pool = field(repr=False)  # those from which each text's examples are chosen
    classifiers: Classifiers = field(repr=False)
    labeller: Labeller = field(repr=False)
    embedder: Embedder | None = field(repr=False)  # if a part uses one

    @property
    def router(self) -> Policy:
        """It decides whom to ask about each text: the paper's scheme, or a plan's router."""
        return self.labeller.policy
