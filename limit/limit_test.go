package limit_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
)

func TestAThousandCallsInOneMillisecond(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		limiters := []*limit.Limiter{f.limiter(rule), f.anotherProcess().limiter(rule)}
		var seen sync.Map
		passed := race(f, 1000, func(i int) (limit.Decision, error) {
			decision, err := limiters[i%2].Take(f.Context(), "k", 1)
			if _, twice := seen.LoadOrStore(decision.Remaining, true); decision.Allowed && twice && decision.Remaining > 0 {
				f.Errorf("two takes both left %d", decision.Remaining)
			}
			if !decision.Allowed && (decision.RetryAfter <= 0 || decision.RefusedBy != "r") {
				f.Errorf("refusal = %+v", decision)
			}
			return decision, err
		})
		equal(f, "passed", passed, 10)
	})
}

func TestARefusalChargesNoRule(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, group limit.Rule) {
		route := group
		route.Name, route.Limit = "route", 3
		both := f.limiter(group, route)
		for i := range 5 {
			decision := f.take(both, "/orders", 1, limit.RuleKey("r", "api"))
			equal(f, "allowed", decision.Allowed, i < 3)
			equal(f, "refused by route", decision.RefusedBy == "route", i >= 3)
		}
		equal(f, "the group's remaining", f.remaining(f.limiter(group), "api"), 7)
	})
}

func TestARefusedCostLeavesRoomForASmallerOne(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		l := f.limiter(rule)
		f.take(l, "k", 8)
		refused := f.take(l, "k", 5)
		equal(f, "5 allowed", refused.Allowed, false)
		equal(f, "remaining", refused.Remaining, 2)
		equal(f, "2 allowed", f.take(l, "k", 2).Allowed, true)
	})
}

func TestACostThatCanNeverFit(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		f.take(f.limiter(rule), "k", 10)
		closed := rule
		closed.Limit = 0
		for _, d := range []limit.Decision{
			f.take(f.limiter(rule), "k", 11), f.take(f.limiter(rule), "new", math.MaxInt64),
			f.take(f.limiter(closed), "k", 1), f.take(f.limiter(closed), "new", 1),
		} {
			if d.Allowed || !d.Never || d.RetryAfter != 0 || d.RefusedBy != "r" {
				f.Errorf("decision = %+v", d)
			}
		}
		if _, err := f.limiter(rule).Wait(f.Context(), "k", 11); !errors.Is(err, limit.ErrLimited) {
			f.Errorf("Wait: %v", err)
		}
	})
}

func TestAChangedRuleKeepsTheCount(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		f.take(f.limiter(rule), "k", 6)
		changed := rule
		for newLimit, want := range map[int64]int64{20: 14, 8: 2, 3: 0} {
			changed.Limit = newLimit
			equal(f, fmt.Sprint("remaining of ", newLimit), f.remaining(f.limiter(changed), "k"), want)
		}
		for _, algorithm := range algorithms {
			changed = rule
			changed.Algorithm = algorithm
			equal(f, "remaining under "+string(algorithm), f.remaining(f.limiter(changed), "k"), 4)
		}
		changed = rule
		changed.Window = time.Second
		f.advance(2 * time.Second)
		equal(f, "remaining after two shorter windows", f.remaining(f.limiter(changed), "k"), 10)
	})
}

func TestOldAndNewRulesShareABatch(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		other := rule
		other.Window = time.Hour
		limiters := []*limit.Limiter{f.limiter(rule), f.limiter(other)}
		equal(f, "passed", race(f, 200, func(i int) (limit.Decision, error) { return limiters[i%2].Take(f.Context(), "k", 1) }), 10)
	})
}

func TestAFullStateWithoutItsTTLRecovers(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		l, key := f.limiter(rule), f.redisKey("limit", "r", "k")
		f.take(l, "k", 10)
		equal(f, "had a TTL", must(f.rdb.Persist(f.Context(), key).Result()), true)
		f.advance(time.Minute)
		equal(f, "allowed", f.take(l, "k", 1).Allowed, true)
		equal(f, "has a TTL again", must(f.rdb.PTTL(f.Context(), key).Result()) > 0, true)
	})
}

func TestAClockThatStepsBackFreesNothing(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		l := f.limiter(rule)
		f.take(l, "k", 9)
		f.advance(-10 * time.Second)
		equal(f, "remaining", f.take(l, "k", 1).Remaining, 0)
		f.advance(f.take(l, "k", 1).RetryAfter)
		equal(f, "allowed after the wait", f.take(l, "k", 1).Allowed, true)
	})
}

func TestResetSparesSharedRules(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, user limit.Rule) {
		global := user
		global.Name, global.Key = "global", "all"
		l := f.limiter(user, global)
		f.take(l, "u", 4)
		f.ok(l.Reset(f.Context(), "u"))
		equal(f, "the user's", f.remaining(f.limiter(user), "u"), 10)
		equal(f, "everyone's", f.remaining(f.limiter(global), ""), 6)
		f.ok(l.Reset(f.Context(), "u", limit.RuleKey("global", "all")))
		equal(f, "both", f.remaining(l, "u"), 10)
	})
}

func TestNamesAndKeysStayApart(t *testing.T) {
	everywhere(t, func(f *fixture) {
		for _, pair := range [][2]string{{"a", "b:c"}, {"a:b", "c"}, {"a%3Ab", "c"}, {"{a}", "}{"}, {"短信", "张三"}, {"a", "b:c "}} {
			l := f.limiter(limit.Rule{Name: pair[0], Limit: 1, Window: time.Hour})
			equal(f, fmt.Sprint(pair, " first"), f.take(l, pair[1], 1).Allowed, true)
			equal(f, fmt.Sprint(pair, " second"), f.take(l, pair[1], 1).Allowed, false)
		}
	})
}

func TestAnUnreadableKeyFailsOnlyItsOwnCalls(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.ok(f.rdb.Set(f.Context(), f.redisKey("limit", "r", "bad"), "2 from a later version", 0).Err())
		l := f.limiter(limit.Rule{Name: "r", Limit: 100, Window: time.Hour})
		passed := race(f, 100, func(i int) (limit.Decision, error) {
			if i%2 == 0 {
				return l.Take(f.Context(), "good", 1)
			}
			if _, err := l.Take(f.Context(), "bad", 1); !errors.Is(err, stockade.ErrWrongType) {
				f.Errorf("error = %v", err)
			}
			return limit.Decision{}, nil
		})
		equal(f, "passed", passed, 50)
	})
}

func TestWait(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	client := newClient(t, rdb, stockade.Config{Prefix: prefix})
	quick := must(limit.New(client, limit.Config{Rules: []limit.Rule{{Name: "quick", Limit: 100, Window: time.Second, Burst: 1}}}))
	began := time.Now()
	equal(t, "passed", race(t, 10, func(int) (limit.Decision, error) { return quick.Wait(t.Context(), "k", 1) }), 10)
	equal(t, "nine refills took 90ms", time.Since(began) >= 89*time.Millisecond, true)

	slow := must(limit.New(client, limit.Config{Rules: []limit.Rule{{Name: "slow", Limit: 1, Window: time.Hour}}}))
	must(slow.Wait(t.Context(), "k", 1))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	if decision, err := slow.Wait(ctx, "k", 1); !errors.Is(err, limit.ErrLimited) || decision.RetryAfter < 50*time.Minute {
		t.Errorf("Wait = %+v, %v", decision, err)
	}
}

func TestLimitersMadeForOneCallShareBatches(t *testing.T) {
	t.Parallel()
	proxy := redistest.StartProxy(t, strings.TrimPrefix(redistest.SharedURL(t), "redis://"))
	proxy.SetRoundTrip(20 * time.Millisecond)
	var largest atomic.Int64
	client := newClient(t, proxy.Client(), stockade.Config{Prefix: redistest.Prefix(), OnBatch: func(_ string, calls int, _ time.Duration, _ error) {
		if calls > 1 {
			largest.Store(int64(calls))
		}
	}})
	passed := race(t, 500, func(i int) (limit.Decision, error) {
		rule := limit.Rule{Name: fmt.Sprint("r", i), Algorithm: algorithms[i%4], Limit: int64(i + 1), Window: time.Hour}
		decision, err := must(limit.New(client, limit.Config{Rules: []limit.Rule{rule}})).Take(t.Context(), "k", 1)
		equal(t, "remaining", decision.Remaining, int64(i))
		return decision, err
	})
	equal(t, "passed", passed, 500)
	equal(t, "some calls travelled together", largest.Load() > 1, true)
}

func TestBadInputNamesItsCause(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	f := newFixture(t, rdb, prefix)
	refused := func(want string, err error) {
		t.Helper()
		if !errors.Is(err, stockade.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
	good := limit.Rule{Name: "r", Limit: 1, Window: time.Second}
	for want, rules := range map[string][]limit.Rule{
		"0 rules":             nil,
		"17 rules":            make([]limit.Rule, 17),
		"two rules":           {good, good},
		"name is empty":       {{Limit: 1, Window: time.Second}},
		"unknown algorithm":   {{Name: "r", Algorithm: "leaky", Window: time.Second}},
		"limit is -1":         {{Name: "r", Limit: -1, Window: time.Second}},
		"burst is -1":         {{Name: "r", Burst: -1, Window: time.Second}},
		"window is 0s":        {{Name: "r", Limit: 1}},
		"window is 1.5ms":     {{Name: "r", Window: 1500 * time.Microsecond}},
		"window is 9600h":     {{Name: "r", Window: 400 * 24 * time.Hour}},
		"has no burst":        {{Name: "r", Algorithm: limit.SlidingLog, Burst: 2, Window: time.Second}},
		"10 years":            {{Name: "r", Limit: 1, Burst: 1e9, Window: time.Hour}},
		"not both":            {{Name: "r", Calendar: limit.Day, Window: time.Hour}},
		"unknown calendar":    {{Name: "r", Calendar: "year"}},
		"needs fixed-window":  {{Name: "r", Calendar: limit.Day, Algorithm: limit.TokenBucket}},
		`zone "Asia/Beijing"`: {{Name: "r", Calendar: limit.Day, Zone: "Asia/Beijing"}},
		`zone "Local"`:        {{Name: "r", Calendar: limit.Day, Zone: "Local"}},
		"needs a calendar":    {{Name: "r", Window: time.Hour, Zone: "UTC"}},
	} {
		_, err := limit.New(f.client, limit.Config{Rules: rules})
		refused(want, err)
	}
	_, err := limit.New(f.client, limit.Config{Rules: []limit.Rule{good}, OnOutage: "open"})
	refused("outage policy", err)

	take := func(key string, cost int64, options ...limit.Option) error {
		_, err := f.limiter(good).Take(t.Context(), key, cost, options...)
		return err
	}
	refused("key is empty", take("", 1))
	refused("key is empty", take("k", 1, limit.RuleKey("r", "")))
	refused("control character", take("a\nb", 1))
	refused("1025 bytes", take(strings.Repeat("k", 1025), 1))
	refused("cost is 0", take("k", 0))
	refused("cost is -1", take("k", -1))
	refused("id is empty", take("k", 1, limit.ID("")))
	refused(`rule "other"`, take("k", 1, limit.RuleKey("other", "k")))
	equal(t, "keys written", len(must(rdb.Keys(t.Context(), prefix+"*").Result())), 0)
}

func TestALongerWindowKeepsTheKeyForLonger(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		longer, other := rule, limit.Rule{Name: "other", Limit: 1, Window: time.Hour}
		longer.Window = 24 * time.Hour
		for key, l := range map[string]*limit.Limiter{"alone": f.limiter(longer), "among others": f.limiter(longer, other)} {
			f.take(f.limiter(rule), key, 10)
			equal(f, "allowed", f.take(l, key, 1).Allowed, false)
			equal(f, "the TTL grew", must(f.rdb.PTTL(f.Context(), f.redisKey("limit", "r", key)).Result()) > 23*time.Hour, true)
		}
	})
}

func TestTheDemoServerRunsEverything(t *testing.T) {
	t.Parallel()
	rdb := redis.NewClient(&redis.Options{Addr: miniredis.RunT(t).Addr(), ReadTimeout: time.Minute})
	defer rdb.Close()
	f := &fixture{T: t, client: newClient(t, rdb, stockade.Config{Replicas: stockade.NoReplicas})}
	for _, algorithm := range algorithms {
		l := f.limiter(limit.Rule{Name: string(algorithm), Algorithm: algorithm, Limit: 10, Window: 24 * time.Hour})
		f.take(l, "k", 3)
		equal(t, "remaining", f.take(l, "k", 4, limit.ID("a")).Remaining, 3)
		equal(t, "allowed", f.take(l, "k", 4).Allowed, false)
		equal(t, "refunded", f.refund(l, "k", "a", limit.All).Units, 4)
		equal(t, "remaining", f.take(l, "k", 1).Remaining, 6)
		f.ok(l.Reset(t.Context(), "k"))
		equal(t, "remaining", f.remaining(l, "k"), 10)
	}
	counter := f.counter(limit.CounterConfig{Name: "c", TTL: time.Hour})
	must(counter.Add(t.Context(), "k", math.MaxInt64))
	equal(t, "value", must(counter.AddOnce(t.Context(), "k", "a", -1)).Value, math.MaxInt64-1)
}
