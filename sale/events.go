package sale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// EventPage is a page of a sale's feed.
type EventPage struct {
	Events []Event `json:"events"`
	// Next continues after these events. It is never empty: when Events is, ask again later.
	Next string `json:"next"`
}

// Events reads the feed of a sale's committed events from a cursor. Following
// Next gives each event once, and those of one buyer in order. It needs a ledger.
//
// A cursor stays with the sale that it came from. If that is deleted, the feed
// ends with ErrUnknownSale after its last event.
func (s *Sales) Events(ctx context.Context, sale string, page Page) (result EventPage, err error) {
	limit, err := page.limit()
	if err != nil {
		return result, err
	}
	if page.Cursor == "" || s.store == nil {
		err = s.with(ctx, sale, func(v *view) error {
			if err := v.needLedger("keep events"); err != nil {
				return err
			}
			result, err = s.readFeed(ctx, sale, feedCursor{sale: v.ID, places: make([]feedPlace, v.Shards)}, limit)
			return err
		})
		return result, err
	}
	cursor, err := parseFeedCursor(page.Cursor)
	if err == nil {
		err = checkName("the sale's name", sale)
	}
	if err != nil {
		return result, err
	}
	return s.readFeed(ctx, sale, cursor, limit)
}

type feedCursor struct {
	sale   int64
	places []feedPlace // by shard
}

// feedPlace is after so many events of an entry. The start of the entry's id
// shows whether the ledger still has the same history.
type feedPlace struct {
	seq, events int64
	id          string
}

const feedIDLength = 12

func (c feedCursor) String() string {
	text := decimal(c.sale)
	for _, place := range c.places {
		text += fmt.Sprintf("-%d.%d.%s", place.seq, place.events, place.id)
	}
	return text
}

func parseFeedCursor(text string) (feedCursor, error) {
	texts := strings.SplitN(text, "-", maxShards+1)
	cursor := feedCursor{sale: number(texts[0])}
	for _, text := range texts[1:] {
		seq, rest, _ := strings.Cut(text, ".")
		events, id, _ := strings.Cut(rest, ".")
		cursor.places = append(cursor.places, feedPlace{seq: max(number(seq), 0), events: max(number(events), 0), id: id})
	}
	if len(cursor.places) == 0 || cursor.String() != text {
		return cursor, badCursor(text)
	}
	return cursor, nil
}

// readFeed needs only SQL.
func (s *Sales) readFeed(ctx context.Context, name string, cursor feedCursor, limit int) (EventPage, error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	// Read before the entries: a deleted sale gets no more of them.
	current, err := s.store.Find(ctx, name)
	if err != nil && !errors.Is(err, journal.ErrNoSale) {
		return EventPage{}, ledgerError(err)
	}
	deleted := current.ID != cursor.sale || current.Shards != len(cursor.places)
	if deleted {
		last, err := s.store.Cursor(ctx, journal.Shard{Sale: cursor.sale, Index: len(cursor.places) - 1})
		if err != nil && !errors.Is(err, journal.ErrNoSale) {
			return EventPage{}, ledgerError(err)
		} else if !last.Deleted {
			return EventPage{}, badCursor(cursor.String())
		}
	}

	v := &view{Sale: journal.Sale{ID: cursor.sale, Name: name}}
	for i := range cursor.places {
		v.shards = append(v.shards, &shard{sales: s, view: v, index: i})
	}
	// The shard that is furthest back goes first, so a busy one starves none.
	slices.SortStableFunc(v.shards, func(a, b *shard) int { return int(cursor.places[a.index].seq - cursor.places[b.index].seq) })
	events := []Event{}
	for _, sh := range v.shards {
		if events, err = sh.appendEvents(ctx, events, &cursor.places[sh.index], limit); err != nil {
			return EventPage{}, err
		}
	}
	if deleted && len(events) == 0 {
		return EventPage{}, errStale
	}
	return EventPage{Events: events, Next: cursor.String()}, nil
}

// appendEvents adds the events after place, up to limit in all, and moves place.
func (sh *shard) appendEvents(ctx context.Context, events []Event, place *feedPlace, limit int) ([]Event, error) {
	// An entry has one event or hundreds, so the reads start small.
	for count := 4; len(events) < limit; count = min(2*count, 128) {
		entries, err := sh.sales.store.Entries(ctx, sh.inLedger(), max(place.seq-1, 0), count)
		if err != nil {
			return nil, ledgerError(err)
		}
		if place.seq > 0 && (len(entries) == 0 || entries[0].ID[:feedIDLength] != place.id) {
			return nil, engine.Invalidf("the ledger no longer has the event before this cursor, as after restoring a backup; " +
				"read the feed from its start, and skip the ids that you have had")
		}
		for _, entry := range entries {
			more, err := sh.events(entry)
			if err != nil {
				return nil, err
			}
			if entry.Seq != place.seq {
				*place = feedPlace{seq: entry.Seq, id: entry.ID[:feedIDLength]}
			}
			more = more[min(place.events, int64(len(more))):]
			more = more[:min(len(more), limit-len(events))]
			events, place.events = append(events, more...), place.events+int64(len(more))
			if len(events) == limit {
				break
			}
		}
		if len(entries) < count {
			break
		}
	}
	return events, nil
}
