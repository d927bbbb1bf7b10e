"""A job is one request's worth of questions. This module says what follows from its outcome."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from poliprompt.answers import Answer
from poliprompt.errors import InputError
from poliprompt.llm.bills import share_read
from poliprompt.llm.messages import Failure, Reply, Request, Usage
from poliprompt.llm.model import THINKING_TOKENS, Model, thinks
from poliprompt.llm.reply_formats import ReplyFormat, without_thinking
from poliprompt.llm.tokens import count_tokens, input_tokens

UNUSABLE_TRIES = 3
FAULT_TRIES = 6
# How much the token cap grows after a cut. Hidden reasoning needs much; rambling is not helped.
ROOM_TO_THINK = 8
ROOM_TO_WRITE = 4
SHORTEST_TEXT = 100  # characters
_numbers = itertools.count()


@dataclass(slots=True, eq=False)
class Question:
    id: str  # finds its answer in the run's record
    text: str
    rank: int = -1  # lower ranks are asked first
    detail: Any = None  # for the stage that asks
    part: "Part | None" = None  # who asks it, if it can share a request with other questions
    rides: bool = False  # nobody awaits it: it is asked only beside another about its text
    key: str = ""  # finds its answer in the cache; the dispatcher sets it
    failed_before: bool = False  # likewise


class Stage(Protocol):
    """Builds one model's requests for one purpose. It never sends them."""

    purpose: str  # names its line in estimates and in the ledger
    key: str  # differs whenever its answers could; empty if the record should not hold them
    model: Model
    pack: int

    @property
    def form(self) -> ReplyFormat: ...

    def request(self, questions: Sequence[Question], limit: int | None, again: bool) -> Request:
        """`limit` bounds each text's characters. `again` follows an unusable reply."""


class Part(Stage, Protocol):
    """A stage that can ask about a text together with others."""

    company: str  # the same in all that can share a request

    def joined(self, parts: tuple["Part", ...]) -> Stage:
        """The stage for requests with, for each text, a question of each of these in turn."""


def cache_key(key: str, shortened: bool, model: Model) -> str:
    """The answer to a part of a text must not serve once the model takes more of it."""
    return f"{key} in {model.settings.context}" if shortened else key


@dataclass(frozen=True, order=True)
class Job:
    rank: int
    stage: Stage = field(compare=False)
    questions: Sequence[Question] = field(compare=False)
    number: int = field(default_factory=lambda: next(_numbers), init=False)
    room: int = 1
    limit: int | None = None
    unusable: int = 0
    faults: int = 0
    usd: float = 0.0  # per question, spent on earlier tries

    @property
    def count(self) -> int:
        """Of its texts."""
        return len(self.questions) // len({question.part for question in self.questions})

    @cached_property
    def request(self) -> Request:
        request = self.stage.request(self.questions, self.limit, self.unusable > 0)
        model = self.stage.model
        effort = model.real_effort(request.effort)
        tokens = request.max_tokens + THINKING_TOKENS * (thinks(effort) - thinks(request.effort))
        cap = min(tokens * self.room, model.most_output_tokens)
        same = (cap, effort) == (request.max_tokens, request.effort)
        return request if same else replace(request, max_tokens=cap, effort=effort)

    def fitted(self) -> list["Job"]:
        """This job, split or shortened until it fits the model's context."""
        context, request = self.stage.model.context, self.request
        if not context or request.embed or request.most_input_tokens + request.max_tokens < context:
            return [self]
        room = 0.9 * context - request.max_tokens  # tokenizers differ
        if (tokens := input_tokens(request)) <= room:
            return [self]
        crowded = self.count == 1 and count_tokens(request.system) > room / 2
        if smaller := (crowded and self.apart()) or self.smaller(0.9 * room / tokens):
            return [job for part in smaller for job in part.fitted()]
        raise InputError(
            f"The task, rules and examples leave no room for a text in the {context:,} tokens "
            f"that {self.stage.model.name} takes. Shorten them, or raise its context."
        )

    def smaller(self, share: float = 0.5) -> list["Job"]:
        """Two halves of a pack, or one text cut down; nothing once that cannot help."""
        if self.count > 1:
            return self.halves(self.questions)
        longest = self.limit or max(map(len, self.request.turns))
        limit = max(int(longest * share), SHORTEST_TEXT)
        return [replace(self, limit=limit)] if limit < longest else self.apart()

    def apart(self) -> list["Job"]:
        """One text's questions in two requests, without those that ride; nothing for just one."""
        awaited = [question for question in self.questions if not question.rides]
        parts = _packs([[question] for question in awaited], (len(awaited) + 1) // 2)
        whole = replace(self, limit=None)
        return [job for part in parts for job in whole.halves(part) if len(self.questions) > 1]

    def halves(self, questions: Sequence[Question]) -> list["Job"]:
        return [
            replace(self, stage=stage, questions=half)
            for stage, texts in _texts(self.stage, questions).items()
            for half in _packs(texts, (len(texts) + 1) // 2)
        ]


class Outcome(NamedTuple):
    answers: Sequence[tuple[Question, Answer]] = ()
    retries: Sequence[Job] = ()
    usage: Usage | None = None


class Ended(NamedTuple):
    """A job whose outcome is yet to be stored, in one transaction with `pay`."""

    job: Job
    outcome: Outcome
    pay: Callable[[], None] = lambda: None


def pack_jobs(stage: Stage, questions: Sequence[Question]) -> list[Job]:
    return [
        Job(pack[0].rank, joined, pack)
        for joined, texts in _texts(stage, questions).items()
        for pack in _packs(texts, joined.pack)
    ]


def by_stage(questions: Sequence[Question]) -> dict[Stage, list[list[Question]]]:
    """Each text's questions, under the stage that asks just those. None rides on its own."""
    by_text: dict[tuple[str, int, str], dict[Part, Question]] = defaultdict(dict)
    for question in questions:
        if part := question.part:
            by_text[part.company, question.rank, question.text][part] = question
    found: dict[Stage, list[list[Question]]] = defaultdict(list)
    for asked in by_text.values():
        if not all(question.rides for question in asked.values()):
            found[next(iter(asked)).joined(tuple(asked))].append([*asked.values()])
    return found


def _texts(stage: Stage, questions: Sequence[Question]) -> dict[Stage, list[list[Question]]]:
    """`stage` asks questions that have no part."""
    if all(question.part for question in questions):
        return by_stage(questions)
    return {stage: [[question] for question in questions]}


def _packs(texts: Sequence[list[Question]], size: int) -> list[list[Question]]:
    starts = range(0, len(texts), size)
    return [list(itertools.chain.from_iterable(texts[at : at + size])) for at in starts]


def after_reply(job: Job, reply: Reply, usd: float) -> Outcome:
    sent, packed = job.request, job.count > 1  # a copy of the job would word it again
    job = replace(job, usd=job.usd + usd / len(job.questions))
    if (share := share_read(sent, reply)) < 1:
        if smaller := job.smaller(0.9 * share):
            return Outcome(retries=smaller)
        cause = f"the server read only {share:.0%} of the prompt. Raise its context length"
        return _failed(job, cause)
    if reply.ending == "cut":
        wrote = without_thinking(reply.text)
        roomier = replace(job, room=job.room * (ROOM_TO_WRITE if wrote else ROOM_TO_THINK))
        last_try = bool(wrote) and job.unusable + 1 >= UNUSABLE_TRIES
        last_try |= roomier.request.max_tokens <= sent.max_tokens
        if not job.stage.form.reads_when_cut(wrote, last_try):
            if packed:
                return Outcome(retries=roomier.halves(job.questions))
            if not last_try:
                return Outcome(retries=[replace(roomier, unusable=job.unusable + bool(wrote))])
            if apart := job.apart():  # one long answer must not cost the others theirs
                return Outcome(retries=apart)
            return _failed(job, f"the reply was cut at {sent.max_tokens:,} tokens")
    if reply.ending == "refused":
        return _isolated(job, f"the model refused: {reply.text[:200]}")

    answers, unread = [], []
    found = job.stage.form.read(reply, job.count)
    for question, answer in zip(job.questions, found, strict=True):
        if answer:
            shortened = job.limit is not None and len(question.text) > job.limit
            answer = answer._replace(shortened=shortened, usd=job.usd, model=reply.model)
            answers.append((question, answer))
        else:
            unread.append(question)
    if not (retries := job.halves(unread)) or packed:
        return Outcome(answers, retries)
    if job.unusable + 1 < UNUSABLE_TRIES:
        return Outcome(answers, [replace(retries[0], unusable=job.unusable + 1)])
    cause = f"no usable answer in {UNUSABLE_TRIES} replies; last: {reply.text[:100]!r}"
    return Outcome([*answers, *_failed(retries[0], cause).answers])


def after_failure(job: Job, failure: Failure) -> Outcome:
    if failure.kind == "too_long" and (smaller := job.smaller()):
        return Outcome(retries=smaller)
    if failure.kind in ("too_long", "rejected"):
        return _isolated(job, str(failure))
    if failure.kind != "transient":  # no fault of this job, so it uses up no try
        return Outcome(retries=[job])
    if job.faults + 1 < FAULT_TRIES:
        return Outcome(retries=[replace(job, faults=job.faults + 1)])
    return _isolated(job, str(failure))


def _isolated(job: Job, cause: str) -> Outcome:
    """One text can spoil a pack, so only a text on its own fails."""
    if job.count > 1:
        return Outcome(retries=job.halves(job.questions))
    return _failed(job, cause)


def _failed(job: Job, cause: str) -> Outcome:
    answer = Answer(error=f"{job.stage.model.name}: {cause}", usd=job.usd)
    return Outcome([(question, answer) for question in job.questions if not question.rides])
