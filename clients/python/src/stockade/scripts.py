"""The scripts of the server's folder, by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._calls import Call, Flow
from ._transport import Transport, awaitable, blocking
from .errors import OutcomeUnknown, StockadeError


@dataclass(slots=True)
class ScriptReply:
    """What a script returned, and the name that its header gives to that."""

    value: Any
    code: str | None


class _Script:
    def __init__(self, transport: Transport, timeout: float, name: str) -> None:
        self.name = name
        self._transport = transport
        self._timeout = timeout

    def _run(
        self,
        keys: Mapping[str, Any] | Sequence[str] | None = None,
        args: Mapping[str, Any] | Sequence[Any] | None = None,
    ) -> Flow[ScriptReply]:
        """Runs the script, with keys and args by their names in its header, or in order.

        After a lost reply it is repeated only if its header allows that.
        """
        fields = {"name": self.name, "keys": keys, "args": args}
        call = Call("POST", "/v1/scripts/run", fields, lane="scripts", repeatable=False)
        try:
            body = yield from call.send(self._timeout)
        except OutcomeUnknown:
            call.repeatable = yield from self._is_repeatable()
            if not call.repeatable:
                raise
            body = yield from call.send(self._timeout)
        return ScriptReply(body["reply"], body.get("code"))

    def _is_repeatable(self) -> Flow[bool]:
        try:
            listed = yield from Call("GET", "/v1/scripts").send(self._timeout)
        except StockadeError:
            return False
        return any(script["name"] == self.name and script["repeatable"] for script in listed["scripts"])


class Script(_Script):
    """One script, from Client.script."""

    run = blocking(_Script._run)


class AsyncScript(_Script):
    """One script, from AsyncClient.script."""

    run = awaitable(_Script._run)
