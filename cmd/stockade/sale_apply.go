package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/salefile"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
)

type saleApplyCmd struct {
	File   string `arg:"" help:"The sale's YAML file; - for standard input."`
	Check  bool   `xor:"mode" help:"Only check the file. This needs no Redis."`
	DryRun bool   `xor:"mode" help:"Only show what would change."`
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
	sales, err := a.salesToApply(ctx, spec, accessFor(c.DryRun))
	if err != nil {
		return err
	}
	if c.DryRun {
		return printPlan(ctx, a, sales, spec)
	}
	applied, err := sales.Apply(ctx, spec)
	if err != nil {
		return err
	}
	return a.print(wire.SaleOf(applied), func(w io.Writer) {
		standing, _ := health.ReadSale(ctx, sales, applied.Name) // The sale is applied, whatever this finds.
		printSale(w, applied, health.Sale{Phase: standing.Phase})
	})
}

func (c *saleApplyCmd) read() (sale.Spec, error) {
	name, file, err := openInput(c.File)
	if err != nil {
		return sale.Spec{}, err
	}
	defer file.Close()
	return salefile.Read(name, file)
}

// openInput opens a file, or standard input for "-". The name is for messages.
func openInput(path string) (name string, file *os.File, err error) {
	if path == "-" {
		return "stdin", os.Stdin, nil
	}
	if file, err = os.Open(path); err != nil {
		return "", nil, engine.Invalidf("%w", err)
	}
	return terminalText(path), file, nil
}

func printPlan(ctx context.Context, a *app, sales *sale.Sales, spec sale.Spec) error {
	changes, err := sales.Plan(ctx, spec)
	if err != nil {
		return err
	}
	return a.print(struct {
		Sale    string        `json:"sale"`
		Changes []sale.Change `json:"changes"`
	}{spec.Name, changes}, func(w io.Writer) {
		for _, c := range changes {
			sign, text := "~", c.From+" -> "+c.To
			if c.From == "" {
				sign, text = "+", c.To
			} else if c.To == "" {
				sign, text = "-", c.From
			}
			fmt.Fprintf(w, "%s %s %q: %s\n", sign, c.Of, c.Name, terminalText(text))
		}
		fmt.Fprintf(w, "Applying the file would make %s. Nothing was changed.\n", plural(len(changes), "change"))
	})
}

type saleSpecCmd struct{ saleTarget }

func (c *saleSpecCmd) Run(ctx context.Context, a *app) error {
	sales, err := c.open(ctx, a, reading)
	if err != nil {
		return err
	}
	spec, err := sales.Spec(ctx, c.Sale)
	if err != nil {
		return err
	}
	if a.JSON {
		return jsonLines(os.Stdout).Encode(salefile.Of(spec))
	}
	return salefile.Of(spec).Write(os.Stdout)
}

// salesToApply makes a SQLite file only for a new sale that needs a ledger.
func (a *app) salesToApply(ctx context.Context, spec sale.Spec, use access) (*sale.Sales, error) {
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
		return a.passiveSales(ctx, client, use)
	case !isNew:
		return nil, fmt.Errorf("%w; %s", err, noLedgerHere)
	case !needsLedger:
		return sales, nil
	case use == reading && a.DB != noDB:
		return a.salesOnScratchLedger(ctx, client)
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

// salesOnScratchLedger stands in for the SQLite file that a real run would create.
func (a *app) salesOnScratchLedger(ctx context.Context, client *stockade.Client) (*sale.Sales, error) {
	folder, err := os.MkdirTemp("", "stockade-")
	if err != nil {
		return nil, err
	}
	a.onClose(func() { _ = os.RemoveAll(folder) })
	l, err := sqlite.Open(ctx, filepath.Join(folder, defaultDB), ledger.Config{})
	if err != nil {
		return nil, err
	}
	a.onClose(func() { _ = l.Close() })
	return newSales(client, l, sale.Config{Passive: true})
}
