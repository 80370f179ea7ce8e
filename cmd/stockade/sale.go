package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
)

type saleCmd struct {
	Apply  saleApplyCmd  `cmd:"" group:"Sales" help:"Create a sale from a YAML file, or bring it into line with the file."`
	Spec   saleSpecCmd   `cmd:"" group:"Sales" help:"Print a sale as a YAML file that can be applied again."`
	List   saleListCmd   `cmd:"" group:"Sales" help:"List the sales."`
	Show   saleShowCmd   `cmd:"" group:"Sales" help:"Show a sale's rules, stock, ledger and hooks."`
	Pause  salePauseCmd  `cmd:"" group:"Sales" help:"Refuse new orders. Confirms, cancels and refunds go on."`
	Resume saleResumeCmd `cmd:"" group:"Sales" help:"Take orders again."`
	Delete saleDeleteCmd `cmd:"" group:"Sales" help:"Remove a sale from Redis. The ledger keeps its rows."`

	Items   saleItemsCmd   `cmd:"" group:"Items" help:"Print some or all of a sale's items."`
	SetItem saleSetItemCmd `cmd:"" group:"Items" help:"List or change one item."`
	Delist  saleDelistCmd  `cmd:"" group:"Items" help:"Take items off sale. Their old orders go on."`
	Restock saleRestockCmd `cmd:"" group:"Items" help:"Add to an item's stock, or take from it."`
	Count   saleCountCmd   `cmd:"" group:"Items" help:"Set how many units of an item are on hand."`
	Import  saleImportCmd  `cmd:"" group:"Items" help:"Add, change and count items from a CSV file."`
	Export  saleExportCmd  `cmd:"" group:"Items" help:"Print the items and their counts as CSV."`

	Orders     saleOrdersCmd     `cmd:"" group:"Orders" help:"Print a sale's orders as a table, JSON lines or CSV."`
	Lookup     saleLookupCmd     `cmd:"" group:"Orders" help:"Show one order."`
	Confirm    saleConfirmCmd    `cmd:"" group:"Orders" help:"Sell a held order."`
	Cancel     saleCancelCmd     `cmd:"" group:"Orders" help:"End a held order, and give back what it took."`
	Extend     saleExtendCmd     `cmd:"" group:"Orders" help:"Lengthen an order's hold."`
	Amend      saleAmendCmd      `cmd:"" group:"Orders" help:"Replace a held order's lines and amounts."`
	Refund     saleRefundCmd     `cmd:"" group:"Orders" help:"Undo a sold order, or part of it."`
	MarkRepaid saleMarkRepaidCmd `cmd:"" group:"Orders" help:"Record that a late payment has been returned."`

	Audit   saleAuditCmd   `cmd:"" group:"Repairs" help:"Check that the stock adds up, and that Redis and the ledger agree."`
	Rebuild saleRebuildCmd `cmd:"" group:"Repairs" help:"Replace a sale's data in Redis with the ledger's."`
	Move    saleMoveCmd    `cmd:"" group:"Repairs" help:"Pair this Redis with this database, after either was replaced."`
}

// saleTarget is the sale that a command is about.
type saleTarget struct {
	Sale string `arg:"" help:"The sale's name."`
}

// open opens the ledger only if the sale needs it.
func (t saleTarget) open(ctx context.Context, a *app, use access) (*sale.Sales, error) {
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
	return a.passiveSales(ctx, client, use)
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
