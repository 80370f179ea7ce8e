package format1_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/sale"
)

const uncopiedBuyer = "uncopied"

// writeSales has the release write some sales, and kills it. With uncopied, the
// database takes no writes at the end, so a write-behind sale's last trade is in Redis alone.
func (s stores) writeSales(t *testing.T, old []*oldSale, uncopied bool) {
	r := s.startRelease(t)
	for _, o := range old {
		o.fill(r)
		o.remember(r)
	}
	i := slices.IndexFunc(old, func(o *oldSale) bool { return o.name == string(sale.WriteBehind) })
	if !uncopied || i < 0 {
		r.stop()
		return
	}
	db := sqltest.Open(t, s.dsn)
	lock := must(db.BeginTx(ctx, nil))(t)
	must(lock.ExecContext(ctx, "UPDATE stockade_cursors SET seq = seq"))(t)
	old[i].trade(r, uncopiedBuyer)
	old[i].remember(r)
	r.Kill()
	must(0, lock.Rollback())(t)
	var copied int
	must(0, db.QueryRowContext(ctx, "SELECT count(*) FROM stockade_orders WHERE buyer = '"+uncopiedBuyer+"'").Scan(&copied))(t)
	same(t, "the orders that were copied in spite of the lock", copied, 0)
	must(0, db.Close())(t)
}

func TestWhatTheReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	for name, keepsRedis := range map[string]bool{"Redis kept": true, "Redis lost": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sqltest.Each(t, func(t *testing.T, dsn string) {
				const moreThanAPage = 520
				s, old := stores{redistest.Start(t).URL(), dsn}, oldSales(moreThanAPage)
				s.writeSales(t, old, keepsRedis)
				if !keepsRedis {
					must(s.redis(t).FlushAll(ctx).Result())(t)
					old = slices.DeleteFunc(old, func(o *oldSale) bool { return !o.hasLedger() })
				}
				sales := s.open(t)
				must(0, sales.Load(ctx))(t)
				same(t, "the number of sales", len(must(sales.List(ctx))(t)), len(old))
				for _, o := range old {
					o.wantWhole(t, sales)
					o.wantToGoOn(t, sales)
				}
			})
		})
	}
}

// wantToGoOn checks that the sale's old orders and items can be changed, and that the changes survive a rebuild.
func (o *oldSale) wantToGoOn(t *testing.T, sales *sale.Sales) {
	spec := must(sales.Spec(ctx, o.name))(t)
	same(t, "the plan of its own spec", must(sales.Plan(ctx, spec))(t), []sale.Change{})
	spec.Limits = []sale.Limit{{Name: "cases", Max: 2, SKUs: []string{"壳 a:1"}}}
	must(sales.Apply(ctx, spec))(t)
	for _, buyer := range o.buyers {
		must(sales.Cancel(ctx, o.name, buyer, "held"))(t)
		must(sales.Order(ctx, o.name, sale.Request{Buyer: buyer, ID: "new", Lines: lines("phone", 2)}))(t)
	}
	same(t, "a late payment", must(sales.Confirm(ctx, o.name, "slow", "1"))(t).State, sale.Sold)
	same(t, "a repayment", must(sales.MarkRepaid(ctx, o.name, "late", "1"))(t).State, sale.Repaid)
	if o.hasLedger() {
		must(sales.Rebuild(ctx, o.name, sale.RebuildOptions{}))(t)
	}
	_, err := sales.Order(ctx, o.name, sale.Request{Buyer: "u1", ID: "cases", Lines: lines("壳 a:1", 2)})
	same(t, "a new limit, which counts an old order", fmt.Sprint(err), `over the buyer's limit: 1 left of "cases"`)
	count := int64(len(o.buyers))
	same(t, "the open holds", must(sales.Summary(ctx, o.name))(t).Totals.Holds, count+1)
	phone := must(sales.Item(ctx, o.name, "phone"))(t)
	same(t, "the phones held and sold", [2]int64{phone.Held, phone.Sold}, [2]int64{2 * count, count + 1})
	o.wantSound(t, sales)
}

func TestHoldsOfTheReleaseStillExpire(t *testing.T) {
	t.Parallel()
	s, old := stores{redistest.Start(t).URL(), sqltest.NewSQLite(t)}, oldSales(0)
	s.writeSales(t, old, true)
	sales, client := s.openWithClient(t)
	var ahead atomic.Int64
	(*engine.Engine)(client).SetTestClock(func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) })
	must(0, sales.Load(ctx))(t)
	ahead.Store(int64(time.Hour))
	for _, o := range old {
		totals := must(sales.Summary(ctx, o.name))(t).Totals
		same(t, "what is held", [2]int64{totals.Holds, totals.Held}, [2]int64{})
		o.wantSound(t, sales)
	}
}

// In a rolling upgrade, the release's servers take orders until their sale is upgraded, and run on after that.
func TestARunningReleaseLosesNoOrderAndStops(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		s, old := stores{redistest.Start(t).URL(), dsn}, oldSales(0)
		r := s.startRelease(t)
		acknowledged := make([][]string, len(old))
		var begun, group sync.WaitGroup
		var upgraded atomic.Bool
		order := func(o *oldSale, buyer string) error {
			hasty, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			return r.call(hasty, o.route("POST", "/orders"), sale.Request{Buyer: buyer, ID: "1", Lines: lines("plenty", 1)}, nil)
		}
		for i, o := range old {
			o.apply(r, "1h")
			begun.Add(1)
			group.Go(func() {
				for n := 0; !upgraded.Load(); n++ {
					if buyer := fmt.Sprint("u", n); order(o, buyer) != nil {
						time.Sleep(10 * time.Millisecond)
					} else if acknowledged[i] = append(acknowledged[i], buyer); len(acknowledged[i]) == 10 {
						begun.Done()
					}
				}
			})
		}
		t.Cleanup(func() { upgraded.Store(true) })
		begun.Wait()
		sales := s.open(t)
		must(0, sales.Load(ctx))(t)
		upgraded.Store(true)
		group.Wait()

		wantRefused := func(o *oldSale) {
			t.Helper()
			if order(o, "after") == nil {
				t.Fatalf("the release took an order in the upgraded sale %q", o.name)
			}
			_, err := sales.Lookup(ctx, o.name, "after", "1")
			same(t, "its order", errors.Is(err, sale.ErrUnknownOrder), true)
		}
		for i, o := range old {
			if wantRefused(o); o.hasLedger() { // Nor may it be the one that rebuilds.
				rdb := s.redis(t)
				must(rdb.Del(ctx, prefix+"sale:{"+o.name+"}").Result())(t)
				wantRefused(o)
			}
			for _, buyer := range acknowledged[i] {
				same(t, "an acknowledged order", must(sales.Lookup(ctx, o.name, buyer, "1"))(t).State, sale.Held)
			}
			must(sales.Order(ctx, o.name, sale.Request{Buyer: "today", ID: "1", Lines: lines("plenty", 1)}))(t)
			o.wantSound(t, sales)
		}
	})
}

func TestTheReleaseRefusesFormat2AndHarmsNothing(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		s, old := stores{redistest.Start(t).URL(), dsn}, oldSales(0)
		s.writeSales(t, old, false)
		sales := s.open(t)
		must(0, sales.Load(ctx))(t)

		commands := []string{"serve --listen " + testproc.Addr(testproc.ReservePort(t))}
		for _, o := range old {
			for _, command := range []string{
				"show %s", "pause %s", "restock %s phone 1", "audit %s", "rebuild %s --accept-loss", "delete %s --yes", "delete %s --yes --force",
			} {
				commands = append(commands, "sale "+fmt.Sprintf(command, o.name))
			}
		}
		var group sync.WaitGroup
		for _, command := range commands {
			cmd := s.releaseCommand(t, strings.Fields(command)...)
			group.Go(func() {
				output, err := cmd.CombinedOutput()
				namesTheCause := strings.Contains(string(output), `format "2"`) || strings.Contains(string(output), "upgrade Stockade")
				if err == nil || !namesTheCause {
					t.Errorf("%s: %v: %s", command, err, output)
				}
			})
		}
		group.Wait()
		for _, o := range old {
			o.wantWhole(t, sales)
		}
	})
}
