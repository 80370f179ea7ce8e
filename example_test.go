package stockade_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
)

func Example() {
	var servers redistest.Program // stands for your Redis
	defer servers.Close()
	ctx := context.Background()

	rdb := redis.NewClient(&redis.Options{Addr: redistest.Start(&servers).Addr})
	client, err := stockade.New(rdb, stockade.Config{Prefix: "shop:"})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = errors.Join(client.Close(ctx), rdb.Close()) }()
	sales, err := sale.New(client, sale.Config{})
	if err != nil {
		log.Panic(err)
	}

	_, err = sales.Get(ctx, "618")
	fmt.Println(errors.Is(err, stockade.ErrNotFound), stockade.Code(err), err)
	// Output: true unknown_sale unknown sale "618"
}
