"""A task of type compare, before and after its pairs are labelled."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from poliprompt.annotation.summary import Summary
from poliprompt.data.corpus import read_players
from poliprompt.data.pairs import (
    ENDS,
    DrawnPairs,
    pair_chunks,
    pair_table,
    players_of,
    winner_of,
    with_players,
)
from poliprompt.data.run_folder import RunFolder
from poliprompt.display import Part, counted
from poliprompt.runs.scaling import Embed, Scaling
from poliprompt.runs.study import Study
from poliprompt.tables import CHUNK_ROWS, as_texts
from poliprompt.tasks.task import Task


def scaling_in(folder: RunFolder | None, seed: int) -> Scaling:
    pairs, scale = (folder.drawn_pairs, folder.scale) if folder else (None, None)
    return Scaling(DrawnPairs(pairs, seed), scale)


class PairedTexts:
    """`texts` has each row's `text`, `group` and `player`, by id."""

    def __init__(self, texts: pd.DataFrame, task: Task, scaling: Scaling) -> None:
        self.rows, self.scaling, self.players = texts[["player"]], scaling, players_of(texts)
        self._pairs = scaling.pairs.among(self.players, task)

    @classmethod
    def of(cls, study: Study) -> Self:
        texts = read_players(study.settings.data, study.task)
        return cls(texts, study.task, scaling_in(study.folder, study.settings.seed))

    @classmethod
    def given(
        cls, texts: pd.Series, groups: pd.Series | None, task: Task, scaling: Scaling
    ) -> Self:
        """A caller's, with their groups in the same order."""
        table = pd.DataFrame({"text": texts.array, "group": "" if groups is None else groups.array})
        return cls(with_players(table.set_axis(as_texts(list(texts.index)))), task, scaling)

    def __len__(self) -> int:
        return len(self._pairs)

    def items(self, rows: slice | list[int]) -> pd.Series:
        """The texts of some pairs."""
        return pair_table(self.players, self._pairs.iloc[rows]).text

    def chunks(self) -> Iterator[pd.DataFrame]:
        """As `read_corpus` gives them."""
        return pair_chunks(self.players, self._pairs, CHUNK_ROWS)

    def ends(self) -> list[np.ndarray]:
        """The ids of the pairs' first texts, and of their second."""
        return [self.players.id.to_numpy()[self._pairs[f"{end}_at"]] for end in ENDS]

    def scores(self) -> pd.DataFrame:
        return self.scaling.of_rows(self.rows)

    def winners(self, scale: "PairedTexts") -> pd.Series:
        """For each pair, the text that is higher on a `scale`, which may be another run's."""
        first, second = (scale.scaling.scores.score.reindex(self._pairs[end]).array for end in ENDS)
        return winner_of(pd.Series(first - second))

    def fit(self, labels: pd.DataFrame, summary: Summary, embed: Embed | None) -> "ScaleSummary":
        """`labels` has a row for each pair."""
        keys = labels.key.array if "key" in labels else ""
        judged = self._pairs.assign(key=keys, verdict=labels.model_label.fillna("").array)
        refitted = self.scaling.update(self.players, judged, not summary.sources["pending"], embed)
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
