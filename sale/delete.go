package sale

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// DeleteOptions adjusts Delete.
type DeleteOptions struct {
	// Force deletes the sale even if that loses what only Redis has, and from
	// Redis even if it belongs to a ledger that this process lacks.
	Force bool
}

// Delete removes a sale from Redis and frees its name. The ledger keeps its rows.
// It returns ErrUncopied if the ledger cannot be brought up to date first.
func (s *Sales) Delete(ctx context.Context, sale string, options DeleteOptions) error {
	err := s.with(ctx, sale, func(v *view) error {
		defer s.views.CompareAndDelete(sale, v)
		if v.durability == RedisOnly {
			if _, err := v.home().read(ctx, atOnce); err != nil {
				return err
			}
			return cmp.Or(v.removeShards(ctx), s.register(ctx, "SREM", sale))
		}
		marking := false
		mark := func(ctx context.Context, _ []int64) error {
			marking = true
			ctx, cancel := s.ledgerContext(ctx)
			defer cancel()
			if err := s.store.Delete(ctx, v.ID); err != nil && !errors.Is(err, journal.ErrNoSale) {
				return engine.Unknown(ledgerError(err))
			}
			return nil
		}
		var err error
		if options.Force {
			err = mark(ctx, nil)
		} else if err = v.frozen(ctx, mark); !marking && errors.Is(err, engine.ErrUnavailable) {
			return fmt.Errorf("%w: %s", ErrUncopied, err.Error())
		}
		if err != nil {
			return err
		}
		return v.removeShards(ctx)
	})
	if options.Force && errors.Is(err, ErrWrongLedger) {
		return s.removeForeign(ctx, sale, err)
	}
	return err
}

// removeForeign removes from Redis a sale that has no view, or returns cause if there is none.
func (s *Sales) removeForeign(ctx context.Context, name string, cause error) error {
	home, err := s.describe(ctx, s.shardKey(name, 0, 1))
	if err != nil || home.identity == "" {
		return cmp.Or(err, cause)
	}
	shards := int(number(parts(home.identity)[2]))
	for i := shards - 1; i >= 0; i-- {
		key := s.shardKey(name, i, shards)
		found, err := s.describe(ctx, key)
		if err == nil {
			err = s.remove(ctx, key, found.identity)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
