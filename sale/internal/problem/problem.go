// Package problem holds the errors that the parts of package sale share. That package documents and exports them.
package problem

import (
	"errors"
	"fmt"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// These are documented in package sale.
var (
	ErrUnknownSale = engine.NewError(engine.ErrNotFound, "unknown_sale", "unknown sale")
	ErrUnknownItem = engine.NewError(engine.ErrNotFound, "unknown_item", "unknown item")
	ErrCannotApply = engine.NewError(engine.ErrRefused, "cannot_apply", "cannot apply")
	ErrUncopied    = engine.NewError(engine.ErrRefused, "uncopied", "not everything is in the ledger")
	ErrBacklogFull = engine.NewOutage("backlog_full", "too many changes are waiting for the ledger")
	ErrHalted      = engine.NewOutage("halted", "the sale is halted because its log in Redis does not continue the ledger; "+
		"use the sale's own database and bring it up to date, or rebuild and accept the loss")
	ErrWrongLedger = engine.NewOutage("wrong_ledger", "wrong ledger")
	ErrWrongRedis  = engine.NewOutage("wrong_redis", "wrong Redis")
	ErrNotLoaded   = engine.NewOutage("not_loaded", "the sale is not loaded")
)

// ErrGone means that a sale that this process knew has been deleted. Another may have its name by now.
var ErrGone = engine.NewError(ErrUnknownSale, "unknown_sale", "the sale was deleted")

// UnknownSale is the error for a name that no sale has.
func UnknownSale(name string) error { return fmt.Errorf("%w %q", ErrUnknownSale, name) }

// Ledger reports a failure of the database, or the end of the context that caused it.
func Ledger(err error) error {
	if err == nil {
		return nil
	}
	return engine.Unavailable(fmt.Errorf("ledger: %w", err))
}

// Aside reports the failure of a step that was not the caller's request, and so has left that undone.
func Aside(err error) error {
	if errors.Is(err, engine.ErrOutcomeUnknown) {
		return engine.Unavailable(errors.New(err.Error()))
	}
	return err
}

// PartlyDone is the error of a step that follows one that took effect.
func PartlyDone(err error) error {
	if err == nil {
		return nil
	}
	return engine.Unknown(err)
}

// Damaged reports stored data that cannot be read.
func Damaged(err error) error {
	if err == nil {
		return nil
	}
	return engine.Unavailable(err)
}
