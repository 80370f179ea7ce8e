package demo

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// The limits of a Crowd.
const (
	maxStock  = 1_000_000_000_000
	maxBuyers = 10_000_000
	maxAtOnce = 100_000
)

// Crowd is a race of buyers who each want one unit.
type Crowd struct {
	Stock  int64 `json:"stock"`
	Buyers int64 `json:"buyers"`
	AtOnce int64 `json:"at_once"`
}

// Validate returns an error that matches stockade.ErrInvalid for a crowd past the limits.
func (c Crowd) Validate() error {
	switch {
	case c.Stock < 0 || c.Stock > maxStock:
		return engine.Invalidf("the stock is %d; it must be from 0 to %d", c.Stock, int64(maxStock))
	case c.Buyers < 0 || c.Buyers > maxBuyers:
		return engine.Invalidf("the number of buyers is %d; it must be from 0 to %d", c.Buyers, maxBuyers)
	case c.AtOnce < 1 || c.AtOnce > maxAtOnce:
		return engine.Invalidf("the number of buyers at a time is %d; it must be from 1 to %d", c.AtOnce, maxAtOnce)
	}
	return nil
}

// Sellable is how many units the crowd should get.
func (c Crowd) Sellable() int64 { return min(c.Stock, c.Buyers) }

// errLeave sends a buyer's successors home.
var errLeave = errors.New("nobody need follow")

// race calls buy for each buyer, by number from 0, until the first error.
func (c Crowd) race(ctx context.Context, buy func(ctx context.Context, buyer int64) error) error {
	group, racing := errgroup.WithContext(ctx)
	var next atomic.Int64
	start := make(chan struct{})
	for range min(c.AtOnce, c.Buyers) {
		group.Go(func() error {
			<-start
			for racing.Err() == nil {
				buyer := next.Add(1) - 1
				if buyer >= c.Buyers {
					break
				}
				if err := buy(racing, buyer); errors.Is(err, errLeave) {
					break
				} else if err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	close(start)
	return group.Wait()
}
