package limit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
)

func TestEvenTrafficWithinASlidingWindowAllPasses(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	f := newFixture(t, rdb, prefix)
	for _, takes := range []int64{1, 2, 3, 10, 50} {
		for _, cost := range []int64{1, 7} {
			for _, slower := range []float64{1, 1.001, 1.05, 1.5} {
				l := f.limiter(limit.Rule{Name: "r", Algorithm: limit.SlidingWindow, Limit: takes * cost, Window: time.Hour})
				key := fmt.Sprint(takes, " takes of ", cost, ", slower by ", slower)
				for i := range 4*takes + 6 {
					if !f.take(l, key, cost).Allowed {
						t.Fatalf("%s: take %d was refused", key, i)
					}
					f.advance(time.Duration(slower * float64(time.Hour) / float64(takes)))
				}
			}
		}
	}
}

func TestALargeCostCannotDoubleASlidingWindow(t *testing.T) {
	everywhere(t, func(f *fixture) {
		l := f.limiter(limit.Rule{Name: "r", Algorithm: limit.SlidingWindow, Limit: 1000, Window: time.Hour})
		f.take(l, "k", 1)
		f.advance(59 * time.Minute)
		f.take(l, "k", 999)
		f.advance(2 * time.Minute)
		equal(f, "allowed", f.take(l, "k", 100).Allowed, false)
	})
}

func TestAQuickRuleNeverWipesASlowOnesQuota(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, slow limit.Rule) {
		slow.Limit, slow.Window = 2, 24*time.Hour
		quickRules := []limit.Rule{{Name: "r", Limit: 1_000_000, Window: 24 * time.Hour}}
		for _, algorithm := range algorithms {
			quickRules = append(quickRules, limit.Rule{Name: "r", Algorithm: algorithm, Limit: 100, Window: time.Second})
		}
		for i, quick := range quickRules {
			key, passed := fmt.Sprint(i), 0
			for range 5 {
				if f.take(f.limiter(slow), key, 1).Allowed {
					passed++
				}
				for range 2 {
					f.advance(3 * time.Second)
					equal(f, "the quick rule allows", f.take(f.limiter(quick), key, 1).Allowed, true)
				}
				f.advance(3 * time.Second)
				equal(f, "the quick rule allows", f.take(f.limiter(quick), key, 1, limit.ID(fmt.Sprint(f.nowUS.Load()))).Allowed, true)
			}
			if passed < 1 || passed > 2 {
				f.Errorf("beside %+v, %d of 5 passed a limit of 2", quick, passed)
			}
			equal(f, "the key outlives the quota", must(f.rdb.PTTL(f.Context(), f.redisKey("limit", "r", key)).Result()) > 11*time.Hour, true)
			f.ok(f.limiter(quick).Reset(f.Context(), key))
			equal(f, "remaining after a reset", f.remaining(f.limiter(slow), key), 2)
		}
	})
}

func TestALowerLimitNeverWipesAHigherOnesCount(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, low limit.Rule) {
		high := low
		high.Limit = 1000
		f.take(f.limiter(high), "k", 900)
		refusal := f.take(f.limiter(low), "k", 1)
		equal(f, "the wait is within two windows", refusal.RetryAfter > 0 && refusal.RetryAfter <= 2*low.Window, true)
		equal(f, "remaining", f.remaining(f.limiter(high), "k"), 100)
	})
}

func TestNoWaitOutlastsItsWindowAfterTheClockStepsBack(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		banning := rule
		banning.Ban = rule.Window
		for key, l := range map[string]*limit.Limiter{"take": f.limiter(rule), "peek": f.limiter(rule), "ban": f.limiter(banning)} {
			f.take(l, key, 10)
			f.take(l, key, 10)
			f.advance(-time.Hour)
			refusal := must(l.Peek(f.Context(), key, 10))
			if key != "peek" {
				refusal = f.take(l, key, 10)
			}
			if refusal.Allowed || refusal.RetryAfter > rule.Window || refusal.ResetAfter > rule.Window {
				f.Errorf("%s: %+v", key, refusal)
			}
			f.advance(refusal.RetryAfter)
			equal(f, key+" is allowed after the wait", f.take(l, key, 10).Allowed, true)
		}
	})
}

func TestACounterEndsWithinItsTTLAfterTheClockStepsBack(t *testing.T) {
	everywhere(t, func(f *fixture) {
		counter := f.counter(limit.CounterConfig{Name: "c", Max: new(int64(1)), TTL: time.Minute})
		must(counter.Add(f.Context(), "added", 1))
		must(counter.Add(f.Context(), "read", 1))
		hasty := f.counter(limit.CounterConfig{Name: "c", TTL: time.Second})
		equal(f, "left under a shorter TTL", must(hasty.Add(f.Context(), "added", 0)).ExpiresAfter, time.Minute)
		f.advance(-time.Hour)
		refused, _ := counter.Add(f.Context(), "added", 1)
		equal(f, "left after an add", refused, limit.Count{Value: 1, ExpiresAfter: time.Minute})
		equal(f, "left after a get", must(counter.Get(f.Context(), "read")).ExpiresAfter, time.Minute)
		f.advance(time.Minute)
		for _, key := range []string{"added", "read"} {
			equal(f, key, must(counter.Add(f.Context(), key, 1)).Value, 1)
		}
	})
}
