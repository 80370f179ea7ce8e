package sale_test

import (
	"testing"

	"github.com/stockade-go/stockade/sale"
)

func TestTheSameSpecLeavesARecalledItemDelisted(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		spec := sale.Spec{Items: []sale.ItemSpec{{SKU: "kettle", Stock: 5}}}
		s.apply(spec)
		is(t, s.Delist(ctx, s.name, []string{"kettle"}), nil)
		s.apply(spec)
		equal(t, must(s.Item(ctx, s.name, "kettle"))(t).Delisted, true)
		spec.Items[0].Stock = 6
		s.apply(spec)
		equal(t, must(s.Item(ctx, s.name, "kettle"))(t).Delisted, false)
	})
}

func TestALimitByKeyKeepsItsKeyAndCalendar(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		with := func(limit sale.Limit) sale.Spec {
			spec := s.spec(sale.Spec{Items: []sale.ItemSpec{{SKU: "kettle", Stock: 5}}, Limits: []sale.Limit{limit}})
			spec.Shards = 1
			return spec
		}
		must(s.Apply(ctx, with(sale.Limit{Name: "card", Max: 2, By: "card", Calendar: sale.Month})))(t)
		for _, changed := range []sale.Limit{
			{Name: "card", Max: 2, By: "card", Calendar: sale.Day},
			{Name: "card", Max: 2, By: "card", Calendar: sale.Month, Zone: "Asia/Tokyo"},
			{Name: "card", Max: 2, By: "device", Calendar: sale.Month},
		} {
			is(t, errOf(s.Apply(ctx, with(changed))), sale.ErrCannotApply)
		}
		must(s.Apply(ctx, with(sale.Limit{Name: "card", Max: 3, By: "card", Calendar: sale.Month})))(t)
	})
}
