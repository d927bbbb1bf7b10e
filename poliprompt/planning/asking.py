"""Pricing and asking one labeller about some texts, at once and within the pilot's budget."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from poliprompt.annotation.dry_run import LabellerOf, dry_run
from poliprompt.annotation.estimate import Estimate, StageEstimate
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.fitting import fitted_labeller
from poliprompt.annotation.spending_checks import check_before_spending
from poliprompt.answers import PENDING
from poliprompt.classifiers.local.calibration import Floats
from poliprompt.display import counted, dollars
from poliprompt.errors import Incomplete
from poliprompt.llm.batches import batchable
from poliprompt.llm.messages import Usage
from poliprompt.llm.model import Model
from poliprompt.llm.tokens import count_tokens
from poliprompt.pool.sample import Sample
from poliprompt.progress import note
from poliprompt.voting.base import Labeller, Row
from poliprompt.voting.llm import LLMVoter
from poliprompt.voting.pipeline import decide


def table_of(texts: Sequence[str], languages: Mapping[str, str | None]) -> pd.DataFrame:
    spoken = [languages.get(text) or "" for text in texts]
    return pd.DataFrame({"text": texts, "language": spoken}, dtype="str")


def priced(
    dry: Fitter, table: pd.DataFrame, labeller_of: LabellerOf = fitted_labeller
) -> Sequence[StageEstimate]:
    """What is not cached yet."""
    sample = Sample(0)
    sample.add(table)
    return dry_run([dry.unbatched()], sample, 0, compare=False, labeller_of=labeller_of).stages


def approve(what: str, stages: Sequence[StageEstimate], fitter: Fitter) -> None:
    estimate = Estimate.of(stages, 0, 0, None, 0, fitter.models.costs.checked)
    ledger = fitter.dispatcher.ledger
    if estimate.usd:
        cost = (
            f"{what} will cost about {dollars(estimate.usd)} ({dollars(estimate.usd_low)} to "
            f"{dollars(estimate.usd_high)}), in {counted(estimate.requests, 'requests')}."
        )
        if estimate.usd > (left := max(ledger.budget - ledger.committed, 0)):
            raise Incomplete(f"{cost} It has {dollars(left)}: raise --pilot-usd or budget_usd.")
        note(cost)
    check_before_spending(estimate, fitter.dispatcher)


def ask(
    fitter: Fitter, labeller: Labeller, table: pd.DataFrame, on_decided: Callable[[int], object]
) -> list[Row]:
    """The decided rows. Each answer has the cost that it would have in a run."""
    dispatcher = fitter.dispatcher
    rows = decide(labeller, dispatcher, table, on_decided)
    if dispatcher.out_of_budget:
        raise Incomplete(
            "The budget ran out during the pilot. Its answers are kept: raise "
            "--pilot-usd or budget_usd, and plan again."
        )
    if any(PENDING in row.answers.values() for row in rows):
        raise Incomplete("A batch holds some answers. First: poliprompt run RUN")
    for name, voter in labeller.voters.items():
        if isinstance(voter, LLMVoter) and (asked := [r for r in rows if name in r.answers]):
            costs = _costs(voter, asked, name, fitter.settings.batch)
            for row, usd in zip(asked, costs.tolist(), strict=True):
                row.answers[name] = row.answers[name]._replace(usd=usd)
    return rows


def reading_usd(model: Model, texts: Sequence[str]) -> Floats:
    """What each text's own tokens cost as input."""
    return np.array([model.usd(Usage(count_tokens(text))) for text in texts])


def _costs(voter: LLMVoter, rows: Sequence[Row], name: str, batch: bool) -> Floats:
    model, usd = voter.model, np.array([row.answers[name].usd for row in rows], float)
    if voter.pack > 1:  # its bill was split evenly, but a plan may ask only about the long texts
        own = reading_usd(model, [row.text for row in rows])
        usd = usd.mean() + (own - own.mean()) * min(usd.sum() / max(own.sum(), 1e-12), 1)
    return usd * model.price.batch if batch and model.price and batchable(voter) else usd
