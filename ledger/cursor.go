package ledger

import (
	"context"
	"database/sql"
	"time"

	"github.com/stockade-go/stockade/internal/journal"
)

// Each shard numbers its orders without gaps in a range of its own. So one
// integer identifies an order, and a page of orders is a range of the primary key.
const (
	ordersPerShard = 10_000_000_000
	maxShards      = 900_000_000
)

const ofShard = " WHERE sale_id = ? AND shard = ?"

type cursorRow struct {
	journal.Cursor
	// The shard's orders have the numbers orderBase+1 to orderBase+orders.
	orderBase, orders int64
}

func (c *cursorRow) owns(orderNo int64) bool {
	return orderNo > c.orderBase && orderNo <= c.orderBase+c.orders
}

func (s *store) selectCursor(ctx context.Context, q querier, shard journal.Shard, suffix string) (cursor cursorRow, err error) {
	query := statement("SELECT epoch, seq, entry_id, hooked_seq, lease_until_ms > "+s.db.NowMillis+
		", deleted, order_base, orders FROM stockade_cursors"+ofShard+suffix, shard.Sale, shard.Index)
	err = s.one(ctx, q, query, journal.ErrNoSale,
		&cursor.Epoch, &cursor.Seq, &cursor.EntryID, &cursor.Hooked, &cursor.Leased, &cursor.Deleted, &cursor.orderBase, &cursor.orders)
	return cursor, err
}

// writeShard is write with the shard's cursor locked.
func (s *store) writeShard(ctx context.Context, shard journal.Shard, work func(*sql.Tx, cursorRow) error) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		cursor, err := s.selectCursor(ctx, tx, shard, s.db.ForUpdate)
		if err != nil {
			return err
		}
		return work(tx, cursor)
	})
}

// readShard is read with the shard's cursor in the same snapshot.
func (s *store) readShard(ctx context.Context, shard journal.Shard, work func(*sql.Tx, cursorRow) error) error {
	return s.read(ctx, func(tx *sql.Tx) error {
		cursor, err := s.selectCursor(ctx, tx, shard, "")
		if err != nil {
			return err
		}
		return work(tx, cursor)
	})
}

func (s *store) Cursor(ctx context.Context, shard journal.Shard) (journal.Cursor, error) {
	cursor, err := s.selectCursor(ctx, s.readers, shard, "")
	return cursor.Cursor, err
}

func (s *store) Fence(ctx context.Context, shard journal.Shard, epoch int64, lease time.Duration) (journal.Cursor, error) {
	var fenced journal.Cursor
	err := s.writeShard(ctx, shard, func(tx *sql.Tx, cursor cursorRow) error {
		if cursor.Epoch != epoch || cursor.Leased || cursor.Deleted {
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
	return s.writeShard(ctx, shard, func(tx *sql.Tx, cursor cursorRow) error {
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
