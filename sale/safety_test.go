package sale_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

func TestDeleteWaitsForOpenHolds(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		s.apply(phones(5, 0, time.Minute))
		must(s.buy("paying", "1", 1))(t)
		must(s.buy("idle", "1", 1))(t)
		is(t, s.Delete(ctx, s.name, sale.DeleteOptions{}), sale.ErrHoldsOpen)
		must(s.Confirm(ctx, s.name, "paying", "1"))(t)
		is(t, s.Delete(ctx, s.name, sale.DeleteOptions{}), sale.ErrHoldsOpen)
		s.advance(time.Minute)
		is(t, s.Delete(ctx, s.name, sale.DeleteOptions{}), nil)

		s.apply(phones(5, 0, time.Minute))
		must(s.buy("idle", "1", 1))(t)
		is(t, s.Delete(ctx, s.name, sale.DeleteOptions{Force: true}), nil)
		is(t, errOf(s.Get(ctx, s.name)), sale.ErrUnknownSale)
	})
}

func TestOnlyAllRefundsEverything(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, redisOnly)
	s.apply(phones(5, 0, 0))
	must(s.buy("u", "1", 2))(t)
	for _, refund := range []sale.Refund{{}, {Restock: true}, {Lines: []sale.Line{}}, {Debits: []sale.Amount{}, Credits: []sale.Amount{}}} {
		refund.Buyer, refund.ID, refund.RefundID = "u", "1", "r"
		is(t, errOf(s.Refund(ctx, s.name, refund)), stockade.ErrInvalid)
	}
	equal(t, must(s.Lookup(ctx, s.name, "u", "1"))(t).Refunded, nil)
	equal(t, must(s.Refund(ctx, s.name, sale.Refund{Buyer: "u", ID: "1", RefundID: "r", All: true}))(t).State, sale.Refunded)
}

// An old pod applies its spec in the middle of a rollout.
func TestAnItemThatASpecLeavesOutKeepsItsRestocks(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		both := sale.Spec{Items: []sale.ItemSpec{{SKU: "case", Stock: 1}, {SKU: "phone"}}}
		delivery := sale.Restock{ID: "delivery", SKU: "phone", Quantity: 500}
		s.apply(both)
		must(s.Restock(ctx, s.name, delivery))(t)
		s.apply(sale.Spec{Items: both.Items[:1]})
		is(t, errOf(s.buy("u", "1", 1)), sale.ErrUnknownItem)
		equal(t, s.apply(both).Items[1], sale.Item{SKU: "phone", Stock: 500, Available: 500, Restocked: 500})
		equal(t, must(s.Restock(ctx, s.name, delivery))(t), sale.Restocked{Stock: 500, Replayed: true})
		must(s.buy("u", "1", 500))(t)
	})
}

func TestApplyingASalesOwnSpecChangesNothing(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		spec := phones(10, 4, time.Minute)
		spec.Items = append(spec.Items, sale.ItemSpec{SKU: "kit", Stock: 3, Uses: linesOf("phone", 2), EndsAt: s.now().Add(time.Hour)})
		spec.Limits = []sale.Limit{{Name: "weekly", Max: 3, SKUs: []string{"kit"}, Calendar: sale.Week, Zone: "Asia/Tokyo"}, {Name: "all", Max: 9}}
		s.apply(spec)
		must(s.Restock(ctx, s.name, sale.Restock{ID: "r", SKU: "phone", Quantity: 5}))(t)
		must(s.Count(ctx, s.name, sale.Count{ID: "c", SKU: "kit", OnHand: 1}))(t)
		is(t, s.SetItems(ctx, s.name, []sale.ItemSpec{{SKU: "extra", Stock: 2}}), nil)
		must(s.buy("u", "1", 2))(t)

		before, own := must(s.Get(ctx, s.name))(t), must(s.Spec(ctx, s.name))(t)
		equal(t, must(s.Plan(ctx, own))(t), []sale.Change{})
		equal(t, must(s.Apply(ctx, own))(t), before)
		equal(t, s.apply(spec), before)
	})
}

func TestAConfirmThatWouldOverflowABalanceFailsAlone(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		const neighbours = 200
		s.apply(phones(neighbours+1, 0, time.Hour))
		must(s.Order(ctx, s.name, sale.Request{Buyer: "rich", ID: "1", Lines: linesOf("phone", 1), Credits: wallet(1e12)}))(t)
		crowd(1000, func(i int) error {
			return errOf(s.Grant(ctx, s.name, sale.Grant{Buyer: "rich", ID: fmt.Sprint(i), Balance: "wallet", Amount: 1e12}))
		})
		crowd(neighbours, func(i int) error { return errOf(s.buy(fmt.Sprint(i), "1", 1)) })
		codes := crowd(2*neighbours, func(i int) error {
			return errOf(s.Confirm(ctx, s.name, []string{fmt.Sprint(i / 2), "rich"}[i%2], "1"))
		})
		equal(t, codes, map[string]int{"": neighbours, `invalid input: the balance "wallet" would pass 1000000000000000`: neighbours})
		equal(t, must(s.Balances(ctx, s.name, "rich"))(t), wallet(1e15))
		s.wantCounts(0, 1, neighbours)
	})
}

func TestADamagedOrderFailsNoNeighbour(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, redisOnly)
	s.apply(phones(1000, 0, 0))
	is(t, s.rdb.HSet(ctx, s.key(), "broken", "half").Err(), nil)
	codes := crowd(200, func(i int) error {
		if i%20 == 0 {
			return errOf(s.buy("broken", "1", 1))
		}
		return errOf(s.buy(fmt.Sprint(i), "1", 1))
	})
	equal(t, codes[""], 190)
	equal(t, must(s.Item(ctx, s.name, "phone"))(t).Sold, 190)
}

func TestNewRefusesANilClientOrLedger(t *testing.T) {
	t.Parallel()
	var unopened *ledger.Ledger
	for _, err := range []error{errOf(sale.New(nil, sale.Config{})), errOf(sale.New(sharedShop(t, redisOnly).client, sale.Config{Ledger: unopened}))} {
		is(t, err, stockade.ErrInvalid)
		equal(t, strings.Contains(err.Error(), "nil"), true)
	}
}

func TestTheOldSpecUndoesAnApplyThatStoppedHalfway(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		old := sale.Spec{
			Items:  []sale.ItemSpec{{SKU: "phone", Stock: 9}, {SKU: "case", Stock: 9}},
			Limits: []sale.Limit{{Name: "changed", Max: 3, SKUs: []string{"phone"}}, {Name: "dropped", Max: 4, SKUs: []string{"case"}}},
		}
		s.apply(old)
		must(s.Restock(ctx, s.name, sale.Restock{ID: "r", SKU: "phone", Quantity: 1}))(t)
		before := must(s.Get(ctx, s.name))(t).Items

		next := sale.Spec{Items: old.Items[1:], Limits: []sale.Limit{{Name: "changed", Max: 9}, {Name: "added", Max: 1}}}
		for i := range 300 {
			next.Items = append(next.Items, sale.ItemSpec{SKU: fmt.Sprint("new ", i), Stock: 1})
		}
		// Only the script finds that the restock makes this too much, and it is in the last part.
		next.Items = append(next.Items, sale.ItemSpec{SKU: "phone", Stock: 1e12})
		is(t, errOf(s.Apply(ctx, s.spec(next))), stockade.ErrOutcomeUnknown)

		equal(t, s.apply(old).Items, before)
		for sku, want := range map[string]string{"phone": `3 left of "changed"`, "case": `4 left of "dropped"`} {
			_, err := s.Order(ctx, s.name, sale.Request{Buyer: "u", ID: "1", Lines: linesOf(sku, 5)})
			equal(t, fmt.Sprint(err), "over the buyer's limit: "+want)
		}
		must(s.Order(ctx, s.name, sale.Request{Buyer: "u", ID: "1", Lines: append(linesOf("phone", 3), linesOf("case", 4)...)}))(t)
		s.wantCounts(7, 0, 3)
	})
}
