package sale

import (
	"fmt"
	"strconv"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// EventKind says what happened.
type EventKind string

// The first five are an order's change to the State of the same name.
const (
	EventHeld      EventKind = "held"
	EventSold      EventKind = "sold"
	EventCancelled EventKind = "cancelled"
	EventExpired   EventKind = "expired"
	EventRefundDue EventKind = "refund_due"
	EventRefunded  EventKind = "refunded" // whole or part
	EventRestocked EventKind = "restocked"
	EventGranted   EventKind = "granted"
	EventApplied   EventKind = "applied"
	EventPaused    EventKind = "paused"
	EventResumed   EventKind = "resumed"

	EventExtended     EventKind = "extended"
	EventAmended      EventKind = "amended"
	EventPaid         EventKind = "paid" // an order that had been confirmed got its payment's id
	EventRepaid       EventKind = "repaid"
	EventCounted      EventKind = "counted"
	EventItemsChanged EventKind = "items_changed"
	EventDelisted     EventKind = "delisted"
)

// Event is one committed change to a sale.
type Event struct {
	// ID is unique, even after a database was restored from a backup.
	ID   string    `json:"id"`
	Sale string    `json:"sale"`
	Kind EventKind `json:"kind"`
	At   time.Time `json:"at"`
	// Order is the order just after the event, for the kinds that concern one.
	Order *Order `json:"order,omitempty"`
	// Refund is what this one refund gave back, for EventRefunded.
	Refund  *Refund  `json:"refund,omitempty"`
	Restock *Restock `json:"restock,omitempty"`
	Grant   *Grant   `json:"grant,omitempty"`
	Count   *Count   `json:"count,omitempty"`
	// SKUs are the items of EventItemsChanged and EventDelisted.
	SKUs []string `json:"skus,omitempty"`
}

// The start of an entry's id, in the id of an event or in a feed's cursor, tells one history from another.
const shortIDLength = 12

// eventsOf returns what happened in an entry.
func eventsOf(sale journal.Sale, shard int, entry journal.Entry) ([]Event, error) {
	found, err := codec.Events(entry)
	if err != nil {
		return nil, problem.Damaged(err)
	}
	idPrefix := fmt.Sprintf("%d-%d-%d-%.*s-", sale.ID, shard, entry.Seq, shortIDLength, entry.ID)
	events := make([]Event, len(found))
	for i, e := range found {
		events[i] = publicEvent(e)
		events[i].ID, events[i].Sale, events[i].At = idPrefix+strconv.Itoa(i+1), sale.Name, timeOf(entry.TimeMS)
	}
	return events, nil
}

func publicEvent(e codec.Event) Event {
	event := Event{Kind: EventKind(e.Kind), SKUs: e.SKUs}
	if e.Order != nil {
		event.Order = new(publicOrder(e.Order))
	}
	var given Returned
	for _, entry := range e.Tally {
		given.add(entry.Kind, entry.Name, entry.Amount)
	}
	switch event.Kind {
	case EventRefunded:
		event.Refund = &Refund{
			Buyer: e.Order.Buyer, ID: e.Order.ID, RefundID: e.ID, Restock: e.Restocked,
			Lines: given.Lines, Debits: given.Debits, Credits: given.Credits,
		}
	case EventRestocked:
		event.Restock = &Restock{ID: e.ID, SKU: e.Tally[0].Name, Quantity: e.Tally[0].Amount}
	case EventCounted:
		event.Count = &Count{ID: e.ID, SKU: e.Tally[0].Name, OnHand: e.Tally[0].Amount}
	case EventGranted:
		event.Grant = &Grant{Buyer: e.Buyer, ID: e.ID, Balance: e.Tally[0].Name, Amount: e.Tally[0].Amount}
		if len(given.Debits) > 0 {
			event.Grant.Amount = -event.Grant.Amount
		}
	default:
	}
	return event
}
