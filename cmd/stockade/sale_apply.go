package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/salefile"
	"github.com/stockade-go/stockade/internal/wire"
	"github.com/stockade-go/stockade/sale"
)

type saleApplyCmd struct {
	File  string `arg:"" help:"The sale's YAML file; - for standard input."`
	Check bool   `help:"Only check the file. This needs no Redis."`
}

func (c *saleApplyCmd) Run(ctx context.Context, a *app) error {
	spec, err := engine.Await(ctx, c.read)
	if err != nil {
		return err
	}
	if c.Check {
		return a.print(struct {
			Sale  string `json:"sale"`
			Items int    `json:"items"`
		}{spec.Name, len(spec.Items)}, func(w io.Writer) {
			fmt.Fprintf(w, "The file is valid: sale %q with %s.\n", spec.Name, plural(len(spec.Items), "item"))
		})
	}
	sales, err := a.salesToApply(ctx, spec)
	if err != nil {
		return err
	}
	applied, err := sales.Apply(ctx, spec)
	if err != nil {
		return err
	}
	return a.print(wire.SaleOf(applied), func(w io.Writer) { printSale(w, applied, "") })
}

func (c *saleApplyCmd) read() (sale.Spec, error) {
	if c.File == "-" {
		return salefile.Read("stdin", os.Stdin)
	}
	file, err := os.Open(c.File)
	if err != nil {
		return sale.Spec{}, engine.Invalidf("%w", err)
	}
	defer file.Close()
	return salefile.Read(terminalText(c.File), file)
}

// salesToApply makes a SQLite file only for a new sale that needs a ledger.
func (a *app) salesToApply(ctx context.Context, spec sale.Spec) (*sale.Sales, error) {
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return nil, err
	}
	sales, err := withoutLedger(ctx, client, spec.Name)
	isNew, needsLedger := errors.Is(err, sale.ErrUnknownSale), spec.Durability != sale.RedisOnly
	switch {
	case err == nil && needsLedger:
		return nil, fmt.Errorf("%w: sale %q has durability %s, which cannot change", sale.ErrCannotApply, spec.Name, sale.RedisOnly)
	case !isNew && !errors.Is(err, sale.ErrWrongLedger):
		return sales, err
	case !a.ledgerFileMissing(), !isNew && a.DB != "":
		return a.passiveSales(ctx, client)
	case !isNew:
		return nil, fmt.Errorf("%w; %s", err, noLedgerHere)
	case !needsLedger:
		return sales, nil
	}
	l, err := a.openLedger(ctx)
	if err != nil {
		return nil, err
	}
	if !a.JSON {
		fmt.Fprintf(os.Stderr, "Created the ledger %s. Every process that uses this sale needs it.\n", terminalText(a.dsn()))
	}
	return newSales(client, l, sale.Config{Passive: true})
}
