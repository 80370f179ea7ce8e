"""Carries out flows, with threads or with asyncio."""

import asyncio
import concurrent.futures
import functools
import ssl
import threading
import time
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

import httpx

from ._calls import Attempt, Flow, Pause, Reply
from ._routing import POOL_LIMITS, QUEUE_FULL, Lanes, Servers

T = TypeVar("T")
P = ParamSpec("P")
Owner = TypeVar("Owner")

_TIMED_OUT = "no answer in time"


class BlockingTransport:
    def __init__(self, servers: Servers, verify: ssl.SSLContext | None) -> None:
        self._servers = servers
        self._http = httpx.Client(verify=verify or True, limits=POOL_LIMITS)
        self._lanes: Lanes[concurrent.futures.Future[Reply]] = Lanes()

    def run(self, flow: Flow[T], sleep: Callable[[float], object] = time.sleep) -> T:
        reply = None
        while True:
            try:
                step = flow.send(reply)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            if isinstance(step, Pause):
                sleep(step.seconds)
            else:
                reply = self._exchange(step)

    def spawn(self, work: Callable[[], object]) -> None:
        threading.Thread(target=work, name="stockade", daemon=True).start()

    def close(self) -> None:
        self._http.close()

    def _exchange(self, attempt: Attempt) -> Reply:
        if self._http.is_closed:
            raise RuntimeError("the Stockade client is closed")
        if attempt.lane is None:
            return self._send([attempt])[0]
        if self._lanes.is_full(attempt.lane):
            return QUEUE_FULL
        future: concurrent.futures.Future[Reply] = concurrent.futures.Future()
        if self._lanes.add(attempt.lane, attempt, future):
            self.spawn(functools.partial(self._drain, attempt.lane))
        try:
            return future.result(attempt.timeout)
        except concurrent.futures.TimeoutError:
            return Reply.missing(_TIMED_OUT, sent=not future.cancel())
        finally:
            future.cancel()

    def _drain(self, lane: str) -> None:
        while taken := self._lanes.take(lane):
            if batch := [(attempt, future) for attempt, future in taken if future.set_running_or_notify_cancel()]:
                replies = self._send([attempt for attempt, _ in batch])
                for (_, future), reply in zip(batch, replies, strict=True):
                    future.set_result(reply)

    def _send(self, attempts: Sequence[Attempt]) -> list[Reply]:
        server = self._servers.choose()
        try:
            return self._servers.replies(
                server, len(attempts), self._http.send(self._servers.request(server, attempts))
            )
        except Exception as error:  # Whatever it is, the callers must hear of it.
            return self._servers.replies(server, len(attempts), error)


@dataclass(slots=True)
class _Waiter:
    reply: asyncio.Future[Reply]
    sent: bool = False

    def give_up(self) -> None:
        self.answer(Reply.missing(_TIMED_OUT, sent=self.sent))

    def answer(self, reply: Reply) -> None:
        if not self.reply.done():
            self.reply.set_result(reply)


class AsyncTransport:
    def __init__(self, servers: Servers, verify: ssl.SSLContext | None) -> None:
        self._servers = servers
        self._http = httpx.AsyncClient(verify=verify or True, limits=POOL_LIMITS)
        self._lanes: Lanes[_Waiter] = Lanes()
        # The event loop refers to its tasks only weakly.
        self._tasks: set[asyncio.Task[Any]] = set()

    async def run(self, flow: Flow[T]) -> T:
        reply = None
        while True:
            try:
                step = flow.send(reply)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            if isinstance(step, Pause):
                await asyncio.sleep(step.seconds)
            else:
                reply = await self._exchange(step)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work, name="stockade")
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        await self._http.aclose()

    async def _exchange(self, attempt: Attempt) -> Reply:
        if self._http.is_closed:
            raise RuntimeError("the Stockade client is closed")
        if attempt.lane is None:
            return (await self._send([attempt]))[0]
        if self._lanes.is_full(attempt.lane):
            return QUEUE_FULL
        loop = asyncio.get_running_loop()
        waiter = _Waiter(loop.create_future())
        if self._lanes.add(attempt.lane, attempt, waiter):
            self.spawn(self._drain(attempt.lane))
        timer = loop.call_later(attempt.timeout, waiter.give_up)
        try:
            return await waiter.reply
        finally:
            timer.cancel()

    async def _drain(self, lane: str) -> None:
        while taken := self._lanes.take(lane):
            if batch := [(attempt, waiter) for attempt, waiter in taken if not waiter.reply.done()]:
                for _, waiter in batch:
                    waiter.sent = True
                replies = await self._send([attempt for attempt, _ in batch])
                for (_, waiter), reply in zip(batch, replies, strict=True):
                    waiter.answer(reply)
                # The tasks that these replies wake are about to call again.
                await asyncio.sleep(0)

    async def _send(self, attempts: Sequence[Attempt]) -> list[Reply]:
        server = self._servers.choose()
        try:
            response = await self._http.send(self._servers.request(server, attempts))
            return self._servers.replies(server, len(attempts), response)
        except Exception as error:  # Whatever it is, the callers must hear of it.
            return self._servers.replies(server, len(attempts), error)


def blocking(operation: Callable[Concatenate[Owner, P], Flow[T]]) -> Callable[Concatenate[Owner, P], T]:
    """Makes an operation a method of a class whose _transport is a BlockingTransport."""

    @functools.wraps(operation)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        transport: BlockingTransport = self._transport
        return transport.run(operation(self, *args, **kwargs))

    return method


def awaitable(
    operation: Callable[Concatenate[Owner, P], Flow[T]],
) -> Callable[Concatenate[Owner, P], Coroutine[Any, Any, T]]:
    """Makes an operation a method of a class whose _transport is an AsyncTransport."""

    @functools.wraps(operation)
    async def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        transport: AsyncTransport = self._transport
        return await transport.run(operation(self, *args, **kwargs))

    return method


Transport: TypeAlias = BlockingTransport | AsyncTransport
