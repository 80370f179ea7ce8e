package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/cli/salecsv"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/yamlfile"
	"github.com/stockade-go/stockade/sale"
)

// orderTarget is the order that a command is about.
type orderTarget struct {
	saleTarget
	Buyer string `arg:"" help:"The order's buyer."`
	ID    string `arg:"" help:"The order's id."`
}

// show makes a call on the order, and prints the order that it returns.
func (t orderTarget) show(ctx context.Context, a *app, use access, call func(*sale.Sales) (sale.Order, error)) error {
	sales, err := t.open(ctx, a, use)
	if err != nil {
		return err
	}
	order, err := call(sales)
	if err != nil {
		return err
	}
	return a.print(order, func(w io.Writer) { printOrder(w, order) })
}

func printOrder(w io.Writer, o sale.Order) {
	printField(w, "Buyer", o.Buyer)
	printField(w, "Order", o.ID)
	printField(w, "State", string(o.State))
	printField(w, "Revision", numberCell(o.Revision))
	printField(w, "Created", timeText(o.CreatedAt))
	if o.State == sale.Held || o.State == sale.Expired {
		printField(w, "Expires", timeText(o.ExpiresAt))
	}
	printField(w, "Lines", orderLinesText(o))
	printField(w, "Debits", salecsv.AmountsText(o.Debits))
	printField(w, "Credits", salecsv.AmountsText(o.Credits))
	if o.Refunded != nil {
		printField(w, "Debits refunded", salecsv.AmountsText(o.Refunded.Debits))
		printField(w, "Credits refunded", salecsv.AmountsText(o.Refunded.Credits))
	}
	printField(w, "Payment", o.PaymentID)
	printField(w, "Meta", string(o.Meta))
	if o.Replayed {
		fmt.Fprintln(w, "\nThis had already been done.")
	}
}

type (
	saleLookupCmd     struct{ orderTarget }
	saleMarkRepaidCmd struct{ orderTarget }
)

func (c *saleLookupCmd) Run(ctx context.Context, a *app) error {
	return c.show(ctx, a, reading, func(s *sale.Sales) (sale.Order, error) { return s.Lookup(ctx, c.Sale, c.Buyer, c.ID) })
}

func (c *saleMarkRepaidCmd) Run(ctx context.Context, a *app) error {
	return c.show(ctx, a, writing, func(s *sale.Sales) (sale.Order, error) { return s.MarkRepaid(ctx, c.Sale, c.Buyer, c.ID) })
}

type saleCancelCmd struct {
	orderTarget
	Block bool `help:"If there is no such order, block its id, so that it can never be placed."`
}

func (c *saleCancelCmd) Run(ctx context.Context, a *app) error {
	return c.show(ctx, a, writing, func(s *sale.Sales) (sale.Order, error) {
		if !c.Block { // A mistyped id would otherwise look like a success.
			if order, err := s.Lookup(ctx, c.Sale, c.Buyer, c.ID); err != nil {
				return order, err
			}
		}
		return s.Cancel(ctx, c.Sale, c.Buyer, c.ID)
	})
}

type saleConfirmCmd struct {
	orderTarget
	PaymentID string `placeholder:"TEXT" help:"The payment's id, which tells a second payment from a repeat."`
}

func (c *saleConfirmCmd) Run(ctx context.Context, a *app) error {
	return c.show(ctx, a, writing, func(s *sale.Sales) (sale.Order, error) {
		return s.ConfirmPayment(ctx, c.Sale, sale.Payment{Buyer: c.Buyer, ID: c.ID, PaymentID: c.PaymentID})
	})
}

type saleExtendCmd struct {
	orderTarget
	Hold time.Duration `arg:"" help:"The whole hold, from the order's creation, such as 45m."`
}

func (c *saleExtendCmd) Run(ctx context.Context, a *app) error {
	return c.show(ctx, a, writing, func(s *sale.Sales) (sale.Order, error) { return s.Extend(ctx, c.Sale, c.Buyer, c.ID, c.Hold) })
}

// namedNumber is a flag's value such as phone:2.
type namedNumber struct {
	name   string
	number int64
}

func (n *namedNumber) UnmarshalText(text []byte) (err error) {
	colon := strings.LastIndexByte(string(text), ':')
	if colon < 0 {
		return fmt.Errorf("%q must be a name, a colon and a number, such as phone:2", text)
	}
	n.name = string(text[:colon])
	if n.number, err = yamlfile.WholeNumber(string(text[colon+1:])); err != nil {
		return fmt.Errorf("%q %w", text[colon+1:], err)
	}
	return nil
}

// orderParts are the lines and amounts of an amendment or a refund.
type orderParts struct {
	Line   []namedNumber `sep:"none" placeholder:"SKU:N" help:"Units of an item. Repeat the flag for more."`
	Debit  []namedNumber `sep:"none" placeholder:"BALANCE:N" help:"An amount that the order takes from a balance."`
	Credit []namedNumber `sep:"none" placeholder:"BALANCE:N" help:"An amount that the order gives to a balance."`
}

func (p orderParts) isEmpty() bool { return len(p.Line)+len(p.Debit)+len(p.Credit) == 0 }

func (p orderParts) lines() (lines []sale.Line) {
	for _, n := range p.Line {
		lines = append(lines, sale.Line{SKU: n.name, Quantity: n.number})
	}
	return lines
}

func amounts(flags []namedNumber) (amounts []sale.Amount) {
	for _, n := range flags {
		amounts = append(amounts, sale.Amount{Balance: n.name, Amount: n.number})
	}
	return amounts
}

type saleAmendCmd struct {
	orderTarget
	orderParts
	Revision int64 `required:"" placeholder:"N" help:"The order's revision, as sale lookup shows it."`
}

func (*saleAmendCmd) Help() string {
	return "Give all that the order is to have: a line, debit or credit that is left out is removed."
}

func (c *saleAmendCmd) Run(ctx context.Context, a *app) error {
	return c.show(ctx, a, writing, func(s *sale.Sales) (sale.Order, error) {
		return s.Amend(ctx, c.Sale, sale.Amendment{
			Buyer: c.Buyer, ID: c.ID, Revision: c.Revision, Lines: c.lines(), Debits: amounts(c.Debit), Credits: amounts(c.Credit),
		})
	})
}

type saleRefundCmd struct {
	orderTarget
	orderParts
	All      bool    `help:"Refund all that remains."`
	Restock  bool    `help:"Put the units back on sale."`
	RefundID *string `placeholder:"TEXT" help:"Makes the refund safe to repeat. Default: a new one."`
}

func (c *saleRefundCmd) Run(ctx context.Context, a *app) error {
	if c.All != c.isEmpty() {
		return engine.Invalidf("give either --all, or the part to refund with --line, --debit and --credit")
	}
	refund := sale.Refund{
		Buyer: c.Buyer, ID: c.ID, RefundID: idOrNew(c.RefundID, "refund"), Restock: c.Restock,
		All: c.All, Lines: c.lines(), Debits: amounts(c.Debit), Credits: amounts(c.Credit),
	}
	err := c.show(ctx, a, writing, func(s *sale.Sales) (sale.Order, error) { return s.Refund(ctx, c.Sale, refund) })
	return repeatWith("--refund-id", refund.RefundID, err)
}
