package sale_test

import (
	"testing"
	"time"

	"github.com/stockade-go/stockade/sale"
)

func TestAKeyHasOneCounterAndNoneAtZero(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		spec := s.spec(phones(100, 0, time.Minute))
		spec.Shards, spec.Limits = 1, []sale.Limit{{Name: "daily", Max: 2, By: "card", Calendar: sale.Day}}
		must(s.Apply(ctx, spec))(t)
		order := func(id string) {
			t.Helper()
			must(s.Order(ctx, s.name, sale.Request{Buyer: "u", ID: id, Lines: linesOf("phone", 2), Keys: map[string]string{"card": "fp"}}))(t)
		}
		wantCounters := func(want int) {
			t.Helper()
			found, _, err := s.rdb.HScan(ctx, s.key(), 0, "\tk:*", 1000).Result()
			is(t, err, nil)
			equal(t, len(found)/2, want)
		}

		order("cancelled")
		wantCounters(1)
		must(s.Cancel(ctx, s.name, "u", "cancelled"))(t)
		wantCounters(0)

		order("expired")
		s.advance(2 * time.Minute)
		s.wantCounts(100, 0, 0)
		wantCounters(0)

		order("refunded")
		must(s.Confirm(ctx, s.name, "u", "refunded"))(t)
		must(s.Refund(ctx, s.name, sale.Refund{Buyer: "u", ID: "refunded", RefundID: "r", All: true, Restock: true}))(t)
		wantCounters(0)
		if s.ledger != nil {
			must(s.Rebuild(ctx, s.name, sale.RebuildOptions{}))(t)
			wantCounters(0)
		}

		for _, id := range []string{"monday", "tuesday"} {
			order(id)
			must(s.Confirm(ctx, s.name, "u", id))(t)
			s.advance(24 * time.Hour)
		}
		wantCounters(1)
	})
}
