package sale

import (
	"context"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// EventQuery selects a page of a feed.
type EventQuery struct {
	// Kinds are the ones to return. The default is all.
	Kinds []EventKind
	// Wait is how long to wait for an event if there is none yet. One that any process commits ends the wait within 100 ms.
	Wait time.Duration
	Page
}

// EventPage is a page of a feed.
type EventPage struct {
	Events []Event `json:"events"`
	// Next continues after these events. It is never empty: when Events is, ask again later.
	Next string `json:"next"`
	// More means that the page stopped before it saw the feed's end. With Kinds, even an empty one can.
	More bool `json:"more,omitempty"`
}

// EventKinds returns every kind that this version knows.
func EventKinds() []EventKind {
	return []EventKind{
		EventHeld, EventSold, EventCancelled, EventExpired, EventRefundDue, EventRefunded, EventRestocked, EventGranted, EventApplied,
		EventPaused, EventResumed, EventExtended, EventAmended, EventPaid, EventRepaid, EventCounted, EventItemsChanged, EventDelisted,
	}
}

var errPlaceLost = engine.Invalidf("the ledger no longer has the events at this cursor, as after restoring a backup or pruning; " +
	"read the feed from its start, and skip the ids that you have had")

func (query EventQuery) check() (limit int, err error) {
	for _, kind := range query.Kinds {
		if !slices.Contains(EventKinds(), kind) {
			return 0, engine.Invalidf("unknown kind %.60q; the kinds are %v", kind, EventKinds())
		}
	}
	if query.Wait < 0 {
		return 0, engine.Invalidf("the wait is %v, but may not be negative", query.Wait)
	}
	return query.limit()
}

// follow reads pages until one has events or the wait is over. saleOf says whose commits can add to the feed of a cursor.
func (s *Sales) follow(ctx context.Context, query EventQuery, saleOf func(cursor string) (id int64, known bool),
	read func(ctx context.Context, cursor string, page *eventCollector) (EventPage, error),
) (EventPage, error) {
	limit, err := query.check()
	if err != nil {
		return EventPage{}, err
	}
	deadline := time.Now().Add(query.Wait)
	for cursor := query.Cursor; ; {
		var committed <-chan struct{}
		if id, known := saleOf(cursor); known && query.Wait > 0 && s.store != nil {
			committed = s.commits.next(id) // before the read, so that no commit falls between the two
		}
		page, err := read(ctx, cursor, &eventCollector{kinds: query.Kinds, limit: limit, events: []Event{}})
		if err != nil || len(page.Events) > 0 || !time.Now().Before(deadline) {
			return page, err
		}
		if cursor = page.Next; page.More || committed == nil {
			continue
		}
		if woken := s.commits.await(ctx, committed, deadline); !woken {
			if ctx.Err() != nil {
				return EventPage{}, engine.Unavailable(ctx.Err())
			}
			return page, nil
		}
	}
}

// maxPassedOver bounds the work for a page of a rare kind.
const maxPassedOver = 50_000

// eventCollector gathers one page.
type eventCollector struct {
	kinds      []EventKind
	limit      int
	events     []Event
	passedOver int
}

func (c *eventCollector) isFull() bool {
	return len(c.events) == c.limit || c.passedOver >= maxPassedOver
}

func (c *eventCollector) passOver() { c.passedOver++ }

// take goes through an entry's events after the first few, until the page is full. It returns how many of them are then done with.
func (c *eventCollector) take(events []Event, done int64) int64 {
	for done = min(done, int64(len(events))); done < int64(len(events)) && !c.isFull(); done++ {
		if event := events[done]; len(c.kinds) == 0 || slices.Contains(c.kinds, event.Kind) {
			c.events = append(c.events, event)
		} else {
			c.passOver()
		}
	}
	return done
}

func (c *eventCollector) result(next string) EventPage {
	return EventPage{Events: c.events, Next: next, More: c.isFull()}
}
