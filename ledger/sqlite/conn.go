package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

const (
	// FULL syncs the log at each commit, and fullfsync makes macOS mean it.
	durableOptions = "?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=fullfsync(ON)"
	// A log of 64 MB between checkpoints writes a busy index page back once for many commits.
	writerOptions = durableOptions + "&_txlock=immediate&_pragma=cache_size(-65536)&_pragma=temp_store(MEMORY)" +
		"&_pragma=wal_autocheckpoint(16384)&_pragma=journal_size_limit(134217728)"
	// A reader waits only while another process recovers the log or closes the file.
	readerOptions = durableOptions + "&_pragma=busy_timeout(30000)"

	lockPoll    = time.Millisecond
	maxPrepared = 128
)

type connector struct {
	path, dsn string
}

func (connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := whenFree(ctx, func() (driver.Conn, error) { return c.Driver().Open(c.dsn) })
	if hasCode(err, sqlite3.SQLITE_NOTADB) {
		return nil, engine.Invalidf("the ledger %q is not a SQLite database", c.path)
	}
	if err != nil {
		return nil, fmt.Errorf("%q: %w", c.path, err)
	}
	return &conn{driverConn: opened.(driverConn), prepared: backend.Prepared{}}, nil
}

// whenFree repeats try while another connection has the file locked. SQLite's
// own wait backs off to 100 ms, and so starves beside a busy process.
func whenFree[T any](ctx context.Context, try func() (T, error)) (T, error) {
	for {
		result, err := try()
		if !hasCode(err, sqlite3.SQLITE_BUSY) {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, fmt.Errorf("another process kept the SQLite file locked: %w", ctx.Err())
		case <-time.After(lockPoll):
		}
	}
}

func hasCode(err error, primary int) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == primary
}

type driverConn interface {
	backend.Conn
	driver.Validator
}

// conn waits its turn to write, and keeps statements prepared.
type conn struct {
	driverConn
	prepared backend.Prepared
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	return whenFree(ctx, func() (driver.Tx, error) { return c.driverConn.BeginTx(ctx, options) })
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	// Statements without arguments, such as a migration's, seldom come again.
	if len(args) > 0 {
		if statement := c.prepared.Get(ctx, c.driverConn, query, maxPrepared); statement != nil {
			return statement.ExecContext(ctx, args)
		}
	}
	return c.driverConn.ExecContext(ctx, query, args)
}

func (c *conn) Close() error {
	for _, statement := range c.prepared {
		_ = statement.Close()
	}
	return c.driverConn.Close()
}
