package backend

import (
	"encoding/json"
	"fmt"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// Batch is the commits of one transaction.
type Batch struct {
	// Moves has one for each commit, by sale and shard. Locks are taken in that order.
	Moves []Move
	// Steps are not empty. A table's Delete stands before its Insert, and must run first.
	Steps []*Rows
	// Shape is equal for batches whose steps have the same tables.
	Shape uint32
	// Changed are the orders that have rows already.
	Changed []Order
}

// Move is what a commit expects of its cursor, and does to it.
type Move struct {
	Shard     journal.Shard
	Epoch     int64
	From, To  journal.Position
	NewOrders int64
}

// Order identifies an order.
type Order struct {
	Sale int64
	journal.OrderKey
}

// Fits reports whether a cursor meets the commit's condition.
func (m *Move) Fits(cursor journal.Cursor) bool {
	return cursor.Exists && !cursor.Deleted && cursor.Epoch == m.Epoch && cursor.Position == m.From
}

// HasRoom reports whether the shard has numbers left for the commit's orders. If not, it is passed over.
func (m *Move) HasRoom(cursor Cursor) bool { return cursor.Orders+m.NewOrders < OrdersPerShard }

// Write is rows with all their values, one row after another.
type Write struct {
	Table *Table
	Args  []any
}

var moveCursors = &Table{
	Name: "stockade_cursors", Action: Update,
	Columns: []Column{{Name: "seq"}, {Name: "entry_id", Kind: Text}, {Name: "orders"}},
}

// Resolve is for a dialect that locks the cursors first, and then writes. It takes
// those and the number of each Changed order, or 0 for one that has no row. It returns
// the writes of the commits that fit, and the cursors as they will leave them.
func (b *Batch) Resolve(locked Cursors, numbers []int64) ([]Write, Cursors, error) {
	writes := make([]Write, len(b.Steps)+1)
	for i, rows := range b.Steps {
		writes[i] = Write{Table: rows.Table, Args: make([]any, 0, rows.Len*rows.Table.Width())}
	}
	moves := &writes[len(b.Steps)]
	moves.Table = moveCursors

	moved := Cursors{}
	for commit, move := range b.Moves {
		cursor := locked[move.Shard]
		if !move.Fits(cursor.Cursor) || !move.HasRoom(cursor) {
			continue
		}
		for i, rows := range b.Steps {
			if err := b.resolveRows(&writes[i], rows, commit, &cursor, numbers); err != nil {
				return nil, nil, err
			}
		}
		cursor.Position, cursor.Orders = move.To, cursor.Orders+move.NewOrders
		moves.Args = append(moves.Args, move.Shard.Sale, int64(move.Shard.Index), cursor.Seq, cursor.ID, cursor.Orders)
		moved[move.Shard] = cursor
	}
	return writes, moved, nil
}

func (b *Batch) resolveRows(write *Write, rows *Rows, commit int, cursor *Cursor, numbers []int64) error {
	var sale, shard any = cursor.Shard.Sale, int64(cursor.Shard.Index)
	for row, end := rows.Span(commit); row < end; row++ {
		switch rows.Table.Owner {
		case OfShard:
			write.Args = append(write.Args, sale, shard)
		case OfNewOrder:
			write.Args = append(write.Args, cursor.OrderBase+cursor.Orders+rows.Orders[row])
		case OfChangedOrder:
			index := rows.Orders[row]
			if !cursor.Owns(numbers[index]) {
				order := b.Changed[index]
				return fmt.Errorf("order %q of buyer %q has changed, but its row is missing from stockade_orders", order.ID, order.Buyer)
			}
			write.Args = append(write.Args, numbers[index])
		}
		write.Args = rows.AppendArgs(write.Args, row)
	}
	return nil
}

// MaxListed bounds the keys or numbers in one statement.
const MaxListed = 1000

// OrdersJSON returns orders as [[sale, buyer, id], ...].
func OrdersJSON(orders []Order) string {
	triples := make([][3]any, len(orders))
	for i, order := range orders {
		triples[i] = [3]any{order.Sale, order.Buyer, order.ID}
	}
	return encode(triples)
}

// NumbersJSON returns numbers as [1,2,...].
func NumbersJSON(numbers []int64) string { return encode(numbers) }

func encode[T []int64 | [][3]any](value T) string {
	text, _ := json.Marshal(value) // these values cannot fail
	return string(text)
}
