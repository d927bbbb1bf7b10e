"""A run's audit, as the columns by which `index` corrects its series."""

from typing import Any

import pandas as pd

from poliprompt.coding.audit import blind_codes
from poliprompt.runs.finished_run import FinishedRun
from poliprompt.stats.columns import listed
from poliprompt.stats.label_sets import as_groups
from poliprompt.tasks.codebook import NOT_APPLICABLE
from poliprompt.tasks.kind import Kind

_COLUMNS = {
    "predicted": "the models' labels",
    "audited": "the audit's codes",
    "probability": "the audit's probabilities",
}


def with_audit(
    labelled: FinishedRun, frame: pd.DataFrame, options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Both as they are, unless an audit is drawn and the first value measures its variable."""
    task, value = labelled.task, listed(options.get("value", "label"))[0]
    measures = [task.name, "label", "model_label", *labelled.voters, *labelled.probabilities]
    if options.get("audited") or value not in measures or not labelled.folder.audit_design.exists():
        return frame, options
    table = labelled.table(["model_label", "model_source"], gold=True)
    drawn = blind_codes(labelled, table, ruled_out=True)
    # Where a person ruled the variable out, the models' own label still stands.
    ruled_out = (table.model_source == NOT_APPLICABLE) & table.model_label.isna()
    labels = [table.model_label.mask(ruled_out, NOT_APPLICABLE), drawn.code.reindex(table.index)]
    if value in labelled.voters:
        labels[0] = frame[value].mask(ruled_out, NOT_APPLICABLE)
    labels = [without_places(one, task.kind) for one in labels]
    if options.get("tone"):
        labels = [one.mask(one == NOT_APPLICABLE) for one in labels]
    elif options.get("positive") is None and value in labelled.probabilities:
        label = task.kind.probability_names[labelled.probabilities.index(value)]
        labels = [_as_yes_or_no(labelled, one, label) for one in labels]
    else:
        absent = "no" if options.get("positive") is None else NOT_APPLICABLE
        labels = [one.replace(NOT_APPLICABLE, absent) for one in labels]
        declared = [*task.kind.names, absent, *labels[0].dropna().unique()]
        labels[0] = labels[0].astype(pd.CategoricalDtype(list(dict.fromkeys(declared))))
    columns = zip(_COLUMNS.values(), [*labels, drawn.probability], strict=True)
    return frame.assign(**dict(columns)), options | _COLUMNS


def without_places(labels: pd.Series, kind: Kind) -> pd.Series:
    """An article counts by the labels of its passages, wherever they stand in it."""
    if not kind.in_text:
        return labels
    held = as_groups(set(labels.dropna()) - {NOT_APPLICABLE}, kind)
    return labels.map(held).astype("str").fillna(labels)


def _as_yes_or_no(labelled: FinishedRun, labels: pd.Series, wanted: str) -> pd.Series:
    holds = labelled.task.kind.names_in
    return labels.map({one: float(wanted in holds(one)) for one in labels.dropna().unique()})
