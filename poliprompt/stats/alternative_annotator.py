"""The alternative annotator test (Calderon, Reichart and Dror 2025): may a model replace a coder?

Each coder is left out in turn. On each text, the model or that coder is nearer to the others.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from poliprompt.display import Part, by_row, number
from poliprompt.errors import InputError, some
from poliprompt.stats.columns import Floats, Ints
from poliprompt.stats.numbers import p_value

EPSILON = 0.1  # the strictest of the three that the authors recommend
ENOUGH_TEXTS = 30  # for a t-test
FALSE_DISCOVERIES = 0.05
Distance = Callable[[Ints, Ints], Floats]  # between values, which are given by their places


@dataclass(frozen=True)
class AltTest:
    """`coders` has each one's `texts`, the model's `advantage_probability`, `p` and `wins`."""

    epsilon: float
    coders: pd.DataFrame
    left_out: Sequence[str]  # coders with too few texts, beside some who have enough

    @property
    def winning_rate(self) -> float:
        return float(self.coders["wins"].mean())

    @property
    def advantage_probability(self) -> float:
        return float(self.coders["advantage_probability"].mean())

    @property
    def passed(self) -> bool:
        return self.winning_rate >= 0.5

    @property
    def verdict(self) -> str:
        wins, texts = self.coders["wins"], self.coders["texts"]
        said = [
            f"The model {'passes' if self.passed else 'does not pass'} the alternative annotator "
            f"test at epsilon {self.epsilon:g}: it wins against {wins.sum()} of {len(wins)} coders "
            f"(winning rate {number(self.winning_rate)}; 0.5 passes). Its advantage probability is "
            f"{number(self.advantage_probability)}."
        ]
        if texts.max() < ENOUGH_TEXTS:
            said.append(f"No coder shares {ENOUGH_TEXTS} texts, so this is weak: code 50 to 100.")
        elif len(wins) + len(self.left_out) < 3:
            said.append("The test is more reliable with three coders or more.")
        if self.left_out:
            said.append(f"Not tested, with fewer than {ENOUGH_TEXTS} texts: {some(self.left_out)}.")
        return " ".join(said)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"passed": self.passed, "coders": by_row(self.coders)}

    def parts(self) -> list[Part]:
        p = self.coders["p"].map(p_value)
        return [self.verdict, self.coders.assign(p=p).rename_axis("left out")]


def check_epsilon(epsilon: float) -> None:
    if not 0 <= epsilon < 1:
        raise InputError(
            "epsilon is from 0 to below 1: 0.2 for experts, 0.15 for trained coders, and 0.1 for "
            "crowd workers."
        )


def alt_test(
    ratings: pd.DataFrame,
    copies: Ints,
    coders: Sequence[str],
    machine: int,
    distance: Distance,
    epsilon: float,
) -> AltTest | None:
    """`ratings` has `unit`, `coder` and `value`, and each unit stands for its number of `copies`.

    None unless the model and two people coded the same texts.
    """
    from scipy.stats import false_discovery_control

    is_model = ratings["coder"] == machine
    model = ratings[is_model].set_index("unit")["value"]
    people = ratings[~is_model & ratings["unit"].isin(model.index)]
    pairs = people.merge(people, on="unit", suffixes=("", "_other")).query("coder != coder_other")
    if pairs.empty:
        return None
    others = pairs["value_other"].to_numpy()
    gap = distance(model[pairs["unit"]].to_numpy(), others) - distance(
        pairs["value"].to_numpy(), others
    )
    # 1 where the coder is nearer to the others, -1 where the model is, and 0 for a tie.
    leads = np.sign(pairs.assign(gap=gap).groupby(["coder", "unit"])["gap"].sum().round(12))
    each = {
        coders[coder]: np.repeat(own.to_numpy(), copies[own.index.get_level_values("unit")])
        for coder, own in leads.groupby("coder")
    }
    tested = {name: own for name, own in each.items() if len(own) >= ENOUGH_TEXTS} or each
    lines = [(len(own), np.mean(own <= 0), _p(own, epsilon)) for own in tested.values()]
    table = pd.DataFrame(lines, list(tested), ["texts", "advantage_probability", "p"])
    table["wins"] = false_discovery_control(table["p"], method="by") <= FALSE_DISCOVERIES
    return AltTest(epsilon, table, [name for name in each if name not in tested])


def _p(leads: Floats, epsilon: float) -> float:
    """One-sided, against the hypothesis that the coder's mean lead is epsilon or more."""
    from scipy.stats import wilcoxon

    if np.ptp(leads) == 0:
        p = float(leads[0] >= epsilon)
    else:
        error = leads.std(ddof=1) / np.sqrt(len(leads))
        p = float(stdtr(len(leads) - 1, (leads.mean() - epsilon) / error))
    if len(leads) >= ENOUGH_TEXTS or p == 1:
        return p
    # The authors advise Wilcoxon's test here. Alone, it would count every tie for the model.
    return max(p, float(wilcoxon(leads - epsilon, alternative="less", method="asymptotic").pvalue))
