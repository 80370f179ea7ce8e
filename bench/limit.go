package main

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	ulule "github.com/ulule/limiter/v3"
	ululeredis "github.com/ulule/limiter/v3/drivers/store/redis"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/limit"
)

func init() {
	register(
		benchmark{name: "limit-hot", target: 10, ours: hotLimit.ours(limit.TokenBucket), peers: hotLimit.redisRate()},
		benchmark{name: "limit-spread", target: 3, ours: spreadLimit.ours(limit.TokenBucket), peers: spreadLimit.redisRate()},
		benchmark{name: "limit-fixed", target: 1.5, ours: spreadLimit.ours(limit.FixedWindow), peers: spreadLimit.ulule()},
		benchmark{name: "limit-single", target: 0.9, callers: 1, ours: hotLimit.ours(limit.TokenBucket), peers: hotLimit.redisRate()},
		benchmark{
			name: "limit-fleet", target: 1.5, callers: fleetCallers,
			ours: spreadLimit.inFleet("", spreadLimit.connectOurs), peers: []contender{spreadLimit.inFleet("a bare token bucket on rueidis", spreadLimit.connectBareBucket)},
		},
		benchmark{
			name: "cluster-limit-spread", target: 1, deployment: deployment{clusterPrimaries: 3},
			ours: spreadLimit.ours(limit.TokenBucket), peers: append(spreadLimit.redisRate(), spreadLimit.bucketScript()...),
		},
	)
}

// A limitWork is takes of 1 on keys in turn, under a daily limit that lets all of them pass.
type limitWork struct {
	keys  func() []string
	limit int64
}

const limitWindow = 24 * time.Hour

var (
	hotLimit    = limitWork{keys: func() []string { return []string{"everyone"} }, limit: 100_000_000}
	spreadLimit = spreadLimitOn(func(i int) string { return "user-" + strconv.Itoa(i) })
)

func spreadLimitOn(name func(i int) string) limitWork {
	return limitWork{limit: 1000, keys: sync.OnceValue(func() []string {
		keys := make([]string, 100_000)
		for i := range keys {
			keys[i] = name(i)
		}
		return keys
	})}
}

// A takeFunc takes 1 and returns what remains, or -1 if it was refused.
type takeFunc func(ctx context.Context, key string) (remaining int64, err error)

// trial checks that the first key was charged for each of its takes.
func (w limitWork) trial(take takeFunc) trial { return w.fleetTrial(fleet[takeFunc]{take}) }

func (w limitWork) fleetTrial(takes fleet[takeFunc]) trial {
	keys, began := w.keys(), time.Now()
	var takesOfFirst atomic.Int64
	return trial{
		call: func(ctx context.Context, caller int, seq int64) (bool, error) {
			index := seq % int64(len(keys))
			remaining, err := takes.of(caller)(ctx, keys[index])
			if index == 0 && remaining >= 0 {
				takesOfFirst.Add(1)
			}
			return remaining >= 0, err
		},
		check: func(ctx context.Context, _ int64) error {
			remaining, err := takes[0](ctx, keys[0])
			want := w.limit - takesOfFirst.Load() - 1
			// A thousandth allows for peers that count in floating point.
			slack := 1 + takesOfFirst.Load()/1000
			refilled := int64(time.Since(began).Seconds() / limitWindow.Seconds() * float64(w.limit))
			if err == nil && (remaining < want-slack || remaining > want+refilled+slack) {
				return fmt.Errorf("%d remain, want %d and up to %d refilled", remaining, want, refilled)
			}
			return err
		},
	}
}

func limitClient(e *env) *stockade.Client {
	client, err := stockade.New(e.defaultClient(), stockade.Config{Timeout: clientTimeout})
	if err != nil {
		e.Fatalf("stockade: %v", err)
	}
	e.Cleanup(func() { _ = client.Close(context.Background()) })
	return client
}

func (w limitWork) rule(algorithm limit.Algorithm) limit.Rule {
	return limit.Rule{Name: "api", Algorithm: algorithm, Limit: w.limit, Window: limitWindow}
}

func (w limitWork) ours(algorithm limit.Algorithm) contender { return w.oursWith(w.rule(algorithm)) }

func (w limitWork) oursWith(rules ...limit.Rule) contender {
	return contender{setup: func(_ context.Context, e *env) (trial, error) {
		take, err := connectLimiter(e, rules...)
		return w.trial(take), err
	}}
}

func connectLimiter(e *env, rules ...limit.Rule) (takeFunc, error) {
	limiter, err := limit.New(limitClient(e), limit.Config{Rules: rules})
	return func(ctx context.Context, key string) (int64, error) {
		return remainingAfter(limiter.Take(ctx, key, 1))
	}, err
}

func (w limitWork) connectOurs(e *env) (takeFunc, error) {
	return connectLimiter(e, w.rule(limit.TokenBucket))
}

func (w limitWork) inFleet(name string, connect func(*env) (takeFunc, error)) contender {
	return withDeadlines(contender{name: name, setup: func(_ context.Context, e *env) (trial, error) {
		takes, err := newFleet(e, fleetClients, connect)
		return w.fleetTrial(takes), err
	}})[0]
}

func remainingAfter(decision limit.Decision, err error) (int64, error) {
	if !decision.Allowed {
		return -1, err
	}
	return decision.Rules[0].Remaining, err
}

func (w limitWork) redisRateOn(rdb redis.UniversalClient) takeFunc {
	limiter, rate := redis_rate.NewLimiter(rdb), redis_rate.Limit{Rate: int(w.limit), Burst: int(w.limit), Period: limitWindow}
	return func(ctx context.Context, key string) (int64, error) {
		result, err := limiter.Allow(ctx, key, rate)
		if err != nil || result.Allowed == 0 {
			return -1, err
		}
		return int64(result.Remaining), nil
	}
}

func (w limitWork) redisRate() []contender {
	return goRedisPeers("redis_rate", func(_ context.Context, _ *env, rdb redis.UniversalClient) (trial, error) {
		return w.trial(w.redisRateOn(rdb)), nil
	})
}

func (w limitWork) ulule() []contender {
	return goRedisPeers("ulule/limiter", func(_ context.Context, _ *env, rdb redis.UniversalClient) (trial, error) {
		store, err := ululeredis.NewStore(rdb)
		limiter := ulule.New(store, ulule.Rate{Limit: w.limit, Period: limitWindow})
		return w.trial(func(ctx context.Context, key string) (int64, error) {
			result, err := limiter.Get(ctx, key)
			if err != nil || result.Reached {
				return -1, err
			}
			return result.Remaining, nil
		}), err
	})
}

// bareBucket is the least token bucket that one would write by hand: ARGV has
// the microseconds for a token, and the burst.
const bareBucket = `
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local full_at = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now) + ARGV[1]
local remaining = math.floor(ARGV[2] - (full_at - now) / ARGV[1])
if remaining < 0 then return -1 end
redis.call('SET', KEYS[1], string.format('%d', full_at), 'PX', math.ceil((full_at - now) / 1000))
return remaining`

func (w limitWork) bucketScript() []contender {
	return w.script("a bare token bucket", bareBucket, limitWindow.Microseconds()/w.limit, w.limit)
}

func (w limitWork) connectBareBucket(e *env) (takeFunc, error) {
	client, script := e.rueidis(), rueidis.NewLuaScript(bareBucket)
	args := []string{strconv.FormatInt(limitWindow.Microseconds()/w.limit, 10), strconv.FormatInt(w.limit, 10)}
	return func(ctx context.Context, key string) (int64, error) {
		return script.Exec(ctx, client, []string{key}, args).AsInt64()
	}, nil
}

func (w limitWork) script(name, source string, first, second int64) []contender {
	args := []string{strconv.FormatInt(first, 10), strconv.FormatInt(second, 10)}
	return scriptPeers(name, source, func(_ context.Context, _ *env, run scriptFunc) (trial, error) {
		return w.trial(func(ctx context.Context, key string) (int64, error) { return run(ctx, []string{key}, args...) }), nil
	})
}
