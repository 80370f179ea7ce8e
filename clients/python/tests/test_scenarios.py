"""Makes the calls of testbed/scenarios.yaml. The testbed takes the other steps, and judges the outcomes."""

import asyncio
import collections
import dataclasses
import inspect
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from conftest import connect, control

import stockade


@pytest.mark.parametrize("name", control("/scenarios", {}))
@pytest.mark.parametrize("kind", ["blocking", "asyncio"])
def test_scenario(kind, name):
    player = {"blocking": BlockingPlayer, "asyncio": AsyncPlayer}[kind]
    asyncio.run(player(control("/start", {"name": name})).play())


async def settled(value):
    return await value if inspect.isawaitable(value) else value


def plain(value):
    if isinstance(value, stockade.StockadeError):
        kind = "Refused" if isinstance(value, stockade.Refused) else type(value).__name__
        assert type(value) is not stockade.Refused, f"{value.code} has no class of its own"
        details = {
            name: getattr(value, name, None) for name in ("code", "name", "remaining", "value", "short", "revision")
        }
        return {"error": re.sub(r"\B([A-Z])", r"_\1", kind).lower(), "message": str(value), **details}
    if dataclasses.is_dataclass(value):
        fields = {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
        if isinstance(value, stockade.Order) and value.expires_at:
            fields["hold"] = (value.expires_at - value.created_at).total_seconds()
        return fields
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [plain(each) for each in value]
    return value.isoformat() if isinstance(value, datetime) else value


class Player:
    def __init__(self, settings):
        self.client = connect(self.kind, settings)
        self.subject = settings["subject"]
        self.sale = self.client.sale(self.subject)
        self.blocks = []
        self.last_fence = 0
        self.cursor = None

    async def play(self):
        outcome = None
        try:
            while step := await self.next_step(outcome):
                call = getattr(self, step["call"], None) or getattr(self.sale, step["call"])
                try:
                    outcome = plain(await settled(call(**step["with"])))
                except stockade.StockadeError as error:
                    outcome = plain(error)
        finally:
            await settled(self.close())

    async def crowd(self, buyers, sku, every_tenth_id_bytes=1):
        def order(number):
            id = "x" * (every_tenth_id_bytes if number % 10 == 9 else 1)
            return self.sale.order(f"buyer-{number}", id, {sku: 1})

        outcomes = await self.at_once(order, buyers)
        for number, outcome in enumerate(outcomes):
            assert isinstance(outcome, stockade.StockadeError) or outcome.buyer == f"buyer-{number}"
        return dict(collections.Counter(each.code if isinstance(each, Exception) else each.state for each in outcomes))

    async def acquire(self, also=None, **options):
        hold = await settled(self.enter(also=[self.subject + also] if also else [], **options))
        assert len(hold.fences) == (2 if also else 1)
        last, self.last_fence = self.last_fence, hold.fence
        return {"held": hold.is_held, "same_fence": hold.fence == last, "higher_fence": hold.fence > last}

    async def next_event(self, kinds, all_sales=False):
        """Goes on from the last call's cursor, in a new feed. Other scenes' sales are passed over."""
        feed = self.client.events(None if all_sales else self.subject, kinds=kinds, cursor=self.cursor)
        while (event := await settled(self.advance(feed))).sale != self.subject:
            pass
        self.cursor = feed.cursor
        return event

    def poll(self, kinds):
        return self.client.events(self.subject, kinds=kinds, cursor=self.cursor).poll()

    def verify_webhook(self, secrets, headers, body):
        return stockade.WebhookVerifier(*secrets).verify(headers, body.encode())

    def take(self, policy, address=None, **options):
        return self.client.limiter(policy).take(self.subject, rule_keys=address and {"per-address": address}, **options)

    def peek(self, policy, cost):
        return self.client.limiter(policy).peek(self.subject, cost)

    def charge(self, policy, cost):
        return self.client.limiter(policy).charge(self.subject, cost)

    def refund_take(self, policy, id):
        return self.client.limiter(policy).refund(self.subject, id)

    def reset_limit(self, policy):
        return self.client.limiter(policy).reset(self.subject)

    def add(self, delta, id=None, max=None):
        return self.client.counter("seats", max=max).add(self.subject, delta, id=id)

    def get_counter(self):
        return self.client.counter("seats").get(self.subject)

    def reset_counter(self):
        return self.client.counter("seats").reset(self.subject)

    def script(self, name, quantity):
        return self.client.script(name).run({"stock": self.subject}, {"quantity": quantity})


class BlockingPlayer(Player):
    kind = stockade.Client
    advance = next

    async def next_step(self, outcome):
        return control("/next", outcome)

    def close(self):
        self.client.close()

    async def at_once(self, call, count):
        with ThreadPoolExecutor(count) as threads:
            futures = [threads.submit(call, number) for number in range(count)]
        return [future.exception() or future.result() for future in futures]

    def enter(self, **options):
        self.lost = threading.Event()
        block = self.client.lock(self.subject, on_lost=self.lost.set, **options)
        self.hold = block.__enter__()
        self.blocks.append(block)
        return self.hold

    def release(self):
        self.blocks.pop().__exit__(None, None, None)

    def await_loss(self):
        assert self.lost.wait(60)
        assert not self.hold.is_held
        self.release()


class AsyncPlayer(Player):
    kind = stockade.AsyncClient
    advance = anext
    cancellation = None

    async def next_step(self, outcome):
        step = asyncio.ensure_future(asyncio.to_thread(control, "/next", outcome))
        try:
            return await asyncio.shield(step)
        except asyncio.CancelledError as cancellation:  # The loss came before the step that awaits it.
            self.cancellation = cancellation
            return await step

    def close(self):
        return self.client.aclose()

    async def at_once(self, call, count):
        async def arriving(number):
            await asyncio.sleep(number / 1000)
            return await call(number)

        return await asyncio.gather(*map(arriving, range(count)), return_exceptions=True)

    async def enter(self, **options):
        block = self.client.lock(self.subject, **options)
        self.hold = await block.__aenter__()
        self.blocks.append(block)
        return self.hold

    async def release(self):
        await self.blocks.pop().__aexit__(None, None, None)

    async def await_loss(self):
        if not self.cancellation:
            with pytest.raises(asyncio.CancelledError) as raised:
                await asyncio.sleep(60)
            self.cancellation = raised.value
        assert not self.hold.is_held
        await self.blocks.pop().__aexit__(asyncio.CancelledError, self.cancellation, None)
