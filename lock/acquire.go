package lock

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// Acquire waits for a lock, which is then renewed until it is released. ctx
// bounds only the wait. If ctx comes from a Lock on the same name, Acquire
// re-enters that lock without waiting.
func (l *Locker) Acquire(ctx context.Context, name string, options ...Option) (*Lock, error) {
	return l.acquire(ctx, name, forever, options)
}

// Try is Acquire with no wait: if the lock is not free, it returns ErrBusy.
func (l *Locker) Try(ctx context.Context, name string, options ...Option) (*Lock, error) {
	return l.acquire(ctx, name, 0, options)
}

// Do acquires a lock, calls work, and releases the lock, even after a panic.
// The context of work ends with ctx, or when the lock is lost.
//
// Do returns the error of work, joined with ErrLost if the lock did not last. A
// release that cannot reach Redis is only logged, as the work was done safely
// and the lease will free the lock.
func (l *Locker) Do(ctx context.Context, name string, work func(ctx context.Context, fence int64) error, options ...Option) (err error) {
	held, err := l.Acquire(ctx, name, options...)
	if err != nil {
		return err
	}
	defer func() {
		switch releaseErr := held.Release(ctx); {
		case errors.Is(releaseErr, ErrLost):
			err = errors.Join(err, releaseErr)
		case releaseErr != nil && ctx.Err() == nil:
			l.engine.Config().Logger.Warn("a lock may stay held until its lease ends", "error", releaseErr)
		}
	}()
	return work(held.contextFrom(ctx), held.Fence())
}

func (l *Locker) acquire(ctx context.Context, name string, wait time.Duration, options []Option) (_ *Lock, err error) {
	// The Lock keeps the values of ctx itself, as the work that it guards is no part of this operation.
	waiting, op := l.engine.Begin(ctx, "lock.acquire", "")
	defer op.End(&err)
	t, err := l.newTerms(name, wait, options)
	if err != nil {
		return nil, err
	}
	outer, _ := ctx.Value(heldKey{}).(*Lock)
	return l.acquireAll(waiting, t, &Lock{values: ctx, outer: outer})
}

// acquireAll takes the names in order. Those that it has are renewed while it
// waits for the next. held is new, and is returned with its holds.
func (l *Locker) acquireAll(ctx context.Context, t *terms, held *Lock) (*Lock, error) {
	if err := l.acquiring.Enter(); err != nil {
		return nil, err
	}
	defer l.acquiring.Leave()

	held.holds = held.oneHold[:0]
	giveUpAt := noWait
	if t.wait > 0 {
		giveUpAt = now() + t.wait
	}
	var err error
	if len(t.names) >= manyNames && held.outer == nil {
		err = l.tryTogether(ctx, t, held)
	}
	for err == nil && len(held.holds) < len(t.names) {
		err = l.acquireNext(ctx, t, held, giveUpAt)
	}
	if err == nil && len(held.holds) > 1 {
		if lost := held.Err(); lost != nil { // during the wait for another name
			err = engine.Unavailable(lost)
		}
	}
	if err != nil {
		l.abandon(held)
		return nil, err
	}
	return held, nil
}

func (l *Locker) newHold(t *terms, name string) *hold {
	return &hold{claim: claim{terms: t, shard: l.shardOf(name), name: name}, locker: l}
}

func (l *Locker) acquireNext(ctx context.Context, t *terms, held *Lock, giveUpAt instant) error {
	name := t.names[len(held.holds)]
	h, isJoined, err := l.reenter(ctx, held, name, t)
	if !isJoined && err == nil {
		if err = l.obtain(ctx, h, giveUpAt); err == nil {
			l.keeper.add(h, held)
		}
	}
	if err == nil {
		held.holds = append(held.holds, h)
	}
	return named(name, err)
}

// manyNames is where a round trip for each name starts to cost more than tryTogether.
const manyNames = 4

// tryTogether tries all names at once, and keeps those before the first that is
// busy. To wait for that one while holding later ones could deadlock.
func (l *Locker) tryTogether(ctx context.Context, t *terms, held *Lock) error {
	holds := make([]*hold, len(t.names))
	err := each(t.names, func(i int, name string) error {
		h := l.newHold(t, name)
		err := l.obtain(ctx, h, noWait)
		if err == nil {
			holds[i] = h
		} else if errors.Is(err, ErrBusy) {
			return nil
		}
		return named(name, err)
	})
	for _, h := range holds {
		if h == nil {
			break
		}
		l.keeper.add(h, held)
		held.holds = append(held.holds, h)
	}
	early := slices.DeleteFunc(holds[len(held.holds):], func(h *hold) bool { return h == nil })
	if len(early) == 0 {
		return err
	}
	select {
	case returnErr := <-l.start(func() error { return takeAllBack(early) }):
		return cmp.Or(err, returnErr)
	case <-ctx.Done():
		return cmp.Or(err, ctx.Err())
	}
}

// reenter looks for name among the Locks that held is nested in. If one has it on the same
// terms, held joins that hold. Otherwise the caller must obtain the hold that is returned. If
// an enclosing Lock has the name on other terms, that is one more hold of the same owner, so
// that Redis knows what stays held as each is released.
func (l *Locker) reenter(ctx context.Context, held *Lock, name string, t *terms) (h *hold, isJoined bool, err error) {
	var enclosing *hold
	for outer := held.outer; outer != nil; outer = outer.outer {
		i := slices.IndexFunc(outer.holds, func(h *hold) bool { return h.name == name && h.locker.engine == l.engine })
		if err := ctx.Err(); err != nil {
			return nil, false, err
		}
		if i < 0 || outer.Err() != nil {
			continue
		}
		h := outer.holds[i]
		hasSameTerms := h.permits == t.permits && h.weight == t.weight && h.minHold >= t.minHold
		if hasSameTerms && h.locker.keeper.join(h, held) {
			return h, true, nil
		}
		enclosing = cmp.Or(enclosing, h)
	}
	if enclosing == nil {
		return l.newHold(t, name), false, nil
	}
	nested := *t
	nested.owner, nested.lease, nested.holdID, nested.confirmsPush = enclosing.owner, enclosing.lease, t.ticket, true
	return l.newHold(&nested, name), false, nil
}

// abandon gives up a Lock that its caller will never see.
func (l *Locker) abandon(held *Lock) {
	if holds, _ := held.leave(); len(holds) > 0 {
		_ = l.cleanUp(func() error { return takeAllBack(holds) }) // failing that, the leases end
	}
}

func takeAllBack(holds []*hold) error {
	return each(holds, func(_ int, h *hold) error { return h.locker.takeBack(&h.claim, nil) })
}
