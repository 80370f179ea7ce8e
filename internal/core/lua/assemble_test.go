package lua

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

var example = NewPackage("example", fstest.MapFS{
	"lua/state.lua": {Data: []byte("return { loads = 0 }")},
	"lua/rare.lua":  {Data: []byte("local state = require('example.state')\nstate.loads = state.loads + 1\nreturn function()\n  return nil + 1\nend\n")},
	"lua/main.lua": {Data: []byte(`local state = require('example.state')
return function(_, args)
  for _ = 1, args[1] + 0 do
    local fail = require('example.rare')
    if args[2] then fail() end
  end
  return state.loads
end`)},
	"lua/fcall/reads.lua": {Data: []byte(`local reads = 0
local join = require('shared.remember')(function(args)
  reads = reads + 1
  return args[1] ~= 'bad' and table.concat(args, '|')
end)
return function(_, args)
  return (join(args, 1, #args) or 'refused') .. ' ' .. reads
end`)},
	"lua/name.lua": {Data: []byte("return function(_, args) return require('shared.check').name('it', args[1], 8) and 1 or 0 end")},
})

const farDeadline = "9000000000000000"

func TestModuleRunsOnceAndOnlyWhenReached(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	for requires, want := range []int64{0, 1, 1} {
		reply, err := rdb.Eval(context.Background(), example.Script("main").Source, nil, requires, farDeadline).Int64Slice()
		if err != nil || reply[1] != want {
			t.Errorf("%d requires gave %v, %v; want %d loads", requires, reply, err, want)
		}
	}
}

func TestErrorNamesFileAndLine(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	script := example.Script("main")
	err := rdb.Eval(context.Background(), script.Source, nil, 1, "fail", farDeadline).Err()
	if got := script.Locate(fmt.Sprint(err)); !strings.Contains(got, "example/lua/rare.lua:4: attempt to perform arithmetic") {
		t.Fatal(got)
	}
}

func TestFunctionRemembersGoodArgumentsWithinABound(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	library, _ := Library()
	err := rdb.FunctionLoadReplace(t.Context(), library.Source).Err()
	if redis.HasErrorPrefix(err, "unknown command") {
		t.Skip("Functions need Redis 7")
	}
	want := func(reply string, args ...any) {
		t.Helper()
		if got, callErr := rdb.FCall(t.Context(), LibraryName+"_example_reads", nil, args...).Text(); got != reply {
			t.Fatalf("%q gave %q, want %q: %v", args, got, reply, errors.Join(err, callErr))
		}
	}
	want("a|b 1", "a", "b")
	want("a 2", "a")
	want("ab 3", "ab")
	want("a|b 3", "a", "b")
	want("refused 4", "bad")
	want("refused 5", "bad")
	for i := range 1000 {
		want(fmt.Sprint(i, 6+i), i)
	}
	want("a|b 1006", "a", "b")
}

func TestLuaAgreesWithGoOnUTF8(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	source := example.Script("name").Source
	edges := []byte{'a', 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5}
	texts := rapid.SliceOfN(rapid.SampledFrom(edges), 1, 4)
	for seed := range 1500 {
		text := texts.Example(seed)
		reply, err := rdb.Eval(context.Background(), source, nil, text, farDeadline).Int64Slice()
		if err != nil || (reply[1] == 1) != utf8.Valid(text) {
			t.Fatalf("%x gave %v, %v", text, reply, err)
		}
	}
}
