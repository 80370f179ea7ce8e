"""Which server gets a request, which attempts share it, and what its response means for each."""

import itertools
import json
import math
import random
import threading
import time
from collections import deque
from collections.abc import Sequence
from email.utils import parsedate_to_datetime
from typing import Generic, TypeVar

import httpx

from ._calls import ATTEMPT_TIMEOUT, Attempt, Reply

CONNECT_TIMEOUT = 2.0
REST_AFTER_FAILURE = 30.0
REQUESTS_PER_LANE = 2
MAX_QUEUED = 20_000
MAX_BATCH_CALLS = 1000
# The server takes 4 MiB, but nginx takes only 1 MiB by default.
MAX_BATCH_BYTES = 900_000

# Lock waiters keep their connections, so a cap on those would hold up the holders' renewals.
POOL_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=30)

Future = TypeVar("Future")


class Servers:
    """Takes the servers in turn, and passes over those that have failed lately."""

    def __init__(self, urls: str | Sequence[str], token: str | None) -> None:
        self._urls = [url.rstrip("/") for url in ([urls] if isinstance(urls, str) else urls)]
        if not self._urls or not all(url.startswith(("http://", "https://")) for url in self._urls):
            raise ValueError("give one or more URLs that start with http:// or https://")
        self._headers = {"Content-Type": "application/json"}
        if token := (token or "").strip():
            # httpx would quote a bad header in its error.
            if not (token.isascii() and token.isprintable()):
                raise ValueError("the token must be printable ASCII")
            self._headers["Authorization"] = f"Bearer {token}"
        self._resting_until = dict.fromkeys(self._urls, -math.inf)
        self._turns = itertools.count(random.randrange(len(self._urls)))

    def choose(self) -> str:
        now = time.monotonic()
        if healthy := [url for url in self._urls if self._resting_until[url] <= now]:
            return healthy[next(self._turns) % len(healthy)]
        return min(self._urls, key=self._resting_until.__getitem__)

    def request(self, server: str, attempts: Sequence[Attempt]) -> httpx.Request:
        attempt = attempts[0] if len(attempts) == 1 else _batch(attempts)
        timeout = httpx.Timeout(attempt.timeout, connect=min(CONNECT_TIMEOUT, attempt.timeout))
        return httpx.Request(
            attempt.method,
            server + attempt.path,
            content=attempt.body,
            headers=self._headers,
            extensions={"timeout": timeout.as_dict()},
        )

    def replies(self, server: str, count: int, outcome: httpx.Response | Exception) -> list[Reply]:
        """Returns a reply for each of a request's attempts, and notes how the server did."""
        whole = _reply(outcome)
        replies = [whole] if count == 1 else _split(whole, count)
        answered = any(reply.is_final for reply in replies)
        self._resting_until[server] = -math.inf if answered else time.monotonic() + REST_AFTER_FAILURE
        return replies


def _batch(attempts: Sequence[Attempt]) -> Attempt:
    # Paths are percent-encoded, so they need no escaping.
    calls = ",".join([f'{{"method":"{a.method}","path":"{a.path}","body":{a.body or "null"}}}' for a in attempts])
    return Attempt("POST", "/v1/batch", f'{{"calls":[{calls}]}}', None, ATTEMPT_TIMEOUT)


def _reply(outcome: httpx.Response | Exception) -> Reply:
    if isinstance(outcome, Exception):
        never_connected = isinstance(outcome, httpx.ConnectError | httpx.ConnectTimeout)
        return Reply.missing(f"no answer: {outcome!r}", sent=not never_connected)
    status = outcome.status_code
    try:
        body = json.loads(outcome.content)
    except ValueError:
        body = None
    if not isinstance(body, dict) or (status != 200 and "code" not in body):
        # A proxy answered. Its 4xx means that it kept the request; after anything else, nobody knows.
        body = {"detail": f"HTTP {status}, and not from Stockade"}
        kept, passing = 300 <= status < 500, status in (408, 409, 429)
        return Reply(status if kept and not passing else 0, body, _retry_after(outcome), sent=not kept)
    return Reply(status, body, _retry_after(outcome))


def _retry_after(response: httpx.Response) -> float:
    text = response.headers.get("Retry-After", "0")
    try:
        return int(text) if text.isdigit() else max(0, parsedate_to_datetime(text).timestamp() - time.time())
    except ValueError:
        return 0


def _split(whole: Reply, count: int) -> list[Reply]:
    if whole.status != 200:
        whole.send_alone = whole.is_final
        return [whole] * count
    results = whole.body.get("results", ())
    if len(results) != count:
        return [Reply.missing(f"{len(results)} results for {count} calls", sent=True)] * count
    return [Reply(result["status"], result["body"], result.get("retry_after", 0)) for result in results]


class _Lane(Generic[Future]):
    def __init__(self) -> None:
        self.queue: deque[tuple[Attempt, Future]] = deque()
        self.senders = 0


class Lanes(Generic[Future]):
    """Queues attempts while their lane's requests are in flight, so that they share the next one.

    A batch is answered when its slowest call ends. Lanes keep one sale's trouble from another's calls.
    """

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._lanes: dict[str, _Lane[Future]] = {}

    def is_full(self, name: str) -> bool:
        lane = self._lanes.get(name)
        return lane is not None and len(lane.queue) >= MAX_QUEUED

    def add(self, name: str, attempt: Attempt, future: Future) -> bool:
        """Reports whether the caller must start a sender, which calls take until that returns nothing."""
        with self._mutex:
            lane = self._lanes.get(name) or self._lanes.setdefault(name, _Lane())
            lane.queue.append((attempt, future))
            needs_sender = lane.senders < REQUESTS_PER_LANE
            lane.senders += needs_sender
            return needs_sender

    def take(self, name: str) -> list[tuple[Attempt, Future]]:
        with self._mutex:
            lane = self._lanes[name]
            batch: list[tuple[Attempt, Future]] = []
            size = 0
            while lane.queue and len(batch) < MAX_BATCH_CALLS:
                attempt = lane.queue[0][0]
                size += len(attempt.path) + len(attempt.body or "")
                if batch and size > MAX_BATCH_BYTES:
                    break
                batch.append(lane.queue.popleft())
            if not batch:
                lane.senders -= 1
                if not lane.senders:
                    del self._lanes[name]
            return batch


QUEUE_FULL = Reply.missing(f"{MAX_QUEUED} calls already wait in this client", sent=False)
