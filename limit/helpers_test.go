package limit_test

import (
	"context"
	"crypto/sha1"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
)

func TestMain(m *testing.M) {
	logging.Disable()
	redistest.Main(m)
}

var algorithms = []limit.Algorithm{limit.TokenBucket, limit.FixedWindow, limit.SlidingWindow, limit.SlidingLog}

// fixture is a client whose scripts see a clock that only the test moves.
type fixture struct {
	*testing.T

	rdb    redis.UniversalClient
	prefix string
	client *stockade.Client
	nowUS  *atomic.Int64
}

func newClient(t *testing.T, rdb redis.UniversalClient, config stockade.Config) *stockade.Client {
	t.Helper()
	config.Logger = slog.New(slog.DiscardHandler)
	if config.Timeout == 0 {
		config.Timeout = time.Minute
	}
	client := must(stockade.New(rdb, config))
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	return client
}

func newFixture(t *testing.T, rdb redis.UniversalClient, prefix string) *fixture {
	t.Helper()
	f := &fixture{T: t, rdb: rdb, prefix: prefix, nowUS: new(atomic.Int64)}
	f.setTime("2026-01-15T10:00:00Z")
	return f.anotherProcess()
}

// anotherProcess returns a fixture with the same Redis and clock, and a client of its own.
func (f *fixture) anotherProcess() *fixture {
	other := *f
	other.client = newClient(f.T, f.rdb, stockade.Config{Prefix: f.prefix})
	(*engine.Engine)(other.client).SetTestClock(func() time.Time { return time.UnixMicro(f.nowUS.Load()) })
	return &other
}

func everywhere(t *testing.T, test func(f *fixture)) {
	t.Helper()
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) { test(newFixture(t, rdb, prefix)) })
}

// eachAlgorithm gives the test a rule of 10 a minute.
func eachAlgorithm(t *testing.T, test func(f *fixture, rule limit.Rule)) {
	t.Helper()
	everywhere(t, func(f *fixture) {
		for _, algorithm := range algorithms {
			f.Run(string(algorithm), func(t *testing.T) {
				rule := limit.Rule{Name: "r", Algorithm: algorithm, Limit: 10, Window: time.Minute}
				test(newFixture(t, f.rdb, redistest.Prefix()), rule)
			})
		}
	})
}

func (f *fixture) setTime(text string) {
	f.nowUS.Store(must(time.Parse(time.RFC3339Nano, text)).UnixMicro())
}

func (f *fixture) advance(d time.Duration) { f.nowUS.Add(d.Microseconds()) }

func (f *fixture) limiter(rules ...limit.Rule) *limit.Limiter {
	return must(limit.New(f.client, limit.Config{Rules: rules}))
}

func (f *fixture) take(l *limit.Limiter, key string, cost int64, options ...limit.Option) limit.Decision {
	f.Helper()
	decision, err := l.Take(f.Context(), key, cost, options...)
	f.ok(err)
	return decision
}

func (f *fixture) remaining(l *limit.Limiter, key string, options ...limit.Option) int64 {
	f.Helper()
	decision, err := l.Peek(f.Context(), key, 1, options...)
	f.ok(err)
	return decision.Remaining
}

func (f *fixture) refund(l *limit.Limiter, key, id string, units int64) limit.Refunded {
	f.Helper()
	refund, err := l.Refund(f.Context(), key, id, units)
	f.ok(err)
	return refund
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// redisKey builds a key by the documented rule.
func (f *fixture) redisKey(kind, middle, key string) string {
	return fmt.Sprintf("%s%s:{%d}:%s:%s", f.prefix, kind, sha1.Sum([]byte(key))[0]%32, middle, key)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// race makes calls at once, and counts those that pass.
func race(t testing.TB, calls int, call func(i int) (limit.Decision, error)) int64 {
	var passed atomic.Int64
	var group sync.WaitGroup
	for i := range calls {
		group.Go(func() {
			decision, err := call(i)
			if err != nil {
				t.Error(err)
			} else if decision.Allowed {
				passed.Add(1)
			}
		})
	}
	group.Wait()
	return passed.Load()
}
