package faulttest

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

// soldOutSinceBackup is a sale of 100, of which a backup has the first 10 orders.
func soldOutSinceBackup(t *testing.T, dsn string) (r *rig, backup string) {
	t.Helper()
	r = newRig(t, redistest.Start(t).URL(), dsn, sale.Spec{Items: stockOf(100)})
	r.sell(10)
	backup = cloneOf(t, dsn)
	r.sell(90)
	r.audit()
	return r, backup
}

// tryOut uses a backup with a scratch Redis until its epoch and its log are both ahead of production's.
func tryOut(t *testing.T, backup connection) {
	t.Helper()
	tool := backup.passive().start(t, nil)
	must(t, tool.Move(t.Context(), sale.MoveOptions{}))
	for i := range 100 {
		persist(t, func() (sale.Restocked, error) {
			return tool.Restock(t.Context(), saleName, sale.Restock{ID: fmt.Sprint(i), SKU: sku, Quantity: 1})
		})
	}
	persist(t, func() (sale.Rebuilt, error) { return tool.Rebuild(t.Context(), saleName, sale.RebuildOptions{}) })
	must(t, tool.close(t.Context()))
}

func wantHalted(t *testing.T, at *app, ordersInRedis int) {
	t.Helper()
	_ = wantRefusal(t, sale.ErrHalted, func() error { return at.strangersOrder(t) })
	_ = wantRefusal(t, sale.ErrHalted, func() error { return errOf(at.Audit(t.Context(), saleName, sale.AuditOptions{})) })
	_ = wantRefusal(t, sale.ErrUncopied, func() error { return errOf(at.Rebuild(t.Context(), saleName, sale.RebuildOptions{})) })
	wantError(t, persist(t, func() (sale.Health, error) { return at.Health(t.Context(), saleName) }).Err, sale.ErrHalted)
	kept, err := buyersIn(t.Context(), at.ScanOrders, sale.Page{})
	must(t, err)
	if delete(kept, "stranger"); len(kept) != ordersInRedis {
		t.Errorf("Redis has %d orders, want %d", len(kept), ordersInRedis)
	}
}

func TestProductionPointedAtABackupHalts(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		r, backup := soldOutSinceBackup(t, dsn)
		r.stopSales()
		scratch := connection{Redis: redistest.Start(t).URL(), DSN: backup}
		uses := []func(){
			func() {
				wantError(t, errOf(scratch.passive().start(t, nil).Audit(r.ctx, saleName, sale.AuditOptions{})), sale.ErrNotLoaded)
			},
			func() { tryOut(t, scratch) },
		}
		for _, use := range uses {
			use()
			production := r.to.withDSN(backup).start(t, nil)
			wantHalted(t, production, 100)
			_ = wantRefusal(t, sale.ErrUncopied, func() error { return production.Move(r.ctx, sale.MoveOptions{}) })
			production.crash()
		}
		r.replaceOperator()
		r.finish()
	})
}

func TestBackupThatWasTriedOutHaltsWhenItIsRestoredInPlace(t *testing.T) {
	t.Parallel()
	for name, newDatabase := range map[string]func(sqltest.TB) string{"sqlite": sqltest.NewSQLite, "postgres": sqltest.NewPostgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, backup := soldOutSinceBackup(t, newDatabase(t))
			r.stopSales()
			running := r.to.start(t, nil)
			r.expect(soldOut, running.order, r.newBuyer(), 1)
			tryOut(t, connection{Redis: redistest.Start(t).URL(), DSN: backup})
			sqltest.Copy(t, backup, r.to.DSN)
			eventually(t, func() error {
				err := running.strangersOrder(t)
				if errors.Is(err, sale.ErrHalted) {
					return nil
				} else if err == nil {
					t.Fatal("the stock was sold again")
				}
				return err
			})
			wantHalted(t, running, 100)
			wantHalted(t, r.to.start(t, nil), 100)
		})
	}
}

// readEverything makes every call that only reads, and returns their errors by name.
func readEverything(ctx context.Context, s *sale.Sales, spec sale.Spec) map[string]error {
	const buyer = "buyer1"
	return map[string]error{
		"Audit":       errOf(s.Audit(ctx, saleName, sale.AuditOptions{})),
		"Balances":    errOf(s.Balances(ctx, saleName, buyer)),
		"CheckLedger": s.CheckLedger(ctx),
		"Events":      errOf(s.Events(ctx, saleName, sale.Page{})),
		"FindOrders":  errOf(s.FindOrders(ctx, saleName, sale.OrderQuery{Buyer: buyer})),
		"Get":         errOf(s.Get(ctx, saleName)),
		"Health":      errOf(s.Health(ctx, saleName)),
		"History":     errOf(s.History(ctx, saleName, buyer, orderID)),
		"Item":        errOf(s.Item(ctx, saleName, sku)),
		"Items":       errOf(s.Items(ctx, saleName, sale.ItemQuery{})),
		"List":        errOf(s.List(ctx)),
		"Lookup":      errOf(s.Lookup(ctx, saleName, buyer, orderID)),
		"Orders":      errOf(s.Orders(ctx, saleName, sale.Page{})),
		"Plan":        errOf(s.Plan(ctx, spec)),
		"Rebuild":     errOf(s.Rebuild(ctx, saleName, sale.RebuildOptions{DryRun: true})),
		"ScanOrders":  errOf(s.ScanOrders(ctx, saleName, sale.Page{})),
		"Spec":        errOf(s.Spec(ctx, saleName)),
		"Summary":     errOf(s.Summary(ctx, saleName)),
	}
}

func TestReadingChangesNeitherStore(t *testing.T) {
	t.Parallel()
	// Each situation starts with a Redis whose snapshot, like the backup, lacks the last orders.
	situations := []struct {
		name    string
		arrange func(r *rig, server *redistest.Server, restore func())
		audit   error
	}{
		{"the right Redis", func(*rig, *redistest.Server, func()) {}, nil},
		{"an empty Redis", func(r *rig, server *redistest.Server, _ func()) { must(r.t, server.Client().FlushAll(r.ctx).Err()) }, sale.ErrNotLoaded},
		{"an old snapshot", func(_ *rig, server *redistest.Server, _ func()) { server.Restart() }, sale.ErrNotLoaded},
		{"a restored database", func(_ *rig, _ *redistest.Server, restore func()) { restore() }, sale.ErrHalted},
		{"a halt", func(r *rig, _ *redistest.Server, restore func()) {
			restore()
			writer := r.to.start(r.t, nil)
			_ = wantRefusal(r.t, sale.ErrHalted, func() error { return errOf(writer.Audit(r.ctx, saleName, sale.AuditOptions{})) })
			_ = writer.close(r.ctx)
		}, sale.ErrHalted},
	}
	eachDurability(t, func(t *testing.T, durability sale.Durability) {
		for _, situation := range situations {
			t.Run(situation.name, func(t *testing.T) {
				t.Parallel()
				const hold = time.Second
				server, dsn := redistest.Start(t), sqltest.NewSQLite(t)
				r := newRig(t, server.URL(), dsn, sale.Spec{Shards: 2, Durability: durability, Hold: hold})
				r.stopSales()
				writer := r.to.passive().start(t, nil)
				r.sellThrough(writer.order, 10)
				must(t, errOf(writer.Audit(r.ctx, saleName, sale.AuditOptions{})))
				must(t, server.Client().Save(r.ctx).Err())
				restore := sqltest.Backup(t, dsn)
				r.sellThrough(writer.order, 20)
				must(t, writer.close(r.ctx))
				situation.arrange(r, server, restore)

				before := contents(t, server, dsn)
				reader := r.to.passive().start(t, nil)
				readEverything(r.ctx, reader.Sales, r.spec)
				time.Sleep(hold) // The holds are then overdue, and any background work has had its turn.
				errs := readEverything(r.ctx, reader.Sales, r.spec)
				must(t, reader.close(r.ctx))
				wantSame(t, contents(t, server, dsn), before)

				wantError(t, errs["Audit"], situation.audit)
				for call, err := range errs {
					if err != nil && !errors.Is(err, situation.audit) {
						t.Errorf("%s returned %v", call, err)
					}
				}
			})
		}
	})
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
		kept := persist(t, func() (map[string]int, error) { return buyersIn(b.ctx, b.sales.ScanOrders, sale.Page{}) })
		for buyer, answer := range b.snapshot() {
			if answer.Code == accepted && kept[buyer] == 0 {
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
