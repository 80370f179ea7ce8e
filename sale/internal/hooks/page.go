package hooks

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// deliverPage reports whether the ledger has nothing more for the hook, although more was expected.
func (c *consumer[Event]) deliverPage(ctx context.Context) (exhausted bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	c.mu.Lock()
	stale, target := c.stale, c.target
	c.stale = false
	c.mu.Unlock()
	if stale {
		if known, err := c.readCursor(ctx); err != nil || !known {
			return err == nil, err
		}
	}
	if c.place.Seq >= target {
		return false, nil
	}
	events, to, err := c.readPage(ctx, target)
	if err != nil || to == c.place {
		return err == nil, err
	}

	began, wasFull := time.Now(), len(events) >= c.pageSize
	err = c.store.Deliver(ctx, c.hook, c.shard, c.place, to, events)
	switch took := time.Since(began); {
	case errors.Is(err, journal.ErrMoved): // Another process has the hook too.
		c.update(func() { c.stale = true })
		c.pause = c.yield
		return false, nil
	case err != nil:
		return false, c.failed(events, err)
	case took > c.pageTime:
		c.pageSize = max(1, int(int64(len(events))*int64(c.pageTime)/int64(took)))
	case took < c.pageTime/2 && wasFull:
		c.pageSize = min(2*c.pageSize, maxPage)
	}
	if c.place = to; !wasFull {
		c.pause = c.linger
	}
	return false, nil
}

// failed narrows the page, until the event at fault stands alone and can be named.
func (c *consumer[Event]) failed(events []Event, cause error) error {
	_, byHook := errors.AsType[*journal.HookError](cause)
	c.pageSize = max(1, len(events)/4)
	if byHook && len(events) > 1 {
		return nil
	}
	// Operators skip the event that is named, so an outage of the database must name none.
	event := ""
	if byHook && len(events) == 1 {
		event = c.source.ID(events[0])
	}
	ctx, cancel := c.pool.QueryContext(c.pool.Life)
	defer cancel()
	_ = c.store.NoteFailure(ctx, c.hook, c.shard, c.place, cause.Error(), event) // It is logged too.
	return cause
}

// readCursor reports false if the hook has been removed.
func (c *consumer[Event]) readCursor(ctx context.Context) (known bool, err error) {
	cursors, err := c.store.HookCursors(ctx, c.sale.ID)
	i := slices.IndexFunc(cursors, func(cursor journal.HookCursor) bool { return cursor.Hook == c.hook && cursor.Shard == c.shard })
	if err != nil || i < 0 {
		return false, err
	}
	if c.place = cursors[i].Place; cursors[i].Head-c.place.Seq > farBehind {
		c.update(func() { c.behind = true })
	}
	c.skipped, err = c.store.Skipped(ctx, c.hook, c.shard)
	return true, err
}

// readPage returns the next events that are not to be skipped, and the place after them.
func (c *consumer[Event]) readPage(ctx context.Context, target int64) (page []Event, to journal.Place, err error) {
	const mostEntries = 1000
	to = c.place
	// An entry has one event or hundreds, so the reads start small.
	for count := 4; len(page) < c.pageSize && to.Seq < min(target, c.place.Seq+mostEntries); count = min(2*count, 128) {
		entries, err := c.pool.Log.Entries(ctx, c.shard, to.Seq, count)
		if err != nil || len(entries) == 0 {
			return page, to, err
		}
		for _, entry := range entries {
			events, err := c.source.Events(c.sale, c.shard.Index, entry)
			if err != nil {
				return nil, to, err
			}
			for ; to.Events < int64(len(events)); to.Events++ {
				if len(page) == c.pageSize {
					return page, to, nil
				}
				if event := events[to.Events]; !slices.Contains(c.skipped, c.source.ID(event)) {
					page = append(page, event)
				}
			}
			to = journal.Place{Seq: entry.Seq}
		}
	}
	return page, to, nil
}
