package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/stockade-go/stockade/sale"
)

type saleAuditCmd struct{ saleTarget }

func (c *saleAuditCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a)
	if err != nil {
		return err
	}
	bar := startProgress("Auditing orders", unknownTotal)
	audit, err := sales.Audit(ctx, c.Sale, sale.AuditOptions{Progress: bar.set})
	bar.end()
	if err != nil {
		return err
	}
	if err := a.print(audit, func(w io.Writer) { printAudit(w, audit) }); err != nil || audit.MismatchCount == 0 {
		return err
	}
	return exitStatus(exitRefused)
}

func printAudit(w io.Writer, audit sale.Audit) {
	printItems(w, audit.Items)
	fmt.Fprintln(w)
	for _, mismatch := range audit.Mismatches {
		fmt.Fprintln(w, "MISMATCH:", terminalText(mismatch))
	}
	if more := audit.MismatchCount - int64(len(audit.Mismatches)); more > 0 {
		fmt.Fprintf(w, "... and %d more\n", more)
	}
	orders := plural(audit.Orders, "order")
	switch {
	case audit.MismatchCount > 0:
		fmt.Fprintf(w, "The audit of %s failed. If the sale has a ledger and that is right, stockade sale rebuild repairs Redis.\n", orders)
	case !audit.Recounted:
		fmt.Fprintln(w, "The stock adds up. The sale kept changing, so its orders were not recounted; pause it for that.")
	default:
		fmt.Fprintf(w, "The audit of %s is clean.\n", orders)
	}
}

type saleRebuildCmd struct {
	saleTarget
	DryRun     bool `help:"Only say what would happen."`
	AcceptLoss bool `help:"Rebuild a halted sale too, which erases the orders that only Redis has."`
}

func (c *saleRebuildCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a)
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
