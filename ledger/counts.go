package ledger

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// addCounts adds the rows that replace their predecessors: items, balances and fields.
func addCounts(batch *backend.Batch, shard journal.Shard, planned *changes) {
	items, balances, fields := &backend.Rows{Table: itemsTable}, &backend.Rows{Table: balancesTable}, &backend.Rows{Table: fieldsTable}
	add := func(rows *backend.Rows) *backend.Rows {
		return rows.Add().Integer(shard.Sale).Integer(int64(shard.Index))
	}
	for _, item := range planned.Items {
		add(items).Text(item.SKU).Integer(item.Stock).Integer(item.Available).Integer(item.Held).Integer(item.Sold)
	}
	for _, balance := range planned.Balances {
		add(balances).Text(balance.Buyer).Text(balance.Name).Integer(balance.Amount)
	}
	for _, field := range planned.Fields {
		add(fields).Text(field.Name).Text(field.Value)
	}
	batch.Insert(items, balances, fields)
}

func (s *store) Balances(ctx context.Context, shard journal.Shard, after journal.Balance, limit int) (balances []journal.Balance, err error) {
	// MySQL would not use the index for (buyer, balance) > (?, ?).
	query := statement("SELECT buyer, balance, amount FROM stockade_balances"+ofShard+
		" AND buyer >= ? AND (buyer > ? OR balance > ?) ORDER BY buyer, balance LIMIT ?",
		shard.Sale, shard.Index, after.Buyer, after.Buyer, after.Name, limit)
	var row journal.Balance
	err = s.read(ctx, func(tx *sql.Tx) error {
		return s.each(ctx, tx, query, []any{&row.Buyer, &row.Name, &row.Amount}, func() { balances = append(balances, row) })
	})
	return balances, err
}

func (s *store) Fields(ctx context.Context, shard journal.Shard, after string, limit int) (fields []journal.Field, err error) {
	query := statement("SELECT name, value FROM stockade_fields"+ofShard+" AND name > ? ORDER BY name LIMIT ?",
		shard.Sale, shard.Index, after, limit)
	var row journal.Field
	err = s.read(ctx, func(tx *sql.Tx) error {
		return s.each(ctx, tx, query, []any{&row.Name, &row.Value}, func() { fields = append(fields, row) })
	})
	return fields, err
}

// Only the lines have a range, so the one way to reach an order is its primary key.
const sumLines = `SELECT l.sku,
	SUM(CASE WHEN o.state = 'held' THEN l.quantity ELSE 0 END),
	SUM(CASE WHEN o.state IN ('sold', 'refunded') THEN l.quantity - l.restocked ELSE 0 END)
FROM stockade_order_lines l LEFT JOIN stockade_orders o ON o.order_no = l.order_no
WHERE l.order_no > ? AND l.order_no < ? GROUP BY l.sku`

func (s *store) Recount(ctx context.Context, shard journal.Shard) ([]journal.Recount, error) {
	bySKU := map[string]journal.Recount{}
	err := s.readShard(ctx, shard, func(tx *sql.Tx, cursor cursorRow) error {
		var item journal.Item
		items := statement("SELECT sku, stock, available, held, sold FROM stockade_items"+ofShard, shard.Sale, shard.Index)
		err := s.each(ctx, tx, items, []any{&item.SKU, &item.Stock, &item.Available, &item.Held, &item.Sold}, func() {
			bySKU[item.SKU] = journal.Recount{Item: item}
		})
		if err != nil {
			return err
		}
		var (
			sku        string
			held, sold int64
		)
		return s.each(ctx, tx, statement(sumLines, cursor.orderBase, cursor.orderBase+ordersPerShard), []any{&sku, &held, &sold}, func() {
			recount := bySKU[sku]
			recount.SKU, recount.HeldByOrders, recount.SoldByOrders = sku, held, sold
			bySKU[sku] = recount
		})
	})
	if err != nil {
		return nil, err
	}
	recounts := make([]journal.Recount, 0, len(bySKU))
	for _, sku := range slices.Sorted(maps.Keys(bySKU)) {
		recounts = append(recounts, bySKU[sku])
	}
	return recounts, nil
}
