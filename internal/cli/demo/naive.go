package demo

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

const (
	// Only the race for the last units can go wrong, so a large sale skips to those.
	maxNaiveStock    = 10_000
	naiveConnections = 16
)

// Naive is what reading the stock and then decrementing it sold.
type Naive struct {
	Stock    int64 `json:"stock"`
	Sold     int64 `json:"sold"`
	Oversold int64 `json:"oversold"`
}

// RunNaive races the crowd with GET and then DECR.
func (s *Stage) RunNaive(ctx context.Context, crowd Crowd) (Naive, error) {
	if skipped := crowd.Sellable() - maxNaiveStock; skipped > 0 {
		crowd.Stock -= skipped
		crowd.Buyers -= skipped
	}
	key := s.Config.Prefix + "naive"
	s.removeOnClose(func(ctx context.Context) error { return s.Redis.Unlink(ctx, key).Err() })
	if err := s.Redis.Set(ctx, key, crowd.Stock, time.Hour).Err(); err != nil {
		return Naive{}, engine.Unavailable(err)
	}

	// Buyers queue here, as go-redis's own queue for a connection times out.
	connections := make(chan struct{}, naiveConnections)
	inTurn := func(ctx context.Context, command func() (int64, error)) (int64, error) {
		connections <- struct{}{}
		defer func() { <-connections }()
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return command()
	}
	var sold atomic.Int64
	err := crowd.race(ctx, func(ctx context.Context, _ int64) error {
		left, err := inTurn(ctx, func() (int64, error) { return s.Redis.Get(ctx, key).Int64() })
		if err != nil {
			return err
		}
		if left <= 0 {
			return errLeave // later buyers would read the same
		}
		sold.Add(1)
		_, err = inTurn(ctx, func() (int64, error) { return s.Redis.Decr(ctx, key).Result() })
		return err
	})
	if err != nil {
		return Naive{}, engine.Unavailable(err)
	}
	return Naive{Stock: crowd.Stock, Sold: sold.Load(), Oversold: max(sold.Load()-crowd.Stock, 0)}, nil
}
