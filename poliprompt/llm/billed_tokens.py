"""How the tokens on a model's first bills compare with our own counts, for later estimates."""

from functools import lru_cache
from typing import NamedTuple

from poliprompt.hashing import digest
from poliprompt.llm.jobs import Job
from poliprompt.llm.messages import Reply, Request
from poliprompt.llm.record import Record
from poliprompt.llm.tokens import count_tokens, input_tokens

FEWEST_REPLIES = 10
MOST_REPLIES = 100  # counting every prompt's tokens would slow the run
_digest = lru_cache(maxsize=64)(digest)


class BilledTokens(NamedTuple):
    """Sums over the replies to one sort of request."""

    replies: int = 0
    counted_in: int = 0
    billed_in: int = 0
    more_out: int = 0  # beyond a typical reply: longer reasons, and hidden ones


def typical_output(job: Job) -> int:
    fixed, free = job.stage.form.typical(job.count)
    return count_tokens(fixed) + free


def note_tokens(record: Record, job: Job, request: Request, reply: Reply) -> None:
    model, sort = job.stage.model.identity, _sort_of(job)
    known = record.learnt(model).get("tokens", {})
    sums = BilledTokens(*known.get(sort, ()))
    if sums.replies < MOST_REPLIES and (usage := reply.usage) and usage.input:
        new = (1, input_tokens(request), usage.input, usage.output - typical_output(job))
        record.learn(model, tokens=known | {sort: [a + b for a, b in zip(sums, new, strict=True)]})


def billed_tokens(job: Job) -> BilledTokens | None:
    """None until enough requests like this one were billed."""
    sums = BilledTokens(*job.stage.model.learnt.get("tokens", {}).get(_sort_of(job), ()))
    return sums if sums.replies >= FEWEST_REPLIES else None


def _sort_of(job: Job) -> str:
    stage = job.stage
    return _digest(stage.purpose, job.request.effort, stage.pack, stage.form.typical(1))[:12]
