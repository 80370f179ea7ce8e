package sale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// DeleteOptions adjusts Delete.
type DeleteOptions struct {
	// Force deletes the sale even if that loses what only Redis has, and from
	// Redis even if it belongs to a ledger that this process lacks.
	Force bool
}

// Delete removes a sale from Redis and frees its name. The ledger keeps its rows,
// and a feed's cursor can still be read to the end. It returns ErrUncopied if the
// ledger, or its hook, cannot be brought up to date first.
func (s *Sales) Delete(ctx context.Context, sale string, options DeleteOptions) error {
	err := s.with(ctx, sale, func(v *view) error {
		defer s.views.CompareAndDelete(sale, v)
		if v.durability != RedisOnly {
			if err := v.markDeleted(ctx, options.Force); err != nil {
				return err
			}
			return partlyDone(v.removeShards(ctx))
		}
		if _, err := v.home().read(ctx, atOnce); err != nil {
			return err
		}
		if err := v.removeShards(ctx); err != nil {
			return err
		}
		return partlyDone(s.register(ctx, "SREM", sale))
	})
	if options.Force && errors.Is(err, ErrWrongLedger) {
		return s.removeForeign(ctx, sale, err)
	}
	return err
}

func (v *view) markDeleted(ctx context.Context, force bool) error {
	s := v.home().sales
	mark := func(ctx context.Context) error {
		ctx, cancel := s.ledgerContext(ctx)
		defer cancel()
		if err := s.store.Delete(ctx, v.ID); err != nil && !errors.Is(err, journal.ErrNoSale) {
			return engine.Unknown(ledgerError(err))
		}
		return nil
	}
	if force {
		return mark(ctx)
	}
	err := v.frozen(ctx, func(ctx context.Context) error {
		if err := v.needHookServed(ctx); err != nil {
			return err
		}
		return mark(ctx)
	})
	if errors.Is(err, ErrHalted) || errors.Is(err, engine.ErrUnavailable) && v.hasBacklog(ctx) {
		return fmt.Errorf("%w: %s", ErrUncopied, err.Error())
	}
	return err
}

// hasBacklog is false if Redis does not say.
func (v *view) hasBacklog(ctx context.Context) bool {
	return slices.ContainsFunc(v.shards, func(sh *shard) bool {
		found, err := sh.sales.describe(ctx, sh.key)
		return err == nil && found.backlog > 0
	})
}

// frozen runs work while the sale takes no calls and all of it is in the ledger.
// If this process dies, the sale thaws when the leases run out.
func (v *view) frozen(ctx context.Context, work func(context.Context) error) error {
	for patience := (patience{}); ; {
		if err := freeze(ctx, v.shards, work); !errors.Is(err, errOvertaken) {
			return err
		}
		if err := patience.wait(ctx, v.home(), "keeps being rebuilt"); err != nil {
			return err
		}
	}
}

func freeze(ctx context.Context, shards []*shard, work func(context.Context) error) error {
	if len(shards) == 0 {
		return work(ctx)
	}
	sh := shards[0]
	if err := sh.copier.drainFully(ctx); err != nil {
		return err
	}
	epoch := sh.copier.seen.Load().Epoch
	if err := sh.renew(ctx, epoch, leaseTime); err != nil {
		return err
	}
	return sh.underLease(ctx, epoch, func(ctx context.Context) error {
		if err := sh.setStatus(ctx, epoch, statusOpen, statusFrozen); err != nil {
			return err
		}
		// If Redis loses the shard now, this lease must not keep it from being rebuilt.
		if err := sh.copier.submit(&receipt{drain: true, frozen: true}).wait(ctx); err != nil {
			return err
		}
		return freeze(ctx, shards[1:], work)
	})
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
