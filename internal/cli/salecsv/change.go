package salecsv

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/cli/salefile"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale"
)

// unfinishedEnd ends the window of an item that an import has had to list before it is ready: one that awaits its
// count, or that an earlier row uses. Nobody can order it, and if the import is cut short the next takes it for new.
var unfinishedEnd = time.UnixMilli(1).UTC()

func unfinished(sku string, stock int64) sale.ItemSpec {
	return sale.ItemSpec{SKU: sku, Stock: stock, EndsAt: unfinishedEnd}
}

// change is what one row does to the sale.
type change struct {
	wanted
	was   sale.Item
	isNew bool
}

func (c change) redefines() bool { return c.isNew || !sameSpec(c.ItemSpec, c.was.Spec()) }
func (c change) sets() bool      { return c.redefines() || c.listed && c.was.Delisted }
func (c change) delists() bool   { return !c.listed && (c.isNew || !c.was.Delisted) }

// counts is false for an on_hand that is as it was exported. That is old by now, and would bring back what has been sold since.
func (c change) counts() bool {
	return c.onHand != nil && (c.exportedOnHand == nil || *c.onHand != *c.exportedOnHand)
}

// awaitsCount reports whether a new item must stay off sale until it is counted: its stock is
// more than is on hand, or the count is one that a second import would pass over.
func (c change) awaitsCount() bool {
	if !c.isNew || c.onHand == nil {
		return false
	}
	return *c.onHand < c.Stock || *c.onHand > c.Stock && !c.counts()
}

// currentItems returns what the sale has of some SKUs.
func currentItems(ctx context.Context, sales *sale.Sales, name string, skus []string) (map[string]sale.Item, error) {
	items := make(map[string]sale.Item, len(skus))
	for some := range slices.Chunk(skus, chunkSize) {
		page, err := sales.Items(ctx, name, sale.ItemQuery{SKUs: some})
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			items[item.SKU] = item
		}
	}
	return items, nil
}

// eachChange visits what each row of a chunk would do, or what is wrong with it.
func (p *Plan) eachChange(ctx context.Context, chunk []row, visit func(row, change, error)) error {
	skus, mistakes := make([]string, 0, len(chunk)), make([]error, len(chunk))
	for i, r := range chunk {
		if mistakes[i] = p.file.checkShape(r); mistakes[i] == nil {
			skus = append(skus, r.sku)
		}
	}
	current, err := currentItems(ctx, p.sales, p.sale, skus)
	if err != nil {
		return err
	}
	for i, r := range chunk {
		var c change
		if mistakes[i] == nil {
			c, mistakes[i] = p.file.changeOf(r, current[r.sku])
		}
		visit(r, c, mistakes[i])
	}
	return nil
}

// checkShape finds what is wrong with a row whatever the sale has.
func (f *File) checkShape(r row) error {
	for i := range max(len(r.cells), len(f.columns)) {
		hasHeading := i < len(f.columns) && f.columns[i].name != ""
		if hasHeading && i >= len(r.cells) {
			return engine.Invalidf("the row ends before the column %.60q", f.columns[i].name)
		} else if !hasHeading && i < len(r.cells) && !isBlank(r.cells[i]) {
			return engine.Invalidf("the cell %.60q has no heading; put a value that has %q in quotes", r.cells[i], f.delimiter)
		}
	}
	if _, err := salefile.SKU(r.sku); err != nil {
		return engine.Invalidf("sku %.60q %v", r.sku, err)
	}
	return sale.ItemSpec{SKU: r.sku}.Validate()
}

// changeOf lays a row over an item, which is zero if the sale does not have it.
func (f *File) changeOf(r row, was sale.Item) (change, error) {
	c := change{was: was, isNew: was.SKU == "" || was.EndsAt.Equal(unfinishedEnd)}
	if c.isNew {
		c.was = sale.Item{SKU: r.sku}
	}
	c.ItemSpec, c.listed = c.was.Spec(), !c.was.Delisted
	for i, column := range f.columns[:min(len(f.columns), len(r.cells))] {
		if err := column.set(&c.wanted, r.cells[i]); err != nil {
			return c, err
		}
	}
	if err := c.Validate(); err != nil {
		return c, err
	}
	return c, c.checkAgainstSale()
}

var (
	roundedByASpreadsheet = regexp.MustCompile(`^\d[.,]\d+E\+\d+$`)
	totalLabels           = []string{"total", "totals", "total:", "grand total", "sum", "合计", "总计"}
)

func (c change) checkAgainstSale() error {
	switch lowered := c.was.Spec().Stock - c.Stock; {
	case c.isNew && !c.hasStock && c.onHand == nil:
		return engine.Invalidf("the sale has no item %q; give it a stock or an on_hand to add it", c.SKU)
	case c.isNew && roundedByASpreadsheet.MatchString(c.SKU):
		return engine.Invalidf("sku %q is a number that a spreadsheet has rounded; format the column as text, and fill it in again", c.SKU)
	case c.isNew && slices.Contains(totalLabels, strings.ToLower(c.SKU)):
		return engine.Invalidf("the row %q looks like a total; remove it, or if it is an item add it with stockade sale set-item", c.SKU)
	case c.was.Delisted && !c.listed && c.redefines():
		return engine.Invalidf("%q is delisted, so only its count can change; set listed to yes to bring it back", c.SKU)
	case lowered > c.was.Available:
		return engine.Invalidf("the stock of %q would be less than is held and sold; it can go down by %d at most", c.SKU, c.was.Available)
	}
	return nil
}
