package embedded_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/embedded"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

func TestMain(m *testing.M) { os.Exit(redistest.Main(m)) }

func start(t *testing.T) (*embedded.Server, *redis.Client) {
	t.Helper()
	server, err := embedded.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	rdb := redis.NewClient(server.Options())
	t.Cleanup(func() { _ = rdb.Close() })
	return server, rdb
}

// helpers come before each script. show keeps the types and digits that a reply would lose.
const helpers = `
local function show(...)
  local shown = {}
  for i = 1, select('#', ...) do
    local v = select(i, ...)
    shown[i] = type(v) == 'number' and string.format('number %.3f', v) or type(v) == 'table' and show(unpack(v)) or type(v) .. tostring(v)
  end
  return shown
end
local function sequence(n) local t = {} for i = 1, n do t[i] = i end return t end
local function both(...) local packed = cmsgpack.pack(...) return { packed, show(cmsgpack.unpack(packed)) } end
local edges = { 0, 0.5, -0.1 }
for bits = 0, 53 do
  for _, n in ipairs({ 2 ^ bits - 1, 2 ^ bits, -(2 ^ bits), -(2 ^ bits) - 1 }) do edges[#edges + 1] = n end
end
`

var scripts = map[string]string{
	"struct integers": `local r = {}
		for _, n in ipairs(edges) do for size = 1, 8 do for _, kind in ipairs({ '<i', '<I', '>i', '>I' }) do
			local packed = struct.pack(kind .. size, n)
			r[#r + 1] = { packed, show(struct.unpack(kind .. size, packed)) }
		end end end return r`,
	"struct strings": `local p = struct.pack('<xBcc3I2c0s sbhHiIlL', 255, 'ab', 'a\0cd', 2, '\0\255', 'é', '', -1, -2, 3, -4, 5, -6, '7')
		return { p, show(struct.unpack('<xBcc3I2c0s sbhHiIlL', p)) }`,
	"struct offset":   `return { show(struct.unpack('s', 'ab\0cd\0', 4)), show(struct.unpack('<I1c0', 'a\0', 2)), struct.pack('c0s', 12, 3) }`,
	"struct doubles":  `local p = struct.pack('>d<d', 0.1, -2 ^ 53) return { p, show(struct.unpack('>d<d', p)) }`,
	"struct size":     `return { struct.size('<I6BI5'), struct.size('xc40i8c'), struct.size('') }`,
	"msgpack numbers": `return both(unpack(edges))`,
	"msgpack strings": `local r = {} for i, n in ipairs({ 0, 1, 31, 32, 255, 256, 65535, 65536 }) do r[i] = both(string.rep('\255', n), '\0') end return r`,
	"msgpack arrays":  `return { both({}, { true, false, { 'a', {} } }, nil, sequence(15), sequence(16)), cmsgpack.pack(sequence(65536), { nil, nil }) }`,
	"msgpack maps": `local t = cmsgpack.unpack('\130\3\161a\205\1\0\145\1')
		local wide = {} for i = 2, 40 do wide[i] = i end
		return { t[3], t[256], show(t[1]), cmsgpack.pack({ [2] = 'b' }, { k = 1 }), #cmsgpack.pack(wide), cmsgpack.unpack(cmsgpack.pack(wide))[40] }`,
	"msgpack nesting":     `local t = {} t[1] = t return cmsgpack.pack(t)`,
	"msgpack holes":       `local t = cmsgpack.unpack('\147\1\192\3') return show(t[1], t[2], t[3], cmsgpack.unpack(''))`,
	"digests":             `return { redis.sha1hex('\0\255'), show(tonumber(string.sub(redis.sha1hex('a'), 1, 12), 16), tonumber('00e1', 16), tonumber('0b11', 16)) }`,
	"numbers as text":     `return { string.format('%d %d %s %d', 2 ^ 53, -2 ^ 40, '\0' == '' and 1 or 'é', '12'), 10 .. '', ('007' + 0), tonumber('010'), -7 % 3 }`,
	"zero bytes":          `return { show(string.find('a\0\255\0b', '\255\0', 2, true)), show(string.find('ab', 'b', 4, true)), show(string.find('a\0', '[%z\1-\31]')), '\0011\2' .. '\t1', string.match('\1\255\tb', '^[^\t]*') }`,
	"byte order":          `return show('\1' < '\2a', 'a' < 'b', #string.sub('\255\254\0', 2), string.rep('\0', 0))`,
	"long unpack":         `redis.call('RPUSH', KEYS[1], unpack(sequence(7900))) return redis.call('LLEN', KEYS[1])`,
	"assignment in a row": `local t, n = { nil, nil, nil }, 0 t[n + 1], t[n + 2], n = 'a', 'b', n + 2 return { t, n, #t }`,
	"swap":                `local a, b, c = 1, 2, 3 a, b = b, a local t = {} t.x, c = c, 9 b, t[b] = 5, 6 return show(a, b, c, t.x, t[1], t[5])`,
	"constructor":         `local t = { a = 1, b = nil, struct.unpack('BB', 'xy') } return { t, #t }`,
	"pcall": `redis.call('SET', KEYS[1], 'a') local ok, e = pcall(redis.call, 'HGET', KEYS[1], 'f')
		return show(ok, string.sub(type(e) == 'table' and e.err or e, 1, 9), redis.pcall('HGET', KEYS[1], 'f').err, pcall(error, 'x', 0))`,
	"replies": `return { 1.9, true, false, redis.status_reply('FINE'), redis.call('SET', KEYS[1], 2 ^ 53), redis.call('GET', KEYS[1]), redis.call('HMGET', KEYS[2], 'a'), ARGV, nil, 1 }`,
	"hscan": `redis.call('HSET', KEYS[1], '\1é', '\0\255', '\1*', 1, '\tb:x', 2, 'c', 3)
		local function scan(pattern) return redis.call('HSCAN', KEYS[1], 0, 'MATCH', pattern, 'COUNT', 100) end
		return { scan('\1é*'), scan('\1\\**'), scan('\tb:*'), scan('[^\1\t]*') }`,
	"keys": `redis.call('ZADD', KEYS[1], 'LT', 1799000000000, 'a') redis.call('ZADD', KEYS[1], 'LT', 1799000000001, 'a', 3, 'b') redis.call('ZADD', KEYS[1], 'LT', 2, 'b')
		redis.call('RENAME', KEYS[1], KEYS[2])
		return { redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', '2'), tonumber(redis.call('ZSCORE', KEYS[2], 'a')), redis.call('UNLINK', unpack(KEYS)) }`,
	"json": `return cjson.encode(cjson.decode('[1,"a"]'))`,
}

func TestScriptsAnswerAsOnRedis(t *testing.T) {
	t.Parallel()
	_, rdb := start(t)
	actual, prefix := redistest.Shared(t)
	for name, source := range scripts {
		script, keys := redis.NewScript(helpers+source), []string{prefix + name + "1", prefix + name + "2"}
		want, err := script.Run(t.Context(), actual, keys, "\x00\xff").Result()
		if err != nil {
			t.Fatalf("%s on Redis: %v", name, err)
		}
		if got, err := script.Run(t.Context(), rdb, keys, "\x00\xff").Result(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %.600s, %v\nwant %.600s", name, fmt.Sprintf("%q", got), err, fmt.Sprintf("%q", want))
		}
	}
}

func TestScriptsFailAsOnRedis(t *testing.T) {
	t.Parallel()
	_, rdb := start(t)
	actual, prefix := redistest.Shared(t)
	for _, source := range []string{
		`struct.unpack('I6', 'short')`, `struct.unpack('s', 'endless')`, `struct.unpack('c0', 'a')`, `struct.unpack('B', 'a', 0)`,
		`struct.unpack('B', 'a', 3)`, `struct.unpack('Bc0', '\2a')`, `struct.unpack('B', false)`, `struct.size('s')`,
		`struct.pack('c3', 'a')`, `struct.pack('B')`, `struct.pack('s', false)`, `struct.pack('?', 1)`,
		`cmsgpack.pack()`, `cmsgpack.unpack('\146\1')`, `cmsgpack.unpack('\193')`,
		`leak = 1`, `return unknown`, `return (`, `error('x')`, `redis.call()`, `redis.call('GET', {})`, `redis.call('EVAL', 'return 1', 0)`,
		`redis.call('SET', KEYS[1], 1) redis.call('HGET', KEYS[1], 1)`, `return redis.error_reply('MINE own')`,
	} {
		code := func(on *redis.Client) string {
			message := fmt.Sprint(on.Eval(t.Context(), source+" --\n", []string{prefix + "k"}).Err())
			if strings.Contains(message, "WRONGTYPE") {
				return "WRONGTYPE" // Redis 6.2 puts ERR before it.
			}
			return strings.Fields(message)[0]
		}
		if got, want := code(rdb), code(actual); got != want || want == "<nil>" || want == "redis:" {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
	if err := rdb.EvalRO(t.Context(), `return redis.call('SET', 'k', 1)`, nil).Err(); err == nil {
		t.Error("a read-only script wrote")
	}
}

func TestScriptsAreAtomic(t *testing.T) {
	t.Parallel()
	_, rdb := start(t)
	increment := redis.NewScript(`return redis.call('SET', 'n', (redis.call('GET', 'n') or 0) + 1)`)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 50 {
				increment.Run(t.Context(), rdb, nil)
				rdb.Incr(t.Context(), "n")
			}
		})
	}
	callers.Wait()
	if n, err := rdb.Get(t.Context(), "n").Int(); n != 800 {
		t.Fatalf("got %d, %v", n, err)
	}
}

func TestScriptsNeedThePassword(t *testing.T) {
	t.Parallel()
	server, _ := start(t)
	stranger := redis.NewClient(&redis.Options{Addr: server.Options().Addr})
	defer func() { _ = stranger.Close() }()
	if err := stranger.Eval(t.Context(), "return 1", nil).Err(); !redis.HasErrorPrefix(err, "NOAUTH") {
		t.Fatalf("got %v", err)
	}
}
