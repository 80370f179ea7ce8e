package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
	"github.com/stockade-go/stockade/sale"
)

func (s *store) Orders(ctx context.Context, shard journal.Shard, after int64, limit int) (orders []sale.Order, last int64, err error) {
	last = after
	err = s.readShard(ctx, shard, func(tx *sql.Tx, cursor cursorRow) error {
		count := min(int64(limit), cursor.orders-after)
		if after < 0 || count <= 0 {
			return nil
		}
		last = after + count
		which := statement("order_no > ? AND order_no <= ?", cursor.orderBase+after, cursor.orderBase+last)
		orders, err = s.selectOrders(ctx, tx, which, int(count))
		if err == nil && len(orders) != int(count) {
			// A rebuild that passed over the gap would sell those orders' units again.
			return fmt.Errorf("%d of the rows with order_no %d to %d are missing from stockade_orders",
				int(count)-len(orders), cursor.orderBase+after+1, cursor.orderBase+last)
		}
		return err
	})
	if err != nil {
		return nil, after, err
	}
	return orders, last, nil
}

func (s *store) FindOrders(ctx context.Context, shard journal.Shard, keys []journal.OrderKey) (orders []sale.Order, err error) {
	err = s.readShard(ctx, shard, func(tx *sql.Tx, cursor cursorRow) error {
		numbers, err := s.locate(ctx, tx, shard, cursor, keys)
		numbers = slices.DeleteFunc(numbers, func(number int64) bool { return number == 0 })
		if err != nil || len(numbers) == 0 {
			return err
		}
		orders, err = s.selectOrders(ctx, tx, s.db.In("order_no", numbers), len(numbers))
		return err
	})
	return orders, err
}

// locate returns each key's order_no, or 0 if the shard has no such order.
func (s *store) locate(ctx context.Context, tx *sql.Tx, shard journal.Shard, cursor cursorRow, keys []journal.OrderKey) ([]int64, error) {
	numbers := make([]int64, len(keys))
	var index, number int64
	for start := 0; start < len(keys); start += maxListed {
		query := s.db.Locate(shard.Sale, keys[start:min(start+maxListed, len(keys))])
		err := s.each(ctx, tx, query, []any{&index, &number}, func() {
			if cursor.owns(number) {
				numbers[start+int(index)] = number
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

// selectOrders reads three tables with the same condition on order_no. That
// leaves no join for a planner with stale statistics to get wrong.
func (s *store) selectOrders(ctx context.Context, tx *sql.Tx, which backend.Statement, expected int) ([]sale.Order, error) {
	var (
		orders  = make([]sale.Order, 0, expected)
		numbers = make([]int64, 0, expected)
		number  int64
	)
	each := func(columns, table, order string, targets []any, visit func()) error {
		query := statement("SELECT order_no, "+columns+" FROM "+table+" WHERE "+which.SQL+" ORDER BY order_no"+order, which.Args...)
		return s.each(ctx, tx, query, append([]any{&number}, targets...), visit)
	}
	ofOrder := func(visit func(*sale.Order)) func() {
		return func() {
			if i, found := slices.BinarySearch(numbers, number); found {
				visit(&orders[i])
			}
		}
	}

	var (
		order            sale.Order
		created, expires instant
	)
	err := each("buyer, order_id, state, revision, created_at, expires_at", ordersTable.Name, "",
		[]any{&order.Buyer, &order.ID, (*string)(&order.State), &order.Revision, &created, &expires}, func() {
			order.CreatedAt, order.ExpiresAt = created.time, expires.time
			orders, numbers = append(orders, order), append(numbers, number)
		})
	if err != nil {
		return nil, err
	}
	var line lineRow
	err = each("sku, quantity, refunded, restocked", linesTable.Name, ", sku",
		[]any{&line.SKU, &line.Quantity, &line.refunded, &line.restocked}, ofOrder(line.addTo))
	if err != nil {
		return nil, err
	}
	var amount amountRow
	err = each("kind, balance, amount, refunded", amountsTable.Name, ", kind, balance",
		[]any{&amount.kind, &amount.balance, &amount.amount, &amount.refunded}, ofOrder(amount.addTo))
	return orders, err
}

type lineRow struct {
	sale.Line
	refunded, restocked int64
}

func (l *lineRow) addTo(order *sale.Order) {
	order.Lines = append(order.Lines, l.Line)
	if l.refunded == 0 {
		return
	}
	back := returned(order)
	back.Lines = append(back.Lines, sale.Line{SKU: l.SKU, Quantity: l.refunded})
	if l.restocked != 0 {
		back.Restocked = append(back.Restocked, sale.Line{SKU: l.SKU, Quantity: l.restocked})
	}
}

type amountRow struct {
	kind, balance    string
	amount, refunded int64
}

func (a *amountRow) addTo(order *sale.Order) {
	a.appendTo(&order.Debits, &order.Credits, a.amount)
	if a.refunded != 0 {
		back := returned(order)
		a.appendTo(&back.Debits, &back.Credits, a.refunded)
	}
}

func (a *amountRow) appendTo(debits, credits *[]sale.Amount, amount int64) {
	list := credits
	if a.kind == debit {
		list = debits
	}
	*list = append(*list, sale.Amount{Balance: a.balance, Amount: amount})
}

func returned(order *sale.Order) *sale.Returned {
	if order.Refunded == nil {
		order.Refunded = &sale.Returned{}
	}
	return order.Refunded
}

// instant scans a timestamp column. Neighbouring orders mostly share their
// times, so it parses SQLite's text only when that changes.
type instant struct {
	time time.Time
	text string
}

func (i *instant) Scan(value any) (err error) {
	switch value := value.(type) {
	case nil:
		*i = instant{}
	case time.Time:
		*i = instant{time: value.UTC()}
	case string:
		if value != i.text {
			i.text = value
			i.time, err = time.Parse(backend.TimeLayout, value)
		}
	default:
		err = fmt.Errorf("a %T is not a time", value)
	}
	return err
}
