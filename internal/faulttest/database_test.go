package faulttest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/redistest"
	"github.com/stockade-go/stockade/internal/sqltest"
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

// backedUp is a sale whose database was put back to an earlier backup.
type backedUp struct {
	*rig
	seller    *seller
	atBackup  map[string]Answer
	bringBack func()
}

func restoreOldBackup(t *testing.T, dsn string) backedUp {
	t.Helper()
	r := newRig(t, redistest.Start(t).URL(), dsn, sale.Spec{Shards: 2})
	r.sell(50)
	b := backedUp{rig: r, seller: r.seller(), atBackup: r.snapshot()}
	restore := sqltest.Backup(t, dsn)
	awaitOrders(r.crowd(b.seller))
	r.stopCrowds()
	r.audit()
	b.bringBack = sqltest.Backup(t, dsn)
	restore()

	eventually(t, func() error {
		answer := r.ask(b.seller.order, r.newBuyer(), 1)
		if answer.Code == accepted {
			t.Fatal("an order was accepted on a restored database")
		}
		if answer.Message != sale.ErrHalted.Error() {
			return fmt.Errorf("an order got %+v", answer)
		}
		return nil
	})
	if _, err := r.sales.Rebuild(r.ctx, saleName, sale.RebuildOptions{}); !errors.Is(err, sale.ErrUncopied) {
		t.Fatalf("a rebuild that does not accept the loss returned %v", err)
	}
	return b
}

func TestRestoredDatabaseHaltsTheSaleUntilItIsBroughtBack(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		b := restoreOldBackup(t, dsn)
		kept := map[string]bool{}
		for page := (sale.Page{}); ; {
			found := persist(t, func() (sale.OrderPage, error) { return b.sales.ScanOrders(b.ctx, saleName, page) })
			for _, order := range found.Orders {
				kept[order.Buyer] = true
			}
			if page.Cursor = found.Next; found.Next == "" {
				break
			}
		}
		for buyer, answer := range b.snapshot() {
			if answer.Code == accepted && !kept[buyer] {
				t.Fatalf("the halted sale has lost the order of %q", buyer)
			}
		}

		// A restore is not atomic in every database, so nothing may write during it.
		b.seller.Kill()
		b.replaceOperator()
		b.bringBack()
		b.underLoad()
		b.finish()
	})
}

func TestRestoredDatabaseHaltsTheSaleUntilTheLossIsAccepted(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		b := restoreOldBackup(t, dsn)
		if rebuilt := b.rebuild(sale.RebuildOptions{AcceptLoss: true}); rebuilt.Orders != 50 {
			t.Errorf("Rebuild returned %+v, want the backup's 50 orders", rebuilt)
		}
		b.answers = b.atBackup
		awaitOrders(b.crowd(b.seller))
		b.finish()
	})
}
