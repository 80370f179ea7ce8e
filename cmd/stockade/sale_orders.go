package main

import (
	"bufio"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/sale"
)

type saleOrdersCmd struct {
	saleTarget
	CSV       bool         `help:"Print CSV, with a row for each line of an order."`
	BOM       bool         `help:"Start the CSV with a byte order mark, which Excel needs to read UTF-8."`
	State     []sale.State `enum:"held,sold,cancelled,expired,refund_due,refunded" placeholder:"STATE" help:"Only orders in these states: ${enum}."`
	FromRedis bool         `help:"Read Redis rather than the ledger. This works in a halted sale too."`
}

const ordersPerPage = 2000

func (c *saleOrdersCmd) Run(ctx context.Context, a *app) error {
	switch {
	case c.CSV && a.JSON:
		return engine.Invalidf("choose --csv or --json, not both")
	case c.BOM && !c.CSV:
		return engine.Invalidf("--bom needs --csv")
	}
	sales, err := c.open(ctx, a)
	if err != nil {
		return err
	}
	read := sales.Orders
	if c.FromRedis {
		read = sales.ScanOrders
	}
	// The formats leave errors to out, which keeps the first.
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	write := ordersAsTable(out)
	if a.JSON {
		write = ordersAsJSON(out)
	} else if c.CSV {
		write = ordersAsCSV(out, c.BOM)
	}
	var bar progress
	if !isTerminal(os.Stdout) {
		bar = startProgress("Reading orders", unknownTotal)
		defer bar.end()
	}
	for page, count := (sale.Page{Limit: ordersPerPage}), int64(0); ; {
		result, err := read(ctx, c.Sale, page)
		if err != nil {
			return err
		}
		count += int64(len(result.Orders))
		bar.set(count)
		write(slices.DeleteFunc(result.Orders, func(o sale.Order) bool { return len(c.State) > 0 && !slices.Contains(c.State, o.State) }))
		if err := out.Flush(); err != nil || result.Next == "" {
			return err
		}
		page.Cursor = result.Next
	}
}

func ordersAsTable(w io.Writer) func([]sale.Order) {
	table := newStreamTable("CREATED", "STATE", "BUYER", "ID", "LINES")
	return func(orders []sale.Order) {
		for _, o := range orders {
			lines := make([]string, len(o.Lines))
			for i, line := range o.Lines {
				lines[i] = fmt.Sprintf("%d x %s", line.Quantity, line.SKU)
				if refunded := refundedUnits(o, line.SKU); refunded > 0 {
					lines[i] += fmt.Sprintf(" (%d refunded)", refunded)
				}
			}
			table.add(timeText(o.CreatedAt), string(o.State), o.Buyer, o.ID, strings.Join(lines, ", "))
		}
		table.flush(w)
	}
}

func refundedUnits(o sale.Order, sku string) int64 {
	if o.Refunded != nil {
		for _, line := range o.Refunded.Lines {
			if line.SKU == sku {
				return line.Quantity
			}
		}
	}
	return 0
}

func ordersAsJSON(w io.Writer) func([]sale.Order) {
	encoder := jsonLines(w)
	return func(orders []sale.Order) {
		for _, o := range orders {
			_ = encoder.Encode(struct {
				sale.Order
				Replayed bool `json:"replayed,omitempty"` // it describes a call, and not an order
			}{Order: o})
		}
	}
}

func ordersAsCSV(w io.Writer, withBOM bool) func([]sale.Order) {
	if withBOM {
		fmt.Fprint(w, "\uFEFF")
	}
	rows := csv.NewWriter(w)
	heading := []string{"buyer", "id", "state", "created_at", "expires_at", "sku", "quantity", "refunded", "debits", "credits"}
	return func(orders []sale.Order) {
		if heading != nil { // only once the sale has proved readable
			_ = rows.Write(heading)
			heading = nil
		}
		for _, o := range orders {
			debits, credits := amountsCell(o.Debits), amountsCell(o.Credits)
			if len(o.Lines) == 0 {
				o.Lines = []sale.Line{{}}
			}
			for _, line := range o.Lines {
				_ = rows.Write([]string{
					inertCell(o.Buyer), inertCell(o.ID), string(o.State), timeCell(o.CreatedAt), timeCell(o.ExpiresAt), inertCell(line.SKU),
					strconv.FormatInt(line.Quantity, 10), strconv.FormatInt(refundedUnits(o, line.SKU), 10), debits, credits,
				})
				debits, credits = "", "" // they belong to the order, and must not count twice
			}
		}
		rows.Flush()
	}
}

func timeCell(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Format("2006-01-02T15:04:05.000Z07:00")
}

func amountsCell(amounts []sale.Amount) string {
	parts := make([]string, len(amounts))
	for i, amount := range amounts {
		parts[i] = fmt.Sprintf("%s:%d", amount.Balance, amount.Amount)
	}
	return inertCell(strings.Join(parts, " "))
}

const formulaSigns = "=+@＝＋－＠-"

// In many locales a spreadsheet starts a new cell at a semicolon.
var formulaStart = regexp.MustCompile(`(^|;)([\pZ"]*[` + formulaSigns + `])`)

// inertCell puts an apostrophe before what a spreadsheet would run as a formula.
func inertCell(text string) string {
	if !strings.ContainsAny(text, formulaSigns) {
		return text
	}
	return formulaStart.ReplaceAllString(text, "$1'$2")
}
