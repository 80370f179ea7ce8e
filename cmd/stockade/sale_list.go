package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/sale"
)

type saleListCmd struct{}

func (*saleListCmd) Run(ctx context.Context, a *app) error {
	sales, err := a.allSales(ctx, reading)
	if err != nil {
		return err
	}
	survey, err := health.ReadAll(ctx, sales)
	if err := cmp.Or(err, survey.Err); err != nil {
		return err
	}
	if a.JSON {
		readOverviews(ctx, sales, survey.Sales)
	}
	readable := []judgedSale{}
	var failures []error
	table := newStreamTable("SALE", "STATE", "DURABILITY", "ITEMS", "STOCK", "AVAILABLE", "HELD", "SOLD", "HEALTH")
	for _, s := range survey.Sales {
		standing := string(s.Status.State)
		if s.Status.Cause != "" {
			standing += " (" + string(s.Status.Cause) + ")"
		}
		if s.Stale { // One that is halted must not hide the others.
			failures = append(failures, whyUnread(s))
			table.add(s.Name, phaseText(s.Phase), string(s.Durability()), "", "", "", "", "", standing)
			continue
		}
		readable = append(readable, judged(*s.Sale, s))
		total := s.Sale.Totals
		table.add(s.Name, phaseText(s.Phase), string(s.Durability()),
			numberCell(total.Items), numberCell(total.Stock), numberCell(total.Available), numberCell(total.Held), numberCell(total.Sold), standing)
	}
	err = a.print(readable, func(w io.Writer) {
		if len(survey.Sales) == 0 {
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

// readOverviews gives each sale its items and limits, as sale show has them.
func readOverviews(ctx context.Context, sales *sale.Sales, listed []health.Sale) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range listed {
		if s := &listed[i]; !s.Stale {
			group.Go(func() error {
				*s.Sale, s.Err = overview(ctx, sales, s.Name)
				s.Stale = s.Err != nil
				return nil
			})
		}
	}
	_ = group.Wait()
}
