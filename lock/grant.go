package lock

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// Grant is a lock that nothing renews. Any process can renew or release it,
// given its names and its owner.
type Grant struct {
	Owner string
	// Fence is the highest of Fences, which has each name's own.
	Fence  int64
	Fences map[string]int64
}

// Grant waits for a lock as Acquire does, but leaves it to the caller to renew
// it within its lease and to release it. It re-enters by HoldID, not through ctx. After
// ErrOutcomeUnknown, repeat the call with the same Owner.
func (l *Locker) Grant(ctx context.Context, name string, options ...Option) (_ Grant, err error) {
	ctx, op := l.engine.Begin(ctx, "lock.grant", "")
	defer op.End(&err)
	t, err := l.newTerms(name, forever, options)
	if err != nil {
		return Grant{}, err
	}
	t.confirmsPush = true
	started := now()
	held, err := l.acquireAll(ctx, t, &Lock{values: ctx})
	if err != nil {
		return Grant{}, err
	}
	grant := Grant{Owner: t.owner, Fence: held.Fence(), Fences: held.Fences()}
	if len(t.names) > 1 && now()-started > t.lease/100 {
		// The first names have aged during the wait for the last.
		if grant, err = l.Renew(ctx, t.owner, t.lease, t.names...); err != nil {
			l.abandon(held)
			return Grant{}, err
		}
	}
	_, _ = held.leave()
	return grant, nil
}

// Renew restarts the lease of owner on each name; zero repeats the last lease.
// It returns ErrNotHeld if any has run out, and still renews the others.
func (l *Locker) Renew(ctx context.Context, owner string, lease time.Duration, names ...string) (_ Grant, err error) {
	ctx, op := l.engine.Begin(ctx, "lock.renew", "")
	defer op.End(&err)
	if err := cmp.Or(checkNames(names), checkOwner(owner), checkLease("the lease", cmp.Or(lease, MinLease))); err != nil {
		return Grant{}, err
	}
	fences := make([]int64, len(names))
	err = each(names, func(i int, name string) error {
		a, err := l.renew(ctx, name, owner, lease)
		fences[i] = a.fence
		return named(name, err)
	})
	if err != nil {
		return Grant{}, err
	}
	grant := Grant{Owner: owner, Fence: slices.Max(fences), Fences: make(map[string]int64, len(names))}
	for i, name := range names {
		grant.Fences[name] = fences[i]
	}
	return grant, nil
}

// Release passes on the locks that owner holds on names. It returns ErrNotHeld
// if it did not hold one, and still releases the others.
func (l *Locker) Release(ctx context.Context, owner string, names ...string) error {
	return l.ReleaseHold(ctx, owner, "", names...)
}

// ReleaseHold is Release for a hold that was acquired with HoldID. The owner
// keeps the lock, in the weakest mode that serves them, while it has other holds.
func (l *Locker) ReleaseHold(ctx context.Context, owner, holdID string, names ...string) (err error) {
	ctx, op := l.engine.Begin(ctx, "lock.release", "")
	defer op.End(&err)
	if err := cmp.Or(checkNames(names), checkOwner(owner), checkHoldID(holdID)); err != nil {
		return err
	}
	return each(inOrder(slices.Clone(names)), func(_ int, name string) error {
		return named(name, l.release(ctx, l.shardOf(name), name, releaseOf(owner, holdID)))
	})
}

// Break takes a lock from the holder that Show or List reports as owner, whatever
// its holds and its MinHold, and passes it on. Naming the owner keeps a late or
// repeated call from hitting the next holder: that returns ErrNotHeld.
//
// A holder that is alive works on, beside the next one, until its next renewal.
func (l *Locker) Break(ctx context.Context, name, owner string) (err error) {
	ctx, op := l.engine.Begin(ctx, "lock.break", "")
	defer op.End(&err)
	if err := cmp.Or(checkNames([]string{name}), checkOwner(owner)); err != nil {
		return err
	}
	return named(name, l.release(ctx, l.shardOf(name), name, owner+"\tbreak"))
}

func (l *Locker) renew(ctx context.Context, name, owner string, lease time.Duration) (answer, error) {
	req := &request{shard: l.shardOf(name), name: name, detail: strconv.FormatInt(lease.Milliseconds(), 10) + "\t" + owner, action: renewAction}
	a, err := l.scripts.renewals.Do(ctx, req.shard.replicated(), req)
	return a, cmp.Or(err, a.refusal)
}

func (l *Locker) release(ctx context.Context, s *shard, name, detail string) error {
	req := &request{shard: s, name: name, detail: detail, action: releaseAction}
	a, err := l.scripts.release(ctx, req)
	if errors.Is(err, engine.ErrOverloaded) {
		a, err = l.releaseWhenThereIsRoom(ctx, req)
	}
	if a.resent && errors.Is(a.refusal, ErrNotHeld) {
		return nil // the attempt whose reply was lost released it
	}
	return cmp.Or(err, a.refusal)
}

// releaseWhenThereIsRoom outwaits a burst of calls. Giving up at once would keep
// the lock from everyone for its whole lease, just when it is most wanted.
func (l *Locker) releaseWhenThereIsRoom(ctx context.Context, req *request) (answer, error) {
	giveUpAt := now() + l.engine.Config().Timeout
	for tries := 1; ; tries++ {
		if err := engine.Sleep(ctx, engine.Backoff(tries)); err != nil {
			return answer{}, err
		}
		a, err := l.scripts.release(ctx, req)
		if !errors.Is(err, engine.ErrOverloaded) || now() > giveUpAt {
			return a, err
		}
	}
}
