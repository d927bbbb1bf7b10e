"""The sentences of a methods paragraph that say which models were asked, and how."""

from collections.abc import Iterator, Sequence

import pandas as pd

from poliprompt.model_names import ModelName
from poliprompt.runs.manifest import Lessons, Manifest, ModelFacts, ReadingFacts, VoterFacts
from poliprompt.tasks.task import Task
from poliprompt.voting.base import JUDGE, reasons_of
from poliprompt.voting.student import STUDENT

_KINDS = {  # by a model's name, or else its family
    "local/embedding": "a Bayesian ridge classifier on text embeddings",
    "local/lexical": "a Bayesian ridge classifier on word and character n-grams",
    "local/combined": "a Bayesian ridge classifier on text embeddings and n-grams",
    "keywords": "a keyword rule",
    "trained": "a classifier that was trained beforehand",
    "hf": "a language model run locally, which chose the likeliest label",
}
_RECIPES = {
    "svm": "a linear support vector machine on words and word pairs",
    "head": "a logistic regression on text embeddings and n-grams",
    "reader": "a logistic regression on an entailment model's states, embeddings and n-grams",
    "encoder": "a fine-tuned encoder",
    "instruct": "a fine-tuned language model",
}


def and_list(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def is_routed(manifest: Manifest) -> bool:
    """Whether a router decides, behind a student if there is one."""
    return manifest.policy.get("plan", manifest.policy)["kind"] == "router"


def models(manifest: Manifest, table: pd.DataFrame) -> Iterator[str]:
    voters = {name: manifest.voters[name] for name in manifest.columns if name != STUDENT}
    if manifest.planned:
        yield "The models and settings were chosen in a pilot, by cost and by score on coded texts."
    if STUDENT in manifest.columns:
        alone = (table.source == "voter") & (table[manifest.columns].count(axis=1) == 1)
        taught = _taught(manifest.lessons.get(STUDENT), "the models")
        yield (
            f"A local classifier, fitted once on {taught}, went first, and as the only voter "
            f"decided {alone.sum():,} texts. The rest were treated as follows."
        )
    named = and_list([_described(voter, manifest) for voter in voters.values()])
    if is_routed(manifest) and len(voters) > 1:
        yield f"A router, fitted on a pilot, chose for each text which of these to ask: {named}."
    else:
        yield f"Each {manifest.item} was put to {named}{', independently' * (len(voters) > 1)}."
        if is_routed(manifest):
            yield "A router, fitted on a pilot, turned its answers into calibrated labels."
    yield from Task(**manifest.task).kind.method()
    if JUDGE in manifest.voters:
        yield _judge(manifest, table.model_source.isin(["judge", "failed"]).any())
    if manifest.embedder and any(map(_embeds, manifest.voters.values())):
        yield f"The embeddings came from {_named(manifest.embedder)}."
    if share := max(voter.embedded or 0 for voter in manifest.voters.values()):
        yield (
            "What a text's embedding adds to the classifiers' scores was first predicted from its "
            "n-grams, by a ridge regression fitted on a sample of embedded texts. Only the "
            f"{share:.0%} or so of texts that this left least certain were then embedded."
        )
    if not all(voter.local for voter in manifest.voters.values()):
        yield from _prompts(manifest)
    yield from _failures(manifest)


def _named(facts: ModelFacts, *details: str) -> str:
    served = [f"reported as {and_list(facts.served)}"] if facts.served else []
    served += [f"revision {facts.revision[:10]}"] if facts.revision else []
    return facts.model + (f" ({'; '.join(said)})" if (said := [*served, *details]) else "")


def _described(voter: VoterFacts, manifest: Manifest) -> str:
    if training := voter.training:
        developed = f"trained and validated on {training.texts:,} texts"
        return _named(voter, f"{_RECIPES[training.recipe]}, {developed}")
    if voter.reading:
        return _named(voter, *_reading(voter.reading))
    if voter.local:
        name = ModelName.of(voter.model)
        kind = _KINDS.get(voter.model) or _KINDS.get(name.family, "our own code")
        lessons = manifest.lessons.get(voter.model) if voter.model in manifest.columns else None
        taught = _taught(lessons, lessons.judge or "the pilot's judge") if lessons else "the pool"
        fitted = f", fitted on {taught} and self-trained on uncoded texts"
        return _named(voter, kind + fitted * name.learns_from_codes)
    if voter.sent is None:
        return _named(voter)
    sent = [f"{name.replace('_', ' ')} {_plain(value)}" for name, value in voter.sent.items()]
    unset = [] if "temperature" in voter.sent else ["the provider's default temperature"]
    return _named(voter, *unset, *sent)


def _reading(facts: ReadingFacts) -> Iterator[str]:
    revision = f", revision {facts.revision[:10]}," * bool(facts.revision)
    tested = [f"“{one}” for {label}" for label, own in facts.hypotheses.items() for one in own]
    yield f"the entailment model {facts.model}{revision} with the hypotheses {and_list(tested)}"
    if facts.coded:
        yield (
            f"a ridge regression on its states, fitted on {facts.coded:,} coded texts, was blended "
            "with its verdicts and with a classifier on text embeddings and n-grams"
        )
    else:
        yield "zero-shot"
    if facts.share < 1:
        yield (
            "a classifier on embeddings and n-grams that it had taught labelled the texts first, "
            f"and it read the {facts.share:.0%} or so on which that was least sure"
        )


def _taught(lessons: Lessons | None, teacher: str) -> str:
    if not lessons:
        return f"texts that people or {teacher} had labelled"
    labelled = f" and {lessons.labelled:,} randomly drawn ones that {teacher} had labelled"
    return f"{lessons.coded:,} coded texts{labelled * bool(lessons.labelled)}"


def _plain(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _embeds(voter: VoterFacts) -> bool:
    if voter.reading:
        return bool(voter.reading.coded)
    return ModelName.of(voter.model).learns_from_codes and voter.model != "local/lexical"


def _judge(manifest: Manifest, needed: bool) -> str:
    judge = manifest.voters[JUDGE]
    if not needed:
        return f"No {manifest.item} needed the judge."
    saw = f"which saw only the {manifest.item}"
    if any(reasons_of(name) in manifest.voters for name in manifest.columns):
        saw = (
            "which read the votes, unnamed and in random order, with the reasons that the "
            "language models then gave for them"
        )
    elif judge.reads:
        saw = "which saw the votes, unnamed and in random order"
    elif not judge.local:
        saw = "which did not see the votes"
    items = f"{manifest.item.capitalize()}s"
    return (
        f"{items} that this left unsettled went to a judge, {_described(judge, manifest)}, {saw}."
    )


def _prompts(manifest: Manifest) -> Iterator[str]:
    settings, shots, item = manifest.settings, manifest.settings["shots"], manifest.item
    if origin := manifest.rules_origin:
        later = ["had it revise"] * origin.revised + ["edited"] * origin.edited
        author = f", {_named(origin)}," if origin.model else ""
        yield (
            f"The prompts held coding rules that a language model{author} wrote from the coded "
            f"pool{f', and that we then {and_list(later)}' if later else ''}."
        )
    elif manifest.has_rules:
        yield "The prompts held coding rules that we supplied."
    if shots["k"] and manifest.pool.size:
        space = f" among embeddings from {manifest.embedder.model}" if manifest.embedder else ""
        covers = shots.get("retriever") in ("cover", "auto")
        first = f": the nearest with each of the {item}'s likeliest labels, and others" * covers
        yield (
            f"Each prompt showed up to {shots['k']} coded {item}s as examples{first or ','} chosen "
            f"by maximal marginal relevance (λ = {shots['lambda']}){space}."
        )
    if settings["pack"] > 1:
        yield f"A request for first votes held up to {settings['pack']} {item}s."
    if settings["prompts"]:
        yield f"We used our own prompt templates for: {and_list(list(settings['prompts']))}."
    if manifest.batched:
        yield "Requests went through the providers' batch interfaces, where they have one."


def _failures(manifest: Manifest) -> Iterator[str]:
    counts = [
        f"{voter.failed:,}{f' of the {voter.asked:,}' * bool(voter.asked)} requested from "
        + ("the judge" if name == JUDGE else name.replace(" reasons", " as reasons"))
        for name, voter in manifest.voters.items()
        if voter.failed
    ]
    if counts:
        yield f"Some answers failed, and did not count as votes: {and_list(counts)}."
