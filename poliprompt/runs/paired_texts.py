"""A task of type compare, before and after its pairs are labelled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from poliprompt.annotation.summary import Summary
from poliprompt.data.corpus import read_players
from poliprompt.data.pairs import ENDS, DrawnPairs, pair_chunks, players_of, winner_of, with_players
from poliprompt.data.run_folder import RunFolder
from poliprompt.display import Part, counted
from poliprompt.errors import InputError
from poliprompt.runs.scaling import Embed, Scaling
from poliprompt.runs.study import Study
from poliprompt.tables import as_texts
from poliprompt.tasks.task import Task


def scaling_in(folder: RunFolder | None, seed: int) -> Scaling:
    pairs, scale = (folder.drawn_pairs, folder.scale) if folder else (None, None)
    return Scaling(DrawnPairs(pairs, seed), scale)


class PairedTexts:
    """`texts` has each row's `text`, `group` and `player`, by id."""

    def __init__(self, texts: pd.DataFrame, task: Task, scaling: Scaling) -> None:
        self.texts, self.scaling, self._players = texts, scaling, players_of(texts)
        self._pairs = scaling.pairs.among(self._players, task)

    @classmethod
    def of(cls, study: Study) -> Self:
        texts = read_players(study.settings.data, study.task)
        return cls(texts, study.task, scaling_in(study.folder, study.settings.seed))

    @classmethod
    def given(cls, items: pd.Series, within: Any, task: Task, scaling: Scaling) -> Self:
        """A caller's. A Series of groups is matched by its index, and anything else by position."""
        index = items.index
        if (
            isinstance(within, pd.Series)
            and within.index.is_unique
            and index.isin(within.index).all()
        ):
            within = within.loc[index]
        groups = as_texts([""] * len(index) if within is None else list(within)).fillna("")
        if len(groups) != len(index):
            raise InputError(f"There are {len(index):,} texts, but `within` has {len(groups):,}.")
        texts = pd.DataFrame({"text": items.array, "group": groups.str.strip().array})
        return cls(with_players(texts.set_axis(as_texts(list(index)))), task, scaling)

    @property
    def groups(self) -> pd.Series | None:
        return self.texts.group if self.texts.group.any() else None

    def items(self) -> pd.Series:
        """The pairs' texts."""
        return next(pair_chunks(self._players, self._pairs, len(self._pairs))).text

    def ends(self) -> list[np.ndarray]:
        """The ids of the pairs' first texts, and of their second."""
        return [self._players.id.to_numpy()[self._pairs[f"{end}_at"]] for end in ENDS]

    def scores(self) -> pd.DataFrame:
        return self.scaling.of_rows(self.texts)

    def winners(self, scale: "PairedTexts") -> pd.Series:
        """For each pair, the text that is higher on a `scale`, which may be another run's."""
        first, second = (scale.scaling.scores.score.reindex(self._pairs[end]).array for end in ENDS)
        return winner_of(pd.Series(first - second))

    def fit(self, labels: pd.DataFrame, summary: Summary, embed: Embed | None) -> "ScaleSummary":
        """`labels` has a row for each pair."""
        keys = labels.key.array if "key" in labels else ""
        judged = self._pairs.assign(key=keys, verdict=labels.model_label.fillna("").array)
        refitted = self.scaling.update(self._players, judged, not summary.sources["pending"], embed)
        return ScaleSummary(**vars(summary), scale=self.scaling.facts, refitted=refitted)


@dataclass(repr=False)
class ScaleSummary(Summary):
    """Its rows are pairs."""

    scale: dict[str, Any] = field(default_factory=dict)
    refitted: bool = False  # earlier scores changed, since their verdicts did

    def parts(self) -> list[Part]:
        [pairs] = super().parts()
        return [" ".join(describe_scale(self.scale)) + f"\n{pairs}" if self.scale else pairs]


def describe_scale(facts: Mapping[str, Any]) -> list[str]:
    worth, se = facts["position"], facts["position_se"]
    return [
        f"{facts['texts']:,} texts were scored from the models' verdicts on "
        f"{counted(facts['pairs'], 'pairs')}.",
        f"Being shown first was worth {worth:.2f} on the scale (standard error {se:.2f}), which "
        "the scores leave out.",
    ]
