package main

import (
	"context"
	"fmt"
	"io"

	"github.com/stockade-go/stockade/sale"
)

type saleAuditCmd struct{ saleTarget }

func (c *saleAuditCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a, reading)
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
	printFirstItems(w, audit.Items, audit.Totals)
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
