package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stockade-go/stockade/script/check"
)

// finding is a script that gives one, on its last line. want is the rule, and then some of the text.
type finding struct{ source, want string }

var mistakes = []finding{
	{"", "syntax empty"},
	{"local a = 1\nlocal b = = 2", "syntax near"},
	{"if true then\n  return 1", "syntax ends too early"},
	{"local a = 1\n– a comment – with “words”", "syntax typographic dash – (U+2013)"},
	{"return 2 − 1", "syntax typographic dash"},
	{"return redis.call(‘GET’, KEYS[1])", "syntax typographic quote"},
	{"return redis.call('GET’, KEYS[1])", "syntax typographic quote"},
	{"return redis.call（'TIME')", "syntax full-width"},
	{"return\u00a01", "syntax invisible character (U+00A0)"},
	{"return 'open", "syntax not closed"},
	{"return 1 != 2", "syntax write ~="},
	{"return 7 // 2", "syntax math.floor"},
	{"local a = 1;; return a", "syntax one semicolon"},
	{"--[[ a\nb ]] local a = = 1", "syntax near"},
	{"return 1 --[[ open", "syntax comment is not closed"},
	{"goto done", "syntax no goto"},
	{"break", "syntax outside a loop"},
	{"return function() return ... end", "syntax ..."},
	{"return " + strings.Repeat("(", 300), "syntax nested"},

	{"-- @key stock\n--[[ @arg n intger ]] return 1", "header not a type"},
	{"-- @key stock\nreturn ARGV[1]", "header ARGV[1] is not declared"},
	{"-- @code 1 ok\nreturn ARGV[1] and 1 or {-2, 'why'}", "header reply -2 is not a @code"},
	{"#!lua flags=no-writes\nredis.call('PUBLISH', 'news', 1)", "header read-only"},
	{"-- @key n\n-- @readonly\nredis.call('INCR', KEYS[1])", "header read-only"},

	{"redis.call('DECR', KEYS[1])\nreturn os.time()", "unavailable os.time"},
	{"print(1)", "unavailable redis.log"},
	{"local json = require 'cjson'", "unavailable require"},
	{"return table.unpack(ARGV)", "unavailable use unpack"},
	{"return redis.cal('TIME')", "unavailable redis.cal"},
	{"redis.call('multi')", "unavailable MULTI"},

	{"-- takes stock local n = redis.call('DECR', KEYS[1]) return n", "no-code line breaks"},

	{"redis.call('DECRBYY', KEYS[1], 1)", "command did you mean DECRBY?"},
	{"-- @key h\nredis.call('hgte', KEYS[1], 'a')", "command did you mean HGET?"},
	{"redis.call('XGROUP CREATE', KEYS[1], 'g', '$')", "command each word"},
	{"redis.call('DECRBY', KEYS[1])", "command takes 2 arguments, and is given 1"},
	{"redis.call('GET', KEYS[1], tonumber(ARGV[1]))", "command takes 1 argument,"},
	{"redis.call('SET', KEYS[1])", "command at least 2"},
	{"redis.call('HSET', KEYS[1], 'a', 1, 'b')", "command pairs"},

	{"-- @key log\nredis.call('XDEL', KEYS[1], '1-1')", "rollback @rollback off"},
	{"-- @idempotent\npcall(redis.call, 'JSON.GET', 'a')", "rollback JSON.GET"},
	{"-- @arg id\nreturn redis.call('GET', ARGV[1])", "undeclared-key comes from ARGV"},

	{"if redis.call('SETNX', KEYS[1], 1) then return 1 end", "zero-is-true SETNX"},
	{"local found = redis.call('SISMEMBER', KEYS[1], 1)\nif ARGV[1] and not found then return 1 end", "zero-is-true SISMEMBER"},
	{"return redis.call('EXISTS', KEYS[1]) and 1 or 0", "zero-is-true EXISTS"},
	{"while tonumber(redis.call('SREM', KEYS[1], 1)) do break end", "zero-is-true SREM"},

	{"return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) == 'OK'", "status-reply false if nothing was set"},
	{"local set = redis.pcall('SET', KEYS[1], 1, 'NX')\nreturn 1 ~= set", "status-reply SET"},
	{"return redis.call('TYPE', KEYS[1]) == 'hash'", "status-reply field ok"},

	{"return {left = 1}", "lost-field left"},
	{"return {1, {sku = 'a'}}", "lost-field sku"},
	{"local result = {}\nresult.left = 1\nreturn result", "lost-field left"},

	{"total = 1 total = total + 1", "global total is a global"},
	{"function helper() end", "global helper"},
	{"do local a = 1 end return a", "global a is not defined"},

	{"if redis.call('GET', KEYS[1]) == nil then return 0 end", "nil-reply GET"},
	{"local v = redis.call('HGET', KEYS[1], 'a')\nif nil ~= v and ARGV[1] then return v + 1 end", "nil-reply HGET"},
	{"local v = redis.call('HMGET', KEYS[1], 'a')\nreturn v[1] == nil", "nil-reply HMGET"},
	{"local v = redis.call('GET', KEYS[1])\nif v == nil or tonumber(v) < 1 then return 0 end", "nil-reply GET"},
	{"return redis.call('EXISTS', KEYS[1]) == nil", "nil-reply never nil"},

	{"return ARGV[1] > 0", "string-number ARGV[1] is a string"},
	{"local wanted = ARGV[1]\nreturn redis.call('LLEN', KEYS[1]) >= wanted", "string-number wanted is a string"},
	{"return ARGV[1] == 1", "string-number never equals"},
	{"return redis.call('GET', KEYS[1]) == 0", "string-number reply of GET"},
	{"return redis.call('EXISTS', KEYS[1]) == '1'", "string-number never equals"},

	{"return redis.call('GET', KEYS[0])", "zero-index KEYS[0]"},
	{"return ARGV[0]", "zero-index ARGV[1]"},

	{"while true do redis.call('INCR', KEYS[1]) end", "endless-loop no exit"},
	{"repeat for _ = 1, 2 do break end until false", "endless-loop no exit"},
	{"while 1 do local f = function() return 1 end end", "endless-loop no exit"},
	{"local i = 1\nwhile i < 10 do redis.call('INCR', KEYS[1]) end", "endless-loop nothing in the loop"},
	{"while redis.call('EXISTS', KEYS[1]) == 1 do end", "endless-loop no other client"},
}

var advice = []finding{
	{"return redis.call('GET', 'stock')", `undeclared-key literal key "stock"`},
	{"local key = 'stock:' .. ARGV[1]\nreturn redis.call('INCR', key)", "undeclared-key concatenation"},
	{"local call = redis.call\ncall('DEL', KEYS[1], string.format('a:%s', ARGV[1]))", "undeclared-key concatenation"},
	{"redis.call('XADD', 'orders', '*', 'a', 1)", "undeclared-key literal"},
	{"redis.call('ZUNIONSTORE', KEYS[1], 2, KEYS[2], 'b', 'WEIGHTS', 1, 2)", `undeclared-key "b"`},

	{"return redis.call('GET', KEYS[1]) - 1", "missing-value arithmetic"},
	{"local n = tonumber(redis.call('get', KEYS[1]))\nif n <= 0 then return n - 1 end", "missing-value comparison"},
	{"redis.call('SISMEMBER', KEYS[2], 1)\nreturn tonumber(redis.call('HGET', KEYS[1], 'a')) > 0", "missing-value HGET"},
	{"local n = tonumber(redis.call('GET', KEYS[1]))\nif n == 0 then return 0 end\nreturn math.min(n, 1)", "missing-value math.min"},
	{"return redis.call('GET', KEYS[1]) + 1 or 0", "missing-value arithmetic"},

	{"local v = redis.call('GET', KEYS[1])\nif v and v >= ARGV[1] then return 1 end", "string-number compare as text"},
	{"return redis.call('keys', ARGV[1])", "whole-collection SCAN"},
	{"return redis.call('SMEMBERS', KEYS[1])", "whole-collection SISMEMBER"},
	{"return redis.call('LRANGE', KEYS[1], 0, -1)", "whole-collection LRANGE 0 -1"},
	{"redis.call('HSET', KEYS[1], ARGV[1], 1)\nreturn redis.call('HGETALL', KEYS[1])", "whole-collection HGETALL"},

	{"return redis.call('GET', ARGV[1])", "undeclared-key comes from ARGV"},
	{"for _, key in ipairs(cjson.decode(ARGV[1])) do redis.call('DEL', key) end", "undeclared-key comes from ARGV"},
	{"redis.call('DEL', unpack(redis.call('LRANGE', KEYS[1], 0, 9)))", "undeclared-key read from Redis"},
	{"local function drop(key) redis.call('DEL', key) end\ndrop(KEYS[1]) drop(KEYS[1] .. ':x')", "undeclared-key concatenation"},
	{"-- @rollback off\nredis.call('XDEL', ARGV[1], '1-1')", "undeclared-key ARGV"},
	{"redis.call('XTRIM', KEYS[1], 'MAXLEN', 9)", "rollback script run refuses"},
	{"loadstring(ARGV[1])()", "rollback loadstring"},
	{"redis.set_repl(redis.REPL_NONE)", "rollback set_repl"},
	{"redis.call(ARGV[1], KEYS[1]) redis.call(ARGV[2], KEYS[1])", "rollback cannot tell which command"},
	{"redis.call('GET', string.lower(KEYS[1]))", "rollback cannot tell where the key"},
	{"redis.pcall('EXSET', KEYS[1], 1)", "command not a command"},
	{"if not redis.call('LLEN', KEYS[1]) then return 0 end", "zero-is-true LLEN"},
	{"local list = {n = 0} list[list.n + 1] = 'a' return list", "lost-field field n"},
}

var correct = []string{
	"--[== a banner ==]\nreturn 1",
	"#!lua flags=no-writes\nreturn 1",
	"\ufefflocal a = 1\r\nreturn a -- it’s “fine” – here\r\n",
	"return 'it’s – fine', [[ != ]], 1 - -1, 1 .. ''",
	"-- @param key the key\n-- @return whatever\n-- @keys two\nreturn KEYS[2]",
	"if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end",
	"return (tonumber(redis.call('GET', KEYS[1])) or 0) + tonumber(redis.call('GET', KEYS[2]) or '0')",
	"local v = redis.call('GET', KEYS[1]) if not v then return -1 end return tonumber(v) > 0",
	"local v = tonumber(redis.call('GET', KEYS[1])) if v == nil then v = 0 end return v + 1",
	"local v = redis.call('GET', KEYS[1]) if v == nil or v == false then return 0 end return v + 1",
	"local v = redis.call('GET', KEYS[1]) return v ~= nil and v",
	"local v = redis.call('GET', KEYS[1]) if v == '1' then return v + 1 end",
	"local v = assert(redis.call('GET', KEYS[1])) return v + 1",
	"if redis.call('EXISTS', KEYS[1]) == 1 then return tonumber(redis.call('GET', KEYS[1])) > 0 end",
	"redis.call('SET', KEYS[1], 0, 'NX') return redis.call('GET', KEYS[1]) + 1",
	"redis.setresp(3) return redis.call('GET', KEYS[1]) == nil",
	"return redis.call('ZRANGE', KEYS[1], 0, 0)[1] == nil",
	"local n = ARGV[1] n = tonumber(n) return n > 0",
	"local n = ARGV[1] if n then n = tonumber(n) else n = 1 end return n > 0",
	"ARGV[1] = tonumber(ARGV[1]) return ARGV[1] > 0",
	"return ARGV[1] + 0 > 1 or ARGV[2] == '1' or ARGV[3] == nil or #ARGV[1] > 2",
	"local all = redis.call('HGETALL', KEYS[1]) redis.call('HSET', KEYS[1], 'tokens', 1, 'at', all[4])",
	"redis.call('PUBLISH', 'news:' .. ARGV[1], 1) redis.call('HSET', KEYS[1], 'f:' .. ARGV[1], 1)",
	"local os = { time = function() return 1 end } return os.time()",
	"local function f(n) if n > 0 then return f(n - 1) end end local t = {} function t:m() return self end",
	"while true do if redis.call('LPOP', KEYS[1]) == false then break end end",
	"while redis.call('LLEN', KEYS[1]) > 9 do redis.call('RPOP', KEYS[1]) end",
	"local at = '0' repeat local page = redis.call('SSCAN', KEYS[1], at) at = page[1] until at == '0'",
	"repeat local n = redis.call('DECR', KEYS[1]) until n < 1",
	"local t = { 1 } while #t > 0 do table.remove(t) end",
	"local i = 0 local function step() i = i + 1 end while i < 3 do step() end",
	"local i = 0 while i < 3 do for _ = 1, 2 do i = i + 1 end end",
	"-- @key stock\n-- @key orders\nredis.call('DECR', KEYS[1]) redis.call('XADD', KEYS[2], '*', 'a', 1) redis.call('PUBLISH', 'news', 1)",
	"-- @rollback off\nredis.call('XDEL', KEYS[1], '1-1') redis.call(ARGV[1], string.lower(KEYS[1])) redis.call('JSON.GET', KEYS[1])",
	"-- @code 1 ok\n-- @refusal -1 no\nlocal function f() return 7 end return f() > 0 and {1, 'a'} or -1",
	"redis.call('HSET', KEYS[1], unpack(ARGV)) redis.call('DEL', unpack(KEYS)) redis.call('SET', KEYS[1], ...)",
	"for _, key in ipairs(KEYS) do redis.call('DEL', key) end",
	"local key if ARGV[1] then key = KEYS[1] else key = KEYS[2] end redis.call('DEL', key, ARGV[1] and KEYS[1] or KEYS[2])",
	"local keys = {} for i = 2, #KEYS do table.insert(keys, KEYS[i]) end redis.call('DEL', unpack(keys))",
	"local function drop(key) redis.call('DEL', key) end local function both(a, b) drop(a) drop(b) end both(KEYS[1], KEYS[2])",
	"local n = redis.call('EXISTS', KEYS[1]) if n and n > 0 then return redis.call('DEL', KEYS[1]) or 0 end",
	"if redis.call('SET', KEYS[1], 1, 'NX') then return redis.call('SET', KEYS[1], 2, 'GET') == '1' end",
	"return redis.call('TYPE', KEYS[1]).ok == 'hash' or redis.call('SET', KEYS[1], 1, 'NX') == false",
	"local function f() return {left = 1} end return ARGV[1] and {err = 'no'} or cjson.encode({left = f().left})",
	"return {map = {left = 1}}",
	"return redis.call('SMEMBERS', KEYS[1])\n-- stockade:ignore-file whole-collection",
	"return redis.call('SMEMBERS', KEYS[1]) -- stockade:ignore whole-collection",
	"-- stockade:ignore undeclared-key, whole-collection\nreturn redis.call('SMEMBERS', 'admins')",
}

func TestMistakes(t *testing.T) { expect(t, check.Error, mistakes) }

func TestAdvice(t *testing.T) { expect(t, check.Advice, advice) }

func TestFirstLine(t *testing.T) {
	for line, want := range map[string]string{
		"#!lua flags=no-writes,oom": "no flag oom",
		"#!/usr/bin/lua":            "does not take",
		"#!lua name=shop":           "Functions library",
	} {
		findings := check.Script("a.lua", []byte(line+"\nreturn 1"))
		if len(findings) != 1 || findings[0].Line != 1 || !strings.Contains(findings[0].Reason, want) {
			t.Errorf("%s: got %q, want %s", line, findings, want)
		}
	}
}

func expect(t *testing.T, severity check.Severity, cases []finding) {
	t.Helper()
	for _, m := range cases {
		findings := check.Script("a.lua", []byte(m.source))
		rule, text, _ := strings.Cut(m.want, " ")
		if len(findings) != 1 || findings[0].Rule != check.Rule(rule) || !strings.Contains(findings[0].String(), text) ||
			findings[0].Line != 1+strings.Count(m.source, "\n") || findings[0].Severity != severity || !slices.Contains(check.Rules(), findings[0].Rule) {
			t.Errorf("%s\ngot %q, want %s", m.source, findings, m.want)
		}
	}
}

func TestCorrectScriptsGiveNoFindings(t *testing.T) {
	for _, source := range correct {
		if findings := check.Script("a.lua", []byte(source)); len(findings) > 0 {
			t.Errorf("%s\ngot %q", source, findings)
		}
	}
}

func FuzzScript(f *testing.F) {
	for _, m := range slices.Concat(mistakes, advice) {
		f.Add(m.source)
	}
	for _, source := range correct {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		findings := check.Script("a.lua", []byte(source))
		if again := check.Script("a.lua", []byte(source)); !slices.Equal(findings, again) {
			t.Fatalf("first %q, then %q", findings, again)
		}
		if fixed, changes := check.Fix("a.lua", []byte(source)); (len(changes) == 0) != (string(fixed) == source) ||
			len(changes) > 0 && !slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Rule == check.Syntax }) {
			t.Fatalf("Fix made %q, with the findings %q", fixed, findings)
		}
		lines := 1 + strings.Count(source, "\n") + strings.Count(source, "\r")
		for _, finding := range findings {
			if finding.Line < 1 || finding.Line > lines || finding.Reason == "" || finding.Fix == "" || strings.ContainsFunc(finding.String(), unicode.IsControl) {
				t.Fatalf("%q", finding)
			}
		}
	})
}

func ExampleScript() {
	for _, finding := range check.Script("deduct.lua", []byte("return redis.call('GET', KEYS[0])")) {
		fmt.Println(finding)
	}
	// Output: deduct.lua:1: KEYS[0] is always nil, as Lua counts from 1; the first is KEYS[1] [zero-index]
}
