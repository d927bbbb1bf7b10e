"""A run's `model_label`, scored against gold values or the audit's blind codes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from poliprompt.coding.audit import blind_codes
from poliprompt.coding.audit_codes import gold_values, with_conditions, with_those_above
from poliprompt.coding.doubts import contradicted, split_votes
from poliprompt.errors import InputError, PoliPromptError, some
from poliprompt.progress import each_note_once, note
from poliprompt.reporting.codebook_evaluation import CodebookEvaluation
from poliprompt.reporting.evaluation_result import UNLABELLED, Codes, Evaluation
from poliprompt.reporting.run_agreement import agreement_if_several
from poliprompt.runs.compared_runs import EARLIER, ComparedRun, common_labels
from poliprompt.runs.finished_run import (
    FinishedRun,
    RunLike,
    as_run,
    finished_variables,
    rows_where,
)
from poliprompt.runs.text_results import text_results
from poliprompt.runs.tuning import Tuning
from poliprompt.stats import scores as scoring
from poliprompt.stats.columns import listed
from poliprompt.stats.scorecard import Comparison
from poliprompt.stats.scores import Breakdown
from poliprompt.tasks.codebook import NOT_APPLICABLE


@each_note_once()
def evaluate_run(
    run: RunLike,
    by: str | Sequence[str] = (),
    against: "RunLike | None" = None,
    codes: Codes | None = None,
    variable: str | None = None,
) -> Evaluation | CodebookEvaluation:
    """Score a run, also `by` columns of its data, and `against` another run on the same rows.

    `against="earlier"` is this run file's last run before `relabel`. Runs whose labels were
    renamed, merged or split are compared in the labels that both have.
    By default the audit's `codes` lead, as a random sample, and any gold values are scored too.
    Of a codebook it scores each variable, or the one that is named.
    """
    run, earlier = as_run(run), against == EARLIER
    other = as_run(against) if against and not earlier else None
    variables, wanted = finished_variables(run, variable), listed(by)
    if always := {"voter", "source", "length"} & set(wanted):
        wanted = [name for name in wanted if name not in always - set(variables[0].data_columns)]

    def evaluate(labelled: FinishedRun) -> Evaluation:
        columns = ["model_label", "model_source", "seen", *labelled.probabilities, *labelled.voters]
        counterpart = labelled.task.name if other and len(other.variables) > 1 else None
        theirs = _compared(FinishedRun(other, counterpart)) if other else None
        if earlier and (labelled.folder.earlier_rows.exists() or not variables[1:]):
            theirs = ComparedRun.earlier(labelled.run)
        table = labelled.table(columns, wanted, gold=True)
        return evaluated(labelled, table, wanted, theirs, codes)

    if variable or run.name or not run.codebook.named:
        return evaluate(variables[0])
    return CodebookEvaluation.of(variables, evaluate)


def _compared(labelled: FinishedRun) -> ComparedRun:
    return ComparedRun.last(labelled.run, labelled.manifest)


def evaluated(
    labelled: FinishedRun,
    table: pd.DataFrame,
    by: Sequence[str] = (),
    against: ComparedRun | None = None,
    codes: Codes | None = None,
) -> Evaluation:
    tuned = table.key.isin(Tuning.of(labelled.run).keys_in(table)) & ~table.seen
    table = table.assign(seen=table.seen | tuned, tuned=tuned)
    has_gold = ((table.gold != "") & ~table.seen).any()
    audited = labelled.folder.audit_design.exists()
    try:
        coded = Coded(labelled, table, codes or ("audit" if audited else "gold"))
    except PoliPromptError as cause:
        if codes or not has_gold:
            raise
        note(f"Only the gold values are scored, and not the audit. {cause}")
        coded = Coded(labelled, table, "gold")
    result = replace(coded.evaluation(by), comparison=coded.against(against) if against else None)
    result = replace(result, agreement=agreement_if_several(labelled.run, codes))
    if has_gold and not codes and coded.codes == "audit":
        with suppress(InputError):  # none of their rows has a model's label
            return replace(result, gold=Coded(labelled, table, "gold").evaluation(by))
    return result


class Coded:
    """The rows of a table that can be scored: a person coded them, and no model saw that code."""

    def __init__(self, labelled: FinishedRun, table: pd.DataFrame, codes: Codes) -> None:
        self._labelled, self.codes = labelled, codes
        if codes == "audit":
            drawn = blind_codes(labelled, table)
            rows = table.loc[drawn.index].assign(gold=drawn.code)
            weights = 1 / drawn.probability
        else:
            rows, weights = _where_gold_applies(labelled, table), None
        self._results = text_results(labelled.run)
        rows = self._results.to_score(rows)
        coded = rows.gold != ""
        self._excluded, self._tuned = (int((coded & one).sum()) for one in (rows.seen, rows.tuned))
        self._rows = rows_where(rows, coded & ~rows.seen)
        self._weights = None if weights is None else weights.loc[self._rows.index]
        if self._rows.empty:
            raise InputError(
                "There are no human codes to score against, beyond those that the models learned "
                "from or were tried on. Name a column under data.gold, or code a sample: "
                "poliprompt audit RUN"
            )
        self._gold = self._rows.gold.astype("category")
        self._predicted = self._rows.model_label.astype("category")

    def _breakdown(self, predicted: pd.Series) -> Breakdown:
        labelled = self._labelled
        return Breakdown(predicted, self._gold, labelled.task, self._weights, labelled.seed)

    def evaluation(self, by: Sequence[str] = ()) -> Evaluation:
        rows, labelled = self._rows, self._labelled
        sources = rows.model_source.value_counts()
        causes = (*UNLABELLED, NOT_APPLICABLE) if labelled.task.when else UNLABELLED
        counts = {name: int(sources.get(name, 0)) for name in causes}
        if self._predicted.isna().all():
            raise InputError("No coded row has a model's label yet. First: poliprompt run RUN")
        voters = {name: self._breakdown(rows[name]).line() for name in labelled.voters}
        stated = rows[labelled.probabilities] if labelled.probabilities else None
        scores = scoring.evaluate(
            self._predicted, self._gold, labelled.task, stated,
            self._weights, seed=labelled.seed,
        )  # fmt: skip
        ours = self._breakdown(self._predicted)
        found = Evaluation(
            self.codes,
            scores,
            counts | {"excluded": self._excluded, "tuned": self._tuned},
            _table(voters, "voter"),
            ours.by(rows.model_source.rename("source")),
            ours.by(_quarters(rows.length).rename("characters, from")),
            self._sensitivity(ours),
            {name: ours.by(rows[f"extra:{name}"].rename(name)) for name in by},
        )
        return replace(found, scored=self._results.scored)

    def _sensitivity(self, ours: Breakdown) -> pd.DataFrame:
        rows, labelled = self._rows, self._labelled
        lines = {"all": ours.line()}
        if len(labelled.voters) > 1:
            doubts = {
                "without split votes": split_votes(rows, labelled),
                "without codes that all voters contradict": contradicted(rows, rows.gold, labelled),
            }
            lines |= {name: ours.line(without) for name, without in doubts.items()}
        return _table(lines, "rows")

    def against(self, other: ComparedRun) -> Comparison:
        labelled = self._labelled
        theirs = other.rows.drop_duplicates("key")
        theirs = self._rows[["key"]].merge(theirs, how="left").set_axis(self._rows.index)
        theirs["model_label"] = text_results(other.view).answers_to(
            self._results, theirs.model_label
        )
        if theirs.model_label.isna().all():
            raise InputError(f"{other.name} has labelled none of the coded texts.")
        tuned = theirs.key.isin(Tuning.of(other.view).keys_in(self._rows))
        gold = self._gold.mask(theirs.seen.eq(True) | tuned)
        task, a, b = labelled.task, self._predicted, theirs.model_label
        if common := common_labels(_compared(labelled), other):
            task, b = common.task, common.read(b, common.theirs)
            a, gold = common.read(a, common.ours), common.read(gold, common.ours)
            note(f"The runs are compared in the labels that both have: {some(task.labels, 12)}.")
        return scoring.compare(a, b, gold, task, self._weights, labelled.seed)


def _where_gold_applies(labelled: FinishedRun, table: pd.DataFrame) -> pd.DataFrame:
    """A gold value does not count where the gold of other variables rules this one out."""
    task, codebook = labelled.task, labelled.run.codebook
    if not task.when:
        return table
    gold = gold_values(labelled, table, with_those_above(task.name, codebook))
    kinds = gold.groupby(list(gold), sort=False).ngroup()
    applies = with_conditions(gold[~kinds.duplicated()], codebook)[task.name] != NOT_APPLICABLE
    return table[applies.to_numpy()[kinds]]


def _quarters(lengths: pd.Series) -> pd.Series:
    """The least length in each row's quarter."""
    least = lengths.quantile([0, 0.25, 0.5, 0.75], "lower").to_numpy()
    return pd.Series(least[least.searchsorted(lengths, "right") - 1], lengths.index)


def _table(lines: dict[str, dict[str, float]], title: str) -> pd.DataFrame:
    return pd.DataFrame(list(lines.values()), pd.Index(list(lines), name=title))
