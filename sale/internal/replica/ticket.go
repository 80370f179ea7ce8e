package replica

import (
	"context"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
)

// Ticket is a wait for the ledger to reach a position in Redis's history.
type Ticket struct {
	// The fields before done are guarded by the replica's mu.
	journal.Position
	epoch int64
	// placed is false while a Sync has yet to learn which position it waits for.
	placed bool
	issued time.Time
	// lookAt is when to read the log on its behalf, if it is still open.
	lookAt    time.Time
	stopTimer func() bool
	settled   bool

	done      chan struct{}
	committed bool // false if the history went another way
	err       error
}

// issue adds a ticket, which times out by itself. It needs r.mu.
func (r *Replica) issue(t *Ticket, patience time.Duration) *Ticket {
	t.done, t.issued = make(chan struct{}), r.host.Now()
	t.lookAt = t.issued.Add(patience)
	t.stopTimer = r.host.After(r.timeout, func() {
		err := r.Trouble()
		if err == nil {
			err = engine.Unavailable(ErrSlow)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		t.settle(false, err)
	})
	r.tickets = append(r.tickets, t)
	r.settleKnown()
	return t
}

// settle needs the replica's mu.
func (t *Ticket) settle(committed bool, err error) {
	if !t.settled {
		t.settled, t.committed, t.err = true, committed, err
		t.stopTimer()
		close(t.done)
	}
}

func (r *Replica) wait(ctx context.Context, t *Ticket) (committed bool, err error) {
	if err := r.host.Wait(ctx, t.done); err != nil {
		return false, err
	}
	return t.committed, t.err
}

// settleKnown settles the tickets whose fate this process already knows, and drops all settled ones. It needs r.mu.
func (r *Replica) settleKnown() {
	known := r.Known()
	r.tickets = slices.DeleteFunc(r.tickets, func(t *Ticket) bool {
		id, isRecent := r.recent.idAt(t.Seq)
		switch {
		case !t.placed:
		case t.Seq == known.Seq && known.Exists:
			t.settle(t.ID == known.ID, nil)
		case isRecent:
			t.settle(t.ID == id, nil)
		case t.Seq > known.Seq && t.epoch < known.Epoch:
			t.settle(false, nil) // it has been fenced
		}
		return t.settled
	})
}

// settleOlder asks SQL about the tickets that the cursor has passed, and that nobody has reported on.
func (r *Replica) settleOlder(ctx context.Context, cursor journal.Cursor) error {
	var older []*Ticket
	var seqs []int64
	r.mu.Lock()
	r.settleKnown()
	for _, t := range r.tickets {
		if t.placed && t.Seq <= cursor.Seq {
			older, seqs = append(older, t), append(seqs, t.Seq)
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
	for _, t := range older {
		t.settle(t.ID == ids[t.Seq], nil)
	}
	return nil
}

// Abandon fails every wait.
func (r *Replica) Abandon(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.tickets {
		t.settle(false, err)
	}
	if r.leaving != nil {
		r.leaving.settle(false, err)
	}
	r.tickets = nil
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
