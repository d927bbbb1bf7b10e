"""The facts of a manifest, gathered from the parts that have just made the labels."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

from poliprompt import __version__
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.pool_classifier import PoolClassifier
from poliprompt.annotation.pool_reader import PoolReader
from poliprompt.annotation.routing import LOCAL, STUDENT_FORMAT
from poliprompt.annotation.settings import MethodSettings
from poliprompt.annotation.state import State
from poliprompt.annotation.summary import Summary
from poliprompt.annotation.variable_fit import VariableFit
from poliprompt.classifiers.trained import TrainedClassifier
from poliprompt.data.run_folder import POOL, RunFolder
from poliprompt.files import read_json
from poliprompt.hashing import hash_text
from poliprompt.llm.messages import UNREPORTED
from poliprompt.runs.inputs import llms_in
from poliprompt.runs.manifest import Manifest
from poliprompt.voting.base import JUDGE, Labeller
from poliprompt.voting.llm import LLMVoter
from poliprompt.voting.student import STUDENT

Facts = dict[str, Any]
Usage = Sequence[Mapping[str, Any]]  # the ledger's lines
_LIBRARIES = (
    "numpy", "pandas", "scikit-learn", "umap-learn", "onnxruntime", "openai", "mistralai", "litellm"
)  # fmt: skip


def method_facts(
    settings: MethodSettings, fit: VariableFit, labeller: Labeller, summary: Summary
) -> Facts:
    """The manifest's fields on one variable's method. `settings` names the user's own objects."""
    fitter, fitted, usage, output = fit.fitter, fit.fitted, summary.usage, fit.state.files.path
    briefed = fitted and fitter.models.llms
    rules = fitted.rules if fitted and briefed else ""
    embedder = settings.embedder.model if settings.embedder else fitter.embedder_name
    embedder = embedder if fitter.pool.texts else None  # none embeds without a pool
    versions = {"poliprompt": __version__, "python": python_version()}
    return {
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions | {name: metadata.version(name) for name in _LIBRARIES},
        "task": labeller.task.to_dict(),
        "policy": labeller.policy.to_dict(),
        "columns": labeller.columns,
        "voters": {name: _voter(name, fitter, labeller, summary) for name in labeller.voters},
        "embedder": embedder
        and spent_on(usage, "embeddings", embedder) | _local(embedder, fitter.state),
        "pool": pool_facts(settings, len(fitter.pool.texts), output),
        "lessons": lessons_of(settings.router),
        "rules": rules,
        "has_rules": bool(rules),
        "rules_origin": rules_origin(settings, fit.state.files, usage, rules),
        "prompts": fitter.prompts.sources if briefed else {},
        "batched": bool(summary.batches),
        "estimate": summary.estimate.to_dict()
        if summary.estimate and summary.estimate.usd
        else None,
        "usd_before": sum(line["usd"] or 0 for line in usage) - fitter.dispatcher.ledger.charged,
        "summary": summary.to_dict(),
    }


def continued(now: Manifest, before: Manifest | None) -> Manifest:
    """A later call with the same voters carries on one job, which keeps its first estimate."""
    if not before or _keys(before) != _keys(now):
        return now
    kept: Facts = {"batched": before.batched or now.batched}
    if before.estimate:
        kept |= {"estimate": before.estimate, "usd_before": before.usd_before}
    if before.labels == now.labels:
        kept |= {"written": before.written, "versions": before.versions}
    return now.model_copy(update=kept)


def _keys(manifest: Manifest) -> list[str]:
    return [voter.key for voter in manifest.voters.values()]


def _voter(name: str, fitter: Fitter, labeller: Labeller, summary: Summary) -> Facts:
    voter, tally = labeller.voters[name], summary.tally
    facts = {"key": voter.key, "reads": voter.reads, "local": voter.local}
    facts |= {"asked": tally.asked[name], "failed": tally.failed[name]}
    if not isinstance(voter, LLMVoter):
        member = fitter.models.judge if name == JUDGE else fitter.models.voters.get(name)
        facts["reads_languages"] = voter.reads_languages
        if isinstance(member, TrainedClassifier) and (saved := member.model.manifest):
            facts["training"] = {"recipe": saved["recipe"], "texts": len(member.seen)}
        if isinstance(fitted := getattr(voter, "classifier", None), PoolReader):
            facts["reading"] = fitted.facts
        elif isinstance(fitted, PoolClassifier) and fitted.embedded < 1:
            facts["embedded"] = None if fitted.kind == "lexical" else fitted.embedded
        return facts | _local(getattr(member, "name", name), fitter.state)
    model = voter.model
    refused = fitter.dispatcher.record.refused(model.identity)
    billed = spent_on(summary.usage, voter.purpose, model.name)
    return facts | {
        "model": model.name,
        # Answers that an earlier version recorded do not name their model.
        "served": sorted(tally.served[name] - {UNREPORTED}) or billed["served"],
        "usd": tally.usd(name) if model.price and billed["usd"] is not None else None,
        "sent": model.sent(voter.effort, refused),
        "refused": sorted(refused),
    }


def _local(model: str, state: State) -> Facts:
    """A model from the hub has a revision."""
    return {"model": model, "revision": (state.get(f"revisions of {model}") or [""])[-1]}


def spent_on(usage: Usage, purpose: str, model: str) -> Facts:
    """The fields of `ModelFacts`, as far as the ledger tells them."""
    lines = [line for line in usage if (line["purpose"], line["model"]) == (purpose, model)]
    costs = [line["usd"] for line in lines]
    served = sorted({line["returned_model"] for line in lines} - {"", UNREPORTED})
    return {"model": model, "served": served, "usd": None if None in costs else sum(costs)}


def pool_facts(settings: MethodSettings, size: int, output: Path) -> Facts:
    """A plan's pool is the sheet of its first run, whose folder tells how that was chosen."""
    sheet = Path(settings.pool.path or Path(getattr(settings, "codes_in", None) or output) / POOL)
    saved = read_json(RunFolder(sheet.parent).pool_selection)
    chosen = saved.get("chosen")
    if settings.pool.path and (sheet.name != POOL or not chosen):
        return {"size": size}
    return {
        "size": size,
        "selected": len(saved.get("texts", ())),
        "chosen": chosen or settings.pool.model_dump(include={"reducer", "selector"}),
    }


def lessons_of(router: str | Path | None) -> Facts:
    """What a plan's local classifiers learnt from, by the classifier's name."""
    saved = read_json(Path(router), STUDENT_FORMAT) if router else {}
    coded, found = set(saved.get("seen", ())), {}
    for name, part in ((LOCAL, "lessons"), (STUDENT, "student")):
        if keys := set(map(hash_text, saved.get(part, ()))):
            counts = {"coded": len(keys & coded), "labelled": len(keys - coded)}
            found[name] = counts | {"judge": saved.get("teacher", "")}
    return found


def rules_origin(
    settings: MethodSettings, folder: RunFolder, usage: Usage, rules: str
) -> Facts | None:
    """None for a person's own rules. A plan reads those that a model wrote for its first run."""
    path = Path(settings.rules.path or folder.rules)
    state = State(path.parent, folder.variable)
    if not (rules and path == state.rules_path and (origin := state.rules_origin())):
        return None
    # An earlier version noted no author. The settings tell it, unless they are a plan's.
    writer = "" if settings.rules.path else (settings.rules.model or llms_in(settings)[0]).model
    return spent_on(usage, "rules", writer) | origin
