package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

func TestFunctionsLoad(t *testing.T) {
	onOwnServers(t, func(t *testing.T, cli cliOn, primaries []*redistest.Server) {
		if !primaries[0].HasFunctions {
			cli.expect("", 1, len(primaries), "unsupported: .*need Redis 7", "functions", "load")
			return
		}
		_, functions := lua.Library()
		cli.expect("", 0, len(primaries), " installed$", "functions", "load")
		cli.expect("", 0, len(primaries), `"status":"unchanged"`, "functions", "load", "--json")
		older := "#!lua name=" + lua.LibraryName + "\nredis.register_function('older', function() end)"
		if err := primaries[0].Client().FunctionLoadReplace(t.Context(), older).Err(); err != nil {
			t.Fatal(err)
		}
		cli.expect("", 0, 1, " updated$", "functions", "load")
		for _, primary := range primaries {
			libraries, err := primary.Client().FunctionList(t.Context(), redis.FunctionListQuery{}).Result()
			if err != nil || len(libraries) != 1 || len(libraries[0].Functions) != len(functions) {
				t.Errorf("%s has %v, %v", primary.Addr, libraries, err)
			}
		}
	})
}

func TestFunctionsLoadAFolder(t *testing.T) {
	onOwnServers(t, func(t *testing.T, cli cliOn, primaries []*redistest.Server) {
		folder := filepath.Join(t.TempDir(), "my-shop")
		write := func(name, text string) {
			if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		write("a.lua", "return 1")
		write("b.lua", "return 1 != 2")
		cli.expect("", 2, 1, `b.lua:1: Lua 5.1 has no !=`, "functions", "load", folder)
		write("b.lua", "return 2")
		cli.expect("", 2, 1, `Stockade's own`, "functions", "load", folder, "--name", lua.LibraryName)
		if !primaries[0].HasFunctions {
			cli.expect("", 1, len(primaries), "unsupported", "functions", "load", folder)
			return
		}
		cli.expect("", 0, 2, `^  my_shop_[ab]$`, "functions", "load", folder)
		cli.expect("", 0, len(primaries), " unchanged$", "functions", "load", folder)
		write("b.lua", "return 3")
		cli.expect("", 0, len(primaries), " updated$", "functions", "load", folder)

		if err := os.Remove(filepath.Join(folder, "a.lua")); err != nil {
			t.Fatal(err)
		}
		cli.expect("", 1, len(primaries), "kept: this would remove my_shop_a", "functions", "load", folder)
		cli.expect("", 0, len(primaries), " updated$", "functions", "load", folder, "--replace")
		for _, primary := range primaries {
			rdb := primary.Client()
			if got, err := rdb.FCall(t.Context(), "my_shop_b", nil).Int(); got != 3 {
				t.Errorf("%s replied %d, %v", primary.Addr, got, err)
			}
			if err := rdb.FunctionLoad(t.Context(), "#!lua name=theirs\nredis.register_function('taken_b', function() end)").Err(); err != nil {
				t.Fatal(err)
			}
		}
		cli.expect("", 1, len(primaries), "kept: .* not made from a folder", "functions", "load", folder, "--name", "theirs")
		cli.expect("", 2, len(primaries), "taken_b already exists", "functions", "load", folder, "--name", "taken")
	})
}
