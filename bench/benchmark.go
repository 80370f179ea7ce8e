package main

import (
	"context"
	"time"
)

// A benchmark sets Stockade against its peers. Each feature's file adds its own:
//
//	func init() {
//		register(benchmark{name: "sale-order", target: 2, ours: contender{setup: orderOnStockade}, peers: …})
//	}
type benchmark struct {
	name   string
	target float64 // the ratio to the best peer that we aim for; 0 for none
	ours   contender
	peers  []contender // with none, ours is only timed

	// series, in place of the contenders, reports several results that share one slow setup.
	series func(ctx context.Context, e *env, p pace, report func(result)) error

	metric     metric // throughput by default
	deployment deployment
	callers    int  // defaultCallers by default
	rounds     int  // caps -rounds, for a slow measurement
	extended   bool // runs only with -all or -only
}

const defaultCallers = 1000

var benchmarks []benchmark

func register(more ...benchmark) { benchmarks = append(benchmarks, more...) }

// A contender is one way to do a benchmark's work.
type contender struct {
	name    string
	callers int // for a peer that does best at another concurrency
	// setup prepares one round on an empty Redis, outside the timing.
	setup func(ctx context.Context, e *env) (trial, error)
}

// A trial is one round of one contender. It sets check, and either call or run.
type trial struct {
	// call is repeated by every caller for the round's duration.
	call callFunc
	// run does its own driving, or takes a one-off measurement.
	run func(ctx context.Context) (outcome, error)
	// check proves that the work was done. It gets the number of all counted
	// calls, those of the warm-up included.
	check func(ctx context.Context, counted int64) error
}

// A callFunc makes one call. No two calls of a round have the same seq. A call
// that is not counted, such as a refused order, adds nothing to the result; an
// error fails the benchmark.
type callFunc func(ctx context.Context, caller int, seq int64) (counted bool, err error)

// An outcome is what a trial's run reports. Leave out what does not apply.
type outcome struct {
	counted   int64
	elapsed   time.Duration // the whole of run by default
	latencies []time.Duration
	value     float64 // for a measured metric
}

// A metric is the figure on which contenders are compared.
type metric struct {
	unit          string
	lowerIsBetter bool
	of            func(sample) float64
}

var (
	throughput = metric{unit: "calls/s", of: func(s sample) float64 { return s.callsPerSecond }}
	p99Latency = metric{unit: "µs p99", lowerIsBetter: true, of: func(s sample) float64 { return s.p99Micros }}
)

// measured compares outcome.value, a cost such as "bytes/order" or "s".
func measured(unit string) metric {
	return metric{unit: unit, lowerIsBetter: true, of: func(s sample) float64 { return s.value }}
}

// ratio is above 1 when a is better than b.
func (m metric) ratio(a, b float64) float64 {
	if m.lowerIsBetter {
		return b / a
	}
	return a / b
}
