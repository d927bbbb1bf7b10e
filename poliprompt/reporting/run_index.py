"""A run as a table of articles for an index, and what a spike in it is about."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from poliprompt.annotation.settings import MethodSettings
from poliprompt.display import Part, Shown, by_row, dollars
from poliprompt.errors import Incomplete, InputError, PoliPromptError
from poliprompt.progress import each_note_once, note
from poliprompt.reporting.index_audit import with_audit, without_places
from poliprompt.reporting.index_base import with_kept_base
from poliprompt.runs.annotator import Annotator
from poliprompt.runs.finished_run import FinishedRun, RunLike, as_run
from poliprompt.runs.stored_labels import MEMORISED
from poliprompt.stats.articles import (
    PERIODS,
    memorised_rows,
    read_series,
    refuse_pending,
    to_periods,
)
from poliprompt.stats.columns import listed
from poliprompt.stats.news_index import NewsIndex
from poliprompt.tables import find_column
from poliprompt.tasks.codebook import NOT_APPLICABLE
from poliprompt.tasks.task import Task

AROUND = 3  # periods on each side of a spike
ARTICLES = 100  # the most that are read in a period
OTHER = "another topic"


@dataclass(frozen=True, repr=False)
class Spike(Shown):
    """By period: the `index`, the articles `counted` in it, those `read`, and topics' shares."""

    index: NewsIndex
    period: str
    table: pd.DataFrame
    usd: float | None

    def to_dict(self) -> dict[str, Any]:
        spike = {"period": self.period, "usd": self.usd, "table": by_row(self.table)}
        return self.index.to_dict() | {"spike": spike}

    def parts(self) -> list[Part]:
        return [
            *self.index.parts(),
            f"Around {self.period}, the share of the counted articles that relate to each topic, "
            f"in zero-shot labels of a random sample. This cost {dollars(self.usd)}.",
            self.table,
        ]


@each_note_once()
def index_run(
    run: RunLike, variable: str | None = None, rebase: bool = False, **options: Any
) -> NewsIndex:
    """`index` with the same options. `value` names a column of the labels, or else of the data.

    Of a codebook, `value` and `category` may name variables. `variable` is the one whose columns,
    such as `label`, are meant. A coded audit adds the corrected index. The run keeps the last base
    period for its later indices, until there is another `base`, or `rebase` takes all periods.
    """
    labelled = _main_variable(run, variable, options)
    options = _for_task(options, labelled.task)
    return _index(labelled, _articles(labelled, options)[0], rebase, options)


def _index(
    labelled: FinishedRun, frame: pd.DataFrame, rebase: bool, options: dict[str, Any]
) -> NewsIndex:
    uncorrected = ""
    try:
        frame, options = with_audit(labelled, frame, options)
    except PoliPromptError as cause:
        uncorrected = str(cause)
    result = with_kept_base(labelled.folder, frame, rebase, options)
    return replace(result, uncorrected=uncorrected or result.uncorrected)


def _main_variable(run: RunLike, variable: str | None, options: dict[str, Any]) -> FinishedRun:
    run, first = as_run(run), listed(options.get("value", "label"))[0]
    run.refuse_pairs("index")
    return FinishedRun(run, variable or (first if first in run.codebook else None))


@each_note_once()
def explain_spike(
    run: RunLike,
    spike: str,
    topics: Sequence[str],
    model: Any = None,
    variable: str | None = None,
    rebase: bool = False,
    **options: Any,
) -> Spike:
    """The index, and how far each topic accounts for it around the period `spike`.

    The `model` is by default the run's first LLM. It spends from the run's budget.
    """
    labelled = _main_variable(run, variable, options)
    topics = [topic for topic in listed(topics) if topic != OTHER]
    if not topics:
        raise InputError("Name the topics that may explain the spike, such as --topic tariffs.")
    task = Task("Which of these topics does the article relate to?", [*topics, OTHER], "multi")
    annotator = _annotator(labelled, task, model)
    options = _for_task(options, labelled.task)
    frame, keys = _articles(labelled, options)
    result = _index(labelled, frame, rebase, options)
    period, value = options.get("period", "month"), listed(options.get("value", "label"))[:1]
    table = result.table.set_index("period")[["index"]]
    try:
        centre = pd.Period(spike, PERIODS[period])
        table.index.get_loc(centre)
    except (ValueError, KeyError):
        first, last = table.index[[0, -1]]
        raise InputError(f"{spike!r} is not a period of the index: {first} to {last}.") from None
    table = table.loc[centre - AROUND : centre + AROUND]
    when = to_periods(frame[options.get("date", "date")], period, options.get("day_first"))
    tone = options.get("tone", False)
    values = read_series(frame, value, options.get("positive"), (), None, tone)["index"]
    counted = (pd.notna(values) if tone else values >= 0.5) & ~memorised_rows(frame)
    when = when[when.isin(table.index) & counted]
    sample = when[keys[when.index].sort_values().index].groupby(when).head(ARTICLES)
    answers = annotator.annotate(labelled.texts(sample.index))
    if answers.summary.sources["pending"]:
        raise Incomplete("The topics are not complete. The answers so far are kept.")
    held = answers.labels.label.dropna().map(task.kind.names_in)
    related = pd.DataFrame(
        {t: [t in names for names in held] for t in task.labels[:-1]}, held.index
    )
    counts = {"counted": when.value_counts(), "read": sample[held.index].value_counts()}
    table = table.assign(**{n: c.reindex(table.index, fill_value=0) for n, c in counts.items()})
    table = table.join(related.groupby(sample[held.index]).mean().add_prefix("topic: "))
    return Spike(result, str(centre), table, answers.summary.usd)


def _annotator(labelled: FinishedRun, task: Task, model: Any) -> Annotator:
    settings = labelled.run.settings
    if model is None:
        llms = [] if settings.replay else labelled.run.annotator.coordinator.llms
        if not llms:
            raise InputError("This run has no LLM to read the topics. Name one with --model.")
        model = llms[0].settings
    named = [
        voter for voter in (*settings.voters, settings.judge) if voter and voter.model == model
    ]
    if isinstance(model, str):
        # The run file knows a named model's address and price, and where its key is.
        model = named[0] if named else {"model": model, "folder": settings.voters[0].folder}
    shared = settings.model_dump(include={"budget_usd", "costs", "concurrency", "output", "seed"})
    shared |= {"planned_in": settings.planned_in, "total_budget_usd": settings.total_budget_usd}
    own = {"voters": [model], "judge": None, "pool": 0, "rules": False}
    return Annotator.of(task, MethodSettings.parse(shared | own))


def _articles(labelled: FinishedRun, options: dict[str, Any]) -> tuple[pd.DataFrame, pd.Series]:
    """The columns that the options name, and each row's key."""
    held = labelled.data_columns
    values, category = listed(options.get("value", "label")), options.get("category")
    variables = [
        name for name in dict.fromkeys([*values, category]) if name in labelled.run.codebook
    ]
    own = [name for name in values if name in labelled.columns and name not in variables]
    if category in labelled.columns and not find_column(category, held):
        own.append(category)
    places = [options.get("date", "date"), options.get("outlet"), options.get("country"), category]
    places += [options.get("audited"), options.get("probability")]
    extra = [n for n in dict.fromkeys([*places, *values]) if n and n not in (*own, *variables)]
    table = _labels(labelled, own, extra)
    tables = {name: _labels(FinishedRun(labelled.run, name), ["label"]) for name in variables}
    columns = {name: (table, name) for name in own} | {n: (tables[n], "label") for n in variables}
    found = {name: table[f"extra:{name}"] for name in extra}
    for name, (labels, column) in columns.items():
        found[name] = labels[column]
        if name in values and not options.get("tone"):
            found[name] = _counting_all(labels, column, options.get("positive"))
    if columns:
        found[MEMORISED] = np.any([one[MEMORISED] for one in (table, *tables.values())], axis=0)
    return pd.DataFrame(found), table.key


def _labels(labelled: FinishedRun, own: list[str], extra: Sequence[str] = ()) -> pd.DataFrame:
    details = ["source", "model_source", "model_label", "seen", MEMORISED]
    table = labelled.table(list(dict.fromkeys([*own, *details])), extra)
    refuse_pending(table[["model_source"]])
    for name in {"label", "model_label", *labelled.voters}.intersection(table):
        table[name] = without_places(table[name], labelled.task.kind)
    settings = labelled.manifest.settings
    if "label" in own and ("path" in settings["pool"] or settings["human"]) and table.seen.any():
        # The user's own codes may cover a few years only, which would then be measured otherwise.
        table["label"] = table.label.mask(table.seen, table.model_label)
        table["source"] = table.source.mask(table.seen, table.model_source)
        note(f"{table.seen.sum():,} coded rows count with the models' labels, as all others do.")
    return table


def _counting_all(labels: pd.DataFrame, column: str, positive: object) -> pd.Series:
    """A share is of all articles, so one that `when` rules out counts as not having the label."""
    values, ruled_out = labels[column], labels.source == NOT_APPLICABLE
    if not ruled_out.any():
        return values
    absent = "no" if positive is None else NOT_APPLICABLE
    return values.mask(ruled_out, absent if values.dtype == "str" else values.dtype.type(0))


def _for_task(options: dict[str, Any], task: Task) -> dict[str, Any]:
    """An ordinal task's labels are the steps of its tone."""
    first = listed(options.get("value", "label"))[0]
    if (
        options.get("tone") is True
        and task.kind.level == "ordinal"
        and (first.endswith("label") or first == task.name)
    ):
        return options | {"tone": list(task.labels)}
    return options
