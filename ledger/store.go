package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/stockade-go/stockade/ledger/internal/backend"
	"github.com/stockade-go/stockade/sale"
)

// store implements journal.Store.
type store struct {
	db               backend.Database
	writers, readers *sql.DB
	hook             func(context.Context, *sql.Tx, []sale.Event) error
	id               string
}

func (s *store) ID() string    { return s.id }
func (s *store) HasHook() bool { return s.hook != nil }

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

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

// each scans every row of a query into the same targets, and then calls visit.
func (s *store) each(ctx context.Context, q querier, query backend.Statement, targets []any, visit func()) error {
	rows, err := q.QueryContext(ctx, s.db.Bind(query.SQL), query.Args...)
	if err != nil {
		return withContext(ctx, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return withContext(ctx, err)
		}
		visit()
	}
	return withContext(ctx, rows.Err())
}

// one scans a query's only row, or returns missing.
func (s *store) one(ctx context.Context, q querier, query backend.Statement, missing error, targets ...any) error {
	if err := s.each(ctx, q, query, targets, func() { missing = nil }); err != nil {
		return err
	}
	return missing
}
