"""The checks that come before the first paid request."""

import math
import sys

from poliprompt.annotation.estimate import Estimate
from poliprompt.display import dollars
from poliprompt.errors import InputError
from poliprompt.models.dispatcher import Dispatcher
from poliprompt.progress import note

ASK_ABOVE_USD = 5


def check_before_spending(estimate: Estimate, dispatcher: Dispatcher) -> None:
    """So that no voter is paid before it turns out that the judge has no key."""
    models = [stage.model for stage in estimate.stages]
    for model in models:  # before the question about money, which this would make pointless
        model.check_in_service()
    # With batches under way, the user has agreed to this job already.
    if dispatcher.ledger.budget == math.inf and not len(dispatcher.batches):
        usd = sum(stage.usd or 0 for stage in estimate.stages)
        if usd > ASK_ABOVE_USD:
            _confirm(
                InputError(
                    f"This would cost about {dollars(usd)}, and no budget is set. "
                    "Set budget_usd to the most that you will spend."
                )
            )
        for model in {m.name: m for m in models if not m.price and not m.users_own}.values():
            _confirm(model.unpriced("This may be costly"))
    for model in models:
        dispatcher.check(model)


def _confirm(doubt: InputError) -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise doubt
    note(f"{doubt}\nGo on anyway? [y/N]")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("Nothing was sent.")
