// Package primaries runs a command's work on every primary, and keeps each one's result.
package primaries

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/redisurl"
)

// Result is what was found or done on one primary.
type Result[T any] struct {
	Address string
	Value   T
	Err     error
}

// Visit calls visit for every primary, even if it fails for some, and returns the results by address.
func Visit[T any](ctx context.Context, client *stockade.Client, visit func(context.Context, *redis.Client) (T, error)) ([]Result[T], error) {
	results, err := engine.Await(ctx, func() ([]Result[T], error) {
		var mu sync.Mutex
		var results []Result[T]
		err := (*engine.Engine)(client).EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error {
			value, err := visit(ctx, primary)
			mu.Lock()
			defer mu.Unlock()
			results = append(results, Result[T]{Address: redisurl.Address(primary), Value: value, Err: err})
			return nil
		})
		return results, err
	})
	if err != nil {
		return nil, engine.Unavailable(err)
	}
	slices.SortFunc(results, func(a, b Result[T]) int { return cmp.Compare(a.Address, b.Address) })
	return results, nil
}

// VisitAll is Visit for work that must succeed on every primary.
func VisitAll[T any](ctx context.Context, client *stockade.Client, visit func(context.Context, *redis.Client) (T, error)) ([]Result[T], error) {
	results, err := Visit(ctx, client, visit)
	for _, result := range results {
		if result.Err != nil {
			return nil, engine.Unavailable(fmt.Errorf("%s: %w", result.Address, result.Err))
		}
	}
	return results, err
}
