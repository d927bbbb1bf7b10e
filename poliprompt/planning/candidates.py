"""From the pilot's answers to every option: they are combined without another request."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.registry import PoolFitted
from poliprompt.annotation.routing import LOCAL
from poliprompt.answers import Answer
from poliprompt.classifiers.local.calibration import Floats
from poliprompt.embeddings.hosted import HostedEmbedder
from poliprompt.llm.model import Model
from poliprompt.model_names import ModelName
from poliprompt.planning.asking import reading_usd
from poliprompt.planning.options import Option, Rows, pair_options, plain_options
from poliprompt.planning.pilot import JUDGE_ALONE, Heard, Pilot
from poliprompt.planning.prompt_styles import PromptStyle, PromptStyles
from poliprompt.planning.routes import Routes


def all_options(
    pilot: Pilot, heard: Heard, gold: Mapping[str, str], local: Sequence[Answer], metric: str
) -> list[Option]:
    """`gold` has the human labels by text, and `local` the local voter's held-out answers."""
    fitter, styles = pilot.fitter, pilot.styles
    members, scheme = fitter.models.voters, fitter.scheme
    paid = [name for name, voter in members.items() if isinstance(voter, Model)]
    free = [name for name, voter in members.items() if not isinstance(voter, Model | PoolFitted)]
    balanced = "f1" in metric
    recorded = {style: _rows(heard, styles, style, list(gold)) for style in heard}
    options = list(plain_options(scheme, styles, recorded))
    for style in styles.whole:
        rows = [{**row, LOCAL: one} for row, one in zip(recorded[style], local, strict=True)]
        routes = Routes(
            fitter.task, list(gold.values()), balanced, style, rows, [LOCAL, *free], paid
        )
        options += routes.extremes() if style == styles.given else []
        options += pair_options(scheme, [*paid, *free, LOCAL], style, rows)
        options += routes.options()
    vectors = embedding_usd(fitter, list(gold))
    return [replace(option, usd=option.usd + vectors * embeds(option)) for option in options]


def _rows(heard: Heard, styles: PromptStyles, style: PromptStyle, texts: Sequence[str]) -> Rows:
    """A judge that reasons is never packed, so its answers hold for every pack size."""
    given = heard[styles.given]
    shared = {JUDGE_ALONE} if style._replace(pack=styles.given.pack) == styles.given else set()
    return [
        heard[style][text] | {name: given[text][name] for name in shared & given[text].keys()}
        for text in texts
    ]


def embeds(option: Option) -> bool:
    return bool(option.style.shots) or any(ModelName.of(x).learns_from_codes for x in option.voters)


def embedding_usd(fitter: Fitter, texts: Sequence[str]) -> Floats:
    if not fitter.settings.embedder or not isinstance(fitter.embedder, HostedEmbedder):
        return np.zeros(len(texts))
    return reading_usd(fitter.embedder.model, texts)
