package ledger_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
)

const longAgo = "'2020-01-01 00:00:00.000'"

// wantPruned also checks that a dry run foretells the result, and that a second call finds nothing.
func (f *fixture) wantPruned(want ledger.Pruned) {
	t := f.t
	t.Helper()
	var reported ledger.Pruned
	options := ledger.PruneOptions{OlderThan: time.Hour, DryRun: true, Progress: func(total ledger.Pruned) { reported = total }}
	cursor, entries := f.cursor(), f.count("stockade_entries")
	equal(t, value(f.ledger.Prune(t.Context(), options))(t), want)
	equal(t, []any{f.cursor(), f.count("stockade_entries")}, []any{cursor, entries})
	options.DryRun, reported = false, ledger.Pruned{}
	equal(t, value(f.ledger.Prune(t.Context(), options))(t), want)
	equal(t, reported, want)
	equal(t, value(f.ledger.Prune(t.Context(), options))(t), ledger.Pruned{})
}

// commitAged commits so many entries of an age.
func (f *fixture) commitAged(count int, age time.Duration, c changes) {
	f.t.Helper()
	c = f.after(f.cursor(), c)
	c.Entries = nil
	for i := range int64(count) {
		c.Entries = append(c.Entries, entry(c.From.Seq+1+i))
		c.Entries[i].TimeMS = time.Now().Add(-age).UnixMilli()
	}
	f.commit(c)
}

func TestPruneKeepsWhatIsStillNeeded(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, ann := t.Context(), order("ann", "1")
		f.commitAged(1500, 2*time.Hour, created(ann))
		f.commitAged(2, time.Minute, changed(ann))
		f.wantPruned(ledger.Pruned{})

		check(t, f.Retire(ctx, f.shard, journal.Retirement{}, journal.Retirement{Seq: 10}, ""))
		f.wantPruned(ledger.Pruned{Entries: 10})

		hooked := f.hooked(succeed)
		equal(t, f.hookCursor().Seq, 10)
		check(t, f.Retire(ctx, f.shard, journal.Retirement{Seq: 10}, journal.Retirement{Seq: 1502}, ""))
		f.wantPruned(ledger.Pruned{})
		check(t, hooked.deliver(10, 20))
		f.wantPruned(ledger.Pruned{Entries: 10})
		check(t, hooked.deliver(20, 1502))
		f.wantPruned(ledger.Pruned{Entries: 1480})

		equal(t, f.cursor().Pruned, 1500)
		equal(t, value(f.Entries(ctx, f.shard, 0, 1))(t)[0].Seq, 1501)
		equal(t, len(value(f.History(ctx, f.shard, ann.OrderKey))(t)), 1)
		equal(t, f.allOrders(9), []journal.Order{ann})

		f.exec("UPDATE stockade_entries SET time_ms = 1")
		f.wantPruned(ledger.Pruned{Entries: 1})
		equal(t, f.count("stockade_entries"), 1)

		_, err := f.ledger.Prune(ctx, ledger.PruneOptions{})
		wantError(t, err, stockade.ErrInvalid)
	})
}

func TestPruneDatesTheFirstReleasesEntries(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		f := newVersion1(t, dsn).with(ledger.Config{})
		f.exec("UPDATE stockade_sales SET durability = 'write-behind', created_at = " + longAgo)
		f.wantPruned(ledger.Pruned{})
		check(t, f.Upgrade(t.Context(), f.shard, nil, nil, true))
		f.wantPruned(ledger.Pruned{})

		f.exec("UPDATE stockade_cursors SET upgraded_ms = 1")
		f.wantPruned(ledger.Pruned{Entries: 1})
		equal(t, f.count("stockade_order_history"), 1)

		f.exec(fmt.Sprint("UPDATE stockade_cursors SET upgraded_ms = ", time.Now().UnixMilli()))
		value(f.RemoveHook(t.Context(), "default"))(t)
		f.commitAged(1, 2*time.Hour, changes{})
		f.wantPruned(ledger.Pruned{Entries: 1})
		equal(t, f.count("stockade_order_history"), 0)
	})
}

func TestPruneRemovesADeletedSale(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		var c changes
		for i := range 2100 {
			o := order(fmt.Sprint("buyer-", i), "1")
			o.Amounts, o.Uses = []journal.Amount{{Balance: "wallet"}}, []journal.Use{{SKU: "phone", Used: "box"}}
			c.Orders, c.Items = append(c.Orders, orderChange{Order: o, New: true}), append(c.Items, item(o.Buyer, 1, 0, 0))
			c.Balances, c.Records = append(c.Balances, journal.Balance{Buyer: o.Buyer, Name: "wallet"}), append(c.Records, journal.Record{Name: o.Buyer, Value: "x"})
		}
		f.commitAged(2, time.Minute, c)
		check(t, f.Retire(ctx, f.shard, journal.Retirement{}, journal.Retirement{Seq: 1}, "x"))
		hooked := f.hooked(succeed)
		check(t, f.Skip(ctx, "default", f.shard, "event"))
		check(t, f.Delete(ctx, f.shard.Sale, nil))
		live := f.on(journal.Shard{Sale: value(f.Create(ctx, newSale("618", 1)))(t).ID})
		live.commit(created(order("ann", "1")))

		check(t, hooked.deliver(0, 2))
		f.wantPruned(ledger.Pruned{})
		f.exec("UPDATE stockade_sales SET deleted_at = " + longAgo + " WHERE live_name IS NULL")
		f.exec("UPDATE stockade_hook_cursors SET seq = 1")
		f.wantPruned(ledger.Pruned{})
		check(t, hooked.deliver(1, 2))

		interrupted, interrupt := context.WithCancel(ctx)
		defer interrupt()
		removed, err := f.ledger.Prune(interrupted, ledger.PruneOptions{OlderThan: time.Hour, Progress: func(total ledger.Pruned) {
			if total.Orders > 0 {
				interrupt()
			}
		}})
		wantError(t, err, context.Canceled)
		equal(t, removed, ledger.Pruned{Entries: 2, Orders: 1000})
		f.wantPruned(ledger.Pruned{Sales: 1, Orders: 1100})

		for table, want := range map[string]int{
			"sales": 1, "cursors": 3, "entries": 1, "orders": 1, "order_lines": 1,
			"order_amounts": 0, "order_uses": 0, "items": 0, "balances": 0, "records": 0, "digests": 0, "hook_cursors": 0, "hook_skips": 0,
		} {
			equal(t, []any{table, f.count("stockade_" + table)}, []any{table, want})
		}
		equal(t, []any{f.cursor().Deleted, f.cursor().Pruned, len(f.allOrders(9))}, []any{true, int64(2), 0})
		_, _, err = f.FindByID(ctx, f.shard.Sale)
		wantError(t, err, journal.ErrNoSale)
	})
}
