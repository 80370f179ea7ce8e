package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
)

var (
	//go:embed peers/sale_bare.lua
	bareSaleScript string
	//go:embed peers/sale_equal.lua
	equalSaleScript string
)

const (
	plentyOfStock = 1_000_000_000
	benchSale     = "bench"
	benchHold     = 15 * time.Minute
)

func init() {
	bare, equal := scriptPeers("bare script", bareSaleScript, orderOnBare), scriptPeers("equal script", equalSaleScript, orderOnEqual)
	ours := flashSale().contender()
	register(
		benchmark{name: "sale-order", target: 2, ours: ours, peers: bare},
		benchmark{name: "sale-order-equal", target: 5, ours: ours, peers: equal},
		benchmark{name: "sale-sold-out", target: 2.5, ours: contender{setup: soldOutOnStockade}, peers: scriptPeers("bare script", bareSaleScript, soldOutOnBare)},
		benchmark{name: "sale-order-single", target: 0.85, callers: 1, ours: ours, peers: equal[:1]},
		benchmark{name: "cluster-order", target: 1.8, deployment: deployment{clusterPrimaries: 3}, ours: ours, peers: bare},
		benchmark{name: "sale-order-1ms", extended: true, deployment: deployment{roundTrip: time.Millisecond}, ours: ours, peers: bare},
	)
}

func buyerName(seq int64) string { return "u" + strconv.FormatInt(seq, 10) }
func orderName(seq int64) string { return "o" + strconv.FormatInt(seq, 10) }

var onePhone = []sale.Line{{SKU: "phone", Quantity: 1}}

// A saleWork is a sale and the orders that are placed in it.
type saleWork struct {
	spec    sale.Spec
	request func(seq int64) sale.Request
	// prepare runs before the timing, and returns how many units it took.
	prepare func(ctx context.Context, sales *sale.Sales) (int64, error)
	ledger  sale.Ledger
}

// flashSale has one item with a limit and a hold, and a new buyer for each order.
func flashSale() saleWork {
	return saleWork{
		spec: sale.Spec{
			Name: benchSale, Durability: sale.RedisOnly, Hold: benchHold,
			Items: []sale.ItemSpec{{SKU: "phone", Stock: plentyOfStock, PerBuyer: 1}},
		},
		request: func(seq int64) sale.Request {
			return sale.Request{Buyer: buyerName(seq), ID: orderName(seq), Lines: onePhone}
		},
	}
}

func openSales(e *env, config stockade.Config, saleConfig sale.Config) (*sale.Sales, error) {
	client, err := stockade.New(e.defaultClient(), config)
	if err != nil {
		return nil, err
	}
	e.Cleanup(func() { _ = client.Close(context.Background()) })
	return sale.New(client, saleConfig)
}

func (w saleWork) open(ctx context.Context, e *env) (sales *sale.Sales, taken int64, err error) {
	if sales, err = openSales(e, stockade.Config{}, sale.Config{Ledger: w.ledger}); err != nil {
		return nil, 0, err
	}
	if _, err = sales.Apply(ctx, w.spec); err == nil && w.prepare != nil {
		taken, err = w.prepare(ctx, sales)
	}
	return sales, taken, err
}

func (w saleWork) contender() contender { return contender{setup: w.trial} }

func (w saleWork) trial(ctx context.Context, e *env) (trial, error) {
	sales, taken, err := w.open(ctx, e)
	return trial{
		call: func(ctx context.Context, _ int, seq int64) (bool, error) {
			order, err := sales.Order(ctx, benchSale, w.request(seq))
			return !order.Replayed, err
		},
		check: func(ctx context.Context, counted int64) error {
			return checkTaken(ctx, sales, benchSale, taken+counted*int64(len(w.request(0).Lines)))
		},
	}, err
}

// checkTaken proves that exactly so many units are held or sold, and the rest available.
func checkTaken(ctx context.Context, sales *sale.Sales, name string, want int64) error {
	current, err := sales.Get(ctx, name)
	if err != nil {
		return err
	}
	var taken, missing int64
	for _, item := range current.Items {
		taken += item.Held + item.Sold
		missing += item.Stock - item.Available
	}
	if taken != want || missing != want {
		return fmt.Errorf("%d units are held or sold and %d are off the shelf, after orders for %d", taken, missing, want)
	}
	return nil
}

func soldOutOnStockade(ctx context.Context, e *env) (trial, error) {
	work := flashSale()
	work.spec.Items[0].Stock = 0
	sales, _, err := work.open(ctx, e)
	return trial{
		call: func(ctx context.Context, _ int, seq int64) (bool, error) {
			if _, err := sales.Order(ctx, benchSale, work.request(seq)); !errors.Is(err, sale.ErrSoldOut) {
				return false, fmt.Errorf("want sold out, got: %w", err)
			}
			return true, nil
		},
		check: func(ctx context.Context, _ int64) error { return checkTaken(ctx, sales, benchSale, 0) },
	}, err
}

var (
	bareSaleKeys  = []string{"{sale}:stock", "{sale}:buyers"}
	equalSaleKeys = []string{"{sale}:stock", "{sale}:bought", "{sale}:orders", "{sale}:holds"}
)

// peerSale stocks a peer's sale, and counts the calls that give the wanted reply.
func peerSale(ctx context.Context, e *env, stock, want int64, order func(context.Context, int64) (int64, error)) (trial, error) {
	rdb := e.defaultClient()
	return trial{
		call: func(ctx context.Context, _ int, seq int64) (bool, error) {
			reply, err := order(ctx, seq)
			return reply == want, err
		},
		check: func(ctx context.Context, counted int64) error {
			left, err := rdb.Get(ctx, "{sale}:stock").Int64()
			if err == nil && left != max(stock-counted, 0) {
				err = fmt.Errorf("%d of %d units are left after %d calls", left, stock, counted)
			}
			return err
		},
	}, rdb.Set(ctx, "{sale}:stock", stock, 0).Err()
}

func bareOrder(run scriptFunc) func(context.Context, int64) (int64, error) {
	return func(ctx context.Context, seq int64) (int64, error) {
		return run(ctx, bareSaleKeys, buyerName(seq), "1")
	}
}

func orderOnBare(ctx context.Context, e *env, run scriptFunc) (trial, error) {
	return peerSale(ctx, e, plentyOfStock, 1, bareOrder(run))
}

func soldOutOnBare(ctx context.Context, e *env, run scriptFunc) (trial, error) {
	return peerSale(ctx, e, 0, 0, bareOrder(run))
}

func orderOnEqual(ctx context.Context, e *env, run scriptFunc) (trial, error) {
	hold := strconv.FormatInt(benchHold.Milliseconds(), 10)
	return peerSale(ctx, e, plentyOfStock, 1, func(ctx context.Context, seq int64) (int64, error) {
		return run(ctx, equalSaleKeys, buyerName(seq), orderName(seq), "1", "1", hold)
	})
}
