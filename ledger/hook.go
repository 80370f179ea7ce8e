package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
	"github.com/stockade-go/stockade/sale"
)

// Hook is a consumer of committed events. It never stops a sale: a slow or failing one falls behind.
type Hook struct {
	// Name is how the ledger remembers how far the hook has got, so keep it when the
	// code changes. Processes that have a hook of one name share its work. A new name
	// starts at the oldest events that have not been pruned. It is at most 128 bytes.
	Name string

	// Handle runs in a transaction that also moves the hook's cursor, so what it
	// writes through tx is written exactly once. It gets each shard's events in order,
	// and may run for several shards at once.
	//
	// After an error or a panic the same events come again, so do nothing that a
	// rollback cannot undo. Pass ctx to every call on tx, return every error that you
	// get from it, and neither commit nor roll it back. PostgreSQL and MySQL end a
	// transaction that is silent for 10 seconds. SQLite has one writer at a time, so
	// there the transaction ends 2 seconds after its first statement.
	Handle func(ctx context.Context, tx *sql.Tx, events []sale.Event) error

	// Send, in place of Handle, passes events to something other than the ledger's database, such as
	// a queue. It gets each shard's events in order and at least once, in one process at a time, and
	// has 20 seconds. It runs in no transaction, and no call on a sale waits for it.
	//
	// After an error the events come again, fewer at a time, and after pauses that grow to 30 seconds.
	// Health names an event as at fault only if the error matches ErrEventRejected.
	Send func(ctx context.Context, events []sale.Event) error
}

func (c Config) allHooks() ([]Hook, error) {
	hooks := slices.Clone(c.Hooks)
	if c.OnCommit != nil {
		hooks = append(hooks, Hook{Name: "default", Handle: c.OnCommit})
	}
	named := map[string]bool{}
	for _, hook := range hooks {
		switch name := hook.Name; {
		case name == "" || len(name) > journal.MaxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
			return nil, engine.Invalidf("a hook's name must be 1 to %d bytes of UTF-8 without control characters, not %q", journal.MaxName, name)
		case hook.Handle == nil && hook.Send == nil:
			return nil, engine.Invalidf("the hook %q has no Handle", name)
		case hook.Handle != nil && hook.Send != nil:
			return nil, engine.Invalidf("the hook %q has both Handle and Send", name)
		case named[name]:
			return nil, engine.Invalidf("two hooks are named %q", name)
		}
		named[hook.Name] = true
	}
	return hooks, nil
}

// ownHook has connections of its own, so that it can starve neither commits nor other hooks.
type ownHook struct {
	Hook
	pool *sql.DB // nil with Send, which holds no connection
	// running bounds the calls of Handle, including those that ignore their context and go on.
	running chan struct{}
}

func (s *store) OwnHooks() []string { return slices.Sorted(maps.Keys(s.hooks)) }

func (s *store) Deliver(ctx context.Context, name string, shard journal.Shard, from, to journal.Place, events []sale.Event) error {
	hook := s.hooks[name]
	if hook == nil {
		return fmt.Errorf("this process has no hook named %q", name)
	}
	head, err := s.expectHookAt(ctx, name, shard, from)
	switch {
	case err != nil:
		return err
	case to.Seq > head:
		return journal.ErrMoved // as after a restore of the database
	case to == from && len(events) == 0:
		return nil
	case to == from:
		return errors.New("a delivery of events must move the hook's cursor")
	case hook.Send != nil:
		return s.send(ctx, hook, shard, from, to, events)
	}
	claim := statement("UPDATE stockade_hook_cursors SET seq = ?, events = ?, failure = NULL, failed_event = NULL"+ofHookAt,
		to.Seq, to.Events, shard.Sale, shard.Index, name, from.Seq, from.Events)
	isClaimed := statement("SELECT 1 FROM stockade_hook_cursors"+ofHookAt, shard.Sale, shard.Index, name, to.Seq, to.Events)

	ctx, cutOff := context.WithCancelCause(ctx)
	defer cutOff(nil)
	ctx = backend.WithClaim(ctx, backend.Claim{Statement: claim, CutOff: cutOff})
	err = transact(ctx, hook.pool, nil, func(tx *sql.Tx) error {
		// The row's lock keeps other processes from running the hook on the same events.
		if !s.db.OneWriter {
			if err := s.move(ctx, tx, claim); err != nil {
				return err
			}
		}
		return s.runHook(ctx, tx, hook, events, isClaimed)
	})
	switch cause := context.Cause(ctx); {
	case err == nil:
		return nil
	case errors.Is(cause, journal.ErrMoved):
		return journal.ErrMoved
	case errors.Is(cause, backend.ErrCutOff):
		return &journal.HookError{Err: cause}
	case isDeferredFailure(err):
		return &journal.HookError{Err: err}
	}
	return err
}

// isDeferredFailure reports whether COMMIT met a constraint or a trigger that PostgreSQL
// had put off until then. Only the hook's own tables have such.
func isDeferredFailure(err error) bool {
	const brokenConstraint, raisedByTrigger = "23", "P0"
	if _, isHooks := errors.AsType[*journal.HookError](err); isHooks {
		return false
	}
	var failure interface{ SQLState() string }
	return errors.As(err, &failure) && slices.Contains([]string{brokenConstraint, raisedByTrigger}, failure.SQLState()[:2])
}

func (s *store) runHook(ctx context.Context, tx *sql.Tx, hook *ownHook, events []sale.Event, isClaimed backend.Statement) error {
	if len(events) > 0 {
		if s.db.BeforeHook != "" {
			if err := s.exec(ctx, tx, s.db.BeforeHook); err != nil {
				return err
			}
		}
		if err := hook.call(ctx, tx, events); err != nil {
			return &journal.HookError{Err: withContext(ctx, err)}
		}
	}
	// After some errors, a deadlock for one, MySQL and SQLite roll back and carry
	// on. If the hook ignored such an error, COMMIT would succeed and keep nothing.
	err := s.one(ctx, tx, isClaimed, errors.New("it was rolled back"), new(int))
	if err != nil && len(events) > 0 && ctx.Err() == nil {
		return &journal.HookError{Err: fmt.Errorf("the transaction did not outlast the hook, which returned no error: %w", err)}
	}
	return err
}

// call returns when the context ends, even if the hook does not.
func (h *ownHook) call(ctx context.Context, tx *sql.Tx, events []sale.Event) error {
	select {
	case h.running <- struct{}{}:
	case <-ctx.Done():
		return errors.New("earlier calls of the hook have still not returned")
	}
	result := make(chan error, 1)
	go func() {
		err := errors.New("the hook ended its goroutine")
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v", cause)
			}
			<-h.running
			result <- err
		}()
		if h.Send != nil {
			err = h.Send(ctx, events)
		} else {
			err = h.Handle(ctx, tx, events)
		}
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return errors.New("the hook did not return in time")
	}
}
