package script_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/script"
)

func Example() {
	var servers redistest.Program
	defer servers.Close()
	ctx, rdb := context.Background(), redistest.Start(&servers).Client()
	rdb.Set(ctx, "stock", 3, 0)

	// In a program, this is an embed.FS or os.DirFS.
	files := fstest.MapFS{"deduct.lua": {Data: []byte(`
-- @key stock
-- @arg quantity integer
-- @refusal -1 sold_out
local left = redis.call('DECRBY', KEYS[1], ARGV[1])
return left < 0 and -1 or left
`)}}

	client, err := stockade.New(rdb, stockade.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close(ctx)
	runner, err := script.New(client, script.Config{Files: files})
	if err != nil {
		log.Panic(err)
	}
	deduct, err := runner.Script("deduct")
	if err != nil {
		log.Panic(err)
	}

	fmt.Println(script.As[int](deduct.Run(ctx, []string{"stock"}, 2)))
	_, err = deduct.Run(ctx, []string{"stock"}, 2)
	fmt.Println(stockade.Code(err), rdb.Get(ctx, "stock").Val())
	// Output:
	// 1 <nil>
	// sold_out 1
}
