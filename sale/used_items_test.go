package sale_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
)

func TestAmendKeepsToTheWindowOfAUsedItem(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		s.apply(sale.Spec{Hold: time.Hour, Items: []sale.ItemSpec{
			{SKU: "seat", Stock: 5, StartsAt: s.now().Add(time.Minute)},
			{SKU: "ticket", Stock: 5, Uses: linesOf("seat", 1)},
		}})
		must(s.Order(ctx, s.name, sale.Request{Buyer: "u", ID: "1", Lines: linesOf("ticket", 1)}))(t)
		toSeat := sale.Amendment{Buyer: "u", ID: "1", Revision: 1, Lines: linesOf("seat", 1)}
		is(t, errOf(s.Amend(ctx, s.name, toSeat)), sale.ErrNotStarted)
		s.advance(time.Minute)
		equal(t, must(s.Amend(ctx, s.name, toSeat))(t).Lines, toSeat.Lines)
		s.wantCounts(4, 1, 0)
	})
}

// chain returns items of which each uses the one before.
func chain(length int) []sale.ItemSpec {
	items := []sale.ItemSpec{{SKU: "link-0", Stock: 1}}
	for i := 1; i < length; i++ {
		items = append(items, sale.ItemSpec{SKU: fmt.Sprint("link-", i), Stock: 1, Uses: linesOf(items[i-1].SKU, 1)})
	}
	return items
}

func TestUsesThatGoTooFarChangeNothing(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		tooDeep := s.spec(sale.Spec{Items: chain(9)})
		is(t, errOf(s.Plan(ctx, tooDeep)), stockade.ErrInvalid)
		is(t, errOf(s.Apply(ctx, tooDeep)), stockade.ErrInvalid)
		equal(t, len(must(s.List(ctx))(t)), 0)

		s.apply(sale.Spec{Items: chain(8)})
		cycle := []sale.ItemSpec{{SKU: "link-0", Stock: 1, Uses: linesOf("link-3", 1)}}
		for i := range 300 {
			cycle = append(cycle, sale.ItemSpec{SKU: fmt.Sprint("item-", i)})
		}
		is(t, s.SetItems(ctx, s.name, cycle), stockade.ErrInvalid)
		equal(t, must(s.Summary(ctx, s.name))(t).Totals.Items, 8)
	})
}

func TestSpecCannotLeaveOutAnItemThatItUses(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		s.apply(sale.Spec{Items: chain(2)})
		without := s.spec(sale.Spec{Items: chain(2)[1:]})
		is(t, errOf(s.Apply(ctx, without)), sale.ErrCannotApply)
		is(t, s.Delist(ctx, s.name, []string{"link-0"}), nil)
		is(t, errOf(s.Apply(ctx, without)), nil)
	})
}
