package lock_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/lock"
)

func TestMutex(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		a, b := newLocker(t, rdb, prefix, steady), newLocker(t, rdb, prefix, steady)
		for _, name := range []string{"invoice:9001", "{a}b}", " ", "订单 42", "%7B", strings.Repeat("n", lock.MaxNameBytes)} {
			first := try(t, a, name)
			wantBusy(t, a, name)
			wantBusy(t, b, name)
			must(t, first.Err())
			must(t, first.Release(t.Context()))
			wantError(t, first.Release(t.Context()), lock.ErrNotHeld)
			wantError(t, context.Cause(first.Context()), lock.ErrNotHeld)

			second := try(t, b, name)
			if second.Fence() <= first.Fence() {
				t.Errorf("the fence went from %d to %d", first.Fence(), second.Fence())
			}
			must(t, second.Release(t.Context()))
		}
		if left := shardFields(t, rdb, prefix); left != 0 {
			t.Errorf("free locks left %d fields", left)
		}
	})
}

func TestWaitersAreWokenInOrder(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		for _, name := range []string{"a", "b", "c", "d"} { // on every node of the cluster
			held := try(t, a, name)
			var waiters []<-chan outcome
			for i := range 6 {
				waiters = append(waiters, enqueue(t, []*lock.Locker{a, b}[i%2], name))
			}
			for _, waiter := range waiters {
				must(t, held.Release(t.Context()))
				wantBusy(t, a, name)
				next := granted(t, waiter)
				if next.Fence() <= held.Fence() {
					t.Fatalf("the fence went from %d to %d", held.Fence(), next.Fence())
				}
				held = next
			}
			must(t, held.Release(t.Context()))
		}
	})
}

func TestReadersShareAndDoNotStarveAWriter(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		first, second := try(t, a, "doc", lock.Read()), try(t, b, "doc", lock.Read())
		writer := enqueue(t, a, "doc")
		wantBusy(t, b, "doc", lock.Read())
		later := []<-chan outcome{enqueue(t, a, "doc", lock.Read()), enqueue(t, b, "doc", lock.Read())}

		must(t, first.Release(t.Context()))
		awaitCounts(t, a, "doc", 1, 3)
		must(t, second.Release(t.Context()))
		held := granted(t, writer)
		awaitCounts(t, a, "doc", 1, 2)
		must(t, held.Release(t.Context()))
		granted(t, later[0])
		granted(t, later[1])
	})
}

func TestReadersGoOnWhenTheWriterAheadLeaves(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		try(t, a, "doc", lock.Read())
		ctx, cancel := context.WithCancel(t.Context())
		writer := start(ctx, a, "doc")
		awaitCounts(t, a, "doc", 1, 1)
		reader := enqueue(t, b, "doc", lock.Read())
		cancel()
		wantError(t, receive(t, writer).err, context.Canceled)
		granted(t, reader)
	})
}

func TestManyReadersAreLetInTogether(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		const readers = 700 // more than one call promotes, and than Show lists
		writer := try(t, a, "doc")
		var waiters []<-chan outcome
		for range readers {
			waiters = append(waiters, start(t.Context(), b, "doc", lock.Read()))
		}
		awaitCounts(t, a, "doc", 1, readers)
		must(t, writer.Release(t.Context()))
		fences := map[int64]bool{}
		for _, waiter := range waiters {
			fences[granted(t, waiter).Fence()] = true
		}
		if len(fences) != readers {
			t.Errorf("%d readers got %d fences", readers, len(fences))
		}
	})
}

func TestSemaphore(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		three := lock.Permits(3)
		try(t, a, "pool", three)
		wantBusy(t, b, "pool")
		wantBusy(t, b, "pool", lock.Read())
		middle := try(t, b, "pool", three)
		try(t, b, "pool", three)
		wantBusy(t, a, "pool", three)

		waiter := enqueue(t, a, "pool", three)
		must(t, middle.Release(t.Context()))
		granted(t, waiter)
		wantBusy(t, a, "pool", three)
	})
}

func TestEveryModeKeepsItsBoundUnderLoad(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		var writers, readers, pooled atomic.Int64
		modes := []struct {
			option lock.Option
			inside *atomic.Int64
			most   int64
		}{{lock.Permits(1), &writers, 1}, {lock.Read(), &readers, 100}, {lock.Permits(2), &pooled, 2}}
		var group sync.WaitGroup
		for i := range 24 {
			group.Go(func() {
				mode := modes[i%3]
				for range 15 {
					err := []*lock.Locker{a, b}[i%2].Do(t.Context(), "shared", func(context.Context, int64) error {
						defer mode.inside.Add(-1)
						if mode.inside.Add(1) > mode.most {
							return errors.New("too many holders")
						}
						time.Sleep(50 * time.Microsecond)
						for _, other := range modes {
							if other.inside != mode.inside && other.inside.Load() > 0 {
								return errors.New("two modes at once")
							}
						}
						return nil
					}, mode.option)
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		awaitCounts(t, a, "shared", 0, 0)
	})
}

func TestSeveralNamesInAnyOrderDoNotDeadlock(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		names := []string{"a", "b", "c", "d", "e", "f", "g"}
		var fences [7]atomic.Int64
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(i)))
				for range 10 {
					picked := random.Perm(len(names))[:2+i%4]
					var others []string
					for _, n := range picked {
						others = append(others, names[n])
					}
					err := []*lock.Locker{a, b}[i%2].Do(t.Context(), names[picked[0]], func(_ context.Context, fence int64) error {
						for _, n := range picked {
							if last := fences[n].Swap(fence); last >= fence {
								return fmt.Errorf("the fence of %s went from %d to %d", names[n], last, fence)
							}
						}
						return nil
					}, lock.Also(others...), lock.Wait(patience))
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
	})
}

func TestSeveralNamesAreAllOrNone(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		middle := try(t, a, "b")
		wantBusy(t, b, "a", lock.Also("b", "c"))
		awaitCounts(t, a, "a", 0, 0)
		awaitCounts(t, a, "c", 0, 0)

		waiter := enqueue(t, b, "b", lock.Also("a", "c", "d", "e"))
		must(t, try(t, a, "c", lock.Also("d", "e")).Release(t.Context())) // it holds none of the later ones

		must(t, middle.Release(t.Context()))
		must(t, granted(t, waiter).Release(t.Context()))
		all := try(t, b, "c", lock.Also("b", "a"))
		for name, fence := range all.Fences() {
			if holders := show(t, a, name).Holders; len(holders) != 1 || holders[0].Fence != fence || fence > all.Fence() {
				t.Errorf("%s has the fence %d, and the holders %v", name, fence, holders)
			}
		}
		if len(all.Fences()) != 3 {
			t.Errorf("got the fences %v", all.Fences())
		}
	})
}

func TestReentry(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		outer := try(t, a, "x")
		inner, err := a.Acquire(outer.Context(), "x", lock.Also("y"))
		must(t, err)
		if inner.Fences()["x"] != outer.Fence() {
			t.Errorf("re-entry changed the fence from %d to %d", outer.Fence(), inner.Fences()["x"])
		}
		must(t, a.Do(inner.Context(), "x", func(context.Context, int64) error { return nil }, lock.Read()))
		_, err = b.Try(outer.Context(), "x") // another client
		wantError(t, err, lock.ErrBusy)

		must(t, outer.Release(t.Context()))
		wantBusy(t, b, "x")
		must(t, inner.Err())
		must(t, inner.Release(t.Context()))
		try(t, b, "x", lock.Also("y"))

		_, err = a.Try(context.WithoutCancel(outer.Context()), "x")
		wantError(t, err, lock.ErrBusy)
	})
}

func TestLockersOfOneClientReenterEachOther(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	client := newClient(t, rdb, stockade.Config{Prefix: prefix})
	outer := try(t, lockerOn(t, client, steady), "x")
	inner, err := lockerOn(t, client, pushOnly).Try(outer.Context(), "x")
	must(t, err)
	must(t, outer.Release(t.Context()))
	must(t, inner.Release(t.Context()))
	if left := shardFields(t, rdb, prefix); left != 0 {
		t.Errorf("%d fields are left", left)
	}
}

func TestUpgradeIsRefused(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		reader := try(t, a, "x", lock.Read(), lock.Owner("me"))
		writer := enqueue(t, b, "x")
		_, err := a.Acquire(reader.Context(), "x")
		wantError(t, err, lock.ErrUpgrade)
		_, err = b.Grant(t.Context(), "x", lock.Owner("me"))
		wantError(t, err, lock.ErrUpgrade)

		again, err := a.Acquire(reader.Context(), "x", lock.Read()) // passes the writer, or it would deadlock
		must(t, err)
		must(t, again.Release(t.Context()))
		must(t, reader.Release(t.Context()))
		granted(t, writer)
	})
}

func TestAWaitEndsWithItsContextOrItsLimit(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		try(t, a, "x")
		_, err := b.Acquire(t.Context(), "x", lock.Wait(30*time.Millisecond))
		wantError(t, err, lock.ErrBusy)
		if code := stockade.Code(err); code != "lock_busy" || !errors.Is(err, stockade.ErrRefused) {
			t.Errorf("%v has the code %q", err, code)
		}

		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		defer cancel()
		_, err = b.Acquire(ctx, "x")
		wantError(t, err, context.DeadlineExceeded)
		if errors.Is(err, lock.ErrBusy) {
			t.Errorf("%v is also ErrBusy", err)
		}
		awaitCounts(t, a, "x", 1, 0)
	})
}

type traceKey struct{}

func TestALockOutlivesTheContextThatAcquiredIt(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		ctx, cancel := context.WithCancel(context.WithValue(t.Context(), traceKey{}, "span"))
		held, err := a.Acquire(ctx, "x")
		must(t, err)
		cancel()
		must(t, held.Context().Err())
		if held.Context().Value(traceKey{}) != "span" {
			t.Error("the context lost its values")
		}
		wantBusy(t, b, "x")

		if err := held.Release(ctx); err != nil && !errors.Is(err, stockade.ErrOutcomeUnknown) {
			t.Error(err)
		}
		awaitCounts(t, b, "x", 0, 0)
	})
}

func TestDoAlwaysReleases(t *testing.T) {
	eachPair(t, steady, func(t *testing.T, a, b *lock.Locker) {
		failure := errors.New("the work failed")
		wantError(t, a.Do(t.Context(), "x", func(context.Context, int64) error { return failure }), failure)

		func() {
			defer func() {
				if recover() == nil {
					t.Error("the panic was swallowed")
				}
			}()
			_ = a.Do(t.Context(), "x", func(context.Context, int64) error { panic(failure) }, lock.Wait(0))
		}()

		ctx, cancel := context.WithCancel(t.Context())
		err := a.Do(ctx, "x", func(ctx context.Context, _ int64) error {
			cancel()
			return ctx.Err()
		}, lock.Wait(0))
		wantError(t, err, context.Canceled)
		awaitCounts(t, b, "x", 0, 0)
	})
}

func TestLeasesAreRenewedInBatches(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		const count, lease = 200, 3 * time.Second
		var calls, renewals atomic.Int64
		client := newClient(t, rdb, stockade.Config{Prefix: prefix, OnBatch: func(op string, requests int, _ time.Duration, _ error) {
			if op == "lock.renew" {
				calls.Add(1)
				renewals.Add(int64(requests))
			}
		}})
		locks := lockerOn(t, client, lock.Config{Lease: lease})
		var pending []<-chan outcome
		for range count {
			pending = append(pending, start(t.Context(), locks, "doc", lock.Read()))
		}
		var holds []*lock.Lock
		for _, done := range pending {
			holds = append(holds, granted(t, done))
		}
		time.Sleep(lease + lease/10)
		wantBusy(t, locks, "doc")
		for _, held := range holds {
			must(t, held.Release(t.Context()))
		}
		if renewals.Load() < 4*calls.Load() {
			t.Errorf("%d renewals took %d calls", renewals.Load(), calls.Load())
		}
	})
}

func TestAPushedGrantGetsItsFullLease(t *testing.T) {
	eachPair(t, lock.Config{Lease: time.Hour, WaiterTimeout: time.Minute}, func(t *testing.T, a, b *lock.Locker) {
		held := try(t, a, "x")
		waiter := enqueue(t, b, "x")
		must(t, held.Release(t.Context()))
		granted(t, waiter)
		eventually(t, "the lease is an hour", func() bool { return show(t, a, "x").Holders[0].ExpiresAfter > 59*time.Minute })
	})
}

func TestClosingEndsHoldersAndWaiters(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	client := newClient(t, rdb, stockade.Config{Prefix: prefix})
	closing, rival := lockerOn(t, client, pushOnly), newLocker(t, rdb, prefix, pushOnly)
	stopping := try(t, closing, "x")
	own := enqueue(t, closing, "x")
	other := enqueue(t, rival, "x")
	working := try(t, closing, "still in use")
	context.AfterFunc(stopping.Context(), func() { _ = stopping.Release(t.Context()) })

	closed := make(chan error, 1)
	go func() { closed <- client.Close(t.Context()) }()
	wantError(t, receive(t, own).err, stockade.ErrClosed)
	granted(t, other)
	must(t, receive(t, closed))
	wantError(t, context.Cause(working.Context()), lock.ErrLost)
	wantBusy(t, rival, "still in use")
	_, err := closing.Try(t.Context(), "y")
	wantError(t, err, stockade.ErrClosed)
}

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	locks := newLocker(t, rdb, prefix, steady)
	for _, c := range []struct {
		name    string
		options []lock.Option
		says    string
	}{
		{"", nil, "name is empty"},
		{"a\tb", nil, "control character"},
		{"\xff", nil, "UTF-8"},
		{strings.Repeat("n", 513), nil, "the limit is 512"},
		{"x", []lock.Option{lock.Also("y", "")}, "name is empty"},
		{"x", []lock.Option{lock.Also(slices.Repeat([]string{"y"}, 100)...)}, "from 1 to 100"},
		{"x", []lock.Option{lock.Permits(0)}, "permits is 0"},
		{"x", []lock.Option{lock.Permits(10_001)}, "permits is 10001"},
		{"x", []lock.Option{lock.Permits(2), lock.Read()}, "cannot also have permits"},
		{"x", []lock.Option{lock.Permits(2), lock.Weight(3)}, "the weight is 3"},
		{"x", []lock.Option{lock.Weight(0)}, "the weight is 0"},
		{"x", []lock.Option{lock.Read(), lock.Weight(2)}, "the weight is 2"},
		{"x", []lock.Option{lock.MinHold(30)}, "the least time to hold is 30ns"},
		{"x", []lock.Option{lock.HoldID("a\x1fb")}, "control character"},
		{"x", []lock.Option{lock.Lease(30)}, "the lease is 30ns"},
		{"x", []lock.Option{lock.Lease(-time.Second)}, "the lease is -1s"},
		{"x", []lock.Option{lock.Lease(lock.MaxLease + time.Hour)}, "30 days"},
		{"x", []lock.Option{lock.Wait(-1)}, "negative"},
		{"x", []lock.Option{lock.Owner("a\nb")}, "owner"},
	} {
		_, err := locks.Acquire(t.Context(), c.name, c.options...)
		if !errors.Is(err, stockade.ErrInvalid) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want invalid input that says %q", err, c.says)
		}
	}
	_, err := locks.Renew(t.Context(), "me", time.Millisecond, "x")
	wantError(t, err, stockade.ErrInvalid)
	wantError(t, locks.Release(t.Context(), "", "x"), stockade.ErrInvalid)
	wantError(t, locks.Release(t.Context(), "me"), stockade.ErrInvalid)
	_, err = lock.New(newClient(t, rdb, stockade.Config{}), lock.Config{WaiterTimeout: time.Millisecond})
	wantError(t, err, stockade.ErrInvalid)
	if left := shardFields(t, rdb, prefix); left != 0 {
		t.Errorf("%d fields were written", left)
	}
}

func TestForeignDataIsLeftAlone(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	locks := newLocker(t, rdb, prefix, steady)
	must(t, rdb.HSet(t.Context(), keyOf(prefix, "x"), "x", "2 from a later version").Err())
	must(t, rdb.Set(t.Context(), keyOf(prefix, "a"), "text", 0).Err()) // another shard
	for _, name := range []string{"x", "a"} {
		_, err := locks.Try(t.Context(), name)
		wantError(t, err, stockade.ErrWrongType)
		wantError(t, locks.Release(t.Context(), "me", name), stockade.ErrWrongType)
		_, err = locks.Show(t.Context(), name)
		wantError(t, err, stockade.ErrWrongType)
	}
	if record := rdb.HGet(t.Context(), keyOf(prefix, "x"), "x").Val(); record != "2 from a later version" {
		t.Errorf("the record became %q", record)
	}
}

func TestMoreLocksThanPendingCallsAreAllRenewed(t *testing.T) {
	t.Parallel()
	const count, lease = 4000, 4 * time.Second
	rdb, prefix := redistest.Shared(t)
	locks := lockerOn(t, newClient(t, rdb, stockade.Config{Prefix: prefix, MaxPending: 1500}), lock.Config{Lease: lease})
	var holds []*lock.Lock
	for first := 0; first < count; first += lock.MaxNames {
		names := make([]string, lock.MaxNames)
		for i := range names {
			names[i] = fmt.Sprint(first + i)
		}
		holds = append(holds, try(t, locks, names[0], lock.Also(names[1:]...)))
	}
	time.Sleep(lease)
	for _, held := range holds {
		must(t, held.Release(t.Context()))
	}
}
