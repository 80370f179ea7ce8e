package main

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/lua"
	"github.com/stockade-go/stockade/internal/redistest"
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
