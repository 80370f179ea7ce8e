package lock

import (
	"context"
	"errors"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// noWait, as the time to give up, asks for a lock without joining its queue.
const noWait instant = 0

// obtain waits until h is granted or giveUpAt has passed. If it fails, it takes
// back whatever it left in Redis.
func (l *Locker) obtain(ctx context.Context, h *hold, giveUpAt instant) error {
	w := wait{locker: l, hold: h, giveUpAt: giveUpAt, missed: l.wakes.missed.Load()}
	err := w.untilGranted(ctx)
	if w.pushes != nil {
		l.wakes.forget(h.ticket, h.name)
	}
	if err == nil || !w.mayHaveEntry {
		return err
	}
	unanswered := w.unanswered
	if l.cleanUp(func() error { return l.takeBack(&h.claim, unanswered) }) == nil && ctx.Err() != nil {
		return ctx.Err() // the outcome is no longer unknown
	}
	return err
}

// wait is the state of obtain.
type wait struct {
	locker   *Locker
	hold     *hold
	giveUpAt instant
	missed   uint64      // wakes.missed before the first request
	pushes   <-chan push // nil until it has to wait

	mayHaveEntry bool     // Redis may have it as a holder or a waiter
	unanswered   *request // it may still reach Redis
}

func (w *wait) untilGranted(ctx context.Context) error {
	l, h := w.locker, w.hold
	req := h.request(w.giveUpAt != noWait)
	var slowSince instant
	for call := h.shard.replicated(); ; call.Weight = queuedWeight {
		a, err := l.scripts.acquire(ctx, call, req)
		if err != nil {
			if errors.Is(err, engine.ErrOutcomeUnknown) {
				w.mayHaveEntry, w.unanswered = true, req
			}
			return err
		}
		// Only a grant or a place in the queue needs taking back. A needless take-back could
		// outlast this call, and undo the ticket's next request.
		w.mayHaveEntry = a.refusal == nil || a.queueDeadlineMS != 0

		switch at := now(); {
		case a.refusal == nil && at-a.sentAt < h.lease/2:
			h.fence = a.fence
			h.confirm(a.sentAt)
			return nil
		case a.refusal == nil: // too little of the lease is left, so ask again
			if slowSince == 0 {
				slowSince = at
			} else if at-slowSince > l.engine.Config().Timeout {
				return errSlowGrant
			}
		case !errors.Is(a.refusal, ErrBusy):
			return a.refusal
		case a.retryIn == 0: // Redis has more expired entries to remove before it can tell
		case at >= w.giveUpAt:
			return ErrBusy
		default:
			slowSince = 0
			if granted, err := w.pause(ctx, a); granted || err != nil {
				return err
			}
		}
	}
}

// pause returns when it is time to ask again, or when a push has granted the lock.
func (w *wait) pause(ctx context.Context, queued answer) (granted bool, err error) {
	l := w.locker
	if w.pushes == nil {
		w.pushes = l.wakes.expect(w.hold.ticket, w.hold.name)
		if l.wakes.missed.Load() != w.missed {
			return false, nil // its own push may have overtaken the reply
		}
	}
	timer := time.NewTimer(min(queued.retryIn, l.config.WaiterTimeout/3, l.wakes.listen(), w.giveUpAt-now()))
	defer timer.Stop()
	select {
	case p := <-w.pushes:
		return w.accept(ctx, p, queued), nil
	case <-timer.C:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	case <-l.life.Done():
		return false, engine.ErrClosed
	}
}

// accept takes a push as the grant, which saves a round trip in each hand-over.
// The grant lasts as long as the place in the queue would have, so the push must
// be about the very place that Redis last reported. Replicas may not have it yet.
func (w *wait) accept(ctx context.Context, p push, queued answer) bool {
	l, h, at := w.locker, w.hold, now()
	isFresh := p.queueDeadlineMS == queued.queueDeadlineMS && at-queued.sentAt < l.config.WaiterTimeout/2
	if !isFresh || h.confirmsPush || l.engine.AwaitsReplicas(ctx, h.shard.key) {
		return false
	}
	h.fence = p.fence
	h.expiresAt = min(queued.sentAt+trusted(l.config.WaiterTimeout), at+trusted(h.lease))
	h.renewAt = at + firstRenewal
	return true
}

// firstRenewal is when a pushed grant gets its full lease. Shorter holds never need it.
const firstRenewal = 10 * time.Millisecond

// takeBack removes what a call left in Redis. If its last request has had no
// answer, that may yet arrive and must be undone too.
func (l *Locker) takeBack(c *claim, unanswered *request) error {
	voidAt := now() + l.engine.Config().Timeout/2 // the engine gives no attempt a later deadline
	for tries := 1; ; tries++ {
		last := unanswered == nil || unanswered.answered.Load() || now() > voidAt
		err := l.release(context.Background(), c.shard, c.name, c.owner+"\ttake_back\t"+c.holdID+"\t"+c.storedTicket())
		if err != nil && !errors.Is(err, ErrNotHeld) {
			return err
		}
		if last {
			return nil
		}
		time.Sleep(engine.Backoff(tries))
	}
}
