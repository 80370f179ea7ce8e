package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// store implements journal.Store.
type store struct {
	db               backend.Database
	writers, readers *sql.DB
	id               string
	instance         atomic.Pointer[string]

	hooks           map[string]*ownHook
	hooksRegistered atomic.Bool
}

func (s *store) ID() string { return s.id }

// querier is a pool or a transaction.
type querier = backend.Querier

// write runs work in a transaction, and commits unless it fails.
func (s *store) write(ctx context.Context, work func(*sql.Tx) error) error {
	return transact(ctx, s.writers, nil, work)
}

// read runs work on one snapshot.
func (s *store) read(ctx context.Context, work func(*sql.Tx) error) error {
	return transact(ctx, s.readers, &sql.TxOptions{ReadOnly: true}, work)
}

func transact(ctx context.Context, pool *sql.DB, options *sql.TxOptions, work func(*sql.Tx) error) error {
	tx, err := pool.BeginTx(ctx, options)
	if err != nil {
		return withContext(ctx, err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil {
		return withContext(ctx, err)
	}
	return withContext(ctx, tx.Commit())
}

// withContext makes err match the error of a context that has ended. Drivers
// often report only the connection or transaction that they closed for it.
func withContext(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil || errors.Is(err, ctx.Err()) {
		return err
	}
	return fmt.Errorf("%w: %w", ctx.Err(), err)
}

func statement(query string, args ...any) backend.Statement {
	return backend.Statement{SQL: query, Args: args}
}

func (s *store) exec(ctx context.Context, tx *sql.Tx, query string, args ...any) error {
	_, err := tx.ExecContext(ctx, s.db.Bind(query), args...)
	return err
}

// move runs a statement that changes a row, or returns ErrMoved if it found none to change.
func (s *store) move(ctx context.Context, tx *sql.Tx, change backend.Statement) error {
	result, err := tx.ExecContext(ctx, s.db.Bind(change.SQL), change.Args...)
	if err != nil {
		return err
	}
	return backend.ExpectChange(result)
}

func (s *store) insert(table *backend.Table, rows int) string {
	return "INSERT " + table.Into() + table.Values(rows) + s.db.OnConflict(table)
}

func (s *store) writeRow(ctx context.Context, tx *sql.Tx, table *backend.Table, values ...any) error {
	return s.exec(ctx, tx, s.insert(table, 1), values...)
}

// each scans every row of a query into the same targets, and then calls visit.
func (s *store) each(ctx context.Context, q querier, query backend.Statement, targets []any, visit func()) error {
	query.SQL = s.db.Bind(query.SQL)
	return withContext(ctx, backend.Query(ctx, q, query, func(rows *sql.Rows) error { return backend.Each(rows, targets, visit) }))
}

// one scans a query's only row, or returns missing.
func (s *store) one(ctx context.Context, q querier, query backend.Statement, missing error, targets ...any) error {
	if err := s.each(ctx, q, query, targets, func() { missing = nil }); err != nil {
		return err
	}
	return missing
}

// selectColumn returns the values of a query's only column.
func selectColumn[T any](ctx context.Context, s *store, q querier, query backend.Statement) (values []T, err error) {
	var value T
	err = s.each(ctx, q, query, []any{&value}, func() { values = append(values, value) })
	return values, err
}

// readPage returns a copy of row for each of a query's rows. The targets point into row.
func readPage[T any](ctx context.Context, s *store, query backend.Statement, row *T, targets ...any) (page []T, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		return s.each(ctx, tx, query, targets, func() {
			if len(page) == cap(page) {
				page = slices.Grow(page, 3*len(page)) // append alone would copy a large page many times
			}
			page = append(page, *row)
		})
	})
	return page, err
}
