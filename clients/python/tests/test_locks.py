import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import connect, control

import stockade


def test_threads_are_kept_apart(client, settings):
    fences = []

    def work(_):
        with client.lock(settings["subject"]) as hold:
            fences.append(hold.fence)
            time.sleep(0.005)
            assert fences[-1] == hold.fence

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(8)))
    assert fences == sorted(set(fences))


def test_an_error_in_the_block_releases_and_outranks_a_loss(client, settings):
    with pytest.raises(KeyError), client.lock(settings["subject"]) as hold:
        raise KeyError
    with pytest.raises(stockade.LockLost):
        hold.check()

    def fail_after_a_loss():
        with client.lock(settings["subject"], wait=0):
            control("/step", {"do": "break_lock"})
            raise KeyError

    with pytest.raises(KeyError):
        fail_after_a_loss()


def test_asyncio_tasks_are_rivals_and_free_the_lock_when_cancelled(settings):
    async def hold_for_ever(client, holding):
        async with client.lock(settings["subject"], lease=600):
            holding.set()
            await asyncio.Event().wait()

    async def main():
        async with connect(stockade.AsyncClient, settings) as client:
            holding = asyncio.Event()
            holder = asyncio.create_task(hold_for_ever(client, holding))
            await holding.wait()
            waiter = asyncio.create_task(hold_for_ever(client, asyncio.Event()))
            await asyncio.to_thread(control, "/step", {"do": "await_waiter"})
            for task in (waiter, holder):
                task.cancel()
                with pytest.raises(asyncio.CancelledError):
                    await task
            async with client.lock(settings["subject"], wait=20) as hold:
                assert hold.is_held

    asyncio.run(main())
