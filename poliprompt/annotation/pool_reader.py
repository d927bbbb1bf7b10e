"""`local/reader` as a voter: named, fitted once, saved, and loaded only if needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from poliprompt import __version__
from poliprompt.annotation.applicable import Applies, applicable
from poliprompt.annotation.settings import VoterSettings
from poliprompt.annotation.state import State
from poliprompt.classifiers import hub
from poliprompt.classifiers.base import Predictions
from poliprompt.classifiers.reader.entailment import Entailment, default_model
from poliprompt.classifiers.reader.hypotheses import Hypotheses
from poliprompt.classifiers.reader.listing import Listing
from poliprompt.classifiers.reader.workload import Workload
from poliprompt.embeddings import Embedder
from poliprompt.hashing import digest
from poliprompt.model_names import ModelName
from poliprompt.pool.sample import is_whole
from poliprompt.progress import note
from poliprompt.tasks.item import bodies, item_key
from poliprompt.tasks.task import Task

if TYPE_CHECKING:
    from poliprompt.classifiers.reader.reader import Reader


class NamedReader:
    """A reader as the settings name it. This checks them, and loads nothing."""

    def __init__(self, task: Task, settings: VoterSettings) -> None:
        self.task, self.name = task, settings.model
        self.share, self.learns = settings.read, not settings.zero_shot
        self.hypotheses = Hypotheses.of(task, settings.hypotheses)
        self.listing = Listing(task.name, self.hypotheses.of_label)
        given = ModelName.of(self.name).source
        self._given, self._source = given, given and hub.locate(given, settings.folder)
        if self._source:
            Entailment(self._source).entailing_class()  # before anyone codes a pool for it
        self.identity = digest(self.name, self.hypotheses.of_label, self.share, self.learns)

    def model(self, sample: Sequence[str], state: State) -> Entailment:
        """The one that is named, or else one that knows the texts' language."""
        chosen = self._source or state.frozen("reader", "", lambda: default_model(bodies(sample)))
        return Entailment(chosen)

    def workload(
        self, model: Entailment, sample: Sequence[str], coded: Sequence[str], whole: bool
    ) -> Workload:
        known = set(bodies(coded))
        uncoded = [text for text in dict.fromkeys(bodies(sample)) if text not in known]
        costs = model.tokens_to_read(uncoded, self.hypotheses.sentences)
        return Workload.of(uncoded, costs, self.share, whole)

    def fitted(
        self,
        texts: Sequence[str],
        labels: Sequence[str],
        applies: Applies,
        sample: Sequence[str],
        embedder: Embedder,
        seed: int,
        state: State,
        dry: bool,
    ) -> "PoolReader | None":
        """A `dry` call gives only a reader that was fitted before."""
        if not self.learns or len(set(labels)) < 2:
            if self.learns and labels and not dry:
                note(f"Every coded text is {labels[0]!r}, so {self.name} goes by its hypotheses.")
            texts = labels = ()
        task, coded, model = self.task, bodies(texts), self.model(sample or texts, state)
        entry = f"reader {self.identity[:8]}"
        inputs = digest(
            task.to_dict(), coded, labels, embedder.name, seed, self.identity, model.key
        )
        if dry and not state.get(entry, inputs):
            return None
        uncoded = cache(lambda: applicable(sample, applies, seed))

        @cache
        def reader() -> "Reader":
            from poliprompt.classifiers.reader.fit import fit_reader
            from poliprompt.classifiers.reader.reader import Reader

            made = Reader(task, model, self.hypotheses, coded=coded)
            folder = state.folder and state.folder / f"reader-{inputs[:16]}"
            if folder and folder.exists() and state.get(entry, inputs):
                made.load(folder, embedder)
                return made
            hub.require_torch(self.name)
            self._show_hypotheses(state)
            workload = self.workload(model, uncoded(), texts, is_whole(sample))
            fit_reader(made, labels, bodies(uncoded()), workload, embedder, seed)
            if folder and state.writes:
                made.save(folder)
            return made

        def summary() -> dict[str, Any]:
            from poliprompt.stats.scores import score

            votes, main = pd.Series(reader().predict(coded).labels), task.kind.main_score
            facts = {
                "model": self._given or model.source,
                "revision": model.revision or "",
                "hypotheses": self.hypotheses.of_label,
                "coded": len(coded),
                "share": reader().gate.share,
            }
            return {
                "fingerprint": digest(inputs, __version__, [item_key(text) for text in uncoded()]),
                "score": score(main, votes, pd.Series(labels), task) if coded else None,
                "facts": facts,
            }

        saved = state.frozen(entry, inputs, summary)
        return PoolReader(self.name, saved["fingerprint"], saved["score"], saved["facts"], reader)

    def _show_hypotheses(self, state: State) -> None:
        """Once, and not again whenever codes are added."""
        if not state.get(entry := f"shown {digest(self.hypotheses.of_label)[:8]}"):
            note(str(self.listing))
            state.set(entry, "", True)


@dataclass(frozen=True)
class PoolReader:
    name: str
    fingerprint: str
    pool_score: float | None  # the kind's main score, cross-validated on the pool
    facts: dict[str, Any]  # for the manifest
    reader: Callable[[], "Reader"]
    seen: frozenset[str] = frozenset()

    def predict(self, texts: Sequence[str], languages: Sequence[str] | None = None) -> Predictions:
        return self.reader().predict(bodies(texts))
