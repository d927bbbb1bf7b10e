"""How much of a corpus the reader reads itself. It is decided once, from the corpus's sample."""

from collections.abc import Sequence
from dataclasses import dataclass

from poliprompt.classifiers.classes import Floats

ALL_TOKENS = 1_500_000  # about fifteen minutes of one core
TOKENS_PER_TEXT = 18  # on average, however large the corpus: about one tweet in five
LEAST_SHARE = 0.05
# The bounds on the uncoded texts that a fit reads: the fewest, the most, and the most tokens.
FOR_THE_HEAD = (60, 400, 80_000)
FOR_A_STUDENT = (200, 3000, 600_000)


@dataclass(frozen=True)
class Workload:
    share: float  # of the texts, at most. The student labels the others
    uncoded: Sequence[str]  # read while fitting

    @classmethod
    def of(
        cls, sample: Sequence[str], costs: Floats, share: float | None, whole: bool
    ) -> "Workload":
        """`costs` are in tokens. `share` is the user's. `whole`: the sample is all the corpus."""
        totals = costs.cumsum()
        if len(sample) <= FOR_A_STUDENT[0]:
            share = 1.0
        elif share is None:
            allowed = max(whole * ALL_TOKENS, TOKENS_PER_TEXT * len(sample))
            share = min(1, max(LEAST_SHARE, allowed / float(totals[-1])))
        fewest, most, tokens = FOR_THE_HEAD if share == 1 else FOR_A_STUDENT
        return cls(share, sample[: min(most, max(fewest, int(totals.searchsorted(tokens))))])
