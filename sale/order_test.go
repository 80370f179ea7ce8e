package sale_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
)

func TestCrowdBuysExactlyTheStock(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		s.apply(phones(100, 1, 0))
		codes := crowd(2000, func(i int) error { return errOf(s.buy(fmt.Sprint("u", i), "1", 1)) })
		equal(t, codes, map[string]int{"": 100, "sold_out": 1900})
		s.wantCounts(0, 0, 100)
	})
}

func TestOneBuyerSendsTenOrdersAtOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		s.apply(phones(10, 1, 0))
		equal(t, crowd(10, func(i int) error { return errOf(s.buy("u", fmt.Sprint(i), 1)) }), map[string]int{"": 1, "buyer_limit": 9})
		s.wantCounts(9, 0, 1)
	})
}

func TestLatePaymentAfterTheUnitWasSold(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		s.apply(phones(1, 0, time.Minute))
		held := must(s.buy("A", "1", 1))(t)
		equal(t, held.ExpiresAt, time.UnixMilli(startMS).Add(time.Minute).UTC())
		s.advance(time.Minute)
		must(s.buy("B", "1", 1))(t)
		must(s.Confirm(ctx, s.name, "B", "1"))(t)

		late, err := s.Confirm(ctx, s.name, "A", "1")
		is(t, err, sale.ErrRefundDue)
		equal(t, late.State, sale.RefundDue)
		must(s.Restock(ctx, s.name, sale.Restock{ID: "r", SKU: "phone", Quantity: 1}))(t)
		is(t, errOf(s.Confirm(ctx, s.name, "A", "1")), sale.ErrRefundDue)
		s.wantCounts(1, 0, 1)
	})
}

func TestConfirmCancelAndExpiryRace(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		const holds = 60
		s.apply(phones(holds, 0, time.Minute))
		equal(t, crowd(holds, func(i int) error { return errOf(s.buy(fmt.Sprint(i), "1", 1)) }), map[string]int{"": holds})

		var won [holds][2]bool
		crowd(3*holds, func(i int) (err error) {
			switch buyer := fmt.Sprint(i / 3); i % 3 {
			case 0:
				won[i/3][0] = errOf(s.Confirm(ctx, s.name, buyer, "1")) == nil
			case 1:
				won[i/3][1] = errOf(s.Cancel(ctx, s.name, buyer, "1")) == nil
			default:
				s.advance(2 * time.Second)
				_, err = s.Get(ctx, s.name) // sweeps
			}
			return err
		})
		var sold int64
		for i, winners := range won {
			want := map[[2]bool]sale.State{{true, false}: sale.Sold, {false, true}: sale.Cancelled}[winners]
			equal(t, must(s.Lookup(ctx, s.name, fmt.Sprint(i), "1"))(t).State, want)
			if want == sale.Sold {
				sold++
			}
		}
		s.wantCounts(holds-sold, 0, sold)
	})
}

func TestOrderAnswers(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		s.apply(sale.Spec{Items: []sale.ItemSpec{{SKU: "phone", Stock: 5}, {SKU: "case", Stock: 3}}})
		lines := []sale.Line{{SKU: "phone", Quantity: 1}, {SKU: "case", Quantity: 3}, {SKU: "phone", Quantity: 4}}
		order := must(s.Order(ctx, s.name, sale.Request{Buyer: "u", ID: "1", Lines: lines}))(t)
		want := sale.Order{
			Buyer: "u", ID: "1", State: sale.Sold, Revision: 1, CreatedAt: time.UnixMilli(startMS).UTC(),
			Lines: []sale.Line{{SKU: "case", Quantity: 3}, {SKU: "phone", Quantity: 5}}, Left: []sale.Line{{SKU: "case"}, {SKU: "phone"}},
		}
		equal(t, order, want)
		equal(t, lines[0], sale.Line{SKU: "phone", Quantity: 1})

		want.Replayed = true
		equal(t, must(s.Order(ctx, s.name, sale.Request{Buyer: "u", ID: "1", Lines: want.Lines}))(t), want)
		want.Replayed, want.Left = false, nil
		equal(t, must(s.Lookup(ctx, s.name, "u", "1"))(t), want)

		must(s.Restock(ctx, s.name, sale.Restock{ID: "r", SKU: "case", Quantity: 9}))(t)
		_, err := s.Order(ctx, s.name, sale.Request{Buyer: "u", ID: "2", Lines: lines})
		refusal, _ := errors.AsType[*sale.RefusalError](err)
		equal(t, refusal, &sale.RefusalError{Reason: sale.ErrSoldOut, Name: "phone", Short: []sale.Line{{SKU: "phone"}}})
		equal(t, must(s.Get(ctx, s.name))(t).Items[1].Available, 9)
	})
}

func TestWindows(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		at := func(seconds int64) time.Time { return time.UnixMilli(startMS + 1000*seconds) }
		s.apply(sale.Spec{StartsAt: at(1), EndsAt: at(4), Hold: time.Hour, Items: []sale.ItemSpec{
			{SKU: "phone", Stock: 9}, {SKU: "case", Stock: 9, StartsAt: at(2), EndsAt: at(3)},
		}})
		for second, want := range [][2]error{
			{sale.ErrNotStarted, sale.ErrNotStarted}, {nil, sale.ErrNotStarted}, {nil, nil}, {nil, sale.ErrEnded}, {sale.ErrEnded, sale.ErrEnded},
		} {
			for i, sku := range []string{"phone", "case"} {
				is(t, errOf(s.Order(ctx, s.name, sale.Request{Buyer: sku, ID: fmt.Sprint(second), Lines: []sale.Line{{SKU: sku, Quantity: 1}}})), want[i])
			}
			s.advance(time.Second)
		}
		equal(t, must(s.buy("phone", "1", 1))(t).Replayed, true)
		must(s.Confirm(ctx, s.name, "phone", "1"))(t)
	})
}

func TestManyOverdueHoldsAreSweptBeforeARefusal(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		const holds = 1500
		s.apply(phones(holds, holds, time.Hour))
		must(s.buy("patient", "1", 1))(t)
		s.apply(phones(holds, holds, time.Minute)) // later holds now expire before the first
		equal(t, crowd(holds-1, func(i int) error { return errOf(s.buy(fmt.Sprint(i%3), fmt.Sprint(i), 1)) }), map[string]int{"": holds - 1})
		s.advance(time.Minute)
		must(s.buy("0", "all", holds-1))(t)
		s.wantCounts(0, holds, 0)
		s.advance(time.Hour)
		s.wantCounts(holds, 0, 0)
	})
}

func TestShardsPoolTheirStock(t *testing.T) {
	t.Parallel()
	onShard := func(shard uint32, count int) (names []string) {
		for i := 0; len(names) < count; i++ {
			if name := fmt.Sprint("u", i); crc32.ChecksumIEEE([]byte(name))>>1%8 == shard {
				names = append(names, name)
			}
		}
		return names
	}
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		s := newShop(t, rdb, prefix, layout{sale.Committed, 8})
		s.apply(phones(100, 1, 0))
		names := onShard(5, 1000)
		equal(t, crowd(1000, func(i int) error { return errOf(s.buy(names[i], "1", 1)) }), map[string]int{"": 100, "sold_out": 900})
		s.wantCounts(0, 0, 100)

		s.name = "one unit on each of five shards"
		s.apply(phones(5, 0, time.Hour))
		for shard := range uint32(5) {
			must(s.buy(onShard(shard+1, 1)[0], "1", 1))(t)
		}
		for shard := range uint32(5) {
			must(s.Cancel(ctx, s.name, onShard(shard+1, 1)[0], "1"))(t)
		}
		must(s.buy(onShard(7, 1)[0], "1", 5))(t)
		s.wantCounts(0, 5, 0)
	})
}

func TestHundredThousandBuyersOverEightShards(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, layout{sale.Committed, 8})
	s.apply(phones(100, 1, 0))
	total := map[string]int{}
	for wave := range 10 {
		for code, count := range crowd(10_000, func(i int) error { return errOf(s.buy(fmt.Sprint(wave, "-", i), "1", 1)) }) {
			total[code] += count
		}
	}
	equal(t, total, map[string]int{"": 100, "sold_out": 99_900})
	s.wantCounts(0, 0, 100)
}

func TestShardsSpreadOverThePrimaries(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 0)
	newShop(t, cluster.Client(), "p:", layout{sale.Committed, 6}).apply(phones(1, 0, 0))
	for _, primary := range cluster.Primaries() {
		equal(t, len(primary.Client().Keys(ctx, "p:sale:*").Val()), 2)
	}
}
