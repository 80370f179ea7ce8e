import asyncio
import pickle

import pytest
from conftest import connect, control

import stockade


@pytest.mark.parametrize(
    ("urls", "options", "complaint"),
    [
        ([], {}, "URLs"),
        ("localhost:8080", {}, "URLs"),
        ("http://localhost:8080", {"timeout": 0}, "timeout"),
        ("http://localhost:8080", {"token": "hunter2\nx"}, "^the token must be printable ASCII$"),
    ],
)
def test_bad_settings_are_refused(urls, options, complaint):
    with pytest.raises(ValueError, match=complaint):
        stockade.Client(urls, **options)


def test_a_name_is_no_step_in_the_path(client):
    with pytest.raises(stockade.NotFound) as raised:
        client.sale("..").lookup("ann", "1")
    assert raised.value.code == "unknown_sale"


def test_a_refusal_can_pass_between_processes(client, settings):
    with pytest.raises(stockade.SoldOut) as raised:
        client.sale(settings["subject"]).order("ann", "1", {"phone": 3})
    assert pickle.loads(pickle.dumps(raised.value)).remaining == 2


def test_asyncio_cancelling_a_call_spares_its_batch(settings):
    control("/step", {"do": "slow_down", "seconds": 0.1})

    async def main():
        async with connect(stockade.AsyncClient, settings) as client:
            sale = client.sale(settings["subject"])
            first, second = (asyncio.create_task(sale.order(buyer, "1", {"case": 1})) for buyer in ("ann", "bob"))
            await asyncio.sleep(0.01)
            first.cancel()
            assert (await second).buyer == "bob"

    asyncio.run(main())
