package backend

import (
	"slices"
	"strings"
)

// Kind is the type of a column's values.
type Kind int

// The kinds. Values.Integers holds the first three, and Values.Strings the others.
const (
	Integer Kind = iota
	Boolean      // 0 or 1
	Time         // Unix milliseconds
	Text
	Binary
)

// Column is a column that a commit writes.
type Column struct {
	Name string
	Kind Kind
	// Optional means that zero or "" is stored as NULL.
	Optional bool
	// Appended means that an Update adds the text to the column's, after a space.
	Appended bool
}

// Action is what is done with rows.
type Action int

// The actions. All but Insert find their row by its key.
const (
	Insert  Action = iota
	Replace        // inserts the row or overwrites it
	Keep           // inserts the row unless it is there
	Update         // the row must exist
	Delete         // the key may be the start of the primary key
)

// Owner is what a row belongs to. It gives the first columns of the row's key.
type Owner int

// The owners. An order's number is not known until its cursor is locked, so the
// first value of an order's row stands in for it.
const (
	OfShard        Owner = iota // sale_id and shard, which are not among the values
	OfNewOrder                  // the order's place among its commit's new ones, from 1
	OfChangedOrder              // the order's index in Batch.Changed
)

// Table is one way to write to a table.
type Table struct {
	Name   string
	Action Action
	Owner  Owner
	// Columns are those after the owner's. The first Key of them complete the key.
	Columns []Column
	Key     int
}

var (
	shardColumns = []Column{{Name: "sale_id"}, {Name: "shard"}}
	orderColumns = []Column{{Name: "order_no"}}
)

func (t *Table) ownerColumns() []Column {
	if t.Owner == OfShard {
		return shardColumns
	}
	return orderColumns
}

// AllColumns returns the owner's columns and then the others.
func (t *Table) AllColumns() []Column { return slices.Concat(t.ownerColumns(), t.Columns) }

// KeyColumns returns the columns that find a row.
func (t *Table) KeyColumns() []Column { return slices.Concat(t.ownerColumns(), t.Columns[:t.Key]) }

// Width is the number of AllColumns.
func (t *Table) Width() int { return len(t.ownerColumns()) + len(t.Columns) }

// Into returns an INSERT's INTO clause.
func (t *Table) Into() string {
	return "INTO " + t.Name + " (" + Join(t.AllColumns(), "#", ",") + ") "
}

// Values returns a VALUES clause with placeholders for a number of rows.
func (t *Table) Values(rows int) string {
	return "VALUES " + Repeat("("+Repeat("?", t.Width(), ",")+")", rows, ",")
}

// WhereKey returns a WHERE clause with a placeholder for each of KeyColumns.
func (t *Table) WhereKey() string { return " WHERE " + Join(t.KeyColumns(), "# = ?", " AND ") }

// Assignments returns a SET list. In the pattern for a new value, # is the column's name.
func (t *Table) Assignments(pattern string) string {
	var assignments []string
	for _, column := range t.Columns[t.Key:] {
		value := strings.ReplaceAll(pattern, "#", column.Name)
		if column.Appended {
			value = "CONCAT_WS(' ', " + t.Name + "." + column.Name + ", " + value + ")"
		}
		assignments = append(assignments, column.Name+" = "+value)
	}
	return strings.Join(assignments, ", ")
}

// OnConflict returns the end of an INSERT, for PostgreSQL and SQLite.
func (t *Table) OnConflict() string {
	switch t.Action {
	case Replace:
		return " ON CONFLICT (" + Join(t.KeyColumns(), "#", ",") + ") DO UPDATE SET " + t.Assignments("excluded.#")
	case Keep:
		return " ON CONFLICT DO NOTHING"
	}
	return ""
}

// Join repeats a pattern for each column, with its name in place of #.
func Join(columns []Column, pattern, separator string) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = strings.ReplaceAll(pattern, "#", column.Name)
	}
	return strings.Join(parts, separator)
}

// Repeat joins copies of a text, of which there must be at least one.
func Repeat(text string, count int, separator string) string {
	return strings.Repeat(text+separator, count-1) + text
}
