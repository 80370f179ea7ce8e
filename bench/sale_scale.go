package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// What a sale costs as it grows.
func init() {
	const millions = 5_000_000
	for _, b := range []benchmark{
		{name: "sale-memory", metric: measured("bytes/order"), ours: memoryOf(flashSale())},
		{name: "sale-memory-uuid", metric: measured("bytes/order"), ours: memoryOf(withLongIDs())},
		{name: "sale-script-p99", metric: measured("µs p99"), ours: scriptP99(flashSale())},
		{name: "sale-script-p99-cart-20", metric: measured("µs p99"), ours: scriptP99(withCarts(1000, 20))},
		{name: "sale-script-p99-balances", metric: measured("µs p99"), ours: scriptP99(withBalances())},
		{name: "sale-order-after-5m", ours: flashSale().after(millions).contender()},
		{name: "sale-expiry-stall", metric: measured("ms worst"), ours: contender{setup: expiryStall}},
		{name: "sale-audit-5m", ours: readingAll(millions, checkAudit)},
		{name: "sale-export-5m", ours: readingAll(millions, pageThrough)},
	} {
		b.extended, b.rounds = true, 1
		register(b)
	}
	for _, shards := range []int{1, 3, 6} {
		register(benchmark{
			name: "cluster-shards-" + strconv.Itoa(shards), extended: true,
			deployment: deployment{clusterPrimaries: 3, database: onPostgres}, ours: orderOverShards(shards),
		})
	}
}

// filled runs measure on a sale after placing so many orders in it.
func filled(work saleWork, orders int64, measure func(ctx context.Context, e *env, memoryBefore float64) (float64, error)) contender {
	return contender{setup: func(ctx context.Context, e *env) (trial, error) {
		t, err := work.trial(ctx, e)
		call := t.call
		t.call, t.run = nil, func(ctx context.Context) (outcome, error) {
			before, err := e.usedMemory(ctx)
			err = errors.Join(err, e.primaries[0].ConfigResetStat(ctx).Err(), forEachOrder(ctx, orders, e.callers, func(ctx context.Context, seq int64) (bool, error) {
				return call(ctx, 0, seq)
			}))
			if err != nil {
				return outcome{}, err
			}
			value, err := measure(ctx, e, before)
			return outcome{counted: orders, value: value}, err
		}
		return t, err
	}}
}

func memoryOf(work saleWork) contender {
	const orders = 1_000_000
	return filled(work, orders, func(ctx context.Context, e *env, before float64) (float64, error) {
		after, err := e.usedMemory(ctx)
		return (after - before) / orders, err
	})
}

// scriptP99 is Redis's own figure for the time of a script call.
func scriptP99(work saleWork) contender {
	return filled(work, 100_000, func(ctx context.Context, e *env, _ float64) (float64, error) {
		info, err := e.primaries[0].InfoMap(ctx, "latencystats").Result()
		if err != nil {
			return 0, err
		}
		_, p99, _ := strings.Cut(info["Latencystats"]["latency_percentiles_usec_evalsha"], "p99=")
		p99, _, _ = strings.Cut(p99, ",")
		return strconv.ParseFloat(p99, 64)
	})
}

// expiryStall is the slowest order of a caller who keeps buying in a sold-out
// sale while its 100,000 holds, all overdue, are swept.
func expiryStall(ctx context.Context, e *env) (trial, error) {
	const holds, hold = 100_000, 1500 * time.Millisecond
	work := flashSale().after(holds)
	work.spec.Hold, work.spec.Items[0].Stock = hold, holds
	sales, err := openSales(e, stockade.Config{}, sale.Config{Passive: true})
	if err == nil {
		_, err = sales.Apply(ctx, work.spec)
	}
	if err == nil {
		_, err = work.prepare(ctx, sales)
	}
	if work.spec.Hold = 0; err == nil {
		_, err = sales.Apply(ctx, work.spec)
	}
	time.Sleep(hold)
	return trial{
		run: func(ctx context.Context) (outcome, error) {
			var latencies []time.Duration
			// Asking for all the stock forces the whole sweep.
			swept := make(chan error, 1)
			go func() {
				_, err := sales.Restock(ctx, benchSale, sale.Restock{ID: "all", SKU: "phone", Quantity: -holds})
				swept <- err
			}()
			for seq := int64(0); len(swept) == 0 || seq == 0; seq++ {
				began := time.Now()
				if _, err := sales.Order(ctx, benchSale, work.request(seq)); err != nil {
					return outcome{}, err
				}
				latencies = append(latencies, time.Since(began))
			}
			if err := <-swept; !errors.Is(err, sale.ErrSoldOut) {
				return outcome{}, fmt.Errorf("want sold out, got: %w", err)
			}
			return outcome{counted: int64(len(latencies)), latencies: latencies, value: slices.Max(latencies).Seconds() * 1000}, nil
		},
		check: func(ctx context.Context, counted int64) error { return checkTaken(ctx, sales, benchSale, counted) },
	}, err
}

// readingAll times a pass over all of a sale's orders, which checks their number.
func readingAll(orders int64, read func(context.Context, *sale.Sales, int64) error) contender {
	return contender{setup: func(ctx context.Context, e *env) (trial, error) {
		sales, _, err := flashSale().after(orders).open(ctx, e)
		return trial{
			run:   func(ctx context.Context) (outcome, error) { return outcome{counted: orders}, read(ctx, sales, orders) },
			check: func(ctx context.Context, counted int64) error { return checkTaken(ctx, sales, benchSale, counted) },
		}, err
	}}
}

func pageThrough(ctx context.Context, sales *sale.Sales, orders int64) error {
	err := eachOrder(ctx, sales, func(sale.Order) { orders-- })
	if err == nil && orders != 0 {
		err = fmt.Errorf("the pages lack %d orders", orders)
	}
	return err
}

func eachOrder(ctx context.Context, sales *sale.Sales, visit func(sale.Order)) error {
	for page := (sale.Page{Limit: 5000}); ; {
		result, err := sales.Orders(ctx, benchSale, page)
		if err != nil {
			return err
		}
		for _, order := range result.Orders {
			visit(order)
		}
		if page.Cursor = result.Next; page.Cursor == "" {
			return nil
		}
	}
}

// orderOverShards is for the CPU of the busiest primary, which includes feeding the ledger.
func orderOverShards(shards int) contender {
	return contender{setup: func(ctx context.Context, e *env) (trial, error) {
		db, err := ledgerdsn.Open(ctx, e.dsn, ledger.Config{})
		if err != nil {
			return trial{}, err
		}
		e.Cleanup(func() { _ = db.Close() })
		work := flashSale()
		work.spec.Durability, work.spec.Shards, work.ledger = sale.WriteBehind, shards, db
		return work.trial(ctx, e)
	}}
}
