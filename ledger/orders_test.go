package ledger_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
)

var awkwardNames = []string{
	"u1", "U1", "u1 ", " u1", "ü1", "u\u03081", "😀", "😁", "张三", "ß", "ss", "00123", "123", "1e2", "null", "NULL",
	`'); DROP TABLE stockade_orders; --`, `\`, `\\`, `"`, `?`, `$1`, `{a,b}`, `["x"]`, "<&>\u2028", "%", "\uFFFD",
	strings.Repeat("x", journal.MaxName), strings.Repeat("😀", journal.MaxName/4),
}

func TestOrdersComeBackAsTheyWereWritten(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		basket := journal.Order{
			OrderKey: journal.OrderKey{Buyer: "ann", ID: "cart"}, State: "held", Revision: 1,
			CreatedMS: noon, ExpiresMS: time.Date(9999, 12, 31, 23, 59, 59, 999e6, time.UTC).UnixMilli(),
			Lines: []journal.Line{{SKU: "Phone", Quantity: 1 << 53}, {SKU: "case", Quantity: 3}, {SKU: "phone", Quantity: 2}},
			Amounts: []journal.Amount{
				{Balance: "points", Amount: 50}, {Balance: "wallet", Amount: 900}, {Credit: true, Balance: "a", Amount: 9}, {Credit: true, Balance: "points", Amount: 9},
			},
			Uses: []journal.Use{{SKU: "case", Used: "box", Quantity: 2}, {SKU: "phone", Used: "box", Quantity: 1}},
			Meta: `{ "b":"\u0000😀", "a":1.0 }`, Private: "\x00\xff'",
		}
		blocked := journal.Order{OrderKey: journal.OrderKey{Buyer: "ann", ID: "early"}, State: "cancelled", CreatedMS: noon + 1, Revision: 1}
		f.commit(created(basket, blocked))
		equal(t, f.allOrders(10), []journal.Order{basket, blocked})
		equal(t, f.count("stockade_orders WHERE meta IS NULL AND payment_id IS NULL AND expires_at IS NULL"), 1)

		basket.State, basket.Revision, basket.PaymentID, basket.Private, basket.ExpiresMS = "sold", 2, "pay-1", "", 0
		f.commit(changed(basket))
		equal(t, f.allOrders(10), []journal.Order{basket, blocked})

		basket.Lines = []journal.Line{{SKU: "cable", Quantity: 1}, {SKU: "case", Quantity: 3, Refunded: 2, Restocked: 1}}
		basket.Amounts = []journal.Amount{{Balance: "wallet", Amount: 900, Refunded: 300}}
		basket.Uses, basket.Private = nil, strings.Repeat("\x00", 1<<20)
		bornRefunded := basket
		bornRefunded.ID = "quick"
		f.commit(changes{Orders: []orderChange{{Order: bornRefunded, New: true}, {Order: basket, TermsChanged: true}}})
		equal(t, f.allOrders(1), []journal.Order{basket, blocked, bornRefunded})
		equal(t, value(f.CountOrders(t.Context(), f.shard))(t), 3)

		found, err := f.FindOrders(t.Context(), f.shard, []journal.OrderKey{{Buyer: "bob", ID: "cart"}, {Buyer: "ann", ID: "cart"}, {Buyer: "ann", ID: "cart"}})
		check(t, err)
		equal(t, found, []journal.Order{basket})
	})
}

func TestNamesCompareAsBytes(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		var (
			orders []journal.Order
			c      changes
		)
		sorted := slices.Sorted(slices.Values(awkwardNames))
		basket := order("basket", "all")
		basket.Lines = nil
		for _, name := range sorted {
			orders = append(orders, order(name, "o"), order("b", name))
			basket.Lines = append(basket.Lines, journal.Line{SKU: name, Quantity: 1})
			c.Items = append(c.Items, item(name, 0, 0, 1))
			c.Balances = append(c.Balances, journal.Balance{Buyer: name, Name: "W", Amount: -1}, journal.Balance{Buyer: name, Name: "w", Amount: 2})
			c.Records = append(c.Records, journal.Record{Name: name, Value: name})
		}
		orders = append(orders, basket)
		c.Orders = created(orders...).Orders
		f.commit(c)

		for i := range orders {
			orders[i].Revision = int64(i + 2)
		}
		f.commit(changed(orders...))
		equal(t, f.allOrders(7), orders)
		for _, want := range orders {
			found, err := f.FindOrders(t.Context(), f.shard, []journal.OrderKey{{Buyer: want.Buyer, ID: want.ID}})
			check(t, err)
			equal(t, found, []journal.Order{want})
		}
		equal(t, f.allBalances(3), c.Balances)
		equal(t, f.allRecords(0, 3), c.Records)
		equal(t, f.allItems(3), c.Items)
		equal(t, value(f.Miscounted(t.Context(), f.shard))(t), []journal.Recount{{Counts: journal.Counts{SKU: "phone"}, SoldByOrders: int64(2 * len(sorted))}})
	})
}

func TestLargeCommits(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		orders := make([]journal.Order, 4321)
		for i := range orders {
			orders[i] = order(fmt.Sprint("buyer-", i*7919%len(orders)), "cart")
			orders[i].State = "held"
		}
		f.commit(created(orders...))
		for i := range orders {
			orders[i].State, orders[i].Revision = []string{"sold", "sold", "expired"}[i%3], 2
		}
		f.commit(changed(orders...))
		equal(t, f.allOrders(1000), orders)
	})
}

func TestShardsKeepTheirOwnOrders(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		other, err := f.Create(t.Context(), newSale("1111", 1))
		check(t, err)
		second, third := f.on(journal.Shard{Sale: f.shard.Sale, Index: 1}), f.on(journal.Shard{Sale: other.ID})
		f.commit(created(order("ann", "1")))
		second.commit(created(order("bob", "1")))
		third.commit(created(order("ann", "1"), order("cy", "1")))

		equal(t, f.allOrders(9), []journal.Order{order("ann", "1")})
		equal(t, second.allOrders(9), []journal.Order{order("bob", "1")})
		equal(t, third.allOrders(9), []journal.Order{order("ann", "1"), order("cy", "1")})
		found, err := f.FindOrders(t.Context(), f.shard, []journal.OrderKey{{Buyer: "bob", ID: "1"}, {Buyer: "cy", ID: "1"}})
		check(t, err)
		equal(t, len(found), 0)
	})
}

func TestABadCommitChangesNothing(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.commit(created(order("ann", "1")))
		before := f.cursor()
		for name, bad := range map[string]changes{
			"a second row for an order": created(order("bob", "1"), order("ann", "1")),
			"a change to no row":        {Orders: []orderChange{{Order: order("bob", "1"), New: true}, {Order: order("Ann", "1")}}},
			"a gap in the entries":      {Entries: []journal.Entry{entry(3)}},
		} {
			if f.try(bad) == nil {
				t.Errorf("%s was committed", name)
			}
			equal(t, f.cursor(), before)
			equal(t, f.allOrders(9), []journal.Order{order("ann", "1")})
		}
		f.commit(created(order("bob", "1")))
	})
}

func TestAShardThatHasNoOrderNumbersLeftRefuses(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.exec("UPDATE stockade_cursors SET orders = 9999999998")
		f.commit(created(order("ann", "1")))
		wantText(t, f.try(created(order("ann", "2"))), "no order numbers left")
		equal(t, f.count("stockade_orders"), 1)
	})
}

func TestOrdersReportsADeletedRow(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.commit(created(order("ann", "1"), order("bob", "1")))
		f.exec("DELETE FROM stockade_orders WHERE buyer = 'ann'")
		_, _, err := f.Orders(t.Context(), f.shard, journal.OrderQuery{Limit: 10})
		wantText(t, err, "missing from stockade_orders")
	})
}

func TestHistory(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ann, bob := order("ann", "1"), order("bob", "1")
		f.commit(changes{
			Entries: []journal.Entry{entry(1), entry(2), entry(3)},
			Orders:  []orderChange{{Order: ann, New: true, Seqs: []int64{1, 1, 3}}, {Order: bob, New: true, Seqs: []int64{2}}},
		})
		f.commit(changes{Entries: []journal.Entry{entry(4), entry(5)}, Orders: []orderChange{{Order: ann, Seqs: []int64{5, 5}}}})
		for buyer, want := range map[string][]journal.Entry{"ann": {entry(1), entry(3), entry(5)}, "bob": {entry(2)}, "cy": nil} {
			got, err := f.History(t.Context(), f.shard, journal.OrderKey{Buyer: buyer, ID: "1"})
			check(t, err)
			equal(t, got, want)
		}
	})
}

func TestOrdersByBuyerAndState(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		states := []string{"held", "sold", "cancelled", "repaid", "sold"}
		orders := make([]journal.Order, 40)
		for i := range orders {
			orders[i] = order(fmt.Sprint("buyer-", i%3), fmt.Sprint(100-i))
			orders[i].State = "held"
		}
		f.commit(created(orders...))
		f.on(journal.Shard{Sale: f.shard.Sale, Index: 1}).commit(created(order("other", "1")))
		for i := range orders {
			orders[i].State = states[i%len(states)]
		}
		f.commit(changed(orders...))
		for _, buyer := range []string{"", "buyer-1", "other"} {
			for _, state := range append(states, "", "expired") {
				var want []journal.Order
				for _, o := range orders {
					if (buyer == "" || o.Buyer == buyer) && (state == "" || o.State == state) {
						want = append(want, o)
					}
				}
				equal(t, f.matchingOrders(journal.OrderQuery{Buyer: buyer, State: state, Limit: 3}), want)
			}
		}
	})
}

func TestItemsAndTheirCounts(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		phone, delisted := item("phone", 10, 0, 0), item("old", -2, 5, 1)
		phone.Settings, delisted.Listed = "\x00\xff", false
		f.commit(changes{Items: []journal.Item{phone, delisted}})
		equal(t, f.allItems(1), []journal.Item{delisted, phone})

		phone.Available, phone.Held, delisted.Listed, delisted.Available = -3, 7, true, 1
		f.commit(changes{Counts: []journal.Counts{phone.Counts}, Items: []journal.Item{delisted}})
		f.commit(changes{Counts: []journal.Counts{phone.Counts}})
		equal(t, f.allItems(9), []journal.Item{delisted, phone})
		equal(t, f.count("stockade_items WHERE available = 0 AND short = 3"), 1)
		equal(t, value(f.Items(t.Context(), f.shard, "phone", 9))(t), []journal.Item{phone})
	})
}

func TestMiscounted(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		var orders []journal.Order
		for i, state := range []string{"held", "sold", "refunded", "cancelled", "expired", "refund_due", "repaid"} {
			o := order("ann", state)
			o.State, o.Lines[0].Quantity, o.Uses = state, 4<<i, []journal.Use{{SKU: "phone", Used: "box", Quantity: 2}}
			orders = append(orders, o)
		}
		orders[2].Lines[0].Refunded, orders[2].Lines[0].Restocked = 16, 1
		orders[0].Lines = append(orders[0].Lines, journal.Line{SKU: "box", Quantity: 1}, journal.Line{SKU: "stray", Quantity: 2})
		c := created(orders...)
		c.Items = []journal.Item{item("phone", 73, 4, 23), item("box", 0, 9, 46), item("idle", 5, 0, 0), item("wrong", 5, 0, 1)}
		f.commit(c)
		f.on(journal.Shard{Sale: f.shard.Sale, Index: 1}).commit(created(order("bob", "1")))
		equal(t, value(f.Miscounted(t.Context(), f.shard))(t), []journal.Recount{
			{Counts: journal.Counts{SKU: "stray"}, HeldByOrders: 2}, {Counts: c.Items[3].Counts},
		})
	})
}
