"""A paragraph for a paper's methods section, from what the run recorded."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from poliprompt.coding.coders import Coders
from poliprompt.display import dollars
from poliprompt.reporting.evaluation_result import Evaluation
from poliprompt.reporting.report.human_codes import (
    describe_coding,
    describe_correction,
    describe_pool,
    describe_selection,
    describe_validation,
)
from poliprompt.reporting.report.models import and_list, is_routed, models
from poliprompt.runs.manifest import Manifest, usd_of
from poliprompt.runs.paired_texts import describe_scale
from poliprompt.settings import DataSettings
from poliprompt.stats.estimates import Finding
from poliprompt.tasks.codebook import NOT_APPLICABLE
from poliprompt.tasks.task import Task

MOST_LABELS = 30
MOST_QUOTED_WORDS = 120  # of instructions
_OUTCOMES = {
    "consensus": "the voters' consensus decided {}",
    "voter": "one voter decided {}",
    "judge": "the judge decided {}",
    "human": "people coded {}",
    "unresolved": "{} stayed unresolved",
    "failed": "{} failed",
    "pending": "{} are still pending",
    "empty": "{} had no text",
    NOT_APPLICABLE: "it did not apply to {}",
}
_JOINT = (
    "A chat model answered in one request all the variables that it was to decide for a text, and "
    "any examples served them all. Agreement was decided for each variable, and a judge was asked "
    "only about those that were left unsettled."
)
_SCALE = (
    "The scores come from a Bradley-Terry model with ties, and with a prior that was fitted to the "
    "texts' embeddings and lengths."
)
_ROUTED = {"voter": "one voter or the router's weighing of split votes decided {}"}


class Told(NamedTuple):
    """What is said of one variable, apart from the sentences that all variables share."""

    manifest: Manifest
    rows: int
    coding: list[str]
    models: list[str]
    results: list[str]


def told_of(
    manifest: Manifest,
    table: pd.DataFrame,
    evaluation: Evaluation | None,
    coders: Mapping[str, Coders],
    tuning: Sequence[str] = (),
    shares: Finding | None = None,
) -> Told:
    """`coders` is by the codes that they gave: `pool`, `audit` or `gold`.

    `shares` are the corrected ones, if the audit gives any.
    """
    task, rows = Task(**manifest.task), table.source.value_counts()
    wording = _OUTCOMES | (_ROUTED if is_routed(manifest) else {})
    outcomes = [said.format(f"{rows[name]:,}") for name, said in wording.items() if name in rows]
    results = [f"Of all {manifest.item}s, {and_list(outcomes)}."]
    if shortened := table.shortened.sum():
        results.append(f"A model read only a part of {shortened:,} of them, for their length.")
    if not evaluation:
        results.append("The labels have not been validated against human codes.")
    for scored in filter(None, [evaluation, evaluation and evaluation.gold]):
        results += describe_validation(task, scored, coders.get(scored.codes))
    if shares:
        results.append(describe_correction(shares, manifest.item))
    unasked = table.model_source.isin(["pending", "empty", NOT_APPLICABLE]).all()
    asked = ["No model has voted yet."] if unasked else list(models(manifest, table))
    return Told(manifest, len(table), [*describe_coding(manifest, coders), *tuning], asked, results)


def methods(told: Told, scale: Mapping[str, Any] | None = None) -> str:
    """For a run of one task. With a `scale`, its items were pairs."""
    manifest, task = told.manifest, Task(**told.manifest.task)
    ours = [
        *describe_pool(manifest),
        *told.coding,
        *told.models,
        *told.results,
    ]
    if scale:
        ours += [*describe_scale(scale), _SCALE]
    return _paragraph(
        f"{_opening(told)}, asking “{task.question}” and assigning {_labels(task)}.",
        *task.kind.sampling(),
        *_instructions(task),
        *_texts(manifest),
        *ours,
        *_cost([manifest]),
    )


def codebook_methods(variables: Mapping[str, Told], names: Sequence[str]) -> str:
    """A paragraph on what the codebook's variables, which are `names`, share; then one on each."""
    first, manifests = next(iter(variables.values())), [one.manifest for one in variables.values()]
    shared = [one for one in manifests if _uses_the_sheet(one)]
    joint = names[1:] and any(not voter.local for one in manifests for voter in one.voters.values())
    paragraphs = [
        _paragraph(
            f"{_opening(first)}, on the variable{'s' * bool(names[1:])} {and_list(names)}.",
            *_texts(first.manifest),
            *(describe_selection(shared[0]) if shared else ()),
            *[_JOINT] * bool(joint),
            *_cost(
                manifests, "" if len(variables) == len(names) else f" of {and_list([*variables])}"
            ),
        )
    ]
    for name, told in variables.items():
        manifest, task = told.manifest, Task(**told.manifest.task)
        alike = next(other for other, one in variables.items() if one.models == told.models)
        coded = f"{manifest.pool.size:,} of the pool's texts had a code for it."
        paragraphs.append(
            _paragraph(
                f"For {name}, we asked “{task.question}” and assigned {_labels(task)}.",
                *_instructions(task),
                *_conditions(task),
                *([coded] if manifest in shared else describe_pool(manifest)),
                *told.coding,
                *(told.models if alike == name else [f"The models were used as for {alike}."]),
                *told.results,
            )
        )
    return "\n\n".join(paragraphs)


def _paragraph(*sentences: str) -> str:
    return " ".join(dict.fromkeys(sentences))


def _opening(told: Told) -> str:
    manifest = told.manifest
    return (
        f"We labelled {told.rows:,} {manifest.item}s with PoliPrompt "
        f"{manifest.versions['poliprompt']} (seed {manifest.settings['seed']}; "
        f"run of {manifest.written[:10]})"
    )


def _cost(manifests: Sequence[Manifest], of: str = "") -> Iterator[str]:
    if usd := usd_of(manifests):
        pilot = ", not counting the pilot's other trials" * manifests[0].planned
        labels = f"the labels{of}" if of else "these labels"
        yield f"The requests behind {labels} cost {dollars(usd)}{pilot}."


def _uses_the_sheet(manifest: Manifest) -> bool:
    return bool(manifest.pool.size) and "path" not in manifest.settings["pool"]


def _conditions(task: Task) -> Iterator[str]:
    if met := [f"{other} was {' or '.join(labels)}" for other, labels in task.when.items()]:
        yield f"It was decided only for the texts whose {and_list(met)}, by their final labels."


def _labels(task: Task) -> str:
    if len(task.labels) > MOST_LABELS:
        return f"{task.kind.assigns} {len(task.labels)} labels, which the run's manifest lists"
    meanings = {name: " ".join(meaning.split()) for name, meaning in task.definitions.items()}
    names = [name + f" (“{said}”)" * bool(said) for name, said in meanings.items()]
    return f"{task.kind.assigns} {and_list(names)}" if names else task.kind.assigns


def _instructions(task: Task) -> Iterator[str]:
    if len(words := task.instructions.split()) > MOST_QUOTED_WORDS:
        yield f"The codebook had {len(words):,} words of instructions, which the manifest holds."
    elif words:
        yield f"The codebook's instructions read: “{' '.join(words)}”"


def _texts(manifest: Manifest) -> Iterator[str]:
    data = DataSettings.parse(manifest.settings["data"])
    if len(data.text) > 1:
        whole = "document" if data.in_units else "text"
        yield f"Each {whole} was made of the columns {and_list(data.text)}."
    if data.within:
        yield f"Texts were compared only with others of the same {data.within}."
    if data.in_units:
        yield f"Each text was one {data.unit} of a document."
    if shown := [*data.context, *[f"the {data.unit}s before and after it"] * data.in_units]:
        yield f"With each text, coders and any chat models were shown {and_list(shown)}."
