package lock_test

import (
	"context"
	"crypto/sha1"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/lock"
)

func TestMain(m *testing.M) {
	logging.Disable()
	if address := os.Getenv(workerVariable); address != "" {
		work(address)
	}
	_ = flag.Set("test.parallel", "8") // most tests only wait; the command line still decides
	redistest.Main(m)
}

// patience bounds every wait for something that must happen.
const patience = 20 * time.Second

// pushOnly makes waiters report so seldom that only a push wakes them in time.
var pushOnly = lock.Config{Lease: time.Hour, WaiterTimeout: time.Hour}

// steady suits tests in which nobody dies, however slow the machine is.
var steady = lock.Config{Lease: time.Minute, WaiterTimeout: time.Minute}

func newClient(t *testing.T, rdb redis.UniversalClient, config stockade.Config) *stockade.Client {
	t.Helper()
	config.Logger = slog.New(slog.DiscardHandler)
	client, err := stockade.New(rdb, config)
	must(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
		defer cancel()
		_ = client.Close(ctx) // many tests end with locks held, or with Redis gone
	})
	return client
}

func lockerOn(t *testing.T, client *stockade.Client, config lock.Config) *lock.Locker {
	t.Helper()
	locks, err := lock.New(client, config)
	must(t, err)
	return locks
}

func newLocker(t *testing.T, rdb redis.UniversalClient, prefix string, config lock.Config) *lock.Locker {
	t.Helper()
	return lockerOn(t, newClient(t, rdb, stockade.Config{Prefix: prefix}), config)
}

// eachPair runs test on every kind of deployment, with two lockers that stand for two processes.
func eachPair(t *testing.T, config lock.Config, test func(t *testing.T, a, b *lock.Locker)) {
	t.Helper()
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		test(t, newLocker(t, rdb, prefix, config), newLocker(t, rdb, prefix, config))
	})
}

func keyOf(prefix, name string) string {
	return fmt.Sprintf("%slock:{%d}", prefix, sha1.Sum([]byte(name))[0]%4)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func try(t *testing.T, locks *lock.Locker, name string, options ...lock.Option) *lock.Lock {
	t.Helper()
	held, err := locks.Try(t.Context(), name, options...)
	must(t, err)
	return held
}

func wantBusy(t *testing.T, locks *lock.Locker, name string, options ...lock.Option) {
	t.Helper()
	_, err := locks.Try(t.Context(), name, options...)
	wantError(t, err, lock.ErrBusy)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUpAt := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(giveUpAt) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("gave up waiting")
		panic("unreachable")
	}
}

func show(t *testing.T, locks *lock.Locker, name string) lock.State {
	t.Helper()
	state, err := locks.Show(t.Context(), name)
	must(t, err)
	return state
}

func awaitCounts(t *testing.T, locks *lock.Locker, name string, holders, waiters int) {
	t.Helper()
	eventually(t, fmt.Sprintf("%s has %d holders and %d waiters", name, holders, waiters), func() bool {
		state := show(t, locks, name)
		return len(state.Holders) == holders && len(state.Waiters)+state.More == waiters
	})
}

type outcome struct {
	held *lock.Lock
	err  error
}

func start(ctx context.Context, locks *lock.Locker, name string, options ...lock.Option) <-chan outcome {
	done := make(chan outcome, 1)
	go func() {
		held, err := locks.Acquire(ctx, name, options...)
		done <- outcome{held, err}
	}()
	return done
}

// enqueue starts an Acquire, and returns once it waits.
func enqueue(t *testing.T, locks *lock.Locker, name string, options ...lock.Option) <-chan outcome {
	t.Helper()
	before := len(show(t, locks, name).Waiters)
	done := start(t.Context(), locks, name, options...)
	eventually(t, "it waits", func() bool { return len(show(t, locks, name).Waiters) > before })
	return done
}

func granted(t *testing.T, done <-chan outcome) *lock.Lock {
	t.Helper()
	result := receive(t, done)
	must(t, result.err)
	return result.held
}

// shardFields counts all that is stored about locks.
func shardFields(t *testing.T, rdb redis.UniversalClient, prefix string) (count int64) {
	t.Helper()
	for i := range 4 {
		fields, err := rdb.HLen(t.Context(), fmt.Sprintf("%slock:{%d}", prefix, i)).Result()
		must(t, err)
		count += fields
	}
	return count
}
