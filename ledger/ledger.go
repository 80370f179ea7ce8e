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

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
	"github.com/stockade-go/stockade/sale"
)

const connectionLifetime = 30 * time.Minute

// Config holds a Ledger's options. The zero value is ready to use.
type Config struct {
	// Hooks get the events of every sale, each at its own pace.
	Hooks []Hook
	// OnCommit is the Handle of a hook named "default".
	OnCommit func(ctx context.Context, tx *sql.Tx, events []sale.Event) error

	// MaxConnections bounds the connections to the database. Hooks, if there are
	// any, share a quarter. Half of the rest are for writing and half for reading.
	// The default is 16, and the least is 2. Each hook gets one even past the bound.
	MaxConnections int

	// NoMigrate makes Open write nothing: it creates no file or table, and fails with
	// ErrNeedsMigration if it would have to. Hooks become known when they are first used.
	NoMigrate bool
}

// Ledger is an open database. It is safe for concurrent use, and any number of
// processes may open the same one.
type Ledger struct {
	store *store
}

var _ sale.Ledger = (*Ledger)(nil)

// New is for this package's subpackages. Call their Open instead.
func New(ctx context.Context, database backend.Database, config Config) (*Ledger, error) {
	connections := cmp.Or(config.MaxConnections, backend.DefaultMaxConnections)
	if connections < 2 {
		return nil, engine.Invalidf("the ledger's MaxConnections is %d, but must be at least 2", connections)
	}
	hooks, err := config.allHooks()
	if err != nil {
		return nil, err
	}
	l := &Ledger{store: newStore(database, hooks, connections)}
	err = l.store.open(ctx, config.NoMigrate)
	if err != nil {
		_ = l.Close()
		return nil, publicError(ctx, "open the ledger", err)
	}
	return l, nil
}

func newStore(database backend.Database, hooks []Hook, connections int) *store {
	s := &store{db: database, hooks: map[string]*ownHook{}}
	var handlers []Hook
	for _, hook := range hooks {
		if hook.Send != nil {
			s.hooks[hook.Name] = &ownHook{Hook: hook, running: make(chan struct{}, maxSending)}
		} else {
			handlers = append(handlers, hook)
		}
	}
	size := max(connections/4/max(len(handlers), 1), 1)
	for _, hook := range handlers {
		s.hooks[hook.Name] = &ownHook{Hook: hook, pool: s.newPool(database.Hooks, size), running: make(chan struct{}, size)}
		connections -= size
	}
	connections = max(connections, 2)
	writers := connections / 2
	if database.OneWriter {
		writers = 1
	}
	s.writers, s.readers = s.newPool(database.Writers, writers), s.newPool(database.Readers, connections-connections/2)
	return s
}

func (s *store) open(ctx context.Context, noMigrate bool) error {
	if err := s.prepare(ctx, !noMigrate); err != nil {
		return err
	}
	if err := s.readInstance(ctx); err != nil || noMigrate {
		return err
	}
	return s.registerHooks(ctx)
}

func (s *store) newPool(connector driver.Connector, size int) *sql.DB {
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	if s.db.Borrowed {
		pool.SetMaxIdleConns(0)
	}
	pool.SetConnMaxLifetime(connectionLifetime)
	return pool
}

var errAbsent = engine.Unavailable(errors.New("the ledger is nil or was never opened"))

// isAbsent is true of what a failed Open returns, and of the zero value.
func (l *Ledger) isAbsent() bool { return l == nil || l.store == nil }

// Ping returns nil if the database answers, is a primary and holds this ledger,
// and otherwise an error that matches stockade.ErrUnavailable.
func (l *Ledger) Ping(ctx context.Context) error {
	if l.isAbsent() {
		return errAbsent
	}
	return publicError(ctx, "reach the ledger", l.store.Ping(ctx))
}

// Backup copies a SQLite ledger, as of one moment, to a file that must not exist yet.
// Commits go on meanwhile. For another database it returns stockade.ErrInvalid.
func (l *Ledger) Backup(ctx context.Context, file string) error {
	if l.isAbsent() {
		return errAbsent
	}
	if l.store.db.Backup == nil {
		return engine.Invalidf("only a SQLite ledger can back itself up: use pg_dump, or mysqldump --single-transaction")
	}
	return publicError(ctx, "back up the ledger", l.store.db.Backup(ctx, l.store.readers, file))
}

// publicError makes err match stockade.ErrUnavailable, unless it is nil or the caller's mistake.
func publicError(ctx context.Context, action string, err error) error {
	if err == nil || errors.Is(err, engine.ErrInvalid) {
		return err
	}
	return engine.Unavailable(fmt.Errorf("%s: %w", action, withContext(ctx, err)))
}

// Close closes the connections. Close the stockade.Client first, so that it can finish its commits.
func (l *Ledger) Close() error {
	if l.isAbsent() {
		return nil
	}
	var err error
	for _, hook := range l.store.hooks {
		if hook.pool != nil {
			err = errors.Join(err, hook.pool.Close())
		}
	}
	return errors.Join(err, l.store.readers.Close(), l.store.writers.Close())
}

// Journal is for package sale's use. It returns nil if l is nil.
func (l *Ledger) Journal() journal.Store[sale.Event] {
	if l.isAbsent() {
		return nil
	}
	return l.store
}
