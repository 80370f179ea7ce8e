package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
	"github.com/stockade-go/stockade/sale"
)

type orderChange = journal.OrderChange[sale.Order]

// addNewOrders also counts them on the cursor.
func addNewOrders(batch *backend.Batch, shard journal.Shard, cursor *cursorRow, changed []orderChange) error {
	orders, history := &backend.Rows{Table: ordersTable}, &backend.Rows{Table: historyTable}
	lines, amounts := &backend.Rows{Table: linesTable}, &backend.Rows{Table: amountsTable}
	for i := range changed {
		change, order := &changed[i], &changed[i].Order
		if !change.New {
			continue
		}
		if len(change.Seqs) == 0 {
			return fmt.Errorf("no entry created order %q of buyer %q", order.ID, order.Buyer)
		}
		cursor.orders++
		number := cursor.orderBase + cursor.orders
		orders.Add().Integer(number).Integer(shard.Sale).Text(order.Buyer).Text(order.ID).Text(string(order.State)).
			Integer(order.Revision).Time(order.CreatedAt).Time(order.ExpiresAt).Integer(change.Seqs[0])
		addDetails(lines, amounts, number, order)
		addHistory(history, number, change.Seqs[0], change.Seqs)
	}
	if cursor.orders >= ordersPerShard {
		return errors.New("the shard has no order numbers left")
	}
	batch.Insert(orders, lines, amounts, history)
	return nil
}

func (s *store) addChangedOrders(ctx context.Context, tx *sql.Tx, batch *backend.Batch, shard journal.Shard, cursor cursorRow, all []orderChange) error {
	var (
		changed []*orderChange
		keys    []journal.OrderKey
	)
	for i := range all {
		if change := &all[i]; !change.New {
			changed = append(changed, change)
			keys = append(keys, journal.OrderKey{Buyer: change.Order.Buyer, ID: change.Order.ID})
		}
	}
	numbers, err := s.locate(ctx, tx, shard, cursor, keys)
	if err != nil {
		return err
	}

	// The orders of one commit end in few different ways, and each takes one UPDATE.
	type outcome struct {
		state    sale.State
		revision int64
	}
	outcomes := map[outcome][]int64{}
	history := &backend.Rows{Table: historyTable}
	lines, amounts := &backend.Rows{Table: refundedLinesTable}, &backend.Rows{Table: refundedAmountsTable}
	for i, change := range changed {
		order, number := &change.Order, numbers[i]
		if number == 0 {
			return fmt.Errorf("order %q of buyer %q has changed, but its row is missing from stockade_orders", order.ID, order.Buyer)
		}
		end := outcome{order.State, order.Revision}
		outcomes[end] = append(outcomes[end], number)
		addHistory(history, number, 0, change.Seqs)
		if order.Refunded != nil {
			addDetails(lines, amounts, number, order)
		}
	}
	for end, numbers := range outcomes {
		slices.Sort(numbers)
		for some := range slices.Chunk(numbers, maxListed) {
			which := s.db.In("order_no", some)
			batch.Update("UPDATE stockade_orders SET state = ?, revision = ? WHERE "+which.SQL,
				append([]any{string(end.state), end.revision}, which.Args...)...)
		}
	}
	batch.Insert(lines, amounts, history)
	return nil
}

// addHistory adds each of the ascending seqs that comes after the given one, once.
func addHistory(history *backend.Rows, number, after int64, seqs []int64) {
	for _, seq := range seqs {
		if seq > after {
			history.Add().Integer(number).Integer(seq)
			after = seq
		}
	}
}

func addDetails(lines, amounts *backend.Rows, number int64, order *sale.Order) {
	var returned sale.Returned
	if order.Refunded != nil {
		returned = *order.Refunded
	}
	for _, line := range order.Lines {
		lines.Add().Integer(number).Text(line.SKU).Integer(line.Quantity).
			Integer(quantityOf(returned.Lines, line.SKU)).Integer(quantityOf(returned.Restocked, line.SKU))
	}
	addAmounts(amounts, number, debit, order.Debits, returned.Debits)
	addAmounts(amounts, number, credit, order.Credits, returned.Credits)
}

func addAmounts(rows *backend.Rows, number int64, kind string, amounts, returned []sale.Amount) {
	for _, amount := range amounts {
		rows.Add().Integer(number).Text(kind).Text(amount.Balance).Integer(amount.Amount).Integer(amountOf(returned, amount.Balance))
	}
}

func quantityOf(lines []sale.Line, sku string) int64 {
	for _, line := range lines {
		if line.SKU == sku {
			return line.Quantity
		}
	}
	return 0
}

func amountOf(amounts []sale.Amount, balance string) int64 {
	for _, amount := range amounts {
		if amount.Balance == balance {
			return amount.Amount
		}
	}
	return 0
}
