package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/stockade-go/stockade"
)

// print writes value as a line of JSON under --json, and otherwise calls text,
// whose tab-separated cells are aligned.
func (a *app) print(value any, text func(w io.Writer)) error {
	if a.JSON {
		return jsonLines(os.Stdout).Encode(value)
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
	_ = jsonLines(os.Stderr).Encode(map[string]string{"code": cmp.Or(stockade.Code(err), "failed"), "detail": err.Error()})
}

// logger writes to standard error, as JSON under --json.
func (a *app) logger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if a.JSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func jsonLines(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

func plural[N int | int64](count N, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(count)) + " " + noun
}
