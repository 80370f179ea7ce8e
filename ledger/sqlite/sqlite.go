// Package sqlite keeps a ledger in a SQLite file, which the processes of one machine can share.
package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

//go:embed migrations
var migrations embed.FS

// Open opens the file at path, and creates it and its tables if need be. The
// file must be on a local disk. An error matches stockade.ErrInvalid or
// stockade.ErrUnavailable.
func Open(ctx context.Context, path string, config ledger.Config) (*ledger.Ledger, error) {
	database, err := newFile(path)
	if err != nil {
		return nil, err
	}
	return ledger.New(ctx, backend.Database{
		Dialect:    dialect{},
		Writers:    connector{file: database, options: writerOptions},
		Readers:    connector{file: database, options: readerOptions},
		OneWriter:  true,
		Goose:      goose.DialectSQLite3,
		Migrations: migrations,
		NowMillis:  "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
	}, config)
}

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

func (dialect) Locate(sale int64, keys []journal.OrderKey) backend.Statement {
	return backend.Statement{
		SQL: `SELECT k.key, o.order_no FROM json_each(?) k CROSS JOIN stockade_orders o
			WHERE o.sale_id = ? AND o.buyer = k.value ->> 0 AND o.order_id = k.value ->> 1`,
		Args: []any{backend.KeysJSON(keys), sale},
	}
}

// Rows go in statements of only these sizes, which stay prepared.
var insertSizes = []int{64, 8, 1}

func (dialect) Write(ctx context.Context, tx *sql.Tx, batch *backend.Batch) error {
	// These statements are short and wait for no lock, and the driver would start
	// a goroutine to watch each. The transaction still ends with the context.
	ctx = context.WithoutCancel(ctx)
	for _, rows := range batch.Inserts {
		args := rows.Args()
		for _, size := range insertSizes {
			count := size * len(rows.Columns)
			if len(args) < count {
				continue
			}
			// With OR FAIL, SQLite saves no pages for undoing the statement alone.
			query := "INSERT OR FAIL " + rows.Table.Into() + rows.Table.Values(size) + rows.Table.OnConflict()
			for ; len(args) >= count; args = args[count:] {
				if _, err := tx.ExecContext(ctx, query, args[:count]...); err != nil {
					return err
				}
			}
		}
	}
	for _, update := range batch.Updates {
		if _, err := tx.ExecContext(ctx, update.SQL, update.Args...); err != nil {
			return err
		}
	}
	return nil
}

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
