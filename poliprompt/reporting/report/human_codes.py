"""The sentences of a methods section on human codes: the pool, its coders, the validation."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from poliprompt.coding.coders import Coders
from poliprompt.data.sheets.wording import wording_of
from poliprompt.display import counted, number
from poliprompt.model_names import ModelName
from poliprompt.reporting.evaluation_result import Evaluation
from poliprompt.reporting.report.models import and_list
from poliprompt.runs.manifest import Manifest
from poliprompt.stats.estimates import Finding
from poliprompt.tasks.codebook import NOT_APPLICABLE
from poliprompt.tasks.task import Task


def _additions(added: list[dict[str, Any]], size: int, item: str) -> str:
    parts = [
        f"{one['count']:,} {item}s that a classifier found likely to be “{one['label']}”"
        if one["label"]
        else f"{one['count']:,} {item}s chosen to lower a classifier's uncertainty"
        for one in added
    ]
    return f"We then added {and_list(parts)}, which gave {size:,} {item}s in all."


def describe_selection(manifest: Manifest) -> Iterator[str]:
    size = manifest.pool.selected or manifest.pool.size
    added, item = (manifest.pool.chosen or {}).get("added", []), manifest.item
    pool = f"pool of {size:,} {item}s" if not added else f"first pool of {item}s"
    if not manifest.pool.size:
        trained = any(
            ModelName.of(one.model).family == "trained" for one in manifest.voters.values()
        )
        yield "No pool of examples was coded." if trained else "No coded examples were used."
        return
    if not (chosen := manifest.pool.chosen):
        yield f"We supplied a {pool}, with their codes."
    elif chosen["selector"] == "random":
        yield f"A {pool} was drawn at random, and coded."
    else:
        reduced = f", reduced by {chosen['reducer'].upper()}" * (chosen["reducer"] != "none")
        source = f" from {chosen['embedder']}" if chosen.get("embedder") else ""
        yield (
            f"A {pool} was chosen by k-means clustering of embeddings{source}{reduced}, and coded."
        )
    if added:
        yield _additions(added, size, item)


def describe_pool(manifest: Manifest) -> Iterator[str]:
    """For a pool that serves one variable: also what became of the texts that were selected."""
    yield from describe_selection(manifest)
    size, selected, items = manifest.pool.size, manifest.pool.selected, f"{manifest.item}s"
    if 0 < size < selected:
        left_out = counted(selected - size, "were", "was")
        yield f"Of these, {left_out} left out, and {size:,} had a code."
    elif 0 < selected < size:
        yield f"With those that we added by hand, {size:,} {items} had a code."


def describe_coding(manifest: Manifest, coders: Mapping[str, Coders]) -> Iterator[str]:
    if not manifest.pool.size:
        return
    codes = "gold" if "gold" in coders and "pool" not in coders else "pool"  # gold fills a pool
    yield _coders(coders.get(codes), codes, manifest.item)
    now = wording_of(Task(**manifest.task)).items()
    books = [
        book
        for name in manifest.codebooks
        if name.endswith("pool")
        for book in manifest.codebooks[name]
    ]
    if earlier := sum(book["codes"] for book in books if any(book[k] != part for k, part in now)):
        yield f"{earlier:,} of its codes were given under an earlier version of the codebook."


def _coders(coders: Coders | None, codes: str, item: str) -> str:
    if not coders:
        return f"Each {item} had one {codes} code, so intercoder agreement was not measured."
    gave = f"{coders.people} coders gave the {codes} codes"
    if coders.alpha is None:
        return f"{gave}; their agreement could not be measured."
    return (
        f"{gave}; on the {coders.shared:,} {item}s that two or more coded, Krippendorff's alpha "
        f"({coders.level}) was {number(coders.alpha)}."
    )


def describe_correction(shares: Finding, item: str) -> str:
    return (
        "The labels' shares were corrected for the models' errors by prediction-powered inference, "
        f"from a random audit of {shares.audited:,} {item}s that people coded; their 95% intervals "
        "include the audit's sampling."
    )


def describe_validation(task: Task, evaluation: Evaluation, coders: Coders | None) -> Iterator[str]:
    scores, item = evaluation.scores, task.kind.item

    def stated(key: str, name: str) -> str:
        low, high = scores.intervals[key]
        interval = f" (95% interval {number(low)} to {number(high)})" * pd.notna(low)
        return f"{name} {number(scores.metrics[key])}{interval}"

    codes = {
        "gold": f"{item}s with a gold label in the data",
        "audit": f"randomly drawn, blindly coded {item}s, weighted by the sampling design",
    }
    yield (
        f"On {scores.n:,} {codes[evaluation.codes]}, none of which a model had learned from, "
        f"{task.kind.scored} reached "
        f"{and_list([stated(*score) for score in task.kind.score_names.items()])}."
    )
    if scores.missing:
        ruled_out = evaluation.counts.get(NOT_APPLICABLE)
        why = f", {ruled_out:,} of them because its condition was not met" if ruled_out else ""
        yield f"Another {scores.missing:,} coded {item}s got no label from the models{why}."
    if coders or evaluation.codes == "audit":
        yield _coders(coders, evaluation.codes, item)
    if tested := evaluation.agreement and evaluation.agreement.alt_test:
        yield (
            "In the alternative annotator test (Calderon, Reichart and Dror 2025) against "
            f"{len(tested.coders)} coders, with epsilon {tested.epsilon:g}, the models "
            f"{'passed' if tested.passed else 'did not pass'}: their winning rate was "
            f"{number(tested.winning_rate)}, and their advantage probability "
            f"{number(tested.advantage_probability)}."
        )
