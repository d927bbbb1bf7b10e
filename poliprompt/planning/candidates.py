"""From the pilot's answers to every option: the student is fitted, and the answers combined."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from poliprompt.annotation.fitting import Fitting
from poliprompt.annotation.panel import PoolFitted
from poliprompt.annotation.routing import STUDENT
from poliprompt.answers import Answer
from poliprompt.embeddings.hosted import HostedEmbedder
from poliprompt.models.messages import Usage
from poliprompt.models.model import Model
from poliprompt.models.tokens import count_tokens
from poliprompt.planning.options import Option, Rows, pair_options, plain_options
from poliprompt.planning.pilot import JUDGE_ALONE, Heard, Pilot
from poliprompt.planning.routes import Routes
from poliprompt.planning.styles import Style, Styles
from poliprompt.pool.sample import Sample
from poliprompt.voting.scheme import Scheme

LARGE_CORPUS = 3000  # distinct texts
MOST_LESSONS = 2000


def lesson_texts(fitting: Fitting, sample: Sample, coded: Collection[str]) -> list[str]:
    """Random texts for the judge to label. Their share of the corpus falls as it grows."""
    if sample.distinct < LARGE_CORPUS or not isinstance(fitting.panel.judge, Model):
        return []
    count = min(round(6 * math.sqrt(sample.distinct)), MOST_LESSONS)
    return [text for text in sample.texts if text not in coded][:count]


def all_options(
    pilot: Pilot, heard: Heard, gold: Mapping[str, str], student: Sequence[Answer], metric: str
) -> list[Option]:
    """`gold` has the human labels by text, and `student` its held-out answers, in that order."""
    fitting, styles = pilot.fitting, pilot.styles
    members, scheme = fitting.panel.voters, cast(Scheme, fitting.scheme_team().policy)
    paid = [name for name, voter in members.items() if isinstance(voter, Model)]
    free = [name for name, voter in members.items() if not isinstance(voter, Model | PoolFitted)]
    balanced = "f1" in metric
    recorded = {style: _rows(heard, styles, style, list(gold)) for style in heard}
    options = list(plain_options(scheme, styles, recorded))
    for style in styles.whole:
        rows = [{**row, STUDENT: one} for row, one in zip(recorded[style], student, strict=True)]
        routes = Routes(
            fitting.task, list(gold.values()), balanced, style, rows, [STUDENT, *free], paid
        )
        options += routes.extremes() if style == styles.given else []
        options += pair_options(scheme, [*paid, *free, STUDENT], style, rows)
        options += routes.options()
    return _with_embeddings(options, fitting, list(gold))


def _rows(heard: Heard, styles: Styles, style: Style, texts: Sequence[str]) -> Rows:
    """A judge that reasons is never packed, so its answers hold for every pack size."""
    given = heard[styles.given]
    shared = {JUDGE_ALONE} if style._replace(pack=styles.given.pack) == styles.given else set()
    return [
        heard[style][text] | {name: given[text][name] for name in shared & given[text].keys()}
        for text in texts
    ]


def _with_embeddings(options: list[Option], fitting: Fitting, texts: Sequence[str]) -> list[Option]:
    """A hosted embedder is paid for by the plans that need examples or a local voter."""
    if not fitting.settings.embedder or not isinstance(fitting.embedder, HostedEmbedder):
        return options
    model = fitting.panel.model(fitting.settings.embedder)
    usd = np.array([model.usd(Usage(count_tokens(text))) for text in texts])
    return [
        replace(option, usd=option.usd + usd)
        if option.style.shots or any(name.startswith("local/") for name in option.voters)
        else option
        for option in options
    ]
