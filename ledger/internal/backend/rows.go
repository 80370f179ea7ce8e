package backend

import "time"

// Rows are rows for one table, by column, of one commit after another.
type Rows struct {
	Table *Table
	Len   int
	// Ends holds, for each of the batch's commits, how many rows there are up to its last.
	Ends []int64
	// Orders stands for the first column of rows that belong to orders. See Owner.
	Orders  []int64
	Columns []Values

	next int
}

// Values is one column of Rows. Only the slice of the column's Kind is used.
type Values struct {
	Integers []int64
	Strings  []string
}

// Reset removes all rows, and keeps their memory.
func (r *Rows) Reset() {
	r.Len, r.Ends, r.Orders = 0, r.Ends[:0], r.Orders[:0]
	for c, column := range r.Columns {
		clear(column.Strings) // which may be large
		r.Columns[c] = Values{Integers: column.Integers[:0], Strings: column.Strings[:0]}
	}
}

// Add starts a shard's row. Give its values in the order of the table's columns.
func (r *Rows) Add() *Rows {
	if r.Columns == nil {
		r.Columns = make([]Values, len(r.Table.Columns))
	}
	r.Len++
	r.next = 0
	return r
}

// AddTo starts an order's row.
func (r *Rows) AddTo(order int64) *Rows {
	r.Orders = append(r.Orders, order)
	return r.Add()
}

// Integer gives the row's next value.
func (r *Rows) Integer(value int64) *Rows {
	column := &r.Columns[r.next]
	column.Integers = append(column.Integers, value)
	r.next++
	return r
}

// Boolean gives the row's next value.
func (r *Rows) Boolean(value bool) *Rows {
	if value {
		return r.Integer(1)
	}
	return r.Integer(0)
}

// String gives the row's next value.
func (r *Rows) String(value string) *Rows {
	column := &r.Columns[r.next]
	column.Strings = append(column.Strings, value)
	r.next++
	return r
}

// EndCommit ends the rows of one commit.
func (r *Rows) EndCommit() { r.Ends = append(r.Ends, int64(r.Len)) }

// Span returns the index of a commit's first row, and that after its last.
func (r *Rows) Span(commit int) (start, end int) {
	if commit > 0 {
		start = int(r.Ends[commit-1])
	}
	return start, int(r.Ends[commit])
}

// AppendArgs appends the values of one row as a driver's arguments, with times as text.
func (r *Rows) AppendArgs(args []any, row int) []any {
	for c, column := range r.Table.Columns {
		args = append(args, r.Columns[c].arg(column, row))
	}
	return args
}

func (v *Values) arg(column Column, row int) any {
	switch {
	case v.IsNull(column, row):
		return nil
	case column.Kind == Text:
		return v.Strings[row]
	case column.Kind == Binary:
		return []byte(v.Strings[row])
	case column.Kind == Boolean:
		return v.Integers[row] != 0
	case column.Kind == Time:
		return Plain{}.Time(time.UnixMilli(v.Integers[row]))
	}
	return v.Integers[row]
}

// IsNull reports whether a row's value is stored as NULL.
func (v *Values) IsNull(column Column, row int) bool {
	if !column.Optional {
		return false
	}
	if v.Strings != nil {
		return v.Strings[row] == ""
	}
	return v.Integers[row] == 0
}

// TimeLayout is how MySQL and SQLite are given times, in UTC.
const TimeLayout = "2006-01-02 15:04:05.000"

// Plain is the part of Dialect that MySQL and SQLite share.
type Plain struct{}

// Bind implements Dialect.
func (Plain) Bind(query string) string { return query }

// Time implements Dialect.
func (Plain) Time(t time.Time) any { return t.UTC().Format(TimeLayout) }
