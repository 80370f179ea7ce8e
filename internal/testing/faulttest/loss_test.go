package faulttest

import (
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

func TestRedisKilledWithNoPersistence(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		server := redistest.Start(t)
		r := newRig(t, server.URL(), dsn, sale.Spec{})
		crowds := r.underLoad()
		for range 2 {
			server.Restart()
			awaitOrders(crowds...)
		}
		r.finish()
	})
}

func TestRedisRestartedFromAnOldSnapshot(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	r := newRig(t, server.URL(), sqltest.NewMySQL(t), sale.Spec{Shards: 2})
	crowds := r.underLoad()
	must(t, server.Client().Save(t.Context()).Err())
	for range 2 { // The second time, the snapshot is of an older epoch too.
		awaitOrders(crowds...)
		server.Restart()
	}
	awaitOrders(crowds...)
	r.finish()
}

func TestRebuildOverASlowLink(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	link := redistest.StartProxy(t, server.Addr)
	r := newRig(t, link.URL(), sqltest.NewSQLite(t), sale.Spec{})
	r.sell(twoPages)
	link.SetRoundTrip(40 * time.Millisecond) // Each call then loads several chunks.
	server.Restart()
	r.sell(1)
	link.SetRoundTrip(0)
	r.finish()
}

func TestOneShardsKeyDeleted(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	rdb := server.Client()
	r := newRig(t, server.URL(), sqltest.NewPostgres(t), sale.Spec{Shards: 3})
	crowds := r.underLoad()
	keys := shardKeys(t, rdb)
	if len(keys) != 3 {
		t.Fatalf("the sale has the keys %q", keys)
	}
	for _, key := range keys {
		must(t, rdb.Del(t.Context(), key).Err())
		awaitOrders(crowds...)
	}
	r.finish()
}

func TestRedisFullAndThenEvicting(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	rdb := server.Client()
	r := newRig(t, server.URL(), sqltest.NewSQLite(t), sale.Spec{})
	crowds := r.underLoad()
	must(t, rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())
	crowds[0].await(unavailable, 1)
	must(t, rdb.ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lru").Err())
	before := r.epochs()
	eventually(t, func() error {
		if r.epochs() == before {
			return errors.New("no rebuild was tried")
		}
		return nil
	})
	must(t, rdb.ConfigSet(t.Context(), "maxmemory", "0").Err())
	awaitOrders(crowds...)
	r.finish()
}

func TestTwoPrimariesBothTakeWrites(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		first, second := redistest.Start(t), redistest.Start(t)
		r := newRig(t, first.URL(), dsn, sale.Spec{})
		endpoint := redistest.StartProxy(t, first.Addr)
		staying, moving := r.crowd(r.seller()), r.crowd(r.sellerOn(endpoint.URL()))
		awaitOrders(staying, moving)

		second.Fork(first)
		endpoint.Retarget(second.Addr)
		// Each side finds its Redis behind the ledger, and takes the sale over in turn.
		before := r.epochs()
		eventually(t, func() error {
			if turns := r.epochs() - before; turns < 4 {
				return fmt.Errorf("the sale changed sides %d times", turns)
			}
			return nil
		})
		endpoint.Retarget(first.Addr)
		awaitOrders(staying, moving)
		r.finish()
	})
}

func TestSlowProcessThatSawAnOldPrimaryDoesNotFenceAWriteBehindSale(t *testing.T) {
	t.Parallel()
	primary, old := redistest.Start(t), redistest.Start(t)
	r := newRig(t, primary.URL(), sqltest.NewPostgres(t), sale.Spec{Durability: sale.WriteBehind})
	healthy := r.to.start(t, nil)
	sellAndCopy := func(total int64) {
		r.sellThrough(healthy.order, 10)
		r.awaitCount("SELECT COUNT(*) FROM stockade_orders", total)
	}
	sellAndCopy(10)
	old.Fork(primary)
	sellAndCopy(20)

	var fences atomic.Int64
	traps := &Traps{always: func(at Point) {
		if at == afterFence {
			fences.Add(1)
		}
	}}
	must(t, traps.Arm(beforeFence, nil))
	endpoint, before := redistest.StartProxy(t, old.Addr), r.epochs()
	slow := r.to.withRedis(endpoint.URL()).start(t, traps)
	go func() { _, _ = slow.Audit(r.ctx, saleName, sale.AuditOptions{}) }()
	must(t, traps.Await("", nil))
	endpoint.Retarget(primary.Addr)
	sellAndCopy(30)

	must(t, traps.Release("", nil))
	eventually(t, func() error {
		if fences.Load() == 0 {
			return errors.New("the fence has not been tried")
		}
		return nil
	})
	r.wantEpochs(before)
	r.finish()
}

func TestWriteBehindSaleDoesNotSellFromARedisThatIsKnownToBeStale(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	r := newRig(t, server.URL(), sqltest.NewPostgres(t), sale.Spec{Durability: sale.WriteBehind})
	r.replaceOperator()
	seller, database := r.sellerBehindProxy()
	must(t, server.Client().Save(t.Context()).Err())
	// The second order's commit shows that the seller has heard of the first one's.
	for sold := range int64(2) {
		r.sellThrough(seller.order, 1)
		r.awaitCount("SELECT COUNT(*) FROM stockade_orders", sold+1)
	}
	database.Cut()
	server.Restart()
	if answer := r.ask(seller.order, r.newBuyer(), 1); answer.Code != unavailable && answer.Code != unknown {
		t.Errorf("an order got %+v", answer)
	}
	database.Heal()
	awaitOrders(r.crowd(seller))
	r.finish()
}

func TestRedisThatLostTheCursorsEntryIsRebuilt(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	r, rdb := newRig(t, server.URL(), sqltest.NewPostgres(t), sale.Spec{}), server.Client()
	r.replaceOperator()
	key := shardKeys(t, rdb)[0]
	before := rdb.HGet(r.ctx, key, "\tlog").Val()
	r.sell(1)
	r.sell(1)

	// With the old record, the log seems to need the two entries that it has trimmed, and to go on after them.
	head := []byte(rdb.HGet(r.ctx, key, "\thead").Val())
	head[0]++ // the sequence number
	entry := fmt.Sprint("\tl:", r.count("SELECT seq FROM stockade_cursors"))
	must(t, errors.Join(rdb.HSet(r.ctx, key, "\tlog", before, "\thead", head).Err(), rdb.HDel(r.ctx, key, entry).Err()))
	r.sell(1)
	r.finish()
}

func TestApplyingAgainAfterALossKeepsTheStock(t *testing.T) {
	t.Parallel()
	for _, durability := range []sale.Durability{sale.Committed, sale.WriteBehind} {
		t.Run(string(durability), func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			r := newRig(t, server.URL(), sqltest.NewSQLite(t), sale.Spec{Items: stockOf(100), Shards: 2, Durability: durability})
			must(t, server.Client().Save(t.Context()).Err())
			r.sell(60)
			r.restock("delivery", 5)
			want := r.audit()

			losses := []func(){server.Restart, func() { must(t, server.Client().FlushAll(t.Context()).Err()) }}
			for _, lose := range losses {
				for _, newProcess := range []bool{false, true} {
					if newProcess {
						r.replaceOperator()
					}
					lose()
					if got := r.apply(); !reflect.DeepEqual(got, want) {
						t.Fatalf("applying again gave %+v, want %+v", got, want)
					}
				}
			}
			r.finish()
		})
	}
}

func TestReplicaThatMissedARestockIsNotSoldOutForGood(t *testing.T) {
	t.Parallel()
	for _, durability := range []sale.Durability{sale.Committed, sale.WriteBehind} {
		for _, passive := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,passive=%t", durability, passive), func(t *testing.T) {
				t.Parallel()
				primary, replica := redistest.Start(t), redistest.Start(t)
				endpoint := redistest.StartProxy(t, primary.Addr)
				r := newRig(t, endpoint.URL(), sqltest.NewSQLite(t), sale.Spec{Items: stockOf(20), Durability: durability})
				r.sell(20)
				r.audit()
				replica.Fork(primary)
				r.restock("delivery", 5)
				r.audit()

				primary.Kill()
				endpoint.Retarget(replica.Addr)
				r.crowd(startSeller(t, connection{Redis: r.to.Redis, DSN: r.to.DSN, Passive: passive}))
				eventually(t, func() error {
					if orders := r.count("SELECT COUNT(*) FROM stockade_orders"); orders == 20 {
						return errors.New("the restocked units are not on sale")
					}
					return nil
				})
				r.finish()
			})
		}
	}
}

func TestBuyersWhoLookAlikeStayApart(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		server := redistest.Start(t)
		r := newRig(t, server.URL(), dsn, sale.Spec{})
		crowd := r.crowd(r.seller())
		for range 2 { // The second round replays the orders from the rebuilt sale.
			for i, buyer := range []string{"u1", "U1", "u1 ", "ü1"} {
				r.expect(accepted, r.order, buyer, int64(1+i))
			}
			server.Restart()
			awaitOrders(crowd)
		}
		r.finish()
	})
}
