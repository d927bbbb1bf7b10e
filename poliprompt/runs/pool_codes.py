"""What each variable learns from: its codes in the pool's sheet, or in a table of its own."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import pandas as pd

from poliprompt.annotation.coordinator import Coordinator
from poliprompt.annotation.fitted import Pool
from poliprompt.data.codes import tie_note
from poliprompt.data.sheets import SKIP, Sheet
from poliprompt.display import counted
from poliprompt.errors import Incomplete, InputError, some
from poliprompt.progress import note
from poliprompt.runs.changed_texts import ChangedTexts
from poliprompt.runs.pool_file import coded_table, pool_of
from poliprompt.runs.pool_selection import PoolSelection
from poliprompt.runs.sheets import RunSheets
from poliprompt.runs.study import Study


class CodedPool:
    """One for all variables. It writes nothing.

    `sheet` and `coded` are those of the variable that `study` shows, or else of the first.
    """

    def __init__(self, study: Study, coordinator: Coordinator) -> None:
        self._views, self._coordinator = study.whole.variables, coordinator
        self._shown = study.variables[0]
        self._settings, self._task = self._shown.settings, self._shown.task
        self.sheets = RunSheets(self._settings, self._task, writes=False)
        self._selection, self._changed = PoolSelection(study.folder), ChangedTexts()
        self._in_files: dict[str, Pool] = {}
        pool = self._settings.pool
        in_sheet = [view.name for view in self._views if not view.settings.pool.path]
        used = [name for name in in_sheet if coordinator.fits[name].models.uses_pool]
        # The variables whose codes the run waits for.
        self._needed = used or (in_sheet if "size" in pool.model_fields_set else [])

    @property
    def size(self) -> int:
        """Coded texts that became one when the data changed are not made up for."""
        given = self._settings.pool.size
        wanted = max(given, self._selection.facts.get("grown to", 0))
        return max(wanted - self._selection.merged, 1) if self._needed and given else 0

    @property
    def sheet(self) -> Sheet:
        return self.sheets.sheet("pool")

    @property
    def texts(self) -> dict[str, str]:
        return self._selection.texts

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
                pools[view.name] = _pool_from_codes(codes, texts)
        return pools, awaited

    def _blank(self, view: Study, codes: pd.DataFrame) -> pd.DataFrame:
        if view.name not in self._needed:
            return codes[:0]
        learns = not view.name or self._coordinator.fits[view.name].models.fits_on_pool
        if codes.skipped.all() and self._selection.entries and learns and not view.task.when:
            about = f" for {view.name}" if view.name else ""
            raise InputError(
                f"{self.sheet.path} holds no text to learn from{about}. Raise pool.size."
            )
        return codes[~codes.skipped & (codes.label == "")]

    def _from_file(self, view: Study) -> Pool:
        if view.name not in self._in_files:
            table = coded_table(view.settings, view.task)
            if ties := int(table.tied.sum()):
                note(tie_note(ties, view.task))
            self._in_files[view.name] = pool_of(table, view.settings, view.task)
        return self._in_files[view.name]

    def _coded_now(self, view: Study) -> Pool:
        if view.settings.pool.path:
            return self._from_file(view)
        return _pool_from_codes(self.sheet.variable(view.name).codes(), self.texts)


class Uncoded(Incomplete):
    """`awaited` has, by variable, the rows of the sheet that lack its code."""

    def __init__(self, sheet: Sheet, awaited: Mapping[str, pd.DataFrame]) -> None:
        rows = pd.concat(awaited.values())
        total = sheet.codes()
        total = total if sheet.codebook.named else total[~total.skipped]
        tied = f" The coders are tied on ids {some(rows.id[rows.tied])}." * rows.tied.any().item()
        ids = rows.id.drop_duplicates()
        which = f" (ids {some(ids)})" * (len(ids) < len(total))
        columns = [_how_to_fill(sheet.variable(name), len(own)) for name, own in awaited.items()]
        fill = (
            "these columns:" + "".join(columns) + "\nType" if sheet.codebook.named else columns[0]
        )
        waiting, items = rows.index.nunique(), counted(len(total), f"{sheet.task.kind.item}s")
        self.request = (
            f"{waiting} of the {items} in {sheet.path} await{'s' * (waiting == 1)} your codes"
            f"{which}.{tied}\nFill in {fill} {SKIP!r} to leave a text out. Or use the coding page: "
            "poliprompt label RUN"
        )
        super().__init__(f"{self.request}\nThen: poliprompt run RUN")


def _how_to_fill(sheet: Sheet, blank: int) -> str:
    task = sheet.task
    labels = task.kind.expects or f"{some(task.labels, 12)}{task.kind.in_a_cell}"
    if not task.name:
        return f"its label column with {labels}, or"
    where = " and ".join(f"{other} is {' or '.join(one)}" for other, one in task.when.items())
    return f"\n  {task.name} ({blank} blank): {labels}" + f"; only where {where}" * bool(where)


def _pool_from_codes(codes: pd.DataFrame, whole_texts: Mapping[str, str]) -> Pool:
    coded = codes[codes.label != ""]
    return Pool.of(
        {whole_texts.get(str(key), row.text): row.label for key, row in coded.iterrows()}
    )
