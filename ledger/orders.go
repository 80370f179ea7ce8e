package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

func (s *store) Orders(ctx context.Context, shard journal.Shard, query journal.OrderQuery) (orders []journal.Order, last int64, err error) {
	err = s.readShard(ctx, shard, func(tx *sql.Tx, cursor backend.Cursor) error {
		switch last = query.After; {
		case query.After < 0 || query.After >= cursor.Orders || query.Limit <= 0:
		case query.Buyer == "" && query.State == "":
			orders, last, err = s.consecutiveOrders(ctx, tx, cursor, query)
		default:
			orders, last, err = s.matchingOrders(ctx, tx, cursor, query)
		}
		return err
	})
	if err != nil {
		return nil, query.After, err
	}
	return orders, last, nil
}

func (s *store) consecutiveOrders(ctx context.Context, tx *sql.Tx, cursor backend.Cursor, query journal.OrderQuery) ([]journal.Order, int64, error) {
	count := min(int64(query.Limit), cursor.Orders-query.After)
	first := cursor.OrderBase + query.After + 1
	orders, err := s.selectOrders(ctx, tx, orderRange(first, first+count-1), int(count))
	if err == nil && len(orders) != int(count) {
		// A rebuild that passed over the gap would sell those orders' units again.
		err = fmt.Errorf("%d of the rows with order_no %d to %d are missing from stockade_orders", int(count)-len(orders), first, first+count-1)
	}
	return orders, query.After + count, err
}

func (s *store) matchingOrders(ctx context.Context, tx *sql.Tx, cursor backend.Cursor, query journal.OrderQuery) ([]journal.Order, int64, error) {
	numbers, err := selectColumn[int64](ctx, s, tx, s.matchingNumbers(cursor, query))
	if err != nil || len(numbers) == 0 {
		return nil, query.After, err
	}
	first, last := numbers[0], numbers[len(numbers)-1]
	// Held orders are often most of the latest ones, and a range is read much faster than a list.
	if isDense := query.Buyer == "" && last-first < 2*int64(len(numbers)); isDense {
		orders, err := s.selectOrders(ctx, tx, orderRange(first, last), int(last-first+1))
		return slices.DeleteFunc(orders, func(order journal.Order) bool { return order.State != query.State }), last - cursor.OrderBase, err
	}
	orders, err := s.selectOrders(ctx, tx, s.db.In("order_no", numbers), len(numbers))
	return orders, last - cursor.OrderBase, err
}

func orderRange(first, last int64) backend.Statement {
	return statement("order_no >= ? AND order_no <= ?", first, last)
}

func (s *store) matchingNumbers(cursor backend.Cursor, query journal.OrderQuery) backend.Statement {
	after, before := cursor.OrderBase+query.After, cursor.OrderBase+cursor.Orders+1
	switch {
	case query.Buyer != "":
		// The expressions leave the planner only the index that starts with the buyer.
		return statement(`SELECT order_no FROM stockade_orders WHERE sale_id = ? AND buyer = ?
			AND order_no - 0 > ? AND order_no - 0 < ? AND ? IN ('', state) ORDER BY order_no - 0 LIMIT ?`,
			cursor.Shard.Sale, query.Buyer, after, before, query.State, query.Limit)
	case query.State == "sold":
		// Most orders are, so a page is never far. The expression keeps MariaDB from reading its index on state from the start.
		return statement(`SELECT order_no FROM stockade_orders
			WHERE COALESCE(state, '') = 'sold' AND order_no > ? AND order_no < ? ORDER BY order_no LIMIT ?`,
			after, before, query.Limit)
	}
	return statement(s.db.OrdersInState, query.State, after, before, query.Limit)
}

func (s *store) CountOrders(ctx context.Context, shard journal.Shard) (int64, error) {
	cursor, err := s.selectCursor(ctx, s.readers, shard, "")
	return cursor.Orders, err
}

func (s *store) FindOrders(ctx context.Context, shard journal.Shard, keys []journal.OrderKey) (orders []journal.Order, err error) {
	err = s.readShard(ctx, shard, func(tx *sql.Tx, cursor backend.Cursor) error {
		numbers, err := s.locate(ctx, tx, cursor, keys)
		if err != nil || len(numbers) == 0 {
			return err
		}
		orders, err = s.selectOrders(ctx, tx, s.db.In("order_no", numbers), len(numbers))
		return err
	})
	return orders, err
}

// locate returns the order_no of those of the orders that the shard has.
func (s *store) locate(ctx context.Context, tx *sql.Tx, cursor backend.Cursor, keys []journal.OrderKey) (numbers []int64, err error) {
	orders := make([]backend.Order, len(keys))
	for i, key := range keys {
		orders[i] = backend.Order{Sale: cursor.Shard.Sale, OrderKey: key}
	}
	var index, number int64
	err = s.each(ctx, tx, s.db.Locate(orders), []any{&index, &number}, func() {
		if cursor.Owns(number) {
			numbers = append(numbers, number)
		}
	})
	return numbers, err
}

// selectOrders reads four tables with the same condition on order_no. That
// leaves no join for a planner with stale statistics to get wrong.
func (s *store) selectOrders(ctx context.Context, tx *sql.Tx, which backend.Statement, expected int) ([]journal.Order, error) {
	var (
		orders  = make([]journal.Order, 0, expected)
		numbers = make([]int64, 0, expected)
		number  int64
	)
	each := func(columns, table, order string, targets []any, visit func()) error {
		query := statement("SELECT order_no, "+columns+" FROM "+table+" WHERE "+which.SQL+" ORDER BY order_no"+order, which.Args...)
		return s.each(ctx, tx, query, append([]any{&number}, targets...), visit)
	}
	ofOrder := func(visit func(*journal.Order)) func() {
		return func() {
			if i, found := slices.BinarySearch(numbers, number); found {
				visit(&orders[i])
			}
		}
	}

	var (
		order            journal.Order
		created, expires instant
	)
	err := each("buyer, order_id, state, revision, created_at, expires_at, meta, payment_id, private_data", "stockade_orders", "",
		[]any{
			&order.Buyer, &order.ID, &order.State, &order.Revision, &created, &expires,
			orEmpty(&order.Meta), orEmpty(&order.PaymentID), orEmpty(&order.Private),
		}, func() {
			order.CreatedMS, order.ExpiresMS = created.millis, expires.millis
			orders, numbers = append(orders, order), append(numbers, number)
		})
	if err != nil {
		return nil, err
	}

	var line journal.Line
	err = each("sku, quantity, refunded, restocked", "stockade_order_lines", ", sku",
		[]any{&line.SKU, &line.Quantity, &line.Refunded, &line.Restocked},
		ofOrder(func(order *journal.Order) { order.Lines = append(order.Lines, line) }))
	if err != nil {
		return nil, err
	}

	var (
		amount journal.Amount
		kind   string
	)
	err = each("kind, balance, amount, refunded", "stockade_order_amounts", ", kind, balance",
		[]any{&kind, &amount.Balance, &amount.Amount, &amount.Refunded},
		ofOrder(func(order *journal.Order) {
			amount.Credit = kind == credit
			order.Amounts = insertAmount(order.Amounts, amount)
		}))
	if err != nil {
		return nil, err
	}

	var use journal.Use
	err = each("sku, used_sku, quantity", "stockade_order_uses", ", sku, used_sku", []any{&use.SKU, &use.Used, &use.Quantity},
		ofOrder(func(order *journal.Order) { order.Uses = append(order.Uses, use) }))
	return orders, err
}

// insertAmount keeps debits before credits, which the table's key has the other way round.
func insertAmount(amounts []journal.Amount, amount journal.Amount) []journal.Amount {
	at := len(amounts)
	for !amount.Credit && at > 0 && amounts[at-1].Credit {
		at--
	}
	return slices.Insert(amounts, at, amount)
}
