// Command bench times Stockade against its peers, on real servers that it
// starts. It exits with 1 if a call or a round's check fails; a missed target
// is only reported.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

type options struct {
	pace
	only, chart     string
	json, all, list bool
	timeout         time.Duration
}

func main() {
	var o options
	flag.BoolVar(&o.json, "json", false, "print one JSON object for each benchmark")
	flag.StringVar(&o.only, "only", "", "run only these `names` or globs, separated by commas")
	flag.BoolVar(&o.all, "all", false, "run the extended benchmarks too")
	flag.BoolVar(&o.list, "list", false, "list the benchmarks")
	flag.IntVar(&o.rounds, "rounds", 3, "rounds for each contender")
	flag.DurationVar(&o.duration, "duration", time.Second, "length of a round, after its warm-up")
	flag.IntVar(&o.callers, "callers", 0, "concurrent callers, in place of each benchmark's own number")
	flag.Int64Var(&o.history, "history", 10_000_000, "how many retired `orders` big-shop grows to")
	flag.StringVar(&o.cpuProfile, "cpuprofile", "", "write a CPU profile of our last round, without its setup and check, to `file`")
	flag.BoolVar(&o.oursOnly, "ours", false, "leave out the peers")
	flag.StringVar(&o.chart, "chart", "", "draw the ratios in an SVG `file`")
	flag.DurationVar(&o.timeout, "timeout", 30*time.Minute, "give up on the whole run after this long")
	flag.Parse()

	chosen, err := choose(benchmarks, o.only, o.all || o.list)
	if flag.NArg() > 0 {
		err = fmt.Errorf("unexpected %q: name benchmarks with -only", flag.Arg(0))
	} else if o.rounds < 1 || o.duration <= 0 || o.callers < 0 || o.timeout <= 0 {
		err = errors.New("-rounds, -duration, -callers and -timeout must be positive")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if o.list {
		list(os.Stdout, chosen)
		return
	}

	var tb redistest.Program
	defer tb.Close()
	go exitOnSignalOrTimeout(&tb, o.timeout)
	if err := runBenchmarks(&tb, chosen, o, os.Stdout); err != nil {
		tb.Fatalf("bench: %v", err)
	}
}

// exitOnSignalOrTimeout stands in for a cancellable context, which would slow
// some clients' calls more than others'.
func exitOnSignalOrTimeout(tb redistest.TB, timeout time.Duration) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	select {
	case received := <-signals:
		tb.Fatalf("bench: %v", received)
	case <-time.After(timeout):
		tb.Fatalf("bench: still running after %v", timeout)
	}
}

func choose(from []benchmark, only string, extended bool) ([]benchmark, error) {
	wanted := map[string]bool{}
	for pattern := range strings.SplitSeq(cmp.Or(only, "*"), ",") {
		found := false
		for _, b := range from {
			if matches, _ := path.Match(strings.TrimSpace(pattern), b.name); matches {
				wanted[b.name], found = extended || only != "" || !b.extended, true
			}
		}
		if !found {
			return nil, fmt.Errorf("no benchmark matches %q: see -list", pattern)
		}
	}
	return slices.DeleteFunc(slices.Clone(from), func(b benchmark) bool { return !wanted[b.name] }), nil
}

func list(w io.Writer, chosen []benchmark) {
	for _, b := range chosen {
		line := b.name
		if b.target > 0 {
			line += fmt.Sprintf("\ttarget %g", b.target)
		}
		if b.extended {
			line += "\textended"
		}
		fmt.Fprintln(w, line)
	}
}

// runBenchmarks goes on after a failed benchmark, and returns every failure.
func runBenchmarks(tb redistest.TB, chosen []benchmark, o options, w io.Writer) error {
	var failures []error
	var results []result
	report := func(r result) {
		if results = append(results, r); o.json {
			failures = append(failures, json.NewEncoder(w).Encode(r))
		} else {
			r.writeTable(w)
		}
	}
	for _, b := range chosen {
		if err := b.run(context.Background(), tb, o.pace, report); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", b.name, err))
		}
	}
	if o.chart != "" {
		failures = append(failures, os.WriteFile(o.chart, []byte(chart(results)), 0o644))
	}
	return errors.Join(failures...)
}
