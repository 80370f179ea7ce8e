"""The life of a lock's hold: acquiring, renewing and releasing, with no I/O."""

import logging
import math
import threading
import time
import uuid
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from ._calls import ATTEMPT_TIMEOUT, LONGEST_WAIT, Call, Flow, Json, Pause, duration
from .errors import LockBusy, LockLost, OutcomeUnknown, Refused, StockadeError

_log = logging.getLogger("stockade")

# As parts of the lease. Its last tenth is the holder's time to stop.
_RENEW_AFTER = 1 / 3
_TRUSTED_FOR = 9 / 10
_RENEWAL_ATTEMPT = 1 / 4
# For a release that nothing depends on, since the lease frees the lock too.
_COURTESY_TIMEOUT = 2.0


@dataclass(frozen=True)
class LockOptions:
    names: Sequence[str]
    wait: float | None
    lease: float
    read: bool
    permits: int | None
    weight: int | None
    min_hold: float | None


class Owners:
    """Gives a thread or task one owner for as long as it holds any lock, which is what lets it re-enter."""

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._owners: dict[Hashable, str] = {}
        self._holds: Counter[Hashable] = Counter()

    def enter(self, holder: Hashable) -> str:
        with self._mutex:
            self._holds[holder] += 1
            return self._owners.setdefault(holder, uuid.uuid4().hex)

    def leave(self, holder: Hashable) -> None:
        with self._mutex:
            self._holds[holder] -= 1
            if not self._holds[holder]:
                del self._holds[holder], self._owners[holder]


class Hold:
    """A lock that you have acquired."""

    def __init__(self, options: LockOptions, owner: str, timeout: float) -> None:
        self.fence = 0
        """Higher than that of any earlier holder. Have your database refuse a lower one than it has seen."""
        self.fences: dict[str, int] = {}
        """Each name's own fence."""
        self._options = options
        self._timeout = timeout
        self._target: Json = {"name": options.names[0], "also": options.names[1:] or None, "owner": owner}
        self._id = uuid.uuid4().hex
        # The lease is timed from before the request that started it.
        self._lease_began = -math.inf
        self._lost = False
        self._released = False
        self._may_be_granted = False

    @property
    def is_held(self) -> bool:
        """False once the lock is released or lost. It reads the clock, so it is right even after a long pause."""
        return not self._released and not self._is_lost()

    def check(self) -> None:
        """Raises LockLost unless the lock is still held."""
        if not self.is_held:
            raise self._loss()

    def _loss(self) -> LockLost:
        return LockLost(f"the lock {self._options.names[0]!r} was lost")

    def _is_lost(self) -> bool:
        self._lost |= self._time_until(_TRUSTED_FOR) <= 0
        return self._lost

    def _time_until(self, part_of_lease: float) -> float:
        return self._lease_began + part_of_lease * self._options.lease - time.monotonic()

    def _acquire(self) -> Flow[None]:
        options = self._options
        fields = self._target | {
            "hold_id": self._id,
            "lease": duration(options.lease),
            "mode": "read" if options.read else None,
            "permits": options.permits,
            "weight": options.weight,
            "min_hold": duration(options.min_hold),
        }
        wait_ends = time.monotonic() + (math.inf if options.wait is None else options.wait)
        while True:
            began = time.monotonic()
            wait = max(0, wait_ends - began)
            self._may_be_granted = True
            try:
                grant = yield from Call("POST", "/v1/locks/acquire", fields, wait=min(wait, LONGEST_WAIT)).send(
                    self._timeout
                )
            except StockadeError as error:
                self._may_be_granted = error.repeated or isinstance(error, OutcomeUnknown)
                if isinstance(error, LockBusy) and wait > LONGEST_WAIT:
                    continue
                raise
            self.fence, self._lease_began = grant["fence"], began
            self.fences = grant.get("fences") or {options.names[0]: self.fence}
            # After a long wait, nothing says how much of the lease is left.
            if self._time_until(_RENEW_AFTER) > 0 or (yield from self._renew(self._timeout)):
                return

    def _renew(self, timeout: float) -> Flow[bool]:
        """Reports whether the grant still stood."""
        lease, began = self._options.lease, time.monotonic()
        call = Call("POST", "/v1/locks/renew", self._target | {"lease": duration(lease)})
        call.attempt_timeout = min(ATTEMPT_TIMEOUT, _RENEWAL_ATTEMPT * lease)
        try:
            grant = yield from call.send(timeout)
        except Refused:
            return False
        # Another fence means that the lock was lost, and that a nested hold has acquired it anew.
        if grant["fence"] != self.fence:
            return False
        self._lease_began = began
        return True

    def _keep(self) -> Flow[None]:
        """Renews until the lock is released or lost."""
        while True:
            yield Pause(max(0, self._time_until(_RENEW_AFTER)))
            if not self.is_held:
                return
            try:
                renewed = yield from self._renew(self._time_until(_TRUSTED_FOR))
            except StockadeError as error:
                _log.warning("could not renew the lock %r: %s", self._options.names[0], error)
                renewed = False
            if not renewed:
                return

    def _stop_keeping(self) -> bool:
        """Reports whether that is a loss, of which the holder must be told."""
        self._lost |= not self._released
        return not self._released

    def _release(self) -> Flow[bool]:
        """Reports whether the lock was held until now. An outage is only logged, as the lease will free the lock."""
        was_held = not self._is_lost()
        self._released = True
        if not self._may_be_granted:
            return was_held
        timeout = min(self._timeout, max(_COURTESY_TIMEOUT, self._time_until(1))) if was_held else _COURTESY_TIMEOUT
        try:
            yield from Call("POST", "/v1/locks/release", self._target | {"hold_id": self._id}).send(timeout)
        except Refused as refusal:
            # A repeat is refused when the attempt before it has released the lock.
            return was_held and refusal.repeated
        except StockadeError as error:
            _log.warning("could not release the lock %r: %s", self._options.names[0], error)
        return was_held
