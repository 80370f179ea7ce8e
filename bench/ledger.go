package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// ledgerDatabases are the databases, each with the hand-written order that it does best.
var ledgerDatabases = []struct {
	name     string
	database database
	target   float64
	peer     sqlPeer
}{
	{"postgres", onPostgres, 10, sqlPeer{name: "one statement", callers: []int{1, 2, 4, 16}, connect: orderOnPostgres}},
	{"mysql", onMySQL, 10, sqlPeer{name: "one transaction", callers: []int{1, 2, 4, 16}, connect: orderOnMySQL}},
	{"sqlite", onSQLite, 5, sqlPeer{name: "one transaction", callers: []int{1}, connect: orderOnSQLite}},
}

func init() {
	for _, db := range ledgerDatabases {
		on, ours, peers := deployment{database: db.database}, contender{setup: orderCommitted}, db.peer.contenders()
		register(
			// Their peer has one hot row. hot-committed has a stronger one.
			benchmark{name: "sale-committed-" + db.name, target: db.target, extended: true, deployment: on, ours: ours, peers: peers},
			benchmark{name: "sale-committed-single-" + db.name, extended: true, callers: 1, deployment: on, ours: ours, peers: peers[:1]},
			benchmark{name: "sale-confirm-" + db.name, extended: true, deployment: on, ours: contender{setup: confirmCommitted}},
		)
	}
}

// scatteredBuyer names buyers in no order, as they arrive at a real sale. Names
// in sequence would keep every insert on the same few index pages.
func scatteredBuyer(seq int64) string {
	return "u" + strconv.FormatUint(uint64(uint32(seq)*2654435761), 10)
}

// openWithLedger returns a client with its own connections to Redis and to the round's database.
func openWithLedger(ctx context.Context, e *env) (*sale.Sales, error) {
	db, err := ledgerdsn.Open(ctx, e.dsn, ledger.Config{})
	if err != nil {
		return nil, err
	}
	e.Cleanup(func() { _ = db.Close() })
	return openSales(e, stockade.Config{}, sale.Config{Ledger: db})
}

// openCommitted returns a flash sale that commits to the round's database.
func openCommitted(ctx context.Context, e *env) (*sale.Sales, error) {
	sales, err := openWithLedger(ctx, e)
	if err != nil {
		return nil, err
	}
	return sales, applyCommittedFlashSale(ctx, sales)
}

func applyCommittedFlashSale(ctx context.Context, sales *sale.Sales) error {
	spec := flashSale().spec
	spec.Durability = sale.Committed
	_, err := sales.Apply(ctx, spec)
	return err
}

// An orderFunc takes one phone for the order with a number, and reports whether it did.
type orderFunc func(ctx context.Context, seq int64) (bool, error)

func (order orderFunc) byAnyCaller(ctx context.Context, _ int, seq int64) (bool, error) {
	return order(ctx, seq)
}

func orderOn(sales *sale.Sales) orderFunc {
	return func(ctx context.Context, seq int64) (bool, error) {
		order, err := sales.Order(ctx, benchSale, phoneOrder(seq))
		return !order.Replayed, err
	}
}

// ledgerTables reads the orders in a state, and the units off the shelf.
func ledgerTables(state sale.State) sqlTables {
	return sqlTables{
		orders: "SELECT buyer, order_id FROM stockade_orders JOIN stockade_order_lines USING (order_no) WHERE quantity = 1 AND state = '" + string(state) + "'",
		taken:  "SELECT SUM(stock - available) FROM stockade_items",
	}
}

func orderCommitted(ctx context.Context, e *env) (trial, error) {
	sales, err := openCommitted(ctx, e)
	return ledgerTables(sale.Held).trial(e, orderOn(sales).byAnyCaller), err
}

func confirmCommitted(ctx context.Context, e *env) (trial, error) {
	const orders = 100_000
	sales, err := openCommitted(ctx, e)
	if err == nil {
		err = forEachOrder(ctx, orders, e.callers, orderOn(sales))
	}
	return trial{
		run: func(ctx context.Context) (outcome, error) {
			return outcome{counted: orders}, forEachOrder(ctx, orders, e.callers, func(ctx context.Context, seq int64) (bool, error) {
				order, err := sales.Confirm(ctx, benchSale, scatteredBuyer(seq), orderName(seq))
				return !order.Replayed, err
			})
		},
		check: func(ctx context.Context, _ int64) error {
			seqs := make([]int64, orders)
			for i := range seqs {
				seqs[i] = int64(i)
			}
			return ledgerTables(sale.Sold).check(ctx, e, seqs)
		},
	}, err
}

// forEachOrder calls do for the first so many orders, from many callers. Each call must take effect.
func forEachOrder(ctx context.Context, orders int64, callers int, do orderFunc) error {
	results := make(chan error)
	for caller := range int64(callers) {
		go func() {
			var err error
			for seq := caller; seq < orders && err == nil; seq += int64(callers) {
				var done bool
				if done, err = do(ctx, seq); err == nil && !done {
					err = fmt.Errorf("the call for order %d had no effect", seq)
				}
			}
			results <- err
		}()
	}
	var first error
	for range callers {
		if err := <-results; first == nil {
			first = err
		}
	}
	return first
}

// sqlTables are the queries that show what a contender has stored.
type sqlTables struct {
	orders string // buyer and order id
	taken  string // one number
}

func (t sqlTables) trial(e *env, order callFunc) trial {
	acknowledged := make([][]int64, e.callers)
	return trial{
		call: func(ctx context.Context, caller int, seq int64) (bool, error) {
			done, err := order(ctx, caller, seq)
			if done && err == nil {
				acknowledged[caller] = append(acknowledged[caller], seq)
			}
			return done, err
		},
		check: func(ctx context.Context, _ int64) error { return t.check(ctx, e, slices.Concat(acknowledged...)) },
	}
}

// check proves, on a connection of its own, that SQL holds exactly the acknowledged orders.
func (t sqlTables) check(ctx context.Context, e *env, acknowledged []int64) error {
	missing := make(map[[2]string]bool, len(acknowledged))
	for _, seq := range acknowledged {
		missing[[2]string{scatteredBuyer(seq), orderName(seq)}] = true
	}
	db := sqltest.Open(e, e.dsn)
	var taken int
	if err := db.QueryRowContext(ctx, t.taken).Scan(&taken); err != nil {
		return err
	}
	rows, err := db.QueryContext(ctx, t.orders)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var key [2]string
		if err := rows.Scan(&key[0], &key[1]); err != nil {
			return err
		}
		if !missing[key] {
			return fmt.Errorf("SQL holds order %q, which was not acknowledged, or holds it twice", key)
		}
		delete(missing, key)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	if len(missing) > 0 || taken != len(acknowledged) {
		return fmt.Errorf("of %d acknowledged orders SQL lacks %d, and it has %d units off the shelf", len(acknowledged), len(missing), taken)
	}
	return nil
}
