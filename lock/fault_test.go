package lock_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime/pprof"
	"strconv"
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

// faulty is a locker whose link to Redis can fail, and a rival whose link cannot.
type faulty struct {
	link         *redistest.Proxy
	client       *stockade.Client
	locks, rival *lock.Locker
	rdb          *redis.Client
	prefix       string
}

func newFaulty(t *testing.T, config lock.Config) faulty {
	t.Helper()
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	link := redistest.StartProxy(t, rdb.Options().Addr)
	client := newClient(t, link.Client(), stockade.Config{Prefix: prefix})
	f := faulty{link, client, lockerOn(t, client, config), newLocker(t, rdb, prefix, config), rdb, prefix}
	// Each script's first call is spent on loading it and on learning the server's time.
	given := grant(t, f.locks, "warm-up", lock.Lease(time.Minute))
	_, err := f.locks.Renew(t.Context(), given.Owner, 0, "warm-up")
	must(t, err)
	must(t, f.locks.Release(t.Context(), given.Owner, "warm-up"))
	return f
}

func TestOneReleaseFreesALockWhoseGrantWasResent(t *testing.T) {
	f := newFaulty(t, steady)
	fault := f.link.DropReply("target")
	held := try(t, f.locks, "target")
	receive(t, fault.Ran())
	must(t, held.Release(t.Context()))
	try(t, f.rival, "target")
}

func TestAReleaseWhoseReplyIsLostSucceeds(t *testing.T) {
	f := newFaulty(t, steady)
	held, given := try(t, f.locks, "managed"), grant(t, f.locks, "unmanaged")
	faults := []*redistest.Fault{f.link.DropReply(`"managed"`), f.link.DropReply("unmanaged")}
	must(t, held.Release(t.Context()))
	must(t, f.locks.Release(t.Context(), given.Owner, "unmanaged"))
	receive(t, faults[0].Ran())
	receive(t, faults[1].Ran())
	try(t, f.rival, "managed", lock.Also("unmanaged"))
}

func TestAnAcquireThatArrivesAfterItsCancellationIsUndone(t *testing.T) {
	f := newFaulty(t, steady)
	fault := f.link.HoldRequest("target")
	ctx, cancel := context.WithCancel(t.Context())
	done := start(ctx, f.locks, "target")
	receive(t, fault.Matched())
	cancel()
	wantError(t, receive(t, done).err, context.Canceled)
	fault.Release()
	receive(t, fault.Ran())
	awaitCounts(t, f.rival, "target", 0, 0)
}

func TestRandomCancellationsLeaveNothing(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		// Goroutines inherit labels, which tells this test's from the others'.
		label := "locks of " + prefix
		pprof.Do(t.Context(), pprof.Labels("test", label), func(ctx context.Context) {
			client := newClient(t, rdb, stockade.Config{Prefix: prefix})
			locks := lockerOn(t, client, pushOnly)
			var group sync.WaitGroup
			for i := range 16 {
				group.Go(func() {
					random := rand.New(rand.NewPCG(2, uint64(i)))
					for range 40 {
						ctx, cancel := context.WithCancel(ctx)
						time.AfterFunc(time.Duration(random.IntN(3000))*time.Microsecond, cancel)
						option := []lock.Option{lock.Read(), lock.Permits(1), lock.Permits(2), lock.Also("w", "y", "z")}[random.IntN(4)]
						held, err := locks.Acquire(ctx, "x", option)
						if err == nil {
							err = held.Release(ctx)
						}
						if err != nil && !errors.Is(err, context.Canceled) {
							t.Error(err)
						}
					}
				})
			}
			group.Wait()
			eventually(t, "nothing is stored", func() bool { return shardFields(t, rdb, prefix) == 0 })
			must(t, client.Close(ctx))
		})
		eventually(t, "no goroutine is left", func() bool {
			var stacks strings.Builder
			must(t, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
			for stack := range strings.SplitSeq(stacks.String(), "\n\n") {
				if strings.Contains(stack, strconv.Quote(label)) && strings.Contains(stack, "stockade/lock.") {
					return false
				}
			}
			return true
		})
	})
}

func TestALockIsKeptThroughAShortOutage(t *testing.T) {
	const lease = 4 * time.Second
	f := newFaulty(t, lock.Config{Lease: lease})
	held := try(t, f.locks, "x")
	f.link.Cut()
	time.Sleep(lease / 2) // past the first renewal
	f.link.Heal()
	time.Sleep(lease/2 + lease/10)
	wantBusy(t, f.rival, "x")
	must(t, held.Context().Err())
	must(t, held.Release(t.Context()))
}

func TestACutOffHolderStopsBeforeARivalStarts(t *testing.T) {
	for name, fail := range map[string]func(*redistest.Proxy){"closed": (*redistest.Proxy).Cut, "silent": (*redistest.Proxy).Blackhole} {
		t.Run(name, func(t *testing.T) {
			f := newFaulty(t, lock.Config{Lease: 4 * time.Second})
			err := f.locks.Do(t.Context(), "x", func(ctx context.Context, fence int64) error {
				fail(f.link)
				next := granted(t, start(t.Context(), f.rival, "x"))
				wantError(t, context.Cause(ctx), lock.ErrLost)
				if next.Fence() <= fence {
					t.Errorf("the fence went from %d to %d", fence, next.Fence())
				}
				return nil
			})
			wantError(t, err, lock.ErrLost)
			if errors.Is(err, stockade.ErrRefused) {
				t.Errorf("%v is a refusal, although the work ran", err)
			}
		})
	}
	t.Parallel()
}

func TestAHolderLearnsThatRedisForgotItsLock(t *testing.T) {
	f := newFaulty(t, lock.Config{Lease: 3 * time.Second})
	renewed, released := try(t, f.locks, "x"), try(t, f.locks, "y", lock.Lease(time.Hour))
	inner, err := f.locks.Acquire(renewed.Context(), "x")
	must(t, err)
	must(t, f.rdb.Del(t.Context(), keyOf(f.prefix, "x"), keyOf(f.prefix, "y")).Err())
	rival := try(t, f.rival, "x", lock.Lease(time.Hour))

	wantError(t, released.Release(t.Context()), lock.ErrLost)
	receive(t, inner.Context().Done())
	wantError(t, context.Cause(inner.Context()), lock.ErrLost)
	wantError(t, inner.Release(t.Context()), lock.ErrLost)
	wantError(t, renewed.Release(t.Context()), lock.ErrLost)
	must(t, rival.Release(t.Context()))
}

func TestDeadWaitersCostOneTimeoutInAll(t *testing.T) {
	const dead, timeout = 50, 2 * time.Second // in turn they would outlast the test's patience
	f := newFaulty(t, lock.Config{WaiterTimeout: timeout})
	held := try(t, f.rival, "x")
	for range dead {
		start(t.Context(), f.locks, "x")
	}
	awaitCounts(t, f.rival, "x", 1, dead)
	live := enqueue(t, f.rival, "x")
	f.link.Blackhole()
	must(t, held.Release(t.Context()))
	released := time.Now()
	granted(t, live)
	if waited := time.Since(released); waited > 3*timeout {
		t.Errorf("the live waiter waited for %v", waited)
	}
}

func TestTheOwnerOfADeadWaiterMayAskInAnotherMode(t *testing.T) {
	f := newFaulty(t, lock.Config{Lease: time.Hour, WaiterTimeout: time.Second})
	patient := newLocker(t, f.rdb, f.prefix, pushOnly)
	try(t, patient, "x")
	enqueue(t, patient, "x") // the dead one stays behind it
	enqueue(t, f.locks, "x", lock.Read(), lock.Owner("job-7"))
	f.link.Blackhole()
	awaitCounts(t, patient, "x", 1, 1)
	wantBusy(t, patient, "x", lock.Owner("job-7"))
}

func TestAReleaseBeforeTheSubscriptionIsNotMissed(t *testing.T) {
	f := newFaulty(t, pushOnly)
	held := try(t, f.rival, "x")
	fault := f.link.HoldRequest("subscribe")
	waiter := start(t.Context(), f.locks, "x")
	receive(t, fault.Matched())
	must(t, held.Release(t.Context()))
	fault.Release()
	granted(t, waiter)
}

func subscribers(t *testing.T, rdb *redis.Client, prefix string) int {
	t.Helper()
	channels, err := rdb.PubSubChannels(t.Context(), prefix+"lock:wake:*").Result()
	must(t, err)
	return len(channels)
}

func TestAReleaseDuringAReconnectIsNotMissed(t *testing.T) {
	f := newFaulty(t, pushOnly)
	held := try(t, f.rival, "x")
	waiter := enqueue(t, f.locks, "x")
	eventually(t, "it has subscribed", func() bool { return subscribers(t, f.rdb, f.prefix) == 1 })
	f.link.Cut()
	eventually(t, "it is cut off", func() bool { return subscribers(t, f.rdb, f.prefix) == 0 })
	must(t, held.Release(t.Context()))
	f.link.Heal()
	granted(t, waiter)
}

func TestAPushThatOvertakesTheReplyIsNotMissed(t *testing.T) {
	f := newFaulty(t, pushOnly)
	try(t, f.rival, "other")
	enqueue(t, f.locks, "other")
	eventually(t, "it has subscribed", func() bool { return subscribers(t, f.rdb, f.prefix) == 1 })

	held := try(t, f.rival, "target")
	fault := f.link.DelayReply("target")
	waiter := start(t.Context(), f.locks, "target")
	receive(t, fault.Ran())
	must(t, held.Release(t.Context()))
	fault.Release()
	granted(t, waiter)
}

func TestNamesAndOwnersStayText(t *testing.T) {
	eachPair(t, pushOnly, func(t *testing.T, a, b *lock.Locker) {
		for _, text := range []string{`","`, `\`, `a\tb\u0041`, "1 ok 2 3", "订单\u2028😀"} {
			held := try(t, a, text, lock.Owner(text))
			waiter := enqueue(t, a, text)
			if owner := show(t, b, text).Holders[0].Owner; owner != text {
				t.Errorf("the owner %q became %q", text, owner)
			}
			must(t, held.Release(t.Context()))
			must(t, granted(t, waiter).Release(t.Context()))
		}
	})
}

func TestAStalePushGrantsNothing(t *testing.T) {
	f := newFaulty(t, pushOnly)
	held := try(t, f.rival, "x")
	waiter := enqueue(t, f.locks, "x")
	eventually(t, "it has subscribed", func() bool { return subscribers(t, f.rdb, f.prefix) == 1 })
	ticket := show(t, f.rival, "x").Waiters[0].Owner
	recheck := f.link.DelayReply(ticket)
	must(t, f.rdb.Publish(t.Context(), f.prefix+"lock:wake:"+ticket[:26], ticket+"\tx\t1\t1").Err())
	receive(t, recheck.Ran())
	recheck.Release()
	must(t, held.Release(t.Context()))
	if fence := granted(t, waiter).Fence(); fence <= held.Fence() {
		t.Errorf("the fence went from %d to %d", held.Fence(), fence)
	}
}

func TestAGrantThatArrivesAfterItsLeaseIsNotReturned(t *testing.T) {
	f := newFaulty(t, steady)
	fault := f.link.DelayReply("target")
	done := start(t.Context(), f.locks, "target", lock.Lease(200*time.Millisecond), lock.Wait(0))
	receive(t, fault.Ran())
	rival := granted(t, start(t.Context(), f.rival, "target"))
	fault.Release()
	wantError(t, receive(t, done).err, lock.ErrBusy)
	must(t, rival.Release(t.Context()))
}

func TestNoTakeBackFollowsAGrantThatHasExpired(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	link := redistest.StartProxy(t, rdb.Options().Addr)
	var calls atomic.Int64
	count := func(_ context.Context, op string) func(error) {
		if op == "lock.exchange" {
			calls.Add(1)
		}
		return func(error) {}
	}
	locks := lockerOn(t, newClient(t, link.Client(), stockade.Config{Prefix: prefix, OnCall: count, Timeout: patience}), steady)
	try(t, locks, "warm-up")
	fault := link.DelayReply("target")
	done := start(t.Context(), locks, "target", lock.Lease(200*time.Millisecond), lock.Wait(0))
	receive(t, fault.Ran())
	granted(t, start(t.Context(), newLocker(t, rdb, prefix, steady), "target"))
	fault.Release()
	wantError(t, receive(t, done).err, lock.ErrBusy)
	const acquires = 3 // the warm-up, the late grant and the refusal
	if n := calls.Load() - acquires; n != 0 {
		t.Errorf("%d releases were sent, which could undo a later grant to the same call", n)
	}
}

func TestAReleaseOutwaitsAnOverload(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	link := redistest.StartProxy(t, rdb.Options().Addr)
	refused := make(chan struct{})
	noteRefusal := sync.OnceFunc(func() { close(refused) })
	watch := func(context.Context, string) func(error) {
		return func(err error) {
			if errors.Is(err, stockade.ErrOverloaded) {
				noteRefusal()
			}
		}
	}
	config := stockade.Config{Prefix: prefix, MaxPending: 1, OnCall: watch, Timeout: patience}
	locks := lockerOn(t, newClient(t, link.Client(), config), steady)
	held := try(t, locks, "x")
	fault := link.HoldRequest("crowd")
	start(t.Context(), locks, "crowd")
	receive(t, fault.Matched())
	released := make(chan error, 1)
	go func() { released <- held.Release(t.Context()) }()
	receive(t, refused)
	fault.Release()
	must(t, receive(t, released))
	try(t, newLocker(t, rdb, prefix, steady), "x")
}

func TestAnOutageIsNotBusy(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	locks := lockerOn(t, newClient(t, server.Client(), stockade.Config{Timeout: 200 * time.Millisecond}), steady)
	server.Kill()
	_, err := locks.Acquire(t.Context(), "x")
	wantError(t, err, stockade.ErrUnavailable)
	if errors.Is(err, stockade.ErrRefused) {
		t.Errorf("%v is a refusal", err)
	}
}
