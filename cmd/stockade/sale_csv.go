package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/stockade-go/stockade/internal/cli/salecsv"
	"github.com/stockade-go/stockade/internal/core/engine"
)

type saleImportCmd struct {
	saleTarget
	File          string   `arg:"" help:"The CSV file; - for standard input."`
	DryRun        bool     `help:"Only check the file, and say what would change."`
	ID            string   `placeholder:"TEXT" help:"Names the file's counts, which are made once. Default: a digest of them."`
	IgnoreColumns []string `placeholder:"NAME" help:"Columns that are not Stockade's, such as name,price."`
}

func (c *saleImportCmd) Run(ctx context.Context, a *app) error {
	file, err := engine.Await(ctx, c.read)
	if err != nil {
		return err
	}
	defer file.Close()
	sales, err := c.open(ctx, a, accessFor(c.DryRun))
	if err != nil {
		return err
	}
	bar := startProgress("Checking items", unknownTotal)
	plan, err := file.Check(ctx, sales, c.Sale, bar.set)
	bar.end()
	if err != nil {
		return err
	}
	report := plan.Report
	if !c.DryRun {
		bar = startProgress("Importing items", report.Rows)
		report, err = plan.Apply(ctx, c.ID, bar.set)
		bar.end()
	}
	if err != nil {
		return err
	}
	return a.print(struct {
		salecsv.Report
		DryRun bool `json:"dry_run"`
	}{report, c.DryRun}, func(w io.Writer) { printImport(w, report, c.DryRun) })
}

func (c *saleImportCmd) read() (*salecsv.File, error) {
	name, input, err := openInput(c.File)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	return salecsv.Open(name, input, c.IgnoreColumns)
}

func printImport(w io.Writer, r salecsv.Report, dryRun bool) {
	fmt.Fprintf(w, "%s: %d added, %d changed, %d delisted, %d counted.\n", plural(r.Rows, "row"), r.Added, r.Changed, r.Delisted, r.Counted)
	if r.Replayed > 0 {
		fmt.Fprintf(w, "An earlier import had made %s, so not again. If this is a new count, give a new --id.\n", plural(r.Replayed, "count"))
	}
	if dryRun {
		fmt.Fprintln(w, "That is what an import would do. Nothing was changed.")
	}
}

type saleExportCmd struct {
	saleTarget
	StartsWith string `placeholder:"TEXT" help:"Only items whose SKU has this prefix."`
	BOM        bool   `help:"Start with a byte order mark, which Excel needs to read UTF-8."`
}

func (c *saleExportCmd) Run(ctx context.Context, a *app) error {
	if a.JSON {
		return engine.Invalidf("an export is CSV; for JSON, run stockade sale items --json")
	}
	sales, err := c.open(ctx, a, reading)
	if err != nil {
		return err
	}
	var bar progress
	if !isTerminal(os.Stdout) {
		bar = startProgress("Exporting items", unknownTotal)
		defer bar.end()
	}
	return salecsv.Export(ctx, os.Stdout, sales, c.Sale, salecsv.ExportOptions{Prefix: c.StartsWith, BOM: c.BOM, Progress: bar.set})
}
