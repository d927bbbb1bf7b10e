"""A run's labels beside its data, as the data is now."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from poliprompt.data.corpus import data_columns, read_corpus
from poliprompt.display import counted
from poliprompt.errors import InputError, some
from poliprompt.pool.sample import with_keys
from poliprompt.progress import bar, note
from poliprompt.runs import Run
from poliprompt.runs.annotator import Annotator
from poliprompt.runs.changes import changes_behind
from poliprompt.runs.inputs import changes
from poliprompt.runs.manifest import Manifest
from poliprompt.runs.replay import with_shared_keys
from poliprompt.runs.stored_labels import MEMORISED, StoredLabels, any_memorised
from poliprompt.settings import DataSettings
from poliprompt.tables import refuse_input, resolved

RunLike: TypeAlias = "Run | Annotator | str | Path"
CHUNK_ROWS = 50_000  # more than a run takes, since pandas has a cost for each chunk
HELD_BYTES = 300_000_000  # of texts; a larger corpus is read again for the few that are shown


def as_run(run: RunLike) -> Run:
    return run if isinstance(run, Run) else Run(run)


def finished_variables(run: RunLike, variable: str | None = None) -> list["FinishedRun"]:
    """The one that is named, or else all."""
    return list(map(FinishedRun, as_run(run).narrowed(variable).variables))


class FinishedRun:
    """A run that has written labels, and whose run file still asks for them: one variable."""

    def __init__(self, run: RunLike, variable: str | None = None) -> None:
        self.run = as_run(run).variable(variable)
        self.task, self.output, self.data = self.run.task, self.run.output, self.run.settings.data
        self.folder = self.run.folder
        if not (manifest := Manifest.read(self.output, self.task.name)):
            of = f" of {self.task.name}" if self.task.name else ""
            raise InputError(
                f"There are no labels{of} in {self.output} yet. First: poliprompt run RUN"
            )
        self.manifest, self.seed = manifest, manifest.settings["seed"]
        if changed := changes_behind(self.run):
            raise self._outdated(changed)
        if not self.run.outputs.made_by(manifest):
            raise InputError(f"The last run was cut off. To finish it: {self._command('run')}")
        self._texts: list[pd.Series] | None = None
        self.voters: list[str] = manifest.columns
        self.probabilities = [f"p_{label}" for label in self.task.kind.probability_names]
        self.columns = [
            "label", "source", "confidence", *self.probabilities, "model_label", "reason",
            "shortened", "error", *self.voters,
        ]  # fmt: skip
        if any_memorised(self.run.outputs):
            self.columns.append(MEMORISED)

    def _command(self, name: str) -> str:
        """With this run's own file, which may be the second of two that are compared."""
        return f"poliprompt {name} {shlex.quote(str(self.run.path))}"

    def _outdated(self, changed: list[str]) -> InputError:
        listed = "".join(f"\n  {change}" for change in changed)
        if self.run.settings.replay:
            return InputError(f"These changed since the run was bundled:{listed}\nUndo that.")
        return InputError(
            f"These changed since the labels of {self.run.path} were made:{listed}\n"
            f"Undo that, or run it again: {self._command('run')}\n"
            f"For what that would cost: {self._command('estimate')}"
        )

    @cached_property
    def data_columns(self) -> list[str]:
        return data_columns(self.data)

    def chunks(
        self, columns: Sequence[str], extra: Sequence[str] = (), gold: bool = False
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Each chunk of the data, with its rows' labels. A text that the run never saw is pending.

        Labels follow from the text, so its key finds them wherever its row has moved.
        """
        for chunk, [labels] in self.chunks_of({self: columns}, extra, gold):
            yield chunk, labels

    def chunks_of(
        self,
        columns: Mapping["FinishedRun", Sequence[str]],
        extra: Sequence[str] = (),
        gold: bool = False,
    ) -> Iterator[tuple[pd.DataFrame, list[pd.DataFrame]]]:
        """The same, with a table of labels for each of several variables."""
        stored = {one: StoredLabels(one.run.outputs, own) for one, own in columns.items()}
        rows = sum(next(iter(stored.values())).sizes)
        data = self.data if gold else self.data.without_gold()
        keyed = with_shared_keys if self.run.settings.replay else with_keys
        start = new = 0
        with bar("Reading", rows, "rows") as progress:
            for chunk in map(keyed, read_corpus(data, self.task, extra, CHUNK_ROWS)):
                chunk = chunk.astype({"key": "str"})
                tables = [one._labels_of(chunk, start, stored[one]) for one in columns]
                new += int((tables[0].key.isna() & (chunk.key != "").to_numpy()).sum())
                start += len(chunk)
                progress.update(len(chunk))
                wanted = zip(tables, columns.values(), strict=True)
                yield chunk, [labels[list(own)].set_axis(chunk.index) for labels, own in wanted]
        read = DataSettings.parse(self.manifest.settings["data"]).reading
        if new and not self.run.settings.replay and (changed := changes(read, self.data.reading)):
            raise self._outdated([f"data.{change}" for change in changed])
        if new:
            verb, them = ("is", "it") if new == 1 else ("are", "them")
            note(
                f"{counted(new, f'{self.task.kind.row}s')} of {self.data.path} {verb} new or "
                f"edited since the run, and so pending. Running it again labels {them}."
            )
        elif start != rows:
            note(f"The data has {counted(start, 'rows')} now, and had {rows:,} in the run.")

    def _labels_of(self, chunk: pd.DataFrame, start: int, stored: StoredLabels) -> pd.DataFrame:
        reads_languages = any(voter.reads_languages for voter in self.manifest.voters.values())
        if reads_languages and len(ids := stored.in_another_language(chunk)):
            raise self._outdated([f"the language of the rows {some(ids)}"])
        labels = stored.between(start, start + len(chunk))
        return labels if labels.key.array.equals(chunk.key.array) else stored.of_texts(chunk.key)

    def table(
        self,
        columns: Sequence[str],
        extra: Sequence[str] = (),
        gold: bool = False,
        texts: bool = False,
    ) -> pd.DataFrame:
        """By position: `id`, `key`, `length`, the labels' `columns`, and each `extra:NAME`.

        Units also have `document`. With `gold`, there is `gold` ("" if none). `texts` tells that
        some texts will be asked for.
        """
        parts, size = [], 0
        self._texts = [] if texts else None
        for chunk, labels in self.chunks(columns, extra, gold):
            size += chunk.text.nbytes
            if self._texts is not None and size <= HELD_BYTES:
                self._texts.append(chunk.text)
            else:
                self._texts = None
            own = chunk.filter(regex="^(key$|gold$|document$|extra:)").assign(
                length=chunk.text.str.len()
            )
            parts.append(pd.concat([own, labels], axis=1))
        table = pd.concat(parts).reset_index()
        return table.assign(gold="") if gold and "gold" not in table else table

    def texts(self, positions: Iterable[int]) -> pd.Series:
        """The texts of some rows of `table`."""
        wanted, found, start = np.unique(np.fromiter(positions, int)), [], 0
        again = read_corpus(self.data.without_gold(), self.task)
        for texts in self._texts or (chunk.text for chunk in again):
            here = wanted[(wanted >= start) & (wanted < start + len(texts))]
            found.append(texts.iloc[here - start].set_axis(here))
            start += len(texts)
            if not len(wanted) or start > wanted[-1]:
                break
        return pd.concat(found)

    def check_target(self, target: str | Path) -> None:
        refuse_own_file(self.run, target)


def refuse_own_file(run: Run, target: str | Path) -> None:
    """Refuse a file name that would replace an input, or a file that the run keeps."""
    for settings in (view.settings for view in run.whole.variables):
        given = [settings.pool.path, settings.rules.path, settings.costs, settings.router]
        given += [run.settings.data.path, *settings.human, *settings.prompts.values()]
        refuse_input(target, [run.path, *given])
    if run.folder.keeps(Path(resolved(target))):
        raise InputError(f"{target} is a name that the run uses. Name another file.")


def rows_where(table: pd.DataFrame, wanted: pd.Series) -> pd.DataFrame:
    """Selecting copies every column, which is spared if all rows are wanted."""
    return table if wanted.all() else table[wanted]
