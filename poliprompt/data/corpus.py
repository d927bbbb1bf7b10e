"""The user's table as a stream of chunks with the same few columns."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from poliprompt.data.codes import UNSETTLED, combine_columns, in_present_names
from poliprompt.data.context import clean_texts, join_context, placeholders, refuse_placeholders
from poliprompt.data.gold_quotes import GoldQuotes
from poliprompt.data.pairs import DrawnPairs, gold_scores, pair_chunks, players_of, with_players
from poliprompt.data.quotes_table import quoted_variables
from poliprompt.data.units import unit_chunks
from poliprompt.errors import InputError, some
from poliprompt.settings import DataSettings
from poliprompt.tables import CHUNK_ROWS, column_names, find_column, read_chunks
from poliprompt.tasks.item import NEIGHBOURS
from poliprompt.tasks.task import Task


def read_corpus(
    data: DataSettings, task: Task, extra: Sequence[str] = (), rows: int = CHUNK_ROWS
) -> Iterator[pd.DataFrame]:
    """Chunks indexed by id, with `text`, and `gold`, `coders`, `tied` and `language` if set.

    A missing text or gold label is "". Each of the `extra` columns comes as `extra:NAME`. A text
    holds its context. With `data.unit`, a row is a unit: see `unit_chunks`. Where quotes need it,
    `raw` is the text before it was cleaned. To compare, a row is a pair: see `pair_table`.
    """
    if not task.kind.paired:
        return read_texts(data, task, extra, rows)
    players = players_of(read_players(data, task, extra))
    return pair_chunks(players, DrawnPairs(*data.pairs_of).among(players, task), rows)


def extra_columns(chunk: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Columns that were read as `extra`, under their own names."""
    return chunk[[f"extra:{name}" for name in names]].set_axis(list(names), axis=1)


def read_players(data: DataSettings, task: Task, extra: Sequence[str] = ()) -> pd.DataFrame:
    """All the texts to compare, by id, with their `group`, `player` and any `gold` score."""
    wanted = [*extra, *data.gold, *filter(None, [data.within])]
    texts = pd.concat(read_texts(data.of_documents(), task, wanted))
    if texts.index.has_duplicates:
        raise repeated_ids(texts.index)
    if data.gold:
        texts["gold"] = gold_scores(extra_columns(texts, data.gold))
    groups = texts[f"extra:{data.within}"].str.strip() if data.within else ""
    return with_players(texts.assign(group=groups))


def repeated_ids(ids: pd.Index) -> InputError:
    return InputError(
        f"These ids stand on more than one row: {some(ids[ids.duplicated()].unique())}. "
        "Make them unique, or remove data.id to number the rows."
    )


def read_texts(
    data: DataSettings, task: Task, extra: Sequence[str] = (), rows: int = CHUNK_ROWS
) -> Iterator[pd.DataFrame]:
    """As `read_corpus`, but no pairs are drawn."""
    for name in data.context:
        if find_column(name, [*data.text, *data.gold]):
            raise InputError(
                f"data.context: {name!r} is among data.text or data.gold. Context is what coders "
                "and models see beside a text, and must not give its label away."
            )
    named = filter(None, [data.id, data.language, data.offsets])
    quoted = quoted_variables(task)
    marked = GoldQuotes(data, task) if data.gold and task.name in quoted else None
    gold = data.gold_columns if marked else data.gold
    wanted = [*data.text, *gold, *data.context, *named, *extra]
    rows_before = 0
    for table in read_chunks(data.path, list(dict.fromkeys(wanted)), rows=rows, **data.reading):
        numbers = pd.RangeIndex(rows_before + 1, rows_before + len(table) + 1)
        rows_before += len(table)
        table.index = pd.Index(table[data.id] if data.id else numbers.astype("str"), name="id")
        chunk = pd.DataFrame(index=table.index)
        if marked:
            marked.read(table, _documents(table, data))
        elif gold:
            chunk = _with_gold(chunk, in_present_names(table[gold], task), data, task)
        if data.language:
            chunk["language"] = table[data.language].str.strip().str.lower()
        for name in extra:
            chunk[f"extra:{name}"] = table[name]
        if data.in_units:
            parts: Iterable[pd.DataFrame] = _in_units(chunk, table, data, extra, rows)
        else:
            chunk.insert(0, "text", _whole_texts(table, data))
            parts = [chunk.assign(raw=_documents(table, data)) if quoted else chunk]
        for part in parts:
            yield _with_gold(part, marked.of_rows(part), data, task) if marked else part
    if marked:
        marked.check_all_read(rows_before)


def _with_gold(
    chunk: pd.DataFrame, codes: pd.DataFrame, data: DataSettings, task: Task
) -> pd.DataFrame:
    unsettled = codes == UNSETTLED
    gold = combine_columns(codes.mask(unsettled, ""), task, data.path)
    if data.blank_gold == "none":
        gold.loc[gold.coders == 0, "label"] = task.kind.blank or ""
    gold.loc[unsettled.any(axis=1).to_numpy(), "label"] = ""
    chunk[["gold", "coders", "tied"]] = gold
    return chunk


def _whole_texts(table: pd.DataFrame, data: DataSettings) -> pd.Series:
    parts = [clean_texts(table[name]) for name in data.text]
    joined = parts[0].str.cat(parts[1:], sep="\n\n").str.strip() if parts[1:] else parts[0]
    return join_context(joined, table[data.context])


def _documents(table: pd.DataFrame, data: DataSettings) -> list[str]:
    """The cells as they are, in which offsets count."""
    return ["\n\n".join(filter(None, row)) for row in table[data.text].itertuples(index=False)]


def _in_units(
    chunk: pd.DataFrame, table: pd.DataFrame, data: DataSettings, extra: Sequence[str], rows: int
) -> Iterator[pd.DataFrame]:
    """Offsets count in the cells as they are, so a text is cleaned only once it is split."""
    context = {f"context:{name}": name for name in data.context}
    whole = [f"extra:{name}" for name in extra if find_column(name, data.text[-1:])]
    documents = chunk.drop(columns=whole).assign(
        text=_documents(table, data), **{column: table[name] for column, name in context.items()}
    )
    if data.offsets:
        documents["offsets"] = table[data.offsets]
    for units in unit_chunks(documents, data.unit, rows):
        if "gold" in units and len(coded := units.document[(units.unit > 1) & (units.gold != "")]):
            raise InputError(
                f"data.gold labels whole documents, such as {some(coded.unique(), 3)}, and does "
                f"not tell the label of each {data.unit}. Remove data.gold and code the pool, or "
                f"give a table with a row for each {data.unit}, without data.unit."
            )
        shown = [*context, *NEIGHBOURS]
        joined = join_context(clean_texts(units.text), units[shown].rename(columns=context))
        raw = dict.fromkeys([*whole, "raw"], units.text)
        yield units.drop(columns=shown).assign(text=joined, **raw)


def check_wording(data: DataSettings, tasks: Iterable[Task]) -> None:
    """Refuse a `{{ column }}`. The text's own column needs no filling in: models get the text."""
    for task in filter(placeholders, tasks):
        others = [name for name in data_columns(data) if not find_column(name, data.text)]
        refuse_placeholders(task, others)


def data_columns(data: DataSettings) -> list[str]:
    """The names of all the table's columns, but for the units' offsets."""
    return [name for name in column_names(data.path, **data.reading) if name != data.offsets]
