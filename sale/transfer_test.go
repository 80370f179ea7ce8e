package sale_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale"
)

func TestAShardedOrderGetsTheStockOfManyOverdueHolds(t *testing.T) {
	t.Parallel()
	const holds = 6000
	s := sharedShop(t, layout{sale.Committed, 3})
	s.apply(phones(holds, 0, time.Minute))
	equal(t, crowd(holds, func(i int) error { return errOf(s.buy(fmt.Sprint("u", i), "cart", 1)) }), map[string]int{"": holds})
	s.advance(time.Hour)
	is(t, errOf(s.buy("dealer", "cart", holds)), nil)
	s.wantCounts(0, holds, 0)
}

func TestAShardedSaleIsSoldOutWhileOtherHoldsKeepExpiring(t *testing.T) {
	t.Parallel()
	const holds = 200
	s := sharedShop(t, layout{sale.WriteBehind, 2})
	s.apply(sale.Spec{Items: []sale.ItemSpec{{SKU: "phone", Stock: 1}, {SKU: "socks", Stock: holds}}, Hold: time.Hour})
	for i := range holds {
		must(s.Order(ctx, s.name, sale.Request{Buyer: fmt.Sprint("u", i), ID: "cart", Lines: []sale.Line{{SKU: "socks", Quantity: 1}}}))(t)
		s.advance(time.Second)
	}
	s.advance(time.Hour - holds*time.Second)
	must(s.buy("first", "cart", 1))(t)

	// For this process, another hold is overdue at each script call.
	busy := s.open(ledgerDefaults)
	start := s.nowMS.Load()
	(*engine.Engine)(busy.client).SetTestClock(func() time.Time { return time.UnixMilli(s.nowMS.Add(1000)) })
	is(t, errOf(busy.buy("second", "cart", 1)), sale.ErrSoldOut)
	if calls := (s.nowMS.Load() - start) / 1000; calls >= holds {
		t.Errorf("the answer took %d script calls, until no hold was left to expire", calls)
	}
}

func TestARequestSentTwiceAtOnceForTheLastUnitIsNeverSoldOut(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, layout{sale.Committed, 3})
	processes := []*shop{s, s.open(ledgerDefaults)}
	for round := range 20 {
		s.apply(phones(int64(round+1), 0, 0))
		codes := crowd(16, func(i int) error {
			time.Sleep(time.Duration(i) * 200 * time.Microsecond) // spreads them over the transfer
			return errOf(processes[i%2].buy(fmt.Sprint("u", round), "cart", 1))
		})
		equal(t, codes, map[string]int{"": 16})
	}
}
