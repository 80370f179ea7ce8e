package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/redisurl"
)

// onPrimary is what a command found or did on one primary.
type onPrimary[T any] struct {
	address string
	result  T
	err     error
}

// visitPrimaries calls visit for every primary, even if it fails for some, and
// returns the results by address.
func visitPrimaries[T any](ctx context.Context, client *stockade.Client, visit func(context.Context, *redis.Client) (T, error)) ([]onPrimary[T], error) {
	visited, err := engine.Await(ctx, func() ([]onPrimary[T], error) {
		var mu sync.Mutex
		var visited []onPrimary[T]
		err := (*engine.Engine)(client).EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error {
			result, err := visit(ctx, primary)
			mu.Lock()
			defer mu.Unlock()
			visited = append(visited, onPrimary[T]{redisurl.Address(primary), result, err})
			return nil
		})
		return visited, err
	})
	if err != nil {
		return nil, engine.Unavailable(err)
	}
	slices.SortFunc(visited, func(a, b onPrimary[T]) int { return cmp.Compare(a.address, b.address) })
	return visited, nil
}

// primaryStatus is a line of output about a primary.
type primaryStatus struct {
	Primary string `json:"primary"`
	Status  string `json:"status"`
	Detail  string `json:"detail,omitempty"`
}

// statusesOf gives a primary that failed the status "failed", and returns the first failure.
func statusesOf(visited []onPrimary[string]) (statuses []primaryStatus, failure error) {
	for _, v := range visited {
		status := primaryStatus{Primary: v.address, Status: v.result}
		if v.err != nil {
			status.Status, status.Detail = cmp.Or(v.result, "failed"), v.err.Error()
			failure = cmp.Or(failure, v.err)
		}
		statuses = append(statuses, status)
	}
	return statuses, failure
}

func printStatuses(w io.Writer, statuses []primaryStatus) {
	for _, s := range statuses {
		fmt.Fprintf(w, "%s\t%s\n", s.Primary, strings.TrimSuffix(s.Status+": "+terminalText(s.Detail), ": "))
	}
}

// reportStatuses prints what happened on each primary, and fails if any did.
func (a *app) reportStatuses(visited []onPrimary[string]) error {
	statuses, failure := statusesOf(visited)
	if err := a.print(map[string][]primaryStatus{"primaries": statuses}, func(w io.Writer) { printStatuses(w, statuses) }); err != nil {
		return err
	}
	return exitAfter(failure)
}
