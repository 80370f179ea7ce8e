package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
)

type saleCmd struct {
	Apply   saleApplyCmd   `cmd:"" help:"Create a sale from a YAML file, or bring it into line with the file."`
	List    saleListCmd    `cmd:"" help:"List the sales."`
	Show    saleShowCmd    `cmd:"" help:"Show a sale's rules, stock and ledger."`
	Pause   salePauseCmd   `cmd:"" help:"Refuse new orders. Confirms, cancels and refunds go on."`
	Resume  saleResumeCmd  `cmd:"" help:"Take orders again."`
	Restock saleRestockCmd `cmd:"" help:"Add to an item's stock, or take from it."`
	Orders  saleOrdersCmd  `cmd:"" help:"Print a sale's orders as a table, JSON lines or CSV."`
	Audit   saleAuditCmd   `cmd:"" help:"Check that the stock adds up, and that Redis and the ledger agree."`
	Rebuild saleRebuildCmd `cmd:"" help:"Replace a sale's data in Redis with the ledger's."`
	Delete  saleDeleteCmd  `cmd:"" help:"Remove a sale from Redis. The ledger keeps its rows."`
}

// saleTarget is the sale that a command is about.
type saleTarget struct {
	Sale string `arg:"" help:"The sale's name."`
}

// open opens the ledger only if the sale needs it.
func (t saleTarget) open(ctx context.Context, a *app) (*sale.Sales, error) {
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return nil, err
	}
	sales, err := withoutLedger(ctx, client, t.Sale)
	if !errors.Is(err, sale.ErrUnknownSale) && !errors.Is(err, sale.ErrWrongLedger) {
		return sales, err
	}
	if a.DB == "" && a.ledgerFileMissing() {
		return sales, fmt.Errorf("%w; %s", err, noLedgerHere)
	}
	return a.passiveSales(ctx, client)
}

const noLedgerHere = "there is no " + defaultDB + " here, so name the ledger with --db or STOCKADE_DB"

// withoutLedger returns a Sales that has none, and the error that using a sale through it would give.
func withoutLedger(ctx context.Context, client *stockade.Client, name string) (*sale.Sales, error) {
	sales, err := newSales(client, nil, sale.Config{Passive: true})
	if err == nil {
		_, err = sales.Health(ctx, name)
	}
	return sales, err
}
