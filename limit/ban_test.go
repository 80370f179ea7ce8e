package limit_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/limit"
)

func TestABanHoldsForItsTimeAndNoLonger(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		rule.Ban = time.Hour
		shared := limit.Rule{Name: "all", Key: "all", Limit: 1000, Window: time.Minute}
		for key, l := range map[string]*limit.Limiter{"alone": f.limiter(rule), "among others": f.limiter(rule, shared)} {
			equal(f, "banned for a cost that never fits", f.take(l, key, 11).Banned, false)
			equal(f, "passed", race(f, 9, func(int) (limit.Decision, error) { return l.Take(f.Context(), key, 1) }), 9)
			equal(f, "banned by a peek", must(l.Peek(f.Context(), key, 2)).Banned, false)
			first := f.take(l, key, 2)
			if !first.Banned || first.RetryAfter != time.Hour || first.Remaining != 0 || first.RefusedBy != "r" {
				f.Errorf("the first refusal = %+v", first)
			}
			equal(f, "the key outlives the ban", must(f.rdb.PTTL(f.Context(), f.redisKey("limit", "r", key)).Result()) > 50*time.Minute, true)
			f.advance(59 * time.Minute)
			for _, d := range []limit.Decision{f.take(l, key, 1), f.take(l, key, 1, limit.ID("a")), must(l.Peek(f.Context(), key, 1))} {
				if d.Allowed || !d.Banned || d.RetryAfter != time.Minute || d.ResetAfter != time.Minute {
					f.Errorf("during the ban: %+v", d)
				}
			}
			f.advance(time.Minute)
			equal(f, "allowed afterwards", f.take(l, key, 10).Allowed, true)
			equal(f, "banned by a take with an id", f.take(l, key, 1, limit.ID("b")).Banned, true)
			f.ok(l.Reset(f.Context(), key))
			equal(f, "allowed after a reset", f.take(l, key, 10).Allowed, true)
		}
	})
}

func TestARuleWithoutABanLeavesItInPlace(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, lenient limit.Rule) {
		strict := lenient
		strict.Ban = time.Hour
		equal(f, "passed", race(f, 50, func(int) (limit.Decision, error) { return f.limiter(strict).Take(f.Context(), "k", 1) }), 10)
		f.advance(10 * time.Minute)
		equal(f, "allowed without the ban", f.take(f.limiter(lenient), "k", 1).Allowed, true)
		equal(f, "the ban's rest", f.take(f.limiter(strict), "k", 1).RetryAfter, 50*time.Minute)
	})
}

func TestAChargeCountsPastTheLimit(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		l := f.limiter(rule, limit.Rule{Name: "all", Key: "all", Limit: 1000, Calendar: limit.Day})
		for i := range 2 {
			d := must(l.Charge(f.Context(), "k", 25, limit.ID("usage")))
			if !d.Allowed || d.Replayed != (i == 1) || d.Remaining != 0 || d.Rules[1].Remaining != 975 {
				f.Errorf("charge %d = %+v", i, d)
			}
		}
		must(l.Charge(f.Context(), "k", 5))
		wait := map[limit.Algorithm]time.Duration{
			limit.TokenBucket: 126 * time.Second, limit.FixedWindow: time.Minute, limit.SlidingWindow: 100 * time.Second, limit.SlidingLog: time.Minute,
		}[rule.Algorithm]
		equal(f, "the wait", f.take(l, "k", 1).RetryAfter, wait)
		equal(f, "the wait under the rule alone", f.take(f.limiter(rule), "k", 1).RetryAfter, wait)
		equal(f, "refunded", f.refund(l, "k", "usage", limit.All).Units, 25)
		equal(f, "remaining", f.remaining(l, "k"), 5)
	})
}

func TestChargesAreBounded(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		for _, rule.Limit = range []int64{0, 1, limit.MaxLimit} {
			l, key := f.limiter(rule), fmt.Sprint(rule.Limit)
			race(f, 300, func(int) (limit.Decision, error) { return l.Charge(f.Context(), key, limit.MaxLimit) })
			d := f.take(l, key, 1)
			if d.Allowed || d.Never != (rule.Limit == 0) || !d.Never && (d.RetryAfter <= 0 || d.RetryAfter > 10*limit.MaxWindow) {
				f.Errorf("under a limit of %d: %+v", rule.Limit, d)
			}
		}
		for _, units := range []int64{0, limit.MaxLimit + 1} {
			_, err := f.limiter(rule).Charge(f.Context(), "k", units)
			equal(f, "invalid", errors.Is(err, stockade.ErrInvalid), true)
		}
	})
}

func TestFunctionsChargeAndBan(t *testing.T) {
	withFunctions(t, func(f *fixture) {
		const rule = " fixed-window,ban=7200000 10 3600000 0"
		key, receipt := f.redisKey("limit", "r", "k"), f.redisKey("limit-id", "r:a", "k")
		f.wantReply(f.fcall("charge", "4"+rule, key, receipt), "ok 6 0")
		f.wantReply(f.fcall("charge", "4"+rule, key, receipt), "ok 6 0")
		f.wantReply(f.fcall("charge", "40"+rule, key), "ok 0 0")
		f.wantReply(f.fcall("take", "1"+rule, key), "banned 0 7200000 7200000 1")
		l := f.limiter(limit.Rule{Name: "r", Algorithm: limit.FixedWindow, Limit: 10, Window: time.Hour, Ban: 2 * time.Hour})
		equal(f, "banned in Go", must(l.Peek(f.Context(), "k", 1)).Banned, true)
		f.wantReply(f.fcall("take", "1 fixed-window,ban=1h 10 3600000 0", key), "invalid the ban")
	})
}
