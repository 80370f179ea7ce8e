package main

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/stockade-go/stockade/internal/cli/demo"
)

type demoResult struct {
	demo.Crowd
	demo.Outcome
	demo.Proof
	Naive demo.Naive `json:"naive"`
}

// runDemo tells w of each step as it happens.
func runDemo(ctx context.Context, w io.Writer, stage *demo.Stage, crowd demo.Crowd) (r demoResult, err error) {
	r.Crowd = crowd
	fmt.Fprintln(w, "\n1. The usual way: read the stock, then decrement it")
	if r.Naive, err = stage.RunNaive(ctx, crowd); err != nil {
		return r, err
	}
	r.printNaive(w)

	fmt.Fprintln(w, "\n2. With Stockade, and Redis losing the sale halfway")
	flash, err := stage.NewFlash(ctx, crowd)
	if err != nil {
		return r, err
	}
	bar := startProgress("   Buyers", crowd.Buyers)
	r.Outcome, err = flash.Run(ctx, bar.set)
	if bar.end(); err != nil {
		return r, err
	}
	r.printOutcome(w)

	fmt.Fprintln(w, "\n3. The proof")
	bar = startProgress("   Orders", r.Accepted)
	r.Proof, err = flash.Prove(ctx, bar.set)
	if bar.end(); err != nil {
		return r, err
	}
	r.printProof(w)
	return r, nil
}

func (r *demoResult) printNaive(w io.Writer) {
	of := plural(r.Naive.Stock, "unit")
	if r.Naive.Stock < r.Stock {
		of = "the last " + of
	}
	verdict := "none oversold this time"
	if r.Naive.Oversold > 0 {
		verdict = humanize.Comma(r.Naive.Oversold) + " oversold"
	}
	fmt.Fprintf(w, "   Sold %s of %s: %s.\n", humanize.Comma(r.Naive.Sold), of, verdict)
}

func (r *demoResult) printOutcome(w io.Writer) {
	rounded := func(rate float64) string { return humanize.Comma(int64(math.Round(rate))) }
	fmt.Fprintf(w, "   Wiped the sale from Redis with %s acknowledged.\n", plural(r.WipedAfter, "order"))
	fmt.Fprintf(w, "   Accepted  %s\n", humanize.Comma(r.Accepted))
	fmt.Fprintf(w, "   Sold out  %s\n", humanize.Comma(r.Refused))
	if r.Retries > 0 {
		fmt.Fprintf(w, "   Retried   %s, with the same id\n", plural(r.Retries, "call"))
	}
	if r.Buyers > 0 {
		fmt.Fprintf(w, "   Took      %.2f s: %s answers/s, and %s orders/s while stock lasted\n", r.Seconds, rounded(r.AnswersPerSecond), rounded(r.OrdersPerSecond))
		fmt.Fprintf(w, "   Latency   p50 %.1f ms, p99 %.1f ms\n", r.P50MS, r.P99MS)
	}
}

func (r *demoResult) printProof(w io.Writer) {
	check := func(passed bool, format string, args ...any) {
		mark := "FAIL"
		if passed {
			mark = "ok"
		}
		fmt.Fprintf(w, "   %-4s %s\n", mark, fmt.Sprintf(format, args...))
	}
	check(r.Rebuilds > 0, "Stockade rebuilt the sale from the ledger by itself")
	check(r.Sold == r.Sellable(), "%s of %s sold, %s oversold", humanize.Comma(r.Sold), plural(r.Stock, "unit"), humanize.Comma(r.Oversold))
	check(r.Lost+r.Unexpected == 0 && r.InLedger == r.Sold, "%s in SQL: %s lost, %s repeated or never acknowledged",
		plural(r.InLedger, "order"), humanize.Comma(r.Lost), humanize.Comma(r.Unexpected))
	check(r.Mismatches == 0, "audit of Redis against SQL, order by order: %s", plural(r.Mismatches, "difference"))
	if r.Exact {
		fmt.Fprintf(w, "\nExactly %s sold. To watch live sales in a browser, run: stockade demo --serve\n", humanize.Comma(r.Sold))
	} else {
		fmt.Fprintln(w, "\nThe proof failed. That is a fault in Stockade; please report it with this output.")
	}
}
