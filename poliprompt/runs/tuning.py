"""Which texts a codebook was tuned on, and how often. No score or audit may rest on them."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from poliprompt.data.run_folder import RunFolder
from poliprompt.data.sheets import Sheet
from poliprompt.display import counted
from poliprompt.files import read_json, write_json
from poliprompt.runs.study import Study


@dataclass(frozen=True)
class Tuning:
    """Each of the `tries` has, by variable, a digest of its `codebook`, and its `coded` texts.

    The `ids` find those of the texts that were cleaned or corrected since.
    """

    keys: frozenset[str]
    ids: frozenset[str]
    tries: list[dict[str, dict[str, Any]]]

    @classmethod
    def of(cls, study: Study) -> Self:
        """A plan inherits that of the run from which it was made."""
        keys, ids, tries = set[str](), set[str](), []
        pilot = [RunFolder(study.settings.planned_in)] if study.settings.planned_in else []
        for folder in [*pilot, study.folder]:
            kept = cls.kept_in(folder)
            sheet = Sheet(folder.development, study.variables[0].task, writes=False)
            # The sheet follows texts that were cleaned since, and has those yet to be coded.
            listed = dict(sheet.read().id) if sheet.path.exists() else {}
            keys.update(kept.keys, listed)
            ids.update(kept.ids, listed.values())
            tries += kept.tries
        # Without data.id, an id is only a row's place.
        return cls(frozenset(keys), frozenset(ids if study.settings.data.id else ()), tries)

    @classmethod
    def kept_in(cls, folder: RunFolder) -> Self:
        stored = read_json(folder.tuning)
        keys, ids = (frozenset(stored.get(name, ())) for name in ("keys", "ids"))
        return cls(keys, ids, stored.get("tries", []))

    def keys_in(self, rows: pd.DataFrame) -> frozenset[str]:
        """With those that the texts now have, in rows with an `id` and a `key`."""
        return self.keys.union(rows.key[rows.id.isin(self.ids)]) if self.ids else self.keys

    def write(self, folder: RunFolder) -> None:
        if self.keys:
            texts = {"keys": sorted(self.keys), "ids": sorted(self.ids)}
            write_json(folder.tuning, {**texts, "tries": self.tries})

    def method(self, variable: str) -> list[str]:
        """A sentence for a methods paragraph, if there were tries."""
        # Tries from before a `task` became the first variable have no name.
        own = [facts for one in self.tries if (facts := one.get(variable) or one.get(""))]
        if not own:
            return []
        versions, coded = len({one["codebook"] for one in own}), max(one["coded"] for one in own)
        texts = (
            f"a development set of {counted(coded, 'coded texts')}"
            if coded
            else "a few uncoded texts"
        )
        return [
            f"We made {counted(len(own), 'tries', 'try')}, with {counted(versions, 'versions')} of "
            f"the codebook, on {texts}, which are left out of all scores."
        ]
