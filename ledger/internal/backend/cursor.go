package backend

import (
	"database/sql"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// OrdersPerShard is the size of the range in which each shard numbers its orders, without
// gaps. So one integer identifies an order, and a page of orders is a range of the primary key.
const OrdersPerShard = 10_000_000_000

// Cursor is a row of stockade_cursors.
type Cursor struct {
	journal.Cursor
	Shard journal.Shard
	// The shard's orders have the numbers OrderBase+1 to OrderBase+Orders.
	OrderBase, Orders int64
}

// CursorColumns selects what Targets receives, from stockade_cursors as c.
func CursorColumns(nowMillis string) string {
	return "c.sale_id, c.shard, c.epoch, c.seq, c.entry_id, c.lease_until_ms > " + nowMillis +
		", c.deleted, c.format, c.retired_seq, c.retired_orders, c.pruned_seq, c.order_base, c.orders"
}

// Targets returns where to scan CursorColumns, and marks the cursor as existing.
func (c *Cursor) Targets() []any {
	c.Exists = true
	return []any{
		&c.Shard.Sale, &c.Shard.Index, &c.Epoch, &c.Seq, &c.ID, &c.Leased,
		&c.Deleted, &c.Format, &c.Retired.Seq, &c.Retired.Orders, &c.Pruned, &c.OrderBase, &c.Orders,
	}
}

// Owns reports whether an order's number is in the shard.
func (c *Cursor) Owns(orderNo int64) bool {
	return orderNo > c.OrderBase && orderNo <= c.OrderBase+c.Orders
}

// Cursors are rows of stockade_cursors.
type Cursors map[journal.Shard]Cursor

// Scan reads the current result, which has CursorColumns.
func (cursors Cursors) Scan(rows *sql.Rows) error {
	var row Cursor
	return Each(rows, row.Targets(), func() { cursors[row.Shard] = row })
}
