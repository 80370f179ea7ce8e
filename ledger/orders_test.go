package ledger_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/sale"
)

var awkwardNames = []string{
	"u1", "U1", "u1 ", " u1", "ü1", "u\u03081", "😀", "😁", "张三", "ß", "ss", "00123", "123", "1e2", "null", "NULL",
	`'); DROP TABLE stockade_orders; --`, `\`, `\\`, `"`, `?`, `$1`, `{a,b}`, `["x"]`, "<&>\u2028", "%", "\uFFFD",
	strings.Repeat("x", journal.MaxName), strings.Repeat("😀", journal.MaxName/4),
}

func TestOrdersComeBackAsTheyWereWritten(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		basket := sale.Order{
			Buyer: "ann", ID: "cart", State: sale.Held, Revision: 1,
			CreatedAt: noon, ExpiresAt: time.Date(9999, 12, 31, 23, 59, 59, 999e6, time.UTC),
			Lines:   []sale.Line{{SKU: "Phone", Quantity: 1 << 53}, {SKU: "case", Quantity: 3}, {SKU: "phone", Quantity: 2}},
			Debits:  []sale.Amount{{Balance: "points", Amount: 50}, {Balance: "wallet", Amount: 900}},
			Credits: []sale.Amount{{Balance: "points", Amount: 9}},
		}
		blocked := sale.Order{Buyer: "ann", ID: "early", State: sale.Cancelled, CreatedAt: noon.Add(time.Millisecond), Revision: 1}
		f.commit(created(basket, blocked))
		equal(t, f.allOrders(10), []sale.Order{basket, blocked})

		basket.State, basket.Revision = sale.Sold, 3
		basket.Refunded = &sale.Returned{
			Lines:     []sale.Line{{SKU: "case", Quantity: 2}, {SKU: "phone", Quantity: 1}},
			Restocked: []sale.Line{{SKU: "case", Quantity: 1}},
			Debits:    []sale.Amount{{Balance: "wallet", Amount: 300}},
			Credits:   []sale.Amount{{Balance: "points", Amount: 4}},
		}
		bornRefunded := basket
		bornRefunded.ID = "quick"
		f.commit(changes{Orders: []orderChange{{Order: bornRefunded, New: true}, {Order: basket}}})
		equal(t, f.allOrders(1), []sale.Order{basket, blocked, bornRefunded})

		found, err := f.FindOrders(t.Context(), f.shard, []journal.OrderKey{{Buyer: "bob", ID: "cart"}, {Buyer: "ann", ID: "cart"}, {Buyer: "ann", ID: "cart"}})
		check(t, err)
		equal(t, found, []sale.Order{basket})
	})
}

func TestNamesCompareAsBytes(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		var (
			orders []sale.Order
			c      changes
		)
		sorted := slices.Sorted(slices.Values(awkwardNames))
		basket := order("basket", "all")
		basket.Lines = nil
		for _, name := range sorted {
			orders = append(orders, order(name, "o"), order("b", name))
			basket.Lines = append(basket.Lines, sale.Line{SKU: name, Quantity: 1})
			c.Items = append(c.Items, journal.Item{SKU: name, Stock: 1, Sold: 1})
			c.Balances = append(c.Balances, journal.Balance{Buyer: name, Name: "W", Amount: -1}, journal.Balance{Buyer: name, Name: "w", Amount: 2})
			c.Fields = append(c.Fields, journal.Field{Name: name, Value: name})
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
			equal(t, found, []sale.Order{want})
		}
		equal(t, f.allBalances(3), c.Balances)
		equal(t, f.allFields(3), c.Fields)
		recounts, err := f.Recount(t.Context(), f.shard)
		check(t, err)
		equal(t, len(recounts), len(sorted)+1)
	})
}

func TestLargeCommits(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		orders := make([]sale.Order, 4321)
		for i := range orders {
			orders[i] = order(fmt.Sprint("buyer-", i*7919%len(orders)), "cart")
			orders[i].State = sale.Held
		}
		f.commit(created(orders...))
		for i := range orders {
			orders[i].State, orders[i].Revision = []sale.State{sale.Sold, sale.Sold, sale.Expired}[i%3], 2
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

		equal(t, f.allOrders(9), []sale.Order{order("ann", "1")})
		equal(t, second.allOrders(9), []sale.Order{order("bob", "1")})
		equal(t, third.allOrders(9), []sale.Order{order("ann", "1"), order("cy", "1")})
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
			equal(t, f.allOrders(9), []sale.Order{order("ann", "1")})
		}
		f.commit(created(order("bob", "1")))
	})
}

func TestOrdersReportsADeletedRow(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.commit(created(order("ann", "1"), order("bob", "1")))
		f.exec("DELETE FROM stockade_orders WHERE buyer = 'ann'")
		_, _, err := f.Orders(t.Context(), f.shard, 0, 10)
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

func TestRecount(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		var orders []sale.Order
		for i, state := range []sale.State{sale.Held, sale.Sold, sale.Refunded, sale.Cancelled, sale.Expired, sale.RefundDue} {
			o := order("ann", string(state))
			o.State, o.Lines[0].Quantity = state, 4<<i
			orders = append(orders, o)
		}
		orders[2].Refunded = &sale.Returned{Lines: orders[2].Lines, Restocked: []sale.Line{{SKU: "phone", Quantity: 1}}}
		orders[0].Lines = append(orders[0].Lines, sale.Line{SKU: "stray", Quantity: 2})
		c := created(orders...)
		c.Items = []journal.Item{{SKU: "phone", Stock: 9, Available: 9}, {SKU: "idle", Stock: 5, Available: 5}}
		f.commit(c)
		phone := journal.Item{SKU: "phone", Stock: 100, Available: 73, Held: 4, Sold: 23}
		f.commit(changes{Items: []journal.Item{phone}})
		f.on(journal.Shard{Sale: f.shard.Sale, Index: 1}).commit(created(order("bob", "1")))

		got, err := f.Recount(t.Context(), f.shard)
		check(t, err)
		equal(t, got, []journal.Recount{
			{Item: c.Items[1]}, {Item: phone, HeldByOrders: 4, SoldByOrders: 23}, {Item: journal.Item{SKU: "stray"}, HeldByOrders: 2},
		})
	})
}
