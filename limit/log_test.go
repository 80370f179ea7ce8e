package limit_test

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
)

// storeLog writes, in the documented format, a log with a take of 1 in each of the last milliseconds.
func (f *fixture) storeLog(key string, takes int64) {
	number := func(text []byte, value int64, width int) []byte {
		return append(text, binary.BigEndian.AppendUint64(nil, uint64(value))[8-width:]...)
	}
	now := f.nowUS.Load()
	text := number(number(number(number([]byte("1l"), takes, 6), now, 7), takes, 6), now+time.Hour.Microseconds(), 7)
	text = append(text, "        "...)
	for i := range takes {
		text = number(number(text, now-(takes-1-i)*1000, 7), i, 6)
	}
	f.ok(f.rdb.Set(f.Context(), f.redisKey("limit", "r", key), text, time.Hour).Err())
}

// logLimiters reach the log alone, beside another rule, and beside another key.
func (f *fixture) logLimiters(units int64) map[string]*limit.Limiter {
	log := limit.Rule{Name: "r", Algorithm: limit.SlidingLog, Limit: units, Window: time.Hour}
	other := limit.Rule{Name: "other", Algorithm: limit.FixedWindow, Limit: limit.MaxLimit, Window: time.Hour}
	global := other
	global.Key = "all"
	return map[string]*limit.Limiter{"alone": f.limiter(log), "two rules": f.limiter(log, other), "two keys": f.limiter(log, global)}
}

func TestALongLogIsExact(t *testing.T) {
	everywhere(t, func(f *fixture) {
		for key, l := range f.logLimiters(20_010) {
			f.storeLog(key, 20_000)
			for i := range 10 {
				f.advance(time.Millisecond)
				if i == 4 {
					f.take(l, key, 1, limit.ID("a"))
				} else {
					f.take(l, key, 1)
				}
			}
			equal(f, key+": the wait for 20,003", f.take(l, key, 20_003).RetryAfter, time.Hour-7*time.Millisecond)
			equal(f, key+": refunded", f.refund(l, key, "a", limit.All).Units, 1)

			f.advance(time.Hour - 15*time.Second)
			equal(f, key+": remaining with a quarter expired", f.take(l, key, 1).Remaining, 5010)
			passed := race(f, 30, func(i int) (limit.Decision, error) { return l.Take(f.Context(), key, int64(1+i%2)) })
			equal(f, key+": passed", passed, 30)
			f.advance(15*time.Second - 3*time.Millisecond)
			equal(f, key+": remaining with three old takes", f.take(l, key, 1).Remaining, 20_010-3-46-1)
			if key != "two keys" { // on Cluster that one is at the hub
				equal(f, key+": bytes", must(f.rdb.StrLen(f.Context(), f.redisKey("limit", "r", key)).Result()), 36+5*13)
			}
		}
	})
}

func TestALogFollowsItsModelAsItGrowsAndShrinks(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	f := newFixture(t, rdb, prefix)
	for key, l := range f.logLimiters(200) {
		m := model{rule: l.Rules()[0]}
		for step := range int64(500) {
			f.advance(time.Duration(step*7919%50) * time.Second)
			now, cost := f.nowUS.Load(), 1+step%2
			fits := m.remaining(now) >= cost
			if fits {
				m.takes = append(m.takes, modelTake{now, cost})
			}
			got := f.take(l, key, cost)
			if got.Allowed != fits || got.Remaining != m.remaining(now) || !fits && !m.isFirstFit(now, got.RetryAfter, cost) {
				t.Fatalf("%s, step %d: got %+v; the model allows: %t, with %d left", key, step, got, fits, m.remaining(now))
			}
		}
	}
}

func TestAFullLogStopsGrowingAndNeverAdmitsTooMany(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	f := newFixture(t, rdb, prefix)
	l := f.logLimiters(100_050)["alone"]
	f.storeLog("k", 100_000)
	for i := range 60 {
		f.advance(time.Millisecond)
		equal(t, fmt.Sprint("take ", i, " allowed"), f.take(l, "k", 1).Allowed, i < 50)
	}
	equal(t, "bytes", must(rdb.StrLen(t.Context(), f.redisKey("limit", "r", "k")).Result()), 36+100_001*13)
	f.advance(time.Hour + time.Hour/1000)
	equal(t, "remaining", f.remaining(l, "k"), 100_050)
}
