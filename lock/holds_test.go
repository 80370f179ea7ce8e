package lock_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/lock"
)

func reenter(t *testing.T, locks *lock.Locker, outer *lock.Lock, name string, options ...lock.Option) *lock.Lock {
	t.Helper()
	inner, err := locks.Try(outer.Context(), name, options...)
	must(t, err)
	if inner.Fence() != outer.Fence() {
		t.Errorf("re-entry changed the fence from %d to %d", outer.Fence(), inner.Fence())
	}
	return inner
}

func TestAWriterThatStaysAsAReaderIsDowngraded(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		writer := try(t, a, "doc")
		otherReader, otherWriter := enqueue(t, b, "doc", lock.Read()), enqueue(t, b, "doc")
		must(t, reenter(t, a, writer, "doc", lock.Read()).Release(t.Context()))
		reader := reenter(t, a, writer, "doc", lock.Read())
		again := reenter(t, a, reader, "doc") // it is still the writer
		must(t, writer.Release(t.Context()))
		awaitCounts(t, b, "doc", 1, 2)

		must(t, again.Release(t.Context()))
		must(t, granted(t, otherReader).Release(t.Context()))
		_, err := a.Acquire(reader.Context(), "doc")
		wantError(t, err, lock.ErrUpgrade)
		awaitCounts(t, b, "doc", 1, 1)
		must(t, reader.Release(t.Context()))
		granted(t, otherWriter)
	})
}

func TestOnlyWhatTheRemainingHoldsNeedStaysHeld(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		three := lock.Permits(3)
		writer := try(t, a, "x")
		reader, heavy := reenter(t, a, writer, "x", lock.Read()), reenter(t, a, writer, "x", three, lock.Weight(2))
		must(t, writer.Release(t.Context()))
		wantBusy(t, b, "x", lock.Read())
		wantBusy(t, b, "x", three)

		must(t, reader.Release(t.Context()))
		try(t, b, "x", three)
		_, err := a.Try(heavy.Context(), "x", three, lock.Weight(3))
		wantError(t, err, lock.ErrUpgrade)
		reenter(t, a, heavy, "x", three)
		wantBusy(t, b, "x", three)
		must(t, heavy.Release(t.Context()))
		try(t, b, "x", three)
		wantBusy(t, b, "x", three)
	})
}

func TestNamedHoldsReenterAndRepeatSafely(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		me := lock.Owner("me")
		rival := try(t, b, "x")
		waiting := enqueue(t, a, "x", me, lock.HoldID("1"), lock.Lease(time.Hour))
		must(t, rival.Release(t.Context()))
		outer := granted(t, waiting)
		for range 2 {
			if inner := grant(t, b, "x", me, lock.HoldID("2,订单"), lock.Lease(time.Second)); inner.Fence != outer.Fence() {
				t.Errorf("the fence went from %d to %d", outer.Fence(), inner.Fence)
			}
		}
		if left := show(t, a, "x").Holders[0].ExpiresAfter; left < 59*time.Minute {
			t.Errorf("the inner hold cut the lease to %v", left)
		}

		// A nested call that fails takes back its own hold, and no other.
		try(t, b, "z")
		_, err := a.Grant(t.Context(), "x", me, lock.HoldID("3"), lock.Also("z"), lock.Wait(0))
		wantError(t, err, lock.ErrBusy)
		wantError(t, a.Release(t.Context(), "me", "x"), lock.ErrNotHeld)

		must(t, a.ReleaseHold(t.Context(), "me", "2,订单", "x"))
		wantError(t, a.ReleaseHold(t.Context(), "me", "2,订单", "x"), lock.ErrNotHeld)
		wantBusy(t, b, "x")
		must(t, outer.Release(t.Context()))
		awaitCounts(t, b, "x", 0, 0)
	})
}

func TestAnOwnersHoldsAreBounded(t *testing.T) {
	c := newClocked(t, steady)
	for i := range lock.MaxHolds {
		grant(t, c.Locker, "x", lock.Owner("me"), lock.HoldID(fmt.Sprint(i)))
	}
	_, err := c.Grant(t.Context(), "x", lock.Owner("me"), lock.HoldID("one more"))
	wantError(t, err, stockade.ErrOverloaded)
	must(t, c.Break(t.Context(), "x", "me"))
	try(t, c.Locker, "x")
}

func TestPermitsCanChangeProcessByProcess(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		two, five := lock.Permits(2), lock.Permits(5)
		holders := []*lock.Lock{try(t, a, "pool", two)}
		for range 4 {
			holders = append(holders, try(t, b, "pool", five))
			wantBusy(t, a, "pool", two)
		}
		wantBusy(t, b, "pool", five)

		waiter := enqueue(t, a, "pool", two)
		for _, held := range holders[:3] {
			must(t, held.Release(t.Context()))
		}
		awaitCounts(t, a, "pool", 2, 1)
		must(t, holders[3].Release(t.Context()))
		granted(t, waiter)
	})
}

func TestAHeavyWaiterIsNotPassed(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		five := lock.Permits(5)
		held := try(t, a, "pool", five, lock.Weight(3))
		heavy := enqueue(t, b, "pool", five, lock.Weight(4))
		wantBusy(t, a, "pool", five)
		light := enqueue(t, a, "pool", five)
		must(t, held.Release(t.Context()))
		granted(t, heavy)
		granted(t, light)
		wantBusy(t, a, "pool", five)
	})
}

func TestALockIsKeptForItsLeastTime(t *testing.T) {
	c := newClocked(t, steady)
	me, least := lock.Owner("me"), lock.MinHold(time.Hour)
	must(t, c.Do(t.Context(), "released", func(context.Context, int64) error { return nil }, least, me))
	grant(t, c.Locker, "dead", least, me)
	grant(t, c.Locker, "long", least, me, lock.Lease(2*time.Hour))
	if !show(t, c.Locker, "released").Holders[0].Released {
		t.Error("Show does not say that it was released")
	}
	_, err := c.Renew(t.Context(), "me", 0, "released")
	wantError(t, err, lock.ErrNotHeld)
	wantError(t, c.Release(t.Context(), "me", "released"), lock.ErrNotHeld)

	c.move(time.Hour)
	grant(t, c.Locker, "long", least, me) // a retry, which does not start the time again
	wantBusy(t, c.Locker, "released", me)
	wantBusy(t, c.Locker, "released")
	wantBusy(t, c.Locker, "dead")
	c.move(time.Millisecond)
	must(t, c.Release(t.Context(), "me", "long"))
	try(t, c.Locker, "released", lock.Also("dead", "long"))
}

func TestACallThatFailsLeavesNoLeastTime(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		try(t, a, "y")
		wantBusy(t, b, "x", lock.Also("y"), lock.MinHold(time.Hour))
		awaitCounts(t, a, "x", 0, 0)
	})
}

func TestAWaiterFollowsAtTheEndOfTheLeastTime(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		const least = 500 * time.Millisecond
		first := try(t, a, "x")
		second, third := enqueue(t, b, "x", lock.MinHold(least)), enqueue(t, a, "x")
		started := time.Now()
		must(t, first.Release(t.Context()))
		must(t, granted(t, second).Release(t.Context()))
		granted(t, third)
		if waited := time.Since(started); waited < least-time.Millisecond {
			t.Errorf("the lock was kept for %v", waited)
		}
	})
}

func TestBreakHitsOnlyTheHolderThatItNames(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		stuck := try(t, a, "x", lock.Owner("stuck"), lock.MinHold(time.Hour))
		waiter := enqueue(t, b, "x", lock.Owner("next"))
		wantError(t, b.Break(t.Context(), "x", "next"), lock.ErrNotHeld)
		must(t, b.Break(t.Context(), "x", "stuck"))
		next := granted(t, waiter)
		wantError(t, b.Break(t.Context(), "x", "stuck"), lock.ErrNotHeld)
		wantError(t, stuck.Release(t.Context()), lock.ErrLost)
		must(t, next.Release(t.Context()))
	})
}
