"""Sends jobs from an event loop in its own thread, within the limits and the budget."""

import asyncio
import heapq
import math
import threading
import time
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar

from poliprompt.answers import PENDING
from poliprompt.display import duration
from poliprompt.errors import Incomplete, InputError
from poliprompt.llm.jobs import Ended, Job, Outcome, after_failure, after_reply
from poliprompt.llm.lane import Lane
from poliprompt.llm.ledger import Hold, Ledger
from poliprompt.llm.limits import Ticket
from poliprompt.llm.messages import Failure, Reply
from poliprompt.llm.model import Model
from poliprompt.llm.probe_requests import ProbeRequests, book
from poliprompt.llm.record import Record
from poliprompt.progress import note

T = TypeVar("T")
PATIENCE = 600.0  # seconds of nothing but refusals from a model that has answered, or is busy
FIRST_PATIENCE = 3.0  # the same, for a server that has never been reached
SILENCE = 10.0  # seconds of such waiting before the user is told
GRACE = 10.0  # seconds for the requests in flight, when a run stops
FAILURES_IN_A_ROW = 200
FIRST_FAILURES = 20  # the same, for a model that has given no answer yet
# Replies that are read and stored together. With more, their successors would wait for all.
TOGETHER = 32


class Sender:
    """`settle` stores each outcome, in the loop's thread, before a request takes its place.

    `look_up` finds the answers that another run has bought while a job was queued.
    """

    def __init__(
        self,
        record: Record,
        ledger: Ledger,
        settle: Callable[[Sequence[Ended]], None],
        look_up: Callable[[Job], Outcome | None],
    ) -> None:
        self._record, self._ledger = record, ledger
        self._look_up = look_up
        self._settle = settle
        self._lanes: dict[str, Lane] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._turns = asyncio.Semaphore(TOGETHER)
        self._unstored: list[Ended] = []
        self._alarm: asyncio.TimerHandle | None = None
        self._halt: BaseException | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def lane(self, model: Model) -> Lane:
        model.learnt = self._record.learnt(model.identity)
        if model.identity not in self._lanes:
            self._lanes = self._lanes | {model.identity: Lane(model)}  # the loop may be reading it
        return self._lanes[model.identity]

    def send(self, jobs: Sequence[Job]) -> None:
        self._loop.call_soon_threadsafe(self._enqueue, self.lane(jobs[0].stage.model), jobs)

    def call(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def raise_if_halted(self) -> None:
        """Waits for the requests in flight, since they are paid for."""
        if self._halt and not self._tasks:
            raise self._halt

    def close(self) -> None:
        """The requests in flight are paid for, so they get a moment, unless Ctrl-C ends it."""
        if self._loop.is_closed():
            return
        try:
            self._halt = self._halt or Incomplete("Stopped.")
            if self.call(self._landed(0.5)) > 0:
                note("Waiting a moment for the answers that are paid for. Ctrl-C leaves at once.")
                self.call(self._landed(GRACE))
        finally:
            self.call(self._close())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _landed(self, seconds: float) -> int:
        """Returns the number of requests that are still in flight."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)
        return len(self._tasks)

    async def _close(self) -> None:
        while self._turns.locked():  # a reply that waits for its turn is paid for
            await asyncio.sleep(0)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        for lane in self._lanes.values():
            await lane.provider.close()

    def _enqueue(self, lane: Lane, jobs: Sequence[Job]) -> None:
        for job in jobs:
            heapq.heappush(lane.queue, job)
        self._pump()

    def _pump(self) -> None:
        try:
            while not self._halt and self._start_next():
                pass
        except Exception as error:
            self._halt = error

    def _start_next(self) -> bool:
        lanes = sorted((x for x in self._lanes.values() if x.queue), key=lambda x: x.queue[0].rank)
        now, budgeted = time.monotonic(), self._ledger.budget < math.inf
        for lane in lanes:
            if lane.is_full(budgeted):
                continue
            job = lane.head()
            lead = (job.rank - lanes[0].queue[0].rank) / job.stage.pack
            if budgeted and lead > lane.model.concurrency:
                continue  # a budget should buy whole rows, not one quick voter's half of them
            tokens = job.request.most_input_tokens / 4 + job.request.max_tokens
            if (wait := lane.pace.wait(tokens, now)) > PATIENCE and not lane.flying:
                raise Incomplete(
                    f"Stopped: the limit of {lane.model.name} is used up. "
                    f"Run again in {duration(wait)}."
                )
            if (wait := max(wait, lane.held_until() - now)) > 0:
                self._wake_in(wait)
                continue
            usd = lane.model.usd(lane.model.worst_usage(job.request))
            if found := self._look_up(job):
                self._settle([Ended(job, found)])
            elif self._ledger.affords(usd and usd + sum(x.reserve for x in self._lanes.values())):
                hold, ticket = self._ledger.hold(usd), lane.pace.take(tokens, now)
                lane.flying, lane.first_sent = lane.flying + 1, min(lane.first_sent, now)
                self._tasks.add(self._loop.create_task(self._fly(lane, job, hold, ticket)))
            elif self._tasks:
                return False  # those in flight will give back most of what they hold
            else:
                self._settle([Ended(job, Outcome([(q, PENDING) for q in job.questions]))])
            heapq.heappop(lane.queue)
            return True
        return False

    def _wake_in(self, seconds: float) -> None:
        now = self._loop.time()
        if not self._alarm or not now < self._alarm.when() <= now + seconds:
            if self._alarm:
                self._alarm.cancel()
            self._alarm = self._loop.call_later(max(seconds, 0.002), self._pump)

    async def _fly(self, lane: Lane, job: Job, hold: Hold, ticket: Ticket) -> None:
        try:
            outcome, delay = await self._exchange(lane, job, hold, ticket)
            if outcome.retries:
                self._loop.call_later(delay, self._enqueue, lane, outcome.retries)
            for question, answer in outcome.answers[:1]:
                lane.answers += not answer.error
                # A resumed run starts with all the texts that it could not label before.
                lane.failures = lane.failures + (not question.failed_before) if answer.error else 0
                if lane.failures >= (FAILURES_IN_A_ROW if lane.answers else FIRST_FAILURES):
                    raise Incomplete(f"Stopped: {lane.failures} failures in a row. {answer.error}")
        except Exception as error:
            self._halt = self._halt or error
        finally:
            lane.flying -= 1
            self._tasks.discard(asyncio.current_task())
        self._pump()

    async def _exchange(
        self, lane: Lane, job: Job, hold: Hold, ticket: Ticket
    ) -> tuple[Outcome, float]:
        """What follows from the job, and the seconds until its retries."""
        refused_before = lane.model.learnt.get("refused")
        try:
            reply = await lane.provider.send(job.request)
        except Failure as failure:
            lane.lost += failure.maybe_billed
            if not failure.maybe_billed:
                self._ledger.release(hold)
            if failure.kind in ("rejected", "too_long") and (
                lane.probing or lane.model.learnt.get("refused") != refused_before
            ):
                return Outcome(retries=[job]), 0.0  # the probe may have found its cause
            if not lane.probing and not self._halt and lane.calls_for_probe(job, failure):
                trials = ProbeRequests(lane, job, self._record, self._ledger)
                if passed := await trials.run(failure):
                    return await self._replied(lane, job, passed, lambda: None), 0.0
            return self._failed(lane, job, ticket, failure)
        lane.pace.succeeded(ticket, reply.headers, time.monotonic())

        def pay() -> None:
            book(self._record, self._ledger, job, job.request, reply, hold)

        return await self._replied(lane, job, reply, pay), 0.0

    async def _replied(
        self, lane: Lane, job: Job, reply: Reply, pay: Callable[[], None]
    ) -> Outcome:
        async with self._turns:
            usd = lane.model.usd(reply.usage or lane.model.worst_usage(job.request))
            outcome = after_reply(job, reply, usd)._replace(usage=reply.usage)
            self._unstored.append(Ended(job, outcome, pay))
            try:
                await asyncio.sleep(0)  # the replies that came with this one share its commit
            finally:
                ended, self._unstored = self._unstored, []
                if ended:
                    self._settle(ended)
        lane.note_reply(job, reply)  # only now, since its bill must count before others leave
        return outcome

    def _failed(
        self, lane: Lane, job: Job, ticket: Ticket, failure: Failure
    ) -> tuple[Outcome, float]:
        outcome = after_failure(job, failure)
        self._settle([Ended(job, outcome)])
        if failure.kind == "fatal":
            raise InputError(f"{lane.model.name}: {failure}")
        if failure.kind not in ("limited", "unreachable", "transient"):
            return outcome, 0.0
        now = time.monotonic()
        limited = failure.kind == "limited"
        delay = lane.pace.refused(ticket, failure.headers, now, limited, job.faults)
        lane.reached |= failure.kind != "unreachable" and failure.status != 200
        lane.refusing_since = min(lane.refusing_since, now)
        page = failure.kind == "unreachable" and failure.status  # only a person can log in
        patience = PATIENCE if lane.reached and not page else FIRST_PATIENCE
        if (waited := now + delay - lane.refusing_since) > patience:
            raise Incomplete(f"Stopped: {lane.model.name} is not answering. {failure}")
        if waited > SILENCE and not lane.wait_told:
            lane.wait_told = True
            note(f"Waiting for {lane.model.name}, for up to {duration(patience)}. {failure}")
        return outcome, delay
