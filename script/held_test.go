package script_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/script"
)

func TestAnEntryThatIsRolledBackNeverReachesAGroup(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		keys := keysFor(prefix, "stock", "orders")
		const order = `
			local left = redis.call('DECRBY', KEYS[1], ARGV[1])
			local id = redis.call('XADD', KEYS[2], 'MAXLEN', 2, '*', 'left', left)
			redis.call('EXPIRE', KEYS[2], 1000)
			assert(left >= 0, 'sold out')
			return id`
		do(t, rdb, "set", keys[0], 3)
		do(t, rdb, "xgroup", "create", keys[1], "packers", "$", "mkstream")
		var placed []string
		for range 3 {
			_ = unchangedAfter(t, rdb, order, keys, 9)
			id, err := script.As[string](compile(t, rdb, order).Run(t.Context(), keys, 1))
			if err != nil {
				t.Fatal(err)
			}
			placed = append(placed, id)
		}
		_ = unchangedAfter(t, rdb, order, keys, 1)

		read, err := rdb.XReadGroup(t.Context(), &redis.XReadGroupArgs{Group: "packers", Consumer: "a", Streams: []string{keys[1], ">"}, Block: -1}).Result()
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, entry := range read[0].Messages {
			got = append(got, entry.ID)
		}
		if !slices.Equal(got, placed[1:]) {
			t.Errorf("the group read %v, want the last two of %v", got, placed)
		}
	})
}

func TestMessagesGoOutOnlyOnSuccess(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	ctx, channel := t.Context(), prefix+"news"
	subscriber := rdb.Subscribe(ctx, channel)
	defer subscriber.Close()
	if _, err := subscriber.Receive(ctx); err != nil {
		t.Fatal(err)
	}
	s := compile(t, rdb, `-- @refusal -1 sold_out
		local receivers = redis.call('PUBLISH', ARGV[1], ARGV[2])
		redis.call('publish', ARGV[1], 2)
		if ARGV[2] == 'raise' then error('no') end
		return ARGV[2] == 'refuse' and -1 or receivers`)
	for _, ending := range []string{"raise", "refuse"} {
		if _, err := s.Run(ctx, nil, channel, ending); !errors.Is(err, stockade.ErrRefused) {
			t.Fatal(ending, err)
		}
	}
	if _, err := s.Debug(ctx, script.DebugOptions{DryRun: true}, nil, channel, "dry"); err != nil {
		t.Fatal(err)
	}
	if receivers, err := script.As[int](s.Run(ctx, nil, channel, "sold")); receivers != 1 || err != nil {
		t.Fatal(receivers, err)
	}
	for _, want := range []string{"sold", "2"} {
		if message, err := subscriber.ReceiveMessage(ctx); err != nil || message.Payload != want {
			t.Fatalf("got %v, %v; want %s", message, err, want)
		}
	}
}

func TestAMessageThatTheACLDeniesUndoesTheWrites(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	rdb, keys := server.Client(), []string{"stock"}
	do(t, rdb, "acl", "setuser", "default", "resetchannels", "&open")
	failed := unchangedAfter(t, rdb, "redis.call('DECR', KEYS[1]) redis.call('PUBLISH', 'closed', 1)", keys)
	if !errors.Is(failed, stockade.ErrRefused) || !strings.Contains(failed.Message, "channel") {
		t.Error(failed)
	}

	// Redis 6.2 tells only when the first message has gone out.
	_, err := compile(t, rdb, "redis.call('DECR', KEYS[1]) redis.call('PUBLISH', 'open', 1) redis.call('PUBLISH', 'closed', 1)").Run(t.Context(), keys)
	undone := rdb.Exists(t.Context(), "stock").Val() == 0
	if undone != server.HasFunctions || failure(t, err).RolledBack != undone || errors.Is(err, stockade.ErrOutcomeUnknown) == undone {
		t.Errorf("undone: %t, after %v", undone, err)
	}
}
