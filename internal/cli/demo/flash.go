package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale"
)

const (
	flashSale   = "flash"
	flashSKU    = "phone"
	buyerPrefix = "buyer-"
	// maxTries outlasts the rebuild of the largest sale, and ends the demo if Redis is gone.
	maxTries = 12
)

// Outcome is what the buyers were told.
type Outcome struct {
	Accepted int64 `json:"accepted"`
	Refused  int64 `json:"refused"`
	// WipedAfter is how many orders had been acknowledged when Redis was wiped.
	WipedAfter int64 `json:"wiped_after"`
	// Retries counts the calls that were repeated after an outage or an unknown outcome.
	Retries int64   `json:"retries"`
	Seconds float64 `json:"seconds"`
	// AnswersPerSecond counts refusals too. OrdersPerSecond is up to the last accepted order.
	AnswersPerSecond float64 `json:"answers_per_second"`
	OrdersPerSecond  float64 `json:"orders_per_second"`
	P50MS            float64 `json:"p50_ms"`
	P99MS            float64 `json:"p99_ms"`
}

// Flash is a committed sale that loses its Redis data halfway.
type Flash struct {
	stage *Stage
	crowd Crowd
	sales *sale.Sales
	key   string

	acknowledged []bool // by buyer
}

// NewFlash creates the sale.
func (s *Stage) NewFlash(ctx context.Context, crowd Crowd) (*Flash, error) {
	config := s.Config
	config.Logger = slog.New(slog.DiscardHandler) // the loss is planned, and failures are returned
	client, err := stockade.New(s.Redis, config)
	if err != nil {
		return nil, err
	}
	// A sale of one shard has few keys, so a large Redis need not be searched.
	e := (*engine.Engine)(client)
	f := &Flash{stage: s, crowd: crowd, key: e.Key("sale", flashSale), acknowledged: make([]bool, crowd.Buyers)}
	for _, key := range []string{f.key, e.Key("sales", "due"), e.Key("sales", "ledgers")} {
		s.removeOnClose(func(ctx context.Context) error { return s.Redis.Unlink(ctx, key).Err() })
	}
	s.onClose(func() error { return client.Close(context.Background()) })
	if f.sales, err = sale.New(client, sale.Config{Ledger: s.Ledger, Passive: true}); err != nil {
		return nil, err
	}
	_, err = f.sales.Apply(ctx, sale.Spec{Name: flashSale, Items: []sale.ItemSpec{{SKU: flashSKU, Stock: crowd.Stock, PerBuyer: 1}}})
	return f, err
}

// Run races the crowd, and calls progress, from any goroutine, with the answers so far.
//
// One batch could take the whole stock. So only enough buyers for three quarters
// of it are let in before the wipe, which comes once half of it is acknowledged.
func (f *Flash) Run(ctx context.Context, progress func(answers int64)) (Outcome, error) {
	var (
		wipeAt     = (f.crowd.Sellable() + 1) / 2
		early      = max(wipeAt, f.crowd.Sellable()*3/4)
		wiped      = make(chan struct{})
		wipedAfter int64
		latencies  = make([]time.Duration, f.crowd.Buyers)
		began      = time.Now()

		answers, accepted, retries, lastAccepted atomic.Int64
	)
	wipe := func(ctx context.Context) error {
		defer close(wiped)
		wipedAfter = accepted.Load()
		return f.wipe(ctx)
	}
	if wipeAt == 0 {
		if err := wipe(ctx); err != nil {
			return Outcome{}, err
		}
	}
	err := f.crowd.race(ctx, func(ctx context.Context, buyer int64) error {
		if buyer >= early {
			select {
			case <-wiped:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		asked := time.Now()
		err := f.order(ctx, buyer, &retries)
		latencies[buyer] = time.Since(asked)
		if err == nil {
			f.acknowledged[buyer] = true
			accepted.Add(1)
			lastAccepted.Store(int64(time.Since(began)))
		} else if !errors.Is(err, sale.ErrSoldOut) {
			return err
		}
		answered := answers.Add(1)
		if answered%512 == 0 {
			progress(answered)
		}
		if answered == wipeAt {
			return wipe(ctx)
		}
		return nil
	})
	if err != nil {
		return Outcome{}, err
	}
	took := time.Since(began)
	slices.Sort(latencies)
	return Outcome{
		Accepted: accepted.Load(), Refused: answers.Load() - accepted.Load(), WipedAfter: wipedAfter, Retries: retries.Load(),
		Seconds:          took.Seconds(),
		AnswersPerSecond: perSecond(answers.Load(), took), OrdersPerSecond: perSecond(accepted.Load(), time.Duration(lastAccepted.Load())),
		P50MS: percentileMS(latencies, 50), P99MS: percentileMS(latencies, 99),
	}, nil
}

// order does what an application should: until it has an answer, it asks again with the same id.
func (f *Flash) order(ctx context.Context, buyer int64, retries *atomic.Int64) error {
	request := sale.Request{Buyer: buyerPrefix + strconv.FormatInt(buyer, 10), ID: "cart-1", Lines: []sale.Line{{SKU: flashSKU, Quantity: 1}}}
	for try := 1; ; try++ {
		_, err := f.sales.Order(ctx, flashSale, request)
		if err == nil || errors.Is(err, sale.ErrSoldOut) || try == maxTries || engine.Sleep(ctx, 250*time.Millisecond) != nil {
			return err
		}
		retries.Add(1)
	}
}

func (f *Flash) wipe(ctx context.Context) error {
	if err := f.stage.Redis.Unlink(ctx, f.key).Err(); err != nil {
		return engine.Unavailable(fmt.Errorf("wipe the sale: %w", err))
	}
	return nil
}

func perSecond(count int64, took time.Duration) float64 {
	if took <= 0 {
		return 0
	}
	return float64(count) / took.Seconds()
}

func percentileMS(sorted []time.Duration, percent int) float64 {
	if len(sorted) == 0 {
		return 0
	}
	return float64(sorted[(len(sorted)-1)*percent/100].Microseconds()) / 1000
}
