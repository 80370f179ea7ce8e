package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

const (
	// seizeAfter is how long a leader may keep a caller waiting before it loses the lead.
	seizeAfter = 700 * time.Millisecond
	markDelay  = 50 * time.Millisecond
	restTime   = 20 * time.Millisecond
	// reorderTime is how long to wait for a reply that a later one has overtaken, rather than read the log.
	reorderTime = 2 * time.Millisecond
	// leasePoll is how often to see whether another process's rebuild has ended.
	leasePoll = 20 * time.Millisecond
)

// Idle is what Step returns when there is nothing to do until the next Wake.
const Idle time.Duration = -1

// work is what a step is to do.
type work struct {
	// own are this process's entries that continue the known cursor.
	own []journal.Entry
	// readsLog means that the log must be read.
	readsLog bool
	// wait is the time until something is due, if nothing is.
	wait time.Duration
}

// Step does the next piece of work, and returns how long to wait before the next step. A Wake cuts that short.
func (r *Replica) Step(ctx context.Context) time.Duration {
	known, began := r.Known(), r.host.Now()
	var err error
	switch next := r.plan(known); {
	case len(next.own) > 0:
		err = r.commitOwn(ctx, known.Cursor, next.own)
	case next.readsLog:
		err = r.readLog(ctx, known)
	default:
		return next.wait
	}
	if err != nil {
		r.fail(err, began)
	} else {
		r.trouble.Store(nil)
	}
	return 0
}

func (r *Replica) plan(known *SeenCursor) (next work) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() { r.stepping = next.readsLog || len(next.own) > 0 }()
	r.settleKnown()
	now := r.host.Now()
	if r.leaving != nil {
		return work{readsLog: !r.leaving.settled, wait: Idle}
	}
	if now.Before(r.pauseUntil) {
		return work{wait: r.pauseUntil.Sub(now)}
	}

	own := r.ownEntries(known.Cursor)
	mustRead := r.leading || r.needsCheck || r.notice != nil
	hasWork := len(r.offered) > 0 || mustRead
	switch {
	case hasWork && len(r.waiters) == 0 && r.notice == nil && now.Before(r.restUntil):
		return work{wait: r.restUntil.Sub(now)}
	case len(own) > 0 && !r.leading && !r.needsCheck:
		return work{own: own}
	case hasWork && !mustRead && now.Before(r.reorderUntil):
		return work{wait: r.reorderUntil.Sub(now)}
	case hasWork:
		return work{readsLog: true}
	}

	due := r.markAt
	for _, w := range r.waiters {
		if due.IsZero() || w.readAt.Before(due) {
			due = w.readAt
		}
	}
	if due.IsZero() {
		return work{wait: Idle}
	}
	return work{readsLog: !now.Before(due), wait: due.Sub(now)}
}

// ownEntries drops the offers that are committed or fenced, and returns those that come next. It needs r.mu.
func (r *Replica) ownEntries(cursor journal.Cursor) (entries []journal.Entry) {
	for seq, o := range r.offered {
		if o.epoch < cursor.Epoch || o.epoch == cursor.Epoch && seq <= cursor.Seq {
			delete(r.offered, seq)
			// Unless it is known to be committed, Redis may have another history, and nobody may be waiting to find out.
			id, _ := r.recent.idAt(seq)
			r.needsCheck = r.needsCheck || id != o.entry.ID
		}
	}
	for {
		o, offered := r.offered[cursor.Seq+1+int64(len(entries))]
		if !offered || o.epoch != cursor.Epoch {
			return entries
		}
		entries = append(entries, o.entry)
	}
}

// commitOwn is the way of a process that has the shard to itself, and needs no read of the log.
func (r *Replica) commitOwn(ctx context.Context, from journal.Cursor, entries []journal.Entry) error {
	result, err := r.commit(ctx, from.Epoch, from.Position, entries)
	if !result.Done {
		r.Check()
	}
	if errors.Is(err, ErrUnfit) {
		return nil // They may be of another primary than the cursor is. The log will show.
	}
	return err
}

func (r *Replica) commit(ctx context.Context, epoch int64, from journal.Position, entries []journal.Entry) (journal.Committed, error) {
	began := r.host.Now()
	result, err := r.ledger.Commit(ctx, epoch, from, entries)
	if err != nil {
		return journal.Committed{}, err
	}
	r.learn(result.Cursor, began)
	if !result.Done {
		return result, nil
	}

	notice := Notice{Epoch: epoch, First: from.Seq + 1, IDs: make([]string, len(entries))}
	for i, entry := range entries {
		notice.IDs[i] = entry.ID
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.host.Now()
	if len(r.waiters) == 0 && !r.leading {
		r.restUntil = now.Add(restTime)
	}
	r.takeIn(notice)
	r.committedAt = now
	if r.markAt = now.Add(markDelay); r.leading {
		r.notice = &notice
	}
	return result, nil
}

// logRead is what was asked of a read of the log, before it began.
type logRead struct {
	intent  Intent
	notice  *Notice
	waiters []*waiter
	// routine means that the read is only to publish, move the mark or give up the lead, unless it finds more.
	routine bool
	leaving *waiter
}

func (r *Replica) beginRead() logRead {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := logRead{intent: Lead, notice: r.notice, waiters: slices.Clone(r.waiters), routine: !r.needsCheck, leaving: r.leaving}
	now := r.host.Now()
	for _, w := range l.waiters {
		l.routine = l.routine && w.readAt.After(now)
		if now.Sub(w.issued) > seizeAfter {
			l.intent = Seize
		}
	}
	switch {
	case l.leaving != nil:
		l.intent, l.notice = Resign, cmp.Or(l.notice, &Notice{})
		l.notice.Vacant = true
	case r.trouble.Load() != nil:
		l.intent = Peek // A process that cannot commit must not keep the others from it.
	}
	r.notice, r.leading, r.needsCheck, r.markAt = nil, false, false, time.Time{}
	clear(r.offered) // the log has them, unless it has lost them
	return l
}

// readLog reads the log, commits what continues the cursor, and puts right whatever does not.
func (r *Replica) readLog(ctx context.Context, known *SeenCursor) error {
	l := r.beginRead()
	page, err := r.log.Read(ctx, known.Cursor, l.intent, l.notice)
	switch {
	case l.leaving != nil:
		r.Abandon(engine.ErrClosed)
		return nil
	case err != nil:
		return err
	case page.needsRebuild():
		return r.repair(ctx)
	case l.routine && page.Status == Open && (page.LedByAnother || page.isTrimmedTo(known.Position)):
		return nil
	}

	after, err := r.commitPage(ctx, &page, l.intent)
	switch {
	case errors.Is(err, ErrUnfit):
		return fmt.Errorf("%w (%w)", r.halt(ctx, &page), err)
	case err != nil:
		return err
	case after.Deleted:
		return r.removeDeleted(ctx, after.Cursor)
	case LedgerBehind(after.Cursor, page.Epoch, page.Mark):
		return r.halt(ctx, &page)
	case page.Status == Halted && page.continues(after.Cursor):
		if err := r.log.SetStatus(ctx, page.Epoch, Halted, Open); err != nil {
			return err
		}
		page.Status = Open
	}
	r.settleByPage(l.waiters, &page, known, after)
	return r.settleOlder(ctx, after.Cursor)
}

// commitPage commits the page's entries, if it has any, and returns the cursor as it was afterwards.
func (r *Replica) commitPage(ctx context.Context, page *Page, intent Intent) (*SeenCursor, error) {
	if len(page.Entries) == 0 {
		return r.ReadCursor(ctx)
	}
	r.mu.Lock()
	r.leading = r.leading || intent != Peek
	r.mu.Unlock()
	began := r.host.Now()
	result, err := r.commit(ctx, page.Epoch, page.Base, page.Entries)
	return &SeenCursor{Cursor: result.Cursor, At: began}, err
}

// settleByPage draws from a page what it can for the waiters that were issued before it was read.
// Before and after are cursors from either side of that read.
func (r *Replica) settleByPage(waiters []*waiter, page *Page, before, after *SeenCursor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The page shows Redis to be up to date if it reaches a cursor that was read for the waiter.
	upToDate := func(w *waiter, cursor *SeenCursor) bool {
		return !cursor.At.Before(w.issued) && cursor.Epoch == page.Epoch && cursor.Seq <= page.Head.Seq
	}
	isCurrent := page.continues(after.Cursor)
	takesCalls := page.Status == Open || page.Status == Frozen
	for _, w := range waiters {
		switch {
		case !w.hasPosition && takesCalls && (upToDate(w, before) || upToDate(w, after)):
			w.Position, w.epoch, w.hasPosition = page.Head, page.Epoch, true
		case w.hasPosition && w.Seq > after.Seq && isCurrent && page.lacks(w.Position):
			w.settle(false, nil) // Redis has lost it
		}
		if page.LedByAnother && w.hasPosition {
			w.readAt = r.host.Now().Add(r.host.NoticeTimeout())
		}
	}
	unfinished := !isCurrent || page.Status == Loading || after.Seq < page.Head.Seq
	r.needsCheck = r.needsCheck || unfinished && !page.LedByAnother
	if page.Mark.Seq < after.Seq && r.markAt.IsZero() && !page.LedByAnother {
		r.markAt = r.host.Now().Add(markDelay)
	}
}

// fail records the failure of a step that began at a time. Waiters wait for the next, unless that is no use.
func (r *Replica) fail(err error, began time.Time) {
	now := r.host.Now()
	next := &trouble{err: problem.Aside(err), since: now, last: now, failures: 1}
	// Steps stop after giving up, so a failure long ago says nothing about the time since.
	if earlier := r.trouble.Load(); earlier != nil && began.Sub(earlier.last) < r.timeout {
		next.since, next.failures = earlier.since, earlier.failures+1
	}
	r.trouble.Store(next)

	// A waiter that came after the sale was found deleted may be for an entry that is committed, so it gets a step of its own.
	isGone := errors.Is(err, problem.ErrGone)
	givesUp := isGone || needsAPerson(err) || now.Sub(next.since) > r.timeout
	if givesUp && !isGone {
		r.Abandon(next.err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// After giving up, the next caller or the background visit tries again.
	r.needsCheck, r.leading, r.markAt = !givesUp, false, time.Time{}
	if givesUp {
		r.notice = nil
		clear(r.offered)
	}
	r.pauseUntil = now.Add(time.Millisecond << min(next.failures, 7))
}

// needsAPerson reports whether trying again is no use until an operator has acted.
func needsAPerson(err error) bool {
	causes := []error{problem.ErrHalted, problem.ErrWrongLedger, problem.ErrWrongRedis, journal.ErrDetached}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// Leave publishes what this process has committed and hands the lead to the others. No step does anything after it.
func (r *Replica) Leave(ctx context.Context) {
	r.mu.Lock()
	owesNothing := !r.leading && r.notice == nil && r.markAt.IsZero() && len(r.offered) == 0 && !r.stepping
	w := r.issue(&waiter{}, 0)
	if r.leaving = w; owesNothing || r.trouble.Load() != nil {
		w.settle(true, nil)
	}
	r.mu.Unlock()
	if !owesNothing {
		r.host.Wake()
		_, _ = r.wait(ctx, w)
	}
}
