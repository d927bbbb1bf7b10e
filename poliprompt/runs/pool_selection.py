"""Which texts were selected for the pool and how, and which ones could be."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from poliprompt.data.run_folder import RunFolder
from poliprompt.data.sheets.moving import Moves
from poliprompt.files import read_json, write_json
from poliprompt.pool.sample import Drawn
from poliprompt.runs.gold_values import GoldValues
from poliprompt.tasks.item import item_key

Selected = dict[str, Any]  # the id, the exact text, and the gold values that went into the sheet


class PoolSelection:
    """`entries` are by key. The `facts` tell how they were chosen."""

    def __init__(self, folder: RunFolder) -> None:
        self._path = folder.pool_selection
        self.facts = read_json(self._path)
        self.entries: dict[str, Selected] = dict(self.facts.get("texts", {}))

    @property
    def texts(self) -> dict[str, str]:
        """By key, exactly as the data held them. A sheet's cell may hold only a text's start."""
        return {key: entry["text"] for key, entry in self.entries.items()}

    @property
    def merged(self) -> int:
        """The texts that became one with another when the data changed."""
        return int(self.facts.get("merged", 0))

    @property
    def has_unsaved_texts(self) -> bool:
        return len(self.entries) != len(self.facts.get("texts", ()))

    def add(self, new: Iterable[Selected]) -> None:
        self.entries |= {item_key(entry["text"]): entry for entry in new}

    def move(self, moves: Moves) -> None:
        before, self.entries = self.entries, {}
        for key, entry in before.items():
            for id, text in moves.get(key, {entry["id"]: entry["text"]}).items():
                moved = entry | {"id": id, "text": text}
                self.entries[item_key(text) if key in moves else key] = moved
        self.save(merged=self.merged + len(before) - len(self.entries))

    def save(self, **facts: Any) -> None:
        self.facts |= {**facts, "texts": dict(self.entries)}
        write_json(self._path, self.facts)


def selectable(
    drawn: Mapping[str, Drawn], gold: GoldValues, taken: Collection[str]
) -> list[Selected]:
    """Without those whose gold values give no label."""
    return [
        {"id": one.id, "text": one.text} | {gold_key(name): code for name, code in cells.items()}
        for key, one in drawn.items()
        if key not in taken
        and (any((cells := gold.cells(one.gold, one.text)).values()) or not one.gold)
    ]


def gold_key(variable: str) -> str:
    """Where a selected text keeps the gold value that was written into the variable's column."""
    return f"gold of {variable}" if variable else "gold"
