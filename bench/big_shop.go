package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/shoptraffic"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

// A shop with years of orders takes minutes to grow, so one benchmark takes all its measurements.
func init() {
	register(benchmark{name: "big-shop", extended: true, deployment: deployment{database: onPostgres}, series: measureBigShop})
}

const bigShopItems, bigShopBuyers = 1_000_000, 500_000

// grownShop is a committed sale, and the count of what it has taken.
type grownShop struct {
	*env
	sales   *sale.Sales
	traffic *shoptraffic.Shop
	streams []*shoptraffic.Stream
	orders  int64
}

func measureBigShop(ctx context.Context, e *env, p pace, report func(result)) error {
	sales, err := openWithLedger(ctx, e)
	if err != nil {
		return err
	}
	small := &grownShop{env: e, sales: sales, traffic: benchShop()}
	if err := small.open(ctx); err != nil {
		return err
	}
	fresh, err := small.rate(ctx, p, "a fresh sale of 20,000 items", small.checkOut)
	if err = cmp.Or(err, sales.Delete(ctx, benchSale, sale.DeleteOptions{})); err != nil {
		return err
	}

	big := &grownShop{env: e, sales: sales, traffic: shoptraffic.New(shoptraffic.Config{Seed: 2, SKUs: bigShopItems, Buyers: bigShopBuyers})}
	if err := big.open(ctx); err != nil {
		return err
	}
	bytes, err := big.grow(ctx, p.history)
	if err != nil {
		return err
	}
	report(figureOf("big-shop-memory", fmt.Sprintf("bytes for each of %d retired orders", p.history), bytes))

	grown, err := big.rate(ctx, p, "stockade", big.checkOut)
	if err != nil {
		return err
	}
	report(newResult(benchmark{name: "big-shop-committed", metric: throughput, target: 0.7}, []standing{grown, fresh}))

	reads, err := big.itemReads(ctx, p)
	if err != nil {
		return err
	}
	report(newResult(benchmark{name: "item-read", metric: throughput, target: 1}, reads))

	took, err := big.recover(ctx)
	if err != nil {
		return err
	}
	report(figureOf("big-shop-recovery", "s", took.Seconds()))
	return big.check(ctx)
}

func figureOf(name, unit string, value float64) result {
	return newResult(benchmark{name: name, metric: measured(unit)}, []standing{{Name: "stockade", Value: value, Rounds: []float64{value}}})
}

func (s *grownShop) apply(ctx context.Context, hold, retain time.Duration) error {
	_, err := s.sales.Apply(ctx, sale.Spec{Name: benchSale, Hold: hold, Retain: retain})
	return err
}

// open makes the sale, lists its items and fills its wallets.
func (s *grownShop) open(ctx context.Context) error {
	if err := s.apply(ctx, benchHold, 0); err != nil {
		return err
	}
	for items := range slices.Chunk(s.traffic.Spec(benchSale, plentyOfStock, benchHold).Items, sale.MaxListed) {
		if err := s.sales.SetItems(ctx, benchSale, items); err != nil {
			return err
		}
	}
	for caller := range s.callers {
		s.streams = append(s.streams, s.traffic.Stream(caller))
	}
	return fillWallets(ctx, s.sales, s.traffic)
}

// grow places so many orders, each the first line of a cart and sold at once, and waits until
// they have retired. It returns how much Redis's memory has grown for each.
func (s *grownShop) grow(ctx context.Context, orders int64) (bytes float64, err error) {
	if err := s.apply(ctx, 0, time.Second); err != nil {
		return 0, err
	}
	before, err := s.memoryOnceRetired(ctx)
	if err != nil {
		return 0, err
	}
	err = forEachOrder(ctx, orders, s.callers, func(ctx context.Context, seq int64) (bool, error) {
		req := s.streams[seq%int64(s.callers)].Next().Request
		order, err := s.sales.Order(ctx, benchSale, sale.Request{Buyer: req.Buyer, ID: req.ID, Lines: req.Lines[:1]})
		return !order.Replayed, err
	})
	if s.orders += orders; err != nil {
		return 0, err
	}
	after, err := s.memoryOnceRetired(ctx)
	return (after - before) / float64(orders), cmp.Or(err, s.apply(ctx, benchHold, 0))
}

func (s *grownShop) memoryOnceRetired(ctx context.Context) (float64, error) {
	db := sqltest.Open(s.env, s.dsn)
	for waiting := 1; waiting > 0; time.Sleep(time.Second) { // The last sleep is for Redis, which follows the ledger.
		err := db.QueryRowContext(ctx, "SELECT COUNT(*) FROM stockade_cursors WHERE retired_seq < seq AND NOT deleted").Scan(&waiting)
		if err != nil {
			return 0, err
		}
	}
	return s.usedMemory(ctx)
}

func (s *grownShop) checkOut(ctx context.Context, caller int, _ int64) (bool, error) {
	return true, stockadeShopClient(s.sales).checkOut(ctx, s.streams[caller].Next(), false)
}

// rate drives checkouts for the usual rounds, and counts them.
func (s *grownShop) rate(ctx context.Context, p pace, name string, call callFunc) (standing, error) {
	var samples []sample
	for range p.rounds {
		round, counted, err := s.drive(ctx, call)
		if samples, s.orders = append(samples, round), s.orders+counted; err != nil {
			return standing{}, err
		}
	}
	return newStanding(contender{name: name, callers: s.callers}, throughput, samples), nil
}

// itemReads reads SKUs with the carts' popularity, through Stockade and from a plain hash of the same items.
func (s *grownShop) itemReads(ctx context.Context, p pace) ([]standing, error) {
	const peerKey, drawn = "{peer}:stock", 1 << 18
	rdb, client := s.defaultClient(), s.rueidis()
	for skus := range slices.Chunk(s.traffic.SKUs(), 1000) {
		var pairs []string
		for _, sku := range skus {
			pairs = append(pairs, sku, strconv.Itoa(plentyOfStock))
		}
		if err := rdb.HSet(ctx, peerKey, pairs).Err(); err != nil {
			return nil, err
		}
	}
	skus, stream := make([]string, drawn), s.traffic.Stream(s.callers)
	for i := range skus {
		skus[i] = stream.Next().Lines[0].SKU
	}
	reads := []struct {
		name string
		read func(ctx context.Context, sku string) (int64, error)
	}{
		{"stockade", func(ctx context.Context, sku string) (int64, error) {
			item, err := s.sales.Item(ctx, benchSale, sku)
			return item.Stock, err
		}},
		{"HGET on rueidis", func(ctx context.Context, sku string) (int64, error) {
			return client.Do(ctx, client.B().Hget().Key(peerKey).Field(sku).Build()).AsInt64()
		}},
	}
	samples := make([][]sample, len(reads))
	for round := range p.rounds * len(reads) {
		i := round % len(reads)
		taken, _, err := s.drive(ctx, func(ctx context.Context, _ int, seq int64) (bool, error) {
			ctx, cancel := context.WithTimeout(ctx, callDeadline)
			defer cancel()
			stock, err := reads[i].read(ctx, skus[seq%drawn])
			return stock == plentyOfStock, err
		})
		if samples[i] = append(samples[i], taken); err != nil {
			return nil, err
		}
	}
	standings := make([]standing, len(reads))
	for i, read := range reads {
		standings[i] = newStanding(contender{name: read.name, callers: s.callers}, throughput, samples[i])
	}
	return standings, nil
}

// recover empties Redis, and returns the time until an order is taken again.
func (s *grownShop) recover(ctx context.Context) (time.Duration, error) {
	if err := s.flush(ctx); err != nil {
		return 0, err
	}
	s.orders++
	for began, req := time.Now(), s.streams[0].Next().Request; ; {
		if _, err := s.sales.Order(ctx, benchSale, req); !errors.Is(err, stockade.ErrUnavailable) || time.Since(began) > clientTimeout {
			return time.Since(began), err
		}
	}
}

// check counts the ledger's orders, and replays the first of each caller, which have retired.
func (s *grownShop) check(ctx context.Context) error {
	found, err := s.sales.Rebuild(ctx, benchSale, sale.RebuildOptions{DryRun: true})
	if err != nil || found.Orders != s.orders {
		return errors.Join(fmt.Errorf("the ledger has %d orders, after %d were taken", found.Orders, s.orders), err)
	}
	return forEachOrder(ctx, int64(s.callers), s.callers, func(ctx context.Context, caller int64) (bool, error) {
		req := s.traffic.Stream(int(caller)).Next().Request
		order, err := s.sales.Order(ctx, benchSale, sale.Request{Buyer: req.Buyer, ID: req.ID, Lines: req.Lines[:1]})
		return order.Replayed, err
	})
}
