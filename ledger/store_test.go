package ledger_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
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
		fresh := journal.Cursor{Exists: true, Format: 2}
		shards := []journal.Shard{f.shard, {Sale: first.ID, Index: 2}, {Sale: 7}, f.shard}
		equal(t, value(f.Cursors(ctx, shards))(t), []journal.Cursor{fresh, {}, {}, fresh})

		f.commit(created(order("ann", "1")))
		listed, err := f.List(ctx)
		check(t, err)
		equal(t, listed, []journal.Sale{first})

		wantError(t, f.Delete(ctx, first.ID, []int64{0, 0}), journal.ErrMoved)
		equal(t, f.cursor().Deleted, false)
		check(t, f.Delete(ctx, first.ID, []int64{1, 0}))
		found, deleted, err := f.FindByID(ctx, first.ID)
		equal(t, []any{found, deleted, err}, []any{first, true, nil})
		_, err = f.Find(ctx, "618")
		wantError(t, err, journal.ErrNoSale)
		equal(t, f.cursor().Deleted, true)
		equal(t, len(f.allOrders(9)), 1)
		_, err = f.Fence(ctx, f.shard, 0, math.MaxInt64, "", time.Hour)
		wantError(t, err, journal.ErrMoved)

		second, err := f.Create(ctx, newSale("618", 1))
		check(t, err)
		check(t, f.Delete(ctx, first.ID, nil))
		listed, err = f.List(ctx)
		check(t, err)
		equal(t, listed, []journal.Sale{second})
	})
}

func TestOneCreatorWinsAName(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		check(t, f.Delete(t.Context(), f.shard.Sale, nil))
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

func TestOnlyTheCommitsThatFitTheirCursorsHappen(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		many := value(f.Create(ctx, newSale("many", 6)))(t)
		var commits []changes
		for _, index := range []int{5, 4, 3, 2, 1, 0, 6} {
			on, buyer := f.on(journal.Shard{Sale: many.ID, Index: index}), fmt.Sprint("buyer-", index)
			if index < many.Shards {
				on.commit(created(order(buyer, "first")))
			}
			c := created(order(buyer, "second"), order(buyer, "third"))
			c.Orders = append(c.Orders, changed(order(buyer, "first")).Orders...)
			c.Orders[2].State, c.Items = "refunded", []journal.Item{item(buyer, 1, 2, 3)}
			commits = append(commits, on.after(on.cursor(), c))
		}
		commits[1].Epoch, commits[2].From.ID = 1, entry(9).ID
		f.on(commits[4].Shard).commit(changes{})
		commits = append(commits, f.after(f.cursor(), changes{}))
		check(t, f.Delete(ctx, f.shard.Sale, nil))

		for i, result := range value(f.Commit(ctx, commits))(t) {
			on := f.on(commits[i].Shard)
			equal(t, result, journal.Committed{Done: i == 0 || i == 3 || i == 5, Cursor: on.cursor()})
			if result.Done {
				c := commits[i]
				equal(t, on.allOrders(9), []journal.Order{c.Orders[2].Order, c.Orders[0].Order, c.Orders[1].Order})
				equal(t, on.allItems(9), c.Items)
			}
		}
		equal(t, []int{f.count("stockade_orders"), f.count("stockade_items"), f.count("stockade_entries")}, []int{12, 3, 10})
		_, err := f.Commit(ctx, []changes{commits[0], commits[0]})
		wantText(t, err, "twice")
	})
}

func TestACommitWaitsForWhoeverHasItsCursor(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for _, c := range []struct {
			set  string
			done bool
		}{{"retired_seq = 1", true}, {"epoch = 1", false}} {
			commit, other := f.after(f.cursor(), changes{}), f.holdCursor(c.set)
			time.AfterFunc(100*time.Millisecond, func() { _ = other.Commit() }) // room for a wrong commit to overtake
			equal(t, value(f.Commit(t.Context(), []changes{commit}))(t), []journal.Committed{{Done: c.done, Cursor: f.cursor()}})
		}
	})
}

func TestACommitThatWaitedSeesTheRowsWrittenMeanwhile(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.commit(changes{Items: []journal.Item{item("phone", 9, 0, 0)}})
		want := item("phone", 8, 0, 1)
		want.Listed = false
		commit, upgrade := f.after(f.cursor(), changes{Counts: []journal.Counts{want.Counts}}), f.holdCursor("upgraded_ms = 1")
		value(upgrade.Exec("UPDATE stockade_items SET listed = FALSE"))(t)
		time.AfterFunc(100*time.Millisecond, func() { _ = upgrade.Commit() }) // room for the commit to start
		equal(t, value(f.Commit(t.Context(), []changes{commit}))(t)[0].Done, true)
		equal(t, f.allItems(9), []journal.Item{want})
	})
}

func TestPostgresKeepsFewStatementsPrepared(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sqltest.NewPostgres(t), ledger.Config{MaxConnections: 2})
	f.exec(`CREATE TABLE kept (statements bigint);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN INSERT INTO kept SELECT COUNT(*) FROM pg_prepared_statements WHERE statement LIKE 'WITH moved%'; RETURN NULL; END $$;
		CREATE TRIGGER note AFTER INSERT ON stockade_entries EXECUTE FUNCTION note()`)
	// Each of these has no, one or two rows, which makes 81 different statements. All come twice.
	for shape := range 2 * 81 {
		c := created(order("ann", fmt.Sprint(shape)))
		c.Orders[0].Lines = []journal.Line{{SKU: "a"}, {SKU: "b"}}[:shape%3]
		c.Items = []journal.Item{item("a", 0, 0, 0), item("b", 0, 0, 0)}[:shape/3%3]
		c.Balances = []journal.Balance{{Name: "a"}, {Name: "b"}}[:shape/9%3]
		c.Records = []journal.Record{{Name: "a", Value: "x"}, {Name: "b", Value: "x"}}[:shape/27%3]
		f.commit(c)
	}
	equal(t, []bool{f.count("kept WHERE statements > 1") > 0, f.count("kept WHERE statements > 64") > 0}, []bool{true, false})
}

func TestCommitsOfManyShardsDoNotDeadlock(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		dsn := f.dsn
		if strings.HasPrefix(dsn, "postgres") {
			dsn += "&default_transaction_isolation=serializable"
		}
		stores := []store{f.store, open(t, dsn, ledger.Config{}).Journal()}
		many := value(f.Create(t.Context(), newSale("many", 8)))(t)
		var done atomic.Int64
		together(t, 6, func(worker int) error {
			cursors := make([]journal.Cursor, many.Shards)
			for range 15 {
				var commits []changes
				for _, index := range rand.Perm(many.Shards)[:5] {
					commits = append(commits, f.on(journal.Shard{Sale: many.ID, Index: index}).after(cursors[index], changes{}))
				}
				results, err := stores[worker%2].Commit(t.Context(), commits)
				if err != nil {
					return err
				}
				for i, result := range results {
					if cursors[commits[i].Shard.Index] = result.Cursor; result.Done {
						done.Add(1)
					}
				}
			}
			return nil
		})
		equal(t, int64(f.count("stockade_entries")), done.Load())
	})
}

func TestLeases(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		_, err := f.Fence(ctx, f.shard, 1, math.MaxInt64, "", time.Hour)
		wantError(t, err, journal.ErrMoved)
		fenced, err := f.Fence(ctx, f.shard, 0, math.MaxInt64, "", time.Hour)
		check(t, err)
		equal(t, fenced, journal.Cursor{Exists: true, Format: 2, Epoch: 1, Leased: true})
		equal(t, f.cursor(), fenced)
		_, err = f.Fence(ctx, f.shard, 1, math.MaxInt64, "", time.Hour)
		wantError(t, err, journal.ErrMoved)
		wantError(t, f.Renew(ctx, f.shard, 0, 0), journal.ErrMoved)

		check(t, f.Renew(ctx, f.shard, 1, 0))
		check(t, f.Renew(ctx, f.shard, 1, 0))
		equal(t, f.cursor(), journal.Cursor{Exists: true, Format: 2, Epoch: 1})

		_, err = f.Fence(ctx, f.shard, 1, math.MaxInt64, "", 20*time.Millisecond)
		check(t, err)
		for start := time.Now(); f.cursor().Leased; time.Sleep(5 * time.Millisecond) {
			if time.Since(start) > 15*time.Second {
				t.Fatal("the lease did not run out")
			}
		}
		equal(t, f.cursor(), journal.Cursor{Exists: true, Format: 2, Epoch: 2})
	})
}

func TestAFenceWaitsForTheCommitInProgress(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		commit := f.holdCursor("seq = 1")
		time.AfterFunc(100*time.Millisecond, func() { _ = commit.Commit() }) // room for a wrong fence to overtake
		equal(t, value(f.Fence(t.Context(), f.shard, 0, math.MaxInt64, "", time.Hour))(t).Seq, 1)
	})
}

func TestHomes(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		home := func() journal.Home { return value(f.Home(ctx, "stockade"))(t) }
		equal(t, home(), journal.Home{})
		var winners atomic.Int64
		together(t, 4, func(i int) error {
			err := f.ClaimHome(ctx, "stockade", journal.Home{}, journal.Home{ID: fmt.Sprint("home", i), Address: "redis:6379", Beats: 7})
			if err == nil {
				winners.Add(1)
			} else if !errors.Is(err, journal.ErrMoved) {
				return err
			}
			return nil
		})
		first := home()
		equal(t, []any{winners.Load(), first.Address, first.Beats, first.Silence < time.Hour}, []any{int64(1), "redis:6379", int64(7), true})
		equal(t, value(f.Home(ctx, strings.Repeat("other", 1000)))(t), journal.Home{})

		check(t, f.Leave(ctx, "stockade", "stranger"))
		equal(t, home().Silence < time.Hour, true)
		check(t, f.Leave(ctx, "stockade", first.ID))
		equal(t, home().Silence > 364*24*time.Hour, true)
		wantError(t, f.Beat(ctx, "stockade", "stranger"), journal.ErrMoved)
		check(t, f.Beat(ctx, "stockade", first.ID))
		equal(t, home().Silence < time.Hour, true)
		wantError(t, f.ClaimHome(ctx, "stockade", first, journal.Home{ID: "next"}), journal.ErrMoved)
		check(t, f.ClaimHome(ctx, "stockade", home(), journal.Home{ID: "next"}))

		for _, wrong := range []string{"", first.ID} {
			_, err := f.Fence(ctx, f.shard, 0, math.MaxInt64, wrong, time.Hour)
			wantError(t, err, journal.ErrMoved)
		}
		equal(t, value(f.Fence(ctx, f.shard, 0, math.MaxInt64, "next", time.Hour))(t).Epoch, 1)
	})
}

func TestACopyIsAnotherInstance(t *testing.T) {
	t.Parallel()
	for name, newDSN := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, newDSN(t), ledger.Config{})
			otherWay, copyDSN := f.dsn+".link", newDSN(t)
			if name == "sqlite" {
				check(t, os.Symlink(f.dsn, otherWay))
				check(t, f.ledger.Backup(t.Context(), copyDSN))
			} else {
				otherWay = sqltest.WithAddr(f.dsn, redistest.StartProxy(t, sqltest.Addr(f.dsn)).Addr)
				open(t, copyDSN, ledger.Config{})
			}
			same, copied := open(t, otherWay, ledger.Config{}).Journal().Database(), open(t, copyDSN, ledger.Config{}).Journal().Database()
			equal(t, same.Instance, f.Database().Instance)
			equal(t, same.Address == f.Database().Address || copied.Instance == same.Instance, false)
			equal(t, strings.Contains(same.Address, "password"), false)
		})
	}
}

func TestRetirement(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		var (
			at   journal.Retirement
			want string
		)
		for i, size := range []int{0, 3, 1 << 20, 1 << 20, 1 << 20, 1 << 20, 1 << 20, 5, 0} {
			to, digests := journal.Retirement{Seq: at.Seq + 10, Orders: at.Orders + 3}, strings.Repeat(string([]byte{byte(255 * i)}), size)
			check(t, f.Retire(ctx, f.shard, at, to, digests))
			wantError(t, f.Retire(ctx, f.shard, at, to, "a loser's"), journal.ErrMoved)
			at, want = to, want+digests
		}
		equal(t, f.cursor().Retired, at)
		var (
			got   string
			lasts []int64
		)
		for after := int64(0); len(lasts) < 3; {
			digests, last, err := f.Digests(ctx, f.shard, after)
			check(t, err)
			got, lasts, after = got+digests, append(lasts, last), last
		}
		equal(t, lasts, []int64{60, 90, 90})
		equal(t, got == want, true)
	})
}

func TestRecords(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		rules, early, late := journal.Record{Name: "a", Value: "\x00\xff"}, journal.Record{Name: "b\x1f1", Value: "x", Seq: 1}, journal.Record{Name: "c", Value: "y", Seq: 2}
		f.commit(changes{Records: []journal.Record{late, early, {Name: "a", Value: "old", Seq: 1}, {Name: "gone", Value: "z"}}})
		f.commit(changes{Records: []journal.Record{rules, {Name: "gone"}, {Name: "never there"}}})
		equal(t, f.allRecords(0, 2), []journal.Record{rules, early, late})
		equal(t, f.allRecords(1, 1), []journal.Record{rules, late})
		equal(t, value(f.FindRecords(t.Context(), f.shard, []string{early.Name, "gone", "A"}))(t), []journal.Record{early})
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
		records := []journal.Record{
			{Name: "b\x1f" + strings.Repeat("n", 398), Value: big.Body[:8<<20]},
			{Name: "c", Value: "\t\r\n"},
		}
		f.commit(changes{Entries: []journal.Entry{big}, Records: records})
		got, err := f.Entries(t.Context(), f.shard, 0, 1)
		check(t, err)
		equal(t, got, []journal.Entry{big})
		equal(t, f.allRecords(0, 2), records)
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
					c.Items = []journal.Item{item("phone", 0, 0, 0), item(o.Buyer, 0, 0, 0)}
					c.Balances = []journal.Balance{{Buyer: o.Buyer, Name: "points"}}
					c.Records = []journal.Record{{Name: o.Buyer, Value: "x"}}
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
