"""What the other stages need from an embedder."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Differs whenever the vectors would. Reading it loads no model."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row of unit length per text."""
