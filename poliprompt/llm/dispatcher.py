"""The one path for every question: look up, merge, pack, then send, batch or only count."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from poliprompt.answers import PENDING, Answer
from poliprompt.display import dollars
from poliprompt.errors import Incomplete
from poliprompt.hashing import hash_text
from poliprompt.llm.batch_collector import Collector
from poliprompt.llm.batch_holds import was_tried
from poliprompt.llm.batch_trials import BatchTrials
from poliprompt.llm.batches import Batches, batchable
from poliprompt.llm.cache import Cache
from poliprompt.llm.jobs import Ended, Job, Outcome, Question, Stage, cache_key, pack_jobs
from poliprompt.llm.ledger import Ledger
from poliprompt.llm.messages import Request
from poliprompt.llm.model import Model
from poliprompt.llm.probe import OPTIONAL, check_not_set
from poliprompt.llm.record import Kept, Record
from poliprompt.progress import bar

if TYPE_CHECKING:
    from poliprompt.llm.sender import Sender

Inbox = queue.SimpleQueue[tuple[Stage, Question, Answer]]


class Dispatcher:
    """Its methods are synchronous. `close` ends its connections; it can be used again after."""

    def __init__(
        self,
        record: Record,
        budget_usd: float | None = None,
        batch: bool = False,
        dry: bool = False,
    ) -> None:
        self.cache = Cache("answers")
        self.use(record, budget_usd)
        self.batch = batch
        self.dry = dry
        self.unsent: list[Job] = []  # what a dry run would have sent
        self._sender: Sender | None = None
        self._lock = threading.Lock()
        self._waiting: dict[str, list[tuple[Stage, Question, Inbox]]] = {}

    def use(self, record: Record, budget_usd: float | None) -> None:
        self.record = record
        self.ledger = Ledger(record, budget_usd)
        self.batches = Batches(record, self.ledger, self.sender)
        self.collector = Collector(record, self.ledger, self._store, self.sender)
        self._trials = BatchTrials(record, self.ledger, self._ask_live)
        self.out_of_budget = False
        self.ceiling = math.inf  # without a budget, the charges at which to stop and think again

    def dry_copy(self, record: Record | None = None) -> "Dispatcher":
        """One that knows the same answers, and sends nothing."""
        copy = Dispatcher(record or self.record, dry=True)
        copy.cache = self.cache
        return copy

    def sender(self) -> "Sender":
        from poliprompt.llm.sender import Sender

        self._sender = self._sender or Sender(self.record, self.ledger, self._settle, self._look_up)
        return self._sender

    def check(self, model: Model) -> None:
        """Fail now if the model cannot be asked: retired, no key, or no price under a budget."""
        model.check_in_service()
        check_not_set(model, self.record.refused(model.identity))
        if not model.price and self.ledger.budget < math.inf:
            raise model.unpriced("budget_usd is set")
        self.sender().lane(model)

    def submit(self, stage: Stage, questions: Sequence[Question], inbox: Inbox) -> None:
        """Each answer comes to the inbox: at once if it is cached, or pending.

        `stage` asks the questions that have no part. One that rides is only stored.
        """
        cached, new = [], []
        askers = {own: _asker(own) for own in {question.part or stage for question in questions}}
        for question in questions:
            own = question.part or stage
            question.key = _question_key(askers[own], own.request([question], None, False))
            with self._lock:  # an answer is in the cache before it stops being awaited
                if question.rides:
                    new += [question] if self._is_new(question, own.model) else []
                elif question.key in self._waiting:
                    self._waiting[question.key].append((own, question, inbox))
                elif stored := self._cached(question, own.model):
                    cached.append((own, question, stored))
                elif question.key in self.batches.outstanding:
                    inbox.put((own, question, PENDING))
                else:
                    self._waiting[question.key] = [(own, question, inbox)]
                    new.append(question)
        if cached and not self.dry:
            self._inherit_refusals(stage.model)
            self.record.keep([Kept(q.key, own.key, q.id, answer) for own, q, answer in cached])
        for arrival in cached:
            inbox.put(arrival)
        for own in askers if new else ():
            its = [question for question in new if (question.part or stage) is own]
            failed = self.record.answers(own.key, [question.id for question in its])
            for question in its:
                question.failed_before = question.id in failed
        for _, jobs in groupby(pack_jobs(stage, new), lambda job: job.stage):
            self._route(list(jobs))

    def unanswered(self, stage: Stage, questions: Sequence[Question]) -> list[Question]:
        """Those whose answers are neither stored nor on their way."""
        recorded, asker = self.record.answers(stage.key, [q.id for q in questions]), _asker(stage)
        lacking = [q for q in questions if q.id not in recorded or recorded[q.id].error]
        for question in lacking:
            question.key = _question_key(asker, stage.request([question], None, False))
        return [question for question in lacking if self._is_new(question, stage.model)]

    def _is_new(self, question: Question, model: Model) -> bool:
        coming = question.key in self._waiting or question.key in self.batches.outstanding
        return not (coming or self._cached(question, model))

    def _cached(self, question: Question, model: Model) -> Answer | None:
        key = question.key
        stored = self.cache.get(key) or self.cache.get(cache_key(key, True, model))
        try:
            return Answer.loads(stored) if stored else None
        except (ValueError, TypeError):  # a damaged entry, which the new answer replaces
            return None

    def _inherit_refusals(self, model: Model) -> None:
        """Cached answers were given without what their server refused."""
        stored = str(self.cache.get(_refusals_key(model))).splitlines()
        refused = [part for part in OPTIONAL if part in stored]
        check_not_set(model, refused)
        self.record.learn_refused(model.identity, refused)

    def _share_refusals(self, model: Model) -> None:
        if refused := self.record.refused(model.identity):
            key, stored = _refusals_key(model), "\n".join(refused)
            if self.cache.get(key) != stored:
                self.cache.put({key: stored})

    def _route(self, jobs: list[Job]) -> None:
        now: list[Job]
        stage, model = jobs[0].stage, jobs[0].stage.model
        model.learnt = self.record.learnt(model.identity)
        if self.dry:
            self.unsent += jobs
            self.batches.outstanding.update(q.key for j in jobs for q in j.questions if q.rides)
            later, now = jobs, []
        else:
            self.check(model)
            later, now = [], jobs
            if self.batch and batchable(stage):
                later, now = self._trials.sort(jobs)
                if was_tried(model) or not self.out_of_budget:  # else no trial was affordable
                    self.batches.take(later, self._trials.rooms.get(stage, 1))
        self._deliver((question, PENDING) for job in later for question in job.questions)
        if now:
            self.sender().send(now)

    def _ask_live(self, jobs: Sequence[Job]) -> list[Answer]:
        inbox, questions = Inbox(), [q for job in jobs for q in job.questions if not q.rides]
        with self._lock:
            for question in questions:
                self._waiting[question.key].append((jobs[0].stage, question, inbox))
        self.sender().send(jobs)
        answers: list[Answer] = []
        while len(answers) < len(questions):
            answers += [answer for _, _, answer in self.receive(inbox)]
        return answers

    def receive(self, inbox: Inbox) -> list[tuple[Stage, Question, Answer]]:
        """Wait for at least one answer, and return all that have come."""
        while inbox.empty():
            if self._sender:
                self._sender.raise_if_halted()
            time.sleep(0.02)  # waking for each answer would take time from the sending thread
        return [inbox.get() for _ in range(inbox.qsize())]

    def ask(self, stage: Stage, texts: Sequence[str]) -> list[Answer]:
        """Wait for an answer to every text. Only a dry run gives pending ones."""
        ids = [hash_text(text) for text in texts]
        recorded = self.record.answers(stage.key, ids) if stage.key else {}
        answers = {key: answer for key, answer in recorded.items() if not answer.error}
        missing = {key: text for key, text in zip(ids, texts, strict=True) if key not in answers}
        inbox = Inbox()
        self.submit(stage, [Question(key, text) for key, text in missing.items()], inbox)
        with bar(stage.purpose.capitalize(), len(missing)) as progress:
            while missing:
                for _, question, answer in self.receive(inbox):
                    answers[question.id] = answer
                    del missing[question.id]
                    progress.update()
        if not self.dry and any(answer.pending for answer in answers.values()):
            raise Incomplete(
                f"The budget ran out during the {stage.purpose}. Raise budget_usd and run again."
            )
        return [answers[key] for key in ids]

    def close(self) -> None:
        try:
            if self._sender:
                self._sender.close()
        finally:  # also after a second Ctrl-C
            self._sender = None
            self._waiting.clear()
            self.cache.close()

    def __enter__(self) -> "Dispatcher":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _look_up(self, job: Job) -> Outcome | None:
        answers = []
        for question in job.questions:
            if not (stored := self._cached(question, job.stage.model)):
                return None
            answers.append((question, stored))
        return Outcome(answers)

    def _settle(self, ended: Sequence[Ended]) -> None:
        def pay() -> None:
            for one in ended:
                one.pay()

        for model in {one.job.stage.model for one in ended}:
            self._share_refusals(model)
        self._store([kept for job, outcome, _ in ended for kept in _given(job, outcome)], pay)
        for job, outcome, _ in ended:
            self.out_of_budget |= any(answer.pending for _, answer in outcome.answers)
            self._trials.note(job, outcome)
            self._deliver(outcome.answers)
        if self.ledger.charged > self.ceiling:
            raise Incomplete(
                f"Stopped: {dollars(self.ledger.charged)} is spent, far more than was estimated, "
                "and no budget is set. Run again for a new estimate, or set budget_usd."
            )

    def _store(self, answers: Sequence[Kept], pay: Callable[[], None]) -> None:
        """The cache and the record may be on different disks: one being full spares the other."""
        self.cache.put({one.key: one.answer.dumps() for one in answers if not one.answer.error})
        with self.record.transaction():
            pay()
            self.record.keep(answers)

    def _deliver(self, answers: Iterable[tuple[Question, Answer]]) -> None:
        for asked, answer in answers:
            with self._lock:
                waiting = [] if asked.rides else self._waiting.pop(asked.key)
            for stage, question, inbox in waiting:
                if question is not asked and stage.key and not answer.pending:
                    self.record.add(stage.key, [(question.id, answer)])
                inbox.put((stage, question, answer))


def _given(job: Job, outcome: Outcome) -> list[Kept]:
    model = job.stage.model
    return [
        Kept(cache_key(q.key, answer.shortened, model), (q.part or job.stage).key, q.id, answer)
        for q, answer in outcome.answers
        if not answer.pending
    ]


def _refusals_key(model: Model) -> str:
    return f"refused by {model.identity}"


def _asker(stage: Stage) -> str:
    """A pack is worded differently from a single text, so its wording counts as well."""
    packed = stage.request([Question("", "")] * 2, None, False) if stage.pack > 1 else None
    return hash_text(repr((stage.model.identity, stage.pack, packed and packed.turns)))


def _question_key(asker: str, request: Request) -> str:
    """The question as first asked, on its own: not what shares its request, nor a retry."""
    parts = (asker, request.effort or "", request.system, *request.turns, request.schema)
    parts += (f"draw {request.draw}",) * bool(request.draw)
    return hash_text(repr([len(part) for part in parts]) + "".join(parts))
