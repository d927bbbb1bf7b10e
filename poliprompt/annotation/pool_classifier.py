"""The `local/` classifiers as voters: fitted once, saved, and loaded only if needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import pandas as pd

from poliprompt import __version__
from poliprompt.annotation.applicable import Applies, applicable
from poliprompt.annotation.state import State
from poliprompt.classifiers.base import Predictions
from poliprompt.embeddings import Embedder
from poliprompt.hashing import digest
from poliprompt.tasks.item import bodies, item_key
from poliprompt.tasks.task import Task

if TYPE_CHECKING:
    from poliprompt.classifiers.local import LocalModels


@dataclass(frozen=True)
class PoolClassifier:
    kind: str
    fingerprint: str
    pool_score: float  # the kind's main score, cross-validated on the pool
    coded: Sequence[str]
    models: Callable[[], "LocalModels"]
    embedded: float = 1.0  # about this share of the texts; for the others, a student guesses
    seen: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return f"local/{self.kind}"

    def predict(self, texts: Sequence[str], languages: Sequence[str] | None = None) -> Predictions:
        """A coded text gets the vote of a model that did not see its code."""
        return self.models().predict(self.kind, bodies(texts), self.coded)


def fit_pool_classifiers(
    task: Task,
    texts: Sequence[str],
    labels: Sequence[str],
    applies: Applies,
    sample: Sequence[str],
    embedder: Embedder,
    seed: int,
    kinds: Sequence[str],
    state: State,
    read: float | None = None,
    by_default: float = 1.0,
) -> dict[str, PoolClassifier]:
    """`read` is the share of texts that the user lets them embed. Else it is `by_default`."""
    texts, sample = bodies(texts), bodies(sample)
    given = (task.to_dict(), texts, labels, embedder.name, seed, kinds)
    inputs = digest(*given, read) if read else digest(*given)
    own_sample = cache(lambda: applicable(sample, applies, seed))

    @cache
    def models() -> "LocalModels":
        from poliprompt.classifiers.local import LocalModels, fit_local

        folder = state.folder and state.folder / f"local-{inputs[:16]}"
        if folder and folder.exists() and state.get("local", inputs):
            return LocalModels.load(folder, task, embedder)
        coded = set(texts)
        uncoded = [text for text in own_sample() if text not in coded]
        fitted = fit_local(task, texts, labels, uncoded, embedder, seed, kinds)
        if (share := read or by_default) < 1:
            from poliprompt.classifiers.local.sparing import with_students

            fitted = with_students(fitted, uncoded, share, seed)
        if folder and state.writes:
            fitted.save(folder)
        return fitted

    def summary() -> dict[str, object]:
        from poliprompt.stats.scores import score

        main = task.kind.main_score
        held_out = {kind: pd.Series(models().held_out(kind).labels) for kind in kinds}
        return {
            "fingerprint": digest(inputs, __version__, [item_key(text) for text in own_sample()]),
            "scores": {k: score(main, held_out[k], pd.Series(labels), task) for k in kinds},
            "embedded": models().gate.share,
        }

    saved = state.frozen("local", inputs, summary)
    embedded = saved.get("embedded", 1.0)
    return {
        kind: PoolClassifier(
            kind, saved["fingerprint"] + kind, saved["scores"][kind], texts, models, embedded
        )
        for kind in kinds
    }
