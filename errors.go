package stockade

import "github.com/stockade-go/stockade/internal/core/engine"

// The kinds of error. With errors.Is, an error from any feature matches one of
// these, or is the error of the caller's context. Only after ErrOutcomeUnknown
// may the call have done what it asked for. The exceptions are lock.ErrLost and
// script.ErrDecode, which are about work that has run.
var (
	// ErrRefused is a definite no, such as sale.ErrSoldOut or lock.ErrBusy.
	ErrRefused = engine.ErrRefused
	// ErrNotFound is an unknown sale, item or order.
	ErrNotFound = engine.ErrNotFound
	// ErrInvalid is bad input.
	ErrInvalid = engine.ErrInvalid
	// ErrUnavailable means that Redis or the database could not serve the call.
	ErrUnavailable = engine.ErrUnavailable
	// ErrOutcomeUnknown means that the call may or may not have taken effect.
	// Repeat it with the same ids to find out. When a context ends after its
	// request was sent, the error matches both this and the context's.
	ErrOutcomeUnknown = engine.ErrOutcomeUnknown
)

// Particular causes of ErrUnavailable.
var (
	// ErrOverloaded means that Config.MaxPending calls are already in progress.
	ErrOverloaded = engine.ErrOverloaded
	// ErrClosed means that the Client was closed.
	ErrClosed = engine.ErrClosed
	// ErrOutOfMemory means that Redis has reached its maxmemory.
	ErrOutOfMemory = engine.ErrOutOfMemory
	// ErrWrongType means that something else wrote to a key under the prefix.
	ErrWrongType = engine.ErrWrongType
)

// Code returns the stable name of an error, such as "sold_out" or
// "outcome_unknown", as the HTTP API reports it. It is empty for nil and for
// errors that are not Stockade's.
func Code(err error) string { return engine.Code(err) }

// Reason tells the causes of the code "unavailable" apart by a stable name, such
// as "out_of_memory", "evictable" or "halted", as the HTTP API reports it. It is
// empty for other errors, and when Redis or the database simply failed to answer.
func Reason(err error) string { return engine.Reason(err) }
