package ledger

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

const countColumns = "sku, available - short, held, sold"

func countTargets(counts *journal.Counts) []any {
	return []any{&counts.SKU, &counts.Available, &counts.Held, &counts.Sold}
}

func (s *store) Items(ctx context.Context, shard journal.Shard, from string, limit int) ([]journal.Item, error) {
	query := statement("SELECT "+countColumns+", stock, listed, settings FROM stockade_items"+ofShard+" AND sku >= ? ORDER BY sku LIMIT ?",
		shard.Sale, shard.Index, from, limit)
	var row journal.Item
	return readPage(ctx, s, query, &row, append(countTargets(&row.Counts), &row.Stock, &row.Listed, orEmpty(&row.Settings))...)
}

func (s *store) Balances(ctx context.Context, shard journal.Shard, after journal.Balance, limit int) ([]journal.Balance, error) {
	// MySQL would not use the index for (buyer, balance) > (?, ?).
	query := statement("SELECT buyer, balance, amount FROM stockade_balances"+ofShard+
		" AND buyer >= ? AND (buyer > ? OR balance > ?) ORDER BY buyer, balance LIMIT ?",
		shard.Sale, shard.Index, after.Buyer, after.Buyer, after.Name, limit)
	var row journal.Balance
	return readPage(ctx, s, query, &row, &row.Buyer, &row.Name, &row.Amount)
}

// Only the first table of each has a range, so the one way to reach the others is their primary keys.
const (
	sumLines = `SELECT l.sku,
	SUM(CASE WHEN o.state = 'held' THEN l.quantity ELSE 0 END),
	SUM(CASE WHEN o.state IN ('sold', 'refunded') THEN l.quantity - l.restocked ELSE 0 END)
FROM stockade_order_lines l LEFT JOIN stockade_orders o ON o.order_no = l.order_no
WHERE l.order_no > ? AND l.order_no < ? GROUP BY l.sku`

	sumUses = `SELECT u.used_sku,
	SUM(CASE WHEN o.state = 'held' THEN u.quantity * COALESCE(l.quantity, 0) ELSE 0 END),
	SUM(CASE WHEN o.state IN ('sold', 'refunded') THEN u.quantity * COALESCE(l.quantity - l.restocked, 0) ELSE 0 END)
FROM stockade_order_uses u
LEFT JOIN stockade_order_lines l ON l.order_no = u.order_no AND l.sku = u.sku
LEFT JOIN stockade_orders o ON o.order_no = u.order_no
WHERE u.order_no > ? AND u.order_no < ? GROUP BY u.used_sku`
)

func (s *store) Miscounted(ctx context.Context, shard journal.Shard) (wrong []journal.Recount, err error) {
	check := func(counts journal.Counts, byOrders units) {
		if byOrders != (units{held: counts.Held, sold: counts.Sold}) {
			wrong = append(wrong, journal.Recount{Counts: counts, HeldByOrders: byOrders.held, SoldByOrders: byOrders.sold})
		}
	}
	err = s.readShard(ctx, shard, func(tx *sql.Tx, cursor backend.Cursor) error {
		ordered, err := s.sumOrders(ctx, tx, cursor)
		if err != nil {
			return err
		}
		var counts journal.Counts
		items := statement("SELECT "+countColumns+" FROM stockade_items"+ofShard, shard.Sale, shard.Index)
		err = s.each(ctx, tx, items, countTargets(&counts), func() {
			check(counts, ordered[counts.SKU])
			delete(ordered, counts.SKU)
		})
		for sku, withoutItem := range ordered {
			check(journal.Counts{SKU: sku}, withoutItem)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(wrong, func(a, b journal.Recount) int { return strings.Compare(a.SKU, b.SKU) })
	return wrong, nil
}

type units struct{ held, sold int64 }

func (s *store) sumOrders(ctx context.Context, tx *sql.Tx, cursor backend.Cursor) (map[string]units, error) {
	var (
		bySKU = map[string]units{}
		sku   string
		row   units
	)
	for _, sum := range []string{sumLines, sumUses} {
		query := statement(sum, cursor.OrderBase, cursor.OrderBase+backend.OrdersPerShard)
		err := s.each(ctx, tx, query, []any{&sku, &row.held, &row.sold}, func() {
			bySKU[sku] = units{held: bySKU[sku].held + row.held, sold: bySKU[sku].sold + row.sold}
		})
		if err != nil {
			return nil, err
		}
	}
	return bySKU, nil
}
