package engine_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

var (
	ctx         = context.Background()
	countScript = lua.NewPackage("test", os.DirFS("testdata")).Script("count")
)

type counter struct {
	*engine.Engine
	batcher *engine.Batcher[string, int64]
}

func newCounter(t *testing.T, rdb redis.UniversalClient, config engine.Config) counter {
	t.Helper()
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.Timeout == 0 {
		config.Timeout = time.Minute
	}
	e, err := engine.New(rdb, config)
	is(t, err, nil)
	t.Cleanup(func() { _ = e.Close(ctx) })
	return counter{e, engine.NewBatcher(e, engine.Op[string, int64]{
		Name: "count", Capacity: 50,
		Encode: func(cmd *engine.Command, keys []string) {
			cmd.Script = countScript
			cmd.Key(keys...)
		},
		Decode: func(reply any, _ []string, counts []int64) error {
			for i, count := range reply.([]any) {
				counts[i] = count.(int64)
			}
			return nil
		},
	})}
}

func (c counter) add(ctx context.Context, key string) error {
	_, err := c.batcher.Do(ctx, engine.Call{Key: key}, key)
	return err
}

// start returns a channel for the error of add.
func (c counter) start(ctx context.Context, key string) <-chan error {
	done := make(chan error, 1)
	go func() { done <- c.add(ctx, key) }()
	return done
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func wantCount(t *testing.T, rdb redis.UniversalClient, key, want string) {
	t.Helper()
	if got := rdb.Get(ctx, key).Val(); got != want {
		t.Fatalf("%s is %q, want %q", key, got, want)
	}
}

// proxied has loaded its script and learnt the server's clock.
func proxied(t *testing.T, config engine.Config) (counter, *redistest.Proxy, *redis.Client, string) {
	t.Helper()
	rdb, prefix := redistest.Shared(t)
	proxy := redistest.StartProxy(t, rdb.Options().Addr)
	c := newCounter(t, proxy.Client(), config)
	is(t, c.add(ctx, prefix+"warm"), nil)
	return c, proxy, rdb, prefix
}

// block fills both flights, so that later calls wait in the queue until release.
func (c counter) block(proxy *redistest.Proxy, prefix string) (release func()) {
	var faults []*redistest.Fault
	for _, key := range []string{prefix + "block1", prefix + "block2"} {
		fault := proxy.DelayReply(key)
		c.start(ctx, key)
		<-fault.Ran()
		faults = append(faults, fault)
	}
	return func() {
		for _, fault := range faults {
			fault.Release()
		}
	}
}

func TestEachCallerGetsItsOwnResultFromBoundedBatches(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		var batches, traced atomic.Int64
		c := newCounter(t, rdb, engine.Config{
			OnCall: func(context.Context, string) func(error) { return func(error) { traced.Add(1) } },
			OnBatch: func(_ string, calls int, _ time.Duration, err error) {
				if batches.Add(1); calls > 50 || err != nil {
					t.Errorf("a batch of %d ended with %v", calls, err)
				}
			},
		})
		var seen sync.Map
		var group sync.WaitGroup
		for i := range 3000 {
			group.Go(func() {
				key := fmt.Sprint(prefix, i%3)
				count, err := c.batcher.Do(ctx, engine.Call{Key: key, Replicate: true}, key)
				if _, twice := seen.LoadOrStore(fmt.Sprint(key, " ", count), true); twice || err != nil {
					t.Errorf("%s gave %d, %v", key, count, err)
				}
			})
		}
		group.Wait()
		wantCount(t, rdb, prefix+"0", "1000")
		if batches.Load() >= 3000 || traced.Load() != 3000 {
			t.Errorf("3000 calls made %d batches and %d traces", batches.Load(), traced.Load())
		}
	})
}

func TestLostReplyIsUnknownAndNeverResent(t *testing.T) {
	t.Parallel()
	c, proxy, rdb, prefix := proxied(t, engine.Config{})
	proxy.DropReply(prefix + "once")
	err := c.add(ctx, prefix+"once")
	is(t, err, engine.ErrOutcomeUnknown)
	if errors.Is(err, engine.ErrUnavailable) {
		t.Error("an unknown outcome must not claim that nothing changed")
	}
	wantCount(t, rdb, prefix+"once", "1")
}

func TestCancelledCallLeavesTheQueueAndSparesItsNeighbours(t *testing.T) {
	t.Parallel()
	queued := make(chan struct{}, 10)
	c, proxy, rdb, prefix := proxied(t, engine.Config{OnCall: func(context.Context, string) func(error) {
		queued <- struct{}{}
		return func(error) {}
	}})
	release := c.block(proxy, prefix)
	short, cancel := context.WithCancel(ctx)
	before, cancelled, after := c.start(ctx, prefix+"a"), c.start(short, prefix+"b"), c.start(ctx, prefix+"a")
	for range 6 {
		<-queued
	}
	cancel()
	if err := <-cancelled; err != context.Canceled { //nolint:errorlint // It must be bare.
		t.Fatalf("got %v", err)
	}
	release()
	is(t, errors.Join(<-before, <-after), nil)
	wantCount(t, rdb, prefix+"a", "2")
	wantCount(t, rdb, prefix+"b", "")
}

func TestAttemptIsVoidOnceItsCallersDeadlineHasPassed(t *testing.T) {
	t.Parallel()
	c, proxy, rdb, prefix := proxied(t, engine.Config{})
	fault := proxy.HoldRequest(prefix + "slow")
	short, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	err := c.add(short, prefix+"slow")
	is(t, err, engine.ErrOutcomeUnknown)
	is(t, err, context.DeadlineExceeded)
	fault.Release()
	<-fault.Ran()
	wantCount(t, rdb, prefix+"slow", "")
}

func TestExpiredNeighbourDoesNotVoidABatch(t *testing.T) {
	t.Parallel()
	c, proxy, rdb, prefix := proxied(t, engine.Config{})
	release := c.block(proxy, prefix)
	patient := c.start(ctx, prefix+"patient")
	short, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	is(t, c.add(short, prefix+"hasty"), context.DeadlineExceeded)

	first := proxy.DelayReply(prefix + "patient")
	release()
	<-first.Ran()
	wantCount(t, rdb, prefix+"patient", "1")
	first.Release()
	is(t, <-patient, nil)
}

func TestOverloadIsRefusedAndCloseDrains(t *testing.T) {
	t.Parallel()
	c, proxy, rdb, prefix := proxied(t, engine.Config{MaxPending: 2})
	release := c.block(proxy, prefix)
	is(t, c.add(ctx, prefix+"a"), engine.ErrOverloaded)

	ended, cancel := context.WithCancel(ctx)
	cancel()
	is(t, c.Close(ended), context.Canceled)
	is(t, c.add(ctx, prefix+"a"), engine.ErrClosed)
	release()
	is(t, c.Close(ctx), nil)
	wantCount(t, rdb, prefix+"a", "")
}

func TestSilentServerIsGivenUpWhateverTheClientsOptions(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: -1})
	t.Cleanup(func() { _ = rdb.Close() })
	is(t, newCounter(t, rdb, engine.Config{}).add(ctx, "a"), nil)
	server.Pause()
	is(t, newCounter(t, rdb, engine.Config{Timeout: 200 * time.Millisecond}).add(ctx, "a"), engine.ErrOutcomeUnknown)
}

func TestSlowPrimaryDelaysOnlyItsOwnKeys(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 0)
	c := newCounter(t, cluster.Client(), engine.Config{})
	is(t, errors.Join(c.add(ctx, "a"), c.add(ctx, "b")), nil)
	slow := cluster.PrimaryFor("a")
	slow.Pause()
	var stuck []<-chan error
	for range 300 {
		stuck = append(stuck, c.start(ctx, "a"))
	}
	is(t, c.add(ctx, "b"), nil)
	slow.Resume()
	for _, done := range stuck {
		is(t, <-done, nil)
	}
	wantCount(t, cluster.Client(), "a", "301")
}

func TestCallsFollowAMigratingSlot(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 0)
	c := newCounter(t, cluster.Client(), engine.Config{})
	is(t, c.add(ctx, "a"), nil)
	migration := cluster.BeginMigration("a")
	is(t, c.add(ctx, "a"), nil)
	migration.MoveKeys(10)
	is(t, c.add(ctx, "a"), nil)
	migration.Finish()
	is(t, c.add(ctx, "a"), nil)
	wantCount(t, migration.To.Client(), "a", "4")

	err := newCounter(t, migration.From.Client(), engine.Config{}).add(ctx, "a")
	if is(t, err, engine.ErrUnavailable); !strings.Contains(err.Error(), "needs a Cluster client") {
		t.Fatal(err)
	}
	for _, key := range []string{"a", "{}", "{a}b", "a{{b}}", "}{", "名{字}", ""} {
		if got, want := engine.Slot(key), cluster.Slot(key); got != want {
			t.Errorf("the slot of %q is %d, not %d", key, want, got)
		}
	}
}

func TestBatchWithSomeKeysMigratedFindsEachWhereItIs(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 0)
	c := newCounter(t, cluster.Client(), engine.Config{})
	addToAll := func() {
		var calls []<-chan error
		for i := range 200 {
			calls = append(calls, c.start(ctx, fmt.Sprint("{a}", i)))
		}
		for _, done := range calls {
			is(t, <-done, nil)
		}
	}
	addToAll()
	migration := cluster.BeginMigration("a")
	migration.MoveKeys(100)
	for range 5 {
		addToAll()
	}
	migration.Finish()
	for i := range 200 {
		wantCount(t, migration.To.Client(), fmt.Sprint("{a}", i), "6")
	}
}

func TestWrongPasswordIsNamedButNotShown(t *testing.T) {
	t.Parallel()
	rdb := redis.NewClient(&redis.Options{Addr: redistest.Start(t, "--requirepass", "right").Addr, Password: "hunter2"})
	t.Cleanup(func() { _ = rdb.Close() })
	err := newCounter(t, rdb, engine.Config{}).add(ctx, "a")
	if is(t, err, engine.ErrUnavailable); !strings.Contains(err.Error(), "WRONGPASS") || strings.Contains(err.Error(), "hunter2") {
		t.Fatal(err)
	}
}

func TestBadConfigIsNamed(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	ring := redis.NewRing(&redis.RingOptions{})
	t.Cleanup(func() { _ = ring.Close() })
	errOf := func(_ *engine.Engine, err error) error { return err }
	for want, err := range map[string]error{
		"*redis.Ring":      errOf(engine.New(ring, engine.Config{})),
		"contains a brace": errOf(engine.New(rdb, engine.Config{Prefix: "{a}"})),
		"Timeout is 5ns":   errOf(engine.New(rdb, engine.Config{Timeout: 5})),
	} {
		if is(t, err, engine.ErrInvalid); !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, want it to say %q", err, want)
		}
	}
}
