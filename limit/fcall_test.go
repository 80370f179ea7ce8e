package limit_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
)

// withFunctions runs a test on the real clock, which is the only one that functions see.
func withFunctions(t *testing.T, test func(f *fixture)) {
	t.Helper()
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		f := &fixture{T: t, rdb: rdb, prefix: prefix, client: newClient(t, rdb, stockade.Config{Prefix: prefix})}
		library, _ := lua.Library()
		err := (*engine.Engine)(f.client).EachPrimary(t.Context(), func(ctx context.Context, primary *redis.Client) error {
			return primary.FunctionLoadReplace(ctx, library.Source).Err()
		})
		if redis.HasErrorPrefix(err, "unknown command") {
			t.Skip("Functions need Redis 7")
		}
		f.ok(err)
		test(f)
	})
}

// fcall takes the arguments as one string, with _ for an empty one.
func (f *fixture) fcall(name, args string, keys ...string) []any {
	var values []any
	for arg := range strings.SplitSeq(args, " ") {
		if arg != "" {
			values = append(values, strings.TrimPrefix(arg, "_"))
		}
	}
	return must(f.rdb.FCall(f.Context(), "stockade_v1_limit_"+name, keys, values...).Slice())
}

func (f *fixture) wantReply(reply []any, start string) {
	f.Helper()
	if got := strings.Trim(fmt.Sprint(reply), "[]") + " "; !strings.HasPrefix(got, start+" ") {
		f.Errorf("reply = %s, want %s", got, start)
	}
}

func TestFunctionsShareLimitsWithGo(t *testing.T) {
	withFunctions(t, func(f *fixture) {
		for _, algorithm := range algorithms {
			name := string(algorithm)
			l, rule := f.limiter(limit.Rule{Name: name, Algorithm: algorithm, Limit: 50, Window: 240 * time.Hour}), name+" 50 864000000 0"
			key, receipt := f.redisKey("limit", name, "张三"), f.redisKey("limit-id", name+":a%3Ab", "张三")
			f.wantReply(f.fcall("take", "5 "+rule, key, receipt), "ok 45 0")
			passed := race(f, 100, func(i int) (limit.Decision, error) {
				if i%2 == 0 {
					return l.Take(f.Context(), "张三", 1)
				}
				return limit.Decision{Allowed: f.fcall("take", "1 "+rule, key)[0] == "ok"}, nil
			})
			equal(f, "passed", passed, 45)
			f.wantReply(f.fcall("take", "1 "+rule, key), "rate_limited 0")
			f.wantReply(f.fcall("peek", "51 "+rule, key), "rate_limited 0 -1")
			f.wantReply(f.fcall("refund", "6 "+rule, key, receipt), "over_refund")
			equal(f, "refunded by Go", f.refund(l, "张三", "a:b", limit.All).Units, 5)
			f.wantReply(f.fcall("refund", "all "+rule, key, receipt), "ok 5 1")
			f.wantReply(f.fcall("reset", rule, key), "ok")
			equal(f, "remaining after reset", f.remaining(l, "张三"), 50)
		}

		now, key := time.Now().UnixMilli(), f.redisKey("limit", "sms", "k")
		f.wantReply(f.fcall("take", fmt.Sprint("2 calendar 5 ", now-1000, now+3_600_000), key), "ok 3")
		f.wantReply(f.fcall("take", "2 calendar 5 1000 2000", key), "other_period")
	})
}

func TestFunctionsReachSeveralKeysThroughTheHub(t *testing.T) {
	withFunctions(t, func(f *fixture) {
		user := limit.Rule{Name: "user", Limit: 3, Window: 24 * time.Hour}
		l := f.limiter(user, limit.Rule{Name: "global", Key: "all", Limit: 10, Window: 24 * time.Hour})
		userRule, globalRule := "token-bucket 3 86400000 0", "token-bucket 10 86400000 0"
		userKey := f.redisKey("limit", "user", "u")
		f.take(l, "u", 1)

		loans := fmt.Sprint(f.fcall("lend", userRule, userKey)[1], " ", f.fcall("lend", globalRule, f.redisKey("limit", "global", "all"))[1])
		f.wantReply(f.fcall("take", "1 "+userRule, userKey), "gathered")
		f.wantReply(f.fcall("take", "1 "+userRule+" "+globalRule+" "+loans, f.prefix+"limit-hub"), "ok 1 0")
		refused := f.fcall("take", "2 "+userRule+" "+globalRule+" "+loans, f.prefix+"limit-hub")
		equal(f, "the rule that refused", refused[4], any(int64(1)))
		equal(f, "everyone's remaining in Go", f.take(l, "u", 1).Rules[1].Remaining, 7)
		equal(f, "the user's remaining in Go", f.remaining(f.limiter(user), "u"), 0)
	})
}

func TestFunctionsShareCountersWithGo(t *testing.T) {
	withFunctions(t, func(f *fixture) {
		counter, key := f.counter(limit.CounterConfig{Name: "c"}), f.redisKey("counter", "c", "k")
		f.wantReply(f.fcall("counter_add", "09007199254740993 3600000 _ _ a", key), "ok 9007199254740993 3600000 0")
		equal(f, "replayed in Go", must(counter.AddOnce(f.Context(), "k", "a", 1<<53+1)).Replayed, true)
		must(counter.Add(f.Context(), "k", 1))
		f.wantReply(f.fcall("counter_add", "1 _ _ 9007199254740994", key), "out_of_bounds 9007199254740994")
		f.wantReply(f.fcall("counter_add", "2 _ _ _ a", key), "id_conflict")
		f.wantReply(f.fcall("counter_reset", "", key), "ok 9007199254740994")
		f.wantReply(f.fcall("counter_get", "", key), "ok 0 0")
	})
}

func TestFunctionsRefuseBadInput(t *testing.T) {
	withFunctions(t, func(f *fixture) {
		key, counter := f.redisKey("limit", "r", "k"), f.redisKey("counter", "c", "k")
		const rule = " token-bucket 10 1000 0"
		for _, reply := range [][]any{
			f.fcall("take", "", key), f.fcall("take", "1", key), f.fcall("take", "1"+rule),
			f.fcall("take", "0"+rule, key), f.fcall("take", "1e2"+rule, key), f.fcall("peek", "nan"+rule, key),
			f.fcall("take", "1 leaky 10 1000 0", key), f.fcall("take", "1 token-bucket -1 1000 0", key),
			f.fcall("take", "1 token-bucket 10 0.5 0", key), f.fcall("take", "1 sliding-log 10 1000 3", key),
			f.fcall("take", "1 token-bucket 1 31622400000 11", key), f.fcall("take", "1 calendar 5 2000 1000", key),
			f.fcall("take", "1"+rule, "user:1"), f.fcall("take", "1"+rule, key+"2"), f.fcall("take", "1"+rule+rule, key, key),
			f.fcall("take", "1"+rule, key, f.redisKey("limit-id", "other:id", "k")), f.fcall("refund", "0"+rule, key),
			f.fcall("take", "1"+rule, f.prefix+"limit-hub"), f.fcall("lend", "", key), f.fcall("lend", rule, counter),
			f.fcall("counter_add", "", counter), f.fcall("counter_add", "9223372036854775808", counter),
			f.fcall("counter_add", "1 -1", counter), f.fcall("counter_add", "1 0 5 4", counter),
			f.fcall("counter_add", "1", key), f.fcall("counter_get", ""),
		} {
			f.wantReply(reply, "invalid")
			equal(f, "values, of which one is the message", len(reply), 2)
		}
		equal(f, "keys written", must(f.rdb.Exists(f.Context(), key, counter).Result()), 0)
	})
}
