package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

var (
	idleSeconds = int(backend.IdleTimeout.Seconds())

	// A lax sql_mode would cut values short or pick another engine, and say nothing.
	sessionSettings = fmt.Sprintf("SET SESSION autocommit = 1, completion_type = 'NO_CHAIN', sql_select_limit = 18446744073709551615,"+
		" default_storage_engine = InnoDB, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION',"+
		" net_read_timeout = %d, net_write_timeout = %[1]d", idleSeconds)

	// MySQL has no idle timeout for transactions alone, so each sets the session's.
	// READ COMMITTED takes no gap locks, which would let neighbouring shards deadlock.
	limitIdle  = fmt.Sprintf("SET SESSION wait_timeout = %d;", idleSeconds)
	beginWrite = limitIdle + "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION"
	beginRead  = limitIdle + "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY"
)

const (
	// super_read_only implies read_only. Aurora's readers set only innodb_read_only.
	selectIsPrimary = "SELECT CAST(@@read_only AS CHAR) IN ('0', 'OFF') AND CAST(@@innodb_read_only AS CHAR) IN ('0', 'OFF')"

	allowIdle = "; SET SESSION wait_timeout = DEFAULT"

	// keepPrepared starts a statement that is worth the server's memory.
	keepPrepared = "/* prepared */ "
	maxPrepared  = 24
)

type connector struct {
	driver.Connector
	address string
	timeout time.Duration
	// variables are the URL's options that the driver does not know, and sets on the server.
	variables []string
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	// The driver's own timeout covers the dial but not the handshake.
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, explainVariables(err, c.variables)
	}
	session := &conn{driverConn: opened.(driverConn), prepared: backend.Prepared{}}
	if err := session.setUp(ctx); err != nil {
		_ = session.Close()
		return nil, err
	}
	return session, nil
}

type driverConn interface {
	backend.Conn
	driver.Validator
	driver.NamedValueChecker
}

// conn runs transactions itself, since the driver's COMMIT and ROLLBACK ignore the context.
//
// A server can be demoted under an open connection. So conn asks whether it is the
// primary in the first round trip of every transaction, and with every query outside one.
type conn struct {
	driverConn
	inTransaction bool
	prepared      backend.Prepared
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if strings.HasPrefix(query, keepPrepared) {
		if statement := c.prepared.Get(ctx, c.driverConn, query, maxPrepared); statement != nil {
			return statement.ExecContext(ctx, args)
		}
	}
	return c.driverConn.ExecContext(ctx, query, args)
}

func (c *conn) setUp(ctx context.Context) error {
	if _, err := c.ExecContext(ctx, sessionSettings, nil); err != nil {
		return err
	}
	return c.checkPrimary(ctx, selectIsPrimary)
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	begin := beginWrite
	if options.ReadOnly {
		begin = beginRead
	}
	if err := c.checkPrimary(ctx, begin+";"+selectIsPrimary); err != nil {
		_ = c.Close() // the transaction may be open
		return nil, err
	}
	c.inTransaction = true
	return transaction{ctx: ctx, conn: c}, nil
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.inTransaction {
		return c.driverConn.QueryContext(ctx, query, args)
	}
	rows, err := c.queryPrimary(ctx, selectIsPrimary+";"+query, args)
	if errors.Is(err, driver.ErrSkip) {
		// The driver cannot put these arguments in the text, so the pool will prepare the bare query.
		return nil, cmp.Or(c.checkPrimary(ctx, selectIsPrimary), err)
	}
	if err != nil {
		return nil, err
	}
	if err := rows.(driver.RowsNextResultSet).NextResultSet(); err != nil {
		_ = rows.Close()
		return nil, err
	}
	return rows, nil
}

func (c *conn) checkPrimary(ctx context.Context, statements string) error {
	rows, err := c.queryPrimary(ctx, statements, nil)
	if err != nil {
		return err
	}
	// Closing first would read the result's end with no regard for the context.
	if err := rows.Next(nil); !errors.Is(err, io.EOF) {
		return errors.Join(err, rows.Close())
	}
	return rows.Close()
}

// queryPrimary runs statements whose first result is that of selectIsPrimary, and reads its row.
func (c *conn) queryPrimary(ctx context.Context, statements string, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := c.driverConn.QueryContext(ctx, statements, args)
	if errors.Is(err, mysql.ErrInvalidConn) {
		return nil, fmt.Errorf("%w: %w", driver.ErrBadConn, err) // nothing was changed, so the pool may try another
	}
	if err != nil {
		return nil, err
	}
	isPrimary := make([]driver.Value, 1)
	if err = rows.Next(isPrimary); err == nil && isPrimary[0] != int64(1) {
		err = backend.ErrNotPrimary
	}
	if err != nil {
		_ = rows.Close()
		return nil, err
	}
	return rows, nil
}

type transaction struct {
	ctx  context.Context
	conn *conn
}

func (t transaction) Commit() error   { return t.end("COMMIT") }
func (t transaction) Rollback() error { return t.end("ROLLBACK") }

func (t transaction) end(command string) error {
	t.conn.inTransaction = false
	_, err := t.conn.ExecContext(t.ctx, command+allowIdle, nil)
	if err != nil {
		_ = t.conn.Close() // the transaction may still be open
	}
	return err
}
