package limit_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
)

// Takes on one key race with takes on three, from two processes, while the keys are being lent.
func TestAKeyHasOneCountWhicheverCallTouchesIt(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, user limit.Rule) {
		user.Window = 24 * time.Hour // keys expire by the real clock, which must not overtake a slow run
		address, global := user, user
		address.Name, address.Limit = "address", 25
		global.Name, global.Key, global.Limit = "global", "all", 60
		processes := []*fixture{f, f.anotherProcess()}
		const users = 10
		var byUser [users]atomic.Int64
		var together atomic.Int64
		race(f, 400, func(i int) (decision limit.Decision, err error) {
			process, u := processes[i/users%2], i%users
			if i%7 == 0 {
				decision, err = process.limiter(user).Take(f.Context(), fmt.Sprint("u", u), 1)
			} else {
				decision, err = process.limiter(user, address, global).Take(f.Context(), fmt.Sprint("u", u), 1, limit.RuleKey("address", fmt.Sprint("a", u%3)))
			}
			if decision.Allowed {
				byUser[u].Add(1)
				together.Add(int64(len(decision.Rules) / 3))
			}
			return decision, err
		})

		equal(f, "passed all three", together.Load() <= 60 && together.Load() >= 42, true)
		equal(f, "everyone's remaining", f.remaining(f.limiter(global), ""), 60-together.Load())
		var addressesLeft int64
		for a := range 3 {
			addressesLeft += f.remaining(f.limiter(address), fmt.Sprint("a", a))
		}
		equal(f, "the addresses' remaining", addressesLeft, 75-together.Load())
		for u := range users {
			equal(f, "a user's remaining", f.remaining(f.limiter(user), fmt.Sprint("u", u)), 10-byUser[u].Load())
		}
	})
}

func TestLoansAreRenewedAndSwept(t *testing.T) {
	everywhere(t, func(f *fixture) {
		user := limit.Rule{Name: "user", Algorithm: limit.SlidingLog, Limit: 2, Window: time.Hour}
		l := f.limiter(user, limit.Rule{Name: "global", Key: "all", Limit: 1000, Window: time.Hour})
		f.take(f.limiter(user), "steady", 1)
		for round := range 12 {
			f.advance(50 * time.Minute)
			equal(f, "remaining, with one earlier take still counting", f.take(l, "steady", 1).Remaining, 0)
			race(f, 50, func(i int) (limit.Decision, error) { return l.Take(f.Context(), fmt.Sprint(round, "-", i), 1) })
		}
		equal(f, "the hub has dropped many of 600 keys", must(f.rdb.HLen(f.Context(), f.prefix+"limit-hub").Result()) < 400, true)
	})
}

func TestKeysSpreadOverTheClusterAndSurviveMigration(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 0)
	f := newFixture(t, cluster.Client(), "m:")
	hour, day := limit.Rule{Name: "hour", Limit: 100, Window: time.Hour}, limit.Rule{Name: "day", Algorithm: limit.FixedWindow, Limit: 100, Window: 24 * time.Hour}
	global := limit.Rule{Name: "global", Key: "all", Algorithm: limit.FixedWindow, Limit: 1e6, Window: time.Hour}
	one, two, three := f.limiter(day), f.limiter(hour, day), f.limiter(hour, day, global)
	counter := f.counter(limit.CounterConfig{Name: "c"})

	race(t, 600, func(i int) (limit.Decision, error) { return two.Take(t.Context(), fmt.Sprint("spread", i), 1) })
	for _, primary := range cluster.Primaries() {
		if keys := must(primary.Client().DBSize(t.Context()).Result()); keys < 240 {
			t.Errorf("a primary has only %d of 1200 keys", keys)
		}
	}

	var keys []string // of one slot
	slot := cluster.Slot(f.redisKey("limit", "day", "k"))
	for i := 0; len(keys) < 30; i++ {
		if key := fmt.Sprint("k", i); cluster.Slot(f.redisKey("limit", "day", key)) == slot {
			keys = append(keys, key)
		}
	}
	taken := make([]int64, len(keys))
	takeAll := func(count int, limiters ...*limit.Limiter) {
		passed := race(t, count, func(i int) (limit.Decision, error) {
			taken[i]++
			added, err := counter.AddOnce(t.Context(), keys[i], fmt.Sprint(taken[i]), 1)
			if err != nil {
				return limit.Decision{}, err
			}
			equal(t, "the counter", added.Value, taken[i])
			decision, err := limiters[i%len(limiters)].Take(t.Context(), keys[i], 1)
			equal(t, "remaining", f.remaining(one, keys[i]), 100-taken[i])
			return decision, err
		})
		equal(t, "passed", passed, int64(count))
	}
	takeAll(15, one)
	for _, key := range []string{f.redisKey("limit", "day", "k"), f.prefix + "limit-hub"} {
		migration := cluster.BeginMigration(key)
		takeAll(20, one, two, three)
		migration.MoveKeys(20)
		takeAll(30, two, three, one)
		migration.Finish()
		takeAll(30, three, one, two)
	}
}
