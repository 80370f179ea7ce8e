package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/stockade-go/stockade"
)

// print writes value as a line of JSON under --json, and otherwise calls text,
// whose tab-separated cells are aligned.
func (a *app) print(value any, text func(w io.Writer)) error {
	if a.JSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	text(table)
	return table.Flush()
}

// report writes a command's error to standard error.
func (a *app) report(err error) {
	if !a.JSON {
		fmt.Fprintln(os.Stderr, "stockade:", err)
		return
	}
	_ = json.NewEncoder(os.Stderr).Encode(map[string]string{"code": cmp.Or(stockade.Code(err), "failed"), "detail": err.Error()})
}
