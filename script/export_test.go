package script_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/script"
)

func TestAnExportedScriptRollsBackForAnyClient(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	const text = "-- @idempotent\nredis.call('INCR', KEYS[1])\nreturn redis.error_reply(ARGV[#ARGV])"
	source, sha, err := script.Export("test.lua", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	exported, keys := redis.NewScript(source), keysFor(prefix, "n")
	if err := exported.Run(t.Context(), rdb, keys, "NO way").Err(); fmt.Sprint(err) != "SCRIPT returned 3 NO way" || rdb.Exists(t.Context(), keys...).Val() != 0 {
		t.Errorf("got %v, and the key is %q", err, rdb.Get(t.Context(), keys[0]).Val())
	}
	if loaded, err := compile(t, rdb, text).Load(t.Context()); loaded != sha || exported.Hash() != sha {
		t.Errorf("exported %s with the hash %s, and loaded %s, %v", sha, exported.Hash(), loaded, err)
	}
}

func folder(files ...string) fstest.MapFS {
	all := fstest.MapFS{}
	for pair := range slices.Chunk(files, 2) {
		all[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return all
}

func TestALibraryRollsBack(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	if !server.HasFunctions {
		t.Skip("this server has no Functions")
	}
	const deduct = "redis.call('DECR', KEYS[1])\n"
	library, err := script.NewLibrary("shop", folder(
		"stock/take-one.lua", "-- @refusal -1 sold_out\nredis.replicate_commands()\nreturn redis.call('DECRBY', KEYS[1], ARGV[1]) < 0 and -1 or 1 -- end",
		"raise.lua", "#!lua flags=allow-oom\n"+deduct+"return nil + 1",
		"wrong_type.lua", deduct+"\nredis.call('SADD', KEYS[1], 1)",
		"globals.lua", "_G.redis.call('DECR', _G.KEYS[1])\n_G.error('no')",
		"peek.lua", "-- @readonly\nreturn redis.call('GET', KEYS[1])",
	))
	if err != nil {
		t.Fatal(err)
	}
	ctx, rdb, keys := t.Context(), server.Client(), []string{"stock"}
	do(t, rdb, "function", "load", library.Source)
	do(t, rdb, "set", "stock", 3)
	for function, want := range map[string]string{
		"shop_stock_take_one": "^-1 <nil>$",
		"shop_raise":          "SCRIPT raised 3 attempt to perform arithmetic",
		"shop_wrong_type":     "SCRIPT raised 3 WRONGTYPE",
		"shop_globals":        "SCRIPT raised 2 no",
	} {
		if got := fmt.Sprint(rdb.FCall(ctx, function, keys, 4).Result()); !matches(want, got) {
			t.Errorf("%s: got %s, want %s", function, got, want)
		}
	}
	do(t, rdb, "fcall", "shop_stock_take_one", 1, "stock", 2)
	if left, err := rdb.FCallRO(ctx, "shop_peek", keys).Text(); left != "1" {
		t.Errorf("the stock is %s, %v", left, err)
	}
}

func TestALibraryNeedsDistinctNames(t *testing.T) {
	for name, files := range map[string]fstest.MapFS{
		"shop":        folder("a-b.lua", "return 1", "A/b.lua", "return 2"),
		"my shop":     folder("a.lua", "return 1"),
		"stockade_v1": folder("a.lua", "return 1"),
	} {
		if _, err := script.NewLibrary(name, files); !errors.Is(err, stockade.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
