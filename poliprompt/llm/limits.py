"""When a model's next request may leave: rate limits, set or learned, and backing off."""

import math
import random
import re
import time
from collections.abc import Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

STREAK = 3  # this many refusals in a row are no coincidence: all requests wait
LONGEST_BACKOFF = 30.0
DOUBLING_SECONDS, DOUBLING_REQUESTS = 15.0, 300  # a guessed limit doubles in the longer of these
REFUSALS_TO_SLOW = 6
SHORTEST_COUNT = 0.5  # seconds
DROP, DROPS_IN_VAIN = 0.95, 3
CALM = 0.75  # of the requests after a drop: at a real limit, most refusals come later
FEW = 0.1  # a share of refusals that shows the rate to be near any real limit
RARE = 0.02  # a share of refusals that is not worth slowing for
LONGEST_MINUTE = 120.0  # a limit that takes longer to reset is not one per minute
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}


class Bucket:
    """The requests, or the tokens, that may be sent now. It refills evenly."""

    def __init__(self, per_minute: float | None = None, now: float = 0.0) -> None:
        self.rate = per_minute / 60 if per_minute else math.inf
        self.capacity = self.level = self.rate / 4
        self.time = now
        self.taken = 0.0

    def wait(self, cost: float, now: float) -> float:
        if self.rate == math.inf:
            return 0.0
        self.level = min(self.capacity, self.level + (now - self.time) * self.rate)
        self.time = now
        return max(0.0, (min(cost, self.capacity) - self.level) / self.rate)

    def take(self, cost: float) -> None:
        self.level -= cost
        self.taken += cost


class GuessedLimit(Bucket):
    """For a server that refuses without telling its limit.

    After a few refusals it drops just below the rate that the server took, and then creeps up. If
    they go on through several drops, speed was not their cause, and it goes back up.
    """

    def __init__(self) -> None:
        super().__init__()
        self._refused_at: list[float] = []  # the last rates, while each drop was in vain
        self._count_from(math.inf)

    def _count_from(self, now: float) -> None:
        self._since, self._too_many_at = now, math.inf
        self.taken = 0
        self._taken_at: list[float] = []  # at each refusal

    def refused(self, sent: float, now: float) -> None:
        self._since = sent if self._since == math.inf else self._since
        if sent < self._since:
            return
        self._taken_at.append(self.taken)
        if len(self._taken_at) == REFUSALS_TO_SLOW:
            self._too_many_at = max(now, self._since + SHORTEST_COUNT)

    def succeeded(self, sent: float, now: float) -> None:
        """The rate is judged once the server takes requests again, so that a closed time counts."""
        self._since = sent if self._since == math.inf else self._since
        if self.rate < 1e6:  # the first guess comes from a flood and its pause, so it is rough
            haste = 4 if self._refused_at == [math.inf] else 1
            self.rate *= 2 ** (haste / max(DOUBLING_REQUESTS, self.rate * DOUBLING_SECONDS))
        if sent <= self._too_many_at:
            return
        refusals = len(self._taken_at)
        self._refused_at = [*self._refused_at, self.rate] if self._in_vain() else [self.rate]
        if len(self._refused_at) > DROPS_IN_VAIN:
            self.rate, self._refused_at = 2 * self._refused_at[1], []
        elif refusals > RARE * self.taken:
            self.rate = DROP * max(self.taken - refusals, 1) / (now - self._since)
        self.capacity, self.level, self.time = max(self.rate / 10, 1), 0.0, now
        self._count_from(now)

    def _in_vain(self) -> bool:
        """A drop below a real limit brings calm, until the rate has crept back to where it was."""
        half, last = (self._taken_at[n - 1] for n in (REFUSALS_TO_SLOW // 2, REFUSALS_TO_SLOW))
        falling = bool(self._refused_at) and self.rate < DROP * self._refused_at[-1]
        return falling or (half < CALM * last and len(self._taken_at) < FEW * self.taken)


class Ticket(NamedTuple):
    """The moment at which a request left, and all that had left by then."""

    time: float
    requests: float
    tokens: float


class Pace:
    def __init__(self, requests_per_minute: float | None, tokens_per_minute: float | None) -> None:
        self._set = (Bucket(requests_per_minute), Bucket(tokens_per_minute))
        self._learned = (Bucket(), Bucket())
        self._guessed = GuessedLimit()
        self._newest = Ticket(-math.inf, 0, 0)
        self._refused: set[float] = set()  # the numbers of those since the last success
        self._pauses = 0
        self._paused_at = self._paused_until = -math.inf

    def wait(self, tokens: float, now: float) -> float:
        """Seconds until a request of this size may leave."""
        waits = (bucket.wait(cost, now) for bucket, cost in self._costs(tokens))
        return max(self._paused_until - now, *waits)

    def take(self, tokens: float, now: float) -> Ticket:
        for bucket, cost in self._costs(tokens):
            bucket.take(cost)
        return Ticket(now, self._learned[0].taken, self._learned[1].taken)

    def _costs(self, tokens: float) -> Iterator[tuple[Bucket, float]]:
        buckets = (*self._set, *self._learned, self._guessed)
        return zip(buckets, (1, tokens, 1, tokens, 1), strict=True)

    def succeeded(self, ticket: Ticket, headers: Mapping[str, str], now: float) -> None:
        self._learn(ticket, headers, now)
        self._refused, self._pauses = set(), 0
        self._guessed.succeeded(ticket.time, now)

    def refused(
        self, ticket: Ticket, headers: Mapping[str, str], now: float, limited: bool, tries: int
    ) -> float:
        """Note a refusal, and return the seconds that the refused request must wait."""
        explained = self._learn(ticket, headers, now)
        asked = retry_after(headers)
        self._refused.add(ticket.requests)
        if limited and not explained:
            self._guessed.refused(ticket.time, now)
        if self._in_a_streak(ticket.requests) and ticket.time > self._paused_at:
            pause = backoff(self._pauses) if asked is None else asked
            self._paused_at, self._paused_until = now, now + pause
            self._pauses += 1
        return backoff(tries) if asked is None else asked + random.uniform(0, 0.05)

    def _in_a_streak(self, number: float) -> bool:
        """By the order of sending: refusals come back sooner than replies, and so in bunches."""
        firsts = (number - back for back in range(STREAK))
        return any(all(first + n in self._refused for n in range(STREAK)) for first in firsts)

    def _learn(self, ticket: Ticket, headers: Mapping[str, str], now: float) -> bool:
        """Follow the provider's count of what is left. True if that is almost nothing."""
        used_up = False
        for bucket, names, taken in zip(
            self._learned, [("requests", "req"), ("tokens", "tokens")], ticket[1:], strict=True
        ):
            limit, left, reset = (
                _number(
                    headers.get(f"x-ratelimit-{part}-{names[0]}")
                    or headers.get(f"x-ratelimit-{part}-{names[1]}-minute")
                )
                for part in ("limit", "remaining", "reset")
            )
            if not limit or left is None:
                continue
            used_up |= left < 0.1 * limit
            seen = 1.0 if bucket.rate == math.inf else bucket.capacity
            bucket.capacity = max(seen, left + 1)
            if bucket.rate == math.inf or ticket >= self._newest:
                refill = (bucket.capacity - left) / reset if reset and reset > 0.1 else 0
                bucket.rate = max(limit / 60, refill)
                if reset and reset > LONGEST_MINUTE:  # a day's allowance, as at Groq
                    bucket.rate = 1 / reset
                bucket.level = left - (bucket.taken - taken)
                bucket.time = ticket.time
        self._newest = max(self._newest, ticket)
        return used_up


def backoff(tries: int) -> float:
    return min(LONGEST_BACKOFF, 0.25 * 2 ** min(tries, 10)) * random.uniform(0.5, 1.5)


def retry_after(headers: Mapping[str, str]) -> float | None:
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    if moment := parsedate_tz(headers.get("retry-after", "")):
        return max(0.0, mktime_tz(moment) - time.time())
    return _number(headers.get("retry-after"))


def _number(header: str | None) -> float | None:
    """A count, or the seconds in a duration such as `6m0s`."""
    if not header or header.startswith("-"):
        return None
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|s|m|h|)", header)
    return sum(float(number) * _UNITS[unit] for number, unit in parts) if parts else None
