"""Orders and stock. Every call here is safe to repeat, and is repeated until it has an answer."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from ._calls import Call, Flow, Json, duration
from ._transport import Transport, awaitable, blocking
from .errors import NotFound, OutcomeUnknown, Refused, StockadeError, WrongState
from .models import Event, Item, Order, OrderPage, State, parse_amounts, parse_events, parse_item, parse_order

# After these answers, an earlier attempt that is still on its way cannot succeed either.
_LASTING_REFUSALS = ("id_conflict", "cancelled", "unknown_sale")


def sale_path(name: str) -> str:
    # httpx would resolve a name such as ".." as a step in the path.
    return "/v1/sales/" + quote(name, safe="").replace(".", "%2E")


def _terms(
    lines: Mapping[str, int] | None, debits: Mapping[str, int] | None, credits: Mapping[str, int] | None
) -> Json:
    terms: Json = {}
    if lines:
        terms["lines"] = [{"sku": sku, "quantity": quantity} for sku, quantity in lines.items()]
    for name, amounts in (("debits", debits), ("credits", credits)):
        if amounts:
            terms[name] = [{"balance": balance, "amount": amount} for balance, amount in amounts.items()]
    return terms


class _Sale:
    def __init__(self, transport: Transport, timeout: float, name: str) -> None:
        self.name = name
        self._transport = transport
        self._timeout = timeout
        self._path = sale_path(name)

    def _post(self, route: str, fields: Json) -> Flow[Json]:
        return Call("POST", self._path + route, fields, lane=self._path).send(self._timeout)

    def _get(self, route: str, fields: Json) -> Flow[Json]:
        return Call("GET", self._path + route, fields, lane=self._path + route).send(self._timeout)

    def _order(
        self,
        buyer: str,
        id: str,
        lines: Mapping[str, int] | None = None,
        *,
        debits: Mapping[str, int] | None = None,
        credits: Mapping[str, int] | None = None,
        hold: float | None = None,
        meta: Mapping[str, Any] | None = None,
        keys: Mapping[str, str] | None = None,
    ) -> Flow[Order]:
        """Places an order, all or nothing. Choose its id before the first try: the cart's id serves well."""
        fields = {"buyer": buyer, "id": id, **_terms(lines, debits, credits), "hold": duration(hold)}
        if meta is not None:
            fields["meta"] = dict(meta)
        if keys:
            fields["keys"] = dict(keys)
        try:
            return parse_order((yield from self._post("/orders", fields)))
        except (Refused, NotFound) as refusal:
            if not refusal.repeated or refusal.code in _LASTING_REFUSALS:
                raise
            if sold := (yield from self._shut_out(buyer, id)):
                return sold
            raise

    def _shut_out(self, buyer: str, id: str) -> Flow[Order | None]:
        """Cancels a refused order, as an unanswered attempt may yet place it. Returns it if that has sold it."""
        try:
            try:
                yield from self._cancel(buyer, id)
            except WrongState:
                return (yield from self._lookup(buyer, id))
        except StockadeError as error:
            raise OutcomeUnknown(f"the order was refused, but an earlier attempt may still arrive: {error}") from error
        return None

    def _confirm(self, buyer: str, id: str, *, payment_id: str | None = None) -> Flow[Order]:
        """Sells a held order. After RefundDue or AlreadyPaid, return the payment."""
        fields = {"buyer": buyer, "id": id, "payment_id": payment_id}
        return parse_order((yield from self._post("/orders/confirm", fields)))

    def _cancel(self, buyer: str, id: str) -> Flow[Order]:
        """Ends a held order, or blocks the id of one that has not arrived."""
        return parse_order((yield from self._post("/orders/cancel", {"buyer": buyer, "id": id})))

    def _repaid(self, buyer: str, id: str) -> Flow[Order]:
        """Records that the payment of a refund_due order has been returned."""
        return parse_order((yield from self._post("/orders/repaid", {"buyer": buyer, "id": id})))

    def _extend(self, buyer: str, id: str, hold: float) -> Flow[Order]:
        """Lengthens a hold to so many seconds from the order's creation."""
        fields = {"buyer": buyer, "id": id, "hold": duration(hold)}
        return parse_order((yield from self._post("/orders/extend", fields)))

    def _amend(
        self,
        buyer: str,
        id: str,
        revision: int,
        lines: Mapping[str, int] | None = None,
        *,
        debits: Mapping[str, int] | None = None,
        credits: Mapping[str, int] | None = None,
    ) -> Flow[Order]:
        """Replaces all the lines and amounts of a held order that is at this revision."""
        fields = {"buyer": buyer, "id": id, "revision": revision, **_terms(lines, debits, credits)}
        return parse_order((yield from self._post("/orders/amend", fields)))

    def _refund(
        self,
        buyer: str,
        id: str,
        refund_id: str,
        lines: Mapping[str, int] | None = None,
        *,
        debits: Mapping[str, int] | None = None,
        credits: Mapping[str, int] | None = None,
        all: bool = False,
        restock: bool = False,
    ) -> Flow[Order]:
        """Gives back part of a sold order, or with all=True all that remains."""
        fields = {"buyer": buyer, "id": id, "refund_id": refund_id, "all": all, "restock": restock}
        return parse_order((yield from self._post("/orders/refund", fields | _terms(lines, debits, credits))))

    def _lookup(self, buyer: str, id: str) -> Flow[Order]:
        """Reads an order."""
        return parse_order((yield from self._get("/orders/lookup", {"buyer": buyer, "id": id})))

    def _history(self, buyer: str, id: str) -> Flow[list[Event]]:
        """Reads an order's events, oldest first."""
        return parse_events((yield from self._get("/orders/history", {"buyer": buyer, "id": id})))

    def _orders(
        self, *, buyer: str | None = None, state: State | None = None, cursor: str | None = None
    ) -> Flow[OrderPage]:
        """Reads a page of orders. The cursor is the previous page's next."""
        page = yield from self._get("/orders", {"buyer": buyer, "state": state, "cursor": cursor})
        return OrderPage([parse_order(order) for order in page["orders"]], page.get("next"))

    def _items(self, skus: Iterable[str]) -> Flow[dict[str, Item]]:
        """Reads items by SKU. Unknown ones are left out."""
        wanted = [skus] if isinstance(skus, str) else list(skus)
        if not wanted:
            return {}
        page = yield from self._get("/items", {"sku": wanted})
        return {item["sku"]: parse_item(item) for item in page["items"]}

    def _balances(self, buyer: str) -> Flow[dict[str, int]]:
        """Reads a buyer's balances. One that is not listed is zero."""
        return parse_amounts((yield from self._get("/balances", {"buyer": buyer}))["balances"])

    def _grant(self, buyer: str, id: str, balance: str, amount: int) -> Flow[int]:
        """Adds to a balance or withdraws from it, and returns what it holds. It needs the admin token."""
        fields = {"buyer": buyer, "id": id, "balance": balance, "amount": amount}
        return int((yield from self._post("/balances/grant", fields))["amount"])

    def _restock(self, id: str, sku: str, quantity: int) -> Flow[int]:
        """Adds to an item's stock or takes from it, and returns the stock. It needs the admin token."""
        return int((yield from self._post("/restock", {"id": id, "sku": sku, "quantity": quantity}))["stock"])

    def _count(self, id: str, sku: str, on_hand: int) -> Flow[Item]:
        """Sets how many units of an item are available or held. It needs the admin token."""
        return parse_item((yield from self._post("/count", {"id": id, "sku": sku, "on_hand": on_hand})))


class Sale(_Sale):
    """One sale, from Client.sale."""

    order = blocking(_Sale._order)
    confirm = blocking(_Sale._confirm)
    cancel = blocking(_Sale._cancel)
    repaid = blocking(_Sale._repaid)
    extend = blocking(_Sale._extend)
    amend = blocking(_Sale._amend)
    refund = blocking(_Sale._refund)
    lookup = blocking(_Sale._lookup)
    history = blocking(_Sale._history)
    orders = blocking(_Sale._orders)
    items = blocking(_Sale._items)
    balances = blocking(_Sale._balances)
    grant = blocking(_Sale._grant)
    restock = blocking(_Sale._restock)
    count = blocking(_Sale._count)


class AsyncSale(_Sale):
    """One sale, from AsyncClient.sale."""

    order = awaitable(_Sale._order)
    confirm = awaitable(_Sale._confirm)
    cancel = awaitable(_Sale._cancel)
    repaid = awaitable(_Sale._repaid)
    extend = awaitable(_Sale._extend)
    amend = awaitable(_Sale._amend)
    refund = awaitable(_Sale._refund)
    lookup = awaitable(_Sale._lookup)
    history = awaitable(_Sale._history)
    orders = awaitable(_Sale._orders)
    items = awaitable(_Sale._items)
    balances = awaitable(_Sale._balances)
    grant = awaitable(_Sale._grant)
    restock = awaitable(_Sale._restock)
    count = awaitable(_Sale._count)
