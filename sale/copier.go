package sale

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

const (
	restTime = 20 * time.Millisecond
	// Callers whose entries are committed wait at most this long for the next page.
	readAheadTime = 10 * time.Millisecond
	// A transaction that hangs is given up after this long at most.
	commitTimeout = time.Minute
)

// copier moves a shard's log into the ledger, in rounds, while there is work.
//
// Two conclusions each depend on the order of two reads. Redis has lost data
// only if it lacks a cursor that SQL had before; SQL has lost data only if it is
// behind a tail that Redis had before.
type copier struct {
	*shard

	seen        atomic.Pointer[sighting]
	trouble     atomic.Pointer[trouble] // set while rounds fail
	wroteBehind atomic.Bool
	onLoaded    atomic.Pointer[func(orders int)] // follows a rebuild

	submitted  chan struct{}
	untrimmed  bool     // the last round committed entries, which the next one trims
	ahead      *logPage // the next round's, if it has been read
	aheadOf    int      // how many receipts were waiting by then
	credited   credited
	lastCommit time.Duration // how long it took, or was waited for

	mu      sync.Mutex
	waiting []*receipt
	nudged  bool
	running bool
}

// sighting is a cursor that included all that was committed before a time.
type sighting struct {
	journal.Cursor
	at time.Time
}

type trouble struct {
	err   error
	since time.Time
}

func newCopier(sh *shard) *copier {
	c := &copier{shard: sh, submitted: make(chan struct{}, 1)}
	c.seen.Store(&sighting{Cursor: journal.Cursor{Seq: -1}})
	return c
}

// nudge asks for a round.
func (c *copier) nudge() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nudged = true
	c.start()
}

// start needs c.mu.
func (c *copier) start() bool {
	c.running = c.running || c.sales.background(c.run)
	return c.running
}

func (c *copier) run() {
	ctx := c.sales.life
	var receipts []*receipt
	for more, failures := false, 0; ; {
		c.mu.Lock()
		// A round may judge only receipts that came before its page was read.
		joining := len(c.waiting)
		if c.ahead != nil {
			joining = c.aheadOf
		}
		receipts, c.waiting = append(receipts, c.waiting[:joining]...), slices.Clone(c.waiting[joining:])
		receipts = slices.DeleteFunc(receipts, func(r *receipt) bool {
			if ctx.Err() != nil {
				r.settle(false, engine.ErrClosed)
			}
			if r.settled() {
				r.timer.Stop()
			}
			return r.settled()
		})
		running := ctx.Err() == nil && (more || c.nudged || c.ahead != nil || len(receipts) > 0)
		c.running, c.nudged = running, c.nudged && c.ahead != nil
		c.mu.Unlock()
		if !running {
			return
		}

		var err error
		if more, err = c.round(ctx, receipts); err != nil {
			failures++
			c.fail(ctx, err, receipts)
			_ = engine.Sleep(ctx, engine.Backoff(failures))
			continue
		}
		failures = 0
		if c.trouble.Swap(nil) != nil {
			c.sales.engine.Config().Logger.Info("the ledger is copying again", "sale", c.view.Name, "shard", c.index)
		}
		if !more && c.ahead == nil && (c.untrimmed || len(receipts) == 0) {
			more = c.untrimmed
			c.rest(ctx)
		}
	}
}

// rest lets entries that nobody waits for gather, to share a transaction. A receipt ends it.
func (c *copier) rest(ctx context.Context) {
	timer := time.NewTimer(restTime)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-c.submitted:
	case <-ctx.Done():
	}
}

// fail records a failed round. Receipts wait for the next, unless it is no use.
func (c *copier) fail(ctx context.Context, err error, receipts []*receipt) {
	if ctx.Err() != nil {
		return
	}
	config, stale := c.sales.engine.Config(), errors.Is(err, errStale)
	if errors.Is(err, engine.ErrOutcomeUnknown) {
		err = engine.Unavailable(errors.New(err.Error())) // it is about the copier's call, not the callers'
	}
	since := time.Now()
	if earlier := c.trouble.Load(); earlier != nil {
		since = earlier.since
	} else if !stale && !errors.Is(err, errNotHere) {
		config.Logger.Error("the ledger cannot copy", "sale", c.view.Name, "shard", c.index, "error", err)
	}
	c.trouble.Store(&trouble{err: err, since: since})
	if stale {
		c.sales.views.CompareAndDelete(c.view.Name, c.view)
	}
	if stale || errors.Is(err, ErrHalted) || errors.Is(err, ErrWrongLedger) || time.Since(since) > config.Timeout {
		for _, r := range receipts {
			r.settle(false, err)
		}
	}
}

// round copies one page of the log and settles the receipts that it can. It
// reports whether there is more to do.
func (c *copier) round(ctx context.Context, receipts []*receipt) (more bool, err error) {
	page := c.ahead
	if c.ahead = nil; page == nil {
		if err := c.catchUpHook(ctx); err != nil {
			return false, err
		}
		if page, err = c.readLog(ctx, c.seen.Load().Cursor); err != nil {
			return false, err
		}
	}
	for _, r := range receipts {
		if r.frozen && (page.broken() || page.status != statusFrozen) {
			r.settle(false, errOvertaken)
		}
	}
	if page.broken() {
		return true, c.repair(ctx)
	}

	found, left, err := c.commit(ctx, page)
	switch {
	case errors.Is(err, journal.ErrNoSale), errors.Is(err, errDebitLost):
		return false, c.halt(ctx, page)
	case errors.Is(err, errBadEntry):
		return false, fmt.Errorf("%w (%w)", c.halt(ctx, page), err)
	case err != nil:
		return false, ledgerError(err)
	case found.Deleted:
		return false, c.removeDeleted(ctx)
	case ledgerBehind(found, page.epoch, page.tail):
		return false, c.halt(ctx, page)
	}
	follows := page.follows(found)
	if follows && (page.status == statusHalted || page.status == statusFrozen && !found.Leased) {
		if err := c.setStatus(ctx, page.epoch, page.status, statusOpen); err != nil {
			return false, err
		}
	}
	if left.Seq > found.Seq && !c.hookLags(left) {
		c.readAhead(ctx, left)
	}
	if err := c.settle(ctx, receipts, page, found, left); err != nil {
		c.ahead = nil
		return false, err
	}
	c.untrimmed = left.Seq > page.tail
	return !follows || left.Seq < page.head || page.status == statusLoading || c.hookLags(left), nil
}

// readAhead reads the next round's page before this round wakes its callers,
// whose next calls would get to Redis first and leave SQL idle.
func (c *copier) readAhead(ctx context.Context, committed journal.Cursor) {
	c.mu.Lock()
	c.aheadOf = len(c.waiting)
	c.mu.Unlock()
	if c.aheadOf > 0 {
		ctx, cancel := context.WithTimeout(ctx, readAheadTime)
		defer cancel()
		c.ahead, _ = c.readLog(ctx, committed) // else the next round reads it
	}
}

// commit writes the part of page that follows the cursor. It returns the cursor as it found and left it.
func (c *copier) commit(ctx context.Context, page *logPage) (found, left journal.Cursor, err error) {
	if len(page.entries) == 0 {
		found, err = c.readCursor(ctx)
		return found, found, err
	}
	// A dead connection is soon given up, and a commit that is only slow gets longer next time.
	ctx, cancel := context.WithTimeout(ctx, min(max(c.sales.engine.Config().Timeout, 3*c.lastCommit), commitTimeout))
	defer cancel()
	defer func(began time.Time) { c.lastCommit = time.Since(began) }(time.Now())
	credits, err := c.checkCredits(ctx, page)
	if err != nil {
		_, _ = c.readCursor(ctx) // It shows the next round if this page is of a lost history.
		return found, left, err
	}
	began := time.Now()
	left, err = c.sales.store.Commit(ctx, c.inLedger(), func(at journal.Cursor) (*journal.Changes[Order, Event], error) {
		found = at
		if at.Deleted || !page.follows(at) || at.Seq == page.last() {
			return nil, nil
		}
		return c.changes(at.EntryID, page.entries[at.Seq-page.base.seq:])
	})
	if err == nil {
		c.seen.Store(&sighting{Cursor: left, at: began})
	}
	if err == nil && left.Seq >= page.last() {
		maps.Copy(c.credited.totals, credits)
	}
	return found, left, err
}

// readCursor is for the copier's own goroutine, which alone writes c.seen.
func (c *copier) readCursor(ctx context.Context) (journal.Cursor, error) {
	ctx, cancel := c.sales.ledgerContext(ctx)
	defer cancel()
	began := time.Now()
	cursor, err := c.sales.store.Cursor(ctx, c.inLedger())
	if err == nil {
		c.seen.Store(&sighting{Cursor: cursor, at: began})
	}
	return cursor, err
}

// ledgerBehind reports whether cursor lacks what Redis, read before it, knew to be committed.
func ledgerBehind(cursor journal.Cursor, epoch, tail int64) bool {
	return cursor.Epoch < epoch || cursor.Epoch == epoch && cursor.Seq < tail
}

func (c *copier) halt(ctx context.Context, page *logPage) error {
	if err := c.setStatus(ctx, page.epoch, page.status, statusHalted); err != nil {
		return err
	}
	return ErrHalted
}

// settle answers the receipts that a round has decided. All were submitted before it read page.
func (c *copier) settle(ctx context.Context, receipts []*receipt, page *logPage, found, left journal.Cursor) error {
	follows := page.follows(found)
	var older []*receipt
	for _, r := range receipts {
		if r.drain {
			if r.drained(page, found, left) {
				r.settle(true, nil)
			}
			continue
		}
		if !r.looked {
			r.looked, r.behind = true, found.Seq > r.seq
		}
		id, inPage := page.idAt(r.seq)
		switch {
		case r.seq == left.Seq:
			r.settle(r.id == left.EntryID, nil)
		case r.seq < left.Seq && follows && inPage:
			r.settle(r.id == id, nil)
		case r.seq < left.Seq:
			older = append(older, r)
		case follows && (r.seq > page.head || inPage && r.id != id):
			r.settle(false, nil) // Redis has lost it
		}
	}
	return c.settleFromLedger(ctx, older)
}

func (c *copier) settleFromLedger(ctx context.Context, receipts []*receipt) error {
	for chunk := range slices.Chunk(receipts, 500) {
		seqs := make([]int64, len(chunk))
		for i, r := range chunk {
			seqs[i] = r.seq
		}
		ctx, cancel := c.sales.ledgerContext(ctx)
		ids, err := c.sales.store.EntryIDs(ctx, c.inLedger(), seqs)
		cancel()
		if err != nil {
			return ledgerError(err)
		}
		for _, r := range chunk {
			r.settle(r.id == ids[r.seq], nil)
		}
	}
	return nil
}
