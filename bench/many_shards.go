package main

import (
	"context"
	"fmt"
	"time"

	"github.com/stockade-go/stockade/sale"
)

// The time of one call on a committed sale with the most shards that a sale may have.
func init() {
	for _, b := range []benchmark{
		{name: "shards-apply", ours: onAllShards(100, false)},
		{name: "shards-get", ours: onAllShards(100, true)},
		{name: "shards-apply-10k-items", ours: onAllShards(10_000, false), rounds: 1},
		{name: "shards-get-10k-items", ours: onAllShards(10_000, true), rounds: 1},
	} {
		b.extended, b.callers, b.metric, b.deployment = true, 1, measured("ms"), deployment{database: onPostgres}
		register(b)
	}
}

// onAllShards times the Apply that creates a sale of so many items, or a Get after it.
func onAllShards(items int, timesGet bool) contender {
	return contender{setup: func(ctx context.Context, e *env) (trial, error) {
		sales, err := openWithLedger(ctx, e)
		if err != nil {
			return trial{}, err
		}
		spec := withCarts(items, 1).spec
		spec.Durability, spec.Shards = sale.Committed, 64
		timed := func(ctx context.Context) (sale.Sale, error) { return sales.Apply(ctx, spec) }
		if timesGet {
			_, err = timed(ctx)
			timed = func(ctx context.Context) (sale.Sale, error) { return sales.Get(ctx, spec.Name) }
		}
		var answer sale.Sale
		return trial{
			run: func(ctx context.Context) (_ outcome, err error) {
				ctx, cancel := context.WithTimeout(ctx, callDeadline)
				defer cancel()
				began := time.Now()
				answer, err = timed(ctx)
				return outcome{counted: 1, value: time.Since(began).Seconds() * 1000}, err
			},
			check: func(ctx context.Context, _ int64) error {
				if answer.Shards != spec.Shards || len(answer.Items) != items {
					return fmt.Errorf("the answer has %d shards and %d items", answer.Shards, len(answer.Items))
				}
				return checkTaken(ctx, sales, spec.Name, 0)
			},
		}, err
	}}
}
