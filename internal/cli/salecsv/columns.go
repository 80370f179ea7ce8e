package salecsv

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale"
)

// wanted is an item as a row would have it. It starts as what the sale has, and the row's cells change it.
type wanted struct {
	sale.ItemSpec
	listed, hasStock bool
	// onHand is the row's count, and exportedOnHand what that cell held when the row was exported.
	onHand, exportedOnHand *int64
}

// column is how one value of an item is written and read.
type column struct {
	name  string
	write func(sale.Item) string
	// read is nil for a column that only informs.
	read func(item *wanted, cell string) error
}

// into reads a cell into its place. An empty one clears it.
func into[T any](parse func(string) (T, error), place func(*wanted) *T) func(*wanted, string) error {
	return func(item *wanted, cell string) (err error) {
		*place(item), err = parse(cell)
		return err
	}
}

// unlessEmpty is for values that an item cannot be without, where an empty cell keeps what it has.
func unlessEmpty(read func(*wanted, string) error) func(*wanted, string) error {
	return func(item *wanted, cell string) error {
		if cell == "" {
			return nil
		}
		return read(item, cell)
	}
}

func readStock(item *wanted, cell string) (err error) {
	item.Stock, err = readNumber(cell)
	item.hasStock = true
	return err
}

func readCount(cell string) (*int64, error) {
	count, err := readNumber(cell)
	if err == nil && (sale.ItemSpec{SKU: "?", Stock: count}).Validate() != nil { // A count has the range of a stock.
		err = errors.New("is out of range; it must be from 0 to 10^12")
	}
	return &count, err
}

func onHandCell(item sale.Item) string { return numberCell(item.OnHand()) }

func perBuyerCell(item sale.Item) string {
	if item.PerBuyer == 0 {
		return ""
	}
	return numberCell(item.PerBuyer)
}

func listedCell(item sale.Item) string {
	if item.Delisted {
		return "no"
	}
	return "yes"
}

const skuColumn = "sku"

var columns = []column{
	{skuColumn, func(i sale.Item) string { return inert(i.SKU) }, nil},
	{"stock", func(i sale.Item) string { return numberCell(i.Spec().Stock) }, unlessEmpty(readStock)},
	{"on_hand", onHandCell, unlessEmpty(into(readCount, func(w *wanted) **int64 { return &w.onHand }))},
	{"per_buyer", perBuyerCell, into(readNumber, func(w *wanted) *int64 { return &w.PerBuyer })},
	{"starts_at", func(i sale.Item) string { return timeCell(i.StartsAt) }, into(readTime, func(w *wanted) *time.Time { return &w.StartsAt })},
	{"ends_at", func(i sale.Item) string { return timeCell(i.EndsAt) }, into(readTime, func(w *wanted) *time.Time { return &w.EndsAt })},
	{"uses", func(i sale.Item) string { return inert(UsesText(i.Uses)) }, into(readUses, func(w *wanted) *[]sale.Line { return &w.Uses })},
	{"listed", listedCell, unlessEmpty(into(readYesOrNo, func(w *wanted) *bool { return &w.listed }))},
	{"held", func(i sale.Item) string { return numberCell(i.Held) }, nil},
	{"sold", func(i sale.Item) string { return numberCell(i.Sold) }, nil},
	{"exported_on_hand", onHandCell, unlessEmpty(into(readCount, func(w *wanted) **int64 { return &w.exportedOnHand }))},
}

func columnNames() []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}

var wordSeparators = strings.NewReplacer("_", "", "-", "", " ", "", "\u00a0", "")

// sameHeading takes "On Hand" for on_hand.
func sameHeading(a, b string) bool {
	return strings.EqualFold(wordSeparators.Replace(strings.TrimSpace(a)), wordSeparators.Replace(strings.TrimSpace(b)))
}

func (c column) set(item *wanted, cell string) error {
	if c.read == nil {
		return nil
	}
	if err := c.read(item, fromInert(strings.TrimSpace(cell))); err != nil {
		return engine.Invalidf("%s %.60q %v", c.name, cell, err)
	}
	return nil
}

// Edit returns an item as a row with these cells, by column, would leave it. A nil cell is an absent column.
func Edit(item sale.ItemSpec, cells map[string]*string) (sale.ItemSpec, error) {
	edited := wanted{ItemSpec: item}
	for _, c := range columns {
		if cell := cells[c.name]; cell != nil {
			if err := c.set(&edited, *cell); err != nil {
				return item, err
			}
		}
	}
	return edited.ItemSpec, edited.Validate()
}

func sameSpec(a, b sale.ItemSpec) bool {
	bySKU := func(uses []sale.Line) []sale.Line {
		return slices.SortedFunc(slices.Values(uses), func(a, b sale.Line) int { return cmp.Compare(a.SKU, b.SKU) })
	}
	sameWindow := a.StartsAt.Equal(b.StartsAt) && a.EndsAt.Equal(b.EndsAt)
	return a.Stock == b.Stock && a.PerBuyer == b.PerBuyer && sameWindow && slices.Equal(bySKU(a.Uses), bySKU(b.Uses))
}
