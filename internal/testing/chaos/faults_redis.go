package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/stockade-go/stockade/internal/testing/chaos/load"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

// target is the primary of one of the sales.
type target struct {
	*round
	*redistest.Server
	random *rand.Rand
	key    string
}

func (r *round) redisFaults() []fault {
	on := func(strike func(target)) func(*rand.Rand) bool {
		return func(random *rand.Rand) bool {
			key := "stockade:sale:{" + pick(random, load.Sales).Name + "}"
			strike(target{r, r.redis.primaryFor(key), random, key})
			return true
		}
	}
	alone := r.redis.topology == standalone
	faults := []fault{
		{name: "FLUSHALL", strike: on(func(t target) { t.do("FLUSHALL") }), amnesia: true, essential: alone},
		{name: "SCRIPT FLUSH", strike: on(func(t target) { t.do("SCRIPT", "FLUSH") })},
		{name: "a sale's key deleted", strike: on(func(t target) { t.do("DEL", t.anyKey("stockade:sale:{*")) }), dropsSale: true},
		{name: "eviction", strike: on(target.evict), amnesia: true},
		{name: "Redis full", strike: on(func(t target) { t.limitMemory("noeviction", 1) })},
		{name: "primary killed and restarted empty", strike: on(target.restart), amnesia: true, essential: alone},
		{name: "primary cut off but taking writes", strike: on(target.cutOff), amnesia: true, essential: true},
		{name: "primary paused", strike: on(target.stall)},
	}
	if r.redis.clock != nil {
		faults = append(faults, fault{name: "Redis's clock stepped", strike: on(target.stepClock), stepsClock: true, essential: true, once: true})
	}
	if alone {
		return append(faults, fault{name: "restart from an old snapshot", strike: on(target.restartFromSnapshot), amnesia: true})
	}
	faults = append(faults,
		fault{name: "primary killed and replaced", strike: on(func(t target) { t.failOver(t.Kill, t.Restart) }), amnesia: true, essential: true},
		fault{name: "primary paused and replaced", strike: on(func(t target) { t.failOver(t.Pause, t.Resume) }), amnesia: true},
	)
	if r.redis.topology == cluster {
		faults = append(faults, fault{name: "slots migrating", strike: on(target.migrate), essential: true})
	}
	return faults
}

func (t target) do(args ...any) {
	_, err := persist(func(ctx context.Context) (any, error) { return t.redis.clients[t.Server].Do(ctx, args...).Result() })
	must(t.tb, err)
}

// anyKey returns a key on this primary that fits a pattern, or else the sale's.
func (t target) anyKey(pattern string) string {
	keys := t.redis.clients[t.Server].Keys(context.Background(), pattern).Val()
	if len(keys) == 0 {
		return t.key
	}
	slices.Sort(keys)
	return pick(t.random, keys)
}

func (t target) limitMemory(policy string, bytes int) {
	t.do("CONFIG", "SET", "maxmemory-policy", policy)
	t.do("CONFIG", "SET", "maxmemory", bytes)
	linger(t.random)
	t.do("CONFIG", "SET", "maxmemory", 0)
	t.do("CONFIG", "SET", "maxmemory-policy", "noeviction")
}

func (t target) evict() {
	used, err := persist(func(ctx context.Context) (int, error) {
		return strconv.Atoi(t.redis.clients[t.Server].InfoMap(ctx, "memory").Item("Memory", "used_memory"))
	})
	must(t.tb, err)
	t.limitMemory(pick(t.random, []string{"allkeys-lru", "allkeys-random", "volatile-lru"}), used*2/3)
}

func (t target) stall() {
	t.Pause()
	linger(t.random)
	t.Resume()
}

// stepClock steps one way and then the other, by more than a hold or a lease lasts.
func (t target) stepClock() {
	const seconds = 2
	step := pick(t.random, []int{seconds, -seconds})
	t.redis.clock.Step(step)
	t.redis.clock.Step(0)
	if step > 0 {
		time.Sleep(seconds * time.Second)
	}
}

func (t target) restart() {
	t.Kill()
	// A replica's full sync leaves a snapshot too.
	_ = os.Remove(filepath.Join(t.Dir, "dump.rdb"))
	t.Restart()
	t.redis.settle()
}

func (t target) restartFromSnapshot() {
	t.do("SAVE")
	linger(t.random)
	t.Restart()
}

func (t target) failOver(fail, comeBack func()) {
	replica := t.redis.replicaOf(t.Server)
	t.redis.electing.SetFailureTimeout(quickDetection)
	fail()
	t.awaitElection(replica)
	comeBack()
	t.redis.settle()
}

func (t target) awaitElection(replica *redistest.Server) {
	_, err := persist(func(context.Context) (bool, error) {
		if !replica.IsPrimary() {
			return false, errors.New("no replica was promoted")
		}
		return true, nil
	})
	must(t.tb, err)
}

// cutOff lets the primary take writes that its successor lacks. Except on Cluster, where it
// learns of the successor at once, one worker and the others then use different primaries.
func (t target) cutOff() {
	replica := t.redis.replicaOf(t.Server)
	switch t.redis.topology {
	case standalone:
		replica.Fork(t.Server)
		t.links[t.Server].Retarget(replica.Addr)
		linger(t.random)
		t.links[t.Server].Retarget(t.Addr)
	case sentinel:
		t.eachSentinelLink((*redistest.Proxy).Blackhole)
		t.failOver(t.Isolate, func() {
			linger(t.random)
			t.Rejoin()
		})
		t.eachSentinelLink((*redistest.Proxy).Heal)
	case cluster:
		t.Isolate()
		linger(t.random)
		replica.TakeOver()
		t.Rejoin()
		t.redis.settle()
	}
}

func (t target) eachSentinelLink(change func(*redistest.Proxy)) {
	for _, server := range t.redis.sentinel.Sentinels {
		change(t.links[server])
	}
}

// migrate moves the slots of a sale, of locks and of limits, first their keys and then their ownership.
func (t target) migrate() {
	migrations := map[int]*redistest.Migration{}
	for _, feature := range []string{"sale", "lock", "limit"} {
		key := t.anyKey(fmt.Sprintf("stockade:%s:*", feature))
		if slot := t.redis.cluster.Slot(key); migrations[slot] == nil {
			migrations[slot] = t.redis.cluster.BeginMigration(key)
		}
	}
	linger(t.random)
	for _, migration := range migrations {
		migration.MoveKeys(1)
	}
	linger(t.random)
	for _, migration := range migrations {
		migration.Finish()
	}
	t.redis.settle()
}
