package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/sale"
)

type saleListCmd struct{}

// listedSale is a sale, or why it cannot be read. One that is halted must not hide the others.
type listedSale struct {
	name    string
	current sale.Sale
	err     error
}

func (*saleListCmd) Run(ctx context.Context, a *app) error {
	listed, err := listSales(ctx, a)
	if err != nil {
		return err
	}
	readable := []wire.Sale{}
	var failures []error
	table := newStreamTable("SALE", "STATE", "DURABILITY", "ITEMS", "STOCK", "AVAILABLE", "HELD", "SOLD")
	for _, l := range listed {
		if l.err != nil {
			failures = append(failures, fmt.Errorf("sale %q: %w", l.name, l.err))
			table.add(l.name, "unavailable")
			continue
		}
		readable = append(readable, wire.SaleOf(l.current))
		total := l.current.Totals
		table.add(l.name, saleState(l.current), string(l.current.Durability),
			numberCell(total.Items), numberCell(total.Stock), numberCell(total.Available), numberCell(total.Held), numberCell(total.Sold))
	}
	err = a.print(readable, func(w io.Writer) {
		if len(listed) == 0 {
			fmt.Fprintln(w, "No sales. Make one with: stockade sale apply FILE")
		} else {
			table.flush(w)
		}
		if a.ledgerFileMissing() {
			fmt.Fprintf(w, "Only %s sales are listed: %s.\n", sale.RedisOnly, noLedgerHere)
		}
	})
	return errors.Join(append(failures, err)...)
}

func listSales(ctx context.Context, a *app) ([]listedSale, error) {
	sales, err := a.allSales(ctx, reading)
	if err != nil {
		return nil, err
	}
	read := sales.Summary
	if a.JSON {
		read = func(ctx context.Context, name string) (sale.Sale, error) { return overview(ctx, sales, name) }
	}
	names, err := sales.List(ctx)
	if err != nil {
		return nil, err
	}
	listed := make([]listedSale, len(names))
	var group errgroup.Group
	group.SetLimit(16)
	for i, name := range names {
		group.Go(func() error {
			current, err := read(ctx, name)
			listed[i] = listedSale{name, current, err}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(listed, func(l listedSale) bool { return errors.Is(l.err, sale.ErrUnknownSale) }), nil
}
