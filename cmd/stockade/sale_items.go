package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/stockade-go/stockade/internal/cli/salecsv"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale"
)

// itemsShown is how many items stand for a sale that is too large to print.
const itemsShown = 20

type saleItemsCmd struct {
	saleTarget
	SKUs       []string `arg:"" optional:"" name:"sku" help:"The items. Default: all that are listed."`
	StartsWith string   `placeholder:"TEXT" help:"Only items whose SKU has this prefix."`
	Delisted   bool     `help:"Include delisted items."`
}

func (c *saleItemsCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a, reading)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(os.Stdout, 64<<10) // It keeps the first error.
	table, encoder := newItemTable(itemColumns), jsonLines(out)
	unknown := slices.Clone(c.SKUs)
	for page, err := range salecsv.Pages(ctx, sales, c.Sale, sale.ItemQuery{SKUs: c.SKUs, Prefix: c.StartsWith, Delisted: c.Delisted}) {
		if err != nil {
			return err
		}
		if a.JSON {
			for _, item := range page {
				_ = encoder.Encode(item)
			}
		} else {
			table.print(out, page)
		}
		if err := out.Flush(); err != nil {
			return err
		}
		unknown = slices.DeleteFunc(unknown, func(sku string) bool {
			return slices.ContainsFunc(page, func(item sale.Item) bool { return item.SKU == sku })
		})
	}
	if len(unknown) > 0 {
		return fmt.Errorf("%w %q", sale.ErrUnknownItem, unknown[0])
	}
	return nil
}

type saleSetItemCmd struct {
	saleTarget
	SKU      string  `arg:"" name:"sku" help:"The item."`
	Stock    *string `placeholder:"N" help:"The declared stock, to which restocks and counts are added. A new item needs it."`
	PerBuyer *string `placeholder:"N" help:"The most units for one buyer; 0 for no limit."`
	StartsAt *string `placeholder:"TIME" help:"When the item goes on sale; empty for no start."`
	EndsAt   *string `placeholder:"TIME" help:"When it goes off sale; empty for no end."`
	Uses     *string `placeholder:"SKU:N|..." help:"The items that each unit also takes; empty for none."`
}

func (*saleSetItemCmd) Help() string {
	return "What the flags leave out stays as it is. A delisted item comes back."
}

func (c *saleSetItemCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a, writing)
	if err != nil {
		return err
	}
	item, err := sales.Item(ctx, c.Sale, c.SKU)
	if isNew := errors.Is(err, sale.ErrUnknownItem); isNew && c.Stock == nil {
		return engine.Invalidf("the sale has no item %q; give --stock to add it", c.SKU)
	} else if err != nil && !isNew {
		return err
	}
	item.SKU = c.SKU
	spec, err := salecsv.Edit(item.Spec(), map[string]*string{
		"stock": c.Stock, "per_buyer": c.PerBuyer, "starts_at": c.StartsAt, "ends_at": c.EndsAt, "uses": c.Uses,
	})
	if err != nil {
		return err
	}
	if err := sales.SetItems(ctx, c.Sale, []sale.ItemSpec{spec}); err != nil {
		return err
	}
	if item, err = sales.Item(ctx, c.Sale, c.SKU); err != nil {
		return err
	}
	return a.print(item, func(w io.Writer) { printItems(w, []sale.Item{item}) })
}

type saleDelistCmd struct {
	saleTarget
	SKUs []string `arg:"" name:"sku" help:"The items."`
}

func (c *saleDelistCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a, writing)
	if err != nil {
		return err
	}
	if err := sales.Delist(ctx, c.Sale, c.SKUs); err != nil {
		return err
	}
	return a.print(struct {
		Sale     string   `json:"sale"`
		Delisted []string `json:"delisted"`
	}{c.Sale, c.SKUs}, func(w io.Writer) { fmt.Fprintf(w, "Delisted %s.\n", plural(len(c.SKUs), "item")) })
}

type itemColumn struct {
	heading string
	cell    func(sale.Item) string
	// rare columns are left out of a table in which they would be empty.
	rare bool
}

var itemColumns = []itemColumn{
	{heading: "SKU", cell: func(i sale.Item) string { return i.SKU }},
	{heading: "STOCK", cell: func(i sale.Item) string { return numberCell(i.Stock) }},
	{heading: "AVAILABLE", cell: func(i sale.Item) string { return numberCell(i.Available) }},
	{heading: "HELD", cell: func(i sale.Item) string { return numberCell(i.Held) }},
	{heading: "SOLD", cell: func(i sale.Item) string { return numberCell(i.Sold) }},
	{heading: "SHORT", cell: func(i sale.Item) string { return unlessZero(i.Short) }, rare: true},
	{heading: "PER BUYER", cell: func(i sale.Item) string { return unlessZero(i.PerBuyer) }},
	{heading: "STARTS", cell: func(i sale.Item) string { return timeText(i.StartsAt) }, rare: true},
	{heading: "ENDS", cell: func(i sale.Item) string { return timeText(i.EndsAt) }, rare: true},
	{heading: "USES", cell: func(i sale.Item) string { return salecsv.UsesText(i.Uses) }, rare: true},
	{heading: "DELISTED", cell: func(i sale.Item) string { return map[bool]string{true: "yes"}[i.Delisted] }, rare: true},
}

type itemTable struct {
	*streamTable
	columns []itemColumn
}

func newItemTable(columns []itemColumn) itemTable {
	headings := make([]string, len(columns))
	for i, column := range columns {
		headings[i] = column.heading
	}
	return itemTable{newStreamTable(headings...), columns}
}

func (t itemTable) print(w io.Writer, items []sale.Item) {
	for _, item := range items {
		cells := make([]string, len(t.columns))
		for i, column := range t.columns {
			cells[i] = cmp.Or(column.cell(item), "-")
		}
		t.add(cells...)
	}
	t.flush(w)
}

func printItems(w io.Writer, items []sale.Item) {
	newItemTable(slices.DeleteFunc(slices.Clone(itemColumns), func(column itemColumn) bool {
		return column.rare && !slices.ContainsFunc(items, func(item sale.Item) bool { return column.cell(item) != "" })
	})).print(w, items)
}

// printFirstItems prints all the items of a small sale, and the first and the totals of a large one.
func printFirstItems(w io.Writer, items []sale.Item, totals sale.Totals) {
	if totals.Items <= smallSale {
		printItems(w, items)
		return
	}
	printItems(w, items[:min(len(items), itemsShown)])
	fmt.Fprintf(w, "... of %s in all: stock %d, available %d, held %d, sold %d.\n",
		plural(totals.Items, "item"), totals.Stock, totals.Available, totals.Held, totals.Sold)
	fmt.Fprintln(w, "stockade sale items prints the items, and stockade sale spec the limits.")
}

func numberCell(number int64) string { return strconv.FormatInt(number, 10) }
