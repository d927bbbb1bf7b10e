"""The report's facts, gathered and rendered. Its size does not grow with the corpus."""

import base64
import hashlib
import html
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from poliprompt.coding.coders import coders_of
from poliprompt.coding.doubts import doubt_columns, ranked, reason_columns, showable
from poliprompt.data.for_users import in_words
from poliprompt.display import Part, Shown, count, dollars, number
from poliprompt.errors import InputError, PoliPromptError
from poliprompt.files import write_text
from poliprompt.progress import each_note_once
from poliprompt.reporting.evaluation import evaluated
from poliprompt.reporting.evaluation_result import SENSITIVITY, Evaluation
from poliprompt.reporting.inference import shares
from poliprompt.reporting.redaction import Pathless, shared_manifest
from poliprompt.reporting.report.flow import flow
from poliprompt.reporting.report.methods import codebook_methods, methods, told_of
from poliprompt.reporting.report.text_map import colours, map_rows, with_points
from poliprompt.runs.finished_run import (
    FinishedRun,
    RunLike,
    as_run,
    finished_variables,
    rows_where,
)
from poliprompt.runs.manifest import usd_of
from poliprompt.runs.text_results import text_results
from poliprompt.runs.tuning import Tuning
from poliprompt.stats.estimates import Finding
from poliprompt.stats.label_sets import group_counts
from poliprompt.tasks.codebook import NOT_APPLICABLE
from poliprompt.tasks.item import body_of, context_of

FOLDER = Path(__file__).parent
MOST_LABELS = 30
MOST_DOUBTS, FEWEST_DOUBTS = 300, 50  # on the page, and for each variable
SEARCHED_CHARACTERS = 20_000  # of each text, which bounds the page's size
SCALE_ENDS = 5  # texts that are shown from each end of a scale
AXIS_ENDS = (0.04, 0.08, 0.2, 0.4, 0.6, 0.8, 1.0)  # each has whole percentages at its quarters


@dataclass(frozen=True, repr=False)
class Report(Shown):
    path: Path
    methods: str

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"bytes": self.path.stat().st_size}

    def parts(self) -> list[Part]:
        return [f"Wrote {self.path}. Open it in a browser. It quotes some of your texts."]

    def _repr_html_(self) -> str:
        page = html.escape(self.path.read_text(encoding="utf-8"))
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


@each_note_once()
def report(
    run: RunLike,
    path: str | Path | None = None,
    with_map: bool = True,
    variable: str | None = None,
) -> Report:
    """Write the report, by default to `<output>/report.html`. It has all variables, or one."""
    run = as_run(run).narrowed(variable)
    variables, target = finished_variables(run), Path(path or run.folder.report)
    variables[0].check_target(target)
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"End the report's name in .html, unlike {target}.")
    most_doubts = max(MOST_DOUBTS // len(variables), FEWEST_DOUBTS)
    facts = {one.task.name: _facts(one, with_map, most_doubts) for one in variables}
    told = {name: own["told"] for name, own in facts.items()}
    scale = (results := text_results(run)).facts()
    prose = methods(told[""], scale) if "" in told else codebook_methods(told, list(run.codebook))
    page = _render(
        list(facts.values()),
        scale_ends=results.ends(SCALE_ENDS),
        methods=prose.split("\n\n"),
        usd=usd_of([one.manifest for one in variables]),
        replay=run.settings.replay,
        alone=len(variables) == 1,
    )
    write_text(target, page)
    return Report(target, prose)


def _facts(labelled: FinishedRun, with_map: bool, most_doubts: int) -> dict[str, Any]:
    """What the page shows of one variable."""
    table = labelled.table(doubt_columns(labelled), gold=True, texts=True)
    if table.empty:
        raise InputError(f"{labelled.data.path} holds no rows.")
    try:
        evaluation, unscored = evaluated(labelled, table), ""
    except PoliPromptError as cause:
        evaluation, unscored = None, _said(cause, labelled)
    open_rows = showable(table, labelled)
    doubts = ranked(open_rows, labelled)
    # Some of each kind, so that thousands of one cannot hide the others.
    turns = doubts.groupby("urgency").cumcount().to_numpy().argsort(kind="stable")
    listed = doubts.iloc[sorted(turns[:most_doubts])]
    mapped = map_rows(
        rows_where(open_rows, (open_rows.source != NOT_APPLICABLE) & with_map), labelled
    )
    items = labelled.texts([*listed.index, *mapped.index])
    texts = items.map(body_of)
    classes, corrected, uncorrected = _classes(table, labelled)
    longest = classes.filter(["share", "high"]).max(axis=None)
    points = with_points(mapped.assign(text=texts.reindex(mapped.index)), labelled)
    styles, legend = colours(points, labelled.task)
    points, listed = (
        in_words(rows, items, labelled.task, labelled.voters) for rows in (points, listed)
    )
    pathless = Pathless(labelled)  # the page may be shared, and its methods will be published
    told = shared_manifest(labelled.manifest, pathless, False)
    votes = table.rename(columns=dict(zip(labelled.voters, told.columns, strict=True)))
    tuning = Tuning.of(labelled.run).method(labelled.task.name)
    return {
        "told": told_of(told, votes, evaluation, coders_of(labelled), tuning, corrected),
        "task": labelled.task,
        "manifest": labelled.manifest,
        "voters": labelled.voters,
        "pathless": pathless,
        "rows": len(table),
        "sources": table.source.value_counts(),
        "labelled_rows": table.label.count(),
        "classes": classes,
        "uncorrected": uncorrected,
        "axis": next((end for end in AXIS_ENDS if end >= longest), 1.0),
        "names": labelled.task.kind.score_names,
        "flow": flow(table, labelled),
        "evaluation": evaluation,
        "unscored": unscored,
        "audited": labelled.folder.audit_design.exists(),
        "confusion": evaluation and _confusion(evaluation, list(classes.index)),
        "points": points.assign(style=styles),
        "legend": legend,
        "doubts": listed.select_dtypes("str")
        .fillna("")
        .join(pd.DataFrame({"text": texts, "context": items.map(context_of)}))
        .to_dict("records"),
        "doubt_count": len(doubts),
        "reasons": reason_columns(labelled),
    }


def _said(cause: PoliPromptError, labelled: FinishedRun) -> str:
    """The page may be shared, so it names no folder."""
    return str(cause).replace(f"{labelled.output}{os.sep}", "")


def _classes(
    table: pd.DataFrame, labelled: FinishedRun
) -> tuple[pd.DataFrame, Finding | None, str]:
    """The commonest labels' `rows`, `share` and estimates; the audit's finding, or why none."""
    found = table.label.value_counts()
    classes = pd.DataFrame({"rows": group_counts(found, labelled.task.kind)}, dtype=int)
    classes = classes[classes.index.isin(classes.rows.nlargest(MOST_LABELS).index)]
    classes["share"] = classes.rows / max(found.sum(), 1)
    try:
        finding = shares(labelled, table, classes.index)
    except PoliPromptError as cause:
        return classes, None, _said(cause, labelled) * labelled.folder.audit_design.exists()
    return classes.join(finding.corrected).assign(naive=finding.naive.estimate), finding, ""


def _confusion(evaluation: Evaluation, labels: list[str]) -> dict[str, pd.DataFrame]:
    counts = evaluation.scores.confusion
    if counts.index.isin(labels).any():
        counts = counts.reindex(labels, fill_value=0)
    shades = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    columns = labels if set(labels) <= set(counts) else list(counts)
    return {"counts": counts[columns], "shades": shades[columns]}


def _render(variables: list[dict[str, Any]], **shared: Any) -> str:
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters |= {
        "count": count,
        "dollars": dollars,
        "number": number,
        "title": lambda name: name[:1].upper() + name[1:],
        "percent": "{:.1%}".format,
    }
    style, script = ((FOLDER / name).read_text("utf-8") for name in ("page.css", "page.js"))
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    shared |= {"searched": SEARCHED_CHARACTERS, "sensitivity": SENSITIVITY}
    parts = [jinja.get_template("variable.html").render(own | shared) for own in variables]
    return jinja.get_template("page.html").render(
        variables[0] | shared,
        variables=variables,
        parts=parts,
        style=style,
        script=script,
        script_hash=allowed,
    )
