package ledger

import (
	"context"
	"database/sql"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
	"github.com/stockade-go/stockade/sale"
)

type changes = journal.Changes[sale.Order, sale.Event]

func (s *store) Commit(ctx context.Context, shard journal.Shard, plan func(journal.Cursor) (*changes, error)) (journal.Cursor, error) {
	var left journal.Cursor
	err := s.writeShard(ctx, shard, func(tx *sql.Tx, cursor cursorRow) error {
		left = cursor.Cursor
		planned, err := plan(cursor.Cursor)
		if err != nil || planned == nil {
			return err
		}
		// A hook that is behind gets these events in their turn, from Deliver.
		hooked := s.hook != nil && cursor.Hooked == cursor.Seq
		var batch backend.Batch
		if err := addEntries(&batch, shard, &cursor, planned.Entries); err != nil {
			return err
		}
		if err := s.addChangedOrders(ctx, tx, &batch, shard, cursor, planned.Orders); err != nil {
			return err
		}
		if err := addNewOrders(&batch, shard, &cursor, planned.Orders); err != nil {
			return err
		}
		addCounts(&batch, shard, planned)
		if hooked {
			cursor.Hooked = cursor.Seq
		}
		batch.Update("UPDATE stockade_cursors SET seq = ?, entry_id = ?, hooked_seq = ?, orders = ?"+ofShard,
			cursor.Seq, cursor.EntryID, cursor.Hooked, cursor.orders, shard.Sale, shard.Index)
		if err := s.db.Write(ctx, tx, &batch); err != nil {
			return err
		}
		if left = cursor.Cursor; !hooked {
			return nil
		}
		return s.runHook(ctx, tx, shard, left, planned.Events)
	})
	if err != nil {
		return journal.Cursor{}, err
	}
	return left, nil
}
