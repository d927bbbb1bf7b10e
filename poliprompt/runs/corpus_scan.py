"""One pass over the data before any work: it checks the ids and draws the samples."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from hashlib import sha256

import numpy as np
import pandas as pd

from poliprompt.data.corpus import repeated_ids
from poliprompt.hashing import hash_text
from poliprompt.pool.sample import Sample, with_keys
from poliprompt.progress import bar
from poliprompt.runs.gold_values import GoldValues
from poliprompt.runs.manifest import DataFacts
from poliprompt.runs.study import Study
from poliprompt.runs.text_results import text_results
from poliprompt.voting.by_chunk import chunk_key


class CorpusScan:
    """`watched` holds the keys of coded texts, whose presence and gold values are noted."""

    def __init__(self, study: Study, watched: Collection[str]) -> None:
        seed, self.gold = study.settings.seed, GoldValues(study)
        self.results = text_results(study)  # the steps that follow take the items from it
        # Of all rows; of those with a gold value; and of those with one for every variable.
        self.sample, self.gold_sample, self.whole_gold_sample = (Sample(seed) for _ in range(3))
        self.present: dict[str, list[str]] = defaultdict(list)  # the gold values, by watched key
        self.rows = 0
        self.digest = ""  # of the texts
        self.chunks: dict[str, int] = {}  # the number of distinct texts, by chunk key
        id_hashes = []
        with bar("Reading", None, "rows") as progress:
            for chunk in map(with_keys, self.gold.chunks(self.results)):
                self._add(chunk, watched)
                if study.settings.data.id:
                    id_hashes.append(_hashes(chunk))
                progress.update(len(chunk))
        hashes = np.concatenate(id_hashes or [np.empty(0, np.uint64)])
        self.ids_digest = sha256(hashes.data).hexdigest()
        _check_ids(hashes, self.results.chunks)

    @property
    def facts(self) -> DataFacts:
        return DataFacts(rows=self.rows, digest=self.digest, ids=self.ids_digest)

    def _add(self, chunk: pd.DataFrame, watched: Collection[str]) -> None:
        self.rows += len(chunk)
        self.chunks[key := chunk_key(chunk)] = len({*chunk.key.tolist()} - {""})
        self.digest = hash_text(self.digest + key)
        self.sample.add(chunk)
        if "gold" in chunk:
            self.gold_sample.add(chunk[chunk.gold != ""])
        if len(self.gold.names) > 1:
            self.whole_gold_sample.add(chunk[self.gold.are_whole(chunk.gold)])
        if watched:
            found = chunk[chunk.key.isin(watched)]
            for key, gold in zip(found.key, found.get("gold", [""] * len(found)), strict=True):
                self.present[key] += [gold] if gold else []


def _hashes(chunk: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_array(chunk.index.to_numpy(object), categorize=False)


def _check_ids(hashes: np.ndarray, chunks: Callable[[], Iterable[pd.DataFrame]]) -> None:
    """Holds eight bytes a row, and reads the ids again only if two hashes are equal."""
    hashes.sort()
    if len(suspects := np.unique(hashes[1:][hashes[1:] == hashes[:-1]])[:1000]):
        ids = pd.Index([id for c in chunks() for id in c.index[np.isin(_hashes(c), suspects)]])
        if ids.has_duplicates:
            raise repeated_ids(ids)
