"""The run's pool: selected once, coded in `pool.csv`, and tied to the texts' hashes."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import pandas as pd

from poliprompt.annotation.coordinator import Coordinator
from poliprompt.annotation.fitted import Pool
from poliprompt.annotation.rare_labels import how_to_add
from poliprompt.annotation.wanted import Wanted
from poliprompt.data.codes import tie_note
from poliprompt.data.sheets import Sheet
from poliprompt.data.sheets.names import PROGRAM
from poliprompt.data.sheets.reading import HOW_TO_CONFIRM
from poliprompt.display import counted
from poliprompt.errors import Incomplete, InputError, some
from poliprompt.files import read_json, write_json
from poliprompt.hashing import digest
from poliprompt.pool.sample import Drawn
from poliprompt.progress import note
from poliprompt.runs.changed_texts import ChangedTexts, changed_texts, follow
from poliprompt.runs.corpus_scan import CorpusScan
from poliprompt.runs.pool_codes import Uncoded, pool_from_codes
from poliprompt.runs.pool_file import coded_table, pool_of
from poliprompt.runs.sheets import RunSheets
from poliprompt.runs.study import Study
from poliprompt.tasks.item import item_key


class RunPool:
    """One for all variables. It writes nothing until `select` or `follow` is called.

    `sheet` and `coded` are those of the variable that `study` shows, or else of the first.
    """

    def __init__(self, study: Study, coordinator: Coordinator) -> None:
        self._views, self._coordinator = study.whole.variables, coordinator
        self._shown = study.variables[0]
        self._settings, self._task = self._shown.settings, self._shown.task
        self.sheets = RunSheets(self._settings, self._task, writes=False)
        self._changed = ChangedTexts()
        self._path = study.folder.pool_selection
        self._saved = read_json(self._path)
        # By key: the id, the exact text, and the gold values that were written into the sheet.
        self._selected: dict[str, dict[str, Any]] = dict(self._saved.get("texts", {}))
        self._in_files: dict[str, Pool] = {}
        pool = self._settings.pool
        in_sheet = [view.name for view in self._views if not view.settings.pool.path]
        used = [name for name in in_sheet if coordinator.fits[name].models.uses_pool]
        # The variables whose codes the run waits for.
        self._needed = used or (in_sheet if "size" in pool.model_fields_set else [])
        # Coded texts that became one when the data changed are not made up for.
        merged = self._saved.get("merged", 0)
        size = max(pool.size, self._saved.get("grown to", 0))
        self.size = max(size - merged, 1) if self._needed and pool.size else 0

    @property
    def sheet(self) -> Sheet:
        return self.sheets.sheet("pool")

    @property
    def texts(self) -> dict[str, str]:
        """The selected texts by key, exactly as the data held them."""
        return {key: entry["text"] for key, entry in self._selected.items()}

    def watched(self) -> set[str]:
        sheets = self.sheets.existing().values()
        return {*self._selected, *(key for sheet in sheets for key in sheet.read().index)}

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
        ids = {key: entry["id"] for key, entry in self._selected.items()}
        return changed_texts(self._settings, self._task, self.sheets, scan.present, ids, trusted)

    def follow(self, changed: ChangedTexts) -> None:
        """Journal every sheet, while the last run's codebook is still known, and move codes."""
        self.sheets = RunSheets(self._settings, self._task)
        for sheet in self.sheets.existing().values():
            sheet.read()
        follow(self._settings, self.sheets, changed)
        if moves := changed.moves.get("pool"):
            before, self._selected = self._selected, {}
            for key, entry in before.items():
                for id, text in moves.get(key, {entry["id"]: entry["text"]}).items():
                    moved = entry | {"id": id, "text": text}
                    self._selected[item_key(text) if key in moves else key] = moved
            merged = len(before) - len(self._selected)
            self.size = self.size and max(self.size - merged, 1)
            self._save(merged=self._saved.get("merged", 0) + merged)

    def _save(self, **facts: Any) -> None:
        self._saved |= {**facts, "texts": self._selected}
        write_json(self._path, self._saved)

    def select(self, scan: CorpusScan) -> None:
        """Bring the sheet up to `size` rows. A person's codes are never changed."""
        gone = "pool" not in self._changed.moves and scan.present.keys().isdisjoint(self._selected)
        self.follow(self._changed)
        self.sheets.remind_of_new_labels()
        if not self.size:
            return
        pool, seed, whole = self._settings.pool, self._settings.seed, self._shown.whole
        # A variable that is added must not cost the others their pool.
        gold = bool(scan.gold.names) if whole.codebook.named else whole.settings.data.gold
        method = digest(pool.reducer, pool.selector, seed, gold)
        typed = self.sheet.codes()
        outdated = method != self._saved.get("method") or len(self._selected) > self.size or gone
        if self._selected and outdated and not self._settings.codes and self._untouched():
            self.sheet.write(self.sheet.read()[:0])
            self._selected, typed = {}, typed[:0]
            self.size = pool.size if self._saved.pop("grown to", 0) else self.size
            self._saved.pop("chosen", None)
        for key, row in typed.iterrows():  # rows that a person added, or a sheet from elsewhere
            self._selected.setdefault(str(key), {"id": row.id, "text": row.text})
        lost = [] if self.sheet.path.exists() else list(self._selected.values())
        new = self._choose(scan, self.size - len(self._selected))
        self._selected |= {item_key(entry["text"]): entry for entry in new}
        if lost or new:
            self.sheet.add(pd.DataFrame(map(self._as_row, [*lost, *new]), dtype="str"))
        changed = [self._follow_gold(scan, sheet) for sheet in self.sheet.variables]
        if new:
            embedder = self._coordinator.fits[self._views[0].name].fitter.embedder_name
            chosen = {"reducer": pool.reducer, "selector": pool.selector, "seed": seed}
            chosen = self._saved.get("chosen", {}) | chosen | {"embedder": embedder}
            self._save(method=method, chosen=chosen)
        elif any(changed) or len(self._selected) != len(read_json(self._path).get("texts", ())):
            self._save(method=method)
        for sheet in self.sheet.variables:
            if outdated_codes := sheet.describe_outdated():
                note(f"{outdated_codes} They still serve as examples. {HOW_TO_CONFIRM}")

    def grow(self, scan: CorpusScan, wanted: Wanted) -> None:
        """Add texts to the selected pool. Those in other sheets stay there, to be scored."""
        from poliprompt.annotation.growing import more_texts

        elsewhere = self.watched()
        candidates = self._candidates(scan, elsewhere)
        if len(candidates) < wanted.count:  # too few rows with gold are left
            candidates = self._as_entries(scan, scan.sample.drawn, elsewhere)
        if not candidates:
            raise InputError(f"No text is left to add to {self.sheet.path}.")
        pools = {view.name: self._coded_now(view) for view in self._views}
        texts = [entry["text"] for entry in candidates]
        chosen = more_texts(self._coordinator, wanted, pools, [*self.texts.values()], texts)
        new = [candidates[at] for at in chosen]
        self._selected |= {item_key(entry["text"]): entry for entry in new}
        self.sheet.add(pd.DataFrame(map(self._as_row, new), dtype="str"))
        how = self._saved.get("chosen") or self._settings.pool.model_dump(
            include={"reducer", "selector"}
        )
        added = [*how.get("added", ()), asdict(wanted) | {"count": len(new)}]
        size = len(self._selected) + self._saved.get("merged", 0)
        self._save(**{"grown to": size, "chosen": how | {"added": added}})

    def _coded_now(self, view: Study) -> Pool:
        if view.settings.pool.path:
            return self._from_file(view)
        return pool_from_codes(self.sheet.variable(view.name).codes(), self.texts)

    def _as_row(self, entry: Mapping[str, Any]) -> dict[str, str]:
        codes = {view.name or "label": entry.get(gold_key(view.name), "") for view in self._views}
        return {"id": entry["id"], "text": entry["text"], **codes}

    def _untouched(self) -> bool:
        """Whether the sheet holds only what `select` wrote."""
        table, sheets = self.sheet.read_whole(), self.sheet.variables
        entries = [self._selected.get(key) for key in table.index]
        written = [entry and self._as_row(entry) for entry in entries]
        as_written = all(
            table[one.column].tolist() == [row and row[one.column] for row in written]
            for one in sheets
        )
        whole = len(table) in (0, len(self._selected))
        return whole and as_written and not self.sheet.worked_on().any()

    def _choose(self, scan: CorpusScan, count: int) -> list[dict[str, Any]]:
        if count <= 0:
            return []
        if scan.gold.names and not scan.gold_sample.drawn:
            note("data.gold holds no value, so the pool is chosen among all rows.")
        development = self.sheets.existing().get("dev")
        kept_apart = development.read().index if development else ()
        candidates = self._candidates(scan, {*self._selected, *kept_apart})
        candidates = candidates or self._candidates(scan, self._selected)
        texts = [entry["text"] for entry in candidates]
        chosen = self._coordinator.select(texts, count, self.texts.values())
        return [candidates[at] for at in chosen]

    def _candidates(self, scan: CorpusScan, taken: Collection[str]) -> list[dict[str, Any]]:
        whole = scan.whole_gold_sample.drawn
        drawn = whole if len(whole) >= self.size else scan.gold_sample.drawn or scan.sample.drawn
        return self._as_entries(scan, drawn, taken)

    @staticmethod
    def _as_entries(
        scan: CorpusScan, drawn: Mapping[str, Drawn], taken: Collection[str]
    ) -> list[dict[str, Any]]:
        return [
            {"id": one.id, "text": one.text} | {gold_key(name): code for name, code in gold.items()}
            for key, one in drawn.items()
            if key not in taken
            and (any((gold := scan.gold.cells(one.gold, one.text)).values()) or not one.gold)
        ]

    def _follow_gold(self, scan: CorpusScan, sheet: Sheet) -> bool:
        """Write the gold values that differ from the sheet's, in cells that nobody has typed in."""
        name, changed = sheet.task.name, {}
        for key, cell in sheet.read().label.items() if name in scan.gold.names else ():
            entry = self._selected.get(key, {})
            gold = scan.gold.cells(scan.present.get(key, []), entry.get("text", ""))[name]
            # A variable that was once the `task` has that one's gold values.
            written = entry.get(gold_key(name), cell and entry.get(gold_key("")))
            if gold and gold != cell == written and entry:
                changed[key] = entry[gold_key(name)] = gold
        if changed:
            sheet.set("label", changed, source=PROGRAM)
        return bool(changed)

    def coded(self) -> Pool:
        """The pool with its codes. Raises `Incomplete` while some are missing."""
        return self.all_coded([self._shown])[self._shown.name]

    def all_coded(self, needed: Sequence[Study] = ()) -> dict[str, Pool]:
        """By variable. Raises `Incomplete` while any of those `needed`, or of all, awaits codes."""
        pools, awaited = self._read()
        names = [view.name for view in needed or self._views]
        if awaited := {name: awaited[name] for name in names if name in awaited}:
            raise Uncoded(self.sheet, awaited)
        return pools

    def coded_so_far(self, selected: bool) -> dict[str, Pool]:
        """Those of the variables that await no codes. Until the pool is `selected`, some do."""
        with suppress(Incomplete):
            return {
                n: pool for n, pool in self._read()[0].items() if selected or n not in self._needed
            }
        return {}

    def _read(self) -> tuple[dict[str, Pool], dict[str, pd.DataFrame]]:
        """By variable: the pools that are ready, and the rows that the others wait for."""
        moves = self._changed.moves.get("pool", {})  # an estimate has not followed them
        texts = self.texts | {key: next(iter(new.values())) for key, new in moves.items()}
        pools, awaited = {}, {}
        for view in self._views:
            if view.settings.pool.path:
                pools[view.name] = self._from_file(view)
            elif not self.size:
                pools[view.name] = Pool()
            elif len(blank := self._blank(view, codes := self.sheet.variable(view.name).codes())):
                awaited[view.name] = blank
            else:
                pools[view.name] = pool_from_codes(codes, texts)
        return pools, awaited

    def _blank(self, view: Study, codes: pd.DataFrame) -> pd.DataFrame:
        if view.name not in self._needed:
            return codes[:0]
        learns = not view.name or self._coordinator.fits[view.name].models.fits_on_pool
        if codes.skipped.all() and self._selected and learns:
            about = f" for {view.name}" if view.name else ""
            advice = "Raise pool.size."
            for parent, labels in view.task.when.items():
                advice = how_to_add(view.codebook[parent], labels[0], view.settings)
            raise InputError(f"{self.sheet.path} holds no text to learn from{about}. {advice}")
        return codes[~codes.skipped & (codes.label == "")]

    def _from_file(self, view: Study) -> Pool:
        if view.name not in self._in_files:
            table = coded_table(view.settings, view.task)
            if ties := int(table.tied.sum()):
                note(tie_note(ties, view.task))
            self._in_files[view.name] = pool_of(table, view.settings, view.task)
        return self._in_files[view.name]


def gold_key(variable: str) -> str:
    """Where a selected text keeps the gold value that was written into the variable's column."""
    return f"gold of {variable}" if variable else "gold"
