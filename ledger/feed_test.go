package ledger_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

var feedStart = journal.FeedPlace{Prunes: math.MaxInt64}

// readFeed numbers the new entries, and returns the runs from a place as text, and the place at their end.
func (f *fixture) readFeed(from journal.FeedPlace) (text []string, end journal.FeedPlace) {
	f.t.Helper()
	value(f.NumberRuns(f.t.Context()))(f.t)
	runs, prunes, err := f.Runs(f.t.Context(), from, 1000)
	check(f.t, err)
	end, end.Prunes = from, prunes
	for _, run := range runs {
		text = append(text, fmt.Sprintf("%d:%d-%d", run.Number, run.After, run.Last))
		end.Run, end.Token, end.Seq = run.Number, run.Token, run.Last
	}
	return text, end
}

func (f *fixture) wantPlaceLost(place journal.FeedPlace) {
	f.t.Helper()
	_, _, err := f.Runs(f.t.Context(), place, 1)
	wantError(f.t, err, journal.ErrMoved)
}

func TestRacingReadersNumberEachEntryOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		var readers sync.WaitGroup
		for range 20 {
			f.commitAged(2, 0, changes{})
			for range 3 {
				readers.Go(func() {
					if _, err := f.NumberRuns(t.Context()); err != nil {
						t.Error(err)
					}
				})
			}
		}
		readers.Wait()
		runs, _, err := f.Runs(t.Context(), feedStart, 100)
		check(t, err)
		var last int64
		for i, run := range runs {
			equal(t, []int64{run.Number, run.After}, []int64{int64(i + 1), last})
			last = run.Last
		}
		equal(t, last, 40)
		equal(t, value(f.Heads(t.Context()))(t), map[int64]int64{f.shard.Sale: 40})
	})
}

func TestPruneStopsOnlyTheReadersWhoMissedSomething(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		_, unstarted := f.readFeed(feedStart)
		f.commitAged(2, 2*time.Hour, changes{})
		_, slow := f.readFeed(feedStart)
		f.commitAged(2, 2*time.Hour, changes{})
		_, quick := f.readFeed(slow)
		f.commitAged(2, 2*time.Hour, changes{}) // which nobody has numbered

		check(t, f.Retire(ctx, f.shard, journal.Retirement{}, journal.Retirement{Seq: 4}, "d"))
		f.wantPruned(ledger.Pruned{Entries: 4})
		f.wantPlaceLost(unstarted)
		f.wantPlaceLost(slow)
		runs, caughtUp := f.readFeed(quick)
		equal(t, runs, []string{"3:4-6"})
		equal(t, f.count("stockade_feed"), 2)

		check(t, f.Retire(ctx, f.shard, journal.Retirement{Seq: 4}, journal.Retirement{Seq: 5}, "d"))
		f.wantPruned(ledger.Pruned{Entries: 1})
		f.wantPlaceLost(quick)
		runs, _ = f.readFeed(feedStart)
		equal(t, runs, []string{"3:5-6"})

		check(t, f.Delete(ctx, f.shard.Sale, nil))
		f.exec("UPDATE stockade_sales SET deleted_at = " + longAgo)
		equal(t, value(f.ledger.Prune(ctx, ledger.PruneOptions{OlderThan: time.Hour}))(t).Sales, 1)
		runs, _ = f.readFeed(caughtUp)
		equal(t, len(runs), 0)
	})
}

func TestAFeedsPlaceDoesNotOutliveARestore(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.commitAged(1, 0, changes{})
		_, early := f.readFeed(feedStart)
		restore := sqltest.Backup(t, f.dsn)
		f.commitAged(1, 0, changes{})
		_, late := f.readFeed(early)
		restore()
		f.wantPlaceLost(late)
		f.commitAged(3, 0, changes{})
		runs, _ := f.readFeed(early)
		equal(t, runs, []string{"1:0-1", "2:1-4"})
		f.wantPlaceLost(late)
	})
}

func TestOneProcessAtATimeSends(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		sending, answers := make(chan struct{}), make(chan error)
		config := ledger.Config{Hooks: []ledger.Hook{{Name: "erp", Send: func(context.Context, []sale.Event) error {
			sending <- struct{}{}
			return <-answers
		}}}}
		a, b := open(t, f.dsn, config).Journal(), open(t, f.dsn, config).Journal()
		f.commitAged(1, 0, changes{})
		deliver := func(on store) error {
			return on.Deliver(t.Context(), "erp", f.shard, journal.Place{}, journal.Place{Seq: 1}, make([]sale.Event, 1))
		}
		for _, answer := range []error{errors.New("down"), ledger.ErrEventRejected, nil} {
			result := make(chan error)
			go func() { result <- deliver(a) }()
			<-sending
			wantError(t, deliver(b), journal.ErrMoved)
			f.commitAged(1, 0, changes{}) // The sender holds no lock.
			answers <- answer
			err := <-result
			_, blamesAnEvent := errors.AsType[*journal.HookError](err)
			equal(t, []bool{errors.Is(err, answer), blamesAnEvent}, []bool{true, errors.Is(answer, ledger.ErrEventRejected)})
			a, b = b, a
		}
		equal(t, value(a.HookCursors(t.Context(), f.shard.Sale))(t)[0].Seq, 1)

		handle := func(context.Context, *sql.Tx, []sale.Event) error { return nil }
		_, err := tryOpen(t, f.dsn, ledger.Config{Hooks: []ledger.Hook{{Name: "erp", Handle: handle}}})
		wantText(t, err, "cannot be both")
	})
}
