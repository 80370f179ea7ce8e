package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

const (
	// FULL syncs the log at each commit, and fullfsync makes macOS mean it.
	durableOptions = "?_pragma=synchronous(FULL)&_pragma=fullfsync(ON)"
	// The file remembers its mode, so this writes to one that is in another.
	useLog = "&_pragma=journal_mode(WAL)"
	// A log of 64 MB between checkpoints writes a busy index page back once for many commits.
	writerOptions = durableOptions + useLog + "&_txlock=immediate&_pragma=cache_size(-65536)&_pragma=temp_store(MEMORY)" +
		"&_pragma=wal_autocheckpoint(16384)&_pragma=journal_size_limit(134217728)"
	// A reader waits only while another process recovers the log or closes the file.
	readerOptions = durableOptions + "&_pragma=busy_timeout(30000)"
	neverCreate   = "&mode=rw"

	lockPoll    = time.Millisecond
	maxPrepared = 128

	// keepPrepared starts a query that comes often, and whose rows are closed before it comes again.
	keepPrepared = "/* prepared */ "
)

var errNotOurTurn = errors.New("others are waiting for the lock")

type connector struct {
	file    *file
	options string
}

func (connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	if err := c.file.hold(ctx); err != nil {
		return nil, err
	}
	// Opening another file would mix it with this one's log.
	if err := c.file.checkInPlace(); err != nil {
		return nil, err
	}
	opened, err := c.file.open(ctx, c.options+neverCreate)
	if err != nil {
		return nil, err
	}
	return &conn{driverConn: opened, file: c.file, prepared: backend.Prepared{}}, nil
}

// Close is called by a pool that closes.
func (c connector) Close() error { return c.file.release() }

// whenFree repeats try while another connection has the file locked. SQLite's
// own wait backs off to 100 ms, and so starves beside a busy process.
func whenFree[T any](ctx context.Context, try func() (T, error)) (T, error) {
	for {
		result, err := try()
		if !hasCode(err, sqlite3.SQLITE_BUSY) && !errors.Is(err, errNotOurTurn) {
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

// conn waits its turn to write, and keeps statements prepared. It checks that
// the file is in place before it reads, and after it commits.
type conn struct {
	driverConn
	file          *file
	inTransaction bool
	prepared      backend.Prepared
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if !options.ReadOnly {
		c.file.turns.waitingWriters.Add(1)
		defer c.file.turns.waitingWriters.Add(-1)
	}
	return whenFree(ctx, func() (driver.Tx, error) { return c.begin(ctx, options) })
}

func (c *conn) begin(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if err := c.file.checkInPlace(); err != nil {
		return nil, err
	}
	tx, err := c.driverConn.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	c.inTransaction = true
	return transaction{tx: tx, conn: c}, nil
}

type transaction struct {
	tx   driver.Tx
	conn *conn
}

func (t transaction) Commit() error {
	t.conn.inTransaction = false
	if err := t.tx.Commit(); err != nil {
		return err
	}
	return t.conn.file.checkInPlace()
}

func (t transaction) Rollback() error {
	t.conn.inTransaction = false
	return t.tx.Rollback()
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if !c.inTransaction {
		if err := c.file.checkInPlace(); err != nil {
			return nil, err
		}
	}
	if strings.HasPrefix(query, keepPrepared) {
		if statement := c.prepared.Get(ctx, c.driverConn, query, maxPrepared); statement != nil {
			return statement.QueryContext(ctx, args)
		}
	}
	return c.driverConn.QueryContext(ctx, query, args)
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.exec(ctx, query, args)
	if err == nil && !c.inTransaction {
		err = c.file.checkInPlace()
	}
	return result, err
}

func (c *conn) exec(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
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
