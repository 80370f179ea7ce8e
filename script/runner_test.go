package script_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/script"
)

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func TestFilesAreFoundByPath(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	client := newClient(t, rdb)
	runner, err := script.New(client, script.Config{Files: fstest.MapFS{
		"lua/one.lua":     {Data: []byte("return 1")},
		"lua/._one.lua":   {Data: []byte("\x00")},
		"..data/copy.lua": {Data: []byte("\x00")},
		"README.md":       {Data: []byte("\x00")},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"lua/one", "lua/one.lua"} {
		s, err := runner.Script(name)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := script.As[int](s.Run(t.Context(), nil)); got != 1 || err != nil {
			t.Error(got, err)
		}
	}
	if _, err := runner.Script("one"); !errors.Is(err, stockade.ErrNotFound) || !strings.Contains(err.Error(), "lua/one.lua") {
		t.Error(err)
	}
	for want, files := range map[string]fstest.MapFS{
		"no .lua file":       {},
		"a.lua:2: ":          {"a.lua": {Data: []byte("\n-- @arg n intger")}},
		"Functions library":  {"a.lua": {Data: []byte("#!lua name=mine\n")}},
		"larger than 1 MiB":  {"a.lua": {Data: make([]byte, 2<<20)}},
		"a.lua:1: the file ": {"a.lua": {Data: []byte("\x1bLua\x00")}},
	} {
		if _, err := script.New(client, script.Config{Files: files}); !errors.Is(err, stockade.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestConcurrentCallsEachRunOnce(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		s := compile(t, rdb, `-- @refusal 0 nope
			redis.call('INCR', KEYS[1])
			if ARGV[1] % 3 == 0 then error('no') end
			return ARGV[1] % 3 == 1 and ARGV[1] or 0`)
		var callers sync.WaitGroup
		for i := range 300 {
			callers.Go(func() {
				got, err := script.As[int](s.Run(t.Context(), []string{fmt.Sprint(prefix, i%10)}, i))
				if want := []string{"script_failed", "", "nope"}[i%3]; stockade.Code(err) != want || err == nil && got != i {
					t.Errorf("call %d gave %d, %v", i, got, err)
				}
			})
		}
		callers.Wait()
		for i := range 10 {
			if count := rdb.Get(t.Context(), fmt.Sprint(prefix, i)).Val(); count != "10" {
				t.Errorf("key %d holds %s", i, count)
			}
		}
		stats := s.Stats()
		if stats.Calls != 300 || stats.Errors != 100 || stats.Refusals != 100 ||
			stats.P50 <= 0 || stats.P50 > stats.P99 || stats.P99 > stats.Max || stats.Mean > stats.Max {
			t.Errorf("%+v", stats)
		}
	})
}

func TestALostReplyIsResentOnlyIfDeclared(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	for _, c := range []struct{ header, body, want, count string }{
		{"", "INCR", "outcome_unknown", "1"},
		{"-- @rollback off", "INCR", "outcome_unknown", "1"},
		{"-- @idempotent", "INCR", "", "2"},
		{"-- @readonly", "EXISTS", "", ""},
	} {
		proxy, key := redistest.StartProxy(t, server.Addr), "count"+c.header
		s := compile(t, proxy.Client(), c.header+"\nreturn redis.call('"+c.body+"', KEYS[1])")
		if _, err := s.Run(t.Context(), []string{"warm"}); err != nil {
			t.Fatal(err)
		}
		fault := proxy.DropReply("evalsha")
		_, err := s.Run(t.Context(), []string{key})
		<-fault.Ran()
		if count := server.Client().Get(t.Context(), key).Val(); stockade.Code(err) != c.want || count != c.count {
			t.Errorf("%q: it counted to %q, and gave %v", c.header, count, err)
		}
	}
}

func TestAnAttemptThatWasResentDoesNothingWhenItArrives(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr)
	s := compile(t, proxy.Client(), "-- @idempotent\nreturn redis.call('INCRBY', KEYS[1], #ARGV)")
	if _, err := s.Run(t.Context(), []string{"warm"}); err != nil {
		t.Fatal(err)
	}
	fault, done := proxy.HoldRequest("count"), make(chan error)
	go func() {
		_, err := s.Run(t.Context(), []string{"count"}, "one argument")
		done <- err
	}()
	<-fault.Matched()
	proxy.Cut()
	proxy.Heal()
	err := <-done
	fault.Release()
	<-fault.Ran()
	if count := server.Client().Get(t.Context(), "count").Val(); err != nil || count != "1" {
		t.Errorf("it counted to %q, and gave %v", count, err)
	}
}

func TestAScriptsOwnErrorsAreNeverTakenForRedis(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		for i, ending := range []string{"return redis.error_reply(ARGV[1])", "return {err = ARGV[1]}", "error(ARGV[1], 0)", "error({err = ARGV[1]})"} {
			s := compile(t, rdb, "-- @rollback off\n-- @idempotent\nredis.call('INCR', KEYS[1]) "+ending)
			for _, text := range []string{
				"LATE 1", "LOADING x", "BUSY x", "TRYAGAIN x", "NOSCRIPT x", "CLUSTERDOWN x", "CROSSSLOT x", "READONLY x", "OOM x", "NOPERM x",
				"ERR Error compiling script", "SCRIPT torn 9 x",
			} {
				key := fmt.Sprint(prefix, i, text)
				_, err := s.Run(t.Context(), []string{key}, text)
				if count := rdb.Get(t.Context(), key).Val(); failure(t, err).Message != text || count != "1" || errors.Is(err, stockade.ErrUnavailable) {
					t.Errorf("%s with %q ran %s times, and gave %v", ending, text, count, err)
				}
			}
		}
	})
}

func TestAFlushedScriptIsRepaired(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t).Client()
	s := compile(t, rdb, "return redis.call('INCR', KEYS[1])")
	for want := 1; want <= 3; want++ {
		if got, err := script.As[int](s.Run(t.Context(), []string{"n"})); got != want || err != nil {
			t.Fatal(got, err)
		}
		do(t, rdb, "script", "flush")
	}
}

func TestAnyClientCanCallALoadedScript(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		sha, err := compile(t, rdb, "redis.call('INCR', KEYS[1])\nerror('no', 0)").Load(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for i := range 10 {
			key := fmt.Sprint(prefix, i)
			if err := rdb.EvalSha(t.Context(), sha, []string{key}).Err(); fmt.Sprint(err) != "SCRIPT raised 2 no" || rdb.Exists(t.Context(), key).Val() != 0 {
				t.Fatal(err)
			}
		}
	})
}

func TestKeysInDifferentSlots(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, _ string) {
		_, err := compile(t, rdb, "return 1").Run(t.Context(), []string{"stock:42", "buyers:42"})
		if slotted := matches("cluster$|proxy$", t.Name()); !slotted && err != nil ||
			slotted && (!errors.Is(err, stockade.ErrInvalid) || !strings.Contains(err.Error(), `"stock:{42}" and "buyers:{42}"`)) {
			t.Error(err)
		}
	})
}

func TestSyntaxErrorsNameTheirLine(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	for source, want := range map[string]string{
		"local a = 1\nlocal b = = 2":     "test.lua:2: unexpected symbol near '='",
		"\nif true then\n  return 1":     "^test.lua:3: 'end' expected",
		"local a = 1\nend\nreturn a":     "^test.lua:[23]: '<eof>' expected near 'end'",
		"local a = 1\n--[[ never closed": "test.lua:2: unfinished long comment near '<eof>'",
	} {
		s := compile(t, rdb, source)
		_, runErr := s.Run(t.Context(), nil)
		_, loadErr := s.Load(t.Context())
		for _, err := range []error{runErr, loadErr} {
			if !errors.Is(err, stockade.ErrInvalid) || !matches(want, err.Error()) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}

func TestTheWrapperLeavesAScriptItsMeaning(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	for source, want := range map[string]string{
		"-- nothing":                                                "nil",
		"return":                                                    "nil",
		"return 1, 2 -- return":                                     "1",
		"return 'return \\' return'":                                `"return ' return"`,
		"return [==[ ]] return ]==]":                                `" ]] return "`,
		"local returned = 3;return returned":                        "3",
		"return select('#', ...)":                                   "0",
		"return redis.status_reply('FINE')":                         `"FINE"`,
		"return redis.sha1hex(''):sub(1, 4)":                        `"da39"`,
		"return {1, false, {'a'}, {err = 'E x'}, 2.9, nil, 3}":      `[1, nil, ["a"], error "E x", 2]`,
		"return redis.call('ec' .. 'ho', 'a-b'):match('(.)-(.)')":   `"a"`,
		"redis.setresp(3) return {map = {a = {double = 1.5}}}":      `{"a": 1.5}`,
		"local function f() return 1, 2 end return select(2, f())":  "2",
		"return (pcall(function() return redis.call('GET') end))":   "nil",
		"return (pcall(function() return journal or commands end))": "nil",
	} {
		if reply, err := compile(t, rdb, source).Run(t.Context(), nil); err != nil || reply.String() != want {
			t.Errorf("%s: got %s, %v; want %s", source, reply, err, want)
		}
	}
}

func TestCallsAreCheckedAgainstTheHeader(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	s := compile(t, rdb, `-- Echoes.
		-- @key stock
		-- @arg quantity integer  how many
		-- @arg price number
		-- @arg cart? json
		-- @arg notes...
		return ARGV`)
	type sku string
	for _, c := range []struct {
		keys []string
		args []any
		want string
	}{
		{[]string{"k"}, []any{uint8(2), float32(0.1)}, `["2", "0.1"]`},
		{[]string{"k"}, []any{"-2", 1e21, []int{1}, []sku{"a", "b"}, true, []byte("c")}, `["-2", "1000000000000000000000", "[1]", "a", "b", "1", "c"]`},
		{nil, []any{1, 1}, "takes 1 key (stock), and got 0"},
		{[]string{"k"}, []any{1}, "takes at least 2 arguments (quantity, price, cart, notes), and got 1"},
		{[]string{"k"}, []any{1.5, 1}, "ARGV[1] (quantity) must be an integer"},
		{[]string{"k"}, []any{"01", 1}, "must be an integer"},
		{[]string{"k"}, []any{int64(1<<53 + 1), 1}, "beyond 2^53"},
		{[]string{"k"}, []any{1, math.NaN()}, "ARGV[2] (price) must be a finite number"},
		{[]string{"k"}, []any{1, "0x10"}, "must be a finite number"},
		{[]string{"k"}, []any{1, 1, "{"}, "must be JSON"},
		{[]string{"k"}, []any{1, 1, "{}", nil}, "ARGV[4] (notes) is nil"},
		{[]string{"k"}, []any{time.Second, 1}, "such as milliseconds"},
		{[]string{"k"}, []any{1, 1, "{}", struct{}{}}, "declare it as json"},
		{[]string{"k"}, []any{1, 1, "{}", make([]string, 1_000_000)}, "the limits are"},
	} {
		reply, err := s.Run(t.Context(), c.keys, c.args...)
		if reply.String() != c.want && (!errors.Is(err, stockade.ErrInvalid) || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("got %s, %v; want %s", reply, err, c.want)
		}
	}
}

func TestReplicasAndReplicate(t *testing.T) {
	t.Parallel()
	servers := redistest.StartReplicated(t, 1)
	replica, keys := servers.Replicas[0].Client(), []string{"n"}
	const source = "-- @replicate\nreturn redis.call('INCR', KEYS[1])"
	if _, err := compile(t, servers.Client(), source).Run(t.Context(), keys); err != nil || replica.Get(t.Context(), "n").Val() != "1" {
		t.Errorf("the replica lacks the write; %v", err)
	}
	if _, err := compile(t, replica, source).Run(t.Context(), keys); !errors.Is(err, stockade.ErrUnavailable) {
		t.Errorf("a write to a replica gave %v", err)
	}
}

func TestAKilledScriptSaysSo(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--lua-time-limit", "10")
	admin := server.Client()
	do(t, admin, "ping")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		for ctx.Err() == nil && admin.ScriptKill(ctx).Err() != nil {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	_, err := compile(t, server.Client(), "while true do end").Run(ctx, nil)
	if failed := failure(t, err); !strings.Contains(failed.Message, "killed") || !failed.RolledBack {
		t.Error(err)
	}
}
