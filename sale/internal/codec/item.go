package codec

import (
	"fmt"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// Item is a shard's record of an item: see lua/model/items.lua and settings.lua.
type Item struct {
	journal.Counts
	// Known is false for an item that was never listed.
	Known, Listed bool
	// Short means that shard 0 has less on hand than is held, so no other may sell the item.
	Short bool
	// Their sum is the stock.
	Declared, Adjusted int64
	Definition
}

// Definition is what a spec says of an item, besides its stock.
type Definition struct {
	PerBuyer, StartsMS, EndsMS int64
	// Uses is a tally of the items that each unit also takes, by SKU.
	Uses string
}

const countsSize = 18

func (r *reader) counts(sku string) journal.Counts {
	return journal.Counts{SKU: sku, Available: r.signed(6), Held: r.signed(6), Sold: r.signed(6)}
}

func (w writer) counts(c journal.Counts) writer {
	return w.number(6, c.Available).number(6, c.Held).number(6, c.Sold)
}

func (w writer) definition(d Definition) writer {
	return w.number(5, d.PerBuyer).number(6, d.StartsMS).number(6, d.EndsMS).text(d.Uses)
}

// DecodeItem reads an item's record, which is "" if it was never listed.
func DecodeItem(sku, record string) (Item, error) {
	if record == "" {
		return Item{Counts: journal.Counts{SKU: sku}}, nil
	}
	r := reader{rest: record}
	item := Item{Counts: r.counts(sku), Known: true, Listed: true, Declared: r.unsigned(5), Adjusted: r.signed(6)}
	if r.more() {
		item.Listed, item.Short = !r.flag(), r.flag()
		r.take(7) // when its limit began
		item.Definition = Definition{PerBuyer: r.unsigned(5), StartsMS: r.unsigned(6), EndsMS: r.unsigned(6), Uses: r.rest}
	}
	if r.damaged {
		return Item{}, fmt.Errorf("%w: the item %q is %.100q", ErrDamaged, sku, record)
	}
	return item, nil
}

// EncodeItem returns the record of an item whose limit, if any, has counted from the start.
func EncodeItem(item Item) string {
	w := writer{}.counts(item.Counts).number(5, item.Declared).number(6, item.Adjusted)
	if !item.Listed || item.Short || item.Definition != (Definition{}) {
		w = w.flag(!item.Listed).flag(item.Short).number(7, 0).definition(item.Definition)
	}
	return string(w)
}

// ItemRow returns the ledger's row for an item's record.
func ItemRow(sku, record string) (journal.Item, error) {
	item, err := DecodeItem(sku, record)
	if err != nil || !item.Known {
		return journal.Item{}, err
	}
	return journal.Item{Counts: item.Counts, Stock: item.Declared + item.Adjusted, Listed: item.Listed, Settings: record[countsSize:]}, nil
}

// ItemRecord is the reverse of ItemRow.
func ItemRecord(row journal.Item) string {
	return string(make(writer, 0, countsSize+len(row.Settings)).counts(row.Counts).text(row.Settings))
}

// Declaration is the value of the catalog's step that lists an item.
func Declaration(stock int64, definition Definition) string {
	return string(make(writer, 0, 22).number(5, stock).definition(definition))
}
