package ledger

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

const ofShard = " WHERE sale_id = ? AND shard = ?"

func (s *store) fromCursors() string {
	return "SELECT " + backend.CursorColumns(s.db.NowMillis) + " FROM stockade_cursors c"
}

func (s *store) selectCursor(ctx context.Context, q querier, shard journal.Shard, suffix string) (cursor backend.Cursor, err error) {
	err = s.one(ctx, q, statement(s.fromCursors()+ofShard+suffix, shard.Sale, shard.Index), journal.ErrNoSale, cursor.Targets()...)
	return cursor, err
}

// selectCursors may return more shards than it was asked for.
func (s *store) selectCursors(ctx context.Context, shards []journal.Shard) (backend.Cursors, error) {
	if len(shards) == 0 {
		return nil, nil
	}
	query := statement(s.fromCursors()+ofShard, shards[0].Sale, shards[0].Index)
	if len(shards) > 1 {
		sales := make([]int64, len(shards))
		for i, shard := range shards {
			sales[i] = shard.Sale
		}
		slices.Sort(sales)
		query = s.db.In("sale_id", slices.Compact(sales))
		query.SQL = s.fromCursors() + " WHERE " + query.SQL
	}
	var row backend.Cursor
	cursors := backend.Cursors{}
	err := s.each(ctx, s.readers, query, row.Targets(), func() { cursors[row.Shard] = row })
	return cursors, err
}

// writeShard is write with the shard's cursor locked.
func (s *store) writeShard(ctx context.Context, shard journal.Shard, work func(*sql.Tx, backend.Cursor) error) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		cursor, err := s.selectCursor(ctx, tx, shard, s.db.ForUpdate)
		if err != nil {
			return err
		}
		return work(tx, cursor)
	})
}

// readShard is read with the shard's cursor in the same snapshot.
func (s *store) readShard(ctx context.Context, shard journal.Shard, work func(*sql.Tx, backend.Cursor) error) error {
	return s.read(ctx, func(tx *sql.Tx) error {
		cursor, err := s.selectCursor(ctx, tx, shard, "")
		if err != nil {
			return err
		}
		return work(tx, cursor)
	})
}

func (s *store) Cursors(ctx context.Context, shards []journal.Shard) ([]journal.Cursor, error) {
	found, err := s.selectCursors(ctx, shards)
	if err != nil {
		return nil, err
	}
	cursors := make([]journal.Cursor, len(shards))
	for i, shard := range shards {
		cursors[i] = found[shard].Cursor
	}
	return cursors, nil
}

func (s *store) Fence(ctx context.Context, shard journal.Shard, epoch, maxSeq int64, home string, lease time.Duration) (journal.Cursor, error) {
	var fenced journal.Cursor
	err := s.writeShard(ctx, shard, func(tx *sql.Tx, cursor backend.Cursor) error {
		if cursor.Epoch != epoch || cursor.Seq > maxSeq || cursor.Leased || cursor.Deleted {
			return journal.ErrMoved
		}
		sale, _, err := s.findByID(ctx, tx, shard.Sale)
		if err != nil {
			return err
		}
		current, err := s.selectHome(ctx, tx, sale.Prefix, "")
		if err != nil {
			return err
		}
		if current.ID != home {
			return journal.ErrMoved
		}
		fenced = cursor.Cursor
		fenced.Epoch, fenced.Leased = epoch+1, lease > 0
		return s.setLease(ctx, tx, shard, fenced.Epoch, lease)
	})
	if err != nil {
		return journal.Cursor{}, err
	}
	return fenced, nil
}

func (s *store) Renew(ctx context.Context, shard journal.Shard, epoch int64, lease time.Duration) error {
	return s.writeShard(ctx, shard, func(tx *sql.Tx, cursor backend.Cursor) error {
		if cursor.Epoch != epoch {
			return journal.ErrMoved
		}
		return s.setLease(ctx, tx, shard, epoch, lease)
	})
}

func (s *store) setLease(ctx context.Context, tx *sql.Tx, shard journal.Shard, epoch int64, lease time.Duration) error {
	from := s.db.NowMillis
	if lease <= 0 {
		from = "0" // stays released if the clock steps back
	}
	return s.exec(ctx, tx, "UPDATE stockade_cursors SET epoch = ?, lease_until_ms = "+from+" + ?"+ofShard,
		epoch, lease.Milliseconds(), shard.Sale, shard.Index)
}
