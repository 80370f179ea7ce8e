package postgres

import (
	"context"
	"database/sql/driver"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// Settings go with each BEGIN, in its round trip, so they hold behind PgBouncer too.
var (
	// A sale's tables grow faster than their statistics, and a plan that scans a
	// small table would stay prepared. Every statement here has an index made for it.
	commonSettings = fmt.Sprintf("SET LOCAL idle_in_transaction_session_timeout = %d; SET LOCAL enable_seqscan = off; SET LOCAL jit = off;",
		backend.IdleTimeout.Milliseconds())

	// Only off is overruled: remote_apply, for one, is stronger than on.
	beginWrite = "BEGIN ISOLATION LEVEL READ COMMITTED;" + commonSettings +
		"SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
	beginRead = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;" + commonSettings +
		"SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off"
)

const restorePlanner = "SET LOCAL enable_seqscan TO DEFAULT; SET LOCAL jit TO DEFAULT"

type connector struct{ driver.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return conn{opened.(*stdlib.Conn)}, nil
}

type conn struct{ *stdlib.Conn }

func (c conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	begin := beginWrite
	if options.ReadOnly {
		begin = beginRead
	}
	tx, err := c.Conn.Conn().BeginTx(ctx, pgx.TxOptions{BeginQuery: begin})
	if err != nil {
		if ctx.Err() == nil && c.Conn.Conn().IsClosed() {
			return nil, driver.ErrBadConn // nothing was done, so the pool may try another
		}
		return nil, err
	}
	return transaction{ctx: ctx, tx: tx}, nil
}

type transaction struct {
	ctx context.Context
	tx  pgx.Tx
}

func (t transaction) Commit() error   { return t.tx.Commit(t.ctx) }
func (t transaction) Rollback() error { return t.tx.Rollback(t.ctx) }
