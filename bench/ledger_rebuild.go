package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
)

func init() {
	for _, db := range ledgerDatabases {
		for _, size := range []struct {
			name   string
			orders int64
		}{{"100k", 100_000}, {"1m", 1_000_000}} {
			add := func(name, unit string, figure func(took time.Duration, heapBytes uint64) float64) {
				register(benchmark{
					name: name + "-" + size.name + "-" + db.name, extended: true, rounds: 1, metric: measured(unit),
					deployment: deployment{database: db.database},
					ours:       contender{setup: rebuildWork{orders: size.orders, figure: figure}.trial},
				})
			}
			add("sale-rebuild", "s", func(took time.Duration, _ uint64) float64 { return took.Seconds() })
			add("sale-rebuild-heap", "MB of Go heap", func(_ time.Duration, heapBytes uint64) float64 { return float64(heapBytes) / 1e6 })
		}
	}
}

// rebuildWork empties Redis under a sale, and waits until the sale answers again.
type rebuildWork struct {
	orders int64
	figure func(took time.Duration, heapBytes uint64) float64
}

func (w rebuildWork) trial(ctx context.Context, e *env) (trial, error) {
	const fillers = 5000 // larger commits fill the sale sooner
	sales, err := openCommitted(ctx, e)
	if err == nil {
		err = forEachOrder(ctx, w.orders, fillers, orderOn(sales))
	}
	return trial{
		run: func(ctx context.Context) (outcome, error) {
			if err := e.flush(ctx); err != nil {
				return outcome{}, err
			}
			began, stopWatching := time.Now(), watchHeap()
			err := awaitSale(ctx, sales)
			took := time.Since(began)
			return outcome{counted: w.orders, elapsed: took, value: w.figure(took, stopWatching())}, err
		},
		check: func(ctx context.Context, _ int64) error {
			for seq := w.orders - 1; seq >= 0; seq -= w.orders / 100 {
				if done, err := orderOn(sales)(ctx, seq); done || err != nil {
					return errors.Join(fmt.Errorf("order %d is not a replay after the rebuild", seq), err)
				}
			}
			return checkTaken(ctx, sales, benchSale, w.orders)
		},
	}, err
}

// awaitSale asks again while calls time out behind the rebuild.
func awaitSale(ctx context.Context, sales *sale.Sales) error {
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		_, err := sales.Get(ctx, benchSale)
		if !errors.Is(err, stockade.ErrUnavailable) || time.Since(began) > clientTimeout {
			return err
		}
	}
}

// watchHeap samples the Go heap, garbage included, until stop, which returns its peak.
func watchHeap() (stop func() uint64) {
	runtime.GC()
	stopped, result := make(chan struct{}), make(chan uint64)
	go func() {
		var peak uint64
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for ticks := time.Tick(2 * time.Millisecond); ; {
			metrics.Read(heap)
			peak = max(peak, heap[0].Value.Uint64())
			select {
			case <-ticks:
			case <-stopped:
				result <- peak
				return
			}
		}
	}()
	return func() uint64 {
		close(stopped)
		return <-result
	}
}
