"""The feed of committed events."""

from collections import deque
from collections.abc import Iterable

from ._calls import Call, Flow
from ._transport import Transport, awaitable, blocking
from .models import Event, parse_events
from .sales import sale_path

# Below the minute after which proxies commonly give up.
_POLL_WAIT = 30.0


class _Feed:
    def __init__(
        self, transport: Transport, timeout: float, sale: str | None, kinds: Iterable[str], cursor: str | None
    ) -> None:
        self.cursor = cursor
        """Where to resume. It never passes an event that you have not been given, but may lag by a page."""
        self._transport = transport
        self._timeout = timeout
        self._path = ("/v1" if sale is None else sale_path(sale)) + "/events"
        self._kinds = [kinds] if isinstance(kinds, str) else list(kinds)
        self._unread: deque[Event] = deque()
        self._next_page = cursor

    def _fill(self, wait: float) -> Flow[None]:
        # A page that stops short of the feed's end may have no event of the wanted kinds.
        more = True
        while more and not self._unread:
            call = Call("GET", self._path, {"cursor": self._next_page, "kind": self._kinds}, wait=wait)
            page = yield from call.send(self._timeout)
            self._unread.extend(parse_events(page))
            self._next_page, more = page["next"], page.get("more", False)

    def _poll(self, wait: float = 0) -> Flow[list[Event]]:
        """Returns the next events, or none if there are none within so many seconds."""
        yield from self._fill(wait)
        events = list(self._unread)
        self._unread.clear()
        self.cursor = self._next_page
        return events

    def _next(self) -> Flow[Event]:
        while not self._unread:
            self.cursor = self._next_page
            yield from self._fill(_POLL_WAIT)
        event = self._unread.popleft()
        if not self._unread:
            self.cursor = self._next_page
        return event


class Feed(_Feed):
    """An endless iterator over events, for one thread. After an error it goes on where it was."""

    poll = blocking(_Feed._poll)
    __next__ = blocking(_Feed._next)

    def __iter__(self) -> "Feed":
        return self


class AsyncFeed(_Feed):
    """An endless iterator over events, for one task. After an error it goes on where it was."""

    poll = awaitable(_Feed._poll)
    __anext__ = awaitable(_Feed._next)

    def __aiter__(self) -> "AsyncFeed":
        return self
