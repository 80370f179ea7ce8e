package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/sale"
)

type (
	salePauseCmd  struct{ saleTarget }
	saleResumeCmd struct{ saleTarget }
)

func (c *salePauseCmd) Run(ctx context.Context, a *app) error  { return c.setPaused(ctx, a, true) }
func (c *saleResumeCmd) Run(ctx context.Context, a *app) error { return c.setPaused(ctx, a, false) }

func (t saleTarget) setPaused(ctx context.Context, a *app, paused bool) error {
	sales, err := t.open(ctx, a)
	if err != nil {
		return err
	}
	change, done := sales.Resume, "Resumed"
	if paused {
		change, done = sales.Pause, "Paused"
	}
	if err := change(ctx, t.Sale); err != nil {
		return err
	}
	return a.print(struct {
		Sale   string `json:"sale"`
		Paused bool   `json:"paused"`
	}{t.Sale, paused}, func(w io.Writer) { fmt.Fprintf(w, "%s %q.\n", done, t.Sale) })
}

type saleRestockCmd struct {
	saleTarget
	SKU      string  `arg:"" name:"sku" help:"The item."`
	Quantity int64   `arg:"" help:"How many units to add, or with --remove to take away."`
	Remove   bool    `help:"Take available units off sale."`
	ID       *string `placeholder:"TEXT" help:"Makes the restock safe to repeat. Default: a new one, which is printed."`
}

func (c *saleRestockCmd) Run(ctx context.Context, a *app) error {
	restock := sale.Restock{ID: "restock-" + strings.ToLower(rand.Text()[:16]), SKU: c.SKU, Quantity: c.Quantity}
	if c.ID != nil {
		restock.ID = *c.ID
	}
	if c.Remove {
		if c.Quantity < 0 {
			return engine.Invalidf("with --remove the quantity must be positive")
		}
		restock.Quantity = -restock.Quantity
	}
	sales, err := c.open(ctx, a)
	if err != nil {
		return err
	}
	result, err := sales.Restock(ctx, c.Sale, restock)
	if errors.Is(err, stockade.ErrOutcomeUnknown) {
		return fmt.Errorf("%w; to settle it, repeat the command with --id %s", err, terminalText(restock.ID))
	} else if err != nil {
		return err
	}
	return a.print(struct {
		sale.Restock
		sale.Restocked
	}{restock, result}, func(w io.Writer) {
		done := fmt.Sprintf("%+d", restock.Quantity)
		if result.Replayed {
			done += " was already applied"
		}
		fmt.Fprintf(w, "The stock of %q is %d (%s, id %s).\n", c.SKU, result.Stock, done, terminalText(restock.ID))
	})
}

type saleDeleteCmd struct {
	saleTarget
	Force bool `help:"Delete even what the ledger lacks, or a sale whose ledger is gone."`
	Yes   bool `short:"y" help:"Do not ask."`
}

func (c *saleDeleteCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a)
	if err == nil {
		_, err = sales.Health(ctx, c.Sale)
	}
	foreign := c.Force && errors.Is(err, sale.ErrWrongLedger)
	if err != nil && !foreign {
		return err
	}
	if !c.Yes && !confirm(ctx, fmt.Sprintf("Delete sale %q, with its stock, orders and balances? Only rows that are in a ledger stay.", c.Sale)) {
		return fmt.Errorf("%w: nothing was deleted; answer y, or pass --yes", stockade.ErrRefused)
	}
	err = sales.Delete(ctx, c.Sale, sale.DeleteOptions{Force: c.Force})
	if errors.Is(err, sale.ErrUncopied) {
		return fmt.Errorf("%w; --force deletes it anyway, and loses what only Redis has", err)
	} else if err != nil {
		return err
	}
	return a.print(struct {
		Sale    string `json:"sale"`
		Deleted bool   `json:"deleted"`
	}{c.Sale, true}, func(w io.Writer) {
		fmt.Fprintf(w, "Deleted %q.\n", c.Sale)
		if foreign {
			fmt.Fprintln(w, "Its own ledger was not told, so a process that has that ledger will bring it back.")
		}
	})
}
