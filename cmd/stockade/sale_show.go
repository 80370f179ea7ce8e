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
	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/sale"
)

type saleShowCmd struct{ saleTarget }

func (c *saleShowCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a, reading)
	if err != nil {
		return err
	}
	standing, err := health.ReadSale(ctx, sales, c.Sale)
	if err != nil {
		return err
	}
	if standing.Stale {
		return whyUnread(standing)
	}
	current, err := overview(ctx, sales, c.Sale)
	if err != nil {
		return err
	}
	shown := struct {
		judgedSale
		Ledger *wire.Health `json:"ledger,omitempty"`
	}{judgedSale: judged(current, standing)}
	if current.Durability != sale.RedisOnly {
		shown.Ledger = new(wire.HealthOf(*standing.Health))
	}
	return a.print(shown, func(w io.Writer) { printSale(w, current, standing) })
}

// judgedSale is a sale with the state that the metrics and the console show.
type judgedSale struct {
	wire.Sale
	Phase  health.Phase  `json:"phase"`
	Status health.Status `json:"status"`
}

func judged(current sale.Sale, standing health.Sale) judgedSale {
	return judgedSale{Sale: wire.SaleOf(current), Phase: standing.Phase, Status: standing.Status}
}

// whyUnread is the error for a sale whose figures could not be read.
func whyUnread(s health.Sale) error {
	return fmt.Errorf("sale %q is %s (%s): %w", s.Name, s.Status.State, s.Status.Cause, s.Err)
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

// describeLedger leaves trouble to the line about health.
func describeLedger(h sale.Health) string {
	text := "up to date"
	switch {
	case h.Rebuilding:
		text = "rebuilding Redis"
	case h.Backlog > 0:
		text = fmt.Sprintf("%s to copy, the oldest %v old", plural(h.Backlog, "event"), h.Lag)
	}
	if h.Rebuilds > 0 {
		text += "; " + plural(h.Rebuilds, "rebuild") + " so far"
	}
	return text
}

func phaseText(phase health.Phase) string { return strings.ReplaceAll(string(phase), "_", " ") }

// printField prints a labelled line, unless the value is empty.
func printField(w io.Writer, label, value string) {
	if value != "" {
		fmt.Fprintf(w, "%s\t%s\n", label, terminalText(value))
	}
}

// printSale leaves out what standing lacks.
func printSale(w io.Writer, s sale.Sale, standing health.Sale) {
	line := func(label, value string) { printField(w, label, value) }
	line("Sale", s.Name)
	line("State", phaseText(standing.Phase))
	if standing.Status.State != "" {
		line("Health", standing.Status.String())
	}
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
	if standing.Health != nil && s.Durability != sale.RedisOnly {
		line("Ledger", describeLedger(*standing.Health))
		for _, hook := range standing.Health.Hooks {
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
