package lock_test

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/lock"
)

func grant(t *testing.T, locks *lock.Locker, name string, options ...lock.Option) lock.Grant {
	t.Helper()
	given, err := locks.Grant(t.Context(), name, append([]lock.Option{lock.Wait(patience)}, options...)...)
	must(t, err)
	return given
}

func TestAnyProcessRenewsAndReleasesAGrant(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		given := grant(t, a, "x", lock.Also("y"))
		renewed, err := b.Renew(t.Context(), given.Owner, time.Hour, "y", "x")
		must(t, err)
		if !reflect.DeepEqual(renewed, given) {
			t.Errorf("renewing %v gave %v", given, renewed)
		}
		_, err = b.Renew(t.Context(), given.Owner, 0, "x")
		must(t, err)
		if left := show(t, a, "x").Holders[0].ExpiresAfter; left < 59*time.Minute {
			t.Errorf("%v of the hour is left", left)
		}

		_, err = b.Renew(t.Context(), "stranger", 0, "x")
		wantError(t, err, lock.ErrNotHeld)
		wantError(t, b.Release(t.Context(), "stranger", "x"), lock.ErrNotHeld)
		wantBusy(t, a, "x")
		must(t, b.Release(t.Context(), given.Owner, "x", "y", "x"))
		wantError(t, b.Release(t.Context(), given.Owner, "x"), lock.ErrNotHeld)
		try(t, a, "x", lock.Also("y"))
	})
}

func TestTheSameOwnerGetsTheSameGrant(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		first, again := grant(t, a, "x", lock.Owner("job-7")), grant(t, b, "x", lock.Owner("job-7"))
		if first.Fence != again.Fence || again.Owner != "job-7" {
			t.Errorf("got %v, and then %v", first, again)
		}

		// A repeat that fails must not take back what the first call was told it has.
		try(t, a, "z")
		_, err := b.Grant(t.Context(), "x", lock.Also("z"), lock.Owner("job-7"), lock.Wait(0))
		wantError(t, err, lock.ErrBusy)
		must(t, b.Release(t.Context(), "job-7", "x"))
		try(t, a, "x")
	})
}

func TestAWaitThatMovesToAnotherProcessKeepsItsPlace(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		held := try(t, a, "x")
		ctx, disconnect := context.WithCancel(t.Context())
		first := start(ctx, a, "x", lock.Owner("job-7"))
		awaitCounts(t, a, "x", 1, 1)
		enqueue(t, a, "x", lock.Owner("later"))

		repeat := start(t.Context(), b, "x", lock.Owner("job-7"))
		must(t, held.Release(t.Context()))
		granted(t, repeat)
		disconnect()
		receive(t, first)
		if state := show(t, a, "x"); state.Holders[0].Owner != "job-7" || len(state.Waiters) != 1 {
			t.Errorf("got %+v", state)
		}
	})
}

func TestAGrantExpiresAndWakesItsWaiter(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		const lease = 400 * time.Millisecond
		for name, mode := range map[string]lock.Option{"mutex": lock.Permits(1), "pool": lock.Permits(2)} {
			if name == "pool" {
				try(t, a, name, mode) // ahead of the one that expires
			}
			started := time.Now()
			given := grant(t, a, name, mode, lock.Lease(lease))
			next := grant(t, b, name, mode)
			if waited := time.Since(started); waited < lease || next.Fence <= given.Fence {
				t.Errorf("%v followed %v after %v", next, given, waited)
			}
			_, err := a.Renew(t.Context(), given.Owner, 0, name)
			wantError(t, err, lock.ErrNotHeld)
			wantError(t, a.Release(t.Context(), given.Owner, name), lock.ErrNotHeld)
			must(t, a.Release(t.Context(), next.Owner, name))
		}
	})
}

func TestAGrantHasItsFullLeaseAfterAWait(t *testing.T) {
	eachPair(t, lock.Config{Lease: time.Hour, WaiterTimeout: time.Minute}, func(t *testing.T, a, b *lock.Locker) {
		grant(t, a, "y", lock.Lease(200*time.Millisecond))
		given := grant(t, b, "x", lock.Also("y"))
		for name := range given.Fences {
			if left := show(t, a, name).Holders[0].ExpiresAfter; left < 59*time.Minute {
				t.Errorf("%s has %v left", name, left)
			}
		}
	})
}

func TestShowAndNames(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		holder := grant(t, a, "x", lock.Permits(2), lock.Owner("one"))
		enqueue(t, b, "x", lock.Owner("two"))
		enqueue(t, b, "x", lock.Owner("three"), lock.Read())
		state := show(t, a, "x")
		for _, entries := range [][]lock.Entry{state.Holders, state.Waiters} {
			for i, entry := range entries {
				if entry.ExpiresAfter <= 0 || entry.ExpiresAfter > time.Minute {
					t.Errorf("%s expires in %v", entry.Owner, entry.ExpiresAfter)
				}
				entries[i].ExpiresAfter = 0
			}
		}
		want := lock.State{
			Holders: []lock.Entry{{Owner: "one", Mode: lock.ModeSemaphore, Permits: 2, Fence: holder.Fence}},
			Waiters: []lock.Entry{{Owner: "two", Mode: lock.ModeWrite}, {Owner: "three", Mode: lock.ModeRead}},
		}
		if !reflect.DeepEqual(state, want) {
			t.Errorf("got %+v, want %+v", state, want)
		}

		others := grant(t, a, "订单", lock.Also("a", "b", "c")).Fences
		others["x"] = 0
		names, err := b.Names(t.Context())
		must(t, err)
		if want := slices.Sorted(maps.Keys(others)); !slices.Equal(names, want) {
			t.Errorf("got %q, want %q", names, want)
		}
	})
}

func TestListGivesEveryHeldLockInPages(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		var jobs []string
		for i := range 400 {
			jobs = append(jobs, fmt.Sprintf("job*%03d", i))
		}
		for names := range slices.Chunk(jobs, lock.MaxNames) {
			grant(t, a, names[0], lock.Also(names[1:]...), lock.Owner("me"))
		}
		for range lock.MaxListed + 3 {
			grant(t, a, "jobless", lock.Read())
		}

		var listed []string
		pages := 0
		for cursor := ""; pages == 0 || cursor != ""; pages++ {
			page, err := b.List(t.Context(), "job*", cursor)
			must(t, err)
			for _, held := range page.Locks {
				listed = append(listed, held.Name+" "+held.Holders[0].Owner)
			}
			cursor = page.Next
		}
		slices.Sort(listed)
		if listed = slices.Compact(listed); pages < 2 || len(listed) != len(jobs) || listed[0] != "job*000 me" {
			t.Errorf("%d pages gave %q", pages, listed)
		}

		page, err := b.List(t.Context(), "jobless", "")
		must(t, err)
		if len(page.Locks) != 1 || len(page.Locks[0].Holders) != lock.MaxListed || page.Locks[0].More != 3 || page.Next != "" {
			t.Errorf("got %+v", page)
		}
		for _, cursor := range []string{"x", "4-0", "-1-0", "1-2x"} {
			_, err = b.List(t.Context(), "", cursor)
			wantError(t, err, stockade.ErrInvalid)
		}
	})
}
