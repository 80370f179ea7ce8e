package main

import (
	"context"
	"crypto/sha1"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bsm/redislock"
	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/lock"
)

func init() {
	ours := stockadeLocks()
	distinct := distinctLocks(numberedLock)
	oneName := distinctLocks(func(int64) string { return "shared" })
	uuids := distinctLocks(func(seq int64) string {
		mixed := uint64(seq) * 0x9e3779b97f4a7c15
		return fmt.Sprintf("%08x-%04x-4%03x-a000-%012x", mixed>>32, mixed>>16&0xffff, mixed&0xfff, seq)
	})
	chinese := distinctLocks(func(seq int64) string { return "双十一订单：华东仓库：" + strconv.FormatInt(seq, 10) })
	cancellable := func(library lockLibrary) contender { return distinct(withLockTimeout(library)) }

	for _, b := range []benchmark{
		{name: "lock-read", ours: oneName(stockadeLocks(lock.Read()))},
		{name: "lock-semaphore", ours: oneName(stockadeLocks(lock.Permits(100)))},
		{name: "lock-several", ours: distinct(stockadeThreeLocks()), peers: []contender{
			distinct(bsmThreeLocks("redislock", (*env).goRedis)),
			distinct(bsmThreeLocks("redislock on AutoPipeline", (*env).autoPipeline)),
		}},
		{name: "lock-uuid", ours: uuids(ours), peers: lockPeers(uuids)},
		{name: "lock-chinese", ours: chinese(ours), peers: lockPeers(chinese)},
		{name: "lock-cancellable", ours: cancellable(ours), peers: lockPeers(cancellable)},
		{name: "lock-cancellable-single", callers: 1, ours: cancellable(ours), peers: lockPeers(cancellable)},
		{name: "lock-cluster", deployment: deployment{clusterPrimaries: 3}, ours: distinct(ours), peers: lockPeers(distinct)},
		{name: "lock-fcall", ours: distinct(fcallLocks()), peers: []contender{distinct(handWrittenLocks())}},
	} {
		b.extended = true
		register(b)
	}
}

// withLockTimeout gives each call a context with a deadline, as a request has.
func withLockTimeout(library lockLibrary) lockLibrary {
	return lockLibrary{library.name, func(e *env) (lockFunc, error) {
		acquire, err := library.connect(e)
		return func(ctx context.Context, name string) (func() error, error) {
			ctx, cancel := context.WithTimeout(ctx, lockLease)
			unlock, err := acquire(ctx, name)
			return func() error { defer cancel(); return unlock() }, err
		}, err
	}}
}

func stockadeThreeLocks() lockLibrary {
	return lockLibrary{"stockade", func(e *env) (lockFunc, error) {
		locks, err := newBenchLocker(e)
		return func(ctx context.Context, name string) (func() error, error) {
			held, err := locks.Acquire(ctx, name, lock.Also(name+":payer", name+":payee"))
			return func() error { return held.Release(ctx) }, err
		}, err
	}}
}

func bsmThreeLocks(label string, connect func(*env) redis.UniversalClient) lockLibrary {
	return lockLibrary{label, func(e *env) (lockFunc, error) {
		locker := redislock.New(connect(e))
		return func(ctx context.Context, name string) (func() error, error) {
			held, err := locker.ObtainMulti(ctx, []string{name, name + ":payer", name + ":payee"}, lockLease, nil)
			return func() error { return held.Release(ctx) }, err
		}, nil
	}}
}

var lockLeaseMS = strconv.FormatInt(int64(lockLease/time.Millisecond), 10)

func wantLockOK(reply *redis.Cmd) error {
	values, err := reply.Slice()
	if err == nil && values[0] != "ok" {
		err = fmt.Errorf("the reply was %v", values)
	}
	return err
}

func fcallLocks() lockLibrary {
	return lockLibrary{"stockade through FCALL", func(e *env) (lockFunc, error) {
		library, _ := lua.Library()
		err := e.defaultClient().FunctionLoadReplace(context.Background(), library.Source).Err()
		rdb := e.autoPipeline()
		return func(ctx context.Context, name string) (func() error, error) {
			keys := []string{"stockade:lock:{" + strconv.Itoa(int(sha1.Sum([]byte(name))[0]%4)) + "}"}
			owner := strings.ToUpper(name)
			return func() error { return wantLockOK(rdb.FCall(ctx, "stockade_v1_lock_release", keys, name, owner)) },
				wantLockOK(rdb.FCall(ctx, "stockade_v1_lock_acquire", keys, name, owner, lockLeaseMS))
		}, err
	}}
}

// The hand-written pair does what an uncontended FCALL does: it honours a queue,
// gives a fence, and treats the same owner as a retry. It checks no input.
const (
	handWrittenAcquire = `
local owner, fence = unpack(redis.call('HMGET', KEYS[1], 'owner', 'fence'))
if owner and owner ~= ARGV[1] or not owner and redis.call('EXISTS', KEYS[2]) == 1 then
  return { 'lock_busy', redis.call('PTTL', KEYS[1]) }
end
if not owner then
  local time = redis.call('TIME')
  fence = string.format('%d%06d', time[1], time[2])
  redis.call('HSET', KEYS[1], 'owner', ARGV[1], 'fence', fence)
end
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return { 'ok', tonumber(fence) }`

	handWrittenRelease = `
if redis.call('HGET', KEYS[1], 'owner') ~= ARGV[1] then
  return { 'lock_not_held' }
end
redis.call('DEL', KEYS[1])
local waiter = redis.call('LINDEX', KEYS[2], 0)
if waiter then
  redis.call('PUBLISH', KEYS[2], waiter)
end
return { 'ok' }`
)

func handWrittenLocks() lockLibrary {
	return lockLibrary{"the equal script", func(e *env) (lockFunc, error) {
		acquire, release := redis.NewScript(handWrittenAcquire), redis.NewScript(handWrittenRelease)
		for _, script := range []*redis.Script{acquire, release} {
			if err := script.Load(context.Background(), e.defaultClient()).Err(); err != nil {
				return nil, err
			}
		}
		rdb := e.autoPipeline()
		return func(ctx context.Context, name string) (func() error, error) {
			keys, owner := []string{"{" + name + "}", "{" + name + "}:queue"}, strings.ToUpper(name)
			return func() error { return wantLockOK(rdb.EvalSha(ctx, release.Hash(), keys, owner)) },
				wantLockOK(rdb.EvalSha(ctx, acquire.Hash(), keys, owner, lockLeaseMS))
		}, nil
	}}
}
