"""Pricing and asking one team about some texts, at once and within the pilot's budget."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import pandas as pd

from poliprompt.annotation.dry_run import dry_run
from poliprompt.annotation.estimate import Estimate, StageEstimate
from poliprompt.annotation.fitting import Fitting
from poliprompt.annotation.guard import check_before_spending
from poliprompt.answers import PENDING, Answer
from poliprompt.display import dollars
from poliprompt.errors import Incomplete
from poliprompt.models.dispatcher import Dispatcher
from poliprompt.pool.sample import Sample
from poliprompt.progress import note
from poliprompt.voting.base import Row, Voter
from poliprompt.voting.llm import LLMVoter
from poliprompt.voting.pipeline import Pipeline


def table_of(texts: Sequence[str], languages: Mapping[str, str | None]) -> pd.DataFrame:
    spoken = [languages.get(text) or "" for text in texts]
    return pd.DataFrame({"text": texts, "language": spoken}, dtype="str")


@contextmanager
def dry_copy(fitting: Fitting) -> Iterator[Fitting]:
    with Dispatcher(fitting.dispatcher.record, dry=True) as dry:
        live = fitting.settings.model_copy(update={"batch": False})
        yield fitting.varied(settings=live, state=fitting.state.dry(), dispatcher=dry)


def priced(dry: Fitting, table: pd.DataFrame) -> Sequence[StageEstimate]:
    """What is not cached yet."""
    sample = Sample(0)
    sample.add(table)
    return dry_run(dry, sample, 0, coded=True, compare=False).stages


def approve(what: str, stages: Sequence[StageEstimate], fitting: Fitting) -> None:
    estimate = Estimate.of(stages, 0, 0, None, 0, fitting.panel.costs.checked)
    ledger = fitting.dispatcher.ledger
    if estimate.usd:
        cost = (
            f"{what} will cost about {dollars(estimate.usd)} ({dollars(estimate.usd_low)} to "
            f"{dollars(estimate.usd_high)}), in {estimate.requests:,} requests."
        )
        if estimate.usd > (left := max(ledger.budget - ledger.committed, 0)):
            raise Incomplete(f"{cost} It has {dollars(left)}: raise --pilot-usd or budget_usd.")
        note(cost)
    check_before_spending(estimate, fitting.dispatcher)


def ask(fitting: Fitting, table: pd.DataFrame, on_decided: Callable[[int], object]) -> list[Row]:
    """The decided rows. Each answer has the cost that it would have in a run."""
    team, dispatcher = fitting.team, fitting.dispatcher
    [chunk] = Pipeline(team, dispatcher, on_decided=on_decided).run([table])
    if dispatcher.out_of_budget:
        raise Incomplete(
            "The budget ran out during the pilot. Its answers are kept: raise "
            "--pilot-usd or budget_usd, and plan again."
        )
    for row in chunk.rows.values():
        if PENDING in row.answers.values():
            raise Incomplete("A batch holds some answers. First: poliprompt run RUN")
        if fitting.settings.batch:
            row.answers = {n: _in_a_batch(team.voters[n], one) for n, one in row.answers.items()}
    return list(chunk.rows.values())


def _in_a_batch(voter: Voter, answer: Answer) -> Answer:
    model = voter.model if isinstance(voter, LLMVoter) else None
    if model and model.price and model.takes_batches:
        return answer._replace(usd=answer.usd * model.price.batch)
    return answer
