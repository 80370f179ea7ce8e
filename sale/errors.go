package sale

import (
	"errors"
	"fmt"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// Refusals. Each matches stockade.ErrRefused, and comes as a *RefusalError.
var (
	ErrSoldOut             = engine.NewError(engine.ErrRefused, "sold_out", "sold out")
	ErrBuyerLimit          = engine.NewError(engine.ErrRefused, "buyer_limit", "over the buyer's limit")
	ErrNotStarted          = engine.NewError(engine.ErrRefused, "not_started", "the sale has not started")
	ErrEnded               = engine.NewError(engine.ErrRefused, "ended", "the sale has ended")
	ErrPaused              = engine.NewError(engine.ErrRefused, "paused", "the sale is paused")
	ErrInsufficientBalance = engine.NewError(engine.ErrRefused, "insufficient_balance", "insufficient balance")
	ErrIDConflict          = engine.NewError(engine.ErrRefused, "id_conflict", "the id was used for a different request")
	ErrCancelled           = engine.NewError(engine.ErrRefused, "cancelled", "the order was cancelled")
	ErrRefundDue           = engine.NewError(engine.ErrRefused, "refund_due", "the hold expired and the order no longer fits; return the payment")
	ErrWrongState          = engine.NewError(engine.ErrRefused, "wrong_state", "wrong state")
	ErrOverRefund          = engine.NewError(engine.ErrRefused, "over_refund", "more than remains to refund")
	ErrAlreadyPaid         = engine.NewError(engine.ErrRefused, "already_paid", "the order has had another payment; return this one")
	ErrStaleRevision       = engine.NewError(engine.ErrRefused, "stale_revision", "the order has changed since that revision")
)

// Refusals of an operator's request. Each matches stockade.ErrRefused.
var (
	// ErrCannotApply is a Spec that conflicts with the sale as it stands.
	ErrCannotApply = problem.ErrCannotApply
	// ErrUncopied means that Redis holds changes that the ledger, or its hook, lacks.
	ErrUncopied = problem.ErrUncopied
	// ErrHoldsOpen means that a sale cannot be deleted yet, as buyers may be paying for orders that it holds.
	ErrHoldsOpen = engine.NewError(engine.ErrRefused, "holds_open", "the sale has open holds")
)

// These match stockade.ErrNotFound.
var (
	ErrUnknownSale  = problem.ErrUnknownSale
	ErrUnknownItem  = problem.ErrUnknownItem
	ErrUnknownOrder = engine.NewError(engine.ErrNotFound, "unknown_order", "unknown order")
	ErrUnknownHook  = engine.NewError(engine.ErrNotFound, "unknown_hook", "unknown hook")
)

// These match stockade.ErrUnavailable.
var (
	// ErrBacklogFull means that Spec.MaxBacklog events await the ledger.
	ErrBacklogFull = problem.ErrBacklogFull
	// ErrHalted means that the ledger has lost commits, as after restoring a backup,
	// or that the log in Redis is damaged.
	ErrHalted = problem.ErrHalted
	// ErrWrongLedger means that the sale belongs to a ledger that this process does not have, or has only a copy of.
	ErrWrongLedger = problem.ErrWrongLedger
	// ErrWrongRedis means that the ledger's sales live in another Redis than this process's. Sales.Move changes that.
	ErrWrongRedis = problem.ErrWrongRedis
	// ErrNotLoaded means that Redis lacks the sale, or has it in an older format, and that this Passive process only reads.
	ErrNotLoaded = problem.ErrNotLoaded
)

// RefusalError says why a request was refused.
type RefusalError struct {
	// Reason is ErrSoldOut or another refusal.
	Reason error
	// Name is the SKU, balance or limit at fault. It is empty for the sale's own window or limit.
	// For ErrAlreadyPaid it is the id of the order's payment.
	Name string
	// Remaining is what is left of the stock, allowance, balance or refundable
	// amount, for ErrSoldOut, ErrBuyerLimit, ErrInsufficientBalance and ErrOverRefund.
	// For ErrStaleRevision it is the order's revision.
	Remaining int64
	// State is the order's, for ErrWrongState.
	State State
	// Short lists, for ErrSoldOut, every item that is short, with what is left of it. Name and Remaining are the first's.
	Short []Line
}

func (e *RefusalError) Error() string {
	text := e.Reason.Error()
	switch {
	case e.State != "":
		return fmt.Sprintf("%s: the order is %s", text, e.State)
	case errors.Is(e.Reason, ErrStaleRevision):
		return fmt.Sprintf("%s: it is at %d", text, e.Remaining)
	case errors.Is(e.Reason, ErrAlreadyPaid):
		return fmt.Sprintf("%s: the first was %q", text, e.Name)
	case e.Name == "" && errors.Is(e.Reason, ErrBuyerLimit):
		return fmt.Sprintf("%s: %d left across the sale", text, e.Remaining)
	case e.Name == "":
		return text
	case errors.Is(e.Reason, ErrNotStarted), errors.Is(e.Reason, ErrEnded):
		return fmt.Sprintf("%s for %q", text, e.Name)
	}
	text = fmt.Sprintf("%s: %d left of %q", text, e.Remaining, e.Name)
	for _, line := range e.Short[min(1, len(e.Short)):] {
		text += fmt.Sprintf(", %d of %q", line.Quantity, line.SKU)
	}
	return text
}

// Unwrap returns the Reason.
func (e *RefusalError) Unwrap() error { return e.Reason }
