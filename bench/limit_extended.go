package main

import (
	"context"
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/limit/httplimit"
)

func init() {
	uuids := spreadLimitOn(func(int) string { return uuid.NewString() })
	chinese := spreadLimitOn(func(i int) string { return fmt.Sprintf("上海市浦东新区用户%d号", i) })
	user, window := spreadLimit.rule(limit.TokenBucket), spreadLimit.rule(limit.FixedWindow)
	window.Name = "quota"
	global := limit.Rule{Name: "global", Key: "everyone", Limit: hotLimit.limit, Window: limitWindow}
	cluster := deployment{clusterPrimaries: 3}
	bucket := limit.TokenBucket

	for _, b := range []benchmark{
		{name: "limit-single-deadline", callers: 1, ours: withDeadlines(hotLimit.ours(bucket))[0], peers: withDeadlines(hotLimit.redisRate()...)},
		{name: "limit-sliding-window", ours: spreadLimit.ours(limit.SlidingWindow), peers: spreadLimit.redisRate()},
		{name: "limit-sliding-log", ours: spreadLimit.ours(limit.SlidingLog), peers: spreadLimit.logScript()},
		{name: "limit-sliding-log-hot", ours: hotLimit.ours(limit.SlidingLog), peers: hotLimit.logScript()},
		{name: "limit-calendar", ours: spreadLimit.oursWith(limit.Rule{Name: "sms", Limit: spreadLimit.limit, Calendar: limit.Month, Zone: "Asia/Shanghai"}), peers: spreadLimit.ulule()},
		{name: "limit-uuid", ours: uuids.ours(bucket), peers: uuids.redisRate()},
		{name: "limit-chinese", ours: chinese.ours(bucket), peers: chinese.redisRate()},
		{name: "limit-three-rules", ours: spreadLimit.oursWith(user, window, global), peers: threeRedisRates()},
		{name: "cluster-limit-three-rules", target: 1, deployment: cluster, ours: spreadLimit.oursWith(user, window, global), peers: threeRedisRates()},
		{name: "limit-new-each-call", ours: contender{setup: limiterForEachCall}, peers: spreadLimit.redisRate()},
		{name: "limit-id", target: 1, ours: contender{setup: takesWithIDs}, peers: spreadLimit.redisRate()},
		{name: "limit-middleware", ours: contender{setup: limitMiddleware}, peers: redisRateMiddleware()},
		{name: "counter-hot", ours: hotLimit.counter(), peers: hotLimit.counterScript()},
		{name: "counter-spread", target: 1, ours: spreadLimit.counter(), peers: spreadLimit.counterScript()},
		{name: "fcall-limit-take", ours: contender{setup: takesByFCALL}, peers: spreadLimit.bucketScript()[1:2]},
		{name: "fcall-counter-add", ours: contender{setup: addsByFCALL}, peers: spreadLimit.counterScript()[1:2]},
	} {
		b.extended = true
		register(b)
	}
}

// bareLog is a sliding log in a sorted set: ARGV has the window in milliseconds, and the limit.
const bareLog = `
local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - ARGV[1])
local remaining = ARGV[2] - redis.call('ZCARD', KEYS[1]) - 1
if remaining < 0 then return -1 end
redis.call('ZADD', KEYS[1], now, time[1] .. time[2] .. remaining)
redis.call('PEXPIRE', KEYS[1], ARGV[1])
return remaining`

func (w limitWork) logScript() []contender {
	return w.script("a sorted-set log", bareLog, limitWindow.Milliseconds(), w.limit)
}

// bareCounter is a bounded counter: ARGV has the TTL in milliseconds, and the maximum.
const bareCounter = `
local value = redis.call('INCR', KEYS[1])
if value == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
if value > tonumber(ARGV[2]) then redis.call('DECR', KEYS[1]) return -1 end
return ARGV[2] - value`

func (w limitWork) counterScript() []contender {
	return w.script("a bare counter", bareCounter, limitWindow.Milliseconds(), w.limit)
}

func (w limitWork) counter() contender {
	return contender{setup: func(_ context.Context, e *env) (trial, error) {
		counter, err := limit.NewCounter(limitClient(e), limit.CounterConfig{Name: "views", Max: &w.limit, TTL: limitWindow})
		return w.trial(func(ctx context.Context, key string) (int64, error) {
			count, err := counter.Add(ctx, key, 1)
			return w.limit - count.Value, err
		}), err
	}}
}

// threeRedisRates asks three limiters in turn, which is not all or nothing.
func threeRedisRates() []contender {
	return goRedisPeers("redis_rate three times", func(_ context.Context, _ *env, rdb redis.UniversalClient) (trial, error) {
		each, global := spreadLimit.redisRateOn(rdb), hotLimit.redisRateOn(rdb)
		return spreadLimit.trial(func(ctx context.Context, key string) (int64, error) {
			if remaining, err := global(ctx, "everyone"); remaining < 0 {
				return -1, err
			}
			if remaining, err := each(ctx, "quota:"+key); remaining < 0 {
				return -1, err
			}
			return each(ctx, key)
		}), nil
	})
}

func limiterForEachCall(_ context.Context, e *env) (trial, error) {
	client := limitClient(e)
	return spreadLimit.trial(func(ctx context.Context, key string) (int64, error) {
		limiter, err := limit.New(client, limit.Config{Rules: []limit.Rule{spreadLimit.rule(limit.TokenBucket)}})
		if err != nil {
			return -1, err
		}
		return remainingAfter(limiter.Take(ctx, key, 1))
	}), nil
}

func takesWithIDs(_ context.Context, e *env) (trial, error) {
	limiter, err := limit.New(limitClient(e), limit.Config{Rules: []limit.Rule{spreadLimit.rule(limit.TokenBucket)}})
	return spreadLimit.trial(func(ctx context.Context, key string) (int64, error) {
		return remainingAfter(limiter.Take(ctx, key, 1, limit.ID(uuid.NewString())))
	}), err
}

// throughHandler takes by calling a handler directly, with the key as the path.
func throughHandler(handler http.Handler) takeFunc {
	return func(ctx context.Context, key string) (int64, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/"+key, nil)
		if err != nil {
			return -1, err
		}
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, request)
		if response.Code != http.StatusOK {
			return -1, fmt.Errorf("status %d", response.Code)
		}
		_, rest, _ := strings.Cut(response.Header().Get("Ratelimit"), ";r=")
		remaining, _, _ := strings.Cut(rest, ";")
		return strconv.ParseInt(remaining, 10, 64)
	}
}

func limitMiddleware(_ context.Context, e *env) (trial, error) {
	limiter, err := limit.New(limitClient(e), limit.Config{Rules: []limit.Rule{spreadLimit.rule(limit.TokenBucket)}})
	if err != nil {
		return trial{}, err
	}
	wrap, err := httplimit.New(limiter, httplimit.Config{Key: func(r *http.Request) string { return r.URL.Path }})
	if err != nil {
		return trial{}, err
	}
	return spreadLimit.trial(throughHandler(wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))), nil
}

func redisRateMiddleware() []contender {
	return goRedisPeers("redis_rate in a handler", func(_ context.Context, _ *env, rdb redis.UniversalClient) (trial, error) {
		take := spreadLimit.redisRateOn(rdb)
		return spreadLimit.trial(throughHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if remaining, _ := take(r.Context(), r.URL.Path); remaining < 0 {
				w.WriteHeader(http.StatusTooManyRequests)
			} else {
				w.Header().Set("Ratelimit", `"api";r=`+strconv.FormatInt(remaining, 10))
			}
		}))), nil
	})
}

// limitFunction returns a caller of a function whose reply is {"ok", number, …}.
func limitFunction(ctx context.Context, e *env, name, kind string, args ...any) (takeFunc, error) {
	library, _ := lua.Library()
	rdb := e.autoPipeline()
	return func(ctx context.Context, key string) (int64, error) {
		redisKey := fmt.Sprintf("stockade:%s:{%d}:api:%s", kind, sha1.Sum([]byte(key))[0]%32, key)
		reply, err := rdb.FCall(ctx, lua.LibraryName+"_limit_"+name, []string{redisKey}, args...).Slice()
		if err != nil || reply[0] != "ok" {
			return -1, fmt.Errorf("%s: %v, %w", name, reply, err)
		}
		return strconv.ParseInt(fmt.Sprint(reply[1]), 10, 64)
	}, e.defaultClient().FunctionLoadReplace(ctx, library.Source).Err()
}

func takesByFCALL(ctx context.Context, e *env) (trial, error) {
	take, err := limitFunction(ctx, e, "take", "limit", 1, "token-bucket", spreadLimit.limit, limitWindow.Milliseconds(), 0)
	return spreadLimit.trial(take), err
}

func addsByFCALL(ctx context.Context, e *env) (trial, error) {
	add, err := limitFunction(ctx, e, "counter_add", "counter", 1, limitWindow.Milliseconds(), "", spreadLimit.limit)
	return spreadLimit.trial(func(ctx context.Context, key string) (int64, error) {
		value, err := add(ctx, key)
		return spreadLimit.limit - value, err
	}), err
}
