"""Calls and their retries, with no I/O.

Each operation is written once, as a Flow: a generator that yields what it needs done. The blocking and the
asyncio transport each carry those steps out in their own way.
"""

import json
import math
import random
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar
from urllib.parse import urlencode

from .errors import AccessDenied, Invalid, NotFound, OutcomeUnknown, Refused, StockadeError, Unavailable

T = TypeVar("T")
Json: TypeAlias = dict[str, Any]

# The server answers within 16 seconds, so it gives up first.
ATTEMPT_TIMEOUT = 20.0
LONGEST_WAIT = 300.0
FIRST_PAUSE = 0.05
LONGEST_PAUSE = 1.0
# An attempt with too little time could only turn Unavailable into OutcomeUnknown.
SHORTEST_ATTEMPT = 1.0

_REFUSALS = {refusal.code: refusal for refusal in Refused.__subclasses__()}
_ERRORS: dict[int, type[StockadeError]] = {401: AccessDenied, 403: AccessDenied, 409: Refused}
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


@dataclass(slots=True)
class Attempt:
    """One try of a call. Those of one lane may share a request; one with no lane goes alone."""

    method: str
    path: str
    body: str | None
    lane: str | None
    timeout: float


@dataclass(slots=True)
class Reply:
    """The answer to an Attempt. The status is 0 if none came from Stockade, and the body then says why."""

    status: int
    body: Json
    retry_after: float = 0
    sent: bool = True
    # The batch was turned down as a whole, perhaps for another of its calls.
    send_alone: bool = False

    @classmethod
    def missing(cls, why: str, *, sent: bool) -> "Reply":
        return cls(0, {"detail": why}, sent=sent)

    @property
    def is_final(self) -> bool:
        return 200 <= self.status < 500

    @property
    def had_no_effect(self) -> bool:
        return not self.sent or self.body.get("code") in ("unavailable", "overloaded")


@dataclass(slots=True)
class Pause:
    seconds: float


Flow: TypeAlias = Generator[Attempt | Pause, Any, T]


@dataclass(slots=True)
class Call:
    """A request, and how it may be repeated. Fields that are None are left out."""

    method: str
    path: str
    fields: Json = field(default_factory=dict)
    lane: str | None = None
    repeatable: bool = True
    read_only: bool = False
    wait: float = 0
    attempt_timeout: float = ATTEMPT_TIMEOUT
    # An attempt may have taken effect.
    in_doubt: bool = False

    def send(self, timeout: float) -> Flow[Json]:
        """Attempts the call until it has an answer. The time for which it asked to wait is added to the timeout."""
        deadline = time.monotonic() + timeout
        wait_ends = time.monotonic() + self.wait
        shortest_attempt = min(SHORTEST_ATTEMPT, timeout / 2, self.attempt_timeout / 2)
        backoff = FIRST_PAUSE
        while True:
            began = time.monotonic()
            wait = max(0, wait_ends - began)
            reply: Reply = yield self._attempt(wait, max(0, deadline - began))
            if reply.status == 200:
                return reply.body
            if reply.send_alone:
                self.lane = None
                continue
            if reply.is_final:
                raise self._rejection(reply)

            self.in_doubt |= not (reply.had_no_effect or self.read_only or self.method == "GET")
            now = time.monotonic()
            deadline += min(wait, now - began)
            pause = reply.retry_after + random.uniform(backoff / 2, backoff)
            unsafe_to_repeat = self.in_doubt and not self.repeatable
            if unsafe_to_repeat or now + pause + shortest_attempt > deadline:
                raise (OutcomeUnknown if self.in_doubt else Unavailable)(reply.body.get("detail", ""), reply.body)
            yield Pause(pause)
            backoff = min(2 * backoff, LONGEST_PAUSE)

    def _attempt(self, wait: float, time_left: float) -> Attempt:
        fields = {name: value for name, value in self.fields.items() if value is not None}
        if wait:
            fields["wait"] = duration(wait)
        lane, timeout = (None if wait else self.lane), wait + min(self.attempt_timeout, time_left)
        if self.method == "GET":
            return Attempt("GET", f"{self.path}?{urlencode(fields, doseq=True)}", None, lane, timeout)
        return Attempt(self.method, self.path, _encode(fields), lane, timeout)

    def _rejection(self, reply: Reply) -> StockadeError:
        code = reply.body.get("code", "")
        kind = NotFound if code.startswith("unknown_") else _REFUSALS.get(code) or _ERRORS.get(reply.status, Invalid)
        if self.in_doubt and kind in (AccessDenied, Invalid):
            # This attempt was turned away at the door, which says nothing of the earlier one.
            kind = OutcomeUnknown
        error = kind(reply.body.get("detail", ""), reply.body)
        error.repeated = self.in_doubt
        return error


def duration(seconds: float | None) -> str | None:
    return None if seconds is None else f"{math.ceil(round(seconds * 1000, 6))}ms"
