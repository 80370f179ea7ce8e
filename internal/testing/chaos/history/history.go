// Package history holds what the clients of a fault run were told, and checks it.
package history

import (
	"hash/fnv"
	"strconv"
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
	Key      OrderKey
	State    sale.State
	Revision int64
	Digest   uint64
	Call     Span
}

// Digest stands for all that an order says, besides its state and revision.
func Digest(order *sale.Order) uint64 {
	text := make([]byte, 0, 512)
	add := func(name string, number int64) { text = strconv.AppendInt(append(text, name...), number, 10) }
	addLists := func(lines []sale.Line, debits, credits []sale.Amount) {
		for _, line := range lines {
			add(line.SKU, line.Quantity)
		}
		for _, debit := range debits {
			add(debit.Balance, -debit.Amount)
		}
		for _, credit := range credits {
			add(credit.Balance, credit.Amount)
		}
	}
	add(string(order.Meta), order.CreatedAt.UnixMilli())
	add(order.PaymentID, order.ExpiresAt.UnixMilli())
	addLists(order.Lines, order.Debits, order.Credits)
	if back := order.Refunded; back != nil {
		addLists(back.Lines, back.Debits, back.Credits)
		addLists(back.Restocked, nil, nil)
	}
	digest := fnv.New64a()
	_, _ = digest.Write(text)
	return digest.Sum64()
}

// Change is an acknowledged write that is not to an order.
type Change struct {
	Sale string
	Kind sale.EventKind
	// ID is that of a grant, restock or count, or the SKU of an item that was listed or delisted.
	ID     string
	Amount int64
	Call   Span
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

func (s Span) String() string {
	const layout = "15:04:05.000"
	return s.From.Format(layout) + " to " + s.To.Format(layout)
}

// Since returns the span from then until now.
func Since(then time.Time) Span { return Span{then, time.Now()} }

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
