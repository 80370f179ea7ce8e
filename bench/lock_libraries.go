package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/lock"
)

const lockLease = 30 * time.Second

var errLockNotHeld = errors.New("the lock was not held")

func newBenchLocker(e *env) (*lock.Locker, error) {
	client, err := stockade.New(e.defaultClient(), stockade.Config{})
	if err != nil {
		return nil, err
	}
	e.Cleanup(func() { _ = client.Close(context.Background()) })
	return lock.New(client, lock.Config{Lease: lockLease})
}

func stockadeLocks(options ...lock.Option) lockLibrary {
	return lockLibrary{"stockade", func(e *env) (lockFunc, error) {
		locks, err := newBenchLocker(e)
		return func(ctx context.Context, name string) (func() error, error) {
			held, err := locks.Acquire(ctx, name, options...)
			return func() error { return held.Release(ctx) }, err
		}, err
	}}
}

// lockPeers are for work in which nobody has to wait.
func lockPeers(work lockWork) []contender {
	const retry = time.Millisecond
	return []contender{
		work(rueidisLocks()),
		work(redsyncLocks("redsync", (*env).goRedis, retry)),
		work(redsyncLocks("redsync on AutoPipeline", (*env).autoPipeline, retry)),
		work(bsmLocks("redislock", (*env).goRedis, retry)),
		work(bsmLocks("redislock on AutoPipeline", (*env).autoPipeline, retry)),
	}
}

// contendedLockPeers has the peers that poll at two rates: a quick one shortens
// waits, and a slow one leaves the lock with whoever had it last.
func contendedLockPeers() []contender {
	peers := []contender{contendedLock(restartingStalledWaits(rueidisLocks()))}
	for _, retry := range []time.Duration{time.Millisecond, 20 * time.Millisecond} {
		peers = append(peers,
			contendedLock(redsyncLocks(fmt.Sprint("redsync, retrying every ", retry), (*env).goRedis, retry)),
			contendedLock(bsmLocks(fmt.Sprint("redislock, retrying every ", retry), (*env).goRedis, retry)))
	}
	return peers
}

// restartingStalledWaits asks again after a second. Now and then rueidislock
// stalls under contention, and the round would not end.
func restartingStalledWaits(library lockLibrary) lockLibrary {
	return lockLibrary{library.name, func(e *env) (lockFunc, error) {
		acquire, err := library.connect(e)
		return func(ctx context.Context, name string) (func() error, error) {
			for {
				attempt, cancel := context.WithCancel(ctx)
				stalled := time.AfterFunc(time.Second, cancel)
				unlock, err := acquire(attempt, name)
				if stalled.Stop() {
					return func() error { defer cancel(); return unlock() }, err
				}
				if err == nil {
					_ = unlock() // cancelling has ended it already
				}
			}
		}, err
	}}
}

func rueidisLocks() lockLibrary {
	return lockLibrary{"rueidislock", func(e *env) (lockFunc, error) {
		locker, err := rueidislock.NewLocker(rueidislock.LockerOption{
			ClientOption: e.rueidisOption(), KeyMajority: 1, NoLoopTracking: true,
			KeyValidity: lockLease, TryNextAfter: lockLease,
		})
		if err != nil {
			return nil, err
		}
		e.Cleanup(locker.Close)
		return func(ctx context.Context, name string) (func() error, error) {
			_, unlock, err := locker.WithContext(ctx, name)
			return func() error { unlock(); return nil }, err
		}, nil
	}}
}

// bareRueidisLocks is the least that a safe lock can do: it has no queue, fence or renewal.
func bareRueidisLocks() lockLibrary {
	return lockLibrary{"SET NX and a release script on rueidis", func(e *env) (lockFunc, error) {
		client, process := e.rueidis(), rand.Text()
		release := rueidis.NewLuaScript(`if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0`)
		var calls atomic.Int64
		return func(ctx context.Context, name string) (func() error, error) {
			token := process + strconv.FormatInt(calls.Add(1), 36)
			return func() error {
				deleted, err := release.Exec(ctx, client, []string{name}, []string{token}).AsInt64()
				if err == nil && deleted == 0 {
					err = errLockNotHeld
				}
				return err
			}, client.Do(ctx, client.B().Set().Key(name).Value(token).Nx().Px(lockLease).Build()).Error()
		}, nil
	}}
}

func redsyncLocks(label string, connect func(*env) redis.UniversalClient, retry time.Duration) lockLibrary {
	return lockLibrary{label, func(e *env) (lockFunc, error) {
		locker := redsync.New(goredis.NewPool(connect(e)))
		options := []redsync.Option{redsync.WithExpiry(lockLease), redsync.WithTries(math.MaxInt), redsync.WithRetryDelay(retry)}
		return func(ctx context.Context, name string) (func() error, error) {
			mutex := locker.NewMutex(name, options...)
			return func() error {
				released, err := mutex.UnlockContext(ctx)
				if err == nil && !released {
					err = errLockNotHeld
				}
				return err
			}, mutex.LockContext(ctx)
		}, nil
	}}
}

func bsmLocks(label string, connect func(*env) redis.UniversalClient, retry time.Duration) lockLibrary {
	return lockLibrary{label, func(e *env) (lockFunc, error) {
		locker := redislock.New(connect(e))
		options := &redislock.Options{RetryStrategy: redislock.LinearBackoff(retry)}
		return func(ctx context.Context, name string) (func() error, error) {
			held, err := locker.Obtain(ctx, name, lockLease, options)
			return func() error { return held.Release(ctx) }, err
		}, nil
	}}
}
