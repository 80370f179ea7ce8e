package stockadetest_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/script"
	"github.com/stockade-go/stockade/stockadetest"
)

// Clocks far from the machine's show whatever still reads that.
var starts = map[string]time.Time{"past": time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC), "future": time.Date(2090, 1, 1, 0, 0, 0, 0, time.UTC)}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func atEachStart(t *testing.T, test func(*testing.T, stockadetest.Config)) {
	t.Parallel()
	for name, now := range starts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, stockadetest.Config{Now: now})
		})
	}
}

func TestASaleFollowsTheClock(t *testing.T) {
	atEachStart(t, func(t *testing.T, config stockadetest.Config) {
		const buyers = 600 // more than one read expires
		var expired atomic.Int64
		config.Ledger.OnCommit = func(_ context.Context, _ *sql.Tx, events []sale.Event) error {
			for _, event := range events {
				if event.Kind == sale.EventExpired {
					expired.Add(1)
				}
			}
			return nil
		}
		s, ctx := stockadetest.New(t, config), t.Context()
		for durability, heard := range map[sale.Durability]int64{sale.Committed: buyers, sale.WriteBehind: buyers, sale.RedisOnly: 0} {
			name, opens := string(durability), s.Now().Add(time.Hour)
			must(s.Sales.Apply(ctx, sale.Spec{
				Name: name, Durability: durability, Hold: time.Minute, StartsAt: opens, EndsAt: opens.Add(48 * time.Hour), Items: []sale.ItemSpec{{SKU: "a", Stock: buyers + 1}},
			}))
			order := func(buyer any) (sale.Order, error) {
				return s.Sales.Order(ctx, name, sale.Request{Buyer: fmt.Sprint(buyer), ID: "1", Lines: []sale.Line{{SKU: "a", Quantity: 1}}})
			}
			is(t, errOf(order("early")), sale.ErrNotStarted)
			s.Advance(time.Hour)
			equal(t, must(order("payer")).CreatedAt, opens)
			must(s.Sales.Confirm(ctx, name, "payer", "1"))
			var crowd errgroup.Group
			for buyer := range buyers {
				crowd.Go(func() error { return errOf(order(buyer)) })
			}
			is(t, crowd.Wait(), nil)

			s.Advance(time.Minute - time.Millisecond)
			is(t, errOf(order("late")), sale.ErrSoldOut)
			s.Advance(time.Millisecond)
			equal(t, expired.Swap(0), heard)
			equal(t, must(s.Sales.Item(ctx, name, "a")).Available, buyers)

			s.Advance(48 * time.Hour)
			is(t, errOf(order("late")), sale.ErrEnded)
			equal(t, must(order("payer")).State, sale.Sold)
			equal(t, len(must(s.Sales.Audit(ctx, name, sale.AuditOptions{})).Mismatches), 0)
		}
	})
}

func TestAFailingHookDoesNotHoldUpTheClock(t *testing.T) {
	t.Parallel()
	fail := func(context.Context, *sql.Tx, []sale.Event) error { return errors.New("no such table") }
	s := stockadetest.New(t, stockadetest.Config{Ledger: ledger.Config{OnCommit: fail}})
	must(s.Sales.Apply(t.Context(), sale.Spec{Name: "s", Items: []sale.ItemSpec{{SKU: "a", Stock: 1}}}))
	s.Advance(0)
	equal(t, must(s.Sales.Health(t.Context(), "s")).Hooks[0].Failure, "no such table")
}

func TestLeasesFollowTheClock(t *testing.T) {
	atEachStart(t, func(t *testing.T, config stockadetest.Config) {
		s, ctx := stockadetest.New(t, config), t.Context()
		// With these, no timer of its own would fire before the test ends.
		locks := must(lock.New(s.Client, lock.Config{Lease: time.Hour, WaiterTimeout: time.Hour}))
		held := must(locks.Acquire(ctx, "held"))
		must(locks.Grant(ctx, "granted"))
		waited := make(chan error)
		go func() { waited <- errOf(locks.Grant(ctx, "granted")) }()
		for len(must(locks.Show(ctx, "granted")).Waiters) == 0 {
			time.Sleep(time.Millisecond)
		}

		s.Advance(59 * time.Minute)
		is(t, errOf(locks.Try(ctx, "granted")), lock.ErrBusy)
		s.Advance(2 * time.Minute)
		is(t, <-waited, nil)
		is(t, held.Err(), nil) // It was renewed at the first step.
		s.Advance(time.Hour + time.Millisecond)
		is(t, held.Release(ctx), lock.ErrLost)
	})
}

func TestLimitsAndCountersFollowTheClock(t *testing.T) {
	atEachStart(t, func(t *testing.T, config stockadetest.Config) {
		s, ctx := stockadetest.New(t, config), t.Context()
		rules := []limit.Rule{{Name: "month", Limit: 2, Calendar: limit.Month}}
		for _, algorithm := range []limit.Algorithm{limit.TokenBucket, limit.FixedWindow, limit.SlidingWindow, limit.SlidingLog} {
			rules = append(rules, limit.Rule{Name: string(algorithm), Limit: 2, Window: time.Hour, Algorithm: algorithm})
		}
		for _, rule := range rules {
			limiter := must(limit.New(s.Client, limit.Config{Rules: []limit.Rule{rule}}))
			equal(t, must(limiter.Take(ctx, "k", 2)).Allowed, true)
			refused := must(limiter.Take(ctx, "k", 1))
			s.Advance(refused.RetryAfter - time.Second)
			equal(t, must(limiter.Take(ctx, "k", 1)).Allowed, false)
			s.Advance(time.Second)
			equal(t, must(limiter.Take(ctx, "k", 1)).Allowed, true)
		}
		counter := must(limit.NewCounter(s.Client, limit.CounterConfig{Name: "c", TTL: time.Hour}))
		must(counter.Add(ctx, "k", 3))
		s.Advance(time.Hour + time.Millisecond)
		equal(t, must(counter.Get(ctx, "k")).Value, 0)
	})
}

func TestScriptsRollBackAndFollowTheClock(t *testing.T) {
	atEachStart(t, func(t *testing.T, config stockadetest.Config) {
		config.Scripts = fstest.MapFS{"stamp.lua": {Data: []byte(`
redis.call('SET', KEYS[1], redis.call('TIME')[1], 'EX', 60)
assert(ARGV[1] == 'fine', 'not fine')
return 1`)}}
		s, ctx := stockadetest.New(t, config), t.Context()
		stamp, began := must(s.Scripts.Script("stamp")), s.Now()
		must(stamp.Run(ctx, []string{"k"}, "fine"))
		s.Advance(59 * time.Second)
		_, err := stamp.Run(ctx, []string{"k"}, "faulty")
		equal(t, stockade.Code(err), "script_failed")
		equal(t, must(s.Redis.Get(ctx, "k").Int64()), began.Unix())
		s.Advance(2 * time.Second)
		equal(t, must(s.Redis.Exists(ctx, "k").Result()), 0)
	})
}

func TestAFailedScriptLeavesEveryKindOfKeyAsItWas(t *testing.T) {
	t.Parallel()
	s, ctx := stockadetest.New(t, stockadetest.Config{}), t.Context()
	keys := []string{"string", "hash", "set", "zset", "list", "stream", "new"}
	for _, command := range [][]any{
		{"SET", "string", 5, "EX", 60}, {"HSET", "hash", "a", 1}, {"SADD", "set", "a"}, {"ZADD", "zset", 1, "a"}, {"RPUSH", "list", "a", "b"}, {"XADD", "stream", "1-1", "a", 1},
	} {
		is(t, s.Redis.Do(ctx, command...).Err(), nil)
	}
	contents := func() string {
		r := s.Redis
		return fmt.Sprint(r.Get(ctx, "string"), r.TTL(ctx, "string"), r.HGetAll(ctx, "hash"), r.TTL(ctx, "hash"), r.SMembers(ctx, "set"),
			r.ZRangeWithScores(ctx, "zset", 0, -1), r.LRange(ctx, "list", 0, -1), r.XRange(ctx, "stream", "-", "+"), r.Exists(ctx, "new"))
	}
	before := contents()
	for i, write := range []string{
		"'DECRBY', KEYS[1], 2", "'APPEND', KEYS[1], 'x'", "'HINCRBY', KEYS[2], 'a', 1", "'HSET', KEYS[2], 'b', 1", "'EXPIRE', KEYS[2], 9",
		"'SADD', KEYS[3], 'b'", "'SREM', KEYS[3], 'a'", "'ZADD', KEYS[4], 2, 'a'", "'ZREMRANGEBYSCORE', KEYS[4], 0, 9", "'LPOP', KEYS[5]", "'RPUSH', KEYS[5], 'c'",
		"'XADD', KEYS[6], '*', 'b', 2", "'INCR', KEYS[7]", "'DEL', KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]",
	} {
		_, err := must(s.Scripts.Add(fmt.Sprintf("%d.lua", i), []byte("redis.call("+write+")\nerror('planted')"))).Run(ctx, keys)
		failed, ok := errors.AsType[*script.Error](err)
		if after := contents(); !ok || !failed.RolledBack || failed.Line != 2 || failed.Message != "planted" || after != before {
			t.Errorf("%s: %v\nbefore: %s\nafter:  %s", write, err, before, after)
		}
	}
}

func TestMistakesAreRefusedAndNothingIsLeft(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	is(t, errOf(stockadetest.Start(stockadetest.Config{Now: time.Unix(-1, 0)})), stockade.ErrInvalid)
	is(t, errOf(stockadetest.Start(stockadetest.Config{Client: stockade.Config{Prefix: "{"}})), stockade.ErrInvalid)
	s := stockadetest.New(t, stockadetest.Config{})
	is(t, s.Close(), nil)
	equal(t, len(must(os.ReadDir(os.TempDir()))), 0)
	defer func() { equal(t, recover() != nil, true) }()
	s.Advance(-time.Second)
}
