"""Rate limits, by the name of a policy in the server's file."""

from collections.abc import Mapping
from dataclasses import dataclass

from ._calls import Call, Flow, Json
from ._transport import Transport, awaitable, blocking


@dataclass(slots=True)
class Decision:
    """A limit's answer. It is true if allowed. Times are in seconds."""

    allowed: bool
    remaining: int
    """The least that any rule has left."""
    retry_after: float
    reset_after: float
    refused_by: str | None
    never: bool
    """The cost is more than the rule can ever allow."""
    banned: bool
    replayed: bool
    outage: str | None
    """Why Redis did not decide, when the policy's on_outage did."""

    def __bool__(self) -> bool:
        return self.allowed


def _parse_decision(body: Json) -> Decision:
    return Decision(
        allowed=body["allowed"],
        remaining=body["remaining"],
        retry_after=body["retry_after_ms"] / 1000,
        reset_after=body["reset_after_ms"] / 1000,
        refused_by=body.get("refused_by"),
        never=body["never"],
        banned=body.get("banned", False),
        replayed=body["replayed"],
        outage=body.get("outage"),
    )


class _Limiter:
    def __init__(self, transport: Transport, timeout: float, policy: str) -> None:
        self.policy = policy
        self._transport = transport
        self._timeout = timeout

    def _call(self, route: str, key: str, rule_keys: Mapping[str, str] | None, **fields: object) -> Call:
        fields |= {"policy": self.policy, "key": key, "rule_keys": dict(rule_keys) if rule_keys else None}
        return Call("POST", "/v1/limits/" + route, fields, lane="limit " + self.policy)

    def _take(
        self,
        key: str,
        cost: int = 1,
        *,
        id: str | None = None,
        wait: float = 0,
        rule_keys: Mapping[str, str] | None = None,
    ) -> Flow[Decision]:
        """Charges every rule if all have room. Only a take with an id is repeated after a lost reply."""
        call = self._call("take", key, rule_keys, cost=cost, id=id)
        call.repeatable, call.wait = bool(id), wait
        return _parse_decision((yield from call.send(self._timeout)))

    def _peek(self, key: str, cost: int = 1, *, rule_keys: Mapping[str, str] | None = None) -> Flow[Decision]:
        """Asks whether a take would pass, and charges nothing."""
        call = self._call("peek", key, rule_keys, cost=cost)
        call.read_only = True
        return _parse_decision((yield from call.send(self._timeout)))

    def _charge(
        self, key: str, cost: int, *, id: str | None = None, rule_keys: Mapping[str, str] | None = None
    ) -> Flow[Decision]:
        """Counts units that were already used, even past the limit."""
        call = self._call("charge", key, rule_keys, cost=cost, id=id)
        call.repeatable = bool(id)
        return _parse_decision((yield from call.send(self._timeout)))

    def _refund(
        self, key: str, id: str, units: int | None = None, *, rule_keys: Mapping[str, str] | None = None
    ) -> Flow[int]:
        """Gives back the take with this id, or so many of its units. Returns the most that any rule got back."""
        call = self._call("refund", key, rule_keys, id=id, units=units, all=units is None)
        return int((yield from call.send(self._timeout))["units"])

    def _reset(self, key: str) -> Flow[None]:
        """Forgets what a key has taken. It is not repeated, which would forget later takes too."""
        call = self._call("reset", key, None)
        call.repeatable = False
        yield from call.send(self._timeout)


class Limiter(_Limiter):
    """One policy, from Client.limiter."""

    take = blocking(_Limiter._take)
    peek = blocking(_Limiter._peek)
    charge = blocking(_Limiter._charge)
    refund = blocking(_Limiter._refund)
    reset = blocking(_Limiter._reset)


class AsyncLimiter(_Limiter):
    """One policy, from AsyncClient.limiter."""

    take = awaitable(_Limiter._take)
    peek = awaitable(_Limiter._peek)
    charge = awaitable(_Limiter._charge)
    refund = awaitable(_Limiter._refund)
    reset = awaitable(_Limiter._reset)
