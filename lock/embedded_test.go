package lock_test

import (
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/lock"
)

// The demo serves locks from miniredis, whose Lua and commands differ a little.
func TestLocksWorkOnTheDemoServer(t *testing.T) {
	t.Parallel()
	rdb := redis.NewClient(&redis.Options{Addr: miniredis.RunT(t).Addr()})
	t.Cleanup(func() { _ = rdb.Close() })
	locks := lockerOn(t, newClient(t, rdb, stockade.Config{Replicas: stockade.NoReplicas}), pushOnly)

	given := grant(t, locks, "x")
	_, err := locks.Renew(t.Context(), given.Owner, 0, "x")
	must(t, err)
	waiter := enqueue(t, locks, "x", lock.Read())
	if names, err := locks.Names(t.Context()); err != nil || len(names) != 1 {
		t.Errorf("got the names %q, %v", names, err)
	}
	must(t, locks.Release(t.Context(), given.Owner, "x"))
	must(t, granted(t, waiter).Release(t.Context()))
	writer := try(t, locks, "y")
	reader := reenter(t, locks, writer, "y", lock.Read())
	must(t, writer.Release(t.Context()))
	if page, err := locks.List(t.Context(), "", ""); err != nil || page.Locks[0].Holders[0].Mode != lock.ModeRead {
		t.Errorf("got the page %+v, %v", page, err)
	}
	must(t, reader.Release(t.Context()))
	if left := shardFields(t, rdb, "stockade:"); left != 0 {
		t.Errorf("%d fields are left", left)
	}
}
