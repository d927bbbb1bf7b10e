"""Walks the real pipeline on a sample with a dispatcher that sends nothing, and prices the jobs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd

from poliprompt.annotation.escalations import Escalations
from poliprompt.annotation.estimate import Estimate, StageEstimate, price_jobs
from poliprompt.annotation.fitted import Pool, where_they_apply
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.fitting import fitted_labeller
from poliprompt.annotation.likely_jobs import Likely, Walked, likely_jobs
from poliprompt.annotation.reading_time import reading_seconds
from poliprompt.classifiers.hub import require_torch
from poliprompt.embeddings.hosted import HostedEmbedder, NotEmbedded
from poliprompt.embeddings.onnx import EmbedderUnavailable
from poliprompt.errors import about_variable
from poliprompt.llm.dispatcher import Dispatcher
from poliprompt.llm.jobs import Job, pack_jobs
from poliprompt.llm.model import Model
from poliprompt.pool.sample import Sample
from poliprompt.tasks.codebook import Codebook
from poliprompt.voting.base import CERTAIN, Chance, Labeller
from poliprompt.voting.llm import LLMVoter
from poliprompt.voting.pipeline import Pipeline

ALL_UP_TO = 2000  # distinct texts; beyond that, a sample of half as many is counted
Uncoded = Mapping[str, Sequence[str]]  # by variable: its uncoded pool's texts, or ones like them
LabellerOf = Callable[[Fitter], Labeller]
Further = Callable[[Sequence[Walked], Dispatcher], Iterable[Likely]]  # a caller's own requests


def dry_run(
    fitters: Sequence[Fitter],
    sample: Sample,
    rows: int,
    uncoded: Uncoded | None = None,
    compare: bool = True,
    labeller_of: LabellerOf = fitted_labeller,
    further: Further = lambda walked, dispatcher: (),
) -> Estimate:
    """The fitters share a dry dispatcher. Only an estimate that no run follows is to `compare`."""
    for name in (name for dry in fitters for name in dry.models.reading):
        require_torch(name)  # every job is priced before it spends
    fitters = [replace(dry, spares="own code" if compare else None) for dry in fitters]
    fitters = _with_made_up_codes(fitters, uncoded := uncoded or {})
    costs, dispatcher = fitters[0].models.costs, fitters[0].dispatcher
    table, batch = _drawn(sample), fitters[0].settings.batch
    scale = sample.distinct / max(len(table), 1)
    stages: list[StageEstimate] = []

    def price(jobs: Sequence[Job], scale: float, chance: Chance = CERTAIN) -> None:
        stages.extend(price_jobs(jobs, scale, chance, batch))
        dispatcher.unsent = []

    if not _embedded(fitters, table):
        fitters = _sparing_the_pool(fitters)
    price(dispatcher.unsent, scale)
    judge_alone = None
    if any(dry.models.llms for dry in fitters) and len(table):
        fitters = [replace(dry, rules=dry.write_rules()) for dry in fitters]
        price(dispatcher.unsent, 1)
        try:
            walked = _walk(fitters, table, uncoded, labeller_of)
        except EmbedderUnavailable:
            walked = _walk(fitters := _sparing_the_pool(fitters), table, uncoded, labeller_of)
        for jobs, chance in [*likely_jobs(walked, dispatcher), *further(walked, dispatcher)]:
            price(jobs, scale, chance)
        if compare and (jobs := _judge_alone(fitters, walked)):
            lines = [line.usd for line in price_jobs(jobs, scale, CERTAIN, batch)]
            judge_alone = None if None in lines else sum(filter(None, lines))
    humans = costs.human_usd_per_text * sample.distinct
    reading = round(sum(reading_seconds(dry, sample) for dry in fitters))
    nouns = fitters[0].task.kind.row, fitters[0].task.kind.item
    estimate = Estimate.of(
        stages, rows, sample.distinct, judge_alone, humans, costs.checked, reading, nouns
    )
    listed = {str(one.listing): one.listing for dry in fitters for one in dry.models.readers}
    return replace(estimate, hypotheses=[*listed.values()]) if compare else estimate


def _drawn(sample: Sample) -> pd.DataFrame:
    drawn = list(sample.drawn.values())
    if len(drawn) > ALL_UP_TO:  # even steps through the lengths vary less than a random draw
        drawn.sort(key=lambda one: len(one.text))
        step = len(drawn) / (ALL_UP_TO // 2)
        drawn = [drawn[int(at)] for at in np.arange(step / 2, len(drawn), step)]
    return pd.DataFrame(
        {"text": [one.text for one in drawn], "language": [one.language or "" for one in drawn]},
        dtype="str",
    )


def _with_made_up_codes(fitters: Sequence[Fitter], uncoded: Uncoded) -> list[Fitter]:
    pools, guessed = {}, {name for name, texts in uncoded.items() if texts}
    for dry in fitters:
        codes = zip(uncoded.get(name := dry.task.name, ()), cycle(dry.task.kind.examples()))
        pools[name] = Pool.of(dict(codes)) if name in guessed else dry.pool
    if len(fitters) > 1:
        pools = where_they_apply(Codebook({dry.task.name: dry.task for dry in fitters}), pools)
    return [
        replace(dry.on(pools[dry.task.name], dry.sample), spares="the pool")
        if dry.task.name in guessed
        else dry
        for dry in fitters
    ]


def _embedded(fitters: Sequence[Fitter], table: pd.DataFrame) -> bool:
    """False if vectors would have to be bought. The dispatcher then holds their jobs."""
    dry, pools = fitters[0], [text for one in fitters for text in one.pool.texts]
    if dry.settings.embedder and pools and isinstance(dry.embedder, HostedEmbedder):
        try:
            dry.embedder.embed([*table.text, *pools])
        except NotEmbedded:
            return False
    return True


def _sparing_the_pool(fitters: Sequence[Fitter]) -> list[Fitter]:
    return [replace(dry, spares="the pool") for dry in fitters]


def _walk(
    fitters: Sequence[Fitter], table: pd.DataFrame, uncoded: Uncoded, labeller_of: LabellerOf
) -> list[Walked]:
    labellers = []
    for dry in fitters:
        with about_variable(dry.task.name):
            labellers.append(labeller_of(dry))
    [chunks] = Pipeline(labellers, fitters[0].dispatcher).run([table])
    return [
        Walked(
            one,
            list(chunks[one.task.name].rows.values()),
            not uncoded.get(one.task.name),
            Escalations.kept(dry.state, one),
        )
        for dry, one in zip(fitters, labellers, strict=True)
    ]


def _judge_alone(fitters: Sequence[Fitter], walked: Sequence[Walked]) -> list[Job]:
    judges = [
        (LLMVoter(dry.models.judge, dry.brief(), "judge"), one.rows)
        for dry, one in zip(fitters, walked, strict=True)
        if isinstance(dry.models.judge, Model)
    ]
    questions = [question for judge, rows in judges for question in judge.questions(rows)]
    return pack_jobs(judges[0][0], questions) if judges else []
