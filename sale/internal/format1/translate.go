// Package format1 is all that reads what the first release stored. It turns that
// release's fields and entries into today's, and upgrades its shards and tables.
//
// Format 1 is text. A field that does not start with a tab is an order. An entry
// is a time and then the fields and values that a call wrote, one to a line. A
// tally is AMOUNT:KIND NAME with no space, joined by the byte 0x1F.
package format1

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

// parser reads numbers and tallies, and remembers any damage.
type parser struct{ damaged bool }

func (p *parser) number(text string) int64 {
	value, err := strconv.ParseInt(text, 10, 64)
	p.damaged = p.damaged || err != nil
	return value
}

// split returns exactly so many parts, of which the last takes the rest.
func (p *parser) split(text, separator string, count int) []string {
	parts := strings.SplitN(text, separator, count)
	p.damaged = p.damaged || len(parts) < count
	return append(parts, make([]string, count-len(parts))...)
}

func (p *parser) tally(text string) (entries []codec.TallyEntry) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == 0x1f }) {
		amount, key, _ := strings.Cut(part, ":")
		if key == "" {
			p.damaged = true
			return nil
		}
		entry := codec.TallyEntry{Kind: key[0], Name: key[1:], Amount: p.number(amount)}
		if entry.Kind == 'i' {
			entry.Kind = codec.KindItem
		}
		entries = append(entries, entry)
	}
	return entries
}

// appendTally adds a tally to text in today's form.
func (p *parser) appendTally(text []byte, tally string) []byte {
	for _, entry := range p.tally(tally) {
		text = codec.AppendTally(text, entry.Kind, entry.Name, entry.Amount)
	}
	return text
}

// order reads: state revision,created,hold \t terms \t refunded \t id. A later order has its id in its field.
func (p *parser) order(field, record string) journal.Order {
	parts := p.split(record, "\t", 4)
	numbers := p.split(parts[0][min(1, len(parts[0])):], ",", 3)
	buyer, laterID, _ := strings.Cut(field, "\t")
	order := journal.Order{
		OrderKey: journal.OrderKey{Buyer: buyer, ID: cmp.Or(parts[3], laterID)},
		State:    codec.StateOf(record), Revision: p.number(numbers[0]), CreatedMS: p.number(numbers[1]),
	}
	if hold := p.number(numbers[2]); hold > 0 {
		order.ExpiresMS = order.CreatedMS + hold
	}
	for _, entry := range p.tally(parts[1]) {
		if entry.Kind == codec.KindItem {
			order.Lines = append(order.Lines, journal.Line{SKU: entry.Name, Quantity: entry.Amount})
		} else {
			order.Amounts = append(order.Amounts, journal.Amount{Credit: entry.Kind == codec.KindCredit, Balance: entry.Name, Amount: entry.Amount})
		}
	}
	for _, entry := range p.tally(parts[2]) {
		p.damaged = !codec.AddRefunded(&order, entry) || p.damaged
	}
	return order
}

// translator turns the fields of one shard into notes.
type translator struct {
	parser
	durability string
	// itemLimits means that some item has, or may have, a limit for each buyer.
	itemLimits bool
	// events is set for the entries of shard 0, where a change of the rules is an event.
	events   bool
	inRefund bool
}

func record(field, value string) codec.Note {
	return codec.Note{Kind: codec.NoteRecord, Name: field, Value: value}
}

// translate returns what a field says. One that Redis can work out again says nothing.
func (t *translator) translate(field, value string) ([]codec.Note, error) {
	notes := t.notes(field, value)
	if t.damaged {
		return nil, fmt.Errorf("%w: the field %q of format 1 is %.200q", codec.ErrDamaged, field, value)
	}
	return notes, nil
}

func (t *translator) notes(field, value string) []codec.Note {
	one := func(kind, name string, value []byte) []codec.Note {
		return []codec.Note{{Kind: kind, Name: name, Value: string(value)}}
	}
	prefix, name := field[:min(len(field), 3)], field[min(len(field), 3):]
	switch {
	case !strings.HasPrefix(field, "\t"):
		order := t.order(field, value)
		encoded, err := codec.EncodeOrder(&order)
		kind := order.State
		if t.damaged = t.damaged || err != nil; t.inRefund {
			kind, t.inRefund = codec.Refunded, false
		}
		return one(kind, order.Buyer, []byte(encoded))
	case field == "\trules":
		return t.rules(value)
	case field == "\tskus":
		return []codec.Note{record(codec.FieldSpec, codec.Spec{SKUs: strings.Split(value, "\t")}.Encode())}
	case prefix == "\ti:":
		return one(codec.NoteItem, codec.PrefixItem+name, []byte(t.item(value)))
	case prefix == codec.PrefixBalances:
		return one(codec.NoteBalances, name, t.appendTally(nil, value))
	case prefix == codec.PrefixTransfers:
		return one(codec.NoteRecord, field, t.appendTally(nil, value))
	case prefix == codec.PrefixRestock:
		parts := t.split(value, ":", 2)
		return one(codec.NoteReceipt, field, []byte(codec.Quantity(parts[1], t.number(parts[0]))))
	case prefix == codec.PrefixGrant:
		return one(codec.NoteReceipt, field, t.appendTally(codec.BeginTerms(nil, 0), value))
	case prefix == codec.PrefixRefund:
		// The request is 1 to restock or 0, and a tally, which is empty for all that remains.
		parts := t.split(value, "\t", 2)
		asked := parts[0][min(1, len(parts[0])):]
		request := codec.RefundRequest(strings.HasPrefix(parts[0], "1"), asked == "", t.appendTally(nil, asked))
		t.inRefund = true
		return one(codec.NoteReceipt, field, []byte(codec.RefundReceipt(request, t.appendTally(nil, parts[1]))))
	}
	return nil
}

// item reads: available,held,sold,listed,per buyer,starts,ends,declared,restocked.
func (t *translator) item(value string) string {
	var n [9]int64
	for i, part := range t.split(value, ",", len(n)) {
		n[i] = t.number(part)
	}
	t.itemLimits = t.itemLimits || n[4] > 0
	return codec.EncodeItem(codec.Item{
		Counts: journal.Counts{Available: n[0], Held: n[1], Sold: n[2]}, Listed: n[3] == 1,
		Definition: codec.Definition{PerBuyer: n[4], StartsMS: n[5], EndsMS: n[6]}, Declared: n[7], Adjusted: n[8],
	})
}

// rules reads: version,items version,paused,starts,ends,per buyer,hold,max backlog,the event that wrote it.
func (t *translator) rules(value string) []codec.Note {
	parts := t.split(value, ",", 9)
	perBuyer := t.number(parts[5])
	rules := codec.Rules{Paused: parts[2] == "1", Settings: codec.Settings{
		StartsMS: t.number(parts[3]), EndsMS: t.number(parts[4]), HoldMS: t.number(parts[6]), MaxBacklog: t.number(parts[7]),
	}}
	if perBuyer > 0 {
		rules.Limits = codec.NamedLimits
	} else if t.itemLimits {
		rules.Limits = codec.ItemLimits
	}
	if t.durability == codec.Committed {
		rules.RetainMS = codec.DefaultRetainMS
	}
	notes := []codec.Note{record(codec.FieldRules, rules.Encode()), record(codec.PrefixLimit, ""), record(codec.PrefixCoverage, "")}
	if perBuyer > 0 {
		notes[1].Value, notes[2].Value = codec.Limit{Max: perBuyer}.RecordFromStart(), "\t"
	}
	if t.events {
		notes = append(notes, codec.Note{Kind: parts[8]})
	}
	return notes
}

// translateEntry returns an entry in today's format, with the same events in the same order.
func translateEntry(entry journal.Entry, shard int, durability string) (journal.Entry, error) {
	if entry.Format != 1 {
		return entry, nil
	}
	t := translator{durability: durability, itemLimits: true, events: shard == 0}
	lines := strings.Split(entry.Body, "\n")
	entry.Format, entry.TimeMS = codec.Version, t.number(lines[0])
	var notes []codec.Note
	for pair := range slices.Chunk(lines[1:len(lines)-1+len(lines)%2], 2) {
		more, err := t.translate(pair[0], pair[1])
		if err != nil {
			return entry, err
		}
		notes = append(notes, more...)
	}
	entry.Body = codec.EncodeBody(entry.TimeMS, notes)
	return entry, nil
}

// Log is a journal.Log whose entries all come in today's format.
type Log struct{ journal.Log }

// Entries implements journal.Log.
func (l Log) Entries(ctx context.Context, shard journal.Shard, after int64, limit int) ([]journal.Entry, error) {
	entries, err := l.Log.Entries(ctx, shard, after, limit)
	return translateAll(entries, shard.Index, "", err)
}

// History implements journal.Log.
func (l Log) History(ctx context.Context, shard journal.Shard, order journal.OrderKey) ([]journal.Entry, error) {
	entries, err := l.Log.History(ctx, shard, order)
	return translateAll(entries, shard.Index, "", err)
}

func translateAll(entries []journal.Entry, shard int, durability string, err error) ([]journal.Entry, error) {
	translated := make([]journal.Entry, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		translated[i], err = translateEntry(entries[i], shard, durability)
	}
	return translated, err
}
