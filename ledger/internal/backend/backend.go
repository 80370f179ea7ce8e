// Package backend is what package ledger needs from each database.
package backend

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"
)

// IdleTimeout is how long a server waits for a silent client in a transaction
// before it ends the session and frees its locks.
const IdleTimeout = 10 * time.Second

// DefaultMaxConnections is that of ledger.Config.
const DefaultMaxConnections = 16

// ConnectTimeout bounds a connection's start, unless the DSN sets its own.
const ConnectTimeout = 10 * time.Second

// Database is one database and its dialect. Its transactions are durable and
// see each committed change, but read-only ones see a single snapshot.
type Database struct {
	Dialect
	// Writers and Readers make the connections of two pools, so that neither starves the other.
	// Their connections fail any transaction or query whose answer could be stale.
	// A statement sent past them, on the driver's own connection, must prove that itself.
	Writers, Readers driver.Connector
	// Hooks makes the connections of each hook's pool, which are like those of Writers.
	Hooks driver.Connector
	// Borrowed means that the connections are from a pool of the user's, so none is kept idle.
	Borrowed bool
	// OneWriter means that the database runs one writing transaction at a time.
	OneWriter bool

	// CheckLocation, if any, refuses a place where the wrong tables would be found or created.
	CheckLocation func(context.Context, *sql.DB) error

	// Address is journal.Database's.
	Address string
	// Instance returns the facts that tell this database from any copy.
	Instance func(context.Context, *sql.DB) (string, error)
	// Backup, if any, copies the database to a new file.
	Backup func(ctx context.Context, readers *sql.DB, file string) error

	// CountTables is a query for how many tables have the name in its argument.
	CountTables string
	Goose       goose.Dialect
	Migrations  fs.FS // holds the directory "migrations"

	// NowMillis is an expression for the database's clock, in Unix milliseconds.
	NowMillis string
	// ForUpdate ends a SELECT that locks its rows.
	ForUpdate string
	// OrdersInState is a query for the numbers of the orders in a state other than
	// sold, ascending. It takes the state, two numbers to stay between, and a limit.
	OrdersInState string
	// BeforeHook, if any, undoes the settings that suit only the ledger's own statements.
	BeforeHook string
}

// Dialect is the SQL that differs between databases. Placeholders are question marks.
type Dialect interface {
	// Bind returns a query with the driver's placeholders.
	Bind(query string) string
	// Time returns a time as an argument.
	Time(t time.Time) any
	// In returns the condition that a column holds one of the numbers.
	In(column string, numbers []int64) Statement
	// Locate returns a query for two columns: the index of each of the orders
	// that exists, and its order_no.
	Locate(orders []Order) Statement
	// OnConflict returns the end of the INSERT that does a table's Action.
	OnConflict(table *Table) string
	// Commit does those of a batch's commits whose cursors fit, in one durable
	// transaction, and returns their cursors as it left them. It may pass over a
	// commit whose cursor another transaction wrote meanwhile.
	Commit(ctx context.Context, conn *sql.Conn, batch *Batch) (Cursors, error)
	// Exclusively runs migrate, which uses writers, in one process at a time.
	Exclusively(ctx context.Context, writers, readers *sql.DB, migrate func() error) error
}

// Statement is SQL with its arguments.
type Statement struct {
	SQL  string
	Args []any
}

// Conn is what the connections of the drivers offer. A wrapper embeds it,
// since database/sql ignores contexts on a connection that hides any of it.
type Conn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.SessionResetter
}
