package hooks

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
)

const (
	// A page grows and shrinks so that the hook takes about its pace's pageTime for it.
	firstPage, maxPage = 16, 2000
	deliveryTimeout    = 30 * time.Second
	// A hook that is this many entries behind when it is first seen is not waited for.
	farBehind = 64
)

// pace is how a kind of hook is fed.
type pace struct {
	pageTime, firstBackoff, maxBackoff time.Duration
	// linger lets events gather after a page that was not full. yield leaves the hook to another process that is feeding it.
	linger, yield time.Duration
}

var (
	handlePace = pace{pageTime: 200 * time.Millisecond, firstBackoff: 20 * time.Millisecond, maxBackoff: 2 * time.Second}
	// Nobody waits for a hook that sends. Its receiver may be far away, and each page costs the ledger two writes.
	sendPace = pace{
		pageTime: 5 * time.Second, firstBackoff: 250 * time.Millisecond, maxBackoff: 30 * time.Second,
		linger: 50 * time.Millisecond, yield: pollInterval,
	}
)

// feed is one hook's way through one shard.
type feed[Event any] struct {
	*Dispatcher[Event]
	feedKey
	pace
	sale  journal.Sale
	sends bool

	mu      sync.Mutex
	running bool
	// The hook is to get the entries up to target, and has had those up to delivered.
	target, delivered int64
	behind, failing   bool
	changed           chan struct{} // closed, and replaced, when any of those three changes
	stale             bool          // the cursor must be read again

	// Only the goroutine uses these.
	place    journal.Place
	skipped  []string
	pageSize int
	rest     time.Duration // before the next page
}

func newFeed[Event any](d *Dispatcher[Event], key feedKey, sale journal.Sale) *feed[Event] {
	f := &feed[Event]{Dispatcher: d, feedKey: key, pace: handlePace, sale: sale, changed: make(chan struct{}), stale: true, pageSize: firstPage}
	if f.sends = d.store.Sends(key.hook); f.sends {
		f.pace = sendPace
	}
	return f
}

func (f *feed[Event]) want(seq int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.target = max(f.target, seq); f.target > f.delivered && !f.running {
		f.running = f.pool.Go(f.run)
	}
}

// recheck takes in a cursor from SQL. If the feed is idle and that is still behind, the database may have been restored.
func (f *feed[Event]) recheck(cursor journal.HookCursor) {
	f.mu.Lock()
	if !f.running {
		f.stale, f.target, f.delivered = true, 0, min(f.delivered, cursor.Seq)
	}
	f.mu.Unlock()
	f.want(cursor.Head)
}

// await returns when the hook has had seq, or is behind. A patient caller goes on waiting unless it fails.
func (f *feed[Event]) await(ctx context.Context, seq int64, deadline time.Time, patient bool) {
	var timeout <-chan time.Time
	for {
		f.mu.Lock()
		done, changed := f.delivered >= seq || f.failing || f.behind && !patient || !f.running, f.changed
		f.mu.Unlock()
		if done {
			return
		}
		if timeout == nil {
			timeout = time.After(time.Until(deadline))
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		case <-timeout:
			f.update(func() { f.behind = true })
			return
		}
	}
}

func (f *feed[Event]) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *feed[Event]) run() {
	life, logger := f.pool.Life, f.pool.Engine.Config().Logger
	for failures, running := 0, true; running; {
		before := f.place
		f.turns[f.hook] <- struct{}{}
		exhausted, err := f.deliverPage(life)
		<-f.turns[f.hook]
		if f.rest > 0 {
			_ = engine.Sleep(life, f.rest)
			f.rest = 0
		}

		switch {
		case err != nil && life.Err() == nil:
			if failures++; failures == 1 {
				logger.Error("a hook is failing, and falls behind", "hook", f.hook, "sale", f.sale.Name, "shard", f.shard.Index, "error", err)
			}
		case err == nil && failures > 0 && f.place != before:
			failures = 0
			logger.Info("a hook is getting events again", "hook", f.hook, "sale", f.sale.Name, "shard", f.shard.Index)
		}
		f.update(func() {
			if f.delivered, f.failing = f.place.Seq, err != nil; exhausted {
				f.target = min(f.target, f.delivered)
			}
			f.stale = f.stale || err != nil
			running = f.delivered < f.target && life.Err() == nil
			f.running, f.behind = running, running && (f.behind || f.failing)
		})
		if err != nil {
			_ = engine.Sleep(life, min(f.firstBackoff/2<<min(failures, 10), f.maxBackoff))
		}
	}
}

// deliverPage reports whether the ledger has nothing more for the hook, although more was expected.
func (f *feed[Event]) deliverPage(ctx context.Context) (exhausted bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	f.mu.Lock()
	stale, target := f.stale, f.target
	f.stale = false
	f.mu.Unlock()
	if stale {
		if known, err := f.readCursor(ctx); err != nil || !known {
			return err == nil, err
		}
	}
	if f.place.Seq >= target {
		return false, nil
	}
	events, to, err := f.readPage(ctx, target)
	if err != nil || to == f.place {
		return err == nil, err
	}

	began, wasFull := time.Now(), len(events) >= f.pageSize
	err = f.store.Deliver(ctx, f.hook, f.shard, f.place, to, events)
	switch took := time.Since(began); {
	case errors.Is(err, journal.ErrMoved): // Another process has the hook too.
		f.update(func() { f.stale = true })
		f.rest = f.yield
		return false, nil
	case err != nil:
		return false, f.failed(events, err)
	case took > f.pageTime:
		f.pageSize = max(1, int(int64(len(events))*int64(f.pageTime)/int64(took)))
	case took < f.pageTime/2 && wasFull:
		f.pageSize = min(2*f.pageSize, maxPage)
	}
	if f.place = to; !wasFull {
		f.rest = f.linger
	}
	return false, nil
}

// failed narrows the page, until the event at fault stands alone and can be named.
func (f *feed[Event]) failed(events []Event, cause error) error {
	_, byHook := errors.AsType[*journal.HookError](cause)
	f.pageSize = max(1, len(events)/4)
	if byHook && len(events) > 1 {
		return nil
	}
	// Operators skip the event that is named, so an outage of the database must name none.
	event := ""
	if byHook && len(events) == 1 {
		event = f.source.ID(events[0])
	}
	ctx, cancel := f.pool.QueryContext(f.pool.Life)
	defer cancel()
	_ = f.store.NoteFailure(ctx, f.hook, f.shard, f.place, cause.Error(), event) // It is logged too.
	return cause
}

// readCursor reports false if the hook has been removed.
func (f *feed[Event]) readCursor(ctx context.Context) (known bool, err error) {
	cursors, err := f.store.HookCursors(ctx, f.sale.ID)
	i := slices.IndexFunc(cursors, func(c journal.HookCursor) bool { return c.Hook == f.hook && c.Shard == f.shard })
	if err != nil || i < 0 {
		return false, err
	}
	if f.place = cursors[i].Place; cursors[i].Head-f.place.Seq > farBehind {
		f.update(func() { f.behind = true })
	}
	f.skipped, err = f.store.Skipped(ctx, f.hook, f.shard)
	return true, err
}

// readPage returns the next events that are not to be skipped, and the place after them.
func (f *feed[Event]) readPage(ctx context.Context, target int64) (page []Event, to journal.Place, err error) {
	const mostEntries = 1000
	to = f.place
	// An entry has one event or hundreds, so the reads start small.
	for count := 4; len(page) < f.pageSize && to.Seq < min(target, f.place.Seq+mostEntries); count = min(2*count, 128) {
		entries, err := f.pool.Log.Entries(ctx, f.shard, to.Seq, count)
		if err != nil || len(entries) == 0 {
			return page, to, err
		}
		for _, entry := range entries {
			events, err := f.source.Events(f.sale, f.shard.Index, entry)
			if err != nil {
				return nil, to, err
			}
			for ; to.Events < int64(len(events)); to.Events++ {
				if len(page) == f.pageSize {
					return page, to, nil
				}
				if event := events[to.Events]; !slices.Contains(f.skipped, f.source.ID(event)) {
					page = append(page, event)
				}
			}
			to = journal.Place{Seq: entry.Seq}
		}
	}
	return page, to, nil
}
