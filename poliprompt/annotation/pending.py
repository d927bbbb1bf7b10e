"""Why rows are still pending, and what to do about it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from poliprompt.annotation.budget import Budget
from poliprompt.annotation.estimate import Estimate
from poliprompt.display import dollars
from poliprompt.llm.dispatcher import Dispatcher


class OpenBatches(NamedTuple):
    number: int = 0
    stuck: int = 0  # those among them that cannot be collected
    why_stuck: str = ""
    usd: float = 0.0  # billed for those that were collected


def why_pending(
    dispatcher: Dispatcher, budget: Budget, rest: Estimate, known: Sequence[str]
) -> str:
    """`known` are causes that have nothing to do with requests."""
    batches, stuck = dispatcher.batches, dispatcher.collector.stuck
    causes = [*known, stuck_batches(dispatcher)] if stuck else [*known]
    if running := len(batches) - len(stuck):
        causes.append(
            f"Batches at the provider: {running}. They take up to a day. Run again to collect them."
        )
    for model, tokens in batches.oversized.items():
        causes.append(
            f"A request to {model} takes {tokens:,} tokens, which is more than its batch_tokens. "
            "Raise that, or set batch: false for this model."
        )
    if batches.queue_full:
        causes.append("The rest wait for room under batch_tokens.")
    if not len(batches) and (batches.unaffordable_usd or dispatcher.out_of_budget):
        causes.append(_used_up(dispatcher, budget, rest))
    elif dispatcher.out_of_budget and not batches.unaffordable_usd:
        causes.append(f"What is left of {budget.key} does not cover the other requests.")
    if batches.unaffordable_usd:
        enough = dispatcher.ledger.committed + budget.elsewhere + batches.unaffordable_usd
        step = 0.01 if enough >= 0.1 else 0.0001  # as `dollars` shows it
        causes.append(
            "A batch reserves its worst case, so the budget covers only a part of this round. With "
            f"{budget.key} at {dollars(math.ceil(enough / step) * step)}, all of it goes at once."
        )
    return "\n".join(causes) or "Some rows are not asked yet. Run again."


def stuck_batches(dispatcher: Dispatcher) -> str:
    return "\n".join(
        [
            *(f"Not collected yet: {cause}" for cause in dispatcher.collector.stuck.values()),
            "Such a batch is kept: run again to collect it. To give it up, and pay for its rows "
            "again: poliprompt run RUN --abandon-batches (in Python, abandon_batches()).",
        ]
    )


def _used_up(dispatcher: Dispatcher, budget: Budget, rest: Estimate) -> str:
    said = f"The budget of {dollars(budget.usd)} is used up, or too low for the next request."
    if budget.elsewhere > 0:
        said += (
            f" A run file shares it with its plans, and {dollars(budget.elsewhere)} went to their "
            "pilots and other runs."
        )
    if held := dispatcher.ledger.held:
        said += f" Requests that got no reply count as {dollars(held)}, their worst case."
    return (
        f"{said} Finishing would cost about {dollars(rest.usd)} more ({dollars(rest.usd_low)} to "
        f"{dollars(rest.usd_high)}). Raise {budget.key} and run again."
    )
