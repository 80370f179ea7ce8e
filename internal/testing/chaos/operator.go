package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/stockade-go/stockade/internal/testing/chaos/load"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/sale"
)

// operator is a program that this process runs beside the workers.
type operator struct {
	*load.Client
	tb redistest.TB
	db *sql.DB
}

// newOperator returns one that lasts as long as tb.
func newOperator(tb redistest.TB, access load.Redis, dsn string, options load.Options) *operator {
	options.Quiet = true
	client, err := persist(func(ctx context.Context) (*load.Client, error) { return load.Connect(ctx, access, dsn, options) })
	must(tb, err)
	tb.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = client.Close(ctx)
	})
	return &operator{Client: client, tb: tb, db: sqltest.Open(tb, dsn)}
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

func persistIn(call func(context.Context) error) error {
	_, err := persist(func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	return err
}

func (o *operator) apply(spec sale.Spec) {
	_, err := persist(func(ctx context.Context) (sale.Sale, error) { return o.Sales.Apply(ctx, spec) })
	must(o.tb, err)
}

// feedStart returns a cursor that stays with the sale which has the name now.
func (o *operator) feedStart(name string) (page sale.EventPage) {
	page, err := persist(func(ctx context.Context) (sale.EventPage, error) {
		return o.Sales.Events(ctx, name, sale.Page{Limit: 1})
	})
	must(o.tb, err)
	return page
}

// awaitHealth waits until each of the sales is as wanted.
func (o *operator) awaitHealth(specs []sale.Spec, wanted func(sale.Health) bool) error {
	return persistIn(func(ctx context.Context) error {
		for _, spec := range specs {
			if health, err := o.Sales.Health(ctx, spec.Name); err != nil || !wanted(health) {
				return errors.Join(err, fmt.Errorf("the health of %s is %+v", spec.Name, health))
			}
		}
		return nil
	})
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
