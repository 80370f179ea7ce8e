package sale

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/engine"
)

const (
	upkeepInterval = time.Second
	// upkeepPace bounds what one process costs Redis and SQL where there are many sales.
	upkeepPace = 10 * time.Millisecond
	// upkeepTurn is the most that one sale may keep the others waiting.
	upkeepTurn = 2 * time.Second
)

// keepUp does for every sale what its callers would, in case it has none.
// Failures are left to the next pass: the engine and the copiers log their causes.
func (s *Sales) keepUp() {
	for engine.Sleep(s.life, upkeepInterval) == nil {
		registered, _ := s.registered(s.life)
		recorded, _ := s.recorded(s.life)
		names := append(registered, recorded...) //nolint:gocritic // registered is not used again.
		for _, v := range s.knownViews() {
			names = append(names, v.Name)
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if engine.Sleep(s.life, upkeepPace) != nil {
				return
			}
			s.tend(name)
		}
	}
}

func (s *Sales) tend(name string) {
	ctx, cancel := context.WithTimeout(s.life, upkeepTurn)
	defer cancel()
	_ = s.with(ctx, name, func(v *view) error {
		versions := make([]int64, len(v.shards))
		err := v.eachShard(func(sh *shard) error {
			if sh.copier != nil {
				sh.copier.nudge()
			}
			ans, err := sh.read(ctx, atOnce, fieldRules)
			if err != nil {
				return err
			}
			if versions[sh.index] = parseRules(ans.text()).version; ans.overdue {
				return sh.sweep(ctx, math.MaxInt)
			}
			return nil
		})
		if err == nil && slices.Min(versions) < versions[0] {
			return v.spreadRules(ctx) // an apply or a pause died halfway
		}
		if errors.Is(err, errStale) {
			return errStale
		}
		return nil
	})
}
