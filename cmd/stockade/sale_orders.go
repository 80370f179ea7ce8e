package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/salecsv"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale"
)

type saleOrdersCmd struct {
	saleTarget
	CSV       bool         `help:"Print CSV, with a row for each line of an order."`
	BOM       bool         `help:"Start the CSV with a byte order mark, which Excel needs to read UTF-8."`
	State     []sale.State `enum:"held,sold,cancelled,expired,refund_due,refunded,repaid" placeholder:"STATE" help:"Only orders in these states: ${enum}."`
	Buyer     *string      `placeholder:"BUYER" help:"Only this buyer's orders."`
	FromRedis bool         `help:"Read Redis rather than the ledger. This works in a halted sale, and without its ledger."`
}

const ordersPerPage = 2000

func (c *saleOrdersCmd) Run(ctx context.Context, a *app) error {
	switch {
	case c.CSV && a.JSON:
		return engine.Invalidf("choose --csv or --json, not both")
	case c.BOM && !c.CSV:
		return engine.Invalidf("--bom needs --csv")
	case c.Buyer != nil && *c.Buyer == "":
		return engine.Invalidf("--buyer is empty")
	}
	sales, err := c.source(ctx, a)
	if err != nil {
		return err
	}
	// The formats leave errors to out, which keeps the first.
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	write := ordersAsTable(out)
	if a.JSON {
		write = ordersAsJSON(out)
	} else if c.CSV {
		write = salecsv.OrderWriter(out, c.BOM)
	}
	var bar progress
	if !isTerminal(os.Stdout) {
		bar = startProgress("Reading orders", unknownTotal)
		defer bar.end()
	}
	var count int64
	for _, query := range c.queries() {
		for more := true; more; more = query.Cursor != "" {
			page, err := c.read(ctx, sales, query)
			if err != nil {
				return err
			}
			count += int64(len(page.Orders))
			bar.set(count)
			write(slices.DeleteFunc(page.Orders, c.leavesOut))
			if err := out.Flush(); err != nil {
				return err
			}
			query.Cursor = page.Next
		}
	}
	return nil
}

// source opens no ledger for --from-redis, which must work when that is lost or wrong.
func (c *saleOrdersCmd) source(ctx context.Context, a *app) (*sale.Sales, error) {
	if !c.FromRedis {
		return c.open(ctx, a, reading)
	}
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return nil, err
	}
	return newSales(client, nil, sale.Config{Passive: true})
}

// queries has one query for each state, since that is what the ledger has an index of.
func (c *saleOrdersCmd) queries() (queries []sale.OrderQuery) {
	states := slices.Compact(slices.Sorted(slices.Values(c.State)))
	if len(states) == 0 || c.FromRedis {
		states = []sale.State{""}
	}
	for _, state := range states {
		query := sale.OrderQuery{State: state, Page: sale.Page{Limit: ordersPerPage}}
		if c.Buyer != nil {
			query.Buyer = *c.Buyer
		}
		queries = append(queries, query)
	}
	return queries
}

func (c *saleOrdersCmd) read(ctx context.Context, sales *sale.Sales, query sale.OrderQuery) (sale.OrderPage, error) {
	if c.FromRedis {
		return sales.ScanOrders(ctx, c.Sale, query.Page)
	}
	return sales.FindOrders(ctx, c.Sale, query)
}

// leavesOut is for a scan of Redis, which returns every order.
func (c *saleOrdersCmd) leavesOut(o sale.Order) bool {
	return len(c.State) > 0 && !slices.Contains(c.State, o.State) || c.Buyer != nil && o.Buyer != *c.Buyer
}

func ordersAsTable(w io.Writer) func([]sale.Order) {
	table := newStreamTable("CREATED", "STATE", "BUYER", "ID", "LINES", "PAYMENT", "META")
	return func(orders []sale.Order) {
		for _, o := range orders {
			table.add(timeText(o.CreatedAt), string(o.State), o.Buyer, o.ID, orderLinesText(o), o.PaymentID, string(o.Meta))
		}
		table.flush(w)
	}
}

func orderLinesText(o sale.Order) string {
	lines := make([]string, len(o.Lines))
	for i, line := range o.Lines {
		lines[i] = fmt.Sprintf("%d x %s", line.Quantity, line.SKU)
		if refunded := salecsv.RefundedUnits(o, line.SKU); refunded > 0 {
			lines[i] += fmt.Sprintf(" (%d refunded)", refunded)
		}
	}
	return strings.Join(lines, ", ")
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
