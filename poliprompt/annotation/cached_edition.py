"""A job that was paid for with earlier prompts may live on in the shared cache alone."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from poliprompt.annotation.dry_run import ALL_UP_TO
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.fitting import fitted_labeller
from poliprompt.annotation.pinned_prompts import Pinned
from poliprompt.answers import Answer
from poliprompt.embeddings.hosted import HostedEmbedder, NotEmbedded
from poliprompt.errors import PoliPromptError
from poliprompt.llm.model import Model
from poliprompt.pool.rules import MapReduce
from poliprompt.prompts import Edition, earlier_editions
from poliprompt.voting.base import JUDGE, Labeller
from poliprompt.voting.briefing import Briefing
from poliprompt.voting.llm import LLMVoter
from poliprompt.voting.pipeline import decide
from poliprompt.voting.scheme import asking_all


def most_answered(fitter: Fitter, preferred: Edition) -> Edition:
    """An earlier edition only if more of the job's requests have been answered in its words."""
    cache = fitter.dispatcher.cache
    for edition in earlier_editions()[::-1]:
        if edition == preferred or (edition.number == 1 and not cache.holds_format(1)):
            continue
        found = _answers(fitter, edition)
        # Another job's newer prompts may read the same. Only 0.2.0 kept no model with an answer.
        its_own = any(edition.number > 1 or not answer.model for answer in found)
        if its_own and len(found) > len(_answers(fitter, preferred)):
            return edition
    return preferred


def _answers(fitter: Fitter, edition: Edition) -> list[Answer]:
    """What a dry run finds, for the rules and for some of the texts."""
    pool, found = fitter.pool, list[Answer]()
    # A fault that ends the search shows again in the run, which explains it.
    with fitter.dry() as dry, suppress(PoliPromptError, NotEmbedded):
        Pinned(edition).save(dry.shared.state)
        dispatcher = dry.dispatcher
        if isinstance(writer := dry.rule_writer, MapReduce) and pool.texts:
            writer.write(dry.task, pool.texts, pool.labels)
            found += writer.answers
            dispatcher.unsent = []
        dry = replace(dry, rules=dry.write_rules())
        if not dispatcher.unsent and (texts := _embedded(dry, briefing := dry.brief())):
            labeller = _labeller(dry, briefing)
            for row in decide(labeller, dispatcher, pd.DataFrame({"text": texts}, dtype="str")):
                found += [
                    one for name, one in row.answers.items() if not labeller.voters[name].local
                ]
    return [answer for answer in found if not answer.pending]


def _embedded(dry: Fitter, briefing: Briefing) -> list[str]:
    """Texts of the sample whose examples can be chosen without buying a vector."""
    texts = list(dry.sample[:ALL_UP_TO])
    if not (texts and briefing.retriever and isinstance(dry.embedder, HostedEmbedder)):
        return texts

    def known(*texts: str) -> bool:
        with suppress(NotEmbedded):
            return dry.embedder.embed(texts) is not None
        return False

    return [text for text in texts if known(text)] if known(*dry.pool.texts) else []


def _labeller(dry: Fitter, briefing: Briefing) -> Labeller:
    """The LLMs that need no vote of another. A judge that reads votes needs the whole labeller."""
    models = dry.models
    llms = {
        name: LLMVoter(member, briefing, pack=dry.settings.pack)
        for name, member in models.voters.items()
        if isinstance(member, Model)
    }
    if isinstance(models.judge, Model) and dry.settings.judging == "alone":
        llms[JUDGE] = LLMVoter(models.judge, briefing, "judge")
    return asking_all(dry.task, llms) if llms else fitted_labeller(dry)
