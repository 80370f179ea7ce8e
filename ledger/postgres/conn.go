package postgres

import (
	"context"
	"database/sql/driver"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// selectIsPrimary is false on a standby, and on a primary that a switchover has closed to writes.
const selectIsPrimary = "SELECT NOT pg_is_in_recovery() AND current_setting('default_transaction_read_only') = 'off'"

// Settings go with each BEGIN, in its round trip, so they hold behind PgBouncer too.
var (
	// A sale's tables grow faster than their statistics, and a plan that scans a
	// small table would stay prepared. Every statement here has an index made for it.
	commonSettings = fmt.Sprintf("SET LOCAL idle_in_transaction_session_timeout = %d; SET LOCAL enable_seqscan = off; SET LOCAL jit = off;",
		backend.IdleTimeout.Milliseconds())

	// Only off is overruled: remote_apply, for one, is stronger than on.
	beginWrite = "BEGIN ISOLATION LEVEL READ COMMITTED;" + commonSettings +
		"SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';" +
		selectIsPrimary
	beginRead = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;" + commonSettings +
		"SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;" + selectIsPrimary
)

const restorePlanner = "SET LOCAL enable_seqscan TO DEFAULT; SET LOCAL jit TO DEFAULT"

// conn asks whether its server is the primary in the first round trip of every
// transaction, and with every query outside one. A server can be demoted under
// an open connection, and a pooler can switch servers between two transactions.
type conn struct {
	*stdlib.Conn
	keepsPrepared bool
}

func (c conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	begin := beginWrite
	if options.ReadOnly {
		begin = beginRead
	}
	isPrimary, err := c.lastValue(ctx, begin)
	if err != nil {
		return nil, c.retryIfClosed(ctx, err)
	}
	if isPrimary != "t" {
		return nil, c.dropNotPrimary(ctx)
	}
	return transaction{ctx: ctx, conn: c}, nil
}

func (c conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	const idle = 'I'
	if c.Conn.Conn().PgConn().TxStatus() != idle {
		return c.Conn.QueryContext(ctx, query, args)
	}
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg.Value
	}
	// A batch is one transaction, so a pooler sends all of it to one server.
	var batch pgx.Batch
	batch.Queue(selectIsPrimary)
	batch.Queue(query, values...)
	results := c.Conn.Conn().SendBatch(ctx, &batch)

	var isPrimary bool
	if err := results.QueryRow().Scan(&isPrimary); err != nil {
		_ = results.Close()
		return nil, c.retryIfClosed(ctx, err)
	}
	if !isPrimary {
		_ = results.Close()
		return nil, c.dropNotPrimary(ctx)
	}
	rows, err := results.Query()
	if err != nil {
		_ = results.Close()
		return nil, err
	}
	return batchRows{batch: results, rows: rows}, nil
}

// lastValue runs statements of which the last selects one value, and returns that as text.
func (c conn) lastValue(ctx context.Context, statements string) (string, error) {
	results, err := c.Conn.Conn().PgConn().Exec(ctx, statements).ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

// dropNotPrimary ends the session, which a user's pool would otherwise hand out again.
func (c conn) dropNotPrimary(ctx context.Context) error {
	_ = c.Conn.Conn().Close(ctx)
	return backend.ErrNotPrimary
}

// retryIfClosed is for a call that changed nothing, which the pool may repeat on another connection.
func (c conn) retryIfClosed(ctx context.Context, err error) error {
	if ctx.Err() == nil && c.Conn.Conn().IsClosed() {
		return fmt.Errorf("%w: %w", driver.ErrBadConn, err)
	}
	return err
}

type transaction struct {
	ctx  context.Context
	conn conn
}

func (t transaction) Commit() error {
	tag, err := t.end("commit")
	if err == nil && tag.String() == "ROLLBACK" {
		return pgx.ErrTxCommitRollback
	}
	return err
}

func (t transaction) Rollback() error {
	_, err := t.end("rollback")
	return err
}

func (t transaction) end(command string) (pgconn.CommandTag, error) {
	tag, err := t.conn.Conn.Conn().Exec(t.ctx, command)
	if err != nil {
		_ = t.conn.Close() // the transaction may still be open
	}
	return tag, err
}
