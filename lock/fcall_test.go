package lock_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/lock"
)

type functions struct {
	t   *testing.T
	rdb *redis.Client
}

func loadFunctions(t *testing.T, args ...string) functions {
	t.Helper()
	t.Parallel()
	server := redistest.Start(t, args...)
	if !server.HasFunctions {
		t.Skip("Functions need Redis 7")
	}
	library, _ := lua.Library()
	rdb := server.Client()
	must(t, rdb.FunctionLoad(t.Context(), library.Source).Err())
	return functions{t, rdb}
}

func (f functions) call(function, name string, args ...any) []any {
	reply, err := f.rdb.FCall(f.t.Context(), "stockade_v1_lock_"+function, []string{keyOf("stockade:", name)}, append([]any{name}, args...)...).Slice()
	if err != nil {
		return []any{err.Error()}
	}
	return reply
}

func (f functions) want(code, function, name string, args ...any) []any {
	f.t.Helper()
	reply := f.call(function, name, args...)
	if reply[0] != code {
		f.t.Fatalf("%s %s %v: got %v, want %s", function, name, args, reply, code)
	}
	return reply
}

func TestFunctionsShareLocksWithGo(t *testing.T) {
	f := loadFunctions(t)
	locks := newLocker(t, f.rdb, "", pushOnly)

	fence := f.want("ok", "acquire", "订单", "php", 60_000)[1]
	if again, renewed := f.want("ok", "acquire", "订单", "php", 60_000), f.want("ok", "renew", "订单", "php"); again[1] != fence || renewed[1] != fence {
		t.Errorf("the fence %v became %v and %v", fence, again, renewed)
	}
	if holder := show(t, locks, "订单").Holders[0]; holder.Owner != "php" || holder.Fence != fence {
		t.Errorf("Go sees %+v", holder)
	}
	f.want("lock_busy", "acquire", "订单", "java", 60_000, "read", 60_000)
	waiter := enqueue(t, locks, "订单")
	f.want("lock_not_held", "renew", "订单", "java")
	f.want("ok", "release", "订单", "php")
	f.want("lock_not_held", "release", "订单", "php")

	f.want("ok", "acquire", "订单", "java", 60_000, "read", 60_000) // it kept its place
	f.want("lock_upgrade", "acquire", "订单", "java", 60_000)
	must(t, locks.Release(t.Context(), "java", "订单"))
	granted(t, waiter)

	try(t, locks, "pool", lock.Permits(2))
	f.want("ok", "acquire", "pool", "one", 60_000, 2)
	f.want("lock_busy", "acquire", "pool", "two", 60_000, 2)
}

func TestFunctionsTakeWeightsLeastTimesAndNamedHolds(t *testing.T) {
	f := loadFunctions(t)
	f.want("ok", "acquire", "pool", "one", 60_000, 3, 0, "min_hold_ms", 60_000, "weight", 2)
	f.want("ok", "release", "pool", "one")
	f.want("lock_busy", "acquire", "pool", "two", 60_000, 3, 0, "weight", 2)
	f.want("ok", "acquire", "pool", "two", 60_000, 3)

	f.want("ok", "acquire", "doc", "me", 60_000)
	for range 2 {
		f.want("ok", "acquire", "doc", "me", 60_000, "read", 0, "hold_id", "inner")
	}
	f.want("ok", "release", "doc", "me")
	f.want("lock_busy", "acquire", "doc", "you", 60_000)
	f.want("ok", "acquire", "doc", "you", 60_000, "read")
	f.want("ok", "release", "doc", "me", "inner")
	f.want("lock_not_held", "renew", "doc", "me")
}

func TestGoAndFunctionCallersRace(t *testing.T) {
	f := loadFunctions(t)
	locks := newLocker(t, f.rdb, "", steady)
	var inside, lastFence atomic.Int64
	visit := func(_ context.Context, fence int64) error {
		defer inside.Add(-1)
		if last := lastFence.Swap(fence); inside.Add(1) > 1 || last >= fence {
			t.Errorf("%d entered after %d, with %d inside", fence, last, inside.Load())
		}
		time.Sleep(100 * time.Microsecond)
		return nil
	}
	var group sync.WaitGroup
	for i := range 3 {
		group.Go(func() {
			for range 40 {
				if err := locks.Do(t.Context(), "x", visit); err != nil {
					t.Error(err)
				}
			}
		})
		group.Go(func() {
			for turn := 0; turn < 40; {
				owner := fmt.Sprint(i, "-", turn)
				switch reply := f.call("acquire", "x", owner, 60_000, "write", 60_000); reply[0] {
				case "lock_busy":
					time.Sleep(time.Millisecond)
				case "ok":
					_ = visit(t.Context(), reply[1].(int64))
					if reply := f.call("release", "x", owner); reply[0] != "ok" {
						t.Error(reply)
					}
					turn++
				default:
					t.Error(reply)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestFunctionsRefuseBadInput(t *testing.T) {
	f := loadFunctions(t)
	for _, c := range []struct {
		function, name string
		args           []any
		says           string
	}{
		{"acquire", "", []any{"me", 1000}, "name is empty"},
		{"acquire", "a\tb", []any{"me", 1000}, "control character"},
		{"acquire", "x", nil, "owner is empty"},
		{"acquire", "x", []any{"me"}, "lease_ms"},
		{"acquire", "x", []any{"me", "1e3"}, "lease_ms"},
		{"acquire", "x", []any{"me", 30}, "from 100 to 2592000000"},
		{"acquire", "x", []any{"me", 1000, "shared"}, "mode"},
		{"acquire", "x", []any{"me", 1000, 0}, "mode"},
		{"acquire", "x", []any{"me", 1000, "read", -1}, "queue_ms"},
		{"acquire", "x", []any{"me", 1000, "read", 0, "more"}, "at most 5"},
		{"acquire", "x", []any{"me", 1000, 2, 0, "weight", 3}, "from 1 to 2"},
		{"acquire", "x", []any{"me", 1000, 2, 0, "weight", 1, "weight", 2}, "each once"},
		{"acquire", "x", []any{"me", 1000, "write", 0, "min_hold_ms", 5}, "min_hold_ms"},
		{"acquire", "x", []any{"me", 1000, "write", 0, "hold_id", ""}, "hold_id is empty"},
		{"release", "x", []any{"me", "a\tb"}, "control character"},
		{"renew", "x", []any{"me", "nan"}, "lease_ms"},
		{"release", "x", []any{"me\t-"}, "control character"},
	} {
		if reply := f.want("invalid", c.function, c.name, c.args...); !strings.Contains(fmt.Sprint(reply), c.says) {
			t.Errorf("%v does not say %q", reply, c.says)
		}
	}
	reply := f.rdb.FCall(t.Context(), "stockade_v1_lock_acquire", []string{"stockade:lock:{x}"}, "x", "me", 1000).Val()
	if !strings.Contains(fmt.Sprint(reply), keyOf("", "x")) {
		t.Errorf("%v does not name the right key", reply)
	}
	if keys := f.rdb.DBSize(t.Context()).Val(); keys != 0 {
		t.Errorf("%d keys were written", keys)
	}
}

func TestFunctionsRefuseAServerThatCouldEvict(t *testing.T) {
	f := loadFunctions(t, "--maxmemory", "50mb", "--maxmemory-policy", "allkeys-lru")
	if reply := f.want("unavailable", "acquire", "x", "me", 1000); !strings.Contains(fmt.Sprint(reply), "allkeys-lru") {
		t.Errorf("%v does not name the policy", reply)
	}
}

func TestFunctionsKeepAHeldLockOnAFullRedis(t *testing.T) {
	f := loadFunctions(t)
	f.want("ok", "acquire", "x", "me", 60_000)
	f.want("lock_busy", "acquire", "x", "next", 60_000, "write", 60_000)
	must(t, f.rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())
	if reply := fmt.Sprint(f.call("acquire", "y", "me", 60_000)); !strings.Contains(reply, "OOM") {
		t.Errorf("a new lock got %s", reply)
	}
	f.want("ok", "renew", "x", "me")
	f.want("ok", "release", "x", "me")
	f.want("ok", "renew", "x", "next")
}
