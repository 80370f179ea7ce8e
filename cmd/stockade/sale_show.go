package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/wire"
	"github.com/stockade-go/stockade/sale"
)

type saleShowCmd struct{ saleTarget }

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
		wire.Sale
		Ledger *wire.Health `json:"ledger,omitempty"`
	}{Sale: wire.SaleOf(current)}
	standing := ""
	if current.Durability != sale.RedisOnly {
		health, err := sales.Health(ctx, c.Sale)
		if err != nil {
			return err
		}
		shown.Ledger, standing = new(wire.HealthOf(health)), describeHealth(health)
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
	phase := wire.Phase(&s, time.Now())
	if phase == "open" && !slices.ContainsFunc(s.Items, func(item sale.Item) bool { return item.Available > 0 }) {
		return "sold out"
	}
	return strings.ReplaceAll(phase, "_", " ")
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
	line("Hold", wire.SaleOf(s).Hold)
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
