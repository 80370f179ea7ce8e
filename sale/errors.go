package sale

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stockade-go/stockade/internal/engine"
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
)

// Refusals of an operator's request. Each matches stockade.ErrRefused.
var (
	// ErrCannotApply is a Spec that conflicts with the sale as it stands.
	ErrCannotApply = engine.NewError(engine.ErrRefused, "cannot_apply", "cannot apply")
	// ErrUncopied means that Redis holds changes that the ledger, or its hook, lacks.
	ErrUncopied = engine.NewError(engine.ErrRefused, "uncopied", "not everything is in the ledger")
)

// These match stockade.ErrNotFound.
var (
	ErrUnknownSale  = engine.NewError(engine.ErrNotFound, "unknown_sale", "unknown sale")
	ErrUnknownItem  = engine.NewError(engine.ErrNotFound, "unknown_item", "unknown item")
	ErrUnknownOrder = engine.NewError(engine.ErrNotFound, "unknown_order", "unknown order")
)

// These match stockade.ErrUnavailable.
var (
	// ErrBacklogFull means that Spec.MaxBacklog events await the ledger.
	ErrBacklogFull = engine.NewError(engine.ErrUnavailable, "unavailable", "too many changes are waiting for the ledger")
	// ErrHalted means that the ledger has lost commits, as after restoring a backup,
	// or that the log in Redis is damaged.
	ErrHalted = engine.NewError(engine.ErrUnavailable, "unavailable",
		"the sale is halted because its log in Redis does not continue the ledger; bring the database up to date, or rebuild and accept the loss")
	// ErrWrongLedger means that the sale belongs to a ledger that this process does not have.
	ErrWrongLedger = engine.NewError(engine.ErrUnavailable, "unavailable", "wrong ledger")
)

// errStale means that the sale is not the one that its view describes.
var errStale = engine.NewError(ErrUnknownSale, "unknown_sale", "the sale was deleted")

// RefusalError says why a request was refused.
type RefusalError struct {
	// Reason is ErrSoldOut or another refusal.
	Reason error
	// Name is the SKU or balance at fault. It is empty for the sale's own window or limit.
	Name string
	// Remaining is what is left of the stock, allowance, balance or refundable
	// amount, for ErrSoldOut, ErrBuyerLimit, ErrInsufficientBalance and ErrOverRefund.
	Remaining int64
	// State is the order's, for ErrWrongState.
	State State
}

func (e *RefusalError) Error() string {
	text := e.Reason.Error()
	switch {
	case e.State != "":
		return fmt.Sprintf("%s: the order is %s", text, e.State)
	case e.Name == "" && errors.Is(e.Reason, ErrBuyerLimit):
		return fmt.Sprintf("%s: %d left across the sale", text, e.Remaining)
	case e.Name == "":
		return text
	case errors.Is(e.Reason, ErrNotStarted), errors.Is(e.Reason, ErrEnded):
		return fmt.Sprintf("%s for %q", text, e.Name)
	}
	return fmt.Sprintf("%s: %d left of %q", text, e.Remaining, e.Name)
}

// Unwrap returns the Reason.
func (e *RefusalError) Unwrap() error { return e.Reason }

var reasons = func() map[string]error {
	byCode := map[string]error{}
	for _, reason := range []error{
		ErrSoldOut, ErrBuyerLimit, ErrNotStarted, ErrEnded, ErrPaused, ErrInsufficientBalance,
		ErrIDConflict, ErrCancelled, ErrWrongState, ErrOverRefund,
	} {
		byCode[engine.Code(reason)] = reason
	}
	return byCode
}()

// parseRefusal converts a script's refusal: see lua/rules.lua.
func parseRefusal(text string) error {
	code, detail, _ := strings.Cut(text, "\t")
	switch code {
	case "invalid":
		return engine.Invalidf("%s", detail)
	case "unknown_item":
		return fmt.Errorf("%w %q", ErrUnknownItem, detail)
	case "unknown_order":
		return ErrUnknownOrder
	case "backlog_full":
		return ErrBacklogFull
	case "wrong_state":
		return &RefusalError{Reason: ErrWrongState, State: stateOf(detail)}
	}
	reason, known := reasons[code]
	if !known {
		return engine.Unknown(engine.BadReply(text))
	}
	name, remaining, _ := strings.Cut(detail, "\t")
	return &RefusalError{Reason: reason, Name: name, Remaining: number(remaining)}
}

func unknownSale(name string) error { return fmt.Errorf("%w %q", ErrUnknownSale, name) }

// partlyDone is the error of a step that follows one that took effect.
func partlyDone(err error) error {
	if err == nil || errors.Is(err, errStale) {
		return err
	}
	return engine.Unknown(err)
}

// ledgerError reports a failure of the database, or the end of ctx that caused it.
func ledgerError(err error) error {
	return engine.Unavailable(fmt.Errorf("ledger: %w", err))
}
