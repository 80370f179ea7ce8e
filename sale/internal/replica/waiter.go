package replica

import (
	"context"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
)

// waiter is a wait for the ledger to reach a position in Redis's history.
type waiter struct {
	// The fields before done are guarded by the replica's mu.
	journal.Position
	epoch int64
	// hasPosition is false while a Sync has yet to learn which position it waits for.
	hasPosition bool
	issued      time.Time
	// readAt is when to read the log on its behalf, if it is still open.
	readAt    time.Time
	stopTimer func() bool
	settled   bool

	done      chan struct{}
	committed bool // false if the history went another way
	err       error
}

// issue adds a waiter, which times out by itself. It needs r.mu.
func (r *Replica) issue(w *waiter, readAfter time.Duration) *waiter {
	w.done, w.issued = make(chan struct{}), r.host.Now()
	w.readAt = w.issued.Add(readAfter)
	w.stopTimer = r.host.After(r.timeout, func() {
		err := r.Trouble()
		if err == nil {
			err = engine.Unavailable(ErrSlow)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		w.settle(false, err)
	})
	r.waiters = append(r.waiters, w)
	r.settleKnown()
	return w
}

// settle needs the replica's mu.
func (w *waiter) settle(committed bool, err error) {
	if !w.settled {
		w.settled, w.committed, w.err = true, committed, err
		w.stopTimer()
		close(w.done)
	}
}

func (r *Replica) wait(ctx context.Context, w *waiter) (committed bool, err error) {
	if err := r.host.Wait(ctx, w.done); err != nil {
		return false, err
	}
	return w.committed, w.err
}

// settleKnown settles the waiters whose fate this process already knows, and drops all settled ones. It needs r.mu.
func (r *Replica) settleKnown() {
	known := r.Known()
	r.waiters = slices.DeleteFunc(r.waiters, func(w *waiter) bool {
		id, isRecent := r.recent.idAt(w.Seq)
		switch {
		case !w.hasPosition:
		case w.Seq == known.Seq && known.Exists:
			w.settle(w.ID == known.ID, nil)
		case isRecent:
			w.settle(w.ID == id, nil)
		case w.Seq > known.Seq && w.epoch < known.Epoch:
			w.settle(false, nil) // it has been fenced
		}
		return w.settled
	})
}

// settleOlder asks SQL about the waiters that the cursor has passed, and that nobody has reported on.
func (r *Replica) settleOlder(ctx context.Context, cursor journal.Cursor) error {
	var older []*waiter
	var seqs []int64
	r.mu.Lock()
	r.settleKnown()
	for _, w := range r.waiters {
		if w.hasPosition && w.Seq <= cursor.Seq {
			older, seqs = append(older, w), append(seqs, w.Seq)
		}
	}
	r.mu.Unlock()
	if len(older) == 0 {
		return nil
	}
	ids, err := r.ledger.EntryIDs(ctx, seqs)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range older {
		w.settle(w.ID == ids[w.Seq], nil)
	}
	return nil
}

// Abandon fails every wait.
func (r *Replica) Abandon(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.waiters {
		w.settle(false, err)
	}
	if r.leaving != nil {
		r.leaving.settle(false, err)
	}
	r.waiters = nil
}

// window is the ids of the last entries that are known to be committed.
type window struct {
	first int64
	ids   []string
}

const windowSize = 256

func (w *window) idAt(seq int64) (id string, known bool) {
	if seq < w.first || seq >= w.first+int64(len(w.ids)) {
		return "", false
	}
	return w.ids[seq-w.first], true
}

// add notes the ids of consecutive entries.
func (w *window) add(first int64, ids []string) {
	if first != w.first+int64(len(w.ids)) {
		*w = window{first: first}
	}
	if surplus := len(w.ids) - windowSize; surplus > 0 {
		w.first, w.ids = w.first+int64(surplus), w.ids[surplus:]
	}
	w.ids = append(w.ids, ids...)
}
