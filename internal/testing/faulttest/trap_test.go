package faulttest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/sale"
)

// Point is a place in a process's use of the ledger.
type Point string

const (
	beforeCursor Point = "before reading or locking the cursor"
	beforeCommit Point = "with entries in hand, before their commit"
	afterCommit  Point = "after a commit"
	commitReply  Point = "a commit's reply, which is then lost"
	inHook       Point = "inside a hook's transaction, after its writes"
	beforeFence  Point = "having found that Redis lacks the cursor, before the fence"
	afterFence   Point = "after a fence was set or refused"
	inRebuild    Point = "between two pages of a rebuild"
	beforeDelete Point = "with the sale frozen, before it is marked as deleted"
)

// Traps stops a process at a Point. Its methods have the form that net/rpc needs.
type Traps struct {
	// always, if set before the ledger is used, runs at every point.
	always func(Point)
	// commit, likewise, runs before each commit.
	commit func(context.Context)
	// beforeHook and afterHook, likewise, run on either side of a hook's writes.
	beforeHook, afterHook func(context.Context, []sale.Event) error

	homeReads      atomic.Int64
	deliveriesFail atomic.Bool

	mu               sync.Mutex
	armed            Point
	sprung, released chan struct{}
}

func (t *Traps) Arm(at Point, _ *bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.armed, t.sprung, t.released = at, make(chan struct{}), make(chan struct{})
	return nil
}

func (t *Traps) Await(Point, *bool) error {
	t.mu.Lock()
	at, sprung := t.armed, t.sprung
	t.mu.Unlock()
	select {
	case <-sprung:
		return nil
	case <-time.After(testproc.Patience):
		return fmt.Errorf("nothing came to the point %q", at)
	}
}

func (t *Traps) Release(Point, *bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.released != nil {
		close(t.released)
	}
	t.armed, t.released = "", nil
	return nil
}

// pass reports whether the caller was stopped.
func (t *Traps) pass(at Point) bool {
	if t.always != nil {
		t.always(at)
	}
	t.mu.Lock()
	caught, released := t.armed == at, t.released
	if caught {
		t.armed = ""
		close(t.sprung)
	}
	t.mu.Unlock()
	if caught {
		<-released
	}
	return caught
}

type store = journal.Store[sale.Event]

type trappedLedger struct {
	store
	traps *Traps
}

func (l trappedLedger) Journal() store { return l }

func (l trappedLedger) Cursors(ctx context.Context, shards []journal.Shard) ([]journal.Cursor, error) {
	l.traps.pass(beforeCursor)
	return l.store.Cursors(ctx, shards)
}

func (l trappedLedger) Commit(ctx context.Context, commits []journal.Commit) ([]journal.Committed, error) {
	l.traps.pass(beforeCursor)
	if l.traps.commit != nil {
		l.traps.commit(ctx)
	}
	l.traps.pass(beforeCommit)
	results, err := l.store.Commit(ctx, commits)
	if slices.ContainsFunc(results, func(result journal.Committed) bool { return result.Done }) {
		if l.traps.pass(afterCommit); l.traps.pass(commitReply) {
			return nil, errors.New("the connection broke")
		}
	}
	return results, err
}

func (l trappedLedger) Fence(ctx context.Context, shard journal.Shard, epoch, maxSeq int64, home string, lease time.Duration) (journal.Cursor, error) {
	if l.traps.pass(beforeFence) {
		ctx = context.WithoutCancel(ctx) // A process that is paused has not started its timeout either.
	}
	defer l.traps.pass(afterFence)
	return l.store.Fence(ctx, shard, epoch, maxSeq, home, lease)
}

func (l trappedLedger) Orders(ctx context.Context, shard journal.Shard, query journal.OrderQuery) ([]journal.Order, int64, error) {
	if query.After > 0 {
		l.traps.pass(inRebuild)
	}
	return l.store.Orders(ctx, shard, query)
}

func (l trappedLedger) Home(ctx context.Context, prefix string) (journal.Home, error) {
	l.traps.homeReads.Add(1)
	return l.store.Home(ctx, prefix)
}

func (l trappedLedger) Deliver(ctx context.Context, hook string, shard journal.Shard, from, to journal.Place, events []sale.Event) error {
	if l.traps.deliveriesFail.Load() {
		return errors.New("too many connections")
	}
	return l.store.Deliver(ctx, hook, shard, from, to, events)
}

func (l trappedLedger) Delete(ctx context.Context, sale int64, seqs []int64) error {
	l.traps.pass(beforeDelete)
	return l.store.Delete(ctx, sale, seqs)
}
