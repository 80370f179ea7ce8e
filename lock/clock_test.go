package lock_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/lock"
)

// clocked is a locker whose Redis has a clock that moves only when it is told to.
type clocked struct {
	*lock.Locker
	rdb    *redis.Client
	prefix string
	nowMS  *atomic.Int64
}

func newClocked(t *testing.T, config lock.Config) clocked {
	t.Helper()
	t.Parallel()
	c := clocked{nowMS: new(atomic.Int64)}
	c.rdb, c.prefix = redistest.Shared(t)
	c.nowMS.Store(1_800_000_000_000)
	client := newClient(t, c.rdb, stockade.Config{Prefix: c.prefix})
	(*engine.Engine)(client).SetTestClock(func() time.Time { return time.UnixMilli(c.nowMS.Load()) })
	c.Locker = lockerOn(t, client, config)
	return c
}

func (c clocked) move(d time.Duration) { c.nowMS.Add(d.Milliseconds()) }

func TestNoHoldOutlastsItsLengthWhenTheClockStepsBack(t *testing.T) {
	const length = time.Minute
	c := newClocked(t, steady)
	pool := lock.Permits(2)
	fences := map[string]int64{
		"mutex":      grant(t, c.Locker, "mutex").Fence,
		"readers":    max(grant(t, c.Locker, "readers", lock.Read()).Fence, grant(t, c.Locker, "readers", lock.Read()).Fence),
		"pool":       max(grant(t, c.Locker, "pool", pool).Fence, grant(t, c.Locker, "pool", pool).Fence),
		"least time": grant(t, c.Locker, "least time", lock.Lease(time.Second), lock.MinHold(length)).Fence,
		"released":   grant(t, c.Locker, "released", lock.Lease(time.Hour), lock.MinHold(length), lock.Owner("me")).Fence,
	}
	must(t, c.Release(t.Context(), "me", "released"))

	c.move(-time.Hour)
	for name := range fences {
		if left := show(t, c.Locker, name).Holders[0].ExpiresAfter; left != length {
			t.Errorf("%s has %v left", name, left)
		}
		wantBusy(t, c.Locker, name, pool)
	}
	c.move(length)
	for name := range fences {
		wantBusy(t, c.Locker, name, pool)
	}
	c.move(time.Millisecond)
	for name, fence := range fences {
		if next := try(t, c.Locker, name).Fence(); next <= fence {
			t.Errorf("the fence of %s went from %d to %d", name, fence, next)
		}
	}
}

func TestDeadWaitersRunOutTogetherWhenTheClockStepsBack(t *testing.T) {
	c := newClocked(t, pushOnly)
	holder := grant(t, c.Locker, "x")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for i := range 5 {
		start(ctx, c.Locker, "x", lock.Owner(fmt.Sprint(i)))
	}
	awaitCounts(t, c.Locker, "x", 1, 5)
	c.move(-24 * time.Hour)
	_, err := c.Renew(t.Context(), holder.Owner, 0, "x")
	must(t, err)
	c.move(time.Hour + time.Millisecond)
	if state := show(t, c.Locker, "x"); !state.IsFree() {
		t.Errorf("got %+v", state)
	}
}
