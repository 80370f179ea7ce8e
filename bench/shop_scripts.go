package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/stockade-go/stockade/internal/cli/shoptraffic"
	"github.com/stockade-go/stockade/sale"
)

var (
	//go:embed peers/shop_order.lua
	shopOrderScript string
	//go:embed peers/shop_settle.lua
	shopSettleScript string
)

const shopStockKey, shopWalletsKey, shopOrdersKey, shopHoldsKey = "{shop}:stock", "{shop}:wallets", "{shop}:orders", "{shop}:holds"

// shopOnScripts returns the pair of hand-written scripts on rueidis, with and without a pause that gathers commands.
func shopOnScripts(clients int) (peers []contender) {
	for _, flushDelay := range []time.Duration{0, 20 * time.Microsecond} {
		peers = append(peers, contender{
			name: fmt.Sprintf("two scripts on rueidis, flush delay %v", flushDelay),
			setup: func(ctx context.Context, e *env) (trial, error) {
				members, err := newFleet(e, clients, func(e *env) (shopClient, error) { return scriptShopClient(e, flushDelay) })
				rdb := e.defaultClient()
				read := func(ctx context.Context) (shoptraffic.Totals, error) { return scriptShopTotals(ctx, rdb) }
				return shopTrial(e, members, read), errors.Join(err,
					fillHash(ctx, rdb, shopStockKey, benchShop().SKUs(), plentyOfStock),
					fillHash(ctx, rdb, shopWalletsKey, benchShop().WalletOwners(), walletFunds))
			},
		})
	}
	return peers
}

func fillHash(ctx context.Context, rdb redis.UniversalClient, key string, fields []string, value int64) error {
	pairs := make([]string, 0, 2*len(fields))
	for _, field := range fields {
		pairs = append(pairs, field, strconv.FormatInt(value, 10))
	}
	return rdb.HSet(ctx, key, pairs).Err()
}

func scriptShopClient(e *env, flushDelay time.Duration) (shopClient, error) {
	option := e.rueidisOption()
	option.MaxFlushDelay = flushDelay
	client, err := rueidis.NewClient(option)
	if err != nil {
		return shopClient{}, err
	}
	e.Cleanup(client.Close)

	keys := []string{shopStockKey, shopWalletsKey, shopOrdersKey, shopHoldsKey}
	run := func(ctx context.Context, script *rueidis.Lua, args []string) (bool, error) {
		const done, replayed = 1, 3
		reply, err := script.Exec(ctx, client, keys, args).AsInt64()
		if err == nil && reply != done && reply != replayed {
			err = fmt.Errorf("the script refused with %d", reply)
		}
		return reply == done, err
	}
	order, settle := rueidis.NewLuaScript(shopOrderScript), rueidis.NewLuaScript(shopSettleScript)
	hold := strconv.FormatInt(benchHold.Milliseconds(), 10)
	return shopClient{
		order: func(ctx context.Context, c shoptraffic.Checkout) (bool, error) {
			args := append(make([]string, 0, 4+2*len(c.Lines)), c.Buyer+":"+c.ID, c.Buyer, hold, strconv.FormatInt(c.Debit(), 10))
			for _, line := range c.Lines {
				args = append(args, line.SKU, strconv.FormatInt(line.Quantity, 10))
			}
			return run(ctx, order, args)
		},
		settle: func(ctx context.Context, c shoptraffic.Checkout) (bool, error) {
			return run(ctx, settle, []string{c.Buyer + ":" + c.ID, c.Buyer, string(c.FinalState()[:1])})
		},
	}, nil
}

func scriptShopTotals(ctx context.Context, rdb redis.UniversalClient) (shoptraffic.Totals, error) {
	totals := shoptraffic.NewTotals()
	records, err := rdb.HVals(ctx, shopOrdersKey).Result()
	if err != nil {
		return totals, err
	}
	states := map[byte]sale.State{'h': sale.Held, 's': sale.Sold, 'c': sale.Cancelled}
	for _, record := range records {
		totals.Orders[string(states[record[0]])]++
	}
	holds, err := rdb.ZCard(ctx, shopHoldsKey).Result()
	totals.Orders[string(sale.Held)] += holds
	return totals, errors.Join(err,
		readUsed(ctx, rdb, shopStockKey, plentyOfStock, totals.Taken),
		readUsed(ctx, rdb, shopWalletsKey, walletFunds, totals.Spent))
}

// readUsed records how far each field of a hash has fallen from its first value.
func readUsed(ctx context.Context, rdb redis.UniversalClient, key string, initial int64, used map[string]int64) error {
	fields, err := rdb.HGetAll(ctx, key).Result()
	for field, text := range fields {
		left, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return err
		}
		used[field] = initial - left
	}
	return err
}
