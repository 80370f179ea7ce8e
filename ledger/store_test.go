package ledger_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/ledger"
)

// together runs work in n goroutines, and fails the test if any of them does.
func together(t *testing.T, n int, work func(i int) error) {
	t.Helper()
	errs := make([]error, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { errs[i] = work(i) })
	}
	running.Wait()
	check(t, errors.Join(errs...))
}

func TestSales(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		first, err := f.Find(ctx, "618")
		check(t, err)
		again, err := f.Create(ctx, newSale("618", 5))
		check(t, err)
		equal(t, again, first)
		_, err = f.Find(ctx, "618 ")
		wantError(t, err, journal.ErrNoSale)
		_, err = f.Cursor(ctx, journal.Shard{Sale: first.ID, Index: 2})
		wantError(t, err, journal.ErrNoSale)
		wantError(t, f.on(journal.Shard{Sale: 7}).try(changes{}), journal.ErrNoSale)

		f.commit(created(order("ann", "1")))
		listed, err := f.List(ctx)
		check(t, err)
		equal(t, listed, []journal.Sale{first})

		check(t, f.Delete(ctx, first.ID))
		_, err = f.Find(ctx, "618")
		wantError(t, err, journal.ErrNoSale)
		equal(t, f.cursor().Deleted, true)
		equal(t, len(f.allOrders(9)), 1)
		_, err = f.Fence(ctx, f.shard, 0, time.Hour)
		wantError(t, err, journal.ErrMoved)

		second, err := f.Create(ctx, newSale("618", 1))
		check(t, err)
		check(t, f.Delete(ctx, first.ID))
		listed, err = f.List(ctx)
		check(t, err)
		equal(t, listed, []journal.Sale{second})
	})
}

func TestOneCreatorWinsAName(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		check(t, f.Delete(t.Context(), f.shard.Sale))
		winners := make([]journal.Sale, 8)
		together(t, len(winners), func(i int) (err error) {
			winners[i], err = f.Create(t.Context(), newSale("618", 3))
			return err
		})
		for _, winner := range winners {
			equal(t, winner, winners[0])
		}
	})
}

func TestAPlanMayDeclineOrFail(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.commit(changes{})
		cursor, err := f.Commit(t.Context(), f.shard, func(journal.Cursor) (*changes, error) {
			_, err := f.Entries(t.Context(), f.shard, 0, 1) // reading does not wait for the writer
			return nil, err
		})
		check(t, err)
		equal(t, cursor, journal.Cursor{Seq: 1, EntryID: entry(1).ID})
		_, err = f.Commit(t.Context(), f.shard, func(journal.Cursor) (*changes, error) { return &changes{}, journal.ErrMoved })
		equal(t, err, journal.ErrMoved)
	})
}

func TestLeases(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		_, err := f.Fence(ctx, f.shard, 1, time.Hour)
		wantError(t, err, journal.ErrMoved)
		fenced, err := f.Fence(ctx, f.shard, 0, time.Hour)
		check(t, err)
		equal(t, fenced, journal.Cursor{Epoch: 1, Leased: true})
		equal(t, f.cursor(), fenced)
		_, err = f.Fence(ctx, f.shard, 1, time.Hour)
		wantError(t, err, journal.ErrMoved)
		wantError(t, f.Renew(ctx, f.shard, 0, 0), journal.ErrMoved)

		check(t, f.Renew(ctx, f.shard, 1, 0))
		check(t, f.Renew(ctx, f.shard, 1, 0))
		equal(t, f.cursor(), journal.Cursor{Epoch: 1})

		_, err = f.Fence(ctx, f.shard, 1, 20*time.Millisecond)
		check(t, err)
		for start := time.Now(); f.cursor().Leased; time.Sleep(5 * time.Millisecond) {
			if time.Since(start) > 15*time.Second {
				t.Fatal("the lease did not run out")
			}
		}
		equal(t, f.cursor(), journal.Cursor{Epoch: 2})
	})
}

func TestAFenceWaitsForTheCommitInProgress(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		rebuilder := open(t, f.dsn, ledger.Config{}).Journal()
		locked := make(chan struct{})
		var fenced journal.Cursor
		together(t, 2, func(i int) (err error) {
			if i == 0 {
				<-locked
				fenced, err = rebuilder.Fence(t.Context(), f.shard, 0, time.Hour)
				return err
			}
			_, err = f.Commit(t.Context(), f.shard, func(cursor journal.Cursor) (*changes, error) {
				close(locked)
				time.Sleep(100 * time.Millisecond) // room for a wrong fence to overtake
				return next(changes{})(cursor)
			})
			return err
		})
		equal(t, fenced, journal.Cursor{Epoch: 1, Seq: 1, EntryID: entry(1).ID, Leased: true})
	})
}

func TestEntries(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		entries := []journal.Entry{entry(1), entry(2), entry(3), entry(4)}
		entries[1].Body = "x" + strings.Repeat("😀", 200_000)
		entries[2].Body = ""
		f.commit(changes{Entries: entries})
		for _, c := range []struct{ after, limit, end int }{{0, 9, 4}, {0, 2, 2}, {1, 2, 3}, {3, 1, 4}} {
			got, err := f.Entries(t.Context(), f.shard, int64(c.after), c.limit)
			check(t, err)
			equal(t, got, entries[c.after:c.end])
		}
		ids, err := f.EntryIDs(t.Context(), f.shard, []int64{0, 2, 4, 5})
		check(t, err)
		equal(t, ids, map[int64]string{2: entries[1].ID, 4: entries[3].ID})
	})
}

func TestLargeValuesFitDefaultSettings(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		// Escaping doubles each of these characters, which takes both values past MariaDB's 16 MB packet.
		big := entry(1)
		big.Body = strings.Repeat(`'\`, 5<<20)
		fields := []journal.Field{
			{Name: "a", Value: ""},
			{Name: "b\x1f" + strings.Repeat("n", 510), Value: big.Body[:8<<20]},
			{Name: "c", Value: "\t\r\n"},
		}
		f.commit(changes{Entries: []journal.Entry{big}, Fields: fields})
		got, err := f.Entries(t.Context(), f.shard, 0, 1)
		check(t, err)
		equal(t, got, []journal.Entry{big})
		equal(t, f.allFields(2), fields)
	})
}

func TestProcessesShardsAndSalesDoNotTripEachOther(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		other, err := f.Create(t.Context(), newSale("1111", 2))
		check(t, err)
		shards := []journal.Shard{f.shard, {Sale: f.shard.Sale, Index: 1}, {Sale: other.ID}, {Sale: other.ID, Index: 1}}
		const processes, rounds = 3, 10
		together(t, processes*len(shards), func(worker int) error {
			own := f.on(shards[worker%len(shards)])
			l, err := tryOpen(t, f.dsn, ledger.Config{MaxConnections: 2})
			if err != nil {
				return err
			}
			own.store = l.Journal()
			for round := range rounds {
				o := order(fmt.Sprint(round, "-", worker), "cart")
				for _, c := range []changes{created(o), changed(o)} {
					c.Items = []journal.Item{{SKU: "phone"}, {SKU: o.Buyer}}
					c.Balances = []journal.Balance{{Buyer: o.Buyer, Name: "points"}}
					c.Fields = []journal.Field{{Name: o.Buyer}}
					if err := own.try(c); err != nil {
						return err
					}
				}
			}
			return nil
		})
		for _, shard := range shards {
			equal(t, f.on(shard).cursor().Seq, 2*processes*rounds)
			equal(t, len(f.on(shard).allOrders(100)), processes*rounds)
		}
	})
}
