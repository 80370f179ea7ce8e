package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/chaos/history"
	"github.com/stockade-go/stockade/internal/chaos/load"
	"github.com/stockade-go/stockade/internal/ledgerdsn"
	"github.com/stockade-go/stockade/internal/redistest"
	"github.com/stockade-go/stockade/internal/sqltest"
	"github.com/stockade-go/stockade/internal/testproc"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// operator creates the sales, and reads them afterwards. It does nothing in between.
type operator struct {
	tb    redistest.TB
	rdb   redis.UniversalClient
	db    *sql.DB
	sales *sale.Sales
}

func newOperator(tb redistest.TB, access load.Redis, dsn string) *operator {
	o := &operator{tb: tb, rdb: access.Open(), db: sqltest.Open(tb, dsn)}
	store, err := ledgerdsn.Open(context.Background(), dsn, ledger.Config{})
	must(tb, err)
	client, err := stockade.New(o.rdb, stockade.Config{Logger: slog.New(slog.DiscardHandler)})
	must(tb, err)
	o.sales, err = sale.New(client, sale.Config{Ledger: store, Passive: true})
	must(tb, err)
	tb.Cleanup(func() { _ = errors.Join(client.Close(context.Background()), store.Close(), o.rdb.Close()) })
	return o
}

// persist repeats a call until it succeeds, as the first after a fault may not.
func persist[T any](call func(context.Context) (T, error)) (result T, err error) {
	ctx := context.Background()
	err = testproc.Poll(ctx, func() (err error) {
		result, err = call(ctx)
		return err
	})
	return result, err
}

func (o *operator) apply(spec sale.Spec) {
	_, err := persist(func(ctx context.Context) (sale.Sale, error) { return o.sales.Apply(ctx, spec) })
	must(o.tb, err)
}

func (o *operator) checkSale(verdict *history.Verdict, spec sale.Spec, told *history.Batch) error {
	// Once the holds have expired, nothing changes.
	audit, err := persist(func(ctx context.Context) (sale.Audit, error) {
		current, err := o.sales.Get(ctx, spec.Name)
		if err != nil || slices.ContainsFunc(current.Items, func(item sale.Item) bool { return item.Held > 0 }) {
			return sale.Audit{}, errors.Join(err, fmt.Errorf("its items are %+v", current.Items))
		}
		return o.sales.Audit(ctx, spec.Name, sale.AuditOptions{})
	})
	if err != nil {
		return err
	}
	for _, mismatch := range audit.Mismatches {
		verdict.Addf(history.Mismatch, "the audit of %s: %s", spec.Name, mismatch)
	}

	replay := history.NewReplay(verdict, spec)
	for page, more := (sale.Page{Limit: 10_000}), true; more; {
		feed, err := persist(func(ctx context.Context) (sale.EventPage, error) { return o.sales.Events(ctx, spec.Name, page) })
		if err != nil {
			return err
		}
		for _, event := range feed.Events {
			replay.Apply(event)
		}
		page.Cursor, more = feed.Next, len(feed.Events) > 0
	}
	replay.CheckTold(told.Orders, told.Changes)
	replay.CheckItems(audit.Items)
	return o.checkTables(replay, spec.Name)
}

// checkTables reads the ledger as its users would, in plain SQL.
func (o *operator) checkTables(replay *history.Replay, name string) error {
	var (
		orders   []history.Order
		order    = history.Order{Key: history.OrderKey{Sale: name}}
		balances = map[history.Account]int64{}
		account  history.Account
		amount   int64
	)
	inSale := " WHERE sale_id = (SELECT sale_id FROM stockade_sales WHERE name = '" + name + "')"
	err := errors.Join(
		o.eachRow(`SELECT buyer, order_id, state, revision,
			(SELECT COALESCE(SUM(quantity), 0) FROM stockade_order_lines l WHERE l.order_no = o.order_no) FROM stockade_orders o`+inSale,
			func() { orders = append(orders, order) }, &order.Key.Buyer, &order.Key.ID, &order.State, &order.Revision, &order.Units),
		o.eachRow("SELECT buyer, balance, amount FROM stockade_balances"+inSale,
			func() { balances[account] = amount }, &account.Buyer, &account.Balance, &amount),
	)
	if err == nil {
		replay.CheckTables(orders, balances)
	}
	return err
}

func (o *operator) eachRow(query string, visit func(), into ...any) error {
	rows, err := o.db.Query(query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

func (o *operator) checkTutorial(verdict *history.Verdict, told *history.Batch) {
	events, err := persist(func(ctx context.Context) ([]sale.Event, error) { return load.TutorialRecord(ctx, o.rdb) })
	must(o.tb, err)
	replay := history.NewReplay(verdict, load.Tutorial)
	for _, event := range events {
		replay.Apply(event)
	}
	replay.CheckTold(told.Orders, nil)
}
