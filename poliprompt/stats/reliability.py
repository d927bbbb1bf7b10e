"""Fleiss' and Cohen's kappa and Krippendorff's alpha, for many resamples at once."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from poliprompt.errors import InputError
from poliprompt.stats.bootstrap import cells_of, ratio, sum_by
from poliprompt.stats.columns import Flags, Floats, Ints

COMBINED = -1  # as a coder: the people's combined label
NO_MODEL = -2
Level = Literal["nominal", "ordinal", "interval", "ratio"]
_MOST_RATIO_VALUES = 3000


class Ratings:
    """Units, of which each has two or more ratings, as tallies that a resample only reweights.

    `ratings` has the codes `unit`, `coder` and `value`. `numbers` are the values' positions.
    """

    def __init__(self, ratings: pd.DataFrame, units: int, numbers: Floats, level: Level) -> None:
        if level == "ratio" and len(numbers) > _MOST_RATIO_VALUES:
            raise InputError(f"Round the ratings to at most {_MOST_RATIO_VALUES:,} values.")
        self.units, self.numbers, self.level = units, numbers, level
        pairs = ratings.merge(ratings, on="unit").query("coder_x < coder_y")
        unit, coder, value, other, other_value = pairs.to_numpy().T
        size = np.bincount(ratings["unit"], minlength=units).astype(float)
        rated, given = ratings["unit"].to_numpy(), ratings["value"].to_numpy()
        self.values = self._tally(rated, given, size[rated] > 1, len(numbers))
        self.per_rating = ratio(np.ones(units), size * (size > 1))
        kind, example = cells_of(value, other_value)
        self.kinds = value[example], other_value[example]
        self.coincidences = self._tally(unit, kind, 2 / (size[unit] - 1), len(example))
        self._index_coder_pairs(unit, coder, other, value, other_value)

    def _tally(self, unit: Ints, key: Ints, amount: Floats | Flags, size: int) -> sparse.csr_array:
        return sparse.csr_array((amount.astype(float), (unit, key)), (self.units, size))

    def _index_coder_pairs(self, unit: Ints, a: Ints, b: Ints, x: Ints, y: Ints) -> None:
        pair, example = cells_of(a, b)
        self.pairs = a[example], b[example]
        both = np.tile(pair, 2)
        margin, margins = cells_of(both, np.concatenate([x, y]))
        self.margin_pair = both[margins]
        ones = np.ones(len(unit))
        self.agreed = self._tally(unit, pair, x == y, len(example))
        self.margins = [self._tally(unit, side, ones, len(margins)) for side in np.split(margin, 2)]

    def fleiss(self, counts: Floats) -> tuple[Floats, Floats]:
        """The share of agreeing pairs, and kappa. Units weigh alike, however many rated them."""
        counts = counts * np.nan_to_num(self.per_rating)
        values = counts @ self.values
        units = values.sum(axis=1)
        observed = ratio((counts @ self.coincidences) @ np.equal(*self.kinds), units)
        chance = ratio((values**2).sum(axis=1), units**2)
        return observed, ratio(observed - chance, 1 - chance)

    def alpha(self, counts: Floats) -> Floats:
        values = counts @ self.values
        total, (first, second) = values.sum(axis=1), self.kinds
        if self.level == "nominal":
            distance, expected = 1.0 * (first != second), total**2 - (values**2).sum(axis=1)
        elif self.level == "ratio":
            x = self.numbers
            table = np.nan_to_num(ratio((x[:, None] - x) ** 2, (x[:, None] + x) ** 2))
            distance, expected = table[first, second], (values @ table * values).sum(axis=1)
        else:
            x = values.cumsum(axis=1) - values / 2 if self.level == "ordinal" else self.numbers
            x = x - ratio((values * x).sum(axis=1), total)[:, None]
            distance = (x[:, first] - x[:, second]) ** 2
            expected = 2 * total * (values * x**2).sum(axis=1)
        observed = (counts @ self.coincidences * distance).sum(axis=1)
        return 1 - ratio((total - 1) * observed, expected)

    def cohen(self, counts: Floats) -> tuple[Floats, Floats]:
        """For each pair of coders, the units that they share and their kappa."""
        first, second = (counts @ margin for margin in self.margins)
        size = len(self.pairs[0])
        shared = sum_by(first, self.margin_pair, size)
        chance = ratio(sum_by(first * second, self.margin_pair, size), shared**2)
        return shared, ratio(ratio(counts @ self.agreed, shared) - chance, 1 - chance)


def mean_kappa(shared: Floats, kappa: Floats) -> Floats:
    """The mean over pairs of coders, weighted by the units that each pair shares."""
    return ratio(np.nansum(shared * kappa, axis=1), (shared * ~np.isnan(kappa)).sum(axis=1))


class Statistics:
    """Every statistic of one variable, as a function of how often each cell is drawn."""

    def __init__(
        self, ratings: pd.DataFrame, cells: int, numbers: Floats, level: Level, machine: int
    ) -> None:
        """`machine` is the model's place among the coders, or `NO_MODEL`."""

        def of(rows: pd.DataFrame) -> Ratings:
            return Ratings(rows, cells, numbers, level)

        coder, self._level, self._has_model = ratings["coder"], level, machine != NO_MODEL
        self.everyone = self._humans = of(ratings[coder != COMBINED])
        if self._has_model:
            self._humans = of(ratings[~coder.isin([COMBINED, machine])])
            self._versus = of(ratings[coder.isin([COMBINED, machine])])
        self._with_model = np.any(np.equal(self.everyone.pairs, machine), axis=0)

    def __call__(self, counts: Floats) -> dict[str, Floats]:
        found = {"krippendorff_alpha": self._humans.alpha(counts)}
        found["observed_agreement"], found["fleiss_kappa"] = self._humans.fleiss(counts)
        shared, kappa = self.everyone.cohen(counts)
        found["cohen_kappa"] = mean_kappa(shared * ~self._with_model, kappa)
        if self._has_model:
            found["model_kappa"] = mean_kappa(shared * self._with_model, kappa)
            found["model_gap"] = found["model_kappa"] - found["cohen_kappa"]
            if self._level in ("nominal", "ordinal"):
                found["model_combined_kappa"] = mean_kappa(*self._versus.cohen(counts))
        return found
