package faulttest

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

func TestDeleteUnderLoadGivesEveryBuyerATrueAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		newDatabase func(sqltest.TB) string
		spec        sale.Spec
		force       bool
	}{
		"sqlite":       {newDatabase: sqltest.NewSQLite},
		"sharded":      {newDatabase: sqltest.NewPostgres, spec: sale.Spec{Shards: 3}},
		"write-behind": {newDatabase: sqltest.NewMySQL, spec: sale.Spec{Durability: sale.WriteBehind}},
		"forced":       {newDatabase: sqltest.NewPostgres, force: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const buyers, deletes, unknownSale = 64, 10, "unknown_sale"
			r := newRig(t, redistest.Start(t).URL(), c.newDatabase(t), c.spec)
			shops := []*app{r.to.start(t, nil), r.to.start(t, nil)}
			var stopped atomic.Bool
			var sold, turnedAway atomic.Int64
			var crowd sync.WaitGroup
			stop := func() {
				stopped.Store(true)
				crowd.Wait()
			}
			t.Cleanup(stop)
			for i := range buyers {
				crowd.Go(func() {
					for !stopped.Load() {
						if r.ask(shops[i%2].order, r.newBuyer(), 1).Code == accepted {
							sold.Add(1)
						} else {
							turnedAway.Add(1)
						}
						time.Sleep(thinkTime)
					}
				})
			}
			awaitMore := func(answers *atomic.Int64) {
				want := answers.Load() + buyers
				eventually(t, func() error {
					if answers.Load() < want {
						return errors.New("the buyers have had no such answers")
					}
					return nil
				})
			}
			for round := range deletes {
				awaitMore(&sold)
				must(t, r.sales.Delete(r.ctx, saleName, sale.DeleteOptions{Force: c.force}))
				if createsAtOnce := round%2 == 0; !createsAtOnce {
					awaitMore(&turnedAway)
				}
				r.apply()
			}
			stop()
			for _, shop := range shops {
				must(t, shop.close(r.ctx))
			}

			rows := map[string]int{}
			for _, buyer := range rowsOf(t, r.db, "SELECT buyer FROM stockade_orders") {
				rows[buyer]++
			}
			wrong := map[string]int{}
			for buyer, answer := range r.snapshot() {
				switch times := rows[buyer]; {
				case answer.Code == accepted && times == 1:
				case (answer.Code == unknownSale || answer.Code == unavailable) && times == 0:
				default:
					wrong[fmt.Sprintf("told %+v, with %d orders in the ledger", answer, times)]++
				}
			}
			if len(wrong) > 0 {
				t.Errorf("these buyers were misled: %v", wrong)
			}
		})
	}
}

func TestSaleThawsWhenItsDeleterDies(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Start(t).URL(), sqltest.NewSQLite(t), sale.Spec{Shards: 2})
	crowds := r.underLoad()
	deleter := r.seller()
	deleter.arm(beforeDelete)
	deleter.rpc.Go("Shop.Delete", saleName, new(bool), nil)
	deleter.awaitTrapped()
	deleter.Kill()
	awaitOrders(crowds...)
	r.finish()
}
