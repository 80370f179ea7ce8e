package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/cli/shoptraffic"
	"github.com/stockade-go/stockade/sale"
)

// A shop's traffic. One counted call is a whole checkout: an order, then a confirm or a cancel.
func init() {
	postgres, mysql, sqlite := deployment{database: onPostgres}, deployment{database: onMySQL}, deployment{database: onSQLite}
	committed, committedFleet := shopOnStockade(sale.Committed, 1), shopOnStockade(sale.Committed, fleetClients)
	fleets := []benchmark{
		{name: "shop-fleet", target: 1, callers: fleetCallers, ours: shopOnStockade(sale.RedisOnly, fleetClients), peers: shopOnScripts(fleetClients)},
		{name: "shop-committed-fleet", target: 2.5, callers: fleetCallers, deployment: postgres, ours: committedFleet, peers: postgresShop.peers(fleetClients, 1, 2)},
	}
	register(
		benchmark{name: "shop", target: 1.5, ours: shopOnStockade(sale.RedisOnly, 1), peers: shopOnScripts(1)},
		fleets[0],
		benchmark{name: "shop-committed", target: 4, deployment: postgres, ours: committed, peers: postgresShop.peers(1, 8, 16, 32)},
		fleets[1],
		benchmark{name: "shop-committed-single", target: 0.5, callers: 1, deployment: postgres, ours: committed, peers: postgresShop.peers(1, 1)},
	)
	for _, b := range fleets {
		b.name, b.metric, b.target, b.extended = b.name+"-p99", p99Latency, 1, true
		register(b)
	}
	for _, b := range []benchmark{
		{name: "shop-committed-mysql", deployment: mysql, ours: committed, peers: mysqlShop.peers(1, 16, 32)},
		{name: "shop-committed-mysql-fleet", callers: fleetCallers, deployment: mysql, ours: committedFleet, peers: mysqlShop.peers(fleetClients, 1, 2)},
		{name: "shop-committed-sqlite", deployment: sqlite, ours: committed, peers: sqliteShop.peers(1, 1)},
		{name: "shop-committed-sqlite-fleet", callers: fleetCallers, deployment: sqlite, ours: committedFleet, peers: sqliteShop.peers(fleetClients, 1)},
	} {
		b.extended = true
		register(b)
	}
	registerByClients("shop-committed", func(clients int) contender { return shopOnStockade(sale.Committed, clients) })
}

// registerByClients spreads the same callers over more and more clients, and compares each number with one client.
func registerByClients(name string, in func(clients int) contender) {
	alone := in(1)
	alone.name = "stockade in one client"
	for _, clients := range []int{1, 4, 16, 64} {
		b := benchmark{
			name: fmt.Sprintf("%s-clients-%d", name, clients), extended: true,
			callers: fleetCallers, deployment: deployment{database: onPostgres}, ours: in(clients),
		}
		if clients > 1 {
			b.target, b.peers = 0.5, []contender{alone}
		}
		register(b)
	}
}

const (
	walletFunds = 1_000_000_000
	// callDeadline is on each call's context, as in a service that answers requests.
	callDeadline = 30 * time.Second
)

var benchShop = sync.OnceValue(func() *shoptraffic.Shop { return shoptraffic.New(shoptraffic.Config{Seed: 1}) })

// A shopClient takes checkouts to a store.
type shopClient struct{ order, settle shopStep }

// A shopStep reports whether it took effect, which a replay does not.
type shopStep func(context.Context, shoptraffic.Checkout) (bool, error)

func (step shopStep) withDeadline(ctx context.Context, c shoptraffic.Checkout) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callDeadline)
	defer cancel()
	return step(ctx, c)
}

// checkOut takes both steps, each of which must take effect or, in a replay, must not.
func (client shopClient) checkOut(ctx context.Context, c shoptraffic.Checkout, isReplay bool) error {
	for _, step := range [...]shopStep{client.order, client.settle} {
		tookEffect, err := step.withDeadline(ctx, c)
		if err != nil {
			return err
		}
		if tookEffect == isReplay {
			return fmt.Errorf("a step of order %s took effect: %t, and was a replay: %t", c.ID, tookEffect, isReplay)
		}
	}
	return nil
}

// A totalsFunc reads what a store holds.
type totalsFunc func(context.Context) (shoptraffic.Totals, error)

// shopTrial gives each caller a stream of checkouts. Its check replays a few of
// them, and then compares every item, wallet and count of orders with each store.
func shopTrial(e *env, clients fleet[shopClient], stores ...totalsFunc) trial {
	streams, finished := make([]*shoptraffic.Stream, e.callers), make([]int, e.callers)
	for caller := range streams {
		streams[caller] = benchShop().Stream(caller)
	}
	return trial{
		call: func(ctx context.Context, caller int, _ int64) (bool, error) {
			finished[caller]++
			return true, clients.of(caller).checkOut(ctx, streams[caller].Next(), false)
		},
		check: func(ctx context.Context, _ int64) error {
			const replays = 20
			want, replayed := shoptraffic.NewTotals(), 0
			for caller, count := range finished {
				stream := benchShop().Stream(caller)
				for range count {
					checkout := stream.Next()
					want.Add(checkout)
					if replayed++; replayed <= replays {
						if err := clients.of(caller).checkOut(ctx, checkout, true); err != nil {
							return err
						}
					}
				}
			}
			for _, read := range stores {
				stored, err := read(ctx)
				if err == nil {
					err = want.Check(stored)
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
}
