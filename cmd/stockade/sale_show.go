package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/cli/salefile"
	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/sale"
)

type saleShowCmd struct{ saleTarget }

func (c *saleShowCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a, reading)
	if err != nil {
		return err
	}
	current, err := overview(ctx, sales, c.Sale)
	if err != nil {
		return err
	}
	shown := struct {
		wire.Sale
		Ledger *wire.Health `json:"ledger,omitempty"`
	}{Sale: wire.SaleOf(current)}
	var standing *sale.Health
	if current.Durability != sale.RedisOnly {
		health, err := sales.Health(ctx, c.Sale)
		if err != nil {
			return err
		}
		shown.Ledger, standing = new(wire.HealthOf(health)), &health
	}
	return a.print(shown, func(w io.Writer) { printSale(w, current, standing) })
}

// smallSale is the most items that an overview reads.
const smallSale = 1000

// overview is Get for a small sale. Of a larger one it reads the first items, and no limits.
func overview(ctx context.Context, sales *sale.Sales, name string) (sale.Sale, error) {
	summary, err := sales.Summary(ctx, name)
	if err != nil {
		return summary, err
	}
	if summary.Totals.Items <= smallSale {
		return sales.Get(ctx, name)
	}
	first, err := sales.Items(ctx, name, sale.ItemQuery{Page: sale.Page{Limit: itemsShown}})
	summary.Items = first.Items
	return summary, err
}

func describeHook(hook sale.HookHealth) string {
	text := hook.Name + ": up to date"
	if hook.Behind > 0 {
		text = fmt.Sprintf("%s: %v behind (%d in the log)", hook.Name, hook.Lag.Round(time.Millisecond), hook.Behind)
	}
	if hook.Event != "" {
		text += "; stuck at event " + hook.Event
	}
	if hook.Failure != "" {
		text += "; last error: " + hook.Failure
	}
	return text
}

func describeLimit(limit sale.Limit) string {
	text := fmt.Sprintf("%s: %d for each %s", limit.Name, limit.Max, cmp.Or(limit.By, "buyer"))
	if limit.Calendar != "" {
		text += fmt.Sprintf(" and %s (%s)", limit.Calendar, cmp.Or(limit.Zone, "UTC"))
	}
	if len(limit.SKUs) > 0 {
		text += ", of " + plural(len(limit.SKUs), "item")
	}
	return text
}

func describeHealth(health sale.Health) string {
	text := "up to date"
	switch {
	case health.Err != nil:
		text = health.Err.Error()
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
	if phase == "open" && isSoldOut(s) {
		return "sold out"
	}
	return strings.ReplaceAll(phase, "_", " ")
}

func isSoldOut(s sale.Sale) bool { return s.Totals.Items > 0 && s.Totals.Available == 0 }

// printField prints a labelled line, unless the value is empty.
func printField(w io.Writer, label, value string) {
	if value != "" {
		fmt.Fprintf(w, "%s\t%s\n", label, terminalText(value))
	}
}

// printSale leaves out the ledger if health is nil.
func printSale(w io.Writer, s sale.Sale, health *sale.Health) {
	line := func(label, value string) { printField(w, label, value) }
	line("Sale", s.Name)
	line("State", saleState(s))
	line("Starts", timeText(s.StartsAt))
	line("Ends", timeText(s.EndsAt))
	line("Hold", salefile.DurationText(s.Hold))
	line("Max hold", salefile.DurationText(s.MaxHold))
	line("Per buyer", unlessZero(s.PerBuyer))
	for _, limit := range s.Limits {
		line("Limit", describeLimit(limit))
	}
	line("Durability", string(s.Durability))
	line("Retain", salefile.DurationText(s.Retain))
	if s.Shards > 1 {
		line("Shards", strconv.Itoa(s.Shards))
	}
	line("Open holds", unlessZero(s.Totals.Holds))
	if health != nil {
		line("Ledger", describeHealth(*health))
		for _, hook := range health.Hooks {
			line("Hook", describeHook(hook))
		}
	}
	fmt.Fprintln(w)
	printFirstItems(w, s.Items, s.Totals)
}

func unlessZero(number int64) string {
	if number == 0 {
		return ""
	}
	return strconv.FormatInt(number, 10)
}

func timeText(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format(time.RFC3339)
}
