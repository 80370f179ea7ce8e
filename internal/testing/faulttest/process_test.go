package faulttest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/sale"
)

// twoPages is more orders than a rebuild reads at a time.
const twoPages = 4200

func TestCopierKilledHalfway(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		r := newRig(t, redistest.Start(t).URL(), dsn, sale.Spec{})
		survivor := r.crowd(r.seller())
		for _, at := range []Point{beforeCommit, afterCommit} {
			victim := r.seller()
			victim.arm(at)
			r.crowd(victim)
			victim.awaitTrapped()
			victim.Kill()
			awaitOrders(survivor)
		}
		r.finish()
	})
}

func TestCopierKilledInsideItsTransaction(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		newDatabase func(sqltest.TB) string
		waiters     string
	}{
		"postgres": {sqltest.NewPostgres, "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"},
		"mysql":    {sqltest.NewMySQL, "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'INSERT INTO stockade_items%'"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, redistest.Start(t).URL(), c.newDatabase(t), sale.Spec{})
			r.replaceOperator()
			// The commit takes the cursor's lock, and then stops at this one.
			obstacle, err := r.db.Begin()
			must(t, err)
			_, err = obstacle.Exec("UPDATE stockade_items SET sold = sold")
			must(t, err)
			victim := r.seller()
			r.crowd(victim)
			r.awaitCount(c.waiters, 1)
			victim.Kill()
			must(t, obstacle.Rollback())
			awaitOrders(r.crowd(r.seller()))
			r.finish()
		})
	}
}

// halfRebuilt returns a seller that has stopped in the middle of a rebuild.
func halfRebuilt(t *testing.T, dsn string) (*rig, *seller, *crowd) {
	t.Helper()
	server := redistest.Start(t)
	r := newRig(t, server.URL(), dsn, sale.Spec{})
	r.sell(twoPages)
	r.replaceOperator()
	rebuilder := r.seller()
	crowd := r.crowd(rebuilder)
	rebuilder.arm(inRebuild)
	server.Restart()
	rebuilder.awaitTrapped()
	return r, rebuilder, crowd
}

func TestRebuilderKilledHalfway(t *testing.T) {
	t.Parallel()
	r, rebuilder, _ := halfRebuilt(t, sqltest.NewSQLite(t))
	rebuilder.Kill()
	r.underLoad()
	r.finish()
}

func TestOvertakenRebuilderWakesAndDoesNoHarm(t *testing.T) {
	t.Parallel()
	r, rebuilder, waiting := halfRebuilt(t, sqltest.NewPostgres(t))
	rebuilder.Pause()
	other := r.crowd(r.seller())
	awaitOrders(other)
	rebuilder.Resume()
	rebuilder.release()
	awaitOrders(waiting, other)
	r.finish()
}

func TestTwoRebuildsAtOnce(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		r := newRig(t, redistest.Start(t).URL(), dsn, sale.Spec{Shards: 2, Durability: sale.WriteBehind})
		crowds := r.underLoad()
		before := r.epochs()
		var rebuilds sync.WaitGroup
		for range 2 {
			operator, _ := r.operator(new(Traps))
			rebuilds.Go(func() {
				if _, err := operator.Rebuild(r.ctx, saleName, sale.RebuildOptions{}); err != nil && !errors.Is(err, stockade.ErrUnavailable) {
					t.Error(err)
				}
			})
		}
		rebuilds.Wait()
		r.rebuild(sale.RebuildOptions{})
		if after := r.epochs(); after < before+2 {
			t.Errorf("the epochs went from %d to %d", before, after)
		}
		awaitOrders(crowds...)
		r.finish()
	})
}

func TestDeleteEndsWhenRedisLosesTheFrozenSale(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	rdb := server.Client()
	r := newRig(t, server.URL(), sqltest.NewSQLite(t), sale.Spec{Items: stockOf(20)})
	r.sell(20)
	var once sync.Once
	operator, _ := r.operator(&Traps{always: func(at Point) {
		if at == beforeDelete {
			once.Do(func() { rdb.FlushAll(r.ctx) })
		}
	}})
	must(t, operator.Delete(r.ctx, saleName, sale.DeleteOptions{}))
	must(t, r.checkLedger())
}

func TestRebuildCopiesTheBacklogFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Start(t).URL(), sqltest.NewPostgres(t), sale.Spec{Durability: sale.WriteBehind})
	r.replaceOperator()
	seller, network := r.sellerBehindProxy()
	network.Cut()
	crowd := r.crowd(seller)
	awaitOrders(crowd)
	r.rebuild(sale.RebuildOptions{})
	network.Heal()
	awaitOrders(crowd)
	r.finish()
}

// Such as a tool on an operator's laptop: the cursor has always moved on when it gets there.
func TestProcessFarFromTheDatabaseCatchesUpWithABusySale(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Start(t).URL(), sqltest.NewPostgres(t), sale.Spec{})
	ctx, cancel := context.WithTimeout(r.ctx, testproc.Patience)
	defer cancel()
	var roundTrips atomic.Int64
	distant, _ := r.operator(&Traps{always: func(at Point) {
		if at != beforeCursor || ctx.Err() != nil {
			return
		}
		if r.sell(1); roundTrips.Add(1) > 50 {
			cancel()
		}
	}})
	if _, err := distant.Orders(ctx, saleName, sale.Page{}); err != nil {
		t.Fatalf("after %d round trips: %v", roundTrips.Load(), err)
	}
	cancel()
	r.finish()
}
