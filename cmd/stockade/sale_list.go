package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/wire"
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
		var total sale.Item
		for _, item := range l.current.Items {
			total.Stock += item.Stock
			total.Available += item.Available
			total.Held += item.Held
			total.Sold += item.Sold
		}
		table.add(append([]string{l.name, saleState(l.current), string(l.current.Durability), strconv.Itoa(len(l.current.Items))}, countCells(total)...)...)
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
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return nil, err
	}
	sales, err := a.passiveSales(ctx, client)
	if err != nil {
		return nil, err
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
			current, err := sales.Get(ctx, name)
			listed[i] = listedSale{name, current, err}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(listed, func(l listedSale) bool { return errors.Is(l.err, sale.ErrUnknownSale) }), nil
}
