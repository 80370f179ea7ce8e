package sale

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/journal"
)

// History returns an order's events, oldest first. It needs a ledger.
func (s *Sales) History(ctx context.Context, sale, buyer, id string) (events []Event, err error) {
	if err := checkOrderKey(buyer, id); err != nil {
		return nil, err
	}
	key := journal.OrderKey{Buyer: buyer, ID: id}
	err = s.with(ctx, sale, func(v *view) error {
		if err := v.needLedger("keep a history"); err != nil {
			return err
		}
		sh := v.shardOf(buyer)
		if err := sh.catchUp(ctx); err != nil {
			return err
		}
		ctx, cancel := s.ledgerContext(ctx)
		defer cancel()
		entries, err := s.store.History(ctx, sh.inLedger(), key)
		if err != nil {
			return ledgerError(err)
		}
		if len(entries) == 0 {
			return ErrUnknownOrder
		}
		events, err = sh.events(entries...)
		return err
	})
	return slices.DeleteFunc(events, func(event Event) bool { return event.Order == nil || event.Order.key() != key }), err
}

// EventPage is a page of a sale's feed.
type EventPage struct {
	Events []Event `json:"events"`
	// Next continues after these events. It is never empty: when Events is, ask again later.
	Next string `json:"next"`
}

// Events reads the feed of a sale's committed events from a cursor. Following
// Next gives each event once, and those of one buyer in order. It needs a ledger.
func (s *Sales) Events(ctx context.Context, sale string, page Page) (result EventPage, err error) {
	limit, err := page.limit()
	if err != nil {
		return result, err
	}
	err = s.with(ctx, sale, func(v *view) error {
		if err := v.needLedger("keep events"); err != nil {
			return err
		}
		places, err := v.parseFeedCursor(page.Cursor)
		if err != nil {
			return err
		}
		result.Events = []Event{}
		// The shard that is furthest back goes first, so a busy one starves none.
		shards := slices.Clone(v.shards)
		slices.SortStableFunc(shards, func(a, b *shard) int { return int(places[a.index].seq - places[b.index].seq) })
		for _, sh := range shards {
			if result.Events, err = sh.appendEvents(ctx, result.Events, &places[sh.index], limit); err != nil {
				return err
			}
		}
		result.Next = v.formatFeedCursor(places)
		return nil
	})
	return result, err
}

// feedPlace is after a whole entry, and so many events of the next.
type feedPlace struct {
	seq, events int64
}

func (v *view) formatFeedCursor(places []feedPlace) string {
	cursor := decimal(v.ID)
	for _, place := range places {
		cursor += fmt.Sprintf("-%d.%d", place.seq, place.events)
	}
	return cursor
}

func (v *view) parseFeedCursor(cursor string) ([]feedPlace, error) {
	places := make([]feedPlace, len(v.shards))
	if cursor == "" {
		return places, nil
	}
	if texts := strings.Split(cursor, "-")[1:]; len(texts) == len(places) {
		for i, text := range texts {
			seq, events, _ := strings.Cut(text, ".")
			places[i] = feedPlace{seq: number(seq), events: number(events)}
		}
	}
	if v.formatFeedCursor(places) != cursor {
		return nil, badCursor(cursor)
	}
	return places, nil
}

// appendEvents adds the events after place, up to limit in all, and moves place.
func (sh *shard) appendEvents(ctx context.Context, events []Event, place *feedPlace, limit int) ([]Event, error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	// An entry has one event or hundreds, so the reads start small.
	for count := 4; len(events) < limit; count = min(2*count, 128) {
		entries, err := sh.sales.store.Entries(ctx, sh.inLedger(), place.seq, count)
		if err != nil {
			return nil, ledgerError(err)
		}
		for _, entry := range entries {
			more, err := sh.events(entry)
			if err != nil {
				return nil, err
			}
			more = more[min(place.events, int64(len(more))):]
			if room := limit - len(events); len(more) > room {
				place.events += int64(room)
				return append(events, more[:room]...), nil
			}
			events, *place = append(events, more...), feedPlace{seq: entry.Seq}
		}
		if len(entries) < count {
			break
		}
	}
	return events, nil
}
