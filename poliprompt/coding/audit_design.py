"""The audit's design: which rows were drawn, from which rows, and with what probabilities."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from poliprompt.errors import InputError
from poliprompt.files import read_json
from poliprompt.runs.finished_run import FinishedRun
from poliprompt.runs.tuning import Tuning
from poliprompt.settings import DataSettings
from poliprompt.stats.sampling import draw_audit

Design = dict[str, Any]


def draw(
    table: pd.DataFrame,
    labelled: FinishedRun,
    size: int,
    stratify: bool,
    before: Design,
    restratify: bool = False,
) -> tuple[pd.DataFrame, Design]:
    """Rows of `table`, with their `probability` and `stratum`, and the design to keep.

    Lots are drawn on the ids, which outlast a change of the texts. Version 0.2 drew them on the
    texts. Once those change, such a sample grows by new lots among the other rows. With
    `restratify`, strata that another variable gave are replaced by this one's. Texts that the
    codebook was tuned on are never drawn.
    """
    seed, frame = before.get("seed", labelled.seed), _frame(table.key)
    earlier = drawn_rows(before, table, labelled.data)
    lots = before.get("lots", "texts") if before else "ids"
    if lots == "others" or (lots == "texts" and earlier is not None and before["frame"] != frame):
        simple = earlier is not None and not stratify and not before["stratified"]
        lots = "others" if simple else "ids"
    audited = [row["key"] for row in before.get("rows", ())]
    free = ~table.key.isin(Tuning.of(labelled.run).keys_in(table).difference(audited))
    if not free.any():
        raise InputError("The codebook was tuned on every text, so none is left to audit.")
    strata_of = labelled.task.name if stratify else ""
    same_strata = not restratify or strata_of == before.get("variable", "")
    if (
        earlier is not None
        and (size, stratify) == (len(earlier), before["stratified"])
        and same_strata
    ):
        strata_of = before.get("variable", "")
        drawn = table.loc[earlier.index].join(earlier[["probability", "stratum"]])
    elif earlier is not None and lots == "others":
        drawn = _grown(table, free, earlier.index, size, seed)
    else:
        by_id = labelled.data.id and lots == "ids"
        named = table.id if by_id else _units(table, labelled.data)
        drawn = _by_lot(table[free], named[free], size, stratify, seed)
        # The development set is a random draw too, so the other rows stand for it.
        strata = (table.model_label if stratify else table.key.str[:0]).fillna("")
        drawn["probability"] *= drawn.stratum.map(free.groupby(strata).mean())
    drawn["unit"] = _units(table[table.key.isin(drawn.key)], labelled.data)
    design = {"seed": seed, "stratified": stratify, "frame": frame, "lots": lots}
    design |= {"variable": strata_of} if strata_of else {}
    design["ids"] = _ids_frame(table) if labelled.data.id else ""
    design["rows"] = drawn[["unit", "key", "probability", "stratum"]].to_dict("records")
    return drawn, design


def _by_lot(
    table: pd.DataFrame, named: pd.Series, size: int, stratify: bool, seed: int
) -> pd.DataFrame:
    names = pd.Index(named)
    strata = (table.model_label if stratify else table.key.str[:0]).fillna("").set_axis(names)
    chances = draw_audit(names, size, strata if stratify else None, seed)
    places = pd.Series(np.flatnonzero(found := names.isin(chances.index)), names[found])
    places = places[chances.index].to_numpy()
    return table.iloc[places].assign(
        probability=chances.to_numpy(), stratum=strata.iloc[places].to_numpy()
    )


def _grown(
    table: pd.DataFrame, free: pd.Series, drawn: pd.Index, size: int, seed: int
) -> pd.DataFrame:
    others = table[free].drop(drawn, errors="ignore")
    more = _by_lot(others, others.id, size, False, seed).index if len(others) else ()
    rows = table.loc[[*drawn, *more][:size]]
    return rows.assign(probability=len(rows) / len(table), stratum="")


def current_sample(
    design: Design, table: pd.DataFrame, data: DataSettings, listed: Iterable[str]
) -> pd.DataFrame | None:
    """The drawn rows, with their `id` and `key`. None if the audit must be brought up to date.

    `listed` are the keys in its sheet.
    """
    if (drawn := drawn_rows(design, table, data)) is None:
        return None
    drawn = drawn.join(table[["id", "key"]])
    known = drawn.key.isin([*listed, *(row["key"] for row in design["rows"])])
    return drawn if known.all() else None


def require_sample(
    labelled: FinishedRun, table: pd.DataFrame, listed: Iterable[str]
) -> pd.DataFrame:
    """The same, for whatever rests on the audit."""
    if not (design := read_json(labelled.folder.audit_design)):
        raise InputError("No audit is drawn, so there are no blind codes: poliprompt audit RUN")
    if (drawn := current_sample(design, table, labelled.data, listed)) is None:
        raise InputError(
            "The data changed since the audit was drawn, so it no longer speaks for all rows. "
            "Bring it up to date, which keeps your codes: poliprompt audit RUN"
        )
    return drawn


def drawn_rows(design: Design, table: pd.DataFrame, data: DataSettings) -> pd.DataFrame | None:
    """The design's rows by their place in `table`. None if it was drawn from other rows."""
    if not design:
        return None
    drawn, frame = pd.DataFrame(design["rows"]), _frame(table.key)
    if design["frame"] == frame:
        names, wanted = _units(table[table.key.isin(drawn.key)], data), drawn.unit
    elif data.id:
        wanted = drawn.unit.str.partition(":")[2]
        names = table.id[table.id.isin(wanted) & (table.key != "")]
        if "ids" in design:
            same_rows = design["ids"] == _ids_frame(table)
        else:  # version 0.2 kept only their number
            as_many = design["frame"].partition(":")[0] == frame.partition(":")[0]
            same_rows = as_many and not table.key[names.index].isin(drawn.key).all()
        if not same_rows:
            return None
    else:
        return None
    names = names.drop_duplicates()
    places = pd.Series(names.index, names).reindex(wanted)
    return None if places.isna().any() else drawn.drop(columns="key").set_axis(places.to_numpy())


def _units(table: pd.DataFrame, data: DataSettings) -> pd.Series:
    """A name for each row that sorting the data does not change."""
    own = table.id if data.id else table.groupby("key", sort=False).cumcount()
    return table.key + ":" + own.astype("str")


def _frame(keys: pd.Series) -> str:
    """Differs if the rows hold other texts, whatever their order."""
    blocks = ("".join(keys[at : at + 50_000].tolist()) for at in range(0, len(keys), 50_000))
    hashes = np.frombuffer(b"".join(map(bytes.fromhex, blocks)), ">u8")
    return f"{len(hashes) // 2}:{hashes.sum():x}"


def _ids_frame(table: pd.DataFrame) -> str:
    """Differs if other ids have a text, whatever their order."""
    ids = table.id[table.key != ""].to_numpy(object)
    return f"{len(ids)}:{pd.util.hash_array(ids, categorize=False).sum():x}"
