package faulttest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

// wantEveryWriteRefused tries what an operator or a buyer could do with a process that has one wrong URL.
func (r *rig) wantEveryWriteRefused(wrong *app, want error, named string) {
	r.t.Helper()
	other := r.spec
	other.Name = "another"
	for _, write := range []func() error{
		func() error { return wrong.strangersOrder(r.t) },
		func() error { return wrong.Pause(r.ctx, saleName) },
		func() error { return errOf(wrong.Apply(r.ctx, r.spec)) },
		func() error { return errOf(wrong.Apply(r.ctx, other)) },
		func() error { return wrong.Delete(r.ctx, saleName, sale.DeleteOptions{Force: true}) },
	} {
		if err := wantRefusal(r.t, want, write); !strings.Contains(err.Error(), named) {
			r.t.Errorf("the error %q does not name %q", err, named)
		}
	}
	// A copy of the database that lacks orders is told that first.
	if err := errOf(wrong.Rebuild(r.ctx, saleName, sale.RebuildOptions{})); !errors.Is(err, sale.ErrUncopied) {
		wantError(r.t, err, want)
	}
}

func (r *rig) wantEpochs(want int64) {
	r.t.Helper()
	if got := r.epochs(); got != want {
		r.t.Errorf("there were %d rebuilds", got-want)
	}
}

// awaitBeats returns when the ledger's heartbeat has gone on, which takes half a second for each.
func (r *rig) awaitBeats(beats int64) {
	r.t.Helper()
	const query = "SELECT beats FROM stockade_homes"
	r.awaitCount(query, r.count(query)+beats)
}

func TestStrayWithAnotherRedisNeverTakesTheSale(t *testing.T) {
	t.Parallel()
	eachDurability(t, func(t *testing.T, durability sale.Durability) {
		server, other := redistest.Start(t), redistest.Start(t)
		network := redistest.StartProxy(t, server.Addr)
		r := newRig(t, network.URL(), sqltest.NewPostgres(t), sale.Spec{Items: stockOf(3000), Durability: durability})
		r.stopSales()
		epochs, production := r.epochs(), r.to.start(t, nil)
		r.sellThrough(production.order, 100)

		stray := r.to.withRedis(other.URL()).start(t, nil)
		r.awaitBeats(4) // Its background work finds the sale missing meanwhile.
		r.sellThrough(production.order, 100)
		r.wantEveryWriteRefused(stray, sale.ErrWrongRedis, network.Addr)

		// Production's Redis is down, and another stray starts.
		network.Cut()
		r.wantEveryWriteRefused(r.to.withRedis(other.URL()).start(t, nil), sale.ErrWrongRedis, network.Addr)
		network.Heal()
		r.sellThrough(production.order, 100)

		// Production is between two releases.
		must(t, production.close(r.ctx))
		r.wantEveryWriteRefused(stray, sale.ErrWrongRedis, network.Addr)
		r.replaceOperator()
		r.finish()
		r.wantEpochs(epochs)
		if keys := other.Client().Keys(r.ctx, "*sale:*").Val(); len(keys) > 0 {
			t.Errorf("the other Redis has %q", keys)
		}
	})
}

// As when staging and production each have a Redis named "redis".
func TestStrayWhoseRedisHasTheSameAddressDoesNotTakeTheSaleDuringADeploy(t *testing.T) {
	t.Parallel()
	server, other := redistest.Start(t), redistest.Start(t)
	r := newRig(t, server.URL(), sqltest.NewSQLite(t), sale.Spec{Durability: sale.WriteBehind})
	r.stopSales()
	epochs, production := r.epochs(), r.to.start(t, nil)
	r.sellThrough(production.order, 10)
	stray := r.to.withRedis(other.URL()).start(t, nil)
	must(t, errOf(r.db.Exec("UPDATE stockade_homes SET address = replace(address, ?, ?)", server.Addr, other.Addr)))
	r.wantEveryWriteRefused(stray, sale.ErrWrongRedis, "")
	must(t, production.close(r.ctx))
	r.wantEveryWriteRefused(stray, sale.ErrWrongRedis, "")
	r.replaceOperator()
	r.finish()
	r.wantEpochs(epochs)
}

func TestWriteBehindSaleThatIsNotInUseStaysWithItsRedis(t *testing.T) {
	t.Parallel()
	deployments := map[string]func(*testing.T) string{
		"standalone": func(t *testing.T) string { return redistest.Start(t).URL() },
		"sentinel":   func(t *testing.T) string { return redistest.StartSentinel(t).URL() },
	}
	for name, start := range deployments {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, start(t), sqltest.NewSQLite(t), sale.Spec{Durability: sale.WriteBehind})
			r.sell(10)
			r.stopSales()
			stray := r.to.withRedis(start(t)).start(t, nil)
			_ = wantRefusal(t, sale.ErrWrongRedis, func() error { return stray.strangersOrder(t) })
			r.replaceOperator()
			r.finish()
		})
	}
}

func TestLostRedisRecoversByItself(t *testing.T) {
	t.Parallel()
	eachDurability(t, func(t *testing.T, durability sale.Durability) {
		for _, loss := range []string{"flush", "restart", "failover"} {
			t.Run(loss, func(t *testing.T) {
				t.Parallel()
				server := redistest.Start(t)
				endpoint := redistest.StartProxy(t, server.Addr)
				r := newRig(t, endpoint.URL(), sqltest.NewSQLite(t), sale.Spec{Durability: durability})
				r.stopSales()
				process := r.to.passive().start(t, nil)
				r.sellThrough(process.order, 1)
				r.awaitBeats(1)
				// lose returns what loses Redis's data, or the part of it that a replica has missed.
				lose := func() func() {
					switch loss {
					case "flush":
						return func() { must(t, server.Client().FlushAll(r.ctx).Err()) }
					case "restart":
						return server.Restart
					}
					replica := redistest.Start(t)
					replica.Fork(server)
					server = replica
					return func() { endpoint.Retarget(replica.Addr) }
				}
				// Watching the heartbeat is the only wait that the pairing adds, and reads the home every 50 ms.
				const noWatch, anyWatch = 2, 1 << 20
				for _, step := range []struct {
					name     string
					next     func()
					mayWatch int64
				}{
					{"a running process", func() {}, noWatch},
					{"one that replaces a closed one", func() {
						must(t, process.close(r.ctx))
						process = r.to.passive().start(t, nil)
					}, noWatch},
					{"one that replaces a crashed one", func() {
						process.crash()
						process = r.to.passive().start(t, nil)
					}, anyWatch},
					{"one beside a running one", func() { process = r.to.passive().start(t, nil) }, anyWatch},
				} {
					r.sellThrough(process.order, 1)
					strike := lose()
					r.sellThrough(process.order, 10)
					persist(t, func() (sale.Audit, error) { return process.Audit(r.ctx, saleName, sale.AuditOptions{}) })
					step.next()
					strike()
					began, reads := time.Now(), process.traps.homeReads.Load()
					// A write-behind order would be taken by a stale replica, and lost.
					persist(t, func() (sale.Sale, error) { return process.Apply(r.ctx, r.spec) })
					took, reads := time.Since(began), process.traps.homeReads.Load()-reads
					t.Logf("%s took %v", step.name, took)
					if byHeartbeat := 1 + int64(took.Seconds()*2); reads-byHeartbeat > step.mayWatch {
						t.Errorf("%s read the home %d times in %v", step.name, reads, took)
					}
				}
				r.replaceOperator()
				r.finish()
			})
		}
	})
}

// freshenMarkers makes a Redis look as if its residents had been at work until this moment.
func freshenMarkers(ctx context.Context, rdb *redis.Client) error {
	const key = "stockade:sales:{ledgers}"
	markers, err := rdb.HGetAll(ctx, key).Result()
	for ledger, marker := range markers {
		_, rest, _ := strings.Cut(marker, "\t")
		return rdb.HSet(ctx, key, ledger, fmt.Sprint(time.Now().UnixMilli(), "\t", rest)).Err()
	}
	return errors.Join(err, errors.New("Redis has no marker"))
}

func TestMoveToAnotherRedis(t *testing.T) {
	t.Parallel()
	eachDurability(t, func(t *testing.T, durability sale.Durability) {
		from, to := redistest.Start(t), redistest.Start(t)
		r := newRig(t, from.URL(), sqltest.NewMySQL(t), sale.Spec{Shards: 2, Durability: durability})
		r.stopSales()
		old, mover := r.to.start(t, nil), r.to.withRedis(to.URL()).passive().start(t, nil)
		r.sellThrough(old.order, 100)
		if durability == sale.WriteBehind {
			must(t, errOf(r.db.Exec("UPDATE stockade_homes SET beat_ms = 0"))) // as just after another process has left
			wantError(t, mover.Move(r.ctx, sale.MoveOptions{}), sale.ErrUncopied)
			must(t, old.close(r.ctx))
			old = r.to.passive().start(t, nil)
		}
		persist(t, func() (struct{}, error) { return struct{}{}, mover.Move(r.ctx, sale.MoveOptions{}) })
		r.sellThrough(mover.order, 100)
		must(t, mover.close(r.ctx))

		epochs := r.epochs()
		must(t, freshenMarkers(r.ctx, from.Client()))
		r.wantEveryWriteRefused(old, sale.ErrWrongRedis, to.Addr)
		r.wantEveryWriteRefused(r.to.start(t, nil), sale.ErrWrongRedis, to.Addr)
		r.to.Redis = to.URL()
		r.replaceOperator()
		r.finish()
		r.wantEpochs(epochs)
	})
}

func TestCloneOfTheDatabaseIsTheOneRefused(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		durability := sale.Committed
		if isMySQL(dsn) {
			durability = sale.WriteBehind
		}
		server := redistest.Start(t)
		r := newRig(t, server.URL(), dsn, sale.Spec{Durability: durability})
		r.stopSales()
		production := r.to.start(t, nil)
		r.sellThrough(production.order, 10)
		must(t, production.close(r.ctx))
		staging, epochs := r.to.withDSN(cloneOf(t, dsn)), r.epochs()
		tryStaging := func() *app {
			clone := staging.start(t, nil)
			r.wantEveryWriteRefused(clone, sale.ErrWrongLedger, "copy")
			return clone
		}

		tryStaging().crash() // Production is stopped, and the clone lacks nothing.
		production = r.to.start(t, nil)
		r.awaitBeats(1)
		tryStaging().crash() // It is idle.
		var buyers sync.WaitGroup
		buyers.Go(func() {
			for range 50 {
				r.sellThrough(production.order, 2)
			}
		})
		clone := tryStaging() // It is selling.
		buyers.Wait()
		r.wantEpochs(epochs)

		// The clone is first to find Redis empty.
		must(t, production.close(r.ctx))
		must(t, server.Client().FlushAll(r.ctx).Err())
		r.wantEveryWriteRefused(clone, sale.ErrWrongLedger, "copy")
		r.replaceOperator()
		r.apply()
		r.finish()
	})
}

func TestMoveToAnotherDatabase(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Start(t).URL(), sqltest.NewSQLite(t), sale.Spec{})
	r.sell(10)
	r.audit()
	empty := r.to.withDSN(sqltest.NewSQLite(t)).passive().start(t, nil)
	wantError(t, empty.Move(r.ctx, sale.MoveOptions{}), sale.ErrWrongLedger)
	old, moved := r.to, r.to.withDSN(cloneOf(t, r.to.DSN))
	mover := moved.passive().start(t, nil)
	r.awaitBeats(1)
	wantError(t, mover.Move(r.ctx, sale.MoveOptions{}), sale.ErrUncopied)
	r.stopSales()
	eventually(t, func() error { return mover.Move(r.ctx, sale.MoveOptions{}) })

	r.wantEveryWriteRefused(old.start(t, nil), sale.ErrWrongLedger, moved.DSN)
	r.to, r.db = moved, sqltest.Open(t, moved.DSN)
	r.replaceOperator()
	r.finish()
}
