"""Which of two texts has more of something. An item is a pair, and the result is a scale."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from poliprompt.errors import InputError
from poliprompt.tasks.item import PAIR_MARKS, bodies
from poliprompt.tasks.kind import Kind, Widget
from poliprompt.tasks.spelling import Spellings

if TYPE_CHECKING:
    from poliprompt.tasks.task import Task

FIRST, SECOND, TIE = OUTCOMES = "first", "second", "tie"
COMPARISONS = 12


class Compare(Kind):
    name = "compare"
    heading = (
        "You are shown two texts together, marked as the first and the second. Their order is "
        "random. Say which of them answers the question, or that they tie:"
    )
    assigns = "a verdict on each pair of texts, one of"
    widget: Widget = "pair"
    agreement_names = Kind.agreement_names | {"cohen_kappa": "Cohen's kappa"}
    shares_title = "Verdicts on the pairs"
    takes = frozenset({"comparisons"})
    fixed_labels = values = OUTCOMES
    paired = True
    item = row = "pair"
    labels_file = "pairs"
    scorer = "classes"
    scored = "leaving out ties, the scale's order"

    def __init__(self, task: "Task") -> None:
        super().__init__(task)
        if task.labels != OUTCOMES:
            raise InputError(
                "A task of type compare needs no labels: a pair is `first`, `second` or `tie`. "
                "To define those, list all three in that order."
            )
        self.comparisons = COMPARISONS if task.comparisons is None else int(task.comparisons)
        if self.comparisons < 2 or task.comparisons not in (None, self.comparisons):
            raise InputError("comparisons is a whole number from 2: fewer cannot link all texts.")
        self._spellings = Spellings(OUTCOMES)

    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": OUTCOMES}

    def parse(self, value: object) -> str | None:
        return self._spellings.find(re.sub(r"(?i)^\s*(the )?|( text)?\s*$", "", str(value)))

    @staticmethod
    def obstacle_in_data(within: bool, in_units: bool) -> str:
        advice = "Give each unit a row of its own."
        return f"`type: compare` takes whole rows, not data.unit. {advice}" * in_units

    def check_coded(self, texts: Sequence[str]) -> None:
        if single := [text for text in bodies(texts) if not text.startswith(PAIR_MARKS[0])]:
            raise InputError(
                f"To compare, the pool holds pairs, unlike {single[0][:60]!r}. Code those that "
                "`pool` or select_pool gives, or name another run's pool.csv under pool.path."
            )

    def examples(self) -> Sequence[str]:
        return OUTCOMES

    def sampling(self) -> Iterator[str]:
        yield (
            f"Pairs were drawn at random, {self.comparisons} for each text where there were that "
            "many others, and each text was shown first in about half of its pairs."
        )
