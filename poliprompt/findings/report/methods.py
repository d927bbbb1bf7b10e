"""A paragraph for a paper's methods section, from what the run recorded."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from poliprompt.display import dollars
from poliprompt.findings.evaluation import Evaluation
from poliprompt.findings.labelled import Labelled
from poliprompt.measures.display import number
from poliprompt.voting.base import JUDGE
from poliprompt.voting.student import STUDENT

_OUTCOMES = {
    "consensus": "the voters' consensus decided {}",
    "voter": "one voter decided {}",
    "judge": "the judge decided {}",
    "human": "people coded {}",
    "unresolved": "{} stayed unresolved",
    "failed": "{} failed",
    "pending": "{} are still pending",
    "empty": "{} had no text",
}
_ROUTED = {"voter": "one voter or the router's weighing of split votes decided {}"}
_TYPES = {"single": "one of", "multi": "any of", "ordinal": "one step of the scale"}


def methods(labelled: Labelled, table: pd.DataFrame, evaluation: Evaluation | None) -> str:
    manifest, task = labelled.manifest, labelled.task
    labels = _and(task.labels) if len(task.labels) <= 12 else f"{len(task.labels)} labels"
    rows = table.source.value_counts()
    wording = _OUTCOMES | (_ROUTED if _policy(manifest) == "router" else {})
    outcomes = [said.format(f"{rows[name]:,}") for name, said in wording.items() if name in rows]
    sentences = [
        f"We labelled {len(table):,} texts with PoliPrompt {manifest['versions']['poliprompt']} "
        f"(seed {manifest['settings']['seed']}; run of {manifest['written'][:10]}), asking "
        f"“{task.question}” and assigning {_TYPES[task.type]} {labels}.",
        *_pool(manifest),
        *_student(labelled, table),
        *_models(manifest, task.tolerance),
        f"Of all texts, {_and(outcomes)}.",
        *_validation(evaluation),
    ]
    usage = manifest["summary"]["usage"]
    if usage and all(line["usd"] is not None for line in usage):
        sentences.append(f"The requests cost {dollars(sum(line['usd'] for line in usage))}.")
    return " ".join(sentences)


def _policy(manifest: dict[str, Any]) -> str:
    """The kind of policy, behind a student if there is one."""
    return manifest["policy"].get("plan", manifest["policy"])["kind"]


def _pool(manifest: dict[str, Any]) -> Iterator[str]:
    settings, size = manifest["settings"], manifest["pool_size"]
    pool, shots = settings["pool"], settings["shots"]
    if not size:
        yield "No coded examples were used."
        return
    if "path" in pool:
        yield f"We supplied a pool of {size:,} coded texts."
    elif pool["selector"] == "random":
        yield f"A pool of {size:,} texts was drawn at random, and coded."
    else:
        embedder = settings.get("embedder", {}).get("model") or manifest["embedder"]
        reduced = f", reduced by {pool['reducer'].upper()}" * (pool["reducer"] != "none")
        source = f" from {embedder}" if embedder else ""
        yield (
            f"A pool of {size:,} texts was chosen by k-means clustering of embeddings{source}"
            f"{reduced}, and coded."
        )
    if shots["k"] and not all(voter["local"] for voter in manifest["voters"].values()):
        yield (
            f"Each prompt held up to {shots['k']} of them, chosen by maximal marginal relevance "
            f"(λ = {shots['lambda']})."
        )


def _student(labelled: Labelled, table: pd.DataFrame) -> Iterator[str]:
    if STUDENT in labelled.voters:
        settled = (table.source == "voter") & (table[labelled.voters].count(axis=1) == 1)
        yield (
            "A local classifier, fitted once on a random sample of texts that the models had "
            f"labelled, went first, and as the only voter decided {settled.sum():,} texts. The "
            "rest were treated as follows."
        )


def _models(manifest: dict[str, Any], tolerance: int) -> Iterator[str]:
    settings = manifest["settings"]
    voters = [name for name in manifest["columns"] if name != STUDENT]
    if manifest["rules"]:
        yield "The prompts included written coding rules."
    if _policy(manifest) == "router":
        yield f"A router, fitted on a pilot, chose for each text which of {_and(voters)} to ask."
    else:
        yield f"Each text was labelled by {_and(voters)}{', independently' * (len(voters) > 1)}."
    if tolerance:
        yield f"Votes up to {tolerance} apart on the scale counted as agreement."
    if JUDGE in manifest["voters"]:
        judge = settings.get("judge", {}).get("model", "local/combined")
        reads = ", which saw the votes" * bool(manifest["voters"][JUDGE]["reads"])
        yield f"Texts that this left unsettled went to a judge, {judge}{reads}."
    if served := sorted({line["returned_model"] for line in manifest["summary"]["usage"]} - {""}):
        yield f"The providers reported their models as {_and(served)}."


def _validation(evaluation: Evaluation | None) -> Iterator[str]:
    if not evaluation:
        yield "The labels have not been validated against human codes."
        return
    scores = evaluation.scores

    def stated(name: str) -> str:
        low, high = map(number, scores.intervals[name])
        return f"{number(scores.metrics[name])} (95% interval {low} to {high})"

    codes = "coded" if evaluation.codes == "gold" else "randomly drawn, blindly coded"
    yield (
        f"On {scores.n:,} {codes} texts that no model had learned from, the models' accuracy was "
        f"{stated('accuracy')}, and their macro-F1 {stated('macro_f1')}."
    )
    if scores.missing:
        yield f"Another {scores.missing:,} coded texts got no label from the models."


def _and(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
