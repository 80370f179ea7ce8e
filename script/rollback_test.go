package script_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/script"
	"github.com/stockade-go/stockade/script/check"
)

func TestFailuresAreRolledBackAndLocated(t *testing.T) {
	const deduct = "redis.call('DECRBY', KEYS[1], 2)\n"
	cases := []struct {
		name, source string
		line         int
		says         string
	}{
		{"os.time", deduct + "return os.time()", 2, "'os'|'time'"},
		{"second key has the wrong type", deduct + "redis.call('SADD', KEYS[2], 'u1')\nreturn 1", 2, "WRONGTYPE"},
		{"tail call", deduct + "\nreturn redis.call('INCR', KEYS[2])", 3, "WRONGTYPE"},
		{"in a function", "local function f()\n  redis.call('INCR', KEYS[2])\nend\n" + deduct + "f()", 2, "WRONGTYPE"},
		{"error_reply", deduct + "if true then\n  return redis.error_reply('NOPE not today')\nend", 3, "NOPE not today"},
		{"returned pcall", deduct + "return redis.pcall('INCR', KEYS[2])", 2, "WRONGTYPE"},
		{"error with a table", deduct + "error({err = 'mine'})", 2, "mine"},
		{"error with nil", deduct + "error()", 2, "nil"},
		{"global", deduct + "total = 1", 2, "global|readonly"},
		{"stack overflow", deduct + "local function f() return 1 + f() end f()", 2, "stack overflow"},
		{"nil argument", deduct + "redis.call('SET', KEYS[1], ARGV[9])", 2, "strings or integers"},
		{"nil key", deduct + "redis.call('GET', KEYS[9])", 2, "nil as a key"},
		{"undeclared key", deduct + "redis.call('SET', KEYS[1] .. ':x', 1)", 2, `not in KEYS.*"-- @rollback off"`},
		{"undeclared read", deduct + "redis.call('MGET', KEYS[1], 'other')", 2, `"other"`},
		{"cannot be undone", deduct + "redis.call('xdel', KEYS[3], '1-1')", 2, `XDEL.*"-- @rollback off"`},
		{"misspelt command", deduct + "redis.call('DECRBYY', KEYS[1], 1)", 2, `^DECRBYY is not a command of this server; check its spelling$`},
		{"misspelt under RESP3", deduct + "redis.setresp(3) redis.call('GETT', KEYS[1])", 2, `check its spelling$`},
		{"never allowed", deduct + "redis.call('MULTI')", 2, `^MULTI is not allowed in a script$`},
		{"subcommand never allowed", deduct + "redis.call('CONFIG', 'GET', 'save')", 2, `^CONFIG is not allowed in a script$`},
		{"new stream", deduct + "redis.call('xadd', KEYS[3], '*', 'a', 1)\nerror('no')", 3, "^no$"},
		{"message without text", deduct + "redis.call('PUBLISH', 'news', ARGV[1])", 2, "strings or integers"},
		{"message when read-only", "-- @readonly\nredis.call('PUBLISH', 'news', 1)", 2, "read-only"},
		{"refusal in redis.pcall", deduct + "redis.pcall('XTRIM', KEYS[3], 'MAXLEN', 0)\nreturn 1", 2, "XTRIM"},
		{"refusal in pcall", deduct + "pcall(redis.call, 'FLUSHDB')\nreturn 1", 2, "FLUSHDB"},
		{"set_repl", deduct + "redis.set_repl(redis.REPL_NONE)", 2, "set_repl"},
		{"Valkey's name", "server.call('DEL', KEYS[1], KEYS[2])\nerror('no')", 2, "^no$"},
		{"through _G", "local r = rawget(_G, 'server') or _G.redis\nr.call('DECR', KEYS[1])\n_G.redis.call('DECR', _G.KEYS[1])\n_G.error('no')", 4, "^no$"},
		{"loadstring", deduct + `loadstring("redis.call('DEL', KEYS[2])")()`, 2, `loadstring.*"-- @rollback off"`},
		{"getfenv", deduct + "getfenv(1).redis.call('DEL', KEYS[2])", 2, "getfenv"},
		{"a variable named load", "local load = redis.call('DECR', KEYS[1])\nerror('no' .. load)", 2, "^no9$"},
		{"emptied key", "redis.call('RPOP', KEYS[2])\nredis.call('SET', KEYS[2], 1)\nerror('no')", 3, "^no$"},
		{"infinite increment", deduct + "redis.call('HINCRBYFLOAT', KEYS[3], 'a', '-inf')", 2, "Infinity"},
		{"undeclared code", "-- @code 1 ok\n" + deduct + "return 2", 3, "reply 2 is not a @code"},
		{"write when read-only", "-- @readonly\n" + deduct, 2, "read-only"},
		{"BOM and CRLF", "\ufeff-- note\r\n" + deduct + "\r\nerror('no') -- end", 4, "^no$"},
	}
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		keys := keysFor(prefix, "stock", "list", "missing")
		do(t, rdb, "set", keys[0], 10, "ex", 1000)
		do(t, rdb, "rpush", keys[1], "a")
		do(t, rdb, "expire", keys[1], 2000)
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				failed := unchangedAfter(t, rdb, c.source, keys)
				if failed.File != "test.lua" || failed.Line != c.line || !matches(c.says, failed.Message) || strings.Contains(failed.Message, "user_script") {
					t.Errorf("got %q, want line %d and %q", failed, c.line, c.says)
				}
				refused := matches("@rollback off|read-only|not a @code|spelling|not allowed", failed.Message)
				foretold := slices.ContainsFunc(check.Script("test.lua", []byte(c.source)), func(f check.Finding) bool { return f.Line == c.line })
				if refused && !foretold {
					t.Error("the checker does not say that the runner refuses this")
				}
				if !errors.Is(failed, stockade.ErrRefused) || stockade.Code(failed) != "script_failed" {
					t.Errorf("the code is %q", stockade.Code(failed))
				}
			})
		}
	})
}

func TestLargeWritesAreRolledBack(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		keys := keysFor(prefix, "hash", "set", "zset", "list", "stream")
		numbers := func(from int) (args []int) {
			for i := range 7000 {
				args = append(args, from+i)
			}
			return args
		}
		const fill = `for i, name in ipairs({'HSET', 'SADD', 'ZADD', 'RPUSH'}) do redis.call(name, KEYS[i], unpack(ARGV)) end `
		for _, from := range []int{0, 7000, 14000} {
			if _, err := compile(t, rdb, fill).Run(t.Context(), keys, numbers(from)); err != nil {
				t.Fatal(err)
			}
		}
		do(t, rdb, "xadd", keys[4], "*", "a", "b")
		for _, source := range []string{
			fill,
			`for i, name in ipairs({'HDEL', 'SREM', 'ZREM'}) do redis.call(name, KEYS[i], unpack(ARGV)) end `,
			`redis.call('DEL', unpack(KEYS)) `,
			`redis.call('SPOP', KEYS[2], 15000) redis.call('ZPOPMAX', KEYS[3], 9000) redis.call('LTRIM', KEYS[4], 9000, 9001) `,
			`redis.call('LREM', KEYS[4], 0, '20000') redis.call('LINSERT', KEYS[4], 'AFTER', '19000', 'x') `,
		} {
			if failed := unchangedAfter(t, rdb, source+"error('no')", keys, numbers(18000)); failed.Message != "no" {
				t.Errorf("%s: %v", source, failed)
			}
		}
	})
}

// Redis counts the bytes that Lua allocates, which shows what was copied without timing anything.
func TestTheRecordFollowsTheWriteAndNotTheKey(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t).Client()
	keys := []string{"hash", "set", "zset", "list", "string", "stream"}
	do(t, rdb, "eval", `for i = 1, 50000 do
		redis.call('HSET', 'hash', i, i) redis.call('SADD', 'set', i) redis.call('ZADD', 'zset', i, i) redis.call('RPUSH', 'list', i)
		redis.call('XADD', 'stream', '*', 'n', i)
	end return redis.call('SETRANGE', 'string', 1000000, 'x')`, 0)
	kilobytes, err := script.As[int](compile(t, rdb, `
		collectgarbage('collect')
		local before = collectgarbage('count')
		redis.call('HSET', KEYS[1], 5, 6) redis.call('HDEL', KEYS[1], 7) redis.call('EXPIRE', KEYS[1], 100)
		redis.call('SREM', KEYS[2], 1, 2) redis.call('SPOP', KEYS[2]) redis.call('PERSIST', KEYS[2])
		redis.call('ZREMRANGEBYSCORE', KEYS[3], 1, 3) redis.call('ZPOPMAX', KEYS[3]) redis.call('ZADD', KEYS[3], 1, 9)
		redis.call('LPUSH', KEYS[4], 1) redis.call('LTRIM', KEYS[4], 0, 49999) redis.call('LREM', KEYS[4], 0, 40000)
		redis.call('APPEND', KEYS[5], 'y') redis.call('SETBIT', KEYS[5], 77, 1) redis.call('SET', KEYS[5], 1, 'NX')
		redis.call('XADD', KEYS[6], 'MAXLEN', '~', 1000, '*', 'n', 1) redis.call('EXPIRE', KEYS[6], 100)
		return collectgarbage('count') - before`).Run(t.Context(), keys))
	if err != nil || kilobytes > 64 {
		t.Fatalf("the writes took %d KB of Lua memory, error %v", kilobytes, err)
	}
}

func TestRollbackOverMaxmemory(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t).Client()
	keys := []string{"stock", "buyers"}
	do(t, rdb, "set", "stock", 10)
	do(t, rdb, "sadd", "buyers", "u1", "u2")
	do(t, rdb, "config", "set", "maxmemory", 1)

	failed := unchangedAfter(t, rdb, "redis.call('DECR', KEYS[1])", keys)
	if !errors.Is(failed, stockade.ErrOutOfMemory) {
		t.Errorf("a refused first write gave %v", failed)
	}
	// Removing is allowed over the limit, and putting back must be too.
	failed = unchangedAfter(t, rdb, "redis.pcall('INCR', KEYS[1]) redis.call('DEL', KEYS[1], KEYS[2]) error('no')", keys)
	if failed.Message != "no" {
		t.Error(failed)
	}
}

func TestFieldExpiryIsRestored(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	key := prefix + "hash"
	do(t, rdb, "hset", key, "a", 1, "b", 2)
	expiry := time.UnixMilli(4102444800123)
	if err := rdb.HPExpireAt(t.Context(), key, expiry, "a").Err(); redis.HasErrorPrefix(err, "unknown command") {
		t.Skip("this server has no expiry for hash fields")
	}
	for _, write := range []string{"'HSET', KEYS[1], 'a', 5", "'HINCRBY', KEYS[1], 'a', 5", "'HDEL', KEYS[1], 'a', 'b'", "'DEL', KEYS[1]"} {
		_ = unchangedAfter(t, rdb, "redis.call("+write+") error('no')", []string{key})
		if got := rdb.HPExpireTime(t.Context(), key, "a", "b").Val(); !slices.Equal(got, []int64{expiry.UnixMilli(), -1}) {
			t.Errorf("after %s the fields expire at %v", write, got)
		}
	}
}

func TestRollbackUnderAnACL(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	admin, keys := server.Client(), []string{"stock", "buyers"}
	do(t, admin, "acl", "setuser", "app", "on", ">secret", "~*", "+@all", "-@dangerous", "-spop", "-srem")
	do(t, admin, "set", "stock", 10)
	do(t, admin, "sadd", "buyers", "u1")
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr, Username: "app", Password: "secret"})
	defer rdb.Close()

	_ = unchangedAfter(t, rdb, "redis.call('DEL', KEYS[2]) redis.call('DECR', KEYS[1]) redis.call('SPOP', KEYS[2])", keys)

	_, err := compile(t, rdb, "redis.call('DECR', KEYS[1]) redis.call('SADD', KEYS[2], 'u2') error('no')").Run(t.Context(), keys)
	if failed := failure(t, err); failed.RolledBack || !errors.Is(err, stockade.ErrOutcomeUnknown) || !strings.Contains(failed.Message, "the rollback failed") {
		t.Errorf("a rollback that may not SREM gave %v", err)
	}
	if stock := admin.Get(t.Context(), "stock").Val(); stock != "10" {
		t.Errorf("the other write was not undone: the stock is %s", stock)
	}
}

func TestRefusalsAreRolledBack(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		keys := keysFor(prefix, "stock")
		do(t, rdb, "set", keys[0], 3)
		s := compile(t, rdb, `-- @code 1 ok
			-- @refusal -1 sold_out
			local left = redis.call('DECRBY', KEYS[1], ARGV[1])
			return { left < 0 and -1 or 1, left }`)
		if reply, err := s.Run(t.Context(), keys, 2); err != nil || reply.Code() != "ok" {
			t.Fatal(reply, err)
		}
		reply, err := s.Run(t.Context(), keys, 2)
		if !errors.Is(err, stockade.ErrRefused) || stockade.Code(err) != "sold_out" || reply.String() != "[-1, -1]" {
			t.Fatal(reply, err)
		}
		if stock := rdb.Get(t.Context(), keys[0]).Val(); stock != "1" {
			t.Errorf("the stock is %s", stock)
		}
	})
}

func TestRollbackOff(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		keys := keysFor(prefix, "log")
		_, err := compile(t, rdb, "-- @rollback off\nredis.call('XADD', KEYS[1], '*', 'a', 1)\nreturn redis.call('INCR', KEYS[1])").Run(t.Context(), keys)
		failed := failure(t, err)
		if failed.RolledBack || failed.Line != 3 || errors.Is(err, stockade.ErrRefused) || !errors.Is(err, stockade.ErrOutcomeUnknown) {
			t.Errorf("got %#v", failed)
		}
		if length := rdb.XLen(t.Context(), keys[0]).Val(); length != 1 {
			t.Errorf("the stream has %d entries", length)
		}
	})
}

func TestShebang(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	rdb, keys := server.Client(), []string{"stock"}
	failed := unchangedAfter(t, rdb, "#!lua flags=allow-oom\nredis.call('INCR', KEYS[1])\nerror('no')", keys)
	if !server.HasFunctions {
		if !errors.Is(failed, stockade.ErrInvalid) || !strings.Contains(failed.Message, "Redis 7") {
			t.Fatal(failed)
		}
		return
	}
	if failed.Error() != "test.lua:3: no" {
		t.Error(failed)
	}
	if _, err := compile(t, rdb, "#!lua flags=nonsense\nreturn 1").Run(t.Context(), nil); !errors.Is(err, stockade.ErrInvalid) {
		t.Errorf("a bad flag gave %v", err)
	}
	do(t, rdb, "config", "set", "maxmemory", 1)
	if _, err := compile(t, rdb, "#!lua\nreturn redis.call('INCR', KEYS[1])").Run(t.Context(), keys); !errors.Is(err, stockade.ErrOutOfMemory) {
		t.Errorf("over maxmemory: %v", err)
	}
}

func TestTraceAndDryRun(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		keys := keysFor(prefix, "n")
		s := compile(t, rdb, `-- @rollback off
			local found = redis.call('MGET', KEYS[1]) found[1] = 'changed'
			redis.log(redis.LOG_DEBUG, 'adding', ARGV[1])
			redis.pcall('SET', KEYS[1], 5)
			return redis.call('INCRBY', KEYS[1], ARGV[1])`)
		trace := func(options script.DebugOptions, arg string) (string, error) {
			options.Trace = true
			report, err := s.Debug(t.Context(), options, keys, arg)
			text := report.Reply.String() + " " + strconv.FormatBool(report.RolledBack)
			for _, step := range report.Steps {
				text += fmt.Sprintf("; %d %v%s %s", step.Line, step.Command, step.Log, step.Reply)
			}
			return strings.ReplaceAll(text, keys[0], "n"), err
		}
		got, err := trace(script.DebugOptions{DryRun: true}, "2")
		if want := `7 true; 2 [MGET n] [nil]; 3 []adding 2 nil; 4 [SET n 5] "OK"; 5 [INCRBY n 2] 7`; got != want || err != nil {
			t.Errorf("got  %s, %v\nwant %s", got, err, want)
		}
		if rdb.Exists(t.Context(), keys[0]).Val() != 0 {
			t.Error("the dry run left its key")
		}
		got, err = trace(script.DebugOptions{}, "x")
		if !matches(`^nil false; 2 .*; 5 \[INCRBY n x\] error ".*not an integer`, got) || failure(t, err).Line != 5 {
			t.Errorf("got %s, %v", got, err)
		}
	})
}
