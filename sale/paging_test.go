package sale_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
)

func skusOf(items []sale.Item) (skus []string) {
	for _, item := range items {
		skus = append(skus, item.SKU)
	}
	return skus
}

func (s *shop) pagedSKUs(query sale.ItemQuery) (skus []string) {
	s.t.Helper()
	for {
		page := must(s.Items(ctx, s.name, query))(s.t)
		equal(s.t, len(page.Items) <= query.Limit, true)
		if skus, query.Cursor = append(skus, skusOf(page.Items)...), page.Next; page.Next == "" {
			return skus
		}
	}
}

func TestItemsComeInPagesByTheirBytes(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		s.apply(phones(1, 0, 0))
		all := []string{"phone", "A", "a", "a ", "a%", "a_b", "ab", "b", "é", "壳", "🎉"}
		for i := range 600 {
			all = append(all, fmt.Sprint("n/", i))
		}
		var items []sale.ItemSpec
		for _, sku := range all {
			items = append(items, sale.ItemSpec{SKU: sku, Stock: 1})
		}
		is(t, s.SetItems(ctx, s.name, items), nil)
		delisted := slices.Concat(all[100:400], []string{"a_b"})
		is(t, s.Delist(ctx, s.name, delisted), nil)
		slices.Sort(all)

		for _, prefix := range []string{"", "a", "a%", "a_", "n/1", "壳", "none"} {
			want := slices.DeleteFunc(slices.Clone(all), func(sku string) bool { return !strings.HasPrefix(sku, prefix) })
			query := sale.ItemQuery{Prefix: prefix, Delisted: true, Page: sale.Page{Limit: 37}}
			equal(t, fmt.Sprint(s.pagedSKUs(query)), fmt.Sprint(want))
			query.Delisted = false
			equal(t, fmt.Sprint(s.pagedSKUs(query)), fmt.Sprint(slices.DeleteFunc(want, func(sku string) bool { return slices.Contains(delisted, sku) })))
		}
		named := must(s.Items(ctx, s.name, sale.ItemQuery{SKUs: []string{"b", "none", "a_b", "A"}}))(t)
		equal(t, skusOf(named.Items), []string{"b", "a_b", "A"})
		equal(t, must(s.Summary(ctx, s.name))(t).Totals, sale.Totals{Items: 310, Stock: 611, Available: 611})

		cursor := must(s.Items(ctx, s.name, sale.ItemQuery{Page: sale.Page{Limit: 1}}))(t).Next
		s.name = "other"
		s.apply(phones(1, 0, 0))
		is(t, errOf(s.Items(ctx, s.name, sale.ItemQuery{Page: sale.Page{Cursor: cursor}})), stockade.ErrInvalid)
	})
}

func TestAPageCrossesManyDelistedItemsInFewReads(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, committed)
	s.apply(sale.Spec{})
	items, skus := make([]sale.ItemSpec, 1003), make([]string, 1003)
	for i := range items {
		skus[i] = fmt.Sprintf("%04d", i)
		items[i].SKU = skus[i]
	}
	is(t, s.SetItems(ctx, s.name, items), nil)
	is(t, s.Delist(ctx, s.name, skus[:1000]), nil)
	counted := &itemReadCounter{Store: s.ledger.Journal()}
	s.Sales = must(sale.New(s.client, sale.Config{Ledger: counted, Passive: true}))(t)
	equal(t, s.pagedSKUs(sale.ItemQuery{Page: sale.Page{Limit: 1}}), skus[1000:])
	equal(t, counted.reads.Load(), 12) // ten that double, and one for each later page
}

type itemReadCounter struct {
	journal.Store[sale.Event]
	reads atomic.Int64
}

func (l *itemReadCounter) Journal() journal.Store[sale.Event] { return l }

func (l *itemReadCounter) Items(ctx context.Context, shard journal.Shard, from string, limit int) ([]journal.Item, error) {
	l.reads.Add(1)
	return l.Store.Items(ctx, shard, from, limit)
}

func TestItemsOutliveTheEvictionOfTheirIndex(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, redisOnly)
	s.apply(phones(1, 0, 0))
	is(t, s.SetItems(ctx, s.name, []sale.ItemSpec{{SKU: "case"}}), nil)
	equal(t, s.rdb.Del(ctx, s.key()+":skus").Val(), 1)
	equal(t, s.pagedSKUs(sale.ItemQuery{Page: sale.Page{Limit: 1}}), []string{"case", "phone"})
}

func TestOrdersAreFoundByBuyerAndState(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		const count = 330
		s.apply(phones(count, 0, time.Hour))
		states := []sale.State{sale.Held, sale.Sold, sale.Cancelled}
		buyerOf := func(i int) string { return []string{"u", "u", "u", "u\u00a0", "U"}[i%5] }
		equal(t, crowd(count, func(i int) error {
			id := fmt.Sprint("order ", i)
			_, err := s.buy(buyerOf(i), id, 1)
			if state := states[i%3]; state == sale.Sold {
				_, err = s.Confirm(ctx, s.name, buyerOf(i), id)
			} else if state == sale.Cancelled {
				_, err = s.Cancel(ctx, s.name, buyerOf(i), id)
			}
			return err
		}), map[string]int{"": count})

		for _, buyer := range []string{"", "u", "U", "nobody"} {
			for _, state := range []sale.State{"", sale.Held, sale.Cancelled, sale.Repaid} {
				var got, want []string
				for i := range count {
					if (buyer == "" || buyer == buyerOf(i)) && (state == "" || state == states[i%3]) {
						want = append(want, fmt.Sprint("order ", i))
					}
				}
				for query := (sale.OrderQuery{Buyer: buyer, State: state, Page: sale.Page{Limit: 17}}); ; {
					page := must(s.FindOrders(ctx, s.name, query))(t)
					equal(t, len(page.Orders) < 2*query.Limit, true) // a scan may pass it by a few
					for _, order := range page.Orders {
						got = append(got, order.ID)
					}
					if query.Cursor = page.Next; page.Next == "" {
						break
					}
				}
				equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
			}
		}

		// A hold is expired from its deadline on, whether or not it has been swept.
		s.advance(time.Hour)
		equal(t, len(must(s.FindOrders(ctx, s.name, sale.OrderQuery{State: sale.Held}))(t).Orders), 0)
		equal(t, len(must(s.FindOrders(ctx, s.name, sale.OrderQuery{State: sale.Expired}))(t).Orders), count/3)
		is(t, errOf(s.FindOrders(ctx, s.name, sale.OrderQuery{State: "paid"})), stockade.ErrInvalid)
	})
}

// A restarted Redis hashes fields anew, so its cursors mean nothing.
func TestAScanAcrossARestartIsRefused(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := liveShop(t, server.Client(), stockade.Config{Timeout: time.Minute})
	s.apply(phones(1000, 0, 0))
	crowd(1000, func(i int) error { return errOf(s.buy(fmt.Sprint(i), "1", 1)) })
	page := must(s.Orders(ctx, s.name, sale.Page{Limit: 100}))(t)
	is(t, s.rdb.Save(ctx).Err(), nil)
	server.Restart()
	is(t, errOf(s.Orders(ctx, s.name, sale.Page{Cursor: page.Next})), stockade.ErrInvalid)
	s.wantCounts(0, 0, 1000)
}

func TestAFeedsCursorWorksOnNoOtherSale(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, committed)
	s.apply(phones(1, 0, 0))
	_, cursor := s.feed("", 10)
	must(s.buy("u", "1", 1))(t)
	must(s.Apply(ctx, sale.Spec{Name: "other"}))(t)
	is(t, errOf(s.Events(ctx, "other", sale.Page{Cursor: cursor})), stockade.ErrInvalid)
	is(t, s.Delete(ctx, s.name, sale.DeleteOptions{}), nil)
	is(t, errOf(s.Events(ctx, "other", sale.Page{Cursor: cursor})), stockade.ErrInvalid)
	equal(t, kindsOf(must(s.Events(ctx, s.name, sale.Page{Cursor: cursor}))(t).Events), "sold")
}
