package script_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/script"
)

func TestMain(m *testing.M) {
	logging.Disable()
	redistest.Main(m)
}

// patience keeps an overloaded machine from looking like an outage.
const patience = time.Minute

func newClient(t *testing.T, rdb redis.UniversalClient) *stockade.Client {
	t.Helper()
	client, err := stockade.New(rdb, stockade.Config{Timeout: patience, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	return client
}

// compile returns source as the script "test.lua".
func compile(t *testing.T, rdb redis.UniversalClient, source string) *script.Script {
	t.Helper()
	runner, err := script.New(newClient(t, rdb), script.Config{})
	if err != nil {
		t.Fatal(err)
	}
	s, err := runner.Add("test.lua", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// keysFor returns keys that share a slot.
func keysFor(prefix string, names ...string) []string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = "{" + prefix + "}" + name
	}
	return keys
}

func failure(t *testing.T, err error) *script.Error {
	t.Helper()
	failed, ok := errors.AsType[*script.Error](err)
	if !ok {
		t.Fatalf("got %v, want a *script.Error", err)
	}
	return failed
}

func do(t *testing.T, rdb redis.UniversalClient, args ...any) {
	t.Helper()
	if err := rdb.Do(t.Context(), args...).Err(); err != nil {
		t.Fatal(err)
	}
}

// contents describes everything about keys but their expiry.
func contents(ctx context.Context, rdb redis.UniversalClient, keys []string) []string {
	described := make([]string, len(keys))
	for i, key := range keys {
		var value any
		kind, err := rdb.Type(ctx, key).Result()
		switch kind {
		case "string":
			value, err = rdb.Get(ctx, key).Result()
		case "hash":
			value, err = rdb.HGetAll(ctx, key).Result()
		case "list":
			value, err = rdb.LRange(ctx, key, 0, -1).Result()
		case "zset":
			value, err = rdb.ZRangeWithScores(ctx, key, 0, -1).Result()
		case "stream":
			value, err = describeStream(ctx, rdb, key)
		case "set":
			var members []string
			members, err = rdb.SMembers(ctx, key).Result()
			value = slices.Sorted(slices.Values(members))
		}
		if err != nil {
			panic(err)
		}
		described[i] = fmt.Sprintf("%s %#v", kind, value)
	}
	return described
}

// describeStream includes what decides the next id and the lag of each group.
func describeStream(ctx context.Context, rdb redis.UniversalClient, key string) (string, error) {
	entries, entriesErr := rdb.XRange(ctx, key, "-", "+").Result()
	groups, groupsErr := rdb.XInfoGroups(ctx, key).Result()
	info, err := rdb.XInfoStream(ctx, key).Result()
	if err := errors.Join(entriesErr, groupsErr, err); err != nil {
		return "", err
	}
	return fmt.Sprint(entries, groups, info.LastGeneratedID, info.EntriesAdded), nil
}

// expiryScript tells the exact time of expiry, for which Redis 6.2 has no command.
const expiryScript = `
local function now() local t = redis.call('TIME') return t[1] * 1000 + math.floor(t[2] / 1000) end
while true do
  local before, ttl, after = now(), redis.call('PTTL', KEYS[1]), now()
  if ttl < 0 then return ttl elseif before == after then return after + ttl end
end`

// state describes keys with their expiry.
func state(ctx context.Context, rdb redis.UniversalClient, keys []string) []string {
	described := contents(ctx, rdb, keys)
	for i, key := range keys {
		expiry, err := rdb.Eval(ctx, expiryScript, []string{key}).Int64()
		if err != nil {
			panic(err)
		}
		described[i] += fmt.Sprint(" expiring ", expiry)
	}
	return described
}

// unchangedAfter runs a script that must fail and leave its keys alone.
func unchangedAfter(t *testing.T, rdb redis.UniversalClient, source string, keys []string, args ...any) *script.Error {
	t.Helper()
	before := state(t.Context(), rdb, keys)
	_, err := compile(t, rdb, source).Run(t.Context(), keys, args...)
	failed := failure(t, err)
	if after := state(t.Context(), rdb, keys); !slices.Equal(before, after) || !failed.RolledBack {
		t.Fatalf("after %v (rolled back: %t)\nbefore: %.300q\nafter:  %.300q", err, failed.RolledBack, before, after)
	}
	return failed
}
