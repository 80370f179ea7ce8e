package sale

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

const (
	runsAtOnce = 200
	// numberingInterval keeps eager readers from taking much of a database that has one writer at a time.
	numberingInterval = 20 * time.Millisecond
)

// AllEvents is FindEvents for one feed over all sales that have a ledger, deleted ones too, but not those of
// `stockade rehearse`. It promises no order between sales. Its cursor is short, however many there are. The feed's
// order is settled as it is read, so this writes to the ledger, even in a Passive process.
func (s *Sales) AllEvents(ctx context.Context, query EventQuery) (_ EventPage, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.all_events", "")
	defer op.End(&err)
	if s.store == nil {
		return EventPage{}, engine.Invalidf("events need a ledger")
	}
	return s.follow(ctx, query, func(string) (int64, bool) { return anySale, true }, s.readAll)
}

const allCursorFormat = "a%x.%x.%x.%x.%x"

func allCursor(at journal.FeedPlace) string {
	return fmt.Sprintf(allCursorFormat, at.Run, at.Token, at.Seq, at.Events, at.Prunes)
}

func parseAllCursor(text string) (at journal.FeedPlace, err error) {
	if text == "" {
		return journal.FeedPlace{Prunes: math.MaxInt64}, nil // A new reader has missed nothing.
	}
	_, _ = fmt.Sscanf(text, allCursorFormat, &at.Run, &at.Token, &at.Seq, &at.Events, &at.Prunes) // Writing it out again shows any mistake.
	if allCursor(at) != text || min(at.Run, at.Seq, at.Events, at.Prunes) < 0 {
		return at, badCursor(text)
	}
	return at, nil
}

func (s *Sales) readAll(ctx context.Context, cursor string, page *eventCollector) (EventPage, error) {
	at, err := parseAllCursor(cursor)
	if err != nil {
		return EventPage{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, shard.LongQuery)
	defer cancel()
	reader := runReader{Sales: s, page: page, at: at, ahead: map[journal.Shard][]journal.Entry{}}
	if err = reader.readNumbered(ctx); err == nil && !page.isFull() {
		if err = s.numbering.catchUp(ctx, s.store); err == nil {
			err = reader.readNumbered(ctx)
		}
	}
	if err != nil {
		return EventPage{}, err
	}
	return page.result(allCursor(reader.at)), nil
}

// runReader fills one page from the feed over all sales. That is a numbered list of
// runs, each of which is some consecutive entries of one shard.
type runReader struct {
	*Sales
	page *eventCollector
	at   journal.FeedPlace
	// ahead holds entries that were read past the end of a run, as the shard's next runs are usually near.
	ahead map[journal.Shard][]journal.Entry
}

func (r *runReader) readNumbered(ctx context.Context) error {
	for {
		runs, prunes, err := r.store.Runs(ctx, r.at, runsAtOnce)
		if errors.Is(err, journal.ErrMoved) {
			return errPlaceLost
		} else if err != nil {
			return problem.Ledger(err)
		}
		r.at.Prunes = prunes
		for _, run := range runs {
			if err := r.readRun(ctx, run); err != nil || r.page.isFull() {
				return err
			}
		}
		if len(runs) < runsAtOnce {
			return nil
		}
	}
}

func (r *runReader) readRun(ctx context.Context, run journal.Run) error {
	if run.Number != r.at.Run || r.at.Seq < run.After {
		r.at.Run, r.at.Token, r.at.Place = run.Number, run.Token, journal.Place{Seq: run.After}
	}
	if run.Sale.Prefix != r.pool.Engine.Config().Prefix || run.Sale.IsRehearsal() {
		r.at.Place = journal.Place{Seq: run.Last}
		r.page.passOver()
	}
	for r.at.Seq < run.Last && !r.page.isFull() {
		entry, err := r.nextEntry(ctx, journal.Shard{Sale: run.Sale.ID, Index: run.Shard})
		if err != nil {
			return err
		}
		events, err := eventsOf(run.Sale, run.Shard, entry)
		if err != nil {
			return err
		}
		if r.at.Events = r.page.take(events, r.at.Events); r.at.Events == int64(len(events)) {
			r.at.Place = journal.Place{Seq: entry.Seq}
		}
	}
	return nil
}

func (r *runReader) nextEntry(ctx context.Context, in journal.Shard) (_ journal.Entry, err error) {
	const readAhead = 16
	entries := r.ahead[in]
	if len(entries) == 0 {
		if entries, err = r.pool.Log.Entries(ctx, in, r.at.Seq, readAhead); err != nil {
			return journal.Entry{}, problem.Ledger(err)
		}
	}
	if len(entries) == 0 || entries[0].Seq != r.at.Seq+1 { // pruned just now
		return journal.Entry{}, errPlaceLost
	}
	r.ahead[in] = entries[1:]
	return entries[0], nil
}

// numbering lets one of a process's readers at a time number the new entries, for all of them.
type numbering struct {
	turn  chan struct{} // guards the rest
	began time.Time     // the start of the last numbering that succeeded
	wrote time.Time     // the end of the last one that found entries
}

// catchUp returns when all that was committed before the call is in runs.
func (n *numbering) catchUp(ctx context.Context, store journal.Feed) error {
	asked := time.Now()
	select {
	case n.turn <- struct{}{}:
		defer func() { <-n.turn }()
	case <-ctx.Done():
		return problem.Ledger(ctx.Err())
	}
	if n.began.After(asked) {
		return nil
	}
	if err := engine.Sleep(ctx, numberingInterval-time.Since(n.wrote)); err != nil {
		return problem.Ledger(err)
	}
	began := time.Now()
	found, err := store.NumberRuns(ctx)
	if err != nil {
		return problem.Ledger(err)
	}
	if n.began = began; found {
		n.wrote = time.Now()
	}
	return nil
}
