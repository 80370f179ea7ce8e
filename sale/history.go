package sale

import (
	"context"
	"slices"

	"github.com/stockade-go/stockade/internal/journal"
)

// History returns an order's events, oldest first. It needs a ledger.
func (s *Sales) History(ctx context.Context, sale, buyer, id string) (events []Event, err error) {
	if err := checkOrderKey(buyer, id); err != nil {
		return nil, err
	}
	key := journal.OrderKey{Buyer: buyer, ID: id}
	err = s.with(ctx, sale, func(v *view) error {
		if err := v.needLedger("keep a history"); err != nil {
			return err
		}
		sh := v.shardOf(buyer)
		if err := sh.catchUp(ctx); err != nil {
			return err
		}
		ctx, cancel := s.ledgerContext(ctx)
		defer cancel()
		entries, err := s.store.History(ctx, sh.inLedger(), key)
		if err != nil {
			return ledgerError(err)
		}
		if len(entries) == 0 {
			return ErrUnknownOrder
		}
		events, err = sh.events(entries...)
		return err
	})
	return slices.DeleteFunc(events, func(event Event) bool { return event.Order == nil || event.Order.key() != key }), err
}
