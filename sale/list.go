package sale

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// registryKey is the set of the names of RedisOnly sales.
func (s *Sales) registryKey() string { return s.engine.Key("sales", "redis-only") }

func (s *Sales) register(ctx context.Context, command, name string) error {
	_, err := plainCall(ctx, s.ops.registry, engine.Idempotent, s.registryKey(), command, name)
	return err
}

// List returns the names of all sales, sorted.
func (s *Sales) List(ctx context.Context) ([]string, error) {
	registered, err := s.registered(ctx)
	if err != nil {
		return nil, err
	}
	names, err := s.recorded(ctx)
	if err != nil {
		return nil, err
	}
	// A name is registered before its sale is made, and the sale may have been lost since.
	exists := make([]bool, len(registered))
	err = together(len(registered), func(i int) error {
		found, err := s.describe(ctx, s.shardKey(registered[i], 0, 1))
		exists[i] = found.identity != ""
		if errors.Is(err, engine.ErrWrongType) {
			return nil
		}
		return err
	})
	for i, name := range registered {
		if exists[i] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (s *Sales) registered(ctx context.Context) (names []string, err error) {
	for cursor := "0"; ; {
		reply, err := plainCall(ctx, s.ops.registry, engine.ReadOnly, s.registryKey(), "SSCAN", cursor)
		if err != nil {
			return nil, err
		}
		page, _ := reply.([]any)
		if len(page) != 2 {
			return nil, engine.Unavailable(engine.BadReply(reply))
		}
		members, _ := page[1].([]any)
		for _, member := range members {
			names = append(names, text(member))
		}
		if cursor = text(page[0]); cursor == "0" {
			return names, nil
		}
	}
}

// recorded returns the names of the ledger's sales under this prefix.
func (s *Sales) recorded(ctx context.Context) (names []string, err error) {
	if s.store == nil {
		return nil, nil
	}
	ctx, cancel := s.ledgerContext(ctx)
	defer cancel()
	sales, err := s.store.List(ctx)
	if err != nil {
		return nil, ledgerError(err)
	}
	for _, sale := range sales {
		if sale.Prefix == s.engine.Config().Prefix {
			names = append(names, sale.Name)
		}
	}
	return names, nil
}

// Health is how a sale stands with its ledger. All of it is zero for a RedisOnly sale.
type Health struct {
	// Backlog is how many events are not yet known to be in the ledger.
	Backlog int64
	// Lag is the age of the oldest of them.
	Lag time.Duration
	// Rebuilds counts the times that a shard has been rebuilt.
	Rebuilds int64
	// Rebuilding means that a shard is being rebuilt, or needs to be.
	Rebuilding bool
	// Err is ErrHalted, or why this process cannot copy, such as a hook that fails.
	Err error
}

// checkLedger returns errStale or ErrHalted if the next call would, and the ledger says so promptly.
// It clears a backlog that the ledger already has.
func (sh *shard) checkLedger(ctx context.Context, found *description) error {
	ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	switch cursor, err := sh.cursor(ctx); {
	case err != nil && !errors.Is(err, journal.ErrNoSale):
	case cursor.Deleted:
		return errStale
	case found.identity == sh.identity && ledgerBehind(cursor, found.epoch, found.tail):
		return ErrHalted
	case found.copiedBy(cursor):
		found.backlog, found.lag = 0, 0
	}
	return nil
}

// Health changes nothing, and answers while the ledger is down.
func (s *Sales) Health(ctx context.Context, sale string) (health Health, err error) {
	err = s.with(ctx, sale, func(v *view) error {
		for _, sh := range v.shards {
			found, err := s.describe(ctx, sh.key)
			switch {
			case err != nil:
				return err
			case sh.copier == nil && found.identity != sh.identity:
				return errStale
			case sh.copier == nil:
				return nil
			}
			health.Rebuilds += max(found.epoch-1, 0)
			health.Rebuilding = health.Rebuilding || found.identity != sh.identity || found.status == statusLoading
			if trouble := sh.copier.trouble.Load(); found.status == statusHalted {
				err = ErrHalted
			} else if trouble != nil {
				err = trouble.err
			} else {
				err = sh.checkLedger(ctx, &found)
			}
			if errors.Is(err, errStale) {
				health = Health{}
				return errStale
			}
			health.Backlog += found.backlog
			health.Lag = max(health.Lag, found.lag)
			health.Err = cmp.Or(health.Err, err)
		}
		return nil
	})
	return health, err
}
