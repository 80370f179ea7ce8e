package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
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
	allowIdle = "; SET SESSION wait_timeout = DEFAULT"

	// keepPrepared starts a statement that is worth the server's memory.
	keepPrepared = "/* prepared */ "
	maxPrepared  = 16
)

type connector struct {
	driver.Connector
	timeout time.Duration
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	// The driver's own timeout covers the dial but not the handshake.
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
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
type conn struct {
	driverConn
	prepared backend.Prepared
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
	rows, err := c.QueryContext(ctx, "SELECT 1 FROM DUAL WHERE CAST(@@read_only AS CHAR) NOT IN ('0', 'OFF')", nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	if rows.Next(make([]driver.Value, 1)) == nil {
		return errors.New("the server is read-only, and a replica would answer from the past")
	}
	return nil
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	begin := beginWrite
	if options.ReadOnly {
		begin = beginRead
	}
	if _, err := c.ExecContext(ctx, begin, nil); err != nil {
		if errors.Is(err, mysql.ErrInvalidConn) {
			return nil, driver.ErrBadConn // nothing was done, so the pool may try another
		}
		return nil, err
	}
	return transaction{ctx: ctx, conn: c}, nil
}

type transaction struct {
	ctx  context.Context
	conn *conn
}

func (t transaction) Commit() error   { return t.end("COMMIT") }
func (t transaction) Rollback() error { return t.end("ROLLBACK") }

func (t transaction) end(command string) error {
	_, err := t.conn.ExecContext(t.ctx, command+allowIdle, nil)
	if err != nil {
		_ = t.conn.Close() // the transaction may still be open
	}
	return err
}
