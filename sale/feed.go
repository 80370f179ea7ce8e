package sale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// Events reads the feed of a sale's committed events from a cursor. Following
// Next gives each event once, and those of one buyer in order. It needs a ledger.
//
// A cursor stays with the sale that it came from. If that is deleted, the feed
// ends with ErrUnknownSale after its last event.
func (s *Sales) Events(ctx context.Context, sale string, page Page) (EventPage, error) {
	return s.FindEvents(ctx, sale, EventQuery{Page: page})
}

// FindEvents is Events for only some kinds, or with a wait for the next event.
func (s *Sales) FindEvents(ctx context.Context, sale string, query EventQuery) (_ EventPage, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.events", sale)
	defer op.End(&err)
	saleOf := func(text string) (int64, bool) {
		cursor, err := parseFeedCursor(text)
		return cursor.sale, err == nil
	}
	return s.follow(ctx, query, saleOf, func(ctx context.Context, cursor string, page *eventCollector) (EventPage, error) {
		return s.readSale(ctx, sale, cursor, page)
	})
}

func (s *Sales) readSale(ctx context.Context, sale, from string, page *eventCollector) (result EventPage, err error) {
	if from == "" || s.store == nil {
		err = s.with(ctx, sale, func(v *shard.Sale) error {
			if err := needLedger(v, "keep events"); err != nil {
				return err
			}
			result, err = s.readFeed(ctx, sale, feedCursor{sale: v.ID, places: make([]feedPlace, len(v.Shards))}, page, true)
			return err
		})
		return result, err
	}
	cursor, err := parseFeedCursor(from)
	if err = cmp.Or(err, checkName("the sale's name", sale)); err != nil {
		return result, err
	}
	return s.readFeed(ctx, sale, cursor, page, false)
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

func (c feedCursor) String() string {
	text := strconv.FormatInt(c.sale, 10)
	for _, place := range c.places {
		text += fmt.Sprintf("-%d.%d.%s", place.seq, place.events, place.id)
	}
	return text
}

func parseFeedCursor(text string) (feedCursor, error) {
	number := func(text string) int64 {
		value, _ := strconv.ParseInt(text, 10, 64) // The cursor is written out again below, which shows any mistake.
		return max(value, 0)
	}
	texts := strings.SplitN(text, "-", codec.MaxShards+1)
	cursor := feedCursor{sale: number(texts[0])}
	for _, text := range texts[1:] {
		seq, rest, _ := strings.Cut(text, ".")
		events, id, _ := strings.Cut(rest, ".")
		cursor.places = append(cursor.places, feedPlace{seq: number(seq), events: number(events), id: id})
	}
	if len(cursor.places) == 0 || cursor.String() != text {
		return cursor, badCursor(text)
	}
	return cursor, nil
}

// readFeed needs only SQL. A deleted sale can be read to its end from a cursor, but not by a new reader.
func (s *Sales) readFeed(ctx context.Context, name string, cursor feedCursor, page *eventCollector, isNewReader bool) (EventPage, error) {
	ctx, cancel := context.WithTimeout(ctx, shard.LongQuery)
	defer cancel()
	// Read before the entries: a deleted sale gets no more of them.
	sale, deleted, err := s.store.FindByID(ctx, cursor.sale)
	switch {
	case isNewReader && (deleted || errors.Is(err, journal.ErrNoSale)):
		return EventPage{}, problem.ErrGone
	case errors.Is(err, journal.ErrNoSale), err == nil && (sale.Name != name || sale.Shards != len(cursor.places)):
		return EventPage{}, badCursor(cursor.String())
	case err != nil:
		return EventPage{}, problem.Ledger(err)
	}

	// The shard that is furthest back goes first, so a busy one starves none.
	order := make([]int, len(cursor.places))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(cursor.places[a].seq, cursor.places[b].seq) })
	for _, index := range order {
		if err := s.collectShard(ctx, page, sale, index, &cursor.places[index]); err != nil {
			return EventPage{}, err
		}
	}
	if deleted && len(page.events) == 0 && !page.isFull() {
		return EventPage{}, problem.ErrGone
	}
	return page.result(cursor.String()), nil
}

// collectShard adds the events after place until the page is full, and moves place.
func (s *Sales) collectShard(ctx context.Context, page *eventCollector, sale journal.Sale, index int, place *feedPlace) error {
	// An entry has one event or hundreds, so the reads start small.
	for count := 4; !page.isFull(); count = min(2*count, 128) {
		entries, err := s.pool.Log.Entries(ctx, journal.Shard{Sale: sale.ID, Index: index}, max(place.seq-1, 0), count)
		if err != nil {
			return problem.Ledger(err)
		}
		if place.seq > 0 && (len(entries) == 0 || entries[0].ID[:shortIDLength] != place.id) {
			return errPlaceLost
		}
		for _, entry := range entries {
			events, err := eventsOf(sale, index, entry)
			if err != nil {
				return err
			}
			if entry.Seq != place.seq {
				*place = feedPlace{seq: entry.Seq, id: entry.ID[:shortIDLength]}
			}
			if place.events = page.take(events, place.events); page.isFull() {
				break
			}
		}
		if len(entries) < count {
			break
		}
	}
	return nil
}

// History returns an order's events, oldest first, as far as they have not been pruned. It needs a ledger.
func (s *Sales) History(ctx context.Context, sale, buyer, id string) (events []Event, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.history", sale)
	defer op.End(&err)
	if err := checkOrderKey(buyer, id); err != nil {
		return nil, err
	}
	key := journal.OrderKey{Buyer: buyer, ID: id}
	err = s.with(ctx, sale, func(v *shard.Sale) error {
		on := v.ShardOf(buyer)
		if err := needLedger(v, "keep a history"); err != nil {
			return err
		} else if err := on.CatchUp(ctx); err != nil {
			return err
		}
		queryCtx, cancel := s.pool.QueryContext(ctx)
		defer cancel()
		entries, err := s.pool.Log.History(queryCtx, on.InLedger(), key)
		if events = []Event{}; err != nil {
			return problem.Ledger(err)
		}
		for _, entry := range entries {
			all, err := eventsOf(v.Sale, on.Index, entry)
			if err != nil {
				return err
			}
			events = append(events, slices.DeleteFunc(all, func(e Event) bool { return e.Order == nil || e.Order.Buyer != buyer || e.Order.ID != id })...)
		}
		if len(events) > 0 {
			return nil
		}
		if order, err := on.RecordedOrder(ctx, key); order == nil {
			return cmp.Or(err, ErrUnknownOrder)
		}
		return nil
	})
	return events, err
}
