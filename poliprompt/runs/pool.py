"""The run's pool: selected once, coded in `pool.csv`, and tied to the texts' hashes."""

from collections.abc import Collection
from dataclasses import asdict

import pandas as pd

from poliprompt.annotation.wanted import Wanted
from poliprompt.data.sheets import Sheet
from poliprompt.data.sheets.columns import column_of
from poliprompt.data.sheets.names import PROGRAM
from poliprompt.data.sheets.reading import HOW_TO_CONFIRM
from poliprompt.display import counted
from poliprompt.errors import InputError, some
from poliprompt.hashing import digest
from poliprompt.progress import note
from poliprompt.runs.changed_texts import ChangedTexts, changed_texts, follow
from poliprompt.runs.corpus_scan import CorpusScan
from poliprompt.runs.pool_codes import CodedPool
from poliprompt.runs.pool_selection import Selected, gold_key, selectable
from poliprompt.runs.sheets import RunSheets


class RunPool(CodedPool):
    """It writes nothing until `select`, `grow` or `follow` is called."""

    def watched(self) -> set[str]:
        sheets = self.sheets.existing().values()
        return {*self._selection.entries, *(key for sheet in sheets for key in sheet.read().index)}

    def report_strays(self, scan: CorpusScan, watched: set[str]) -> None:
        """Name the coded texts that have left the data, and find those that only changed."""
        self._changed = self.changed_texts(scan)
        codes, moved = self.sheet.decisions(), self._changed.moves.get("pool", {})
        left = watched.difference(scan.present, moved)
        if self.size and len(strays := codes[codes.index.isin(left) & (codes.label != "")]):
            note(
                f"{counted(len(strays), 'coded texts')} in {self.sheet.path} "
                f"match{'es' * (len(strays) == 1)} no text in the data (ids {some(strays.id)}). "
                "Such texts are kept, and still serve as examples."
            )

    def changed_texts(self, scan: CorpusScan, trusted: bool = False) -> ChangedTexts:
        ids = {key: entry["id"] for key, entry in self._selection.entries.items()}
        return changed_texts(self._settings, self._task, self.sheets, scan.present, ids, trusted)

    def follow(self, changed: ChangedTexts) -> None:
        """Journal every sheet, while the last run's codebook is still known, and move codes."""
        self.sheets = RunSheets(self._settings, self._task)
        for sheet in self.sheets.existing().values():
            sheet.read()
        follow(self._settings, self.sheets, changed)
        if moves := changed.moves.get("pool"):
            self._selection.move(moves)

    def select(self, scan: CorpusScan) -> None:
        """Bring the sheet up to `size` rows. A person's codes are never changed."""
        selection = self._selection
        gone = "pool" not in self._changed.moves and scan.present.keys().isdisjoint(self.texts)
        self.follow(self._changed)
        self.sheets.remind_of_new_labels()
        if not self.size:
            return
        pool, seed, whole = self._settings.pool, self._settings.seed, self._shown.whole
        # A variable that is added must not cost the others their pool.
        gold = bool(scan.gold.names) if whole.codebook.named else whole.settings.data.gold
        method = digest(pool.reducer, pool.selector, seed, gold)
        typed = self.sheet.codes()
        outdated = (
            method != selection.facts.get("method") or len(selection.entries) > self.size or gone
        )
        if selection.entries and outdated and not self._settings.codes and self._untouched():
            self.sheet.write(self.sheet.read()[:0])
            selection.entries, selection.facts, typed = {}, {}, typed[:0]
        for key, row in typed.iterrows():  # rows that a person added, or a sheet from elsewhere
            selection.entries.setdefault(str(key), {"id": row.id, "text": row.text})
        lost = [] if self.sheet.path.exists() else list(selection.entries.values())
        new = self._choose(scan, self.size - len(selection.entries))
        selection.add(new)
        if lost or new:
            self.sheet.add(pd.DataFrame(map(self._as_row, [*lost, *new]), dtype="str"))
        changed = [self._follow_gold(scan, sheet) for sheet in self.sheet.variables]
        if new:
            embedder = self._coordinator.fits[self._views[0].name].fitter.embedder_name
            chosen = {"reducer": pool.reducer, "selector": pool.selector, "seed": seed}
            chosen = selection.facts.get("chosen", {}) | chosen | {"embedder": embedder}
            selection.save(method=method, chosen=chosen)
        elif any(changed) or selection.has_unsaved_texts:
            selection.save(method=method)
        for sheet in self.sheet.variables:
            if outdated_codes := sheet.describe_outdated():
                note(f"{outdated_codes} They still serve as examples. {HOW_TO_CONFIRM}")

    def grow(self, scan: CorpusScan, wanted: Wanted) -> None:
        """Add texts to the selected pool. Those in other sheets stay there, to be scored."""
        from poliprompt.annotation.growing import more_texts

        elsewhere = self.watched()
        candidates = self._candidates(scan, elsewhere)
        if len(candidates) < wanted.count:  # too few rows with gold are left
            candidates = selectable(scan.sample.drawn, scan.gold, elsewhere)
        if not candidates:
            raise InputError(f"No text is left to add to {self.sheet.path}.")
        pools = {view.name: self._coded_now(view) for view in self._views}
        texts = [entry["text"] for entry in candidates]
        chosen = more_texts(self._coordinator, wanted, pools, [*self.texts.values()], texts)
        new = [candidates[at] for at in chosen]
        self._selection.add(new)
        self.sheet.add(pd.DataFrame(map(self._as_row, new), dtype="str"))
        how = self._selection.facts.get("chosen") or self._settings.pool.model_dump(
            include={"reducer", "selector"}
        )
        added = [*how.get("added", ()), asdict(wanted) | {"count": len(new)}]
        size = len(self._selection.entries) + self._selection.merged
        self._selection.save(**{"grown to": size, "chosen": how | {"added": added}})

    def _as_row(self, entry: Selected) -> dict[str, str]:
        codes = {column_of(view.name): entry.get(gold_key(view.name), "") for view in self._views}
        return {"id": entry["id"], "text": entry["text"], **codes}

    def _untouched(self) -> bool:
        """Whether the sheet holds only what `select` wrote."""
        table, sheets = self.sheet.read_whole(), self.sheet.variables
        entries = [self._selection.entries.get(key) for key in table.index]
        written = [entry and self._as_row(entry) for entry in entries]
        as_written = all(
            table[one.column].tolist() == [row and row[one.column] for row in written]
            for one in sheets
        )
        whole = len(table) in (0, len(self._selection.entries))
        return whole and as_written and not self.sheet.worked_on().any()

    def _choose(self, scan: CorpusScan, count: int) -> list[Selected]:
        if count <= 0:
            return []
        if scan.gold.names and not scan.gold_sample.drawn:
            note("data.gold holds no value, so the pool is chosen among all rows.")
        development = self.sheets.existing().get("dev")
        kept_apart = development.read().index if development else ()
        candidates = self._candidates(scan, {*self._selection.entries, *kept_apart})
        candidates = candidates or self._candidates(scan, self._selection.entries)
        texts = [entry["text"] for entry in candidates]
        chosen = self._coordinator.select(texts, count, self.texts.values())
        return [candidates[at] for at in chosen]

    def _candidates(self, scan: CorpusScan, taken: Collection[str]) -> list[Selected]:
        whole = scan.whole_gold_sample.drawn
        drawn = whole if len(whole) >= self.size else scan.gold_sample.drawn or scan.sample.drawn
        return selectable(drawn, scan.gold, taken)

    def _follow_gold(self, scan: CorpusScan, sheet: Sheet) -> bool:
        """Write the gold values that differ from the sheet's, in cells that nobody has typed in."""
        name, changed = sheet.task.name, {}
        for key, cell in sheet.read().label.items() if name in scan.gold.names else ():
            entry = self._selection.entries.get(key, {})
            gold = scan.gold.cells(scan.present.get(key, []), entry.get("text", ""))[name]
            # A variable that was once the `task` has that one's gold values.
            written = entry.get(gold_key(name), cell and entry.get(gold_key("")))
            if gold and gold != cell == written and entry:
                changed[key] = entry[gold_key(name)] = gold
        if changed:
            sheet.set("label", changed, source=PROGRAM)
        return bool(changed)
