package shoptraffic

import (
	"reflect"
	"regexp"
	"testing"
)

func TestTrafficHasTheShapeOfAShop(t *testing.T) {
	t.Parallel()
	const checkouts = 50_000
	uuid := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	shop := New(Config{Seed: 7})
	ids, buyers, linesOf := map[string]bool{}, map[string]bool{}, map[string]float64{}
	var lines, units, cancels, debits float64
	for number := range 100 {
		stream := shop.Stream(number)
		for range checkouts / 100 {
			c := stream.Next()
			inCart := map[string]bool{}
			for _, line := range c.Lines {
				inCart[line.SKU] = true
				linesOf[line.SKU]++
				lines, units = lines+1, units+float64(line.Quantity)
			}
			if ids[c.ID] || !uuid.MatchString(c.ID) || len(inCart) != len(c.Lines) || len(inCart) < 1 || len(inCart) > 8 {
				t.Fatalf("bad checkout: %+v", c)
			}
			ids[c.ID], buyers[c.Buyer] = true, true
			if c.Cancels {
				cancels++
			}
			if c.Debit() > 0 {
				debits++
			}
		}
	}
	for name, f := range map[string]struct{ got, low, high float64 }{
		"lines a cart":            {lines / checkouts, 2.45, 2.55},
		"units a line":            {units / lines, 1.3, 1.5},
		"cancels":                 {cancels / checkouts, 0.09, 0.11},
		"wallet payments":         {debits / checkouts, 0.24, 0.26},
		"checkouts a buyer":       {checkouts / float64(len(buyers)), 2.5, 3},
		"first item to the tenth": {linesOf[shop.SKUs()[0]] / linesOf[shop.SKUs()[9]], 8, 11},
		"items bought":            {float64(len(linesOf)), 10_000, 20_000},
	} {
		if f.got < f.low || f.got > f.high {
			t.Errorf("%s: %v, want %v to %v", name, f.got, f.low, f.high)
		}
	}
}

func TestTheSeedDecidesTheTraffic(t *testing.T) {
	t.Parallel()
	first := func(seed uint64) Checkout { return New(Config{Seed: seed, SKUs: 1, Buyers: 8}).Stream(3).Next() }
	if one, again, other := first(1), first(1), first(2); !reflect.DeepEqual(one, again) || one.ID == other.ID {
		t.Errorf("seeds 1, 1 and 2 gave %+v, %+v and %+v", one, again, other)
	}
}

func TestCheckFindsEachKindOfDifference(t *testing.T) {
	t.Parallel()
	shop := New(Config{SKUs: 10, Buyers: 8})
	totals := func() Totals {
		sum, stream := NewTotals(), shop.Stream(0)
		for range 100 {
			sum.Add(stream.Next())
		}
		return sum
	}
	if err := totals().Check(totals()); err != nil {
		t.Fatal(err)
	}
	for name, damage := range map[string]func(Totals){
		"an open hold":  func(s Totals) { s.Orders["held"]++ },
		"an extra unit": func(s Totals) { s.Taken[shop.SKUs()[0]]++ },
		"a lost debit":  func(s Totals) { delete(s.Spent, shop.WalletOwners()[0]) },
	} {
		stored := totals()
		damage(stored)
		if totals().Check(stored) == nil {
			t.Errorf("%s went unnoticed", name)
		}
	}
}

func BenchmarkNext(b *testing.B) {
	stream := New(Config{}).Stream(0)
	for b.Loop() {
		stream.Next()
	}
}
