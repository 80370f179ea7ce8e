package faulttest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

func TestDatabaseStoppedAndCrashed(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(sqltest.TB, ...string) *sqltest.Server{"postgres": sqltest.StartPostgres, "mysql": sqltest.StartMySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			database, server := start(t), redistest.Start(t)
			r := newRig(t, server.URL(), database.NewDatabase(), sale.Spec{})
			crowds := r.underLoad()
			database.Stop()
			database.Restart()
			awaitOrders(crowds...)

			database.Kill()
			server.Restart()
			database.Restart()
			awaitOrders(crowds...)
			r.finish()
		})
	}
}

func TestCommitWhoseReplyIsLost(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		server := redistest.Start(t)
		r := newRig(t, server.URL(), dsn, sale.Spec{})
		seller := r.seller()
		crowd := r.crowd(seller)
		for _, meanwhile := range []func(){func() {}, server.Restart} {
			seller.arm(commitReply)
			seller.awaitTrapped()
			meanwhile()
			seller.release()
			awaitOrders(crowd)
		}
		r.finish()
	})
}

// Such as one sent to a database that has failed over without closing its connections.
func TestCommitThatHangsIsSoonTriedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Start(t).URL(), sqltest.NewSQLite(t), sale.Spec{})
	r.stopSales()
	var once sync.Once
	r.sales, _ = r.operator(&Traps{commit: func(ctx context.Context) {
		once.Do(func() {
			if deadline, _ := ctx.Deadline(); time.Until(deadline) > 10*time.Second {
				t.Errorf("the sale would stand still for %v", time.Until(deadline))
				return
			}
			<-ctx.Done()
		})
	}})
	r.sell(20)
	r.finish()
}

func TestConnectionBreaksAfterCommit(t *testing.T) {
	t.Parallel()
	for name, newDatabase := range map[string]func(sqltest.TB) string{"postgres": sqltest.NewPostgres, "mysql": sqltest.NewMySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, redistest.Start(t).URL(), newDatabase(t), sale.Spec{})
			seller, network := r.sellerBehindProxy()
			crowd := r.crowd(seller)
			for range 3 {
				// The request that holds an order's rows also ends their transaction.
				awaitSignal(t, network.DropReply(orderID).Ran())
				awaitOrders(crowd)
			}
			r.finish()
		})
	}
}

// sellerBehindProxy returns a seller and its way to the database.
func (r *rig) sellerBehindProxy() (*seller, *redistest.Proxy) {
	r.t.Helper()
	network := redistest.StartProxy(r.t, sqltest.Addr(r.to.DSN))
	return startSeller(r.t, connection{Redis: r.to.Redis, DSN: sqltest.WithAddr(r.to.DSN, network.Addr)}), network
}

func TestWriteBehindSellsUpToItsBacklogWhileTheDatabaseIsDown(t *testing.T) {
	t.Parallel()
	const backlog = 300
	cases := []struct {
		name        string
		newDatabase func(sqltest.TB) string
		killed      bool
	}{
		{"the same process drains", sqltest.NewMySQL, false},
		{"another process drains", sqltest.NewPostgres, true},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, redistest.Start(t).URL(), c.newDatabase(t), sale.Spec{Durability: sale.WriteBehind, MaxBacklog: backlog})
			r.replaceOperator()
			seller, network := r.sellerBehindProxy()
			network.Cut()
			crowd := r.crowd(seller)
			crowd.await(accepted, backlog/2)
			eventually(t, func() error {
				if answer := r.ask(seller.order, r.newBuyer(), 1); answer.Message != sale.ErrBacklogFull.Error() {
					return fmt.Errorf("an order got %+v", answer)
				}
				return nil
			})
			crowd.stop()
			// The bound is checked once for each script call, which may hold an order of every caller.
			sold := int64(r.countTold(accepted))
			if sold < backlog-1 || sold > backlog+callersPerSeller {
				t.Errorf("%d orders were accepted with a backlog of %d", sold, backlog)
			}
			if copied := r.count("SELECT COUNT(*) FROM stockade_orders"); copied > 0 {
				t.Fatalf("%d orders reached a database that was down", copied)
			}

			if c.killed {
				seller.arm(beforeCommit)
			}
			if network.Heal(); c.killed {
				seller.awaitTrapped()
				seller.Kill()
				seller = r.seller()
			}
			// No order prompts this.
			eventually(t, func() error {
				if copied := r.count("SELECT COUNT(*) FROM stockade_orders"); copied < sold {
					return fmt.Errorf("%d of %d orders are copied", copied, sold)
				}
				return nil
			})
			awaitOrders(r.crowd(seller))
			r.finish()
		})
	}
}

func TestAChangeThatWaitsForTheLedgerHoldsUpNoWriteBehindOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Start(t).URL(), sqltest.NewSQLite(t), sale.Spec{Durability: sale.WriteBehind})
	r.replaceOperator()
	// Neither process commits, as when the database stalls.
	stalled := make(chan struct{})
	stall := func(context.Context) { <-stalled }
	editor, other := r.to.passive().start(t, &Traps{commit: stall}), r.to.passive().start(t, &Traps{commit: stall})
	defer close(stalled)
	r.sellThrough(editor.order, 1)
	r.sellThrough(other.order, 1)
	wantError(t, editor.SetItems(r.ctx, saleName, []sale.ItemSpec{{SKU: "mug", Stock: 1}}), stockade.ErrOutcomeUnknown)
	must(t, editor.strangersOrder(t))
}

func TestMySQLSwitchoverLeavesNoReadOnTheOldPrimary(t *testing.T) {
	t.Parallel()
	old, server := sqltest.StartMySQL(t), redistest.Start(t)
	newDSN := sqltest.NewMySQL(t)
	oldDSN := sqltest.WithAddr(newDSN, old.Addr)
	sqltest.Copy(t, newDSN, oldDSN) // an empty database of the same name
	address := redistest.StartProxy(t, old.Addr)
	r := newRig(t, server.URL(), sqltest.WithAddr(newDSN, address.Addr), sale.Spec{Items: stockOf(10)})
	busy, idle := r.to.start(t, nil), r.to.start(t, nil)
	r.sellThrough(busy.order, 4)
	r.sellThrough(idle.order, 1)

	// The old primary keeps its sessions, and gets nothing that is written afterwards.
	must(t, errOf(sqltest.Open(t, oldDSN).Exec("SET GLOBAL read_only = 1")))
	sqltest.Copy(t, oldDSN, newDSN)
	address.Redirect(sqltest.Addr(newDSN))
	r.db = sqltest.Open(t, newDSN)

	r.sellThrough(busy.order, 5)
	for _, process := range []*app{idle, busy, r.to.start(t, nil)} {
		r.expect(soldOut, process.order, r.newBuyer(), 1)
		if health := persist(t, func() (sale.Health, error) { return process.Health(r.ctx, saleName) }); errors.Is(health.Err, sale.ErrHalted) {
			t.Fatal("a healthy sale is halted")
		}
	}
	busy.crash()
	must(t, server.Client().FlushAll(r.ctx).Err())
	r.expect(soldOut, idle.order, r.newBuyer(), 1)
	r.finish()
}

func TestRemovedSQLiteFileStopsTheSaleAndRedisCanStillBeExported(t *testing.T) {
	t.Parallel()
	eachDurability(t, func(t *testing.T, durability sale.Durability) {
		const orders = 50
		server, dsn := redistest.Start(t), sqltest.NewSQLite(t)
		r := newRig(t, server.URL(), dsn, sale.Spec{Shards: 2, Durability: durability})
		running, watcher := r.to.start(t, nil), r.to.passive().start(t, nil)
		r.sellThrough(running.order, orders)
		r.audit()
		for _, suffix := range []string{"", "-wal", "-shm"} {
			must(t, os.Remove(dsn+suffix))
		}

		wantCause := func(err error) {
			t.Helper()
			if !errors.Is(err, stockade.ErrUnavailable) && !errors.Is(err, stockade.ErrOutcomeUnknown) || !strings.Contains(err.Error(), "was removed") {
				t.Errorf("got the error %v, want an outage that names the cause", err)
			}
		}
		for _, process := range []*app{running, watcher} {
			wantCause(process.ledger.Ping(r.ctx))
			eventually(t, func() error {
				health, err := process.Health(r.ctx, saleName)
				if err != nil || health.Err == nil { // It does not wait for a ledger that is slow to answer.
					return fmt.Errorf("the health is %+v, with the error %w", health, err)
				}
				wantCause(health.Err)
				return nil
			})
		}
		if durability == sale.WriteBehind { // Its orders do not ask the ledger, so it stops at the next heartbeat.
			wantCause(wantRefusal(t, journal.ErrDetached, func() error {
				return cmp.Or(running.strangersOrder(t), stockade.ErrUnavailable)
			}))
		}
		wantCause(running.strangersOrder(t))
		running.crash()

		client, err := stockade.New(server.Client(), stockade.Config{})
		must(t, err)
		t.Cleanup(func() { _ = client.Close(context.Background()) })
		withoutLedger, err := sale.New(client, sale.Config{Passive: true})
		must(t, err)
		restarted := r.to.start(t, nil) // which makes a new, empty file
		wantError(t, restarted.CheckLedger(r.ctx), sale.ErrWrongLedger)
		wantError(t, restarted.strangersOrder(t), sale.ErrWrongLedger)
		for _, exporter := range []*sale.Sales{withoutLedger, restarted.Sales, watcher.Sales} {
			buyers, err := buyersIn(r.ctx, exporter.ScanOrders, sale.Page{Limit: 7})
			must(t, err)
			delete(buyers, "stranger")
			wantEachOnce(t, buyers, orders)
		}
	})
}
