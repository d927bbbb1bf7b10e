"""Which plan wins, and why. Plans are known by their position; the first is the paper's scheme."""

import math
from typing import NamedTuple

import numpy as np

from poliprompt.classifiers.local.calibration import Floats
from poliprompt.display import counted, dollars
from poliprompt.planning.scoring import Scoreboard

TOLERANCE = 0.015  # the most that a plan may lose to the scheme if all of its luck is taken away
PREMIUM = 0.1  # the share of the saving that is given up for a surer plan
RESERVE = 1.05  # a request is sent only while its worst case fits the budget
ROUNDING = 1e-9


class Choice(NamedTuple):
    winner: int | None
    reason: str
    more_labels: int | None = None  # about how many more would settle an open question


def choose(
    board: Scoreboard,
    by_row: Floats,
    texts: int,
    max_usd: float | None,
    min_score: float | None,
) -> Choice:
    """`by_row` has what each plan paid for each row of the pilot, and `texts` is the corpus."""
    usd = by_row.mean(axis=1) * texts
    most = RESERVE * (usd + 3 * texts * by_row.std(axis=1) / math.sqrt(by_row.shape[1]))
    affordable = most <= (math.inf if max_usd is None else max_usd)
    if min_score is not None and affordable.any():
        return reaching(board, usd, affordable, min_score)
    if max_usd is not None:
        return best_within(board, usd, affordable, max_usd)
    return as_good_as_scheme(board, usd)


def as_good_as_scheme(board: Scoreboard, usd: Floats) -> Choice:
    lead, luck = board.against_first()
    rows, cheaper = len(board.gold), usd < usd[0] * (1 - ROUNDING)
    level = cheaper & (lead >= -ROUNDING)
    if (proven := level & (lead - luck >= -TOLERANCE)).any():
        # The cheapest plan that passes is the likeliest to have passed by luck.
        least = usd[proven].min()
        near = proven & (usd <= least + PREMIUM * (usd[0] - least))
        doubt = (luck - lead).clip(0)
        winner = _cheapest(near & (doubt <= doubt[near].min() + ROUNDING), usd, board.scores)
        rank = "cheapest plan" if usd[winner] == least else "surest of the cheapest plans"
        return Choice(
            winner,
            f"It is the {rank} to score as well as the paper's scheme, at "
            f"{usd[winner] / usd[0]:.0%} of its cost. It leads by {lead[winner]:+.3f}, or by "
            f"{lead[winner] - luck[winner]:+.3f} without the luck of trying {len(usd)} plans.",
        )
    if not cheaper.any():
        return Choice(
            0, "The paper's scheme is kept: no plan costs less. For a better one: --max-usd."
        )
    if not level.any():
        return Choice(0, "The paper's scheme is kept: every cheaper plan scored lower.")
    more = _more_labels(rows, float((luck / (lead + TOLERANCE).clip(ROUNDING))[level].min()))
    return Choice(
        0,
        f"The paper's scheme is kept: {rows} labels are too few to tell whether a cheaper plan is "
        f"as good. About {more:,} more would show it: see --labels.",
        more,
    )


def best_within(board: Scoreboard, usd: Floats, affordable: np.ndarray, most: float) -> Choice:
    if not affordable.any():
        return Choice(None, f"No plan can be counted on to cost at most {dollars(most)}.")
    best = affordable & (board.scores >= board.scores[affordable].max() - ROUNDING)
    return Choice(
        _cheapest(best, usd, board.scores),
        f"It scores highest of the {counted(affordable.sum(), 'plans')} that can be counted on to "
        f"cost at most {dollars(most)}. As the best of many, its score may flatter it.",
    )


def reaching(board: Scoreboard, usd: Floats, affordable: np.ndarray, least: float) -> Choice:
    """`board` holds only rows that were drawn at random."""
    floors, rows = board.floors(), len(board.gold)
    if (proven := affordable & (floors >= least)).any():
        winner = _cheapest(proven, usd, floors)
        return Choice(
            winner,
            f"It is the cheapest plan that scores at least {least:g}: with 95% confidence, "
            f"{floors[winner]:.3f} or more, allowing for the {len(usd)} plans that were tried.",
        )
    best = int(np.where(affordable, board.scores, -np.inf).argmax())
    score = float(board.scores[best])
    more = _more_labels(rows, (score - floors[best]) / max(abs(score - least), TOLERANCE / 3))
    outlook = f"About {more:,} more labels would settle it: see --labels."
    if score <= least:
        outlook = f"Probably none does. {outlook}" if more else "More labels will not change that."
    return Choice(
        None,
        f"No plan can be shown to score at least {least:g}. On {rows} random rows, the best scored "
        f"{score:.3f}, of which {floors[best]:.3f} is sure. {outlook}",
        more,
    )


def _cheapest(among: np.ndarray, usd: Floats, merit: Floats) -> int:
    return int(min(np.flatnonzero(among), key=lambda at: (usd[at], -merit[at])))


def _more_labels(rows: int, shrink: float) -> int:
    """A margin of error shrinks with the root of the number of rows."""
    return 10 * math.ceil(max(rows * (shrink**2 - 1), 0) / 10)
