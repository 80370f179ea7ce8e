"""The two clients. Make one for a process, or for an event loop, and share it."""

import ssl
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager

from ._holds import Hold, LockOptions, Owners
from ._routing import Servers
from ._transport import AsyncTransport, BlockingTransport
from .counters import AsyncCounter, Counter
from .events import AsyncFeed, Feed
from .limits import AsyncLimiter, Limiter
from .locks import hold_in_task, hold_in_thread
from .sales import AsyncSale, Sale
from .scripts import AsyncScript, Script


def _checked(timeout: float) -> float:
    if not timeout > 0:
        raise ValueError("the timeout must be above 0")
    return timeout


def _names(name: str, also: Iterable[str]) -> list[str]:
    return [name, also] if isinstance(also, str) else [name, *also]


class Client:
    """A blocking client, safe for many threads. Their calls share requests.

    Args:
        urls: One server, or several to share the calls and stand in for each other.
        token: The bearer token, if the server has any.
        timeout: For how many seconds a call is repeated before it raises Unavailable or OutcomeUnknown.
        verify: For a private certificate authority, or a client certificate.
    """

    def __init__(
        self,
        urls: str | Sequence[str],
        *,
        token: str | None = None,
        timeout: float = 30,
        verify: ssl.SSLContext | None = None,
    ) -> None:
        self._timeout = _checked(timeout)
        self._transport = BlockingTransport(Servers(urls, token), verify)
        self._owners = Owners()

    def sale(self, name: str) -> Sale:
        """Returns the sale with this name. Like the others below, it asks the server nothing yet."""
        return Sale(self._transport, self._timeout, name)

    def limiter(self, policy: str) -> Limiter:
        """Returns the limit that has this name in the server's file."""
        return Limiter(self._transport, self._timeout, policy)

    def counter(
        self, name: str, *, min: int | None = None, max: int | None = None, ttl: float | None = None
    ) -> Counter:
        """Returns a counter. A key's value lasts for ttl seconds from its first add."""
        return Counter(self._transport, self._timeout, name, min, max, ttl)

    def script(self, name: str) -> Script:
        """Returns the script that has this name in the server's folder."""
        return Script(self._transport, self._timeout, name)

    def events(self, sale: str | None = None, *, kinds: Iterable[str] = (), cursor: str | None = None) -> Feed:
        """Returns the feed of one sale or of all, from its start or from an earlier feed's cursor."""
        return Feed(self._transport, self._timeout, sale, kinds, cursor)

    def lock(
        self,
        name: str,
        *,
        wait: float | None = None,
        lease: float = 30,
        also: Iterable[str] = (),
        read: bool = False,
        permits: int | None = None,
        weight: int | None = None,
        min_hold: float | None = None,
        on_lost: Callable[[], object] | None = None,
    ) -> AbstractContextManager[Hold]:
        """Holds a lock for one `with` block, which the same thread can re-enter.

        Leaving the block raises LockLost if the lock did not last.

        Args:
            wait: Seconds until LockBusy. By default it waits for ever.
            lease: For how many seconds the lock outlives a holder that has died.
            also: More names, taken all or none.
            read: Shares the lock with other readers.
            permits: Makes it a semaphore, of which this holder takes `weight` permits.
            min_hold: Keeps the lock for at least so many seconds, even after the block.
            on_lost: Is called on another thread as soon as the lock is lost.
        """
        options = LockOptions(_names(name, also), wait, lease, read, permits, weight, min_hold)
        return hold_in_thread(self._transport, self._timeout, self._owners, options, on_lost)

    def close(self) -> None:
        """Closes the connections. Locks that are still held are lost."""
        self._transport.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """Client for asyncio, on one event loop. Its tasks' calls share requests."""

    def __init__(
        self,
        urls: str | Sequence[str],
        *,
        token: str | None = None,
        timeout: float = 30,
        verify: ssl.SSLContext | None = None,
    ) -> None:
        self._timeout = _checked(timeout)
        self._transport = AsyncTransport(Servers(urls, token), verify)
        self._owners = Owners()

    def sale(self, name: str) -> AsyncSale:
        """See Client.sale."""
        return AsyncSale(self._transport, self._timeout, name)

    def limiter(self, policy: str) -> AsyncLimiter:
        """See Client.limiter."""
        return AsyncLimiter(self._transport, self._timeout, policy)

    def counter(
        self, name: str, *, min: int | None = None, max: int | None = None, ttl: float | None = None
    ) -> AsyncCounter:
        """See Client.counter."""
        return AsyncCounter(self._transport, self._timeout, name, min, max, ttl)

    def script(self, name: str) -> AsyncScript:
        """See Client.script."""
        return AsyncScript(self._transport, self._timeout, name)

    def events(self, sale: str | None = None, *, kinds: Iterable[str] = (), cursor: str | None = None) -> AsyncFeed:
        """See Client.events."""
        return AsyncFeed(self._transport, self._timeout, sale, kinds, cursor)

    def lock(
        self,
        name: str,
        *,
        wait: float | None = None,
        lease: float = 30,
        also: Iterable[str] = (),
        read: bool = False,
        permits: int | None = None,
        weight: int | None = None,
        min_hold: float | None = None,
    ) -> AbstractAsyncContextManager[Hold]:
        """Holds a lock for one `async with` block, which the same task can re-enter. See Client.lock.

        If the lock is lost, the block is cancelled at its next await, and raises LockLost.
        """
        options = LockOptions(_names(name, also), wait, lease, read, permits, weight, min_hold)
        return hold_in_task(self._transport, self._timeout, self._owners, options)

    async def aclose(self) -> None:
        """Closes the connections. Locks that are still held are lost."""
        await self._transport.close()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
