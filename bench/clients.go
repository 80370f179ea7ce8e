package main

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
)

// Every client is new, and is closed when its round ends.

// clientTimeout keeps a slow contender from timing out and running a call twice.
const clientTimeout = time.Minute

// defaultClient returns go-redis with its default pool, as users hand it to
// Stockade. It also serves setups and checks.
func (e *env) defaultClient() redis.UniversalClient { return e.pooledClient(0) }

// goRedis returns go-redis with a large pool.
func (e *env) goRedis() redis.UniversalClient { return e.pooledClient(min(e.callers+1, 256)) }

func (e *env) pooledClient(poolSize int) redis.UniversalClient {
	rdb := redis.NewUniversalClient(&redis.UniversalOptions{
		Addrs: e.addrs, IsClusterMode: e.isCluster,
		PoolSize: poolSize, ReadTimeout: clientTimeout, PoolTimeout: clientTimeout,
	})
	e.Cleanup(func() { _ = rdb.Close() })
	return rdb
}

// crowded reports whether the pipelining clients gain from pausing before a
// write, to gather more commands. With few callers the pause only adds latency.
func (e *env) crowded() bool { return e.callers >= 256 }

// autoPipeline returns go-redis's AutoPipeline. Its Do method is not pipelined:
// use the typed commands.
func (e *env) autoPipeline() redis.UniversalClient {
	options := redis.DefaultBlockingAutoPipelineOptions()
	if e.crowded() {
		options = &redis.AutoPipelineOptions{FullDuplex: true, MaxFlushDelay: 50 * time.Microsecond}
	} else if e.roundTrip > 0 {
		options.FullDuplex = true
	}
	pipeliner, err := e.defaultClient().AutoPipelineWithOptions(options)
	if err != nil {
		e.Fatalf("go-redis AutoPipeline: %v", err)
	}
	e.Cleanup(func() { _ = pipeliner.Close() })
	return pipeliner
}

// rueidisOption returns rueidis's settings, for libraries that build their own client.
func (e *env) rueidisOption() rueidis.ClientOption {
	// One connection to a node makes the deepest pipelines.
	option := rueidis.ClientOption{InitAddress: e.addrs, PipelineMultiplex: -1, ConnWriteTimeout: clientTimeout}
	if e.crowded() {
		option.MaxFlushDelay = 20 * time.Microsecond
	}
	return option
}

func (e *env) rueidis() rueidis.Client {
	client, err := rueidis.NewClient(e.rueidisOption())
	if err != nil {
		e.Fatalf("rueidis: %v", err)
	}
	e.Cleanup(client.Close)
	return client
}

// goRedisPeers returns a peer on plain go-redis and one on its AutoPipeline.
func goRedisPeers(name string, setup func(context.Context, *env, redis.UniversalClient) (trial, error)) []contender {
	on := func(client string, connect func(*env) redis.UniversalClient) contender {
		return contender{name: name + " on " + client, setup: func(ctx context.Context, e *env) (trial, error) {
			return setup(ctx, e, connect(e))
		}}
	}
	return []contender{on("go-redis", (*env).goRedis), on("go-redis AutoPipeline", (*env).autoPipeline)}
}

// A scriptFunc runs a loaded script that returns an integer.
type scriptFunc func(ctx context.Context, keys []string, args ...string) (int64, error)

// scriptPeers returns peers that run the Lua in source: on go-redis, on its
// AutoPipeline and on rueidis, in that order.
func scriptPeers(name, source string, setup func(context.Context, *env, scriptFunc) (trial, error)) []contender {
	peers := goRedisPeers(name, func(ctx context.Context, e *env, rdb redis.UniversalClient) (trial, error) {
		sha, err := rdb.ScriptLoad(ctx, source).Result()
		if err != nil {
			return trial{}, err
		}
		return setup(ctx, e, func(ctx context.Context, keys []string, args ...string) (int64, error) {
			return rdb.EvalSha(ctx, sha, keys, args).Int64()
		})
	})
	return append(peers, contender{name: name + " on rueidis", setup: func(ctx context.Context, e *env) (trial, error) {
		client, script := e.rueidis(), rueidis.NewLuaScript(source)
		return setup(ctx, e, func(ctx context.Context, keys []string, args ...string) (int64, error) {
			return script.Exec(ctx, client, keys, args).AsInt64()
		})
	}})
}
