"""A bounded, seeded sample of a stream of texts, which does not depend on the rows' order."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from poliprompt.hashing import digest, text_key

SAMPLE_SIZE = 20_000


@dataclass(slots=True)
class Drawn:
    lot: int
    id: object  # of the first row that holds it
    text: str
    language: str | None
    gold: list[str] = field(default_factory=list)  # of all the rows that hold it


def with_keys(chunk: pd.DataFrame) -> pd.DataFrame:
    """The chunk with each text's hash in `key`, which is "" where there is no text."""
    if "key" in chunk:
        return chunk
    keys = [text and text_key(text) for text in chunk.text.tolist()]
    return chunk.assign(key=pd.Series(keys, chunk.index, object))


class Sample:
    """Each distinct text draws a lot from its hash, and the lowest lots stay."""

    def __init__(self, seed: int, size: int = SAMPLE_SIZE) -> None:
        self._size = size
        self._factor = np.uint64(int(digest(seed)[:16], 16) | 1)
        self._highest = 2**64 - 1
        self._drawn: dict[str, Drawn] = {}

    def add(self, chunk: pd.DataFrame) -> None:
        chunk = with_keys(chunk[chunk.text != ""])
        lots = np.frombuffer(bytes.fromhex("".join(chunk.key.tolist())), ">u8")[::2] * self._factor
        low = lots <= self._highest
        columns = chunk[low].reindex(columns=["key", "text", "language", "gold"], fill_value="")
        for lot, id, key, text, language, gold in zip(
            lots[low].tolist(), columns.index.tolist(), *(columns[c].tolist() for c in columns),
            strict=True,
        ):  # fmt: skip
            drawn = self._drawn.setdefault(key, Drawn(lot, id, text, language or None))
            if gold:
                drawn.gold.append(gold)
        if len(self._drawn) > 1.25 * self._size:
            self._trim()

    def _trim(self) -> None:
        ordered = sorted(self._drawn.items(), key=lambda item: item[1].lot)
        if len(ordered) > self._size:
            self._highest = ordered[self._size - 1][1].lot
        self._drawn = dict(ordered[: self._size])

    @property
    def drawn(self) -> dict[str, Drawn]:
        """By key, in a random order."""
        self._trim()
        return self._drawn

    @property
    def texts(self) -> list[str]:
        return [drawn.text for drawn in self.drawn.values()]

    @property
    def distinct(self) -> int:
        """The number of distinct texts seen: exact up to the sample's size, then within 2%."""
        count = len(self.drawn)
        return count if self._highest == 2**64 - 1 else round((count - 1) * 2**64 / self._highest)
