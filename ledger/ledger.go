// Package ledger keeps the record of sales in SQL, in plain tables whose names
// start with stockade_. Open one with package ledger/sqlite, ledger/postgres or
// ledger/mysql, and give it to sale.New.
package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
	"github.com/stockade-go/stockade/sale"
)

const (
	defaultMaxConnections = 16
	connectionLifetime    = 30 * time.Minute
)

// Config holds a Ledger's options. The zero value is ready to use.
type Config struct {
	// OnCommit runs in the transaction that records the events, so what it writes
	// through tx is written exactly once. It gets each shard's events in order, and
	// may run for several shards at once.
	//
	// An error or a panic fails the commit, and the same events come again; none is
	// skipped. The sale waits meanwhile, so be quick, and do nothing that a rollback
	// cannot undo. Pass ctx to every call on tx, and neither commit nor roll it back.
	// PostgreSQL and MySQL end a transaction that is silent for 10 seconds.
	OnCommit func(ctx context.Context, tx *sql.Tx, events []sale.Event) error

	// MaxConnections bounds the connections to the database. Half are for writing
	// and half for reading. The default is 16, and the least is 2.
	MaxConnections int
}

// Ledger is an open database. It is safe for concurrent use, and any number of
// processes may open the same one.
type Ledger struct {
	store *store
}

var _ sale.Ledger = (*Ledger)(nil)

// New is for this package's subpackages. Call their Open instead.
func New(ctx context.Context, database backend.Database, config Config) (*Ledger, error) {
	connections := cmp.Or(config.MaxConnections, defaultMaxConnections)
	if connections < 2 {
		return nil, engine.Invalidf("the ledger's MaxConnections is %d, but must be at least 2", connections)
	}
	writers := connections / 2
	if database.OneWriter {
		writers = 1
	}
	l := &Ledger{store: &store{
		db:      database,
		writers: newPool(database.Writers, writers),
		readers: newPool(database.Readers, connections-connections/2),
		hook:    config.OnCommit,
	}}
	err := l.store.prepare(ctx)
	if err == nil && config.OnCommit != nil {
		err = l.store.announceHook(ctx)
	}
	if err != nil {
		_ = l.Close()
		if errors.Is(err, engine.ErrInvalid) {
			return nil, err
		}
		return nil, engine.Unavailable(fmt.Errorf("open the ledger: %w", withContext(ctx, err)))
	}
	return l, nil
}

func newPool(connector driver.Connector, size int) *sql.DB {
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	pool.SetConnMaxLifetime(connectionLifetime)
	return pool
}

// isAbsent is true of what a failed Open returns, and of the zero value.
func (l *Ledger) isAbsent() bool { return l == nil || l.store == nil }

// Ping returns nil if the database answers, takes writes and holds this ledger,
// and otherwise an error that matches stockade.ErrUnavailable.
func (l *Ledger) Ping(ctx context.Context) error {
	if l.isAbsent() {
		return engine.Unavailable(errors.New("the ledger is nil or was never opened"))
	}
	id, err := l.store.readID(ctx, l.store.readers)
	if err == nil && id != l.store.id {
		err = errors.New("the database now holds another ledger")
	}
	if err != nil {
		return engine.Unavailable(fmt.Errorf("reach the ledger: %w", withContext(ctx, err)))
	}
	return nil
}

// Close closes the connections. Close the stockade.Client first, so that it can finish its commits.
func (l *Ledger) Close() error {
	if l.isAbsent() {
		return nil
	}
	return errors.Join(l.store.readers.Close(), l.store.writers.Close())
}

// Journal is for package sale's use. It returns nil if l is nil.
func (l *Ledger) Journal() journal.Store[sale.Order, sale.Event] {
	if l.isAbsent() {
		return nil
	}
	return l.store
}
