"""Locks for `with` and `async with`. They are renewed in the background, and can be re-entered."""

import asyncio
import contextlib
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator

from ._holds import Hold, LockOptions, Owners
from ._transport import AsyncTransport, BlockingTransport


@contextlib.contextmanager
def hold_in_thread(
    transport: BlockingTransport,
    timeout: float,
    owners: Owners,
    options: LockOptions,
    on_lost: Callable[[], object] | None,
) -> Iterator[Hold]:
    thread = threading.current_thread()
    hold = Hold(options, owners.enter(thread), timeout)
    released = threading.Event()

    def keep() -> None:
        try:
            transport.run(hold._keep(), sleep=released.wait)
        finally:
            if hold._stop_keeping() and on_lost:
                on_lost()

    try:
        transport.run(hold._acquire())
        transport.spawn(keep)
        yield hold
    finally:
        owners.leave(thread)
        try:
            was_held = transport.run(hold._release())
        finally:
            released.set()
    if not was_held:
        raise hold._loss()


@contextlib.asynccontextmanager
async def hold_in_task(
    transport: AsyncTransport, timeout: float, owners: Owners, options: LockOptions
) -> AsyncIterator[Hold]:
    task = asyncio.current_task()
    assert task is not None
    hold = Hold(options, owners.enter(task), timeout)
    keeper = None
    interrupted = False

    async def keep() -> None:
        nonlocal interrupted
        try:
            await transport.run(hold._keep())
        finally:
            if keeper is not None and hold._stop_keeping():
                interrupted = task.cancel()

    try:
        await transport.run(hold._acquire())
        keeper = transport.spawn(keep())
        yield hold
    except asyncio.CancelledError:
        if not interrupted or _has_other_cancellations(task):
            raise
    finally:
        owners.leave(task)
        if keeper is not None:
            keeper.cancel()
            keeper = None
        if interrupted and sys.version_info >= (3, 11):
            task.uncancel()
        # Shielded, so that a task that is being cancelled still frees its lock.
        was_held = await asyncio.shield(transport.spawn(transport.run(hold._release())))
    if not was_held:
        raise hold._loss()


def _has_other_cancellations(task: asyncio.Task[object]) -> bool:
    # Python 3.10 does not count them.
    return sys.version_info >= (3, 11) and task.cancelling() > 1
