package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// turns shares the file's one lock between a process's commits and its hooks.
type turns struct {
	waitingWriters atomic.Int32
	// hook is taken by the one hook that has the lock or is asking for it.
	hook sync.Mutex
}

// A hook that held the lock for longer than this leaves it to others for as long again.
const briefLock = 10 * time.Millisecond

type hookConnector struct{ connector }

func (c hookConnector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &hookConn{conn: opened.(*conn)}, nil
}

// hookConn starts a transaction only at its first statement, so that a hook which
// is busy elsewhere keeps no commit waiting. See backend.Claim.
type hookConn struct {
	*conn
	tx *hookTransaction
	// spoiled means that a rollback failed.
	spoiled bool
}

type hookTransaction struct {
	ctx   context.Context
	claim backend.Claim
	conn  *hookConn

	started  driver.Tx
	lockedAt time.Time
	cutOff   *time.Timer
	failure  error // of starting
}

func (c *hookConn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	claim, ok := backend.ClaimOf(ctx)
	if !ok {
		return nil, errors.New("a hook's transaction needs a claim")
	}
	c.tx = &hookTransaction{ctx: ctx, claim: claim, conn: c}
	return c.tx, nil
}

func (c *hookConn) IsValid() bool { return !c.spoiled && c.conn.IsValid() }

func (c *hookConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if err := c.tx.start(); err != nil {
		return nil, err
	}
	return c.conn.ExecContext(ctx, query, args)
}

func (c *hookConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if err := c.tx.start(); err != nil {
		return nil, err
	}
	return c.conn.QueryContext(ctx, query, args)
}

func (c *hookConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if err := c.tx.start(); err != nil {
		return nil, err
	}
	return c.conn.PrepareContext(ctx, query)
}

func (t *hookTransaction) start() error {
	if t.started != nil || t.failure != nil {
		return t.failure
	}
	if t.started, t.failure = t.lock(); t.failure != nil {
		return t.failure
	}
	t.lockedAt = time.Now()
	t.cutOff = time.AfterFunc(backend.MaxHookLock, func() { t.claim.CutOff(backend.ErrCutOff) })

	args := make([]driver.NamedValue, len(t.claim.Args))
	for i, arg := range t.claim.Args {
		value, _ := driver.DefaultParameterConverter.ConvertValue(arg) // they are integers and strings
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	result, err := t.conn.exec(t.ctx, t.claim.SQL, args)
	if err == nil {
		err = backend.ExpectChange(result)
	}
	if errors.Is(err, journal.ErrMoved) {
		t.claim.CutOff(err)
	}
	t.failure = err
	return err
}

// lock begins the real transaction once no commit of this process is waiting.
func (t *hookTransaction) lock() (driver.Tx, error) {
	turns := &t.conn.file.turns
	return whenFree(t.ctx, func() (driver.Tx, error) {
		if turns.waitingWriters.Load() > 0 || !turns.hook.TryLock() {
			return nil, errNotOurTurn
		}
		tx, err := t.conn.begin(t.ctx, driver.TxOptions{})
		if err != nil {
			turns.hook.Unlock()
		}
		return tx, err
	})
}

func (t *hookTransaction) Commit() error {
	if err := t.start(); err != nil {
		return errors.Join(err, t.Rollback())
	}
	defer t.passTurn()
	return t.started.Commit()
}

func (t *hookTransaction) Rollback() error {
	if t.started == nil {
		return nil
	}
	defer t.passTurn()
	err := t.started.Rollback()
	t.conn.spoiled = err != nil
	return err
}

func (t *hookTransaction) passTurn() {
	t.cutOff.Stop()
	turn := &t.conn.file.turns.hook
	if held := time.Since(t.lockedAt); held > briefLock {
		time.AfterFunc(held, turn.Unlock)
	} else {
		turn.Unlock()
	}
}
