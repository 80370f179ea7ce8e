package faulttest

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

type pager func(context.Context, string, sale.Page) (sale.OrderPage, error)

// buyersIn counts each buyer's orders from a page on.
func buyersIn(ctx context.Context, read pager, page sale.Page) (map[string]int, error) {
	buyers := map[string]int{}
	for {
		found, err := read(ctx, saleName, page)
		for _, order := range found.Orders {
			buyers[order.Buyer]++
		}
		if page.Cursor = found.Next; err != nil || found.Next == "" {
			return buyers, err
		}
	}
}

func TestPagingAcrossAChangeOfRedisMissesNothingSilently(t *testing.T) {
	t.Parallel()
	const orders = 1000
	changes := map[string]func(r *rig, server *redistest.Server, endpoint *redistest.Proxy){
		"restart": func(r *rig, server *redistest.Server, _ *redistest.Proxy) {
			must(r.t, server.Client().Save(r.ctx).Err())
			server.Restart()
		},
		"failover": func(r *rig, server *redistest.Server, endpoint *redistest.Proxy) {
			replica := redistest.Start(r.t)
			replica.Fork(server)
			endpoint.Retarget(replica.Addr)
		},
	}
	for name, change := range changes {
		for _, durability := range []sale.Durability{sale.RedisOnly, sale.Committed} {
			t.Run(fmt.Sprintf("%s,%s", name, durability), func(t *testing.T) {
				t.Parallel()
				server := redistest.Start(t)
				endpoint := redistest.StartProxy(t, server.Addr)
				r := newRig(t, endpoint.URL(), sqltest.NewSQLite(t), sale.Spec{Durability: durability})
				r.sell(orders)
				for source, read := range map[string]pager{"Redis": r.sales.ScanOrders, "Orders": r.sales.Orders} {
					first := persist(t, func() (sale.OrderPage, error) { return read(r.ctx, saleName, sale.Page{Limit: 300}) })
					change(r, server, endpoint)
					next := sale.Page{Cursor: first.Next}
					if fromLedger := source == "Orders" && durability == sale.Committed; !fromLedger {
						_ = wantRefusal(t, stockade.ErrInvalid, func() error { return errOf(read(r.ctx, saleName, next)) })
						first, next = sale.OrderPage{}, sale.Page{}
					}
					buyers := persist(t, func() (map[string]int, error) { return buyersIn(r.ctx, read, next) })
					for _, order := range first.Orders {
						buyers[order.Buyer]++
					}
					wantEachOnce(t, buyers, orders)
				}
			})
		}
	}
}

func wantEachOnce(t *testing.T, buyers map[string]int, want int) {
	t.Helper()
	var err error
	for buyer, times := range buyers {
		if times != 1 {
			err = fmt.Errorf("the order of %q came %d times", buyer, times)
		}
	}
	if len(buyers) != want {
		err = errors.Join(err, fmt.Errorf("%d orders came, want %d", len(buyers), want))
	}
	must(t, err)
}
