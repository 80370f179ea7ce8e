package sale_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

func TestApplyAgainKeepsOrdersRestocksAndPause(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		spec := sale.Spec{Items: []sale.ItemSpec{{SKU: "phone", Stock: 5}, {SKU: "case", Stock: 2}}}
		s.apply(spec)
		must(s.buy("u", "1", 4))(t)
		equal(t, must(s.Restock(ctx, s.name, sale.Restock{ID: "r", SKU: "phone", Quantity: 3}))(t), sale.Restocked{Stock: 8})
		is(t, s.Pause(ctx, s.name), nil)
		before := must(s.Get(ctx, s.name))(t)
		equal(t, s.apply(spec), before)
		equal(t, before.Paused, true)

		for _, wrong := range []sale.Spec{phones(0, 0, 0), {Items: spec.Items[1:]}} {
			is(t, errOf(s.Apply(ctx, s.spec(wrong))), sale.ErrCannotApply)
		}
		other := s.spec(spec)
		if other.Shards++; s.layout != redisOnly {
			is(t, errOf(s.Apply(ctx, other)), sale.ErrCannotApply)
			other.Shards, other.Durability = 1, sale.RedisOnly
			is(t, errOf(s.Apply(ctx, other)), sale.ErrCannotApply)
		}
		equal(t, must(s.Get(ctx, s.name))(t), before)

		equal(t, len(s.apply(phones(1, 0, 0)).Items), 1)
		s.wantCounts(0, 0, 4)
		is(t, s.Resume(ctx, s.name), nil)
		for _, buyer := range buyerNames {
			is(t, errOf(s.Order(ctx, s.name, sale.Request{Buyer: buyer, ID: "2", Lines: []sale.Line{{SKU: "case", Quantity: 1}}})), sale.ErrUnknownItem)
		}
	})
}

func TestDeleteFreesTheNameInEveryProcess(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		other := s.open(ledgerDefaults)
		s.apply(phones(5, 0, 0))
		must(other.buy("u", "1", 5))(t)
		equal(t, must(other.List(ctx))(t), []string{"sale"})

		is(t, s.Delete(ctx, s.name, sale.DeleteOptions{}), nil)
		equal(t, s.rdb.Exists(ctx, s.key()).Val(), 0)
		equal(t, len(must(other.List(ctx))(t)), 0)
		is(t, errOf(s.Get(ctx, s.name)), sale.ErrUnknownSale)
		is(t, s.Delete(ctx, s.name, sale.DeleteOptions{}), sale.ErrUnknownSale)

		if s.layout != redisOnly {
			s.layout.shards++
		}
		s.apply(phones(7, 0, 0))
		equal(t, must(other.buy("u", "1", 1))(t).Replayed, false)
		s.wantCounts(6, 0, 1)
	})
}

func TestPagingGivesEachOrderOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		const count = 700
		s.apply(phones(count, 0, time.Hour))
		crowd(count, func(i int) error { return errOf(s.buy(fmt.Sprint(i%300), fmt.Sprint(i), 1)) })
		for _, scan := range []bool{false, true} {
			read, seen := s.Orders, map[string]int{}
			if scan {
				read = s.ScanOrders
			}
			for page := (sale.Page{Limit: 64}); ; {
				result := must(read(ctx, s.name, page))(t)
				for _, order := range result.Orders {
					seen[order.ID]++
					equal(t, seen[order.ID], 1)
				}
				if page.Cursor = result.Next; page.Cursor == "" {
					break
				}
			}
			equal(t, len(seen), count)
			is(t, errOf(read(ctx, s.name, sale.Page{Cursor: "l1-9-9"})), stockade.ErrInvalid)
		}
	})
}

func TestNamesDoNotCollide(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		names := []string{"a", "a:b", "}a", "{a}", "%7Ba%7D", "a ", "A", "双十一 🎉", "a}:orders", "1:ia", "[a]*", "sale", "a%s1.0", `a"\`}
		spec := sale.Spec{PerBuyer: int64(len(names))}
		for _, name := range names {
			spec.Items = append(spec.Items, sale.ItemSpec{SKU: name, Stock: int64(len(names)), PerBuyer: 1})
		}
		for _, s.name = range names {
			s.apply(spec)
		}
		equal(t, must(s.List(ctx))(t), slices.Sorted(slices.Values(names)))
		codes := crowd(len(names)*len(names), func(i int) error {
			buyer, id := names[i/len(names)], names[i%len(names)]
			return errOf(s.Order(ctx, s.name, sale.Request{Buyer: buyer, ID: id, Lines: []sale.Line{{SKU: id, Quantity: 1}}}))
		})
		equal(t, codes, map[string]int{"": len(names) * len(names)})
		s.wantCounts(0, 0, int64(len(names)))
		for _, s.name = range names[:len(names)-1] {
			equal(t, must(s.Get(ctx, s.name))(t).Items[0].Sold, 0)
		}
	})
}

func TestTenThousandItems(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, layout{sale.Committed, 2})
	var spec sale.Spec
	var lines []sale.Line
	for i := range 10_000 {
		spec.Items = append(spec.Items, sale.ItemSpec{SKU: fmt.Sprint(i), Stock: 1_000_000_000_000, PerBuyer: 1_000_000_000})
		if i%100 == 0 {
			lines = append(lines, sale.Line{SKU: fmt.Sprint(i), Quantity: 1_000_000_000})
		}
	}
	equal(t, len(s.apply(spec).Items), 10_000)
	equal(t, crowd(8, func(i int) error {
		return errOf(s.Order(ctx, s.name, sale.Request{Buyer: fmt.Sprint(i), ID: "1", Lines: lines}))
	}), map[string]int{"": 8})
	must(s.Rebuild(ctx, s.name, sale.RebuildOptions{}))(t)
	s.wantCounts(992_000_000_000, 0, 8_000_000_000)
}

func TestBadInputIsNamedAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, redisOnly)
	s.apply(phones(5, 0, 0))
	before := s.rdb.HGetAll(ctx, s.key()).Val()
	edited := func(edit func(*sale.Spec)) error {
		spec := s.spec(phones(5, 0, 0))
		edit(&spec)
		return errOf(s.Apply(ctx, spec))
	}
	for want, err := range map[string]error{
		"the quantity is 0":                    errOf(s.buy("u", "1", 0)),
		"the quantity is -1":                   errOf(s.buy("u", "1", -1)),
		"the quantity is 9007199254740993":     errOf(s.buy("u", "1", 1<<53+1)),
		"the id is empty":                      errOf(s.buy("u", "", 1)),
		"the id is 129 bytes long":             errOf(s.buy("u", strings.Repeat("x", 129), 1)),
		"contains a control character":         errOf(s.buy("\trules", "1", 1)),
		"is not valid UTF-8":                   errOf(s.buy("\xff", "1", 1)),
		"the order has no lines":               errOf(s.Order(ctx, s.name, sale.Request{Buyer: "u", ID: "1"})),
		"there are 101 lines":                  errOf(s.Order(ctx, s.name, sale.Request{Buyer: "u", ID: "1", Lines: make([]sale.Line, 101)})),
		"the sale's name is empty":             errOf(s.Get(ctx, "")),
		"the refund's id is empty":             errOf(s.Refund(ctx, s.name, sale.Refund{Buyer: "u", ID: "1"})),
		"names nothing to refund":              errOf(s.Refund(ctx, s.name, sale.Refund{Buyer: "u", ID: "1", RefundID: "r"})),
		"lines names nothing":                  errOf(s.Refund(ctx, s.name, sale.Refund{Buyer: "u", ID: "1", RefundID: "r", Lines: []sale.Line{}})),
		"cannot also have lines":               errOf(s.Refund(ctx, s.name, sale.Refund{Buyer: "u", ID: "1", RefundID: "r", All: true, Lines: []sale.Line{{SKU: "phone", Quantity: 1}}})),
		"cannot be part of a URL":              sale.Spec{Name: "..", Items: []sale.ItemSpec{{SKU: "phone"}}}.Validate(),
		"the amount is 0":                      errOf(s.Grant(ctx, s.name, sale.Grant{Buyer: "u", ID: "1", Balance: "wallet"})),
		`the stock of "phone" would pass`:      errOf(s.Restock(ctx, s.name, sale.Restock{ID: "1", SKU: "phone", Quantity: 1e12})),
		"items[1]: invalid input: sku \"phone": edited(func(spec *sale.Spec) { spec.Items = append(spec.Items, spec.Items[0]) }),
		"stock is -1":                          edited(func(spec *sale.Spec) { spec.Items[0].Stock = -1 }),
		"hold is 15ns":                         edited(func(spec *sale.Spec) { spec.Hold = 15 }),
		"does not end after it starts":         edited(func(spec *sale.Spec) { spec.StartsAt, spec.EndsAt = time.Unix(9, 0), time.Unix(9, 0) }),
		"shards need a ledger":                 edited(func(spec *sale.Spec) { spec.Shards = 2 }),
		"committed or write-behind, or choose": edited(func(spec *sale.Spec) { spec.Durability = "" }),
		"has no ledger to keep events":         errOf(s.Events(ctx, s.name, sale.Page{})),
	} {
		is(t, err, stockade.ErrInvalid)
		if !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, want it to say %q", err, want)
		}
	}
	is(t, errOf(s.Get(ctx, "other")), sale.ErrUnknownSale)
	is(t, errOf(s.Restock(ctx, s.name, sale.Restock{ID: "1", SKU: "tv", Quantity: 1})), sale.ErrUnknownItem)
	equal(t, s.rdb.HGetAll(ctx, s.key()).Val(), before)
}

func TestBalancesStayExactUpToTheirLimits(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, redisOnly)
	s.apply(phones(1, 0, 0))
	grant := func(id, name string, amount int64) error {
		return errOf(s.Grant(ctx, s.name, sale.Grant{Buyer: "u", ID: id, Balance: name, Amount: amount}))
	}
	equal(t, crowd(1000, func(i int) error { return grant(fmt.Sprint(i), "a", 999_999_999_999) }), map[string]int{"": 1000})
	is(t, grant("over", "a", 1001), stockade.ErrInvalid)
	is(t, grant("odd", "a", 999), nil)
	equal(t, must(s.Balances(ctx, s.name, "u"))(t), []sale.Amount{{Balance: "a", Amount: 999_999_999_999_999}})
	equal(t, crowd(31, func(i int) error { return grant(fmt.Sprint("b", i), fmt.Sprint("b", i), 1) }), map[string]int{"": 31})
	is(t, grant("c", "c", 1), stockade.ErrInvalid)
}

func TestBackgroundWorkExpiresHolds(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	s := liveShop(t, rdb, stockade.Config{Prefix: prefix})
	s.apply(phones(1, 0, time.Millisecond))
	must(s.buy("u", "1", 1))(t)

	swept := make(chan struct{})
	signal := sync.OnceFunc(func() { close(swept) })
	idle := newClient(t, rdb, stockade.Config{Prefix: prefix, OnBatch: func(op string, _ int, _ time.Duration, _ error) {
		if op == "sale.manage" {
			signal()
		}
	}})
	must(sale.New(idle, sale.Config{}))(t)
	<-swept
	stored := must(codec.DecodeOrder("u", s.rdb.HGet(ctx, s.key(), "u").Val()))(t)
	equal(t, [2]any{stored.State, stored.Revision}, [2]any{codec.Expired, int64(2)})
}
