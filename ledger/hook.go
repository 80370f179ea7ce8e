package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/sale"
)

func (s *store) HookExpected(ctx context.Context) (bool, error) {
	var expected int64
	err := s.one(ctx, s.readers, statement("SELECT has_hook FROM stockade_ledger"), errNoID, &expected)
	return expected != 0, err
}

// announceHook tells the processes without the hook that there is one.
func (s *store) announceHook(ctx context.Context) error {
	if known, err := s.HookExpected(ctx); err != nil || known {
		return err
	}
	return s.write(ctx, func(tx *sql.Tx) error { return s.exec(ctx, tx, "UPDATE stockade_ledger SET has_hook = 1") })
}

func (s *store) Deliver(ctx context.Context, shard journal.Shard, from, to int64, events []sale.Event) error {
	if s.hook == nil {
		return errors.New("this process has no OnCommit hook to deliver events to")
	}
	return s.writeShard(ctx, shard, func(tx *sql.Tx, cursor cursorRow) error {
		if cursor.Hooked != from || to > cursor.Seq {
			return journal.ErrMoved
		}
		cursor.Hooked = to
		if err := s.exec(ctx, tx, "UPDATE stockade_cursors SET hooked_seq = ?"+ofShard, to, shard.Sale, shard.Index); err != nil {
			return err
		}
		return s.runHook(ctx, tx, shard, cursor.Cursor, events)
	})
}

// runHook comes after the transaction's own writes, which leave the cursor as written.
func (s *store) runHook(ctx context.Context, tx *sql.Tx, shard journal.Shard, written journal.Cursor, events []sale.Event) error {
	if len(events) == 0 {
		return nil
	}
	if s.db.BeforeHook != "" {
		if err := s.exec(ctx, tx, s.db.BeforeHook); err != nil {
			return err
		}
	}
	if err := s.callHook(ctx, tx, events); err != nil {
		return fmt.Errorf("the OnCommit hook failed: %w", err)
	}
	// After some errors, a deadlock for one, MySQL and SQLite roll back and carry
	// on. If the hook ignored such an error, COMMIT would succeed and keep nothing.
	now, err := s.selectCursor(ctx, tx, shard, "")
	if err != nil {
		return fmt.Errorf("the transaction did not outlast the OnCommit hook: %w", err)
	}
	if now.EntryID != written.EntryID || now.Hooked != written.Hooked {
		return errors.New("the transaction was rolled back during the OnCommit hook, which returned no error")
	}
	return nil
}

func (s *store) callHook(ctx context.Context, tx *sql.Tx, events []sale.Event) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return s.hook(ctx, tx, events)
}
