"""The texts that a caller gives an `Annotator`: the items to ask about, and the result."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from poliprompt.annotation.codebook_summary import side_by_side
from poliprompt.annotation.coordinator import Coordinator
from poliprompt.annotation.summary import Result, Summary
from poliprompt.data.context import clean_texts, join_context, matched_context
from poliprompt.data.for_users import for_users
from poliprompt.data.matching import on_texts
from poliprompt.data.quotes_table import quotes_table
from poliprompt.errors import InputError
from poliprompt.pool.sample import Sample
from poliprompt.runs.paired_texts import PairedTexts
from poliprompt.runs.scaling import Scaling
from poliprompt.tables import CHUNK_ROWS, as_column, as_texts
from poliprompt.tasks.task import Task

Labels = Sequence[Mapping[str, pd.DataFrame]]  # chunk by chunk, by variable
CHUNK_CHARACTERS = 16_000_000
MEASURED = 500  # the first texts, to see how many of them a chunk can hold


class GivenTexts:
    """Each is an item. They are cleaned a chunk at a time, as a copy of all may not fit."""

    groups: pd.Series | None = None

    def __init__(self, texts: Iterable[Any], context: pd.DataFrame | None = None) -> None:
        self.given, self.context = as_column(texts), context
        self.cells = matched_context(self.given.index, context, isinstance(texts, pd.Series))
        self.count = len(self.given)  # of items

    def texts(self, rows: slice) -> pd.Series:
        """Clean, and with their context."""
        return join_context(clean_texts(as_texts(self.given.iloc[rows])), self.cells.iloc[rows])

    def items(self, rows: slice) -> pd.Series:
        return self.texts(rows)

    def to_code(self, positions: list[int]) -> pd.Series:
        """Some items, as a coder gets them."""
        return as_texts(self.given.iloc[positions])

    def chunks(self) -> Iterator[pd.DataFrame]:
        return (self.items(rows).to_frame("text") for rows in _parts(self.items, self.count))

    def sample(self, seed: int) -> Sample:
        """Its ids are positions."""
        sample, start = Sample(seed), 0
        for chunk in self.chunks():
            sample.add(chunk.set_axis(pd.RangeIndex(start, start + len(chunk))))
            start += len(chunk)
        return sample

    def result(self, labels: Labels, summary: Summary, coordinator: Coordinator) -> Result:
        fits = coordinator.fits
        tables = {name: pd.concat(chunk[name] for chunk in labels) for name in fits}
        quoted = [name for name, fit in fits.items() if fit.task.kind.in_text]
        shown, quotes = [], []
        for rows in _parts(self.texts, self.count) if quoted else [slice(None)]:
            corpus = self.given.iloc[rows].to_frame("text")
            if quoted:  # only quotes need the texts
                corpus = pd.DataFrame({"text": self.texts(rows), "raw": as_texts(corpus.text)})
            own = {name: table.iloc[rows].set_axis(corpus.index) for name, table in tables.items()}
            if quoted:
                quotes.append(quotes_table(corpus, {name: own[name].label for name in quoted}))
            for name, fit in fits.items():
                own[name] = for_users(own[name], corpus.text, fit.task, list(fit.models.voters))
            shown.append(side_by_side(own))
        all_quotes = pd.concat(quotes, ignore_index=True) if quoted else None
        return Result(pd.concat(shown), summary, all_quotes)


class GivenToCompare(GivenTexts):
    """The items are pairs of them, and the result is their scores."""

    def __init__(
        self,
        texts: Iterable[Any],
        context: pd.DataFrame | None,
        within: Any,
        task: Task,
        scaling: Scaling,
    ) -> None:
        super().__init__(texts, context)
        self.context = None  # a pair holds the context of both its texts
        if within is not None:
            groups = _groups(within, self.given.index, isinstance(texts, pd.Series))
            self.groups = groups if groups.any() else None
        clean = pd.concat(map(self.texts, _parts(self.texts, self.count)))
        self._paired = PairedTexts.given(clean, self.groups, task, scaling)
        self.count = len(self._paired)

    def items(self, rows: slice) -> pd.Series:
        return self._paired.items(rows)

    def to_code(self, positions: list[int]) -> pd.Series:
        return self._paired.items(positions)

    def result(self, labels: Labels, summary: Summary, coordinator: Coordinator) -> Result:
        verdicts = pd.concat(chunk[""] for chunk in labels)
        scaled = self._paired.fit(verdicts, summary, coordinator.embed)
        return Result(self._paired.scores().set_axis(self.given.index), scaled)


def _groups(within: Any, index: pd.Index, indexed: bool) -> pd.Series:
    if isinstance(within, str | pd.DataFrame) or not isinstance(within, Iterable):
        raise InputError('within is a column of groups, such as table["debate"].')
    by_index = indexed and isinstance(within, pd.Series)
    return on_texts(as_texts(within), index, by_index, "within").str.strip()


def _parts(texts: Callable[[slice], pd.Series], count: int) -> Iterator[slice]:
    """Of `count` texts, as many at a time as a chunk can hold. No texts make one empty part."""
    lengths = texts(slice(MEASURED)).str.len()
    step = min(CHUNK_ROWS, CHUNK_CHARACTERS * len(lengths) // (int(lengths.sum()) + 1) + 1)
    return (slice(start, start + step) for start in range(0, max(count, 1), step))
