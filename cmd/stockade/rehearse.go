package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/stockade-go/stockade/internal/cli/rehearse"
	"github.com/stockade-go/stockade/internal/server/daemon"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/sale"
)

// exitInterrupted is what shells report for a program that Ctrl-C ended.
const exitInterrupted = 130

type rehearseCmd struct {
	URL          string        `required:"" placeholder:"URL" help:"The server, or its load balancer."`
	Duration     time.Duration `default:"30s" placeholder:"DURATION" help:"How long to send checkouts, up to 1h. Default: 30s."`
	Callers      int           `default:"64" placeholder:"N" help:"Checkouts in progress at once. Default: 64."`
	Rate         int           `placeholder:"N" help:"Checkouts to begin each second. Default: as many as the server takes."`
	MaxCheckouts int           `default:"1000000" placeholder:"N" help:"Stop after so many, as each takes room in Redis. Default: 1000000."`
	Items        int           `default:"20000" placeholder:"N" help:"The shop's items, and its buyers. Default: 20000."`
	Durability   string        `default:"committed" enum:"committed,write-behind,redis-only" placeholder:"KIND" help:"committed, the default, write-behind or redis-only."`
	Shards       int           `default:"1" placeholder:"N" help:"The sale's shards. Default: 1."`
}

func (*rehearseCmd) Help() string {
	return `It needs an admin's token in STOCKADE_ADMIN_TOKEN or STOCKADE_ADMIN_TOKEN_FILE.
It makes a sale of its own, whose events reach no hook, webhook or feed of all
sales, and deletes it, also after Ctrl-C. Real sales share the server meanwhile.`
}

func (c *rehearseCmd) Run(ctx context.Context, a *app) error {
	const variable = "STOCKADE_ADMIN_TOKEN"
	token, err := daemon.SecretVariable(variable)
	if token != "" {
		token, err = httpapi.CleanToken(variable, token)
	}
	if err != nil {
		return err
	}
	report, err := rehearse.Run(ctx, rehearse.Config{
		URL: c.URL, Token: token, Duration: c.Duration, MaxCheckouts: c.MaxCheckouts, Callers: c.Callers, Rate: c.Rate,
		Items: c.Items, Durability: sale.Durability(c.Durability), Shards: c.Shards, OnProgress: a.printRehearsalProgress,
	})
	if report != nil {
		err = errors.Join(err, a.print(report, func(w io.Writer) { printRehearsal(w, report) }))
	}
	switch {
	case err == nil && report.Passed():
		return nil
	case ctx.Err() != nil && !errors.Is(err, rehearse.ErrLeftBehind):
		return exitStatus(exitInterrupted)
	case err != nil:
		return err
	}
	return exitStatus(exitRefused)
}

func (a *app) printRehearsalProgress(now rehearse.Progress) {
	switch {
	case a.JSON:
		_ = jsonLines(os.Stderr).Encode(now)
	case now.Seconds == 0:
		fmt.Fprintln(os.Stderr, now.Stage, now.Sale)
	default:
		fmt.Fprintf(os.Stderr, "%5d s %11s checkouts %8s a second   %s\n",
			now.Seconds, humanize.Comma(now.Checkouts), humanize.Comma(now.LastSecond), plural(now.FailedCalls, "failed call"))
	}
}

func printRehearsal(w io.Writer, r *rehearse.Report) {
	fmt.Fprintf(w, "\n%s in %.1f s: %s a second (%s, %s)\n\n",
		plural(r.Checkouts, "checkout"), r.Seconds, humanize.Comma(int64(r.PerSecond)), r.Durability, plural(r.Callers, "caller"))
	fmt.Fprintln(w, "ms\tp50\tp90\tp99\tmax")
	row := func(call string, l rehearse.Latency) {
		fmt.Fprintf(w, "%s\t%.1f\t%.1f\t%.1f\t%.1f\n", call, l.P50, l.P90, l.P99, l.Max)
	}
	row("order", r.Order)
	row("confirm or cancel", r.Settle)
	fmt.Fprintln(w)
	for _, code := range slices.Sorted(maps.Keys(r.Failures)) {
		fmt.Fprintf(w, "%s failed: %s\n", plural(r.Failures[code], "call"), code)
	}
	if r.Unfinished > 0 {
		fmt.Fprintf(w, "%s did not finish.\n", plural(r.Unfinished, "checkout"))
	}
	switch {
	case r.Audit == nil:
		fmt.Fprintln(w, "Not audited.")
	case r.Audit.MismatchCount == 0:
		fmt.Fprintf(w, "The audit of %s is clean.\n", plural(r.Audit.Orders, "order"))
	default:
		fmt.Fprintf(w, "The audit found %s:\n", plural(r.Audit.MismatchCount, "difference"))
		for _, mismatch := range r.Audit.Mismatches {
			fmt.Fprintln(w, " ", mismatch)
		}
	}
}
