package engine_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

// busyCounter has made calls on the key "a" until they went by FCALL.
func busyCounter(t *testing.T) (c counter, admin *redis.Client, calls int) {
	t.Helper()
	server := redistest.Start(t)
	admin = server.Client()
	if redis.HasErrorPrefix(admin.Do(ctx, "function", "list").Err(), "unknown command") {
		t.Skip("Functions need Redis 7")
	}
	is(t, admin.Do(ctx, "acl", "setuser", "shop", "on", ">secret", "~*", "+@all").Err(), nil)
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr, Username: "shop", Password: "secret"})
	t.Cleanup(func() { _ = rdb.Close() })
	c = newCounter(t, rdb, engine.Config{})
	const probesAndSome = 5
	for ; commandCalls(admin, "fcall") < probesAndSome; calls++ {
		if is(t, c.add(ctx, "a"), nil); calls > 100_000 {
			t.Fatal("the script never became a Function")
		}
	}
	return c, admin, calls
}

func commandCalls(rdb *redis.Client, command string) int {
	stats := rdb.InfoMap(ctx, "commandstats").Item("Commandstats", "cmdstat_"+command)
	first, _, _ := strings.Cut(strings.TrimPrefix(stats, "calls="), ",")
	calls, _ := strconv.Atoi(first)
	return calls
}

func TestCallsRunOnceWhenTheirFunctionIsTakenAway(t *testing.T) {
	t.Parallel()
	for name, command := range map[string][]any{
		"flushed": {"function", "flush"},
		"denied":  {"acl", "setuser", "shop", "-fcall"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, admin, calls := busyCounter(t)
			is(t, admin.Do(ctx, command...).Err(), nil)
			for range 100 {
				is(t, c.add(ctx, "a"), nil)
			}
			wantCount(t, admin, "a", strconv.Itoa(calls+100))
		})
	}
}

func TestFunctionFailsAsItsScriptWould(t *testing.T) {
	t.Parallel()
	c, admin, calls := busyCounter(t)
	is(t, admin.HSet(ctx, "hash", "field", 1).Err(), nil)
	err := c.add(ctx, "hash")
	if is(t, err, engine.ErrWrongType); !strings.Contains(err.Error(), "test/lua/count.lua:") {
		t.Errorf("the error names no file: %v", err)
	}
	is(t, admin.ConfigSet(ctx, "maxmemory", "1").Err(), nil)
	is(t, c.add(ctx, "a"), engine.ErrOutOfMemory)
	wantCount(t, admin, "a", strconv.Itoa(calls))
}

func TestFewCallsInstallNothing(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t).Client()
	c := newCounter(t, rdb, engine.Config{})
	for range 10 {
		is(t, c.add(ctx, "a"), nil)
	}
	is(t, c.Close(ctx), nil)
	if calls := commandCalls(rdb, "fcall") + commandCalls(rdb, "function|load"); calls > 0 {
		t.Fatalf("there were %d commands for Functions", calls)
	}
}

func TestBusyScriptWorksWhereFunctionsAreDenied(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t).Client()
	is(t, rdb.Do(ctx, "acl", "setuser", "default", "-@scripting", "+eval", "+evalsha").Err(), nil)
	c := newCounter(t, rdb, engine.Config{})
	for range 200 {
		is(t, c.add(ctx, "a"), nil)
	}
	wantCount(t, rdb, "a", "200")
}
