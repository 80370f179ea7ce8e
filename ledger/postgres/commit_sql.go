package postgres

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// A batch is one statement. Its first step moves the cursors that fit. Each further
// step has an array for each column, and takes from it the slices of those commits.
//
// A row is changed by its ctid, which a subquery finds by key. A plain join would let the
// planner, while a table is still small, choose to scan it, and that plan would stay prepared.

// layout is all that decides a statement's text. Setting up its expressions takes
// longer than writing a few rows, so a statement has only those that its batch needs.
type layout struct {
	steps uint32 // backend.Batch.Shape
	// oneCommit needs no slices.
	oneCommit bool
	// scalars has a bit for each of the batch's steps whose only row needs no arrays.
	scalars uint32
}

func layoutOf(batch *backend.Batch) layout {
	l := layout{steps: batch.Shape, oneCommit: len(batch.Moves) == 1}
	// Larger batches would gain little, and multiply the statements to keep prepared.
	if l.oneCommit && batch.Moves[0].NewOrders+int64(len(batch.Changed)) <= 1 {
		for i, rows := range batch.Steps {
			if rows.Len == 1 {
				l.scalars |= 1 << i
			}
		}
	}
	return l
}

func (l layout) isScalar(step int) bool { return l.scalars&(1<<step) != 0 }

var (
	movesTable = &backend.Table{Columns: []backend.Column{
		{Name: "n"}, {Name: "sale_id"}, {Name: "shard"}, {Name: "epoch"}, {Name: "from_seq"}, {Name: "from_id", Kind: backend.Text},
		{Name: "to_seq"}, {Name: "to_id", Kind: backend.Text}, {Name: "new_orders"},
	}}
	orderKeyColumns = []backend.Column{{Name: "buyer", Kind: backend.Text}, {Name: "order_id", Kind: backend.Text}}

	typeNames = map[backend.Kind]string{
		backend.Integer: "bigint", backend.Boolean: "boolean", backend.Time: "timestamptz", backend.Text: "text", backend.Binary: "bytea",
	}

	statementsByLayout sync.Map
)

const (
	// missingRow starts a text that fails the statement, since it cannot be cast to a ctid.
	missingRow = " is missing from "

	ofOrderKey = "sale_id = k.sale_id AND buyer = k.buyer AND order_id = k.order_id"
)

func commitStatement(batch *backend.Batch, l layout) string {
	if text, ok := statementsByLayout.Load(l); ok {
		return text.(string)
	}
	w := stepWriter{layout: l, deletions: map[string]string{}}
	steps := []string{"moved AS (" + w.moveCursors() + ")"}
	for i, rows := range batch.Steps {
		name := fmt.Sprint("step", i)
		steps = append(steps, name+" AS ("+w.step(name, rows.Table, w.source(rows.Table, l.isScalar(i)))+")")
	}
	text := "WITH " + strings.Join(steps, ",\n") + "\nSELECT " + backend.CursorColumns(nowMillis) + " FROM moved c"
	statementsByLayout.Store(l, text)
	return text
}

// stepWriter numbers the parameters in the order of commitValues.
type stepWriter struct {
	layout
	parameters int
	deletions  map[string]string // the step that deletes from each table
}

func (w *stepWriter) scalar(kind backend.Kind) string {
	w.parameters++
	return fmt.Sprintf("$%d::%s", w.parameters, typeNames[kind])
}

func (w *stepWriter) array(kind backend.Kind) string { return "(" + w.scalar(kind) + "[])" }

func (w *stepWriter) unnest(kind backend.Kind) string { return "unnest" + w.array(kind) }

func (w *stepWriter) slice(kind backend.Kind) string {
	return "unnest(" + w.array(kind) + "[first_row:last_row])"
}

func selectList(columns []backend.Column, value func(backend.Kind) string) (list []string) {
	for _, column := range columns {
		list = append(list, value(column.Kind)+" AS "+column.Name)
	}
	return list
}

// moveCursors passes over a cursor that is written while the statement waits for it,
// since the statement would not see the rows that were written with it.
func (w *stepWriter) moveCursors() string {
	value := w.unnest
	if w.oneCommit {
		value = w.scalar
	}
	source := "(SELECT k.*, (SELECT ctid FROM stockade_cursors WHERE sale_id = k.sale_id AND shard = k.shard) AS place FROM (SELECT " +
		strings.Join(selectList(movesTable.Columns, value), ", ") + ") k OFFSET 0) k"
	return fmt.Sprintf(`UPDATE stockade_cursors c SET seq = k.to_seq, entry_id = k.to_id, orders = c.orders + k.new_orders FROM %s
		WHERE c.ctid = k.place AND c.epoch = k.epoch AND c.seq = k.from_seq AND c.entry_id = k.from_id AND NOT c.deleted AND c.orders + k.new_orders < %d
		RETURNING c.*, k.n, c.order_base + c.orders - k.new_orders AS last_order_no`, source, backend.OrdersPerShard)
}

func (w *stepWriter) step(name string, table *backend.Table, source string) string {
	switch table.Action {
	case backend.Update:
		return update(table, source)
	case backend.Delete:
		w.deletions[table.Name] = name
		return "DELETE FROM " + table.Name + " WHERE ctid = ANY (ARRAY(SELECT found.ctid FROM " + source +
			", LATERAL (SELECT ctid FROM " + table.Name + " WHERE " + matchKey(table) + " OFFSET 0) found)) RETURNING 1"
	}
	insert := "INSERT " + table.Into() + "SELECT " + backend.Join(table.AllColumns(), "k.#", ",") + " FROM " + source
	if deletion, ok := w.deletions[table.Name]; ok {
		// Steps run in no fixed order, unless one reads another's result.
		insert += " WHERE (SELECT count(*) FROM " + deletion + ") >= 0"
	}
	return insert + table.OnConflict()
}

// source returns a subquery k of the table's rows in the commits whose cursors moved.
func (w *stepWriter) source(table *backend.Table, isScalar bool) string {
	value, commits := w.unnest, "moved"
	if isScalar {
		value = w.scalar
	} else if !w.oneCommit {
		ends := w.array(backend.Integer)
		value = w.slice
		commits = "(SELECT sale_id, shard, last_order_no, " + ends + "[n] + 1 AS first_row, " + ends + "[n + 1] AS last_row FROM moved OFFSET 0) m"
	}
	var selected []string
	columns := table.Columns
	switch table.Owner {
	case backend.OfShard:
		selected = []string{"sale_id", "shard"}
	case backend.OfNewOrder:
		selected = []string{"last_order_no + " + value(backend.Integer) + " AS order_no"}
	case backend.OfChangedOrder:
		selected, columns = []string{"sale_id"}, slices.Concat(orderKeyColumns, columns)
	}
	source := "(SELECT " + strings.Join(append(selected, selectList(columns, value)...), ", ") + " FROM " + commits + ") k"
	if table.Owner == backend.OfChangedOrder && table.Action != backend.Update {
		return "(SELECT k.*, (SELECT order_no FROM stockade_orders WHERE " + ofOrderKey + ") AS order_no FROM " + source + " OFFSET 0) k"
	}
	return source
}

func matchKey(table *backend.Table) string {
	return backend.Join(table.KeyColumns(), "# = k.#", " AND ")
}

func update(table *backend.Table, source string) string {
	key, named := matchKey(table), table.Columns[:table.Key]
	if table.Owner == backend.OfChangedOrder {
		key, named = ofOrderKey, orderKeyColumns
	}
	missing := "('" + missingRow + table.Name + ":' || " + backend.Join(named, "' # ' || k.#", " || ") + ")::tid"
	place := "COALESCE((SELECT ctid FROM " + table.Name + " WHERE " + key + "), " + missing + ")"
	return "UPDATE " + table.Name + " SET " + table.Assignments("k.#") +
		" FROM (SELECT k.*, " + place + " AS place FROM " + source + " OFFSET 0) k WHERE " + table.Name + ".ctid = k.place"
}
