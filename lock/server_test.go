package lock_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/lock"
)

func TestAnUnconfirmedGrantIsTakenBack(t *testing.T) {
	t.Parallel()
	servers := redistest.StartReplicated(t, 1)
	confirmed := lockerOn(t, newClient(t, servers.Client(), stockade.Config{Replicas: 1, Timeout: 2 * time.Second}), pushOnly)
	unconfirmed := lockerOn(t, newClient(t, servers.Client(), stockade.Config{Replicas: stockade.NoReplicas}), pushOnly)

	held := try(t, confirmed, "pushed")
	if !servers.Replicas[0].Client().HExists(t.Context(), keyOf("stockade:", "pushed"), "pushed").Val() {
		t.Fatal("the grant returned before the replica had it")
	}
	pushed := enqueue(t, confirmed, "pushed")
	eventually(t, "it has subscribed", func() bool { return subscribers(t, servers.Client(), "stockade:") == 1 })

	servers.Replicas[0].Pause()
	must(t, held.Release(t.Context()))
	free := start(t.Context(), confirmed, "free")
	wantError(t, receive(t, pushed).err, stockade.ErrOutcomeUnknown)
	wantError(t, receive(t, free).err, stockade.ErrOutcomeUnknown)
	awaitCounts(t, unconfirmed, "pushed", 0, 0)
	awaitCounts(t, unconfirmed, "free", 0, 0)
}

func TestALockSurvivesAFailover(t *testing.T) {
	t.Parallel()
	servers := redistest.StartSentinel(t)
	patient := stockade.Config{Timeout: patience}
	a, b := lockerOn(t, newClient(t, servers.Client(), patient), pushOnly), lockerOn(t, newClient(t, servers.Client(), patient), pushOnly)
	held := try(t, a, "x")
	waiter := enqueue(t, b, "x")
	old := servers.Primary()
	old.Kill()
	servers.AwaitFailover(old)

	wantBusy(t, b, "x")
	must(t, held.Release(t.Context()))
	if fence := granted(t, waiter).Fence(); fence <= held.Fence() {
		t.Errorf("the fence went from %d to %d", held.Fence(), fence)
	}
}

func TestLocksWorkWhileTheirSlotMoves(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 2, 0)
	a, b := newLocker(t, cluster.Client(), "", pushOnly), newLocker(t, cluster.Client(), "", pushOnly)
	handOver := func(held *lock.Lock) *lock.Lock {
		t.Helper()
		waiter := enqueue(t, b, "x")
		must(t, held.Release(t.Context()))
		wantBusy(t, a, "x")
		return granted(t, waiter)
	}

	held := try(t, a, "x")
	migration := cluster.BeginMigration(keyOf("stockade:", "x"))
	held = handOver(held) // on the old node
	migration.MoveKeys(10)
	held = handOver(held) // on the new one, by ASK
	migration.Finish()
	held = handOver(held)

	migration = cluster.BeginMigration(keyOf("stockade:", "x"))
	must(t, held.Release(t.Context())) // the key vanishes from the old node
	held = handOver(try(t, a, "x"))
	migration.Finish()
	wantBusy(t, a, "x")
	must(t, held.Release(t.Context()))
}

func TestAUserWithNoChannelRightsPolls(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	must(t, server.Client().Do(t.Context(), "ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all", "resetchannels").Err())
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr, Username: "app", Password: "secret"})
	t.Cleanup(func() { _ = rdb.Close() })
	a, b := newLocker(t, rdb, "", pushOnly), newLocker(t, rdb, "", pushOnly)

	held := try(t, a, "x")
	for range 3 {
		waiter := enqueue(t, b, "x")
		must(t, held.Release(t.Context()))
		held = granted(t, waiter)
	}
	wantBusy(t, a, "x")
}

func TestWaitersShareConnections(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr, PoolSize: 1000})
	t.Cleanup(func() { _ = rdb.Close() })
	locks := newLocker(t, rdb, "", pushOnly)
	try(t, locks, "x")
	for range 1000 {
		start(t.Context(), locks, "x")
	}
	awaitCounts(t, locks, "x", 1, 1000)
	if count := strings.Count(server.Client().ClientList(t.Context()).Val(), "\n"); count > 12 {
		t.Errorf("1,000 waiters have %d connections", count)
	}
}

func fill(t *testing.T, rdb *redis.Client, ttl time.Duration) error {
	t.Helper()
	for i := range 400 {
		if err := rdb.Set(t.Context(), fmt.Sprint("cache:", i), strings.Repeat("v", 50_000), ttl).Err(); err != nil {
			return err
		}
	}
	return nil
}

func TestVolatilePoliciesCannotEvictALock(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t, "--maxmemory", "5mb", "--maxmemory-policy", "volatile-lru").Client()
	locks := newLocker(t, rdb, "", steady)
	held := try(t, locks, "x")
	must(t, fill(t, rdb, time.Hour))
	if keys := rdb.DBSize(t.Context()).Val(); keys > 200 {
		t.Fatalf("%d keys are left, so nothing was evicted", keys)
	}
	if ttl := rdb.TTL(t.Context(), keyOf("stockade:", "x")).Val(); ttl != -1 {
		t.Errorf("the lock's key has the TTL %v", ttl)
	}
	must(t, held.Release(t.Context()))
}

func TestAServerThatCouldEvictALockIsRefused(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t, "--maxmemory", "50mb", "--maxmemory-policy", "allkeys-lfu").Client()
	locks := newLocker(t, rdb, "", steady)
	for range 2 {
		_, err := locks.Try(t.Context(), "x")
		wantError(t, err, lock.ErrEvictable)
		if !strings.Contains(err.Error(), "maxmemory-policy is allkeys-lfu") {
			t.Errorf("%v does not name the setting", err)
		}
	}

	must(t, rdb.ConfigSet(t.Context(), "maxmemory", "0").Err()) // with no limit, nothing is evicted
	try(t, locks, "x")
	must(t, rdb.ConfigSet(t.Context(), "maxmemory", "50mb").Err())
	eventually(t, "the change is noticed", func() bool {
		_, err := locks.Try(t.Context(), "x")
		return errors.Is(err, lock.ErrEvictable)
	})
}

func TestAFullServerKeepsHeldLocksGoing(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t).Client()
	locks := newLocker(t, rdb, "", steady)
	given := grant(t, locks, "x", lock.Also("y"))
	must(t, rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())

	_, err := locks.Try(t.Context(), "z")
	wantError(t, err, stockade.ErrOutOfMemory)
	_, err = locks.Renew(t.Context(), given.Owner, 0, "x", "y")
	must(t, err)
	must(t, locks.Release(t.Context(), given.Owner, "x", "y"))
}

func TestReleasesSucceedBesideAcquiresThatTheServerRefuses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		refuse func(rdb *redis.Client) error
		want   error
	}{
		"full": {func(rdb *redis.Client) error { return rdb.ConfigSet(t.Context(), "maxmemory", "1").Err() }, stockade.ErrOutOfMemory},
		"evicting": {func(rdb *redis.Client) error {
			return rdb.ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lru").Err()
		}, lock.ErrEvictable},
		"not a hash": {func(rdb *redis.Client) error {
			return rdb.Set(t.Context(), keyOf("stockade:", "refused"), "text", 0).Err()
		}, stockade.ErrWrongType},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rdb := redistest.Start(t, "--maxmemory", "50mb").Client()
			holder, locks := newLocker(t, rdb, "", steady), newLocker(t, rdb, "", steady)
			var names []string
			for i := 0; len(names) < 30; i++ {
				if name := fmt.Sprint(i); keyOf("", name) != keyOf("", "refused") {
					names = append(names, name)
				}
			}
			grant(t, holder, names[0], lock.Also(names...), lock.Owner("me"))
			must(t, c.refuse(rdb))
			var group sync.WaitGroup
			for _, name := range names {
				group.Go(func() {
					if _, err := locks.Try(t.Context(), "refused"); !errors.Is(err, c.want) {
						t.Errorf("an acquire got %v, want %v", err, c.want)
					}
				})
				group.Go(func() {
					if err := locks.Release(t.Context(), "me", name); err != nil {
						t.Error(err)
					}
				})
			}
			group.Wait()
			for _, name := range names {
				awaitCounts(t, locks, name, 0, 0)
			}
		})
	}
}

func TestAbandonedLocksAreSweptAway(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		locks := newLocker(t, rdb, prefix, steady)
		var group sync.WaitGroup
		for i := range 1500 {
			group.Go(func() {
				if _, err := locks.Grant(context.Background(), fmt.Sprint("job:", i%1000), lock.Read(), lock.Lease(2*time.Second)); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		held := try(t, locks, "job:0", lock.Read())
		eventually(t, "only the live lock is stored", func() bool { return shardFields(t, rdb, prefix) == 1 })
		must(t, held.Release(t.Context()))
	})
}
