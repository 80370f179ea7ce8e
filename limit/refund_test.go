package limit_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stockade-go/stockade/limit"
)

func TestATakeWithAnIDChargesOnce(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		l := f.limiter(rule)
		equal(f, "passed", race(f, 50, func(int) (limit.Decision, error) { return l.Take(f.Context(), "k", 6, limit.ID("a")) }), 50)
		again := f.take(l, "k", 6, limit.ID("a"))
		equal(f, "replayed", again.Replayed, true)
		equal(f, "remaining", again.Remaining, 4)
		_, err := l.Take(f.Context(), "k", 1, limit.ID("a"))
		equal(f, "another cost conflicts", errors.Is(err, limit.ErrIDConflict), true)

		equal(f, "another id allowed", f.take(l, "k", 6, limit.ID("b")).Allowed, false)
		equal(f, "refund of a refusal", f.refund(l, "k", "b", limit.All).Units, 0)
	})
}

func TestARefundGivesBackOnlyWhatWasTakenOnce(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		rule.Window = 24 * time.Hour // keys expire by the real clock, which must not overtake a slow run
		global := rule
		global.Name, global.Key, global.Limit = "global", "all", 20
		l, elsewhere := f.limiter(rule, global), f.anotherProcess().limiter(rule, global)
		for i, cost := range []int64{2, 3, 4} {
			f.take(l, "k", cost, limit.ID(fmt.Sprint(i)))
			f.advance(time.Millisecond)
		}
		_, err := elsewhere.Refund(f.Context(), "k", "1", 4)
		equal(f, "too much is refused", errors.Is(err, limit.ErrOverRefund), true)

		firsts := race(f, 20, func(int) (limit.Decision, error) {
			refund, err := elsewhere.Refund(f.Context(), "k", "1", limit.All)
			equal(f, "units", refund.Units, 3)
			return limit.Decision{Allowed: !refund.Replayed}, err
		})
		equal(f, "refunds that were not replays", firsts, 1)
		equal(f, "a part", f.refund(elsewhere, "k", "2", 1).Units, 1)
		equal(f, "the rest of it", f.refund(elsewhere, "k", "2", 3).Replayed, true)
		equal(f, "an unknown id", f.refund(elsewhere, "k", "never", 5).Units, 0)
		equal(f, "the user's remaining", f.remaining(f.limiter(rule), "k"), 5)
		equal(f, "everyone's remaining", f.remaining(f.limiter(global), ""), 15)

		equal(f, "a refunded id is charged anew", f.take(l, "k", 3, limit.ID("1")).Remaining, 2)
	})
}

func TestARefundNeverFreesTheTakesOfOthers(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		rule.Window, rule.Limit = 2*time.Second, 1000 // receipts outlive this window
		l := f.limiter(rule)
		for key, forget := range map[string]func(){
			"reset":   func() { f.ok(l.Reset(f.Context(), "reset")) },
			"expired": func() { f.advance(2 * rule.Window) },
		} {
			f.take(l, key, 5, limit.ID("old"))
			forget()
			f.take(l, key, 1000, limit.ID("new"))
			equal(f, key, f.refund(l, key, "old", limit.All).Units, 0)
		}
	})
}

func TestARefundLeavesOutWhatHasComeBack(t *testing.T) {
	everywhere(t, func(f *fixture) {
		bucket := f.limiter(limit.Rule{Name: "bucket", Limit: 10, Window: 10 * time.Hour})
		f.take(bucket, "k", 5, limit.ID("a"))
		f.take(bucket, "k", 5)
		f.advance(3 * time.Hour)
		equal(f, "tokens not yet refilled", f.refund(bucket, "k", "a", limit.All).Units, 2)
		equal(f, "remaining", f.remaining(bucket, "k"), 5)

		sliding := f.limiter(limit.Rule{Name: "sliding", Algorithm: limit.SlidingWindow, Limit: 10, Window: time.Hour})
		f.take(sliding, "k", 8, limit.ID("a"))
		f.advance(90 * time.Minute)
		f.take(sliding, "k", 6)
		f.refund(sliding, "k", "a", limit.All)
		equal(f, "remaining after a refund to the window before", f.remaining(sliding, "k"), 4)
	})
}

func TestARefundUnderAChangedWindowLeavesNoNegativeCount(t *testing.T) {
	everywhere(t, func(f *fixture) {
		window := func(length time.Duration) *limit.Limiter {
			return f.limiter(limit.Rule{Name: "r", Algorithm: limit.SlidingWindow, Limit: 10, Window: length})
		}
		f.take(window(time.Hour), "k", 5, limit.ID("a"))
		f.advance(time.Hour)
		f.take(window(time.Hour), "k", 1)
		f.advance(30 * time.Minute)
		half := window(30 * time.Minute)
		f.take(half, "k", 2)
		longer := window(90 * time.Minute)
		f.refund(longer, "k", "a", limit.All)
		equal(f, "remaining", f.remaining(longer, "k"), 8)
	})
}

func TestARefundOfNothingGivesNothingBack(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		rule.Window = 24 * time.Hour
		l := f.limiter(rule)
		f.take(l, "k", 4, limit.ID("a"))
		equal(f, "units", f.refund(l, "k", "a", 0).Units, 0)
		equal(f, "remaining", f.remaining(l, "k"), 6)
	})
}
