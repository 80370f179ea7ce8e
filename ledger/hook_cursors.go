package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// A hook has no row for a shard until it first gets there. Until then it is at the first entry that is left.
const (
	hookSeq         = "COALESCE(k.seq, c.pruned_seq)"
	hookPlace       = hookSeq + ", COALESCE(k.events, 0)"
	fromHookCursors = ` FROM stockade_hooks h CROSS JOIN stockade_cursors c
LEFT JOIN stockade_hook_cursors k ON k.hook = h.hook AND k.sale_id = c.sale_id AND k.shard = c.shard`

	ofHookAt = ofShard + " AND hook = ? AND seq = ? AND events = ?"

	maxFailureBytes = 4096
)

func (s *store) knownHooks(ctx context.Context, q querier) ([]string, error) {
	return selectColumn[string](ctx, s, q, statement("SELECT hook FROM stockade_hooks"))
}

// registerHooks makes this process's hooks known, once. It only reads if they are already.
func (s *store) registerHooks(ctx context.Context) error {
	if len(s.hooks) == 0 || s.hooksRegistered.Load() {
		return nil
	}
	unknown, err := s.unknownHooks(ctx, s.readers)
	if err == nil && len(unknown) > 0 {
		err = s.write(ctx, func(tx *sql.Tx) error { return s.insertHooks(ctx, tx) })
	}
	if err == nil {
		err = s.checkHookKinds(ctx)
	}
	if err == nil {
		s.hooksRegistered.Store(true)
	}
	return err
}

func (s *store) unknownHooks(ctx context.Context, q querier) ([]string, error) {
	known, err := s.knownHooks(ctx, q)
	return slices.DeleteFunc(s.OwnHooks(), func(name string) bool { return slices.Contains(known, name) }), err
}

func (s *store) insertHooks(ctx context.Context, tx *sql.Tx) error {
	if _, err := s.lockLedger(ctx, tx); err != nil {
		return err
	}
	unknown, err := s.unknownHooks(ctx, tx)
	if err != nil {
		return err
	}
	for _, name := range unknown {
		// A delivery that raced with RemoveHook may have left a cursor.
		if err := s.exec(ctx, tx, "DELETE FROM stockade_hook_cursors WHERE hook = ?", name); err != nil {
			return err
		}
		if err := s.exec(ctx, tx, "INSERT INTO stockade_hooks (hook, sends) VALUES (?, ?)", name, s.Sends(name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) selectHookCursors(ctx context.Context, q querier, where string, args ...any) (cursors []journal.HookCursor, err error) {
	var row journal.HookCursor
	targets := []any{&row.Hook, &row.Shard.Sale, &row.Shard.Index, &row.Seq, &row.Events, &row.Head, orEmpty(&row.Failure), orEmpty(&row.FailedEvent)}
	query := statement("SELECT h.hook, c.sale_id, c.shard, "+hookPlace+", c.seq, k.failure, k.failed_event"+
		fromHookCursors+" WHERE "+where+" ORDER BY h.hook, c.sale_id, c.shard", args...)
	err = s.each(ctx, q, query, targets, func() { cursors = append(cursors, row) })
	return cursors, err
}

func (s *store) HookCursors(ctx context.Context, sale int64) ([]journal.HookCursor, error) {
	if err := s.registerHooks(ctx); err != nil {
		return nil, err
	}
	return s.selectHookCursors(ctx, s.readers, "c.sale_id = ?", sale)
}

func (s *store) Behind(ctx context.Context, hook, prefix string) ([]journal.HookCursor, error) {
	if err := s.registerHooks(ctx); err != nil {
		return nil, err
	}
	return s.selectHookCursors(ctx, s.readers,
		"h.hook = ? AND "+hookSeq+" < c.seq AND (SELECT key_prefix FROM stockade_sales s WHERE s.sale_id = c.sale_id) = ?", hook, prefix)
}

// expectHookAt returns the shard's last entry if a known hook is at a place, and
// otherwise ErrMoved. Afterwards the hook's cursor has a row.
func (s *store) expectHookAt(ctx context.Context, hook string, shard journal.Shard, at journal.Place) (head int64, err error) {
	if err := s.registerHooks(ctx); err != nil {
		return 0, err
	}
	var (
		place  journal.Place
		hasRow bool
	)
	query := statement("SELECT "+hookPlace+", c.seq, k.seq IS NOT NULL"+fromHookCursors+" WHERE h.hook = ? AND c.sale_id = ? AND c.shard = ?",
		hook, shard.Sale, shard.Index)
	if err := s.one(ctx, s.readers, query, journal.ErrMoved, &place.Seq, &place.Events, &head, &hasRow); err != nil {
		return 0, err
	}
	if place != at {
		return 0, journal.ErrMoved
	}
	if hasRow {
		return head, nil
	}
	return head, s.write(ctx, func(tx *sql.Tx) error {
		return s.writeRow(ctx, tx, hookCursorsTable, shard.Sale, shard.Index, hook, at.Seq, at.Events)
	})
}

var (
	hookCursorsTable = &backend.Table{
		Name: "stockade_hook_cursors", Action: backend.Keep, Columns: columns{text("hook"), integer("seq"), integer("events")}, Key: 1,
	}
	hookSkipsTable = &backend.Table{
		Name: "stockade_hook_skips", Action: backend.Keep, Columns: columns{text("hook"), text("event_id"), timestamp("skipped_at")}, Key: 2,
	}
)

func (s *store) NoteFailure(ctx context.Context, hook string, shard journal.Shard, at journal.Place, failure, event string) error {
	if _, err := s.expectHookAt(ctx, hook, shard, at); errors.Is(err, journal.ErrMoved) {
		return nil
	} else if err != nil {
		return err
	}
	// The row may be locked by a slow delivery, and no commit must lack a connection for that.
	pool := s.writers
	if own := s.hooks[hook]; own != nil && own.pool != nil && !s.db.OneWriter {
		pool = own.pool
	}
	return transact(ctx, pool, nil, func(tx *sql.Tx) error {
		return s.exec(ctx, tx, "UPDATE stockade_hook_cursors SET failure = ?, failed_event = ?"+ofHookAt,
			storable(failure), storable(event), shard.Sale, shard.Index, hook, at.Seq, at.Events)
	})
}

// storable makes any message fit a text column.
func storable(message string) string {
	message = message[:min(len(message), maxFailureBytes)]
	return strings.ToValidUTF8(strings.ReplaceAll(message, "\x00", "\uFFFD"), "\uFFFD")
}

func (s *store) Skip(ctx context.Context, hook string, shard journal.Shard, event string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		known, err := s.knownHooks(ctx, tx)
		if err != nil {
			return err
		}
		if !slices.Contains(known, hook) {
			return fmt.Errorf("the ledger knows no hook named %q", hook)
		}
		return s.writeRow(ctx, tx, hookSkipsTable, shard.Sale, shard.Index, hook, event, s.db.Time(time.Now()))
	})
}

func (s *store) Skipped(ctx context.Context, hook string, shard journal.Shard) ([]string, error) {
	return selectColumn[string](ctx, s, s.readers,
		statement("SELECT event_id FROM stockade_hook_skips"+ofShard+" AND hook = ? ORDER BY event_id", shard.Sale, shard.Index, hook))
}

func (s *store) RemoveHook(ctx context.Context, hook string) (bool, error) {
	err := s.write(ctx, func(tx *sql.Tx) error {
		if err := s.move(ctx, tx, statement("DELETE FROM stockade_hooks WHERE hook = ?", hook)); err != nil {
			return err
		}
		if err := s.exec(ctx, tx, "DELETE FROM stockade_hook_cursors WHERE hook = ?", hook); err != nil {
			return err
		}
		return s.exec(ctx, tx, "DELETE FROM stockade_hook_skips WHERE hook = ?", hook)
	})
	if errors.Is(err, journal.ErrMoved) {
		return false, nil
	}
	return err == nil, err
}
