package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/core/redisurl"
	"github.com/stockade-go/stockade/sale"
)

type saleRebuildCmd struct {
	saleTarget
	DryRun     bool `help:"Only say what would happen."`
	AcceptLoss bool `help:"Rebuild a halted sale too, which erases the orders that only Redis has."`
}

func (c *saleRebuildCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a, accessFor(c.DryRun))
	if err != nil {
		return err
	}
	bar := startProgress("Reading orders", unknownTotal)
	rebuilt, err := sales.Rebuild(ctx, c.Sale, sale.RebuildOptions{DryRun: c.DryRun, AcceptLoss: c.AcceptLoss, Progress: bar.set})
	bar.end()
	const saveFirst = "save them with stockade sale orders --from-redis, and then give --accept-loss"
	if errors.Is(err, sale.ErrUncopied) {
		return fmt.Errorf("%w: the sale is halted, and a rebuild would erase the orders that only Redis has; %s", sale.ErrUncopied, saveFirst)
	} else if err != nil {
		return err
	}
	return a.print(struct {
		sale.Rebuilt
		DryRun bool `json:"dry_run"`
	}{rebuilt, c.DryRun}, func(w io.Writer) {
		orders := plural(rebuilt.Orders, "order")
		if !c.DryRun {
			fmt.Fprintf(w, "Rebuilt %q from the ledger's %s.\n", c.Sale, orders)
			return
		}
		fmt.Fprintf(w, "A rebuild would load the ledger's %s. Nothing was changed.\n", orders)
		if rebuilt.Halted {
			fmt.Fprintf(w, "The ledger has lost commits, so it would erase the orders that only Redis has: %s.\n", saveFirst)
		} else if rebuilt.Uncopied > 0 {
			fmt.Fprintf(w, "It would first copy %s to the ledger.\n", plural(rebuilt.Uncopied, "event"))
		}
	})
}

type saleMoveCmd struct {
	Force bool `help:"Move even while processes still use the old pair, which can lose their orders."`
}

func (c *saleMoveCmd) Run(ctx context.Context, a *app) error {
	sales, err := a.allSales(ctx, writing)
	if err != nil {
		return err
	}
	err = sales.Move(ctx, sale.MoveOptions{Force: c.Force})
	if errors.Is(err, sale.ErrUncopied) {
		return fmt.Errorf("%w; --force moves anyway, and can lose orders", err)
	} else if err != nil {
		return err
	}
	redis, db := redisurl.Describe(a.redisURL()), ledgerdsn.Describe(a.dsn())
	return a.print(map[string]string{"redis": redis, "ledger": db}, func(w io.Writer) {
		fmt.Fprintf(w, "The sales of %s now live in %s. Processes with another pair are refused.\n", terminalText(db), terminalText(redis))
	})
}
