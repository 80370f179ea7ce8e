"""A client of the Stockade server: sales, locks, rate limits, counters, scripts and events.

with stockade.Client("http://localhost:8080") as client:
    order = client.sale("618").order("u42", "cart-7", {"phone": 1})
"""

from ._holds import Hold
from .client import AsyncClient, Client
from .counters import AsyncCounter, Count, Counter
from .errors import (
    AccessDenied,
    AlreadyPaid,
    BadSignature,
    BuyerLimit,
    Cancelled,
    Ended,
    IdConflict,
    InsufficientBalance,
    Invalid,
    LockBusy,
    LockLost,
    LockUpgrade,
    NotFound,
    NotStarted,
    OutcomeUnknown,
    OutOfBounds,
    OverRefund,
    Paused,
    RefundDue,
    Refused,
    ScriptFailed,
    ScriptRefused,
    SoldOut,
    StaleRevision,
    StockadeError,
    Unavailable,
    WrongState,
)
from .events import AsyncFeed, Feed
from .limits import AsyncLimiter, Decision, Limiter
from .models import Event, Item, Order, OrderPage, Returned, State
from .sales import AsyncSale, Sale
from .scripts import AsyncScript, Script, ScriptReply
from .webhooks import WebhookVerifier

__all__ = [
    "AccessDenied",
    "AlreadyPaid",
    "AsyncClient",
    "AsyncCounter",
    "AsyncFeed",
    "AsyncLimiter",
    "AsyncSale",
    "AsyncScript",
    "BadSignature",
    "BuyerLimit",
    "Cancelled",
    "Client",
    "Count",
    "Counter",
    "Decision",
    "Ended",
    "Event",
    "Feed",
    "Hold",
    "IdConflict",
    "InsufficientBalance",
    "Invalid",
    "Item",
    "Limiter",
    "LockBusy",
    "LockLost",
    "LockUpgrade",
    "NotFound",
    "NotStarted",
    "Order",
    "OrderPage",
    "OutOfBounds",
    "OutcomeUnknown",
    "OverRefund",
    "Paused",
    "RefundDue",
    "Refused",
    "Returned",
    "Sale",
    "Script",
    "ScriptFailed",
    "ScriptRefused",
    "ScriptReply",
    "SoldOut",
    "StaleRevision",
    "State",
    "StockadeError",
    "Unavailable",
    "WebhookVerifier",
    "WrongState",
]
