"""What a study gives each of its texts: a label of its own, or a score from labelled pairs."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from poliprompt.annotation.summary import Summary
from poliprompt.data.run_folder import RunFolder
from poliprompt.errors import InputError
from poliprompt.hashing import file_digest
from poliprompt.runs.label_files import keep_dated, retire_other_format
from poliprompt.runs.paired_texts import PairedTexts
from poliprompt.runs.scaling import Embed
from poliprompt.runs.study import Study
from poliprompt.tables import write_table
from poliprompt.tasks.compare import TIE
from poliprompt.tasks.item import bodies


def text_results(study: Study) -> "OwnLabels":
    return ScoresFromPairs(study) if study.codebook.paired else OwnLabels(study)


class OwnLabels:
    """The labels are the result, so nothing comes before or after them."""

    scored = "The models' labels on {n:,} rows"  # what `evaluate` says that it scores

    def __init__(self, study: Study) -> None:
        self._study = study

    def chunks(self, view: Study | None = None) -> Iterator[pd.DataFrame]:
        """The items, with the gold of the first variable, or of this one."""
        return (view or self._study).chunks()

    def fix_items(self) -> None:
        """Before any item is asked about, or goes into a sheet."""

    def finish(self, summary: Summary, embed: Embed | None) -> Summary:
        """After the items' labels are written."""
        return summary

    def scores(self) -> pd.DataFrame | None:
        """By the data's ids, if the texts have scores in place of labels."""
        return None

    def facts(self) -> dict[str, Any]:
        """Of the scale."""
        return {}

    def ends(self, count: int) -> pd.DataFrame:
        """The texts with the highest scores and with the lowest, each with its `rank`."""
        return pd.DataFrame()

    def to_score(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows whose `gold` can test the result, which stands in their `model_label`."""
        return rows

    def answers_to(self, items: "OwnLabels", labels: pd.Series) -> pd.Series:
        """This result, on the `items` of some study, of which it gave some these `labels`."""
        return labels

    def copy_to(self, folder: RunFolder) -> None:
        """What a replay needs beside the record."""


class ScoresFromPairs(OwnLabels):
    """It reads the data and its pairs once, so make a new one for each command."""

    scored = "The scale's order of {n:,} pairs that people did not call a tie"

    @cached_property
    def _paired(self) -> PairedTexts:
        return PairedTexts.of(self._study)

    @cached_property
    def _scaled(self) -> PairedTexts:
        if self._paired.scaling.scores.attrs.get("pairs") != self._study.outputs.labels_digest():
            raise InputError("The last run stopped before its scale. Go on: poliprompt run RUN")
        return self._paired

    def chunks(self, view: Study | None = None) -> Iterator[pd.DataFrame]:
        return self._paired.chunks()

    def fix_items(self) -> None:
        self._paired.scaling.pairs.keep()

    def finish(self, summary: Summary, embed: Embed | None) -> Summary:
        study, scaling = self._study, self._paired.scaling
        path = study.folder.labels(study.settings.labels_format)
        written = scaling.scores.attrs.get("file")  # any other file is edited, or another task's
        scaled = self._paired.fit(study.outputs.rows(["key", "model_label"]), summary, embed)
        if path.exists() and (scaled.refitted or file_digest(path) != written):
            keep_dated(path)
        write_table(self._paired.scores().reset_index(), path)
        retire_other_format(path)
        scaling.keep(pairs=study.outputs.labels_digest(), file=file_digest(path))
        return replace(scaled, path=str(path))

    def scores(self) -> pd.DataFrame:
        return self._scaled.scores()

    def facts(self) -> dict[str, Any]:
        return self._scaled.scaling.facts

    def ends(self, count: int) -> pd.DataFrame:
        player, texts = self._scaled.rows.player, self._scaled.players.text
        scored = self.scores()[~player.duplicated()]
        ranked = scored.dropna().sort_values("score", ascending=False, kind="stable")
        ranked["rank"] = range(1, len(ranked) + 1)
        ends = ranked[(ranked["rank"] <= count) | (ranked["rank"] > len(ranked) - count)]
        return ends.assign(text=bodies(texts[player[ends.index]]))

    def to_score(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows.gold != TIE].assign(model_label=self._scaled.winners(self._scaled))

    def answers_to(self, items: OwnLabels, labels: pd.Series) -> pd.Series:
        """A scale also orders the pairs that its own run never drew."""
        if not isinstance(items, ScoresFromPairs):
            return labels
        return items._scaled.winners(self._scaled).reindex(labels.index)

    def copy_to(self, folder: RunFolder) -> None:
        self.facts()  # for its check
        shutil.copyfile(self._study.folder.drawn_pairs, folder.drawn_pairs)
        shutil.copyfile(self._study.folder.scale, folder.scale)
