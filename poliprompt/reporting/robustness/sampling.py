"""Labels a sample under each variation, from the run's budget. The run's files stay as they are."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from poliprompt.annotation.dry_run import dry_run
from poliprompt.annotation.estimate import Estimate
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.fitting import fitted_labeller
from poliprompt.annotation.spending_checks import check_before_spending
from poliprompt.display import dollars
from poliprompt.errors import Incomplete, InputError
from poliprompt.pool.sample import Sample
from poliprompt.progress import bar, note
from poliprompt.reporting.robustness.variations import UNCHANGED, Variation
from poliprompt.runs import Run
from poliprompt.stats.sampling import draw_audit
from poliprompt.tasks.codebook import NOT_APPLICABLE
from poliprompt.voting.base import Labeller, Row
from poliprompt.voting.pipeline import Pipeline

FEWEST_ROWS = 30
ByVariable = dict[str, pd.Series]  # labels, on the rows' positions in the data


@contextmanager
def varied_sample(
    run: Run, names: Collection[str], wanted: Sequence[Variation], size: int
) -> Iterator["VariedSample"]:
    """The variables that have these `names` are varied."""
    if size < FEWEST_ROWS:
        raise InputError(f"A sample needs {FEWEST_ROWS} rows or more, not {size}.")
    if run.settings.replay:
        raise InputError("A bundle only replays its answers, so it cannot be varied.")
    with run.prepared() as (pool, scan):
        coordinator = run.annotator.coordinator
        coordinator.learn_from(pool.all_coded(), scan.sample.texts)
        with coordinator.unbatched():
            yield VariedSample(run, names, wanted, _drawn(run, size))


def _drawn(run: Run, size: int) -> pd.DataFrame:
    """By position. A larger sample holds a smaller one, whose answers are not bought again."""
    ids = pd.concat(chunk.text != "" for chunk in run.chunks())
    chosen = draw_audit(ids.index[ids], size, seed=run.settings.seed + 1).index
    parts = (chunk[chunk.index.isin(chosen)].filter(["text", "language"]) for chunk in run.chunks())
    return pd.concat(parts).set_axis(np.flatnonzero(ids.index.isin(chosen)))


class VariedSample:
    """While the output folder is held."""

    def __init__(
        self, run: Run, names: Collection[str], wanted: Sequence[Variation], rows: pd.DataFrame
    ) -> None:
        self._coordinator, self._seed = run.annotator.coordinator, run.settings.seed
        self._names, self._wanted, self.rows = names, wanted, rows
        self._labellers = self._coordinator.fit()
        for one in wanted:
            if not any(one.changes(self._labellers[name]) for name in names):
                raise InputError(f"'{one.name}' would change nothing here: it needs {one.needs}.")

    def _varied(self, variation: Variation, labeller: Labeller) -> Labeller:
        return (variation if labeller.task.name in self._names else UNCHANGED).applied(labeller)

    def estimate(self) -> Estimate:
        sample, coordinator = Sample(self._seed), self._coordinator
        sample.add(self.rows)

        def priced(variation: Variation) -> Estimate:
            def labeller_of(fitter: Fitter) -> Labeller:
                return self._varied(variation, fitted_labeller(fitter))

            with coordinator.dispatcher.dry_copy() as silent:
                fitters = [
                    fit.fitter.unbatched().silenced(silent) for fit in coordinator.fits.values()
                ]
                return dry_run(fitters, sample, len(self.rows), None, False, labeller_of)

        each = list(map(priced, self._wanted))
        stages, first = [stage for one in each for stage in one.stages], each[0]
        return Estimate.of(stages, first.rows, first.distinct_texts, None, 0, first.prices_checked)

    def send(self) -> tuple[dict[str, ByVariable], float | None]:
        """Each variation's labels by its name, and what they cost. The price is stated first."""
        estimate = self.estimate()
        if estimate.stages:
            note(
                f"Varying {len(self.rows):,} rows costs about {dollars(estimate.usd)} (from "
                f"{dollars(estimate.usd_low)} to {dollars(estimate.usd_high)})."
            )
        check_before_spending(estimate, self._coordinator.dispatcher)
        labels = {one.name: self._labelled(one) for one in self._wanted}
        return labels, None if estimate.usd is None else self._coordinator.billed

    def _labelled(self, variation: Variation) -> ByVariable:
        labellers = [self._varied(variation, one) for one in self._labellers.values()]
        with bar(variation.name.capitalize(), len(self.rows), "rows") as progress:
            dispatcher = self._coordinator.dispatcher
            pipeline = Pipeline(labellers, dispatcher, self._seed, False, progress.update)
            [chunks] = pipeline.run([self.rows])
        return {
            name: pd.Series(
                [_label(one.rows[key]) for key in one.table.key], self.rows.index, "str"
            )
            for name, one in chunks.items()
        }


def _label(row: Row) -> str | None:
    if not row.decision or row.decision.source == "pending":
        raise Incomplete(
            "The budget ran out during the variations. What was paid for is kept. Raise "
            "budget_usd, and give the same command again."
        )
    return NOT_APPLICABLE if row.decision.source == NOT_APPLICABLE else row.decision.label
