package backend

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/journal"
)

// Kind is the type of a column's values.
type Kind int

// The kinds, and the Go types that hold them.
const (
	Integer Kind = iota // int64
	Text                // string
	Time                // time.Time, of which zero is NULL
)

// Column is a column that a batch writes.
type Column struct {
	Name string
	Kind Kind
}

// Table describes an INSERT.
type Table struct {
	Name    string
	Columns []Column
	// Key, unless zero, is how many leading columns are the primary key, and makes
	// a row replace the one that has its key.
	Key int
}

// Replacing returns the table with Key set.
func (t Table) Replacing(key int) *Table {
	t.Key = key
	return &t
}

// Into returns the statement's INTO clause.
func (t *Table) Into() string {
	return "INTO " + t.Name + " (" + Join(t.Columns, "#") + ") "
}

// Values returns a VALUES clause with placeholders for a number of rows.
func (t *Table) Values(rows int) string {
	row := "(" + Join(t.Columns, "?") + ")"
	return "VALUES " + strings.Repeat(row+",", rows-1) + row
}

// OnConflict returns the end of the statement, for PostgreSQL and SQLite.
func (t *Table) OnConflict() string {
	if t.Key == 0 {
		return ""
	}
	return " ON CONFLICT (" + Join(t.Columns[:t.Key], "#") + ") DO UPDATE SET " + Join(t.Columns[t.Key:], "# = excluded.#")
}

// Join repeats a pattern for each column, with its name in place of #.
func Join(columns []Column, pattern string) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = strings.ReplaceAll(pattern, "#", column.Name)
	}
	return strings.Join(parts, ",")
}

// Rows are rows for one table, by column.
type Rows struct {
	Table   *Table
	Len     int
	Columns []Values

	next int
}

// Values is one column of Rows. Only the slice of the column's Kind is used.
type Values struct {
	Integers []int64
	Texts    []string
	Times    []time.Time
}

// Add starts a row. Give its values in the order of the table's columns.
func (r *Rows) Add() *Rows {
	if r.Columns == nil {
		r.Columns = make([]Values, len(r.Table.Columns))
	}
	r.Len++
	r.next = 0
	return r
}

func (r *Rows) column() *Values {
	r.next++
	return &r.Columns[r.next-1]
}

// Integer gives the row's next value.
func (r *Rows) Integer(value int64) *Rows {
	column := r.column()
	column.Integers = append(column.Integers, value)
	return r
}

// Text gives the row's next value.
func (r *Rows) Text(value string) *Rows {
	column := r.column()
	column.Texts = append(column.Texts, value)
	return r
}

// Time gives the row's next value.
func (r *Rows) Time(value time.Time) *Rows {
	column := r.column()
	column.Times = append(column.Times, value)
	return r
}

// TimeLayout is how MySQL and SQLite are given times, in UTC.
const TimeLayout = "2006-01-02 15:04:05.000"

// Plain is the part of Dialect that MySQL and SQLite share.
type Plain struct{}

// Bind implements Dialect.
func (Plain) Bind(query string) string { return query }

// Time implements Dialect.
func (Plain) Time(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UTC().Format(TimeLayout)
}

// Args returns the values row after row, with times as text.
func (r *Rows) Args() []any {
	width := len(r.Columns)
	args := make([]any, r.Len*width)
	for c, column := range r.Columns {
		spread(args[c:], width, column.Integers, func(n int64) any { return n })
		spread(args[c:], width, column.Texts, func(s string) any { return s })
		spread(args[c:], width, column.Times, Plain{}.Time)
	}
	return args
}

// spread converts a run of equal values only once. Most columns are such runs.
func spread[T comparable](args []any, stride int, values []T, convert func(T) any) {
	var arg any
	for i, value := range values {
		if i == 0 || value != values[i-1] {
			arg = convert(value)
		}
		args[i*stride] = arg
	}
}

// Batch is the writes of one transaction. No row is written twice.
type Batch struct {
	Inserts []*Rows
	Updates []Statement
}

// Insert adds those of the sets of rows that are not empty.
func (b *Batch) Insert(sets ...*Rows) {
	for _, rows := range sets {
		if rows.Len > 0 {
			b.Inserts = append(b.Inserts, rows)
		}
	}
}

// Update adds a statement.
func (b *Batch) Update(query string, args ...any) {
	b.Updates = append(b.Updates, Statement{SQL: query, Args: args})
}

// KeysJSON returns keys as [[buyer, id], ...].
func KeysJSON(keys []journal.OrderKey) string {
	pairs := make([][2]string, len(keys))
	for i, key := range keys {
		pairs[i] = [2]string{key.Buyer, key.ID}
	}
	return encode(pairs)
}

// NumbersJSON returns numbers as [1,2,...].
func NumbersJSON(numbers []int64) string { return encode(numbers) }

func encode[T []int64 | [][2]string](value T) string {
	text, _ := json.Marshal(value) // these types cannot fail
	return string(text)
}
