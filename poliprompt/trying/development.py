"""The development set: coded texts that are in no pool and no audit, kept in `dev.csv`."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice

import pandas as pd

from poliprompt.coding.audit_codes import human_codes, with_conditions
from poliprompt.coding.listing import with_optional_rows
from poliprompt.data.sheets import Sheet
from poliprompt.files import read_json
from poliprompt.pool.sample import Drawn
from poliprompt.runs import Run
from poliprompt.runs.corpus_scan import CorpusScan
from poliprompt.runs.sheets import RunSheets
from poliprompt.tasks.codebook import NOT_APPLICABLE
from poliprompt.tasks.item import is_among, item_key

DEFAULT_SIZE = 150
MOST_TAKEN = 2 / 3  # of the texts that could be, so that some are left to score the last codebook
FEW = 10  # texts, for a try without codes


def development_sheet(run: Run) -> Sheet:
    return Sheet(run.folder.development, run.variables[0].task)


def development_codes(run: Run, gold: pd.DataFrame) -> pd.DataFrame:
    """For each key and variable of `gold`: a person's code, else the gold value, or ""."""
    return _decided(run, gold).replace(NOT_APPLICABLE, "")


def awaiting_codes(run: Run, gold: pd.DataFrame) -> pd.DataFrame:
    """For each key and variable: whether it has no code, and is neither skipped nor ruled out."""
    return _decided(run, gold) == ""


def _decided(run: Run, gold: pd.DataFrame) -> pd.DataFrame:
    sheet = development_sheet(run)
    codes = human_codes(sheet, gold.index.to_series(), gold)
    for view in sheet.variables:
        skipped = view.codes().query("skipped and applies").index
        codes.loc[codes.index.isin(skipped), view.task.name] = NOT_APPLICABLE
    return codes


class DevelopmentSet:
    """`learnt` has the keys of the texts whose codes a model learns from."""

    def __init__(self, run: Run, scan: CorpusScan, learnt: Collection[str]) -> None:
        self._run, self._scan, self._learnt = run, scan, learnt
        self.sheet = development_sheet(run)
        self._drawn = scan.sample.drawn | scan.gold_sample.drawn | scan.whole_gold_sample.drawn
        audited = (row["key"] for row in read_json(run.folder.audit_design).get("rows", ()))
        views = (RunSheets(view.settings, view.task, writes=False) for view in run.whole.variables)
        sheets = {sheet.path: sheet for own in views for sheet in own.existing().values()}
        blind = (sheet for path, sheet in sheets.items() if path.stem in ("pool", "audit"))
        self._taken = {*audited, *(key for sheet in blind for key in sheet.read().index)}

    def _is_free(self, key: str, text: str) -> bool:
        return key not in self._taken and not is_among(text, self._learnt)

    def _free(self, drawn: Mapping[str, Drawn]) -> list[str]:
        return [key for key, one in drawn.items() if self._is_free(key, one.text)]

    def draw(self, size: int | None, variables: Sequence[str]) -> None:
        """Write the sheet, or grow it to `size`. Texts with gold values come first."""
        scan, held = self._scan, list(dict.fromkeys(self.sheet.read().index))
        golden = self._free(scan.whole_gold_sample.drawn | scan.gold_sample.drawn)
        golden = golden if {*variables} & {*scan.gold.names} else []
        known = (self.gold(held) != "").any(axis=None) or self.sheet.worked_on().any()
        if golden and not known:  # gold values have come since it was drawn
            held = []
        free = list(dict.fromkeys([*held, *(golden or self._free(scan.sample.drawn))]))
        size = size or len(held) or min(DEFAULT_SIZE, round(MOST_TAKEN * len(free)))
        new = [self._drawn[key] for key in free[len(held) : size]]
        rows = pd.DataFrame([(one.id, one.text) for one in new], None, ["id", "text"], "str")
        gold = with_conditions(self.gold(free[: max(size, len(held))]), self._run.codebook)
        with self.sheet.locked():
            table = self.sheet.read_whole()
            self.sheet.write_whole(
                with_optional_rows(table if held else table[:0], rows, gold != "")
            )

    def gold(self, keys: Sequence[str]) -> pd.DataFrame:
        """The codes that need no typing: those given to check a plan, and else gold values."""
        scan = self._scan
        values = (
            scan.present.get(key) or (self._drawn[key].gold if key in self._drawn else [])
            for key in keys
        )
        index, columns = pd.Index(keys, dtype="str"), list(self._run.codebook)
        gold = pd.DataFrame([scan.gold.labels(one) for one in values], index, columns, "str")
        check = Sheet(self._run.folder.check, self.sheet.task, writes=False)
        return human_codes(check, index.to_series(), gold).replace(NOT_APPLICABLE, "")

    def texts(self, size: int | None) -> pd.DataFrame:
        """The sheet's first texts that can be scored, by key: `id`, `text` and `language`."""
        rows = {}
        for key, row in self.sheet.decisions().reindex(self.sheet.read().index).iterrows():
            one = self._drawn.get(str(key)) or Drawn(0, row.id, row.text, None)
            if item_key(one.text) == key and self._is_free(str(key), one.text):
                rows[str(key)] = one  # a cell may hold only a text's start
        return _table(rows)[:size]

    def few_others(self) -> pd.DataFrame:
        """No one is to code these, so seeing the models' labels sways no code."""
        drawn, held = self._scan.sample.drawn, set(self.sheet.read().index)
        free = [key for key in self._free(drawn) if key not in held]
        unlearnt = (key for key in drawn if key not in self._learnt)
        return _table({key: drawn[key] for key in islice(free or unlearnt, FEW)})


def _table(rows: Mapping[str, Drawn]) -> pd.DataFrame:
    cells = [(one.id, one.text, one.language or "") for one in rows.values()]
    return pd.DataFrame(cells, pd.Index(list(rows), dtype="str"), ["id", "text", "language"], "str")
