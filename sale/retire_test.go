package sale_test

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

func retiringShop(t *testing.T, l layout, spec sale.Spec) *shop {
	s := sharedShop(t, l)
	s.nowMS.Store(time.Now().Add(-24 * time.Hour).UnixMilli()) // Prune goes by the real clock.
	spec.Retain = time.Second
	s.apply(spec)
	return s
}

// retireAll checks that no order is left in Redis but those that are held.
func (s *shop) retireAll() {
	s.t.Helper()
	s.advance(2 * time.Second)
	is(s.t, s.Retire(ctx, s.name), nil)
	for _, order := range must(s.ScanOrders(ctx, s.name, sale.Page{}))(s.t).Orders {
		equal(s.t, order.State, sale.Held)
	}
}

func (s *shop) loseRedis() {
	s.t.Helper()
	for _, key := range must(s.ShardKeys(ctx, s.name))(s.t) {
		is(s.t, s.rdb.Del(ctx, key).Err(), nil)
	}
}

func TestRetiredDataStaysExact(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]func(*shop){
		"as it is": func(*shop) {}, "after a loss": (*shop).loseRedis,
		"after a prune and a loss": func(s *shop) {
			equal(s.t, must(s.ledger.Prune(ctx, ledger.PruneOptions{OlderThan: time.Minute}))(s.t).Entries > 0, true)
			s.loseRedis()
		},
	} {
		for _, l := range []layout{committed, {sale.Committed, 3}} {
			t.Run(fmt.Sprint(name, " ", l), func(t *testing.T) {
				t.Parallel()
				s := retiringShop(t, l, phones(9, 3, time.Minute))
				writes := func() []bool {
					return []bool{
						must(s.Count(ctx, s.name, sale.Count{ID: "c", SKU: "phone", OnHand: 7}))(t).Replayed,
						must(s.Restock(ctx, s.name, sale.Restock{ID: "r", SKU: "phone", Quantity: 1}))(t).Replayed,
						must(s.Grant(ctx, s.name, sale.Grant{Buyer: "u", ID: "g", Balance: "wallet", Amount: 5}))(t).Replayed,
						must(s.buy("u", "sold", 3))(t).Replayed,
						must(s.ConfirmPayment(ctx, s.name, sale.Payment{Buyer: "u", ID: "sold", PaymentID: "p"}))(t).Replayed,
						must(s.Refund(ctx, s.name, sale.Refund{Buyer: "u", ID: "sold", RefundID: "f", Lines: linesOf("phone", 1), Restock: true}))(t).Replayed,
						must(s.Cancel(ctx, s.name, "u", "early"))(t).Replayed,
						must(s.buy("late", "1", 2))(t).Replayed,
					}
				}
				equal(t, writes(), make([]bool, 8))
				s.advance(time.Minute)
				s.wantCounts(6, 0, 2)
				s.retireAll()
				equal(t, s.rdb.HExists(ctx, s.key(), codec.PrefixRestock+"r").Val(), false)
				then(s)

				equal(t, writes(), []bool{true, true, true, true, true, true, true, true})
				is(t, errOf(s.buy("u", "sold", 1)), sale.ErrIDConflict)
				is(t, errOf(s.buy("u", "early", 1)), sale.ErrCancelled)
				is(t, errOf(s.buy("u", "new", 2)), sale.ErrBuyerLimit)
				is(t, errOf(s.ConfirmPayment(ctx, s.name, sale.Payment{Buyer: "u", ID: "sold", PaymentID: "q"})), sale.ErrAlreadyPaid)
				equal(t, must(s.Lookup(ctx, s.name, "late", "1"))(t).State, sale.Expired)
				equal(t, must(s.Confirm(ctx, s.name, "late", "1"))(t).State, sale.Sold)
				is(t, errOf(s.buy("late", "2", 2)), sale.ErrBuyerLimit)
				must(s.Refund(ctx, s.name, sale.Refund{Buyer: "u", ID: "sold", RefundID: "rest", All: true, Restock: true}))(t)
				must(s.buy("u", "new", 3))(t)
				s.wantCounts(3, 3, 2)
				s.retireAll()
				s.wantCounts(3, 3, 2)
			})
		}
	}
}

func TestUpkeepRetiresOrders(t *testing.T) {
	t.Parallel()
	s := retiringShop(t, layout{sale.Committed, 2}, phones(20, 0, 0))
	crowd(20, func(i int) error { return errOf(s.buy(fmt.Sprint(i), "1", 1)) })
	must(sale.New(newClient(t, s.rdb, stockade.Config{Prefix: s.prefix}), sale.Config{Ledger: s.ledger}))(t)
	eventually(t, "Redis has no orders", func() bool { return len(must(s.ScanOrders(ctx, s.name, sale.Page{}))(t).Orders) == 0 })
	s.wantCounts(0, 0, 20)
}

// countingLedger counts the queries for what may have retired.
type countingLedger struct {
	journal.Store[sale.Event]
	reads atomic.Int64
}

func (l *countingLedger) Journal() journal.Store[sale.Event] { return l }

func (l *countingLedger) Orders(ctx context.Context, shard journal.Shard, query journal.OrderQuery) ([]journal.Order, int64, error) {
	l.reads.Add(1)
	return l.Store.Orders(ctx, shard, query)
}

func (l *countingLedger) FindOrders(ctx context.Context, shard journal.Shard, keys []journal.OrderKey) ([]journal.Order, error) {
	l.reads.Add(1)
	return l.Store.FindOrders(ctx, shard, keys)
}

func (l *countingLedger) FindRecords(ctx context.Context, shard journal.Shard, names []string) ([]journal.Record, error) {
	l.reads.Add(1)
	return l.Store.FindRecords(ctx, shard, names)
}

func TestAReturningBuyersNewOrderReadsNoSQL(t *testing.T) {
	t.Parallel()
	const buyers = 40
	for _, perBuyer := range []int64{0, 9} {
		s := retiringShop(t, committed, phones(1000, perBuyer, 0))
		counted, client := &countingLedger{Store: s.ledger.Journal()}, newClient(t, s.rdb, stockade.Config{Prefix: s.prefix, Timeout: time.Minute})
		(*engine.Engine)(client).SetTestClock(s.now)
		s.Sales = must(sale.New(client, sale.Config{Ledger: counted, Passive: true}))(t)
		readsFor := func(id string) int64 {
			before := counted.reads.Load()
			equal(t, crowd(buyers, func(i int) error { return errOf(s.buy(fmt.Sprint(i), id, 1)) }), map[string]int{"": buyers})
			return counted.reads.Load() - before
		}
		readsFor("first")
		s.retireAll()
		equal(t, readsFor("second"), 0)
		equal(t, readsFor("first") > 0, true) // a replay

		// SQL keeps no usage, so after a loss a buyer under a limit is recounted, but only once.
		s.retireAll()
		s.loseRedis()
		must(s.Summary(ctx, s.name))(t)
		equal(t, readsFor("third"), min(perBuyer, 1)*buyers)
		s.retireAll()
		equal(t, readsFor("fourth"), 0)
		s.wantCounts(1000-4*buyers, 0, 4*buyers)
	}
}

func TestPruneLeavesTheFeedsEndAndWhatARebuildNeeds(t *testing.T) {
	t.Parallel()
	for _, l := range []layout{committed, {sale.WriteBehind, 1}} {
		s := sharedShop(t, l)
		s.nowMS.Store(time.Now().Add(-72 * time.Hour).UnixMilli())
		s.apply(phones(9, 2, 100*time.Hour))
		_, early := s.feed("", 10)
		for _, id := range []string{"old", "open"} {
			must(s.buy("u", id, 1))(t)
		}
		must(s.Confirm(ctx, s.name, "u", "old"))(t)
		s.nowMS.Store(time.Now().UnixMilli())
		must(s.Confirm(ctx, s.name, "u", "open"))(t)
		must(s.History(ctx, s.name, "u", "open"))(t) // which copies what was written behind
		all, caughtUp := s.feed("", 10)
		prune := func() int64 { return must(s.ledger.Prune(ctx, ledger.PruneOptions{OlderThan: time.Hour}))(t).Entries }
		if l == committed {
			equal(t, prune(), 0) // Their orders have yet to retire.
			is(t, s.Retire(ctx, s.name), nil)
		}
		equal(t, prune(), 4)

		must(s.Rebuild(ctx, s.name, sale.RebuildOptions{}))(t)
		s.wantCounts(7, 0, 2)
		is(t, errOf(s.buy("u", "more", 1)), sale.ErrBuyerLimit)
		equal(t, must(s.buy("u", "old", 1))(t).Replayed, true)
		equal(t, kindsOf(must(s.History(ctx, s.name, "u", "old"))(t)), "")
		equal(t, kindsOf(must(s.History(ctx, s.name, "u", "open"))(t)), "sold")
		left, _ := s.feed("", 10)
		equal(t, left, all[4:])
		is(t, errOf(s.Events(ctx, s.name, sale.Page{Cursor: early})), stockade.ErrInvalid)
		is(t, s.Pause(ctx, s.name), nil)
		must(s.Orders(ctx, s.name, sale.Page{}))(t)
		later, _ := s.feed(caughtUp, 10)
		equal(t, kindsOf(later), "paused")
	}
}

// restoredLedger turns into an empty backup at the moment that it is asked for a retired order.
type restoredLedger struct {
	journal.Store[sale.Event]
	restored atomic.Bool
}

func (l *restoredLedger) Journal() journal.Store[sale.Event] { return l }

func (l *restoredLedger) FindOrders(context.Context, journal.Shard, []journal.OrderKey) ([]journal.Order, error) {
	l.restored.Store(true)
	return nil, nil
}

func (l *restoredLedger) Cursors(ctx context.Context, shards []journal.Shard) ([]journal.Cursor, error) {
	cursors, err := l.Store.Cursors(ctx, shards)
	for i := range cursors {
		if l.restored.Load() {
			cursors[i].Position = journal.Position{}
		}
	}
	return cursors, err
}

func TestABackupNeverMakesARetiredOrderNew(t *testing.T) {
	t.Parallel()
	lookUp := func(s *shop) error { return errOf(s.Lookup(ctx, s.name, "u", "1")) }
	for name, call := range map[string]func(*shop) error{
		"a reader's lookup": lookUp,
		"a seller's lookup": func(s *shop) error { return cmp.Or(errOf(s.buy("seller", "1", 1)), lookUp(s)) },
		"a replay":          func(s *shop) error { return errOf(s.buy("u", "1", 1)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := retiringShop(t, committed, phones(9, 0, 0))
			must(s.buy("u", "1", 1))(t)
			s.retireAll()
			client := newClient(t, s.rdb, stockade.Config{Prefix: s.prefix, Timeout: time.Minute})
			(*engine.Engine)(client).SetTestClock(s.now)
			s.Sales = must(sale.New(client, sale.Config{Ledger: &restoredLedger{Store: s.ledger.Journal()}, Passive: true}))(t)
			is(t, call(s), sale.ErrHalted)
			for _, order := range must(s.ScanOrders(ctx, s.name, sale.Page{}))(t).Orders {
				equal(t, order.Buyer, "seller")
			}
		})
	}
}
