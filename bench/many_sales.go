//go:build unix

package main

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

// What many sales cost. Each caller stands for a sale, so -callers sets their number.
func init() {
	middle := func(sorted []time.Duration) time.Duration { return sorted[len(sorted)/2] }
	for _, b := range []benchmark{
		{name: "sales-expiry-median", metric: measured("ms late"), ours: expiryLateness(middle)},
		{name: "sales-expiry-worst", metric: measured("ms late"), ours: expiryLateness(slices.Max)},
		{name: "sales-idle", metric: measured("% of a core"), ours: contender{setup: idleShare}},
	} {
		b.extended, b.rounds, b.callers, b.deployment = true, 1, 5000, deployment{database: onPostgres}
		register(b)
	}
}

// openManySales creates a sale for each caller. Calling holdOneEach places one order in each of them.
func openManySales(ctx context.Context, e *env, hold time.Duration) (holdOneEach func(context.Context) error, err error) {
	sales, err := openWithLedger(ctx, e)
	if err != nil {
		return nil, err
	}
	spec := flashSale().spec
	spec.Hold = hold
	names, err := applyCommitted(ctx, sales, spec, e.callers)
	return func(ctx context.Context) error {
		const atOnce = 64
		return forEachOrder(ctx, int64(len(names)), atOnce, func(ctx context.Context, seq int64) (bool, error) {
			ctx, cancel := context.WithTimeout(ctx, callDeadline)
			defer cancel()
			order, err := sales.Order(ctx, names[seq], phoneOrder(seq))
			return !order.Replayed, err
		})
	}, err
}

// checkOneOrderEach proves that the ledger has one order for each sale, in this state.
func checkOneOrderEach(ctx context.Context, e *env, state sale.State, wantTaken int) error {
	var sales, taken int
	err := sqltest.Open(e, e.dsn).QueryRowContext(ctx,
		"SELECT COUNT(DISTINCT sale_id), ("+ledgerTables(state).taken+") FROM stockade_orders WHERE state = $1", string(state)).Scan(&sales, &taken)
	if err == nil && (sales != e.callers || taken != wantTaken) {
		err = fmt.Errorf("%d of %d sales have a %s order, and %d units are off the shelf", sales, e.callers, state, taken)
	}
	return err
}

// expiryLateness is how long after its deadline a hold that nobody touches shows as expired in SQL.
func expiryLateness(pick func(sorted []time.Duration) time.Duration) contender {
	return contender{setup: func(ctx context.Context, e *env) (trial, error) {
		holdOneEach, err := openManySales(ctx, e, 2*time.Second)
		return trial{
			run: func(ctx context.Context) (outcome, error) {
				// The first holds may expire before the last are placed.
				placed := make(chan error, 1)
				go func() { placed <- holdOneEach(ctx) }()
				lateness, err := watchExpiries(ctx, sqltest.Open(e, e.dsn), e.callers, placed)
				if err != nil {
					return outcome{}, err
				}
				return outcome{counted: int64(len(lateness)), latencies: lateness, value: pick(lateness).Seconds() * 1000}, nil
			},
			check: func(ctx context.Context, _ int64) error { return checkOneOrderEach(ctx, e, sale.Expired, 0) },
		}, err
	}}
}

// watchExpiries polls until so many orders have expired, and returns their lateness, sorted.
// Each figure is too high by up to one poll.
func watchExpiries(ctx context.Context, db *sql.DB, orders int, placed <-chan error) ([]time.Duration, error) {
	const pollEvery, patience = 50 * time.Millisecond, 5 * time.Minute
	const query = "SELECT order_id, (extract(epoch FROM expires_at) * 1000)::bigint FROM stockade_orders WHERE state = 'expired'"
	lateness := map[string]time.Duration{}
	for giveUp := time.After(patience); len(lateness) < orders; {
		select {
		case err := <-placed:
			if err != nil {
				return nil, err
			}
		case <-giveUp:
			return nil, fmt.Errorf("only %d of %d holds expired in %v", len(lateness), orders, patience)
		case <-time.After(pollEvery):
		}
		deadlines := map[string]int64{}
		if err := addRows(ctx, db, query, deadlines); err != nil {
			return nil, err
		}
		now := time.Now()
		for id, deadlineMillis := range deadlines {
			if _, seen := lateness[id]; !seen {
				lateness[id] = now.Sub(time.UnixMilli(deadlineMillis))
			}
		}
	}
	return slices.Sorted(maps.Values(lateness)), nil
}

// idleShare is this process's use of a core while every sale has an open hold and no calls.
func idleShare(ctx context.Context, e *env) (trial, error) {
	const settleFor, shortestWatch = time.Second, 10 * time.Second
	holdOneEach, err := openManySales(ctx, e, benchHold)
	if err == nil {
		err = holdOneEach(ctx)
	}
	time.Sleep(settleFor)
	debug.FreeOSMemory() // Otherwise the runtime returns the setup's memory during the watch.
	return trial{
		run: func(context.Context) (outcome, error) {
			watch := max(e.duration, shortestWatch)
			before := processCPU(e)
			time.Sleep(watch)
			return outcome{value: 100 * (processCPU(e) - before).Seconds() / watch.Seconds()}, nil
		},
		check: func(ctx context.Context, _ int64) error { return checkOneOrderEach(ctx, e, sale.Held, e.callers) },
	}, err
}

func processCPU(e *env) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		e.Fatalf("getrusage: %v", err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
