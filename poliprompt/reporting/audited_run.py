"""A run's model labels, its audit's codes and its data, on the same rows, for estimates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import pandas as pd

from poliprompt.coding.audit import blind_codes
from poliprompt.data.corpus import extra_columns
from poliprompt.errors import InputError
from poliprompt.runs import Run
from poliprompt.runs.finished_run import FinishedRun
from poliprompt.stats.articles import refuse_pending
from poliprompt.stats.label_columns import LabelNames
from poliprompt.stats.label_sets import as_groups
from poliprompt.stats.measures import Measure
from poliprompt.tables import find_column
from poliprompt.tasks.codebook import NOT_APPLICABLE, Codebook
from poliprompt.tasks.task import Task

DOCUMENT = "each document"  # the column that clusters the units of a run that has them


class LabelSource:
    """Where an estimate's labels and codes come from: the run's models, and its audit."""

    def table(self, labelled: FinishedRun, extra: Sequence[str]) -> pd.DataFrame:
        return labelled.table(["model_label", "model_source"], extra, gold=True)

    def codes(self, labelled: FinishedRun, table: pd.DataFrame) -> pd.DataFrame:
        """For some rows of the table: `code`, `probability` and `stratum`."""
        return blind_codes(labelled, table, ruled_out=True)


OWN_LABELS = LabelSource()


@dataclass(frozen=True)
class AuditedRun:
    """For the rows with a text."""

    measures: Mapping[str, Measure]
    data: pd.DataFrame
    probability: pd.Series  # of the rows that are coded for all these variables

    @classmethod
    def read(
        cls,
        run: Run,
        variables: Iterable[str],
        columns: Sequence[str] = (),
        tables: Mapping[str, pd.DataFrame] | None = None,
        grouped: bool = False,
        source: LabelSource = OWN_LABELS,
    ) -> "AuditedRun":
        """With the variables on which these depend. `tables` are those that the caller has."""
        measures, codes, data = {}, [], None
        names = list(variables)
        for name in names:
            if name in measures:
                continue
            names += run.codebook[name].when
            labelled = FinishedRun(run.whole, name)
            extra = columns if data is None else ()
            if (table := (tables or {}).get(name)) is None:
                table = source.table(labelled, extra)
            refuse_pending(table)
            codes.append(source.codes(labelled, table))
            table = table[table.key != ""]
            measures[name] = measure_of(labelled.task, table.model_label, codes[-1].code, grouped)
            if data is None:
                data = extra_columns(table, columns)
                if "document" in table and table.document.nunique() > 1:
                    data[DOCUMENT] = table.document
        return cls(measures, data, _shared_probability(codes))

    def clusters(self, chosen: str | None) -> str | None:
        return chosen or (DOCUMENT if DOCUMENT in self.data else None)


def measure_of(
    task: Task, predicted: pd.Series, codes: pd.Series, grouped: bool = False
) -> Measure:
    """Numbers, or the groups that each label is in. The categories declare the empty groups."""
    kind = task.kind
    codes = codes[codes != NOT_APPLICABLE] if task.when else codes
    pair = [predicted, codes.reindex(predicted.index)]
    if kind.numeric and not grouped:
        return Measure(task.name, [kind.typed(side) for side in pair], None, task.when, task.range)
    seen = pd.concat(pair).dropna().unique()
    held = as_groups(seen, kind) if kind.groups else {one: one for one in seen}
    declared = pd.CategoricalDtype(list(dict.fromkeys([*kind.groups, *sorted(held.values())])))
    guess, truth = (side.map(held).rename(None) for side in pair)
    return Measure(task.name, [guess.astype(declared), truth], when=task.when)


def codebook_names(codebook: Codebook, first: str | None) -> LabelNames:
    """What names mean, before any row is read."""
    nothing = pd.Series([], dtype="str")
    measures = {name: measure_of(task, nothing, nothing) for name, task in codebook.items()}
    return LabelNames(measures, first)


def variables_and_columns(
    run: Run, names: LabelNames, used: Iterable[str], any_name: bool
) -> tuple[list[str], list[str]]:
    """What must be read for an estimate that uses these names.

    With `any_name`, a task's rating or a variable with a scale may go by one name of any kind.
    """
    labelled = FinishedRun(run, names.first or next(iter(names.measures)))
    held = labelled.data_columns
    gold = [column for one in run.whole.variables for column in one.settings.data.gold]
    ours = [f"{name}_{end}" for name in names.measures for end in ("source", "confidence", "model")]
    spare = any_name and any(m.scale or (m.range and not m.name) for m in names.measures.values())
    variables, columns = [], []
    for name in dict.fromkeys(used):
        if find_column(name, held) and not find_column(name, gold):
            columns.append(name)
            if name not in names.every:
                continue
        if found := names.beside(name, None):
            variables.append(found.measure.name)
        elif name in (*ours, *labelled.columns) or (find_column(name, gold) and not spare):
            raise InputError(
                f"{name!r} holds gold values or follows from the model's answers, so it cannot be "
                "a regressor or a group. Name a variable or a label: their errors are corrected."
            )
        elif spare and (name in gold or not get_close_matches(name, held, cutoff=0.8)):
            spare = False
        else:
            raise names.unknown(name, held)
    return variables, columns


def _shared_probability(codes: list[pd.DataFrame]) -> pd.Series:
    """Rows that were skipped for one variable are taken to be like the rest of their stratum."""
    first = codes[0]
    shared = first[pd.concat([one.code for one in codes], axis=1).notna().all(axis=1)[first.index]]
    kept = shared.stratum.value_counts() / first.stratum.value_counts()
    return shared.probability * shared.stratum.map(kept)
