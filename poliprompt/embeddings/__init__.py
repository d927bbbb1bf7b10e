"""Texts as vectors. Importing this package, or building an embedder, loads no model."""

from poliprompt.embeddings.base import Embedder, Vectors
from poliprompt.embeddings.cached import Cached
from poliprompt.embeddings.language import choose_embedder
from poliprompt.embeddings.local import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER, local_embedder

__all__ = [
    "DEFAULT_EMBEDDER",
    "MULTILINGUAL_EMBEDDER",
    "Cached",
    "Embedder",
    "Vectors",
    "choose_embedder",
    "local_embedder",
]
