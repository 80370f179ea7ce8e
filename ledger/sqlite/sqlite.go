// Package sqlite keeps a ledger in a SQLite file, which the processes of one machine can share.
package sqlite

import (
	"context"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// Open opens the file at path, and creates it and its tables if need be. The
// file must be on a local disk. An error matches stockade.ErrInvalid or
// stockade.ErrUnavailable.
func Open(ctx context.Context, path string, config ledger.Config) (*ledger.Ledger, error) {
	database, err := newFile(path)
	if err != nil {
		return nil, err
	}
	database.asFound = config.NoMigrate
	writers := connector{file: database, options: writerOptions}
	return ledger.New(ctx, backend.Database{
		Dialect:   dialect{},
		Writers:   writers,
		Readers:   connector{file: database, options: readerOptions},
		Hooks:     hookConnector{writers},
		OneWriter: true,
		Address:   database.path,
		Instance:  func(context.Context, *sql.DB) (string, error) { return database.identity(), nil },
		Backup:    database.backUp,

		CountTables: "SELECT COUNT(*) FROM sqlite_schema WHERE name = ?",
		Goose:       goose.DialectSQLite3,
		Migrations:  migrations,

		NowMillis: nowMillis,
		OrdersInState: `SELECT order_no FROM stockade_orders INDEXED BY stockade_orders_state
			WHERE state <> 'sold' AND state = ? AND order_no + 0 > ? AND order_no + 0 < ? ORDER BY order_no + 0 LIMIT ?`,
	}, config)
}

const nowMillis = "CAST(unixepoch('subsec') * 1000 AS INTEGER)"

func newFile(path string) (*file, error) {
	if path == "" || path == ":memory:" || strings.HasPrefix(path, "file:") || strings.Contains(path, "://") {
		return nil, engine.Invalidf("a SQLite ledger needs the plain path of a file, such as stockade.db")
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, engine.Invalidf("the ledger %q: %w", path, err)
	}
	if info, err := os.Stat(absolute); err == nil && info.IsDir() {
		return nil, engine.Invalidf("the ledger %q is a directory, not a file", path)
	}
	if _, err := os.Stat(filepath.Dir(absolute)); err != nil {
		return nil, engine.Invalidf("the directory of the ledger %q: %w", path, err)
	}
	// A Windows path needs a slash before its drive.
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")}
	return &file{path: absolute, uri: uri.String()}, nil
}

type dialect struct{ backend.Plain }

func (dialect) In(column string, numbers []int64) backend.Statement {
	return backend.Statement{SQL: column + " IN (SELECT value FROM json_each(?))", Args: []any{backend.NumbersJSON(numbers)}}
}

func (dialect) Locate(orders []backend.Order) backend.Statement {
	return backend.Statement{
		SQL: keepPrepared + `SELECT k.key, o.order_no FROM json_each(?) k CROSS JOIN stockade_orders o
			WHERE o.sale_id = k.value ->> 0 AND o.buyer = k.value ->> 1 AND o.order_id = k.value ->> 2`,
		Args: []any{backend.OrdersJSON(orders)},
	}
}

func (dialect) OnConflict(table *backend.Table) string { return table.OnConflict() }

// Exclusively leaves a transaction open on the only writing connection. If
// migrate fails, the ledger is closed, which rolls it back.
func (dialect) Exclusively(ctx context.Context, writers, _ *sql.DB, migrate func() error) error {
	_, err := whenFree(ctx, func() (sql.Result, error) { return writers.ExecContext(ctx, "BEGIN IMMEDIATE") })
	if err != nil {
		return err
	}
	if err := migrate(); err != nil {
		return err
	}
	_, err = writers.ExecContext(ctx, "COMMIT")
	return err
}
