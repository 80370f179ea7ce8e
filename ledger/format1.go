package ledger

import (
	"context"
	"database/sql"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

func (s *store) Format1Fields(ctx context.Context, shard journal.Shard, after string, limit int) ([]journal.Record, error) {
	return s.readRecords(ctx, statement("SELECT name, value, 0 FROM stockade_fields"+ofShard+" AND name > ? ORDER BY name LIMIT ?",
		shard.Sale, shard.Index, after, limit))
}

func (s *store) Upgrade(ctx context.Context, shard journal.Shard, items []journal.Item, records []journal.Record, last bool) error {
	builder := newBatchBuilder()
	builder.addItems(items)
	builder.addRecords(records)
	batch := builder.finish()
	return s.writeShard(ctx, shard, func(tx *sql.Tx, cursor backend.Cursor) error {
		if cursor.Format != 1 {
			return nil
		}
		for _, rows := range batch.Steps {
			if err := s.writeRows(ctx, tx, shard, rows); err != nil {
				return err
			}
		}
		if !last {
			// A commit that is waiting for the cursor learns from its change that it must read again.
			return s.exec(ctx, tx, "UPDATE stockade_cursors SET upgraded_ms = "+s.db.NowMillis+ofShard, shard.Sale, shard.Index)
		}
		if err := s.exec(ctx, tx, "DELETE FROM stockade_fields"+ofShard, shard.Sale, shard.Index); err != nil {
			return err
		}
		return s.exec(ctx, tx, "UPDATE stockade_cursors SET format = 2, upgraded_ms = "+s.db.NowMillis+ofShard, shard.Sale, shard.Index)
	})
}

// writeRows writes a shard's rows outside a commit.
func (s *store) writeRows(ctx context.Context, tx *sql.Tx, shard journal.Shard, rows *backend.Rows) error {
	const rowsAtOnce = 64
	table := rows.Table
	for row := 0; row < rows.Len; {
		count, query := 1, "DELETE FROM "+table.Name+table.WhereKey()
		if table.Action != backend.Delete {
			if rows.Len-row >= rowsAtOnce {
				count = rowsAtOnce
			}
			query = s.insert(table, count)
		}
		var args []any
		for end := row + count; row < end; row++ {
			args = rows.AppendArgs(append(args, shard.Sale, shard.Index), row)
		}
		if err := s.exec(ctx, tx, query, args...); err != nil {
			return err
		}
	}
	return nil
}
