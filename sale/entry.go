package sale

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/stockade-go/stockade/internal/journal"
)

var errBadEntry = errors.New("an entry of the log in Redis is damaged")

// entryFollows reports whether an entry is whole and comes right after the one with an id: see lua/log.lua.
func entryFollows(entry journal.Entry, id string) bool {
	sum := sha1.Sum([]byte(id + entry.Body))
	return hex.EncodeToString(sum[:]) == entry.ID
}

// writes yields the fields and values of an entry.
func writes(entry journal.Entry) iter.Seq2[string, string] {
	return func(yield func(field, value string) bool) {
		_, rest, _ := strings.Cut(entry.Body, "\n")
		for rest != "" {
			var field, value string
			field, rest, _ = strings.Cut(rest, "\n")
			value, rest, _ = strings.Cut(rest, "\n")
			if !yield(field, value) {
				return
			}
		}
	}
}

func isOrderField(field string) bool { return !strings.HasPrefix(field, "\t") }

// latest keeps the last value for each key, in the order of the keys' first use.
type latest[K comparable, V any] struct {
	index  map[K]int
	values []V
}

func (l *latest[K, V]) at(key K) *V {
	i, seen := l.index[key]
	if !seen {
		if l.index == nil {
			l.index = map[K]int{}
		}
		i = len(l.values)
		l.index[key] = i
		l.values = append(l.values, *new(V))
	}
	return &l.values[i]
}

// changes turns entries that come after the one with an id into the ledger's rows.
func (sh *shard) changes(after string, entries []journal.Entry) (*journal.Changes[Order, Event], error) {
	var (
		orders   latest[string, journal.OrderChange[Order]]
		items    latest[string, journal.Item]
		balances latest[[2]string, journal.Balance]
		fields   latest[string, journal.Field]
		lines    int
	)
	for _, entry := range entries {
		lines += strings.Count(entry.Body, "\n")
	}
	orders.index, orders.values = make(map[string]int, lines/2), make([]journal.OrderChange[Order], 0, lines/2)

	for _, entry := range entries {
		if !entryFollows(entry, after) {
			return nil, fmt.Errorf("%w: number %d does not match its id", errBadEntry, entry.Seq)
		}
		after = entry.ID
		seqs := []int64{entry.Seq} // shared by the orders that change once
		for field, value := range writes(entry) {
			if isOrderField(field) {
				order, err := parseOrder(field, value)
				if err != nil {
					return nil, fmt.Errorf("%w: %w", errBadEntry, err)
				}
				change := orders.at(field)
				change.Order, change.New = order, change.New || order.Revision == 1
				if change.Seqs == nil {
					change.Seqs = seqs
				} else if change.Seqs[len(change.Seqs)-1] != entry.Seq {
					change.Seqs = append(change.Seqs, entry.Seq)
				}
				continue
			}
			if buyer, ok := strings.CutPrefix(field, prefixBalances); ok {
				for b := range tallyEntries(value) {
					*balances.at([2]string{buyer, b.name}) = journal.Balance{Buyer: buyer, Name: b.name, Amount: b.amount}
				}
				continue
			}
			if sku, ok := strings.CutPrefix(field, prefixItem); ok {
				*items.at(sku) = parseCounts(sku, value)
			}
			*fields.at(field) = journal.Field{Name: field, Value: value}
		}
	}

	changes := &journal.Changes[Order, Event]{
		Entries: entries, Orders: orders.values, Items: items.values, Balances: balances.values, Fields: fields.values,
	}
	var err error
	if sh.sales.store.HasHook() {
		changes.Events, err = sh.events(entries...)
	}
	return changes, err
}

// events returns what happened in entries.
func (sh *shard) events(entries ...journal.Entry) ([]Event, error) {
	var events []Event
	for _, entry := range entries {
		at, _, _ := strings.Cut(entry.Body, "\n")
		idPrefix, count := fmt.Sprintf("%d-%d-%d-%.12s-", sh.view.ID, sh.index, entry.Seq, entry.ID), 0
		var refund *Refund // stands just before the order that it changes
		for field, value := range writes(entry) {
			var event Event
			kind, name := field[:min(len(field), len(prefixRefund))], field[min(len(field), len(prefixRefund)):]
			switch {
			case isOrderField(field):
				order, err := parseOrder(field, value)
				if err != nil {
					return nil, err
				}
				event = Event{Kind: EventKind(order.State), Order: &order}
				if refund != nil {
					event.Kind, event.Refund, refund = EventRefunded, refund, nil
				}
			case field == fieldRules && sh.index == 0:
				event.Kind = parseRules(value).cause
			case kind == prefixRestock:
				quantity, sku, _ := strings.Cut(value, ":")
				event = Event{Kind: EventRestocked, Restock: &Restock{ID: name, SKU: sku, Quantity: number(quantity)}}
			case kind == prefixGrant:
				event = Event{Kind: EventGranted, Grant: parseGrant(name, value)}
			case kind == prefixRefund:
				refund = parseRefund(name, value)
			}
			if event.Kind != "" {
				count++
				event.ID, event.Sale, event.At = idPrefix+decimal(count), sh.view.Name, timeOf(number(at))
				events = append(events, event)
			}
		}
	}
	return events, nil
}

func parseGrant(name, terms string) *Grant {
	var grant Grant
	grant.Buyer, grant.ID, _ = strings.Cut(name, "\t")
	for entry := range tallyEntries(terms) {
		if grant.Balance, grant.Amount = entry.name, entry.amount; entry.kind == kindDebit {
			grant.Amount = -entry.amount
		}
	}
	return &grant
}

func parseRefund(name, value string) *Refund {
	request, given, _ := strings.Cut(value, "\t")
	terms := parseTerms(given)
	refund := Refund{Lines: terms.Lines, Debits: terms.Debits, Credits: terms.Credits, Restock: strings.HasPrefix(request, "1")}
	refund.Buyer, name, _ = strings.Cut(name, "\t")
	refund.ID, refund.RefundID, _ = strings.Cut(name, "\t")
	return &refund
}
