"""A run's shares, means, differences and regressions, corrected by its audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from poliprompt.errors import InputError
from poliprompt.progress import each_note_once, note
from poliprompt.reporting.audited_run import (
    OWN_LABELS,
    AuditedRun,
    LabelSource,
    codebook_names,
    variables_and_columns,
)
from poliprompt.reporting.inference_results import Inference, Inferences
from poliprompt.runs import Run
from poliprompt.runs.finished_run import FinishedRun, RunLike, as_run, refuse_own_file
from poliprompt.stats.audited_rows import When
from poliprompt.stats.columns import listed
from poliprompt.stats.estimate_plot import check_plot_name
from poliprompt.stats.estimate_table import check_table_name
from poliprompt.stats.estimates import Finding, check_margin
from poliprompt.stats.formulas import outcome_names, regressor_names, sides
from poliprompt.stats.inference import named
from poliprompt.stats.label_columns import LabelColumn, LabelNames
from poliprompt.stats.regression import regression
from poliprompt.stats.shares import Shares


@each_note_once()
def infer(
    run: RunLike,
    label: str | Sequence[str] | None = None,
    *,
    variable: str | None = None,
    by: str | None = None,
    reference: str | None = None,
    formula: str | Sequence[str] | None = None,
    model: Literal["linear", "logistic"] = "linear",
    fixed_effects: str | Sequence[str] = (),
    cluster: str | None = None,
    mean_by: str | Sequence[str] = (),
    scale: Mapping[str, float] | None = None,
    when: When | None = None,
    margin: float | None = None,
    out: str | Path | Sequence[str | Path] = (),
    plot: str | Path | None = None,
    title: str | None = None,
    names: Mapping[str, str] | None = None,
) -> Any:
    """Each label's share or a rating's mean; those in the groups `by`; or regressions.

    A list of labels is merged. Each `formula`, and the arguments after it, are those of `regress`.
    `margin` asks how many more audited rows would bring the intervals to plus or minus that.
    `out` and `plot` save a table and a figure, with the `title` and `names` of `table`.
    Several formulas or variables give a mapping of results.
    """
    (run := as_run(run)).refuse_pairs("infer")
    wanted = Estimand(
        label, variable, by, reference, formula, model, fixed_effects, cluster, mean_by, scale, when
    )
    check_margin(margin)
    tables = checked_targets(run, out, plot)
    found = wanted.of(run)
    each = {name: replace(one, margin=margin) for name, one in found.items()}
    several = Inferences(each, "models" if formula else "variables")
    result: Inference | Inferences = several if len(each) > 1 else next(iter(each.values()))
    if tables or plot:
        table = result.table(title=title, names=names)
        for path in tables:
            table.write(path)
        if plot:
            table.plot(plot)
    return replace(result, written=[str(path) for path in [*tables, plot] if path])


def checked_targets(
    run: Run, out: str | Path | Sequence[str | Path], plot: str | Path | None
) -> list[str | Path]:
    """The tables' names. Each name tells a format, and replaces no file of the run."""
    tables = [out] if isinstance(out, str | Path) else list(out or ())
    check_plot_name(plot)
    for path in tables:
        check_table_name(path)
    for path in filter(None, [*tables, plot]):
        refuse_own_file(run, path)
    return tables


@dataclass(frozen=True)
class Estimand:
    """What to estimate, in the arguments of `infer`."""

    label: str | Sequence[str] | None = None
    variable: str | None = None
    by: str | None = None
    reference: str | None = None
    formula: str | Sequence[str] | None = None
    model: Literal["linear", "logistic"] = "linear"
    fixed_effects: str | Sequence[str] = ()
    cluster: str | None = None
    mean_by: str | Sequence[str] = ()
    scale: Mapping[str, float] | None = None
    when: When | None = None

    def __post_init__(self) -> None:
        if self.formula and (self.by or self.label):
            raise InputError(
                "A formula names its own label and columns: leave out --by and --label."
            )
        if not self.formula and (self.fixed_effects or self.mean_by or self.model != "linear"):
            raise InputError('These options need a regression, such as --formula "LABEL ~ party".')
        if self.reference and not self.by:
            raise InputError("--reference is one of the groups of --by.")

    def of(self, run: Run, source: LabelSource = OWN_LABELS) -> dict[str, Inference]:
        """By formula, or else by variable."""
        first = run.codebook.pick(self.variable).name if self.variable else run.name or None
        known, when = codebook_names(run.codebook, first).scaled(self.scale), self.when or {}
        if not self.formula:
            grouping = (self.by, self.reference, self.cluster)
            return _shares(run, source, known, self.label, *grouping, when)
        options = {"fixed_effects": listed(self.fixed_effects), "mean_by": listed(self.mean_by)}
        formulas, fit = listed(self.formula), {"model": self.model, "when": when}
        return _regressions(run, source, known, formulas, self.cluster, {**options, **fit})


def _read(
    run: Run,
    source: LabelSource,
    known: LabelNames,
    variables: Sequence[str],
    used: Sequence[str | None],
    when: When,
    any_name: bool = False,
) -> tuple[AuditedRun, LabelNames]:
    more, columns = variables_and_columns(run, known, filter(None, used), any_name)
    scaled = [name for name, one in known.measures.items() if one.scale]
    conditions = [known.variable(name).name for name in when]
    if not (needed := [*variables, *more, *scaled]):
        raise InputError(
            "The formula names no label, only columns of the data, so there is nothing to correct."
        )
    read = AuditedRun.read(run, [*needed, *conditions], columns, source=source)
    measures = {n: replace(one, scale=known.measures[n].scale) for n, one in read.measures.items()}
    return read, LabelNames(measures, known.first if known.first in measures else None)


def _regressions(
    run: Run,
    source: LabelSource,
    known: LabelNames,
    formulas: list[str],
    cluster: str | None,
    options: dict[str, Any],
) -> dict[str, Inference]:
    found = {}
    for formula in formulas:
        left, right = sides(formula)
        explaining = [*regressor_names(right), *options["fixed_effects"]]
        outcome = known.merged(left)
        variables = [outcome.measure.name] if outcome else [""] * ("" in known.measures)
        # A label's name may be a column's too.
        explained = [left] * (left in known.every) if outcome else outcome_names(left)
        used = [*explained, *explaining, *options["mean_by"], cluster]
        read, names = _read(run, source, known, variables, used, options["when"], any_name=True)
        clusters = cluster if options["mean_by"] else read.clusters(cluster)
        finding = regression(
            formula, read.data, names, read.probability, cluster=clusters, **options
        )
        found[formula] = Inference(finding)
    return found


def _shares(
    run: Run,
    source: LabelSource,
    known: LabelNames,
    label: str | Sequence[str] | None,
    by: str | None,
    reference: str | None,
    cluster: str | None,
    when: When,
) -> dict[str, Inference]:
    """For one variable, or else for each that is not among the groups and conditions."""
    if label:
        variables = [known.outcome(label, strict=True).measure.name]
    elif scaled := [name for name, one in known.measures.items() if one.scale]:
        variables = scaled
    else:
        grouping = known.find(by) if by else None
        taken = [*when, *([grouping.measure.name] if grouping else [])]
        others = [name for name in known.measures if name not in taken]
        variables = [known.first] if known.first else others or list(known.measures)
    found = {}
    for name in variables:
        read, names = _read(run, source, known, [name], [by, cluster], when)
        measure, groups = names.measures[name], run.codebook[name].kind.groups
        if label:
            outcomes = named(LabelColumn(measure, known.outcome(label).labels))
        elif measure.scale or measure.range:
            outcomes = named(LabelColumn(measure))
        else:
            outcomes = {one: LabelColumn(measure, [one]) for one in groups or measure.labels}
        clusters = read.data.get(read.clusters(cluster))
        column = read.data.get(by, by)
        try:
            each = Shares(names, outcomes, read.probability, column, clusters, when, prefixed=True)
            levels = each.levels()
            found[name] = (
                Inference(each.differences(reference), levels) if by else Inference(levels)
            )
        except InputError as cause:
            # A variable that applies to few rows must not hold up the others.
            if not measure.when or len(variables) == 1 or (name == variables[-1] and not found):
                raise
            note(f"There is no estimate for {name}. {cause}")
    return found


def shares(labelled: FinishedRun, table: pd.DataFrame, labels: Sequence[str]) -> Finding:
    """Of the kind's groups, from a `table` that is already read."""
    name = labelled.task.name
    read = AuditedRun.read(labelled.run, [name], tables={name: table}, grouped=True)
    outcomes = {label: LabelColumn(read.measures[name], [label]) for label in labels}
    clusters = read.data.get(read.clusters(None))
    return Shares(LabelNames(read.measures), outcomes, read.probability, cluster=clusters).levels()
