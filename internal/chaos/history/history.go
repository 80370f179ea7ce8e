// Package history holds what the clients of a fault run were told, and checks it.
package history

import (
	"time"

	"github.com/stockade-go/stockade/sale"
)

// Batch is what one process was told since its last report.
type Batch struct {
	Worker int
	// Answers counts the calls that were done or refused, by service. Failures counts the others.
	Answers  map[string]int64
	Failures int64

	Orders  []Order
	Changes []Change
	Holds   []Hold
	Allowed map[string]Usage // by a limit's key
	// Surprises are answers that their caller alone can tell to be wrong.
	Surprises []Violation
}

// OrderKey names an order.
type OrderKey struct{ Sale, Buyer, ID string }

// Order is one answer about an order. With no State, the client was told that it was not placed.
type Order struct {
	Key       OrderKey
	State     sale.State
	Revision  int64
	CreatedMS int64
	Units     int64
	// Call is when it was in flight, for one that was not placed.
	Call *Span
}

// Change is an acknowledged grant or restock.
type Change struct {
	Sale, ID string
	Amount   int64
}

// Hold is a grant of a mutex.
type Hold struct {
	Name  string
	Fence int64
	Asked time.Time
	// Sure is from when the holder had the lock until it last found that it still did.
	Sure Span
}

// Usage is the takes that a limit allowed, and when they were in flight.
type Usage struct {
	Takes int64
	Span  Span
}

// Add returns both together.
func (u Usage) Add(other Usage) Usage {
	if u.Takes == 0 {
		return other
	}
	return Usage{u.Takes + other.Takes, u.Span.Join(other.Span)}
}

// Span is a stretch of this machine's clock.
type Span struct{ From, To time.Time }

// Join returns the shortest span that covers both.
func (s Span) Join(other Span) Span {
	if other.From.Before(s.From) {
		s.From = other.From
	}
	if other.To.After(s.To) {
		s.To = other.To
	}
	return s
}

// Overlaps reports whether the spans share a moment.
func (s Span) Overlaps(other Span) bool { return !s.From.After(other.To) && !other.From.After(s.To) }
