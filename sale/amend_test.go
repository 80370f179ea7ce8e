package sale_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stockade-go/stockade/sale"
)

func (s *shop) amendTo(quantity int64) *sale.RefusalError {
	_, err := s.Amend(ctx, s.name, sale.Amendment{Buyer: "u", ID: "1", Revision: 1, Lines: linesOf("phone", quantity)})
	refusal, isRefusal := errors.AsType[*sale.RefusalError](err)
	if !isRefusal {
		is(s.t, err, nil)
	}
	return refusal
}

func TestAmendingYesterdaysOrderFreesNothingOfTodaysLimit(t *testing.T) {
	t.Parallel()
	for _, by := range []string{"buyer", "card"} {
		s, spec := sharedShop(t, redisOnly), phones(9, 0, 48*time.Hour)
		spec.Limits = []sale.Limit{{Name: "daily", Max: 2, By: by, Calendar: sale.Day}}
		s.apply(spec)
		must(s.Order(ctx, s.name, sale.Request{Buyer: "u", ID: "1", Lines: linesOf("phone", 1), Keys: map[string]string{"card": "visa"}}))(t)
		s.advance(24 * time.Hour)
		equal(t, s.amendTo(3), &sale.RefusalError{Reason: sale.ErrBuyerLimit, Name: "daily", Remaining: 2})
		equal(t, s.amendTo(2), nil)
	}
}

func TestWhatIsLeftForAnAmendmentIncludesItsOwnHold(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *shop) {
		s.apply(phones(5, 0, time.Hour))
		must(s.buy("u", "1", 2))(t)
		equal(t, s.amendTo(6).Short, linesOf("phone", 5))
		equal(t, s.amendTo(5), nil)
		s.wantCounts(0, 5, 0)
	})
}
