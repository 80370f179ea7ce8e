package replica

import (
	"cmp"
	"context"
	"errors"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// repair rebuilds the shard if Redis really lacks the ledger's history, and nobody else
// is doing that. It may return before the shard is whole; the next step looks again.
func (r *Replica) repair(ctx context.Context) error {
	r.Check()
	// An old primary's answer must not fence the new one.
	if err := r.log.Reroute(ctx); err != nil {
		return err
	}
	cursor, page, err := r.examine(ctx)
	switch {
	case errors.Is(err, problem.ErrGone):
		return r.removeDeleted(ctx, cursor)
	case errors.Is(err, problem.ErrHalted):
		return r.halt(ctx, &page)
	case err != nil || !page.needsRebuild():
		return err
	case cursor.Leased:
		r.pause()
		return nil
	case page.Occupant != "":
		return r.log.ClearOccupant(ctx, page.Occupant)
	}

	began := r.host.Now()
	fenced, err := r.ledger.Fence(ctx, cursor)
	if errors.Is(err, journal.ErrMoved) {
		r.pause()
		return nil
	} else if err != nil {
		return err
	}
	r.learn(fenced, began)
	if page.Epoch >= fenced.Epoch {
		// A half-finished load from before SQL was restored would pass for this one.
		if err := r.log.Remove(ctx); err != nil {
			return err
		}
	}
	if err = r.log.Load(ctx, fenced); errors.Is(err, ErrOvertaken) {
		r.pause() // Redis may be evicting the shard as fast as it is loaded.
		return nil
	}
	return err
}

func (r *Replica) pause() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pauseUntil = r.host.Now().Add(leasePoll)
}

// examine compares the two stores, and changes neither. It returns ErrGone for a
// deleted sale, and ErrHalted if Redis holds committed history that SQL lacks.
func (r *Replica) examine(ctx context.Context) (journal.Cursor, Page, error) {
	seen, err := r.ReadCursor(ctx)
	if err != nil {
		return journal.Cursor{}, Page{}, err
	}
	page, err := r.log.Read(ctx, seen.Cursor, Peek, nil)
	switch {
	case err != nil:
		return seen.Cursor, page, err
	case seen.Deleted, !seen.Exists && page.Missing:
		return seen.Cursor, page, problem.ErrGone
	case page.Missing, page.continues(seen.Cursor):
		return seen.Cursor, page, nil
	}

	// Epochs cannot tell who is ahead: a copy of the database may have been fenced on its own.
	again, err := r.ReadCursor(ctx)
	if err != nil {
		return seen.Cursor, page, err
	}
	whole, err := r.ledgerHas(ctx, again.Cursor, page.Mark)
	lostAnEpoch := again.Epoch < page.Epoch && page.Status != Loading
	if err == nil && (!whole || lostAnEpoch) {
		err = problem.ErrHalted
	}
	return seen.Cursor, page, err
}

// ledgerHas reports whether the history that ends at cursor includes a position.
func (r *Replica) ledgerHas(ctx context.Context, cursor journal.Cursor, at journal.Position) (bool, error) {
	switch {
	case !cursor.Exists || at.Seq > cursor.Seq:
		return false, nil
	case at.Seq <= cursor.Pruned:
		return true, nil // there is nothing left to compare it with
	}
	ids, err := r.ledger.EntryIDs(ctx, []int64{at.Seq})
	if id, found := ids[at.Seq]; found || err != nil {
		return id == at.ID, err
	}
	cursor, err = r.ledger.Cursor(ctx) // It may have been pruned a moment ago.
	return at.Seq <= cursor.Pruned, err
}

// Inspect is for a process that may change neither store. It returns the page of entries that await the
// ledger; or ErrGone, ErrHalted, or ErrNotLoaded if Redis lacks the ledger's history.
func (r *Replica) Inspect(ctx context.Context) (Page, error) {
	_, page, err := r.examine(ctx)
	if err == nil && page.needsRebuild() {
		err = problem.ErrNotLoaded
	}
	return page, err
}

// halt stops the shard's writes, those of processes that never ask SQL too.
func (r *Replica) halt(ctx context.Context, page *Page) error {
	if page.Status == Loading {
		return problem.ErrHalted // It takes no calls, and a halt that ended would open it half loaded.
	}
	return cmp.Or(r.log.SetStatus(ctx, page.Epoch, page.Status, Halted), problem.ErrHalted)
}

// removeDeleted answers those whose entries were committed before the sale was
// deleted, and clears away what a delete that died, or an old snapshot, left in Redis.
func (r *Replica) removeDeleted(ctx context.Context, cursor journal.Cursor) error {
	if err := r.settleOlder(ctx, cursor); err != nil {
		return err
	}
	r.mu.Lock()
	for _, w := range r.waiters {
		if !w.hasPosition || w.Seq > cursor.Seq {
			w.settle(false, problem.ErrGone)
		}
	}
	r.mu.Unlock()
	return cmp.Or(r.log.Remove(ctx), problem.ErrGone)
}
