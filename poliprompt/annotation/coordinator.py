"""The work that the Python interface and run files share, on a stream of chunks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from poliprompt.annotation.budget import Budget, first_folder, locked, spent_elsewhere, tightest
from poliprompt.annotation.dry_run import dry_run
from poliprompt.annotation.estimate import Estimate
from poliprompt.annotation.fitted import Pool, where_they_apply
from poliprompt.annotation.fitter import Fitter, Shared
from poliprompt.annotation.pending import OpenBatches, stuck_batches, why_pending
from poliprompt.annotation.rare_labels import lack_of_codes
from poliprompt.annotation.registry import NamedModels
from poliprompt.annotation.settings import MethodSettings
from poliprompt.annotation.spending_checks import Consent, check_before_spending
from poliprompt.annotation.state import State
from poliprompt.annotation.summary import Summary
from poliprompt.annotation.variable_fit import VariableFit
from poliprompt.classifiers.hub import has_torch
from poliprompt.data.run_folder import RunFolder
from poliprompt.display import duration
from poliprompt.embeddings import Embedder, Vectors, local_embedder
from poliprompt.errors import InputError, about_variable, missing_extra
from poliprompt.llm.cache import retry_unusable
from poliprompt.llm.dispatcher import Dispatcher
from poliprompt.llm.model import Model
from poliprompt.llm.probe import check_not_set
from poliprompt.llm.record import Record
from poliprompt.pool.sample import Sample
from poliprompt.progress import bar, note
from poliprompt.tasks.codebook import Codebook
from poliprompt.tasks.task import Task
from poliprompt.voting.base import Labeller
from poliprompt.voting.pipeline import Chunks, Pipeline
from poliprompt.voting.table import labels_table
from poliprompt.voting.variables_format import stored_format

LONG_SECONDS = 300
_AGREED = "agreed spending"
Write = Callable[[Chunks, Mapping[str, pd.DataFrame]], object]  # a chunk and its labels, by name


class Coordinator:
    """Fits, prices and labels all variables, with one output folder, dispatcher and budget."""

    def __init__(self, codebook: Task | Codebook, settings: MethodSettings) -> None:
        self.codebook, self.settings = Codebook.of(codebook), settings
        self.output = Path(settings.output) if settings.output else None
        if settings.batch and not self.output:
            raise InputError("batch needs an output folder, in which its batches are found again.")
        self.state = State(self.output)
        self.dispatcher = Dispatcher(Record(), settings.budget_usd, settings.batch)
        if self.output:
            self.dispatcher.cache.spare = RunFolder(first_folder(settings, self.output)).cache
        self._shared, llms = Shared(self.state), dict[int, Model]()
        self.fits: dict[str, VariableFit] = {}
        for name, task in self.codebook.items():
            own = settings.of_variable(name)
            state = State(self.output, name) if name else self.state
            with about_variable(name):
                models = NamedModels(task, own, llms)
            fitter = Fitter(task, own, models, state, self._shared, self.dispatcher)
            self.fits[name] = VariableFit(fitter)
        self.llms = [*dict.fromkeys(llm for fit in self.fits.values() for llm in fit.models.llms)]
        self.uses_pool = any(fit.models.uses_pool for fit in self.fits.values())
        self._reading = [name for fit in self.fits.values() for name in fit.models.reading]
        self.budget = Budget()
        self.spent_elsewhere = 0.0

    @contextmanager
    def open(self, extra_budget: float | None = None) -> Iterator[None]:
        """Hold the output folder. `extra_budget` bounds what this block adds to the spending."""
        dispatcher, settings = self.dispatcher, self.settings
        retry_unusable()
        if (reading := self._reading) and not has_torch():  # before anyone codes a pool for it
            note(f"You can code texts, but to label them, {missing_extra(reading[0], 'torch')}")
        with ExitStack() as stack:
            record, self.spent_elsewhere = dispatcher.record, 0.0
            if self.output:
                stack.enter_context(locked(self.output))
                self.spent_elsewhere = stack.enter_context(spent_elsewhere(settings, self.output))
                record = stack.enter_context(closing(Record(self.state.files.record)))
                for state in {self.state, *(fit.state for fit in self.fits.values())}:
                    state.reload()
            self._shared.embedders.clear()
            for model in self.llms:  # also one whose answers are all recorded
                check_not_set(model, record.refused(model.identity))
            dispatcher.use(record, None)
            ledger = dispatcher.ledger
            self.budget = tightest(settings, ledger.committed, self.spent_elsewhere, extra_budget)
            ledger.budget = self.budget.limit
            stack.enter_context(dispatcher)
            yield

    @contextmanager
    def unbatched(self) -> Iterator[None]:
        """For a few requests, which are not worth the day that a batch may take."""
        batch, self.dispatcher.batch = self.dispatcher.batch, False
        try:
            yield
        finally:
            self.dispatcher.batch = batch

    @property
    def billed(self) -> float:
        """USD since the folder was opened."""
        return self.dispatcher.ledger.charged

    @property
    def _first_fitter(self) -> Fitter:
        return next(iter(self.fits.values())).fitter

    def embedder_for(self, texts: Sequence[str]) -> Embedder:
        """The one that all variables share. If none is chosen yet, these texts decide."""
        return self._first_fitter.on(self._first_fitter.pool, texts).embedder

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._first_fitter.embedder.embed(texts)

    def select(self, candidates: Sequence[str], size: int, taken: Iterable[str]) -> list[int]:
        """The places of `size` candidates for a pool that has the texts `taken`."""
        from poliprompt.pool.select import select_pool

        pool, texts = self.settings.pool, [*candidates, *taken]
        embeds = pool.selector != "random" and 0 < size < len(candidates)
        embedder = self.embedder_for(texts) if embeds else local_embedder()
        held = range(len(candidates), len(texts))
        return select_pool(
            texts, size, embedder, pool.reducer, pool.selector, self.settings.seed, held
        )

    def learn_from(self, pools: Mapping[str, Pool], sample: Sequence[str]) -> None:
        """Each variable learns from the texts of its pool to which it applies."""
        for name, pool in where_they_apply(self.codebook, pools).items():
            self.fits[name].learn_from(pool, sample)

    def fit(self) -> dict[str, Labeller]:
        labellers = {}
        for name, fit in self.fits.items():
            with about_variable(name):
                labellers[name] = fit.fit().labeller
        return labellers

    def refresh(self, sample: Sequence[str]) -> None:
        for fit in self.fits.values():
            fit.refresh(sample)

    def renew_prompts(self, undo: bool = False) -> bool:
        """Returns whether the prompts changed."""
        with self.open():
            fitters = [fit.fitter for fit in self.fits.values()]
            changed = max(fitters, key=lambda one: bool(one.settings.router)).renew_prompts(undo)
            self.refresh(())
        return changed

    def estimate(
        self,
        sample: Sample,
        rows: int,
        uncoded: Mapping[str, Sequence[str]] | None = None,
        compare: bool = True,
    ) -> Estimate:
        """`uncoded` has the texts of each pool that is not coded yet, or ones like them."""
        path = self.output and self.state.files.record
        with ExitStack() as stack:
            record = self.dispatcher.record
            if self.output:
                record = stack.enter_context(
                    closing(Record(path if path and path.exists() else None))
                )
            silent = stack.enter_context(self.dispatcher.dry_copy(record))
            fitters = [fit.fitter.silenced(silent) for fit in self.fits.values()]
            fitters = [replace(dry, sample=dry.sample or sample.texts) for dry in fitters]
            return dry_run(fitters, sample, rows, uncoded, compare)

    def approve(self, sample: Sample, rows: int) -> Estimate:
        """Price the job, and stop if it cannot, or should not, be paid for."""
        estimate = self.estimate(sample, rows, compare=False)
        agreed = Consent(*self.state.get(_AGREED) or ())
        check_before_spending(estimate, self.dispatcher, agreed)
        if estimate.reading_seconds > LONG_SECONDS:
            spares = any(fit.models.readers for fit in self.fits.values())  # a trained one cannot
            quicker = " A smaller share, such as `read: 0.1`, makes it quicker." * spares
            note(
                f"The reader needs about {duration(estimate.reading_seconds)}. You can stop it, "
                f"and run again to go on.{quicker}"
            )
        return estimate

    def collect_batches(self) -> None:
        self.dispatcher.collector.collect(self.llms, self.settings.voters[0].folder, stored_format)
        self.dispatcher.batches.reload()

    def poll_batches(self) -> OpenBatches:
        """Collect, and count those that are still open."""
        with self.open():
            self.collect_batches()
            count, stuck = len(self.dispatcher.batches), len(self.dispatcher.collector.stuck)
            return OpenBatches(count, stuck, stuck_batches(self.dispatcher), self.billed)

    def abandon_batches(self) -> int:
        with self.open():
            self.collect_batches()
            count = self.dispatcher.collector.abandon()
        note(f"Batches given up: {count}." + " What they reserved counts as spent." * bool(count))
        return count

    def label(
        self,
        tables: Iterable[pd.DataFrame],
        labellers: Mapping[str, Labeller],
        rows: int,
        write: Write,
        recall: bool = False,
    ) -> dict[str, Summary]:
        """Decide every variable of every row, and pass each chunk with its labels to `write`."""
        summaries = {name: Summary(labeller.task) for name, labeller in labellers.items()}
        with bar("Labelling", rows, "rows") as progress:
            pipeline = Pipeline(
                [*labellers.values()], self.dispatcher, self.settings.seed, recall, progress.update
            )
            for chunks in pipeline.run(tables):
                labels = {name: labels_table(chunks[name], labellers[name]) for name in chunks}
                for name, summary in summaries.items():
                    summary.add(labels[name], chunks[name])
                    summary.tally.add_unused(chunks[name], labellers[name], self.dispatcher.record)
                write(chunks, labels)
        if self.state.get(_AGREED) and not recall:  # spent; `why_pending` notes what is left
            self.state.set(_AGREED, "", None)
        return {name: self.accounted(summary) for name, summary in summaries.items()}

    def accounted(self, summary: Summary) -> Summary:
        """A variable's summary, with its pool's scores and the spending on all variables."""
        ledger = self.dispatcher.ledger
        fit = self.fits[summary.task.name]
        summary.pool_scores = fit.pool_scores
        summary.has_reader = any(one.learns for one in fit.models.readers)
        summary.usage, summary.usd_total = ledger.lines(), ledger.committed
        if self.settings.total_budget_usd is None:
            summary.usd_total += self.spent_elsewhere
        if self.dispatcher.collector.stuck and not summary.sources["pending"]:
            summary.stopped = stuck_batches(self.dispatcher)
        summary.batches = len(self.dispatcher.batches)
        priced = all(line["usd"] is not None for line in summary.usage)
        summary.usd = self.billed if priced else None
        return summary

    def why_pending(self, sample: Sample, rows: int) -> str:
        rest = self.estimate(sample, rows, compare=False)
        if len(self.dispatcher.batches):  # a run in rounds is not asked about in each
            self.state.set(_AGREED, "", Consent.to(rest, self.dispatcher.ledger))
        return why_pending(self.dispatcher, self.budget, rest, self.lacking_codes())

    def lacking_codes(self) -> list[str]:
        """Advice on each variable that its local voters cannot learn yet."""
        untaught = (fit.fitter for fit in self.fits.values() if fit.fitter.awaits_codes)
        return [lack_of_codes(one.task, one.pool, one.settings) for one in untaught]
