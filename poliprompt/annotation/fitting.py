"""From a fitter to what labels the texts: its voters, and the policy that asks them."""

from pathlib import Path
from typing import Any

from poliprompt.annotation.fitted import Classifiers, Fitted, Pool
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.frozen_models import frozen_voter
from poliprompt.annotation.local_fits import fit_classifiers, fit_readers, teach
from poliprompt.annotation.pool_reader import NamedReader
from poliprompt.annotation.registry import PoolFitted
from poliprompt.annotation.routing import LOCAL, check_router_fits, read_router, routed
from poliprompt.classifiers.custom import CustomClassifier
from poliprompt.hashing import digest
from poliprompt.llm.model import Model
from poliprompt.model_names import ModelName
from poliprompt.pool.examples import MarginalRelevance
from poliprompt.voting.base import JUDGE, Labeller, Voter, reasons_of
from poliprompt.voting.briefing import Briefing
from poliprompt.voting.llm import LLMVoter
from poliprompt.voting.local import ClassifierVoter, Judge, OwnJudge
from poliprompt.voting.stand_in import StandIn
from poliprompt.voting.student import STUDENT


def fit_voters(fitter: Fitter) -> Fitted:
    path = Path(fitter.settings.router or "")
    router = read_router(path) if fitter.settings.router else {}
    if router:
        check_router_fits(router, fitted_for(fitter))
    spared = fitter.spares == "the pool" or (fitter.spares and fitter.has_own_embedder)
    if spared:
        classifiers: Classifiers = {}
    elif LOCAL in fitter.models.voters and "lessons" in router:
        taught = teach(fitter, router["lessons"], path.parent, frozen=True)
        classifiers = {"combined": taught, **fit_readers(fitter)}
    else:
        classifiers = fit_classifiers(fitter)
    briefing = fitter.brief() if fitter.models.llms else Briefing(fitter.task, fitter.prompts)
    labeller = _labeller(fitter, briefing, classifiers)
    if router:
        own: dict[str, Voter] = {}
        if router["judge_votes"]:
            own[JUDGE] = LLMVoter(fitter.models.judge, briefing, pack=fitter.settings.pack)
        if "student" in router:
            student = not spared and teach(fitter, router["student"], path.parent, frozen=True)
            own[STUDENT] = ClassifierVoter(student) if student else StandIn()
        labeller = routed(labeller, router, own)
    examples = Pool(briefing.texts, briefing.labels) if briefing.retriever else Pool()
    embeds = isinstance(briefing.retriever, MarginalRelevance) or set(classifiers) - {"lexical"}
    embedder = fitter.embedder if embeds or router else None
    return Fitted(fitter.pool, briefing.rules, examples, classifiers, labeller, embedder)


def fitted_labeller(fitter: Fitter) -> Labeller:
    return fit_voters(fitter).labeller


def _labeller(fitter: Fitter, briefing: Briefing, classifiers: Classifiers) -> Labeller:
    models, scheme = fitter.models, fitter.scheme
    voters: dict[str, Voter] = {
        name: LLMVoter(member, briefing, pack=fitter.settings.pack)
        if isinstance(member, Model)
        else _local_voter(fitter, member, classifiers)
        for name, member in models.voters.items()
    }
    if isinstance(models.judge, Model):
        heard = fitter.settings.judging == "reasons"
        hears = [(name, voter.key) for name, voter in voters.items() if heard]
        for name in scheme.reasoning:
            voters[reasons_of(name)] = LLMVoter(models.voters[name], briefing, "reasons")
        voters[JUDGE] = LLMVoter(models.judge, briefing, "judge", hears=hears)
    elif models.judge:
        voters[JUDGE] = _local_voter(fitter, models.judge, classifiers)
    seen = models.trained_on.union(
        fitter.pool.codes, fitter.examples.codes if fitter.examples else ()
    )
    return Labeller(fitter.task, voters, scheme, scheme.voters, fitter.pool.codes, seen)


def _local_voter(fitter: Fitter, member: Any, classifiers: Classifiers) -> Voter:
    if isinstance(member, PoolFitted):
        fitted = classifiers.get(member.kind)
        return ClassifierVoter(fitted) if fitted else StandIn()
    if isinstance(member, NamedReader):
        if not (reader := classifiers.get(member.identity)):
            return StandIn()
        voter = ClassifierVoter(reader)
        return StandIn(voter.key) if fitter.dispatcher.dry else voter
    if fitter.dispatcher.dry and (
        isinstance(member, Judge | CustomClassifier) or ModelName.of(member.name).family == "hf"
    ):
        return StandIn()
    if isinstance(member, Judge):
        return OwnJudge(member, fitter.task)
    return frozen_voter(member, fitter.state, fitter.sample, fitter.pool, fitter.settings.seed)


def fitted_for(fitter: Fitter) -> dict[str, str]:
    """A digest of each thing that shapes the answers from which a router has learnt."""
    settings, models = fitter.settings, fitter.models

    def identity(member: Any) -> Any:
        return getattr(member, "identity", None) or getattr(member, "fingerprint", None)

    reads = any(reader.learns for reader in models.readers)
    parts = {
        "task": fitter.task.to_dict(),
        "voters": {name: identity(member) for name, member in models.voters.items()},
        "judge": identity(models.judge),
        "judging": settings.judging,
        "pack": settings.pack,
        "rules": fitter.write_rules(),
        "shots": settings.shots.model_dump(),
        "pool": (fitter.examples or fitter.pool).codes if settings.shots.k or reads else None,
        "embedder": fitter.embedder.name,
        "prompts": [fitter.prompts.key(name) for name in ("task", "vote", "reason")],
        "seed": settings.seed,
    }
    return {name: digest(part) for name, part in parts.items()}
