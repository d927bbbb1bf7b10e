"""The human labels of a pilot: the pool, and a random sample beside it in `check.csv`."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import pandas as pd

from poliprompt.annotation.fitted import Pool
from poliprompt.data.sheets import SKIP, Sheet
from poliprompt.data.sheets.columns import column_of
from poliprompt.display import counted
from poliprompt.errors import Incomplete
from poliprompt.runs import Run
from poliprompt.runs.corpus_scan import CorpusScan
from poliprompt.runs.pool import RunPool
from poliprompt.runs.pool_codes import Uncoded
from poliprompt.runs.tuning import Tuning
from poliprompt.tasks.item import is_among


class Checks(NamedTuple):
    """One variable's random rows."""

    coded: Pool
    applying: float  # the share of them that `when` does not rule out


def human_labels(
    views: Sequence[Run], pool: RunPool, scan: CorpusScan, total: int
) -> tuple[Mapping[str, Pool], dict[str, Checks]]:
    """All variables' pools, and the checks of the `views`. Both sheets are written before any wait.

    No check is a text that a trained model has learnt from, or that the codebook was tried on.
    """
    waiting, pools = [], {}
    try:
        pools = pool.all_coded()
    except Uncoded as uncoded:
        waiting.append(uncoded.request)
    taken = {*pool.texts} if pool.size else set[str]()
    wanted = max(total - len(taken or {key for one in pools.values() for key in one.codes}), 0)
    own = (pools.get(view.name, Pool()) for view in views if view.settings.pool.path)
    taken.update(*(one.codes for one in own))
    seen = frozenset[str]().union(*(view.fitting.models.trained_on for view in views))
    whole = scan.sample.drawn | scan.gold_sample.drawn  # a cell may hold only a text's start
    taken.update(seen, (key for key, one in whole.items() if is_among(one.text, seen)))
    rows = pd.DataFrame({"key": list(whole), "id": [one.id for one in whole.values()]})
    taken.update(Tuning.of(views[0]).keys_in(rows))
    sheet = Sheet(views[0].folder.check, views[0].task)
    _draw(sheet, scan, taken, wanted, [view.name for view in views])
    tables, missing = {}, {}
    for view in views:
        codes = sheet.variable(view.name).codes().drop(index=list(taken), errors="ignore")
        done = (codes.label != "").sum() + codes.skipped.sum()
        tables[view.name], missing[column_of(view.name)] = codes, min(wanted, len(codes)) - done
    if columns := [column for column, count in missing.items() if count > 0]:
        to_code = counted(max(missing.values()), "random texts")
        waiting.append(
            f"To check the plans against, code {to_code} in "
            f"{sheet.path}: fill in its {' and '.join(columns)} column{'s' * (len(columns) > 1)} "
            f"({SKIP!r} leaves a text out), or use: poliprompt label RUN"
        )
    if waiting:
        raise Incomplete("\n".join([*waiting, "Then: poliprompt plan RUN"]))
    checks = {}
    for name, codes in tables.items():
        sheet.variable(name).require_current(codes.index)
        pool.sheets.sheet(pool.sheets.pool).variable(name).require_current(pools[name].codes)
        done = codes[codes.label != ""]
        texts = [whole[key].text if key in whole else text for key, text in done.text.items()]
        applying = float(codes.applies.ne(False).mean()) if len(codes) else 1.0
        checks[name] = Checks(Pool.of(dict(zip(texts, done.label, strict=True))), applying)
    return pools, checks


def _draw(
    sheet: Sheet, scan: CorpusScan, taken: Collection[str], wanted: int, names: Sequence[str]
) -> None:
    """Bring the sheet up to `wanted` rows outside the pool, with gold values if there are any."""
    held, codebook = set(sheet.read().index).difference(taken), sheet.codebook
    golden = [name for name in names if name in scan.gold.names]
    gold = {}
    for key, one in scan.gold_sample.drawn.items() if golden else ():
        labels = scan.gold.labels(one.gold)
        if key not in taken and all(
            labels[n] or codebook.applies(n, labels) is False for n in golden
        ):
            gold[key] = {column_of(name): label for name, label in labels.items()}
    drawn = (scan.gold_sample if gold else scan.sample).drawn
    new = (key for key in gold or drawn if key not in taken and key not in held)
    keys = islice(new, max(wanted - len(held), 0))
    rows = [{"id": drawn[key].id, "text": drawn[key].text, **gold.get(key, {})} for key in keys]
    columns = ["id", "text", *map(column_of, codebook)]
    sheet.add(pd.DataFrame(rows, columns=columns, dtype="str").fillna(""))
