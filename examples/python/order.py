"""Orders a phone and confirms it: python3 order.py http|fcall BUYER ORDER_ID"""

import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import Callable

SALE = "example"


class Refused(Exception):
    """A definite no, such as sold_out."""


class TryAgain(Exception):
    """No answer yet. The call may have taken effect."""


def over_http(path: str, body: dict[str, object]) -> tuple[str, bool]:
    base = os.environ.get("STOCKADE_URL", "http://127.0.0.1:8080")
    request = urllib.request.Request(
        f"{base}/v1/sales/{urllib.parse.quote(SALE, safe='')}/{path}",
        json.dumps(body).encode(),
        {"Content-Type": "application/json", "Authorization": "Bearer " + os.environ.get("STOCKADE_TOKEN", "")},
    )
    try:
        with urllib.request.urlopen(request, timeout=20) as response:
            order = json.load(response)
    except urllib.error.HTTPError as problem:
        if problem.code >= 500:  # from Stockade, or from a proxy in front of it
            raise TryAgain(problem) from problem
        raise Refused(json.load(problem)["code"]) from problem
    except (OSError, http.client.HTTPException) as error:
        raise TryAgain(error) from error
    return order["state"], order["replayed"]


def over_fcall(function: str, *args: str) -> tuple[str, bool]:
    import redis  # HTTP needs only the standard library.

    url = os.environ.get("STOCKADE_REDIS", "redis://127.0.0.1:6379")
    key = "stockade:sale:{" + SALE + "}"
    try:
        # A real service keeps one client.
        with redis.Redis.from_url(url, decode_responses=True, socket_timeout=5) as client:
            code, *values = client.execute_command("FCALL", "stockade_v1_sale_" + function, 1, key, *args)
    except redis.RedisError as error:
        raise TryAgain(error) from error
    if code == "unavailable":
        raise TryAgain(values[0])
    if code != "ok":
        raise Refused(code)
    return values[0], values[1] == 1


def settle(what: str, call: Callable[[], tuple[str, bool]]) -> None:
    """Repeats the very same call until it has an answer. Its id makes that safe."""
    for attempt in range(6):
        try:
            state, replayed = call()
            print(f"{what}: {state}{' (replayed)' if replayed else ''}")
            return
        except Refused as refusal:
            sys.exit(f"{what} refused: {refusal}")
        except TryAgain as error:
            print(f"{what}: trying again after: {error}", file=sys.stderr)
            time.sleep(0.1 * 2**attempt)
    sys.exit(f"{what}: the outcome is unknown; run this again with the same id")


def main() -> None:
    if len(sys.argv) != 4 or sys.argv[1] not in ("http", "fcall"):
        sys.exit(__doc__)
    way, buyer, order_id = sys.argv[1:]
    # The buyer pays between the order and the confirm.
    if way == "http":
        key = {"buyer": buyer, "id": order_id}
        settle("order", lambda: over_http("orders", {**key, "lines": [{"sku": "phone", "quantity": 1}]}))
        settle("confirm", lambda: over_http("orders/confirm", {**key}))
    else:
        settle("order", lambda: over_fcall("order", buyer, order_id, "item", "phone", "1"))
        settle("confirm", lambda: over_fcall("confirm", buyer, order_id))


if __name__ == "__main__":
    main()
