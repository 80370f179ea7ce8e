package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

func init() {
	distinct, hot := distinctLocks(numberedLock), contendedLock
	register(
		benchmark{name: "lock-distinct", target: 2, ours: distinct(stockadeLocks()), peers: lockPeers(distinct)},
		benchmark{name: "lock-single", target: 0.85, callers: 1, ours: distinct(stockadeLocks()), peers: lockPeers(distinct)},
		benchmark{
			name: "lock-fleet", target: 1.2, callers: fleetCallers,
			ours: lockFleet(stockadeLocks()), peers: []contender{lockFleet(bareRueidisLocks())},
		},
		benchmark{name: "lock-contended", target: 1, callers: 64, ours: hot(stockadeLocks()), peers: contendedLockPeers()},
		benchmark{name: "lock-contended-p99", target: 10, callers: 64, metric: p99Latency, ours: hot(stockadeLocks()), peers: contendedLockPeers()},
	)
}

// A lockFunc waits for a lock, and returns what releases it.
type lockFunc func(ctx context.Context, name string) (unlock func() error, err error)

// A lockLibrary connects one client of Stockade or of a peer.
type lockLibrary struct {
	name    string
	connect func(e *env) (lockFunc, error)
}

// A lockWork turns a library into a contender.
type lockWork func(lockLibrary) contender

func numberedLock(seq int64) string { return "invoice:" + strconv.FormatInt(seq, 10) }

// distinctLocks locks and unlocks a name that nameOf picks for each call.
func distinctLocks(nameOf func(seq int64) string) lockWork { return distinctLocksOn(1, nameOf) }

func lockFleet(library lockLibrary) contender {
	return withDeadlines(distinctLocksOn(fleetClients, numberedLock)(library))[0]
}

func distinctLocksOn(clients int, nameOf func(seq int64) string) lockWork {
	return func(library lockLibrary) contender {
		return contender{name: library.name, setup: func(ctx context.Context, e *env) (trial, error) {
			acquirers, err := newFleet(e, clients, library.connect)
			if err != nil {
				return trial{}, err
			}
			return trial{
				call: func(ctx context.Context, caller int, seq int64) (bool, error) {
					unlock, err := acquirers.of(caller)(ctx, nameOf(seq))
					if err != nil {
						return false, err
					}
					return true, unlock()
				},
				check: func(ctx context.Context, _ int64) error { return checkLocksComeAndGo(ctx, e, acquirers[0]) },
			}, nil
		}}
	}
}

// checkLocksComeAndGo proves that every lock was released, and that taking one reaches Redis.
func checkLocksComeAndGo(ctx context.Context, e *env, acquire lockFunc) error {
	rdb := e.defaultClient()
	if keys, err := rdb.DBSize(ctx).Result(); err != nil || keys != 0 {
		return errors.Join(err, fmt.Errorf("%d keys are left", keys))
	}
	unlock, err := acquire(ctx, "probe")
	if err != nil {
		return err
	}
	if keys, err := rdb.DBSize(ctx).Result(); err != nil || keys == 0 {
		return errors.Join(err, errors.New("a held lock is not in Redis"))
	}
	return unlock()
}

const (
	contendedLockClients = 4
	contendedLockHold    = 100 * time.Microsecond
)

// contendedLock has all callers take one name. A call's latency is its wait.
// Waits that are still going on when the round ends count too, or a library
// that starves most callers would show only the lucky ones.
func contendedLock(library lockLibrary) contender {
	return contender{name: library.name, setup: func(_ context.Context, e *env) (trial, error) {
		var clients [contendedLockClients]lockFunc
		for i := range clients {
			var err error
			if clients[i], err = library.connect(e); err != nil {
				return trial{}, err
			}
		}
		var inside, overlaps atomic.Int64
		turn := func(ctx context.Context, caller int) (waited time.Duration, err error) {
			began := time.Now()
			unlock, err := clients[caller%len(clients)](ctx, "hot")
			if err != nil {
				return 0, err
			}
			entered := time.Now()
			if inside.Add(1) > 1 {
				overlaps.Add(1)
			}
			for time.Since(entered) < contendedLockHold { // A sleep this short takes a millisecond.
			}
			inside.Add(-1)
			return entered.Sub(began), unlock()
		}
		return trial{
			run: func(ctx context.Context) (outcome, error) { return takeLockTurns(ctx, e, turn) },
			check: func(ctx context.Context, _ int64) error {
				if n := overlaps.Load(); n > 0 {
					return fmt.Errorf("%d holders overlapped", n)
				}
				return checkLocksComeAndGo(ctx, e, clients[0])
			},
		}, nil
	}}
}

// takeLockTurns counts the turns that ended within the round, and returns the
// waits of all that began in it.
func takeLockTurns(ctx context.Context, e *env, turn func(context.Context, int) (time.Duration, error)) (outcome, error) {
	var counted atomic.Int64
	var callers errgroup.Group
	waits := make([][]time.Duration, e.callers)
	end := time.Now().Add(e.duration)
	for caller := range e.callers {
		callers.Go(func() error {
			for {
				waited, err := turn(ctx, caller)
				waits[caller] = append(waits[caller], waited)
				if err != nil || time.Now().After(end) {
					return err
				}
				counted.Add(1)
			}
		})
	}
	err := callers.Wait()
	return outcome{counted: counted.Load(), elapsed: e.duration, latencies: slices.Concat(waits...)}, err
}
