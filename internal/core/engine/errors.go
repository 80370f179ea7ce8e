package engine

import (
	"context"
	"errors"
	"fmt"
)

// Every error of a feature matches one of the first five. Package stockade documents them.
var (
	ErrRefused        = NewError(nil, "refused", "refused")
	ErrNotFound       = NewError(nil, "not_found", "not found")
	ErrInvalid        = NewError(nil, "invalid", "invalid input")
	ErrUnavailable    = NewError(nil, "unavailable", "unavailable")
	ErrOutcomeUnknown = NewError(nil, "outcome_unknown", "outcome unknown")

	ErrOverloaded  = NewError(ErrUnavailable, "overloaded", "overloaded: too many calls are waiting")
	ErrClosed      = NewOutage("closed", "the client is closed")
	ErrOutOfMemory = NewOutage("out_of_memory", "Redis is out of memory")
	ErrWrongType   = NewOutage("wrong_type", "a key under Stockade's prefix holds the wrong type of value")
)

// ErrWritesRefused is a probe's finding that a server answers reads only, for another cause than memory.
var ErrWritesRefused = errors.New("Redis refuses writes")

type codedError struct {
	kind error
	code string
	text string
}

func (e *codedError) Error() string { return e.text }
func (e *codedError) Unwrap() error { return e.kind }

// NewError declares a sentinel that also matches kind, and whose stable code
// appears in JSON and in metrics.
func NewError(kind error, code, text string) error {
	return &codedError{kind: kind, code: code, text: text}
}

// Code returns the code of the first sentinel in err's chain, or "".
func Code(err error) string {
	if errors.Is(err, ErrOutcomeUnknown) {
		err = ErrOutcomeUnknown // it outranks whatever caused it
	}
	if coded, ok := errors.AsType[*codedError](err); ok {
		return coded.code
	}
	return ""
}

type outageError struct{ reason, text string }

func (e *outageError) Error() string { return e.text }
func (e *outageError) Unwrap() error { return ErrUnavailable }

// NewOutage declares a particular cause of ErrUnavailable. Its code is
// "unavailable", and its stable reason tells it from the other causes.
func NewOutage(reason, text string) error { return &outageError{reason: reason, text: text} }

// Reason returns the reason of the first outage in err's chain, or "".
func Reason(err error) string {
	if outage, ok := errors.AsType[*outageError](err); ok && !errors.Is(err, ErrOutcomeUnknown) {
		return outage.reason
	}
	return ""
}

// Invalidf returns an error that matches ErrInvalid.
func Invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

// Unavailable marks cause as an outage during which nothing changed.
func Unavailable(cause error) error {
	if errors.Is(cause, ErrUnavailable) {
		return cause
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}

// Unknown marks cause as having left the outcome open. Of the cause's chain only
// a context's error is kept: an unknown outcome must not also match a kind that
// promises that nothing changed.
func Unknown(cause error) error {
	if errors.Is(cause, ErrOutcomeUnknown) {
		return cause
	}
	for _, ended := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(cause, ended) {
			return fmt.Errorf("%w: %w", ErrOutcomeUnknown, ended)
		}
	}
	return fmt.Errorf("%w: %s", ErrOutcomeUnknown, cause.Error())
}
