package main

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

//go:embed peers/hot_postgres.sql
var hotPostgresSchema string

// Committed orders for a sale's only item: in one hot sale, and in many quiet ones.
func init() {
	const manySales = 300
	postgres := deployment{database: onPostgres}
	alone, inFleet, spread := hotWork{sales: 1, clients: 1}, hotWork{sales: 1, clients: fleetClients}, hotWork{sales: manySales, clients: 1}
	register(
		benchmark{name: "hot-committed", target: 6, deployment: postgres, ours: alone.ours(), peers: alone.peers(16, 32, 64)},
		benchmark{name: "hot-committed-fleet", target: 2.5, callers: fleetCallers, deployment: postgres, ours: inFleet.ours(), peers: inFleet.peers(1, 2)},
		benchmark{name: "sales-committed", target: 1.5, callers: manySales, deployment: postgres, ours: spread.ours(), peers: spread.peers(16, 32)},
	)
	registerByClients("hot-committed", func(clients int) contender { return hotWork{sales: 1, clients: clients}.ours() })
}

// A hotWork shares the callers out among so many sales and clients.
type hotWork struct{ sales, clients int }

func (call callFunc) withDeadline(ctx context.Context, caller int, seq int64) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callDeadline)
	defer cancel()
	return call(ctx, caller, seq)
}

// applyCommitted creates so many committed sales like spec, and returns their names.
func applyCommitted(ctx context.Context, sales *sale.Sales, spec sale.Spec, count int) ([]string, error) {
	const atOnce = 8
	names := make([]string, count)
	return names, forEachOrder(ctx, int64(count), atOnce, func(ctx context.Context, i int64) (bool, error) {
		spec := spec
		names[i] = "sale-" + strconv.FormatInt(i, 10)
		spec.Name, spec.Durability = names[i], sale.Committed
		_, err := sales.Apply(ctx, spec)
		return true, err
	})
}

func phoneOrder(seq int64) sale.Request {
	return sale.Request{Buyer: scatteredBuyer(seq), ID: orderName(seq), Lines: onePhone}
}

func (w hotWork) ours() contender {
	return contender{setup: func(ctx context.Context, e *env) (trial, error) {
		members, err := stockadeFleet(ctx, e, w.clients)
		if err != nil {
			return trial{}, err
		}
		names, err := applyCommitted(ctx, members[0], flashSale().spec, w.sales)
		for i := 0; i < len(members) && err == nil; i++ {
			_, err = members[i].Get(ctx, names[0]) // A process that has been running has met the sale before.
		}
		return ledgerTables(sale.Held).trial(e, callFunc(func(ctx context.Context, caller int, seq int64) (bool, error) {
			order, err := members.of(caller).Order(ctx, names[caller%w.sales], phoneOrder(seq))
			return !order.Replayed, err
		}).withDeadline), err
	}}
}

// peers gives each caller a stock row of its own, so that no order waits for a lock.
func (w hotWork) peers(poolSizes ...int) []contender {
	return poolPeers("PostgreSQL, split rows", w.clients, poolSizes, func(ctx context.Context, e *env, poolSize int) (trial, error) {
		stock := fmt.Sprintf("INSERT INTO stock SELECT caller %% %d, caller, %d FROM generate_series(0, %d) AS caller", w.sales, plentyOfStock, e.callers-1)
		if _, err := sqltest.Open(e, e.dsn).ExecContext(ctx, hotPostgresSchema+stock); err != nil {
			return trial{}, err
		}
		pools, err := newFleet(e, w.clients, func(e *env) (*pgxpool.Pool, error) { return openPostgresPool(ctx, e, poolSize) })
		return peerTables.trial(e, callFunc(func(ctx context.Context, caller int, seq int64) (done bool, err error) {
			err = pools.of(caller).QueryRow(ctx, "SELECT place($1, $2, $3, $4, $5)",
				caller%w.sales, caller, scatteredBuyer(seq), orderName(seq), benchHold).Scan(&done)
			return done, err
		}).withDeadline), err
	})
}
