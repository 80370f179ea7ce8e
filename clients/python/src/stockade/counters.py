"""Counters with bounds."""

from dataclasses import dataclass

from ._calls import Call, Flow, Json, duration
from ._transport import Transport, awaitable, blocking


@dataclass(slots=True)
class Count:
    """A counter's value for one key."""

    value: int
    expires_after: float | None
    """In seconds, if the counter has a ttl."""
    replayed: bool


class _Counter:
    def __init__(
        self, transport: Transport, timeout: float, name: str, min: int | None, max: int | None, ttl: float | None
    ) -> None:
        self.name = name
        self._transport = transport
        self._timeout = timeout
        self._rules = {"min": min, "max": max, "ttl": duration(ttl)}

    def _send(self, route: str, fields: Json, *, repeatable: bool = True, read_only: bool = False) -> Flow[Count]:
        call = Call("POST", "/v1/counters/" + route, {"name": self.name, **fields}, "counters", repeatable, read_only)
        body = yield from call.send(self._timeout)
        return Count(body["value"], body["expires_after_ms"] / 1000 or None, body["replayed"])

    def _add(self, key: str, delta: int = 1, *, id: str | None = None) -> Flow[Count]:
        """Adds within the bounds, or raises OutOfBounds. Only an add with an id is repeated after a lost reply."""
        return self._send("add", {"key": key, "delta": delta, "id": id, **self._rules}, repeatable=bool(id))

    def _get(self, key: str) -> Flow[Count]:
        """Reads the value."""
        return self._send("get", {"key": key}, read_only=True)

    def _reset(self, key: str) -> Flow[Count]:
        """Deletes the value, and returns what it was. It is not repeated, which would delete later adds too."""
        return self._send("reset", {"key": key}, repeatable=False)


class Counter(_Counter):
    """One counter, from Client.counter."""

    add = blocking(_Counter._add)
    get = blocking(_Counter._get)
    reset = blocking(_Counter._reset)


class AsyncCounter(_Counter):
    """One counter, from AsyncClient.counter."""

    add = awaitable(_Counter._add)
    get = awaitable(_Counter._get)
    reset = awaitable(_Counter._reset)
