package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
)

type (
	salePauseCmd  struct{ saleTarget }
	saleResumeCmd struct{ saleTarget }
)

func (c *salePauseCmd) Run(ctx context.Context, a *app) error  { return c.setPaused(ctx, a, true) }
func (c *saleResumeCmd) Run(ctx context.Context, a *app) error { return c.setPaused(ctx, a, false) }

func (t saleTarget) setPaused(ctx context.Context, a *app, paused bool) error {
	sales, err := t.open(ctx, a, writing)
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

type saleDeleteCmd struct {
	saleTarget
	Force bool `help:"Delete even with open holds, with what the ledger lacks, or when its ledger is gone."`
	Yes   bool `short:"y" help:"Do not ask."`
}

func (c *saleDeleteCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a, writing)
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
	switch {
	case errors.Is(err, sale.ErrHoldsOpen):
		return fmt.Errorf("%w, whose buyers may be paying. Stop new ones with stockade sale pause, see them with stockade sale orders --state held, "+
			"and wait for them to end or cancel them. --force deletes the sale anyway, and then they can never be confirmed", sale.ErrHoldsOpen)
	case errors.Is(err, sale.ErrUncopied):
		return fmt.Errorf("%w; --force deletes it anyway, and loses what only Redis has", err)
	case err != nil:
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
