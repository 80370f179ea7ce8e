package codec

import (
	"strings"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// The kinds of event that are not about an order.
const (
	EventApplied      = "applied"
	EventPaused       = "paused"
	EventResumed      = "resumed"
	EventItemsChanged = "items_changed" // its value is the packed SKUs
	EventDelisted     = "delisted"      // likewise
	EventCounted      = "counted"       // its name is the id, and its value a Quantity
	// These two are noted as their receipts.
	EventRestocked = "restocked"
	EventGranted   = "granted"
)

const eventAmended = "amended"

func isAboutOrder(kind string) bool {
	switch kind {
	case NoteCounts, NoteItem, NoteBalances, NoteRecord, NoteReceipt,
		EventApplied, EventPaused, EventResumed, EventItemsChanged, EventDelisted, EventCounted:
		return false
	}
	return true
}

// Event is one change that the feed shows. Each kind sets the fields that it needs.
type Event struct {
	Kind  string
	Order *journal.Order
	// ID is that of the restock, count, grant or refund.
	ID    string
	Buyer string
	// Tally is what was restocked, counted, granted or given back, in the order of terms.
	Tally     []TallyEntry
	Restocked bool // by a refund
	SKUs      []string
}

// Quantity is the text of a number of units of an item, as a restock's receipt has it.
func Quantity(sku string, units int64) string { return string(writer{}.number(6, units).text(sku)) }

func decodeQuantity(text string) ([]TallyEntry, error) {
	r := reader{rest: text}
	units := r.signed(6)
	return []TallyEntry{{Kind: KindItem, Name: r.rest, Amount: units}}, r.err()
}

// Events returns what happened in an entry.
func Events(entry journal.Entry) (events []Event, err error) {
	var refund Event // its receipt comes just before the order that it changes
	err = eachNote(entry, func(note Note) (err error) {
		event := Event{Kind: note.Kind}
		switch note.Kind {
		case NoteCounts, NoteItem, NoteBalances, NoteRecord:
			return nil
		case NoteReceipt:
			if event, err = receiptEvent(note); event.Kind == Refunded || event.Kind == "" {
				refund = event
				return err
			}
		case EventApplied, EventPaused, EventResumed:
		case EventItemsChanged, EventDelisted:
			u := Unpacking(note.Value)
			event.SKUs = u.Texts()
			err = u.Err()
		case EventCounted:
			event.ID = note.Name
			event.Tally, err = decodeQuantity(note.Value)
		default:
			if note.Kind == Refunded {
				event = refund
			}
			event.Kind, event.Order = note.Kind, new(journal.Order)
			*event.Order, err = DecodeOrder(note.Name, note.Value)
		}
		events = append(events, event)
		return err
	})
	return events, err
}

func receiptEvent(note Note) (event Event, err error) {
	r := reader{rest: note.Value}
	if id, ok := strings.CutPrefix(note.Name, PrefixRestock); ok {
		event.Kind, event.ID = EventRestocked, id
		event.Tally, err = decodeQuantity(note.Value)
		return event, err
	} else if name, ok := strings.CutPrefix(note.Name, PrefixGrant); ok {
		event.Kind = EventGranted
		event.Buyer, event.ID, _ = strings.Cut(name, "\t")
		r.take(1) // it has no lines
	} else if strings.HasPrefix(note.Name, PrefixRefund) {
		event.Kind, event.ID = Refunded, note.Name[strings.LastIndexByte(note.Name, '\t')+1:]
		event.Restocked = strings.HasPrefix(r.sized(2), Flag(true))
	} else {
		return event, nil
	}
	if event.Tally, err = DecodeTally(r.rest); err == nil && len(event.Tally) == 0 {
		err = ErrDamaged
	}
	SortTally(event.Tally)
	return event, err
}
