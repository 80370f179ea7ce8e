package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/script"
)

// userStockScript is the script that users write by hand: one unit for each buyer.
const userStockScript = `
if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then
  return -2
end
if (tonumber(redis.call('GET', KEYS[1])) or 0) < tonumber(ARGV[2]) then
  return -1
end
redis.call('DECRBY', KEYS[1], ARGV[2])
redis.call('SADD', KEYS[2], ARGV[1])
return 1
`

func init() {
	scriptRun := []contender{{name: "go-redis Script.Run", setup: func(ctx context.Context, e *env) (trial, error) {
		rdb, bare := e.goRedis(), redis.NewScript(userStockScript)
		return userStockTrial(ctx, e, func(ctx context.Context, keys []string, args ...string) (int64, error) {
			return bare.Run(ctx, rdb, keys, args[0], args[1]).Int64()
		})
	}}}
	plain, guarded := onScriptRunner("-- @rollback off"), onScriptRunner("")
	register(
		benchmark{name: "script-run", target: 1.7, extended: true, ours: plain, peers: scriptRun},
		benchmark{name: "script-rollback", target: 0.8, extended: true, ours: guarded, peers: scriptRun},
		benchmark{name: "script-run-pipelining-peers", ours: plain, peers: scriptPeers("bare script", userStockScript, userStockTrial)},
		benchmark{name: "script-run-lone", extended: true, callers: 1, ours: plain, peers: scriptRun},
		benchmark{name: "script-rollback-lone", extended: true, callers: 1, ours: guarded, peers: scriptRun},
	)
}

func onScriptRunner(header string) contender {
	return contender{name: "stockade", setup: func(ctx context.Context, e *env) (trial, error) {
		client, err := stockade.New(e.defaultClient(), stockade.Config{})
		if err != nil {
			return trial{}, err
		}
		e.Cleanup(func() { _ = client.Close(context.Background()) })
		runner, err := script.New(client, script.Config{})
		if err != nil {
			return trial{}, err
		}
		stock, err := runner.Add("stock.lua", []byte(header+userStockScript))
		if err != nil {
			return trial{}, err
		}
		return userStockTrial(ctx, e, func(ctx context.Context, keys []string, args ...string) (int64, error) {
			reply, err := stock.Run(ctx, keys, args[0], args[1])
			if err != nil {
				return 0, err
			}
			return reply.Int()
		})
	}}
}

func userStockTrial(ctx context.Context, e *env, run scriptFunc) (trial, error) {
	const stock = 1_000_000_000
	rdb, keys := e.defaultClient(), []string{"{phone}:stock", "{phone}:buyers"}
	return trial{
		call: func(ctx context.Context, _ int, seq int64) (bool, error) {
			reply, err := run(ctx, keys, "u"+strconv.FormatInt(seq, 10), "1")
			return reply == 1, err
		},
		check: func(ctx context.Context, counted int64) error {
			left, err := rdb.Get(ctx, keys[0]).Int64()
			if buyers := rdb.SCard(ctx, keys[1]).Val(); err == nil && (stock-left != counted || buyers != counted) {
				err = fmt.Errorf("%d calls took %d units for %d buyers", counted, stock-left, buyers)
			}
			return err
		},
	}, rdb.Set(ctx, keys[0], stock, 0).Err()
}
