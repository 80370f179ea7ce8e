package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

const (
	defaultDB = "stockade.db"
	noDB      = "none"
)

func (a *app) dsn() string { return cmp.Or(a.DB, defaultDB) }

// ledgerFileMissing reports whether opening the ledger would create a SQLite file, or there is to be none.
func (a *app) ledgerFileMissing() bool {
	if a.DB == noDB {
		return true
	}
	if !ledgerdsn.IsSQLite(a.dsn()) {
		return false
	}
	_, err := os.Stat(a.dsn())
	return errors.Is(err, fs.ErrNotExist)
}

// access is what a command may do to the stores.
type access int

const (
	// reading creates and updates no table.
	reading access = iota
	writing
)

// accessFor is the access of a command that has --dry-run.
func accessFor(dryRun bool) access {
	if dryRun {
		return reading
	}
	return writing
}

// openLedger is for commands that create sales: it makes a missing SQLite file.
func (a *app) openLedger(ctx context.Context, hooks ...ledger.Hook) (*ledger.Ledger, error) {
	return a.openLedgerFor(ctx, writing, hooks...)
}

func (a *app) openLedgerFor(ctx context.Context, use access, hooks ...ledger.Hook) (*ledger.Ledger, error) {
	if a.DB == noDB {
		return nil, engine.Invalidf("this needs a ledger, and --db or STOCKADE_DB is %s", noDB)
	}
	l, err := ledgerdsn.Open(ctx, a.dsn(), ledger.Config{NoMigrate: use == reading, Hooks: hooks})
	if errors.Is(err, stockade.ErrUnavailable) && a.ledgerFileMissing() {
		return nil, fmt.Errorf("%w; set --db or STOCKADE_DB to a database, or to a file in a directory that this user can write", err)
	} else if err != nil {
		return nil, err
	}
	// It closes last, so that clients can finish their commits.
	a.cleanups = slices.Insert(a.cleanups, 0, func() { _ = l.Close() })
	return l, nil
}

// existingLedger makes no file. It returns nil if no ledger was named and there is no default one.
func (a *app) existingLedger(ctx context.Context, use access) (*ledger.Ledger, error) {
	switch {
	case !a.ledgerFileMissing():
		return a.openLedgerFor(ctx, use)
	case a.DB == "", a.DB == noDB:
		return nil, nil // redis-only sales need none
	}
	return nil, engine.Invalidf("the ledger %q does not exist; check --db or STOCKADE_DB", a.DB)
}

// neededLedger is existingLedger for a command that can do nothing without one.
func (a *app) neededLedger(ctx context.Context, use access) (*ledger.Ledger, error) {
	l, err := a.existingLedger(ctx, use)
	if l == nil && err == nil {
		return nil, engine.Invalidf("this needs a ledger; name it with --db or STOCKADE_DB")
	}
	return l, err
}

// allSales returns the Sales of a command that is about no one sale.
func (a *app) allSales(ctx context.Context, use access) (*sale.Sales, error) {
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return nil, err
	}
	return a.passiveSales(ctx, client, use)
}

// checkLedger refuses a ledger that is a stranger to the sales in Redis.
func (a *app) checkLedger(ctx context.Context, rdb redis.UniversalClient, l *ledger.Ledger) error {
	client, err := stockade.New(rdb, a.complete(stockade.Config{}))
	if err != nil {
		return err
	}
	sales, err := newSales(client, l, sale.Config{Passive: true})
	if err == nil {
		err = sales.CheckLedger(ctx)
	}
	return errors.Join(err, client.Close(ctx))
}

// newSales returns the sales of a client. The ledger may be nil.
func newSales(client *stockade.Client, l *ledger.Ledger, config sale.Config) (*sale.Sales, error) {
	if l != nil {
		config.Ledger = l
	}
	return sale.New(client, config)
}

// passiveSales returns the Sales of a one-shot command, with the ledger if one exists.
func (a *app) passiveSales(ctx context.Context, client *stockade.Client, use access) (*sale.Sales, error) {
	l, err := a.existingLedger(ctx, use)
	if err != nil {
		return nil, err
	}
	return newSales(client, l, sale.Config{Passive: true})
}
