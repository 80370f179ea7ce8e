package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"
)

// streamTable aligns rows by their width on a terminal, a page at a time. Its columns only grow.
type streamTable struct {
	widths []int
	rows   [][]string
}

func newStreamTable(headings ...string) *streamTable {
	t := &streamTable{widths: make([]int, len(headings))}
	t.add(headings...)
	return t
}

func (t *streamTable) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = terminalText(cell)
		t.widths[i] = max(t.widths[i], uniseg.StringWidth(cells[i]))
	}
	t.rows = append(t.rows, cells)
}

// flush writes the rows so far. Its writer keeps any error.
func (t *streamTable) flush(w io.Writer) {
	for _, cells := range t.rows {
		var line strings.Builder
		for i, cell := range cells {
			line.WriteString(cell)
			line.WriteString(strings.Repeat(" ", t.widths[i]-uniseg.StringWidth(cell)+2))
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
	t.rows = t.rows[:0]
}
