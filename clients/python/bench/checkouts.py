"""Checkouts from asyncio tasks. bench/client_languages.go runs this, and describes its input and output."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import timedelta

import asyncpg

import stockade

HOLD = timedelta(minutes=15)

# Takes a line's words, and reports whether both steps took effect.
CheckOut = Callable[[list[str]], Awaitable[bool]]


@asynccontextmanager
async def on_stockade(url: str, token: str, name: str) -> AsyncIterator[CheckOut]:
    async def check_out(words: list[str]) -> bool:
        buyer, id, state, debit = words[:4]
        lines = dict(zip(words[4::2], map(int, words[5::2]), strict=True))
        held = await sale.order(buyer, id, lines, debits={"wallet": int(debit)} if debit != "0" else None)
        settled = await (sale.confirm if state == "sold" else sale.cancel)(buyer, id)
        return held.state == "held" and settled.state == state and not (held.replayed or settled.replayed)

    async with stockade.AsyncClient(url, token=token) as client:
        sale = client.sale(name)
        yield check_out


@asynccontextmanager
async def on_postgres(database: str, pool_size: str) -> AsyncIterator[CheckOut]:
    async def check_out(words: list[str]) -> bool:
        buyer, id, state, debit = words[:4]
        terms = words[4::2], list(map(int, words[5::2])), int(debit)
        placed = await pool.fetchval("SELECT place($1, $2, $3, $4, $5, $6)", buyer, id, *terms, HOLD)
        return bool(placed and await pool.fetchval("SELECT settle($1, $2, $3)", buyer, id, state))

    async def skip_reset(_: asyncpg.Connection) -> None:
        """Saves the round trip that the pool would make after each call."""

    size, dsn = int(pool_size), f"postgres://postgres@{database}?sslmode=disable"
    async with asyncpg.create_pool(dsn, min_size=size, max_size=size, reset=skip_reset) as pool:
        yield check_out


async def main(callers: str, warm_up_ms: str, duration_ms: str, store: str, *target: str) -> None:
    latencies: list[int] = []

    async def caller() -> int:
        finished = 0
        while (began := time.monotonic_ns()) < ends:
            words = sys.stdin.readline().split()
            if not await check_out(words):
                raise RuntimeError(f"a step of {words} took no effect")
            finished += 1
            if starts <= (ended := time.monotonic_ns()) < ends:
                latencies.append(ended - began)
        return finished

    async with (on_stockade if store == "stockade" else on_postgres)(*target) as check_out:
        starts = time.monotonic_ns() + int(warm_up_ms) * 1_000_000
        ends = starts + int(duration_ms) * 1_000_000
        finished = await asyncio.gather(*(caller() for _ in range(int(callers))))
    json.dump({"finished": sum(finished), "latencies_ns": latencies}, sys.stdout)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
