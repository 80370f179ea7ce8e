"""What a sale answers. Lines are units by SKU, and debits and credits are amounts by balance."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

from ._calls import Json

State: TypeAlias = Literal["held", "sold", "cancelled", "expired", "refund_due", "refunded", "repaid"]


@dataclass(slots=True)
class Returned:
    """What one refund, or all of an order's, gave back."""

    lines: dict[str, int]
    debits: dict[str, int]
    credits: dict[str, int]


@dataclass(slots=True)
class Order:
    """An order as it is now. Read its state: one that is repeated may have expired since."""

    buyer: str
    id: str
    state: State
    lines: dict[str, int]
    debits: dict[str, int]
    credits: dict[str, int]
    refunded: Returned | None
    meta: dict[str, Any] | None
    payment_id: str | None
    created_at: datetime
    expires_at: datetime | None
    revision: int
    replayed: bool
    """The call had already taken effect, perhaps through its own first attempt."""
    left: dict[str, int]
    """The stock left of each line's item. Only Sale.order sets it."""


@dataclass(slots=True)
class OrderPage:
    """Some of a sale's orders. The last page has no next."""

    orders: list[Order]
    next: str | None


@dataclass(slots=True)
class Item:
    """An item's counts."""

    sku: str
    stock: int
    available: int
    held: int
    sold: int
    delisted: bool


@dataclass(slots=True)
class Event:
    """One committed change to a sale."""

    id: str
    sale: str
    kind: str
    at: datetime
    order: Order | None
    """The order just after the event, for the kinds that concern one."""
    refund: Returned | None
    raw: dict[str, Any]
    """The whole event, with the fields of the other kinds."""


def parse_order(body: Json) -> Order:
    refunded, expires_at = body.get("refunded"), body.get("expires_at")
    return Order(
        buyer=body["buyer"],
        id=body["id"],
        state=body["state"],
        lines=_parse_lines(body.get("lines")),
        debits=parse_amounts(body.get("debits")),
        credits=parse_amounts(body.get("credits")),
        refunded=_parse_returned(refunded) if refunded else None,
        meta=body.get("meta"),
        payment_id=body.get("payment_id"),
        created_at=_parse_time(body["created_at"]),
        expires_at=_parse_time(expires_at) if expires_at else None,
        revision=body["revision"],
        replayed=body["replayed"],
        left=_parse_lines(body.get("left")),
    )


def parse_item(body: Json) -> Item:
    return Item(body["sku"], body["stock"], body["available"], body["held"], body["sold"], body.get("delisted", False))


def parse_events(body: Json) -> list[Event]:
    return [
        Event(
            id=event["id"],
            sale=event["sale"],
            kind=event["kind"],
            at=_parse_time(event["at"]),
            order=parse_order(event["order"]) if "order" in event else None,
            refund=_parse_returned(event["refund"]) if "refund" in event else None,
            raw=event,
        )
        for event in body["events"]
    ]


def parse_amounts(amounts: list[Json] | None) -> dict[str, int]:
    return {each["balance"]: each["amount"] for each in amounts} if amounts else {}


def _parse_lines(lines: list[Json] | None) -> dict[str, int]:
    return {line["sku"]: line["quantity"] for line in lines} if lines else {}


def _parse_returned(body: Json) -> Returned:
    return Returned(
        _parse_lines(body.get("lines")), parse_amounts(body.get("debits")), parse_amounts(body.get("credits"))
    )


def _parse_time(text: str) -> datetime:
    # Python 3.10 reads neither "Z" nor a fraction that has other than 3 or 6 digits.
    text = text.replace("Z", "+00:00")
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return datetime.fromisoformat(re.sub(r"(?<=\.)\d+", lambda digits: digits[0].ljust(6, "0")[:6], text))
