package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/salejson"
	"github.com/stockade-go/stockade/sale"
)

type saleShowCmd struct{ saleTarget }

type ledgerHealthJSON struct {
	Backlog    int64  `json:"backlog"`
	LagMS      int64  `json:"lag_ms"`
	Rebuilds   int64  `json:"rebuilds"`
	Rebuilding bool   `json:"rebuilding"`
	Error      string `json:"error,omitempty"`
}

func (c *saleShowCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a)
	if err != nil {
		return err
	}
	current, err := sales.Get(ctx, c.Sale)
	if err != nil {
		return err
	}
	shown := struct {
		salejson.Sale
		Ledger *ledgerHealthJSON `json:"ledger,omitempty"`
	}{Sale: salejson.From(current)}
	standing := ""
	if current.Durability != sale.RedisOnly {
		health, err := sales.Health(ctx, c.Sale)
		if err != nil {
			return err
		}
		shown.Ledger = &ledgerHealthJSON{Backlog: health.Backlog, LagMS: health.Lag.Milliseconds(), Rebuilds: health.Rebuilds, Rebuilding: health.Rebuilding}
		if health.Err != nil {
			shown.Ledger.Error = health.Err.Error()
		}
		standing = describeHealth(health)
	}
	return a.print(shown, func(w io.Writer) { printSale(w, current, standing) })
}

func describeHealth(health sale.Health) string {
	text := "up to date"
	switch {
	case health.Err != nil:
		text = terminalText(health.Err.Error())
	case health.Rebuilding:
		text = "rebuilding Redis"
	case health.Backlog > 0:
		text = fmt.Sprintf("%s to copy, the oldest %v old", plural(health.Backlog, "event"), health.Lag)
	}
	if health.Rebuilds > 0 {
		text += "; " + plural(health.Rebuilds, "rebuild") + " so far"
	}
	return text
}

func saleState(s sale.Sale) string {
	switch now := time.Now(); {
	case !s.EndsAt.IsZero() && !now.Before(s.EndsAt):
		return "ended"
	case s.Paused:
		return "paused"
	case now.Before(s.StartsAt):
		return "not started"
	case !slices.ContainsFunc(s.Items, func(item sale.Item) bool { return item.Available > 0 }):
		return "sold out"
	}
	return "open"
}

func printSale(w io.Writer, s sale.Sale, ledgerHealth string) {
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(w, "%s\t%s\n", label, value)
		}
	}
	line("Sale", terminalText(s.Name))
	line("State", saleState(s))
	line("Starts", timeText(s.StartsAt))
	line("Ends", timeText(s.EndsAt))
	line("Hold", salejson.From(s).Hold)
	line("Per buyer", limitText(s.PerBuyer))
	line("Durability", string(s.Durability))
	if s.Shards > 1 {
		line("Shards", strconv.Itoa(s.Shards))
	}
	line("Ledger", ledgerHealth)
	fmt.Fprintln(w)
	printItems(w, s.Items)
}

func printItems(w io.Writer, items []sale.Item) {
	headings := []string{"SKU", "STOCK", "AVAILABLE", "HELD", "SOLD", "PER BUYER", "STARTS", "ENDS"}
	if !slices.ContainsFunc(items, func(item sale.Item) bool { return !item.StartsAt.IsZero() || !item.EndsAt.IsZero() }) {
		headings = headings[:len(headings)-2]
	}
	table := newStreamTable(headings...)
	for _, item := range items {
		cells := slices.Concat([]string{item.SKU}, countCells(item),
			[]string{cmp.Or(limitText(item.PerBuyer), "-"), cmp.Or(timeText(item.StartsAt), "-"), cmp.Or(timeText(item.EndsAt), "-")})
		table.add(cells[:len(headings)]...)
	}
	table.flush(w)
}

func countCells(item sale.Item) []string {
	return strings.Fields(fmt.Sprint(item.Stock, item.Available, item.Held, item.Sold))
}

func limitText(limit int64) string {
	if limit == 0 {
		return ""
	}
	return strconv.FormatInt(limit, 10)
}

func timeText(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format(time.RFC3339)
}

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
	readable := []salejson.Sale{}
	var failures []error
	table := newStreamTable("SALE", "STATE", "DURABILITY", "ITEMS", "STOCK", "AVAILABLE", "HELD", "SOLD")
	for _, l := range listed {
		if l.err != nil {
			failures = append(failures, fmt.Errorf("sale %q: %w", l.name, l.err))
			table.add(l.name, "unavailable")
			continue
		}
		readable = append(readable, salejson.From(l.current))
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
