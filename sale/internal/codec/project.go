package codec

import (
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// latest keeps one value for each key, in the order of the keys' first use.
type latest[K comparable, V any] struct {
	index  map[K]int
	values []V
}

func (l *latest[K, V]) at(key K) *V {
	i, seen := l.index[key]
	if !seen {
		if l.index == nil {
			l.index = make(map[K]int, cap(l.values))
		}
		i = len(l.values)
		l.index[key] = i
		l.values = append(l.values, *new(V))
	}
	return &l.values[i]
}

// projection is the rows that a run of entries leaves.
type projection struct {
	orders   latest[journal.OrderKey, journal.OrderChange]
	items    latest[string, journal.Item] // with no Settings if only the counts changed
	balances latest[[2]string, journal.Balance]
	records  latest[string, journal.Record]
	seqs     []int64 // the current entry's, shared by the orders that change once
}

// newProjection counts the notes first, which costs much less than growing its maps.
func newProjection(entries []journal.Entry) *projection {
	var orders, items int
	for _, entry := range entries {
		_ = eachNote(entry, func(note Note) error { // Project reports damage.
			if note.Kind == NoteCounts {
				items++
			} else if isAboutOrder(note.Kind) {
				orders++
			}
			return nil
		})
	}
	p := &projection{}
	p.orders.values, p.items.values = make([]journal.OrderChange, 0, orders), make([]journal.Item, 0, items)
	return p
}

// Project works out what entries do to the ledger's tables. It leaves the commit's condition to the caller.
func Project(entries []journal.Entry) (journal.Commit, error) {
	p := newProjection(entries)
	for _, entry := range entries {
		p.seqs = []int64{entry.Seq}
		if err := eachNote(entry, p.add); err != nil {
			return journal.Commit{}, err
		}
	}

	commit := journal.Commit{Entries: entries, Orders: p.orders.values, Balances: p.balances.values, Records: p.records.values}
	commit.Counts = make([]journal.Counts, 0, len(p.items.values))
	for _, item := range p.items.values {
		if item.Settings == "" {
			commit.Counts = append(commit.Counts, item.Counts)
		} else {
			commit.Items = append(commit.Items, item)
		}
	}
	return commit, nil
}

func (p *projection) add(note Note) (err error) {
	switch note.Kind {
	case NoteCounts:
		sku, r := strings.TrimPrefix(note.Name, PrefixItem), reader{rest: note.Value}
		p.items.at(sku).Counts = r.counts(sku)
		return r.err()
	case NoteItem:
		sku := strings.TrimPrefix(note.Name, PrefixItem)
		*p.items.at(sku), err = ItemRow(sku, note.Value)
	case NoteBalances:
		var balances []journal.Balance
		balances, err = DecodeBalances(note.Name, note.Value)
		for _, balance := range balances {
			*p.balances.at([2]string{balance.Buyer, balance.Name}) = balance
		}
	case NoteRecord:
		*p.records.at(note.Name) = journal.Record{Name: note.Name, Value: note.Value}
	case NoteReceipt:
		*p.records.at(note.Name) = journal.Record{Name: note.Name, Value: note.Value, Seq: p.seqs[0]}
	default:
		if isAboutOrder(note.Kind) {
			return p.addOrder(note)
		}
	}
	return err
}

func (p *projection) addOrder(note Note) error {
	order, err := DecodeOrder(note.Name, note.Value)
	if err != nil {
		return err
	}
	change := p.orders.at(order.OrderKey)
	change.Order, change.New = order, change.New || order.Revision == 1
	change.TermsChanged = !change.New && (change.TermsChanged || note.Kind == Refunded || note.Kind == eventAmended)
	if change.Seqs == nil {
		change.Seqs = p.seqs
	} else if !slices.Contains(change.Seqs, p.seqs[0]) {
		change.Seqs = append(change.Seqs, p.seqs[0])
	}
	return nil
}
