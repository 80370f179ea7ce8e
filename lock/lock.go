package lock

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// Lock is a lock that this process holds, on one name or several. It is safe
// for concurrent use.
type Lock struct {
	holds   []*hold
	oneHold [1]*hold
	outer   *Lock           // the one in whose context it was acquired
	values  context.Context // the one it was acquired with

	mu       sync.Mutex
	ctx      context.Context // made when it is first asked for
	cancel   context.CancelCauseFunc
	ended    error
	released bool
}

// heldKey finds the innermost Lock in a context.
type heldKey struct{}

// Fence returns a number that is higher than that of any earlier grant of the
// name. For several names it is the highest of Fences.
func (k *Lock) Fence() (fence int64) {
	for _, h := range k.holds {
		fence = max(fence, h.fence)
	}
	return fence
}

// Fences returns each name's own fence.
func (k *Lock) Fences() map[string]int64 {
	fences := make(map[string]int64, len(k.holds))
	for _, h := range k.holds {
		fences[h.name] = h.fence
	}
	return fences
}

// Context returns a context that ends when the lock is released or lost, with
// Err as its cause. It has the values of the context that acquired the lock,
// but not its deadline. Acquiring the same name with it re-enters the lock.
func (k *Lock) Context() context.Context {
	return k.contextFrom(context.WithoutCancel(k.values))
}

func (k *Lock) contextFrom(parent context.Context) context.Context {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ctx == nil {
		k.ctx, k.cancel = context.WithCancelCause(context.WithValue(parent, heldKey{}, k))
		if k.ended != nil {
			k.cancel(k.ended)
		}
	}
	return k.ctx
}

// Err returns nil while the lock is held, and then ErrLost or, after Release,
// ErrNotHeld. It reads the clock, so it is right even just after a long pause.
func (k *Lock) Err() error {
	for _, h := range k.holds {
		h.locker.keeper.check(h)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.ended
}

func (k *Lock) end(cause error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ended == nil {
		k.ended = cause
		if k.cancel != nil {
			k.cancel(cause)
		}
	}
}

// Release ends the Lock's context and passes the lock on, unless it has been
// re-entered and is still in use; then only the modes still in use stay held. It returns ErrLost if the lock did not last
// until now, and ErrNotHeld if it was released before. If ctx has ended, the
// release goes on in the background.
func (k *Lock) Release(ctx context.Context) (err error) {
	holds, err := k.leave()
	if len(holds) == 0 {
		return err
	}
	ctx, op := holds[0].locker.engine.Begin(ctx, "lock.release", "")
	defer op.End(&err)
	if err == nil && ctx.Err() == nil {
		if err = releaseHolds(ctx, holds, false); err == nil || ctx.Err() == nil {
			return err
		}
	}
	return releaseInBackground(ctx, holds, err)
}

// releaseInBackground follows a loss, the end of ctx, or a release that ctx cut short.
func releaseInBackground(ctx context.Context, holds []*hold, earlier error) error {
	err := holds[0].locker.cleanUp(func() error { return releaseHolds(context.WithoutCancel(ctx), holds, earlier != nil) })
	switch {
	case errors.Is(earlier, ErrLost):
		return earlier
	case errors.Is(err, errCleaningUp):
		return engine.Unknown(ctx.Err())
	}
	return err
}

// leave ends the Lock, and returns the holds that now have no user.
func (k *Lock) leave() (unused []*hold, lost error) {
	k.mu.Lock()
	again := k.released
	k.released = true
	k.mu.Unlock()
	if again {
		return nil, ErrNotHeld
	}
	unused = k.holds[:0:0]
	for i, h := range k.holds {
		last, cause := h.locker.keeper.leave(h, k)
		lost = cmp.Or(lost, cause)
		if last && len(unused) == i {
			unused = k.holds[: i+1 : i+1] // the usual case needs no copy
		} else if last {
			unused = append(unused, h)
		}
	}
	k.end(ErrNotHeld)
	return unused, lost
}

// releaseHolds takes a hold that Redis does not have as lost, unless this is a repeat.
func releaseHolds(ctx context.Context, holds []*hold, repeat bool) error {
	return each(holds, func(_ int, h *hold) error {
		err := h.locker.release(ctx, h.shard, h.name, releaseOf(h.owner, h.holdID))
		switch {
		case err == nil, repeat && errors.Is(err, ErrNotHeld):
			return nil
		case errors.Is(err, ErrNotHeld):
			err = errForgotten
		}
		return named(h.name, err)
	})
}

// each calls do for one or more items at once, so that their requests share round trips.
func each[T any](items []T, do func(i int, item T) error) error {
	if len(items) == 1 {
		return do(0, items[0])
	}
	errs := make([]error, len(items))
	var group sync.WaitGroup
	for i := 1; i < len(items); i++ {
		group.Go(func() { errs[i] = do(i, items[i]) })
	}
	errs[0] = do(0, items[0])
	group.Wait()
	return errors.Join(errs...)
}
