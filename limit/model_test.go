package limit_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stockade-go/stockade/limit"
)

// model keeps every take that passed, and works out the rest from the
// algorithm's definition in exact fractions. Times are in microseconds.
type model struct {
	rule  limit.Rule
	takes []modelTake
}

type modelTake struct{ at, cost int64 }

func times(a, b, over int64) *big.Rat { return new(big.Rat).Mul(big.NewRat(a, over), big.NewRat(b, 1)) }

func (m *model) used(now int64) *big.Rat {
	window := m.rule.Window.Microseconds()
	var begins, current, previous, grain, earlierGrain int64
	level := new(big.Rat)
	for _, take := range append(slices.Clip(m.takes), modelTake{at: now}) {
		switch m.rule.Algorithm {
		case limit.TokenBucket:
			if level.Sub(level, times(take.at-begins, m.rule.Limit, window)).Sign() < 0 {
				level.SetInt64(0)
			}
			begins = take.at
			level.Add(level, big.NewRat(take.cost, 1))
			continue
		case limit.FixedWindow:
			if take.at >= begins+window {
				begins, current = take.at, 0
			}
		case limit.SlidingWindow:
			if take.at >= begins+2*window {
				begins, current, previous = take.at, 0, 0
			} else if take.at >= begins+window {
				begins, current, previous = begins+window, 0, current
				earlierGrain = grain
			}
			if current+stillCounted(previous, earlierGrain, begins+window-take.at, window) == 0 {
				begins, previous = take.at, 0
			}
			if current == 0 || take.cost < grain {
				grain = take.cost
			}
		case limit.SlidingLog:
			if take.at <= now-window {
				continue
			}
		}
		current += take.cost
	}
	return level.Add(level, big.NewRat(current+stillCounted(previous, earlierGrain, begins+window-now, window), 1))
}

// stillCounted spreads the previous window's units evenly in takes of a size, the first at its
// start, and returns those that are within its last overlap.
func stillCounted(previous, size, overlap, window int64) int64 {
	if previous == 0 {
		return 0
	}
	takes := times(previous, overlap, window)
	takes.Quo(takes, big.NewRat(size, 1))
	whole := new(big.Int).Div(takes.Num(), takes.Denom()).Int64()
	if takes.IsInt() {
		whole--
	}
	return whole * size
}

func (m *model) remaining(now int64) int64 {
	free := new(big.Rat).Sub(big.NewRat(m.rule.Capacity(), 1), m.used(now))
	return max(new(big.Int).Div(free.Num(), free.Denom()).Int64(), 0)
}

// isFirstFit reports whether cost fits after wait, and not a microsecond sooner.
func (m *model) isFirstFit(now int64, wait time.Duration, cost int64) bool {
	at := now + wait.Microseconds()
	return m.remaining(at) >= cost && (wait == 0 || m.remaining(at-1) < cost)
}

func randomRule(random *rand.Rand, name string, algorithm limit.Algorithm) limit.Rule {
	// Real expiry must not overtake the test's clock, so no take may be forgotten within minutes.
	windows := []time.Duration{time.Hour + time.Millisecond, 24 * time.Hour, limit.MaxWindow}
	limits := []int64{1, 3, 7, 1000, 999_999_937, limit.MaxLimit}
	rule := limit.Rule{Name: name, Algorithm: algorithm, Window: windows[random.IntN(3)], Limit: limits[random.IntN(len(limits))]}
	if algorithm == limit.TokenBucket && random.IntN(2) == 0 {
		rule.Burst = min(1+random.Int64N(3*rule.Limit), limit.MaxLimit)
	}
	return rule
}

func TestAlgorithmsFollowTheirModels(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, base limit.Rule) {
		for seed := range uint64(12) {
			random := rand.New(rand.NewPCG(seed, uint64(len(f.Name()))))
			models := []*model{{rule: randomRule(random, "a", base.Algorithm)}}
			rules := []limit.Rule{models[0].rule}
			if seed%2 == 1 {
				second := models[0].rule
				second.Name, second.Key, second.Burst = "b", fmt.Sprint("other", seed), 0
				second.Algorithm = algorithms[random.IntN(len(algorithms))]
				models, rules = append(models, &model{rule: second}), append(rules, second)
			}
			f.setTime("2026-01-15T10:00:00Z")
			followTimeline(f, random, f.limiter(rules...), fmt.Sprint("key", seed), models)
		}
	})
}

func followTimeline(f *fixture, random *rand.Rand, l *limit.Limiter, key string, models []*model) {
	rule := models[0].rule
	var last limit.Decision
	for step := range 40 {
		pauses := []time.Duration{
			0, 0, time.Microsecond, last.RetryAfter, max(last.RetryAfter-time.Microsecond, 0), min(last.ResetAfter, rule.Window),
			time.Duration(random.Int64N(int64(rule.Window / 10))), time.Duration(random.Int64N(int64(2 * rule.Window))),
		}
		f.advance(pauses[random.IntN(len(pauses))])
		now, cost := f.nowUS.Load(), 1+rule.Capacity()/20+random.Int64N(rule.Capacity()/2+1)
		fits := !slices.ContainsFunc(models, func(m *model) bool { return m.remaining(now) < cost })
		last = f.take(l, key, cost)
		for i, m := range models {
			if fits {
				m.takes = append(m.takes, modelTake{now, cost})
			}
			status, never := last.Rules[i], cost > m.rule.Capacity()
			if last.Allowed != fits || status.Remaining != m.remaining(now) || status.Never != never ||
				!m.isFirstFit(now, status.ResetAfter, m.rule.Capacity()) ||
				!fits && !never && !m.isFirstFit(now, status.RetryAfter, cost) {
				f.Fatalf("%s, step %d, %+v, cost %d: got %+v; the model allows: %t, with %d left", key, step, m.rule, cost, last, fits, m.remaining(now))
			}
		}
		// A key that was given a short TTL expires by the server's clock, so the model must forget it too.
		for _, status := range last.Rules {
			if fits && status.ResetAfter < time.Minute {
				f.advance(status.ResetAfter)
			}
		}
	}
}

func TestShortWindows(t *testing.T) {
	eachAlgorithm(t, func(f *fixture, rule limit.Rule) {
		for _, rule.Window = range []time.Duration{time.Millisecond, 500 * time.Millisecond} {
			l, key := f.limiter(rule), rule.Window.String()
			for range 3 {
				decision := f.take(l, key, 10)
				equal(f, "allowed", decision.Allowed, true)
				equal(f, "resets within two windows", decision.ResetAfter >= rule.Window && decision.ResetAfter <= 2*rule.Window, true)
				f.advance(decision.ResetAfter)
			}
		}
	})
}
