"""A pilot asks about each variable on its own, while a run asks about them together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from poliprompt.annotation.estimate import price_jobs
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.fitting import fitted_labeller
from poliprompt.embeddings.hosted import NotEmbedded
from poliprompt.llm.jobs import Job, Question, pack_jobs
from poliprompt.voting.base import CERTAIN, Labeller
from poliprompt.voting.llm import LLMVoter
from poliprompt.voting.pipeline import Chunk, Pipeline


def share_of_bill(fitters: Sequence[Fitter], table: pd.DataFrame) -> float:
    """What these texts' requests cost when variables share them, as a share of their cost apart."""
    with fitters[0].dispatcher.dry_copy() as silent:
        try:
            labellers = [fitted_labeller(fitter.silenced(silent)) for fitter in fitters]
            [chunks] = Pipeline(labellers, silent).run([table])
            asked = [pair for one in labellers for pair in _questions(one, chunks[one.task.name])]
        except NotEmbedded:
            return 1.0
    for voter, _ in asked:  # a plan's models are new, and have not seen the pilot's bills
        voter.model.learnt = fitters[0].dispatcher.record.learnt(voter.model.identity)
    apart = _usd([job for voter, questions in asked for job in pack_jobs(voter, questions)])
    together = [question for _, questions in asked for question in questions]
    return _usd(pack_jobs(asked[0][0], together)) / apart if apart else 1.0


def _questions(labeller: Labeller, chunk: Chunk) -> Iterator[tuple[LLMVoter, list[Question]]]:
    """What each LLM is asked, and what rides along although it may not apply."""
    for name, voter in labeller.voters.items():
        if isinstance(voter, LLMVoter):
            first, rows = name in labeller.first_voters, chunk.rows.values()
            questions = voter.questions([row for row in rows if first or name in row.answers])
            yield voter, [replace(q, rides=name not in q.detail.answers) for q in questions]


def _usd(jobs: Sequence[Job]) -> float:
    return sum(line.usd or 0 for line in price_jobs(jobs, 1, CERTAIN, batch=False))
