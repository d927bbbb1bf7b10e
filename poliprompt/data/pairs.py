"""Texts as the pairs that a task of type compare asks about."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from poliprompt.data.pairing import more_pairs
from poliprompt.errors import InputError
from poliprompt.files import check_format, replacing
from poliprompt.hashing import hash_text
from poliprompt.tables import to_numbers
from poliprompt.tables.reading import CHUNK_BYTES
from poliprompt.tasks.compare import COMPARISONS, FIRST, SECOND, TIE
from poliprompt.tasks.item import WITHHELD, is_withheld, item_key, pair_of
from poliprompt.tasks.task import Task

FORMAT = 1
ENDS = [FIRST, SECOND]
_NO_PAIRS = pd.DataFrame(columns=[*ENDS, "key", "verdict"], dtype="str").assign(rank=0)


def with_players(texts: pd.DataFrame) -> pd.DataFrame:
    """Each row's `player`: its `text` in its `group`. Copies are one, and an empty text is none."""
    players = [
        text and hash_text(_key_of(text) + group)
        for text, group in zip(texts.text, texts.group.tolist(), strict=True)
    ]
    return texts.assign(player=pd.array(players, "str"))


def _key_of(text: str) -> str:
    return text.removeprefix(WITHHELD) if is_withheld(text) else item_key(text)


def players_of(texts: pd.DataFrame) -> pd.DataFrame:
    """By player, in an order that no file's order changes: the first of its rows."""
    players = texts.player.reset_index(drop=True)
    firsts = players[players != ""].drop_duplicates().sort_values().index
    return texts.iloc[firsts].reset_index(names="id").set_index("player")


class DrawnPairs:
    """All pairs that were ever drawn, so that other data or another count only adds to them.

    Once a scale is fitted, its pairs also have their `key` and the models' `verdict`.
    """

    def __init__(self, path: Path | None, seed: int) -> None:
        self._path, self._seed = path, seed
        self.table = read_stored(path) if path and path.exists() else _NO_PAIRS

    def among(self, players: pd.DataFrame, task: Task) -> pd.DataFrame:
        """The pairs to ask about, with each end's place among the players as `first_at` etc."""
        self._draw(players, comparisons := int(task.comparisons or COMPARISONS))
        pairs = self._placed(players)
        if pairs.empty:
            raise InputError("There is nothing to compare: no group has two different texts.")
        return pairs[pairs["rank"] < comparisons].sort_values("rank", kind="stable")

    def _placed(self, players: pd.DataFrame) -> pd.DataFrame:
        places = {f"{end}_at": players.index.get_indexer(self.table[end]) for end in ENDS}
        return self.table.assign(**places).query("first_at >= 0 and second_at >= 0")

    def _draw(self, players: pd.DataFrame, comparisons: int) -> None:
        drawn = self.table.attrs.get("rounds", 0)
        rounds, placed = range(drawn, max(drawn, -(-comparisons // 2))), self._placed(players)
        ends = placed[["first_at", "second_at"]].to_numpy()
        earlier = placed.groupby(players.group.to_numpy()[ends[:, 0]]).indices
        new = []
        for group, members in players.groupby("group").indices.items():
            own = np.searchsorted(members, ends[earlier.get(group, [])])
            if rounds or len(np.unique(own)) < len(members):
                random = np.random.default_rng([self._seed, int(hash_text(str(group)), 16)])
                more = more_pairs(len(members), [*map(tuple, own.tolist())], rounds, random)
                found = np.fromiter(more, np.dtype((int, 3)))
                new.append(np.column_stack([members[found[:, :2]], found[:, 2]]))
        if new:
            first, second, rank = np.concatenate(new).T
            added = {FIRST: players.index[first], SECOND: players.index[second], "rank": rank}
            self.table = pd.concat([self.table, pd.DataFrame(added)], ignore_index=True)
            self.table.attrs = {"rounds": rounds.stop}

    def keep(self, judged: pd.DataFrame | None = None) -> None:
        """`judged` is what `among` gave, with each pair's key and verdict."""
        if judged is not None:
            self.table = self.table.copy()
            self.table[["key", "verdict"]] = judged[["key", "verdict"]].reindex(self.table.index)
        if self._path:
            write_stored(self._path, self.table)


def pair_chunks(players: pd.DataFrame, pairs: pd.DataFrame, rows: int) -> Iterator[pd.DataFrame]:
    """Long texts make smaller chunks."""
    rows = min(rows, int(CHUNK_BYTES / (2 * players.text.str.len().mean())) + 1)
    for start in range(0, len(pairs), rows):
        yield pair_table(players, pairs.iloc[start : start + rows])


def pair_table(players: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """By `ID vs ID`: the `text` of a pair, its ends' ids, and the other columns of its first.

    If the players have a `gold` score, the one with the higher wins.
    """
    first, second = (players.iloc[pairs[f"{end}_at"]].reset_index(drop=True) for end in ENDS)
    texts = [
        f"{WITHHELD}{key}" if is_withheld(one) else pair_of(one, other)
        for one, other, key in zip(first.text, second.text, pairs.key, strict=True)
    ]
    table = first.filter(like="extra:").assign(
        text=pd.array(texts, "str"), first=first.id, second=second.id
    )
    if "gold" in players:
        gold = winner_of(first.gold - second.gold).fillna("")
        table = table.assign(gold=gold, coders=(gold != "").astype(int), tied=False)
    return table.set_axis(pd.Index(first.id + " vs " + second.id, name="id"))


def winner_of(lead: pd.Series) -> pd.Series:
    """From the first text's lead over the second."""
    return np.sign(lead).map({1: FIRST, -1: SECOND, 0: TIE}).astype("str")


def gold_scores(cells: pd.DataFrame) -> pd.Series:
    """The mean of each row's cells."""
    try:
        scores = cells.apply(lambda column: to_numbers(column, str(column.name)))
    except InputError as cause:
        raise InputError(f"data.gold: to compare, it gives each text a number. {cause}") from None
    return scores.mean(axis=1)


def read_stored(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path)
    check_format(path, table.attrs.pop("format"), FORMAT)
    return table


def write_stored(path: Path, table: pd.DataFrame) -> None:
    table = table.copy(deep=False)
    table.attrs["format"] = FORMAT
    with replacing(path) as scratch:
        table.to_parquet(scratch)
