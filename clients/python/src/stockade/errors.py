"""How a call can fail. Only Refused is the server's "no": an outage is Unavailable or OutcomeUnknown."""

from collections.abc import Mapping
from typing import Any


class StockadeError(Exception):
    """The base of this package's errors.

    Attributes:
        code: A stable name, such as "sold_out".
        problem: The server's whole answer, if it gave one.
        repeated: An earlier attempt of this call got no answer, and may have taken effect.
    """

    code = ""
    repeated = False

    def __init__(self, message: str, problem: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.problem = problem or {}
        self.code = self.code or self.problem.get("code", "")


class Invalid(StockadeError):
    """The input is wrong. Nothing happened."""

    @property
    def field(self) -> str | None:
        """Where it is wrong, such as "lines[0].quantity"."""
        return self.problem.get("field")


class AccessDenied(StockadeError):
    """The token is missing, wrong or of too small a scope. Nothing happened."""


class NotFound(StockadeError):
    """There is no such sale, item, order, policy or script. Nothing happened."""


class Unavailable(StockadeError):
    """No server could take the call in time. Nothing happened."""

    code = "unavailable"

    @property
    def reason(self) -> str | None:
        """The server's stable name for the cause, such as "out_of_memory"."""
        return self.problem.get("reason")


class OutcomeUnknown(StockadeError):
    """The call may have taken effect. Repeat it with the same ids, or cancel the order."""

    code = "outcome_unknown"


class LockLost(StockadeError):
    """A lock ended before its release, so its work may have overlapped with another holder's."""

    code = "lock_lost"


class BadSignature(StockadeError):
    """A webhook's request is not from Stockade, was changed, or is too old."""

    code = "bad_signature"


class Refused(StockadeError):
    """A definite no. A code that this version does not know is a plain Refused."""

    @property
    def name(self) -> str | None:
        """The SKU, balance or limit at fault, or the name of a script's refusal."""
        return self.problem.get("name")

    @property
    def remaining(self) -> int | None:
        """What is left of the stock, allowance, balance or refundable amount."""
        return self.problem.get("remaining")


class SoldOut(Refused):
    """An item has too few units."""

    code = "sold_out"

    @property
    def short(self) -> dict[str, int]:
        """What is left of every item that is short, by SKU."""
        return {line["sku"]: line["quantity"] for line in self.problem.get("short", ())}


class BuyerLimit(Refused):
    """The order is over one of the sale's limits."""

    code = "buyer_limit"


class NotStarted(Refused):
    """The sale or the item is not on sale yet."""

    code = "not_started"


class Ended(Refused):
    """The sale or the item is no longer on sale."""

    code = "ended"


class Paused(Refused):
    """The sale is paused."""

    code = "paused"


class InsufficientBalance(Refused):
    """A debit is more than the buyer has."""

    code = "insufficient_balance"


class IdConflict(Refused):
    """The id was used for a different request."""

    code = "id_conflict"


class Cancelled(Refused):
    """The order was cancelled."""

    code = "cancelled"


class RefundDue(Refused):
    """The hold expired and the order no longer fits. Return the payment."""

    code = "refund_due"


class AlreadyPaid(Refused):
    """The order has had another payment. Return this one."""

    code = "already_paid"


class StaleRevision(Refused):
    """The order has changed since that revision."""

    code = "stale_revision"

    @property
    def revision(self) -> int | None:
        """The order's revision now."""
        return self.problem.get("revision")


class WrongState(Refused):
    """The order's state does not allow the call."""

    code = "wrong_state"

    @property
    def state(self) -> str | None:
        """The order's state."""
        return self.problem.get("state")


class OverRefund(Refused):
    """The refund is more than remains of the order."""

    code = "over_refund"


class LockBusy(Refused):
    """Others still held the lock when the wait ended."""

    code = "lock_busy"


class LockUpgrade(Refused):
    """A holder asked for more than it has, and would wait for itself."""

    code = "lock_upgrade"


class OutOfBounds(Refused):
    """The add would take a counter past its bound."""

    code = "out_of_bounds"

    @property
    def value(self) -> int | None:
        """The counter's value."""
        return self.problem.get("value")


class ScriptRefused(Refused):
    """The script returned a reply that its header calls a refusal."""

    code = "script_refused"

    @property
    def reply(self) -> Any:
        """What the script returned."""
        return self.problem.get("reply")


class ScriptFailed(Refused):
    """The script raised an error."""

    code = "script_failed"

    @property
    def rolled_back(self) -> bool:
        """Whether its keys are as they were."""
        return bool(self.problem.get("rolled_back"))
