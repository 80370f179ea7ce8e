package limit_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/limit"
)

func (f *fixture) counter(config limit.CounterConfig) *limit.Counter {
	return must(limit.NewCounter(f.client, config))
}

func TestACounterIsExactOverInt64(t *testing.T) {
	everywhere(t, func(f *fixture) {
		counter, random := f.counter(limit.CounterConfig{Name: "c"}), rand.New(rand.NewPCG(1, 2))
		var want int64
		for range 300 {
			deltas := []int64{0, 1, -1, 1e9, -1e9, 1<<53 + 1, math.MaxInt64, math.MinInt64, math.MaxInt64 - want, math.MinInt64 - want, -want, int64(random.Uint64())}
			delta := deltas[random.IntN(len(deltas))]
			fits := new(big.Int).Add(big.NewInt(want), big.NewInt(delta)).IsInt64()
			count, err := counter.Add(f.Context(), "k", delta)
			if fits {
				want += delta
			}
			if count.Value != want || fits != (err == nil) || !fits && !errors.Is(err, limit.ErrOutOfBounds) {
				f.Fatalf("adding %d gave %d, %v; want %d", delta, count.Value, err, want)
			}
		}
	})
}

func TestACounterKeepsItsBounds(t *testing.T) {
	everywhere(t, func(f *fixture) {
		counter := f.counter(limit.CounterConfig{Name: "seats", Min: new(int64(0)), Max: new(int64(100))})
		for _, delta := range []int64{3, -3} {
			passed := race(f, 300, func(int) (limit.Decision, error) {
				_, err := counter.Add(f.Context(), "k", delta)
				if errors.Is(err, limit.ErrOutOfBounds) {
					return limit.Decision{}, nil
				}
				return limit.Decision{Allowed: true}, err
			})
			equal(f, fmt.Sprint("adds of ", delta), passed, 33)
		}
		must(counter.Add(f.Context(), "k", 100))
		lowered := f.counter(limit.CounterConfig{Name: "seats", Max: new(int64(10))})
		equal(f, "a move towards a lowered bound", must(lowered.Add(f.Context(), "k", -1)).Value, 99)
	})
}

func TestACountersTTLIsNeverExtended(t *testing.T) {
	everywhere(t, func(f *fixture) {
		counter, key := f.counter(limit.CounterConfig{Name: "c", TTL: time.Hour, Max: new(int64(2))}), f.redisKey("counter", "c", "k")
		equal(f, "first", must(counter.AddOnce(f.Context(), "k", "a", 1)), limit.Count{Value: 1, ExpiresAfter: time.Hour})
		f.advance(59 * time.Minute)
		equal(f, "second", must(counter.Add(f.Context(), "k", 1)), limit.Count{Value: 2, ExpiresAfter: time.Minute})

		equal(f, "had a TTL", must(f.rdb.Persist(f.Context(), key).Result()), true)
		f.advance(time.Minute)
		equal(f, "after its end", must(counter.AddOnce(f.Context(), "k", "b", 1)), limit.Count{Value: 1, ExpiresAfter: time.Hour})
		equal(f, "an id of the old value", must(counter.AddOnce(f.Context(), "k", "a", 1)).Value, 2)
		equal(f, "has a TTL again", must(f.rdb.PTTL(f.Context(), key).Result()) > 0, true)

		equal(f, "what reset found", must(counter.Reset(f.Context(), "k")).Value, 2)
		equal(f, "after reset", must(counter.Get(f.Context(), "k")), limit.Count{})
		equal(f, "keys", must(f.rdb.Exists(f.Context(), key).Result()), 0)
	})
}

func TestAnAddWithAnIDCountsOnce(t *testing.T) {
	everywhere(t, func(f *fixture) {
		counter := f.counter(limit.CounterConfig{Name: "c", RememberIDs: time.Minute})
		addAll := func(round string) int64 {
			return race(f, 400, func(i int) (limit.Decision, error) {
				count, err := counter.AddOnce(f.Context(), "k", fmt.Sprint(round, i/2), 5)
				return limit.Decision{Allowed: !count.Replayed}, err
			})
		}
		equal(f, "adds", addAll("a"), 200)
		equal(f, "value", must(counter.Get(f.Context(), "k")).Value, 1000)
		_, err := counter.AddOnce(f.Context(), "k", "a0", 6)
		equal(f, "another delta conflicts", errors.Is(err, limit.ErrIDConflict), true)

		for _, round := range []string{"b", "c", "d", "e"} {
			f.advance(time.Minute)
			addAll(round)
		}
		equal(f, "old ids are swept", must(f.rdb.HLen(f.Context(), f.redisKey("counter", "c", "k")).Result()) < 500, true)
	})
}

func TestACounterRefusesBadInput(t *testing.T) {
	everywhere(t, func(f *fixture) {
		for _, config := range []limit.CounterConfig{
			{}, {Name: "c", TTL: -time.Second}, {Name: "c", RememberIDs: time.Second}, {Name: "c", Min: new(int64(2)), Max: new(int64(1))},
		} {
			_, err := limit.NewCounter(f.client, config)
			equal(f, fmt.Sprintf("%+v is invalid", config), errors.Is(err, stockade.ErrInvalid), true)
		}
		f.ok(f.rdb.Set(f.Context(), f.redisKey("counter", "c", "k"), "5", 0).Err())
		_, err := f.counter(limit.CounterConfig{Name: "c"}).Add(f.Context(), "k", 1)
		equal(f, "a foreign value is reported", errors.Is(err, stockade.ErrWrongType), true)
	})
}
