package shards

import (
	"context"

	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// Step is one step of a change to the catalog: see lua/operations/catalog.lua.
type Step struct {
	Kind, Name, Value string
}

// NotAnApply is the Applied of a change that rests on no plan.
const NotAnApply = -1

// Change is steps that shard 0 makes in one script call.
type Change struct {
	Steps []Step
	// Applied is the number of the last Apply, as the plan found it.
	Applied int64
	// Event is emitted, with its value, if anything changes.
	Event, EventValue string
}

// Operation returns the change as an operation of lua/entry/manage.lua.
func (c Change) Operation(name string) codec.Pack {
	steps := codec.Pack{}.Array(3 * len(c.Steps))
	for _, step := range c.Steps {
		steps = steps.Text(step.Kind).Text(step.Name).Text(step.Value)
	}
	return codec.Pack{}.Array(5).Text(name).Text(string(steps)).Int(c.Applied).Text(c.Event).Text(c.EventValue)
}

// Spread has the other shards make the changes to the catalog that shard 0 has committed. Any process can finish it.
func Spread(ctx context.Context, sale *shard.Sale) error {
	const shardsAtOnce = 16
	if len(sale.Shards) == 1 {
		return nil
	}
	record, err := readField(ctx, sale.First(), codec.FieldCatalog)
	if err != nil {
		return err
	}
	catalog, err := codec.DecodeCatalog(record)
	if err != nil {
		return problem.Damaged(err)
	}
	if last, err := readField(ctx, sale.First(), codec.ChangeField(catalog.Version)); err != nil || last == "" {
		return err
	}

	turns := make(chan struct{}, shardsAtOnce)
	err = shard.Together(len(sale.Shards)-1, func(i int) error {
		turns <- struct{}{}
		defer func() { <-turns }()
		return follow(ctx, sale.Shards[i+1], catalog.Version)
	})
	if err == nil {
		_, err = sale.First().Manage(ctx, shard.NoWait, codec.Pack{}.Array(2).Text("forget").Int(catalog.Version))
	}
	return err
}

func readField(ctx context.Context, s *shard.Shard, field string) (string, error) {
	ans, err := s.Read(ctx, shard.UntilCommitted, field)
	values := ans.Values()
	return values.Text(), err
}

// follow takes a shard up to a version. Each call tells it the next change, if that is known, and learns which is next.
func follow(ctx context.Context, s *shard.Shard, version int64) error {
	steps, next := "", int64(0)
	for retries := (shard.Retries{}); ; {
		ans, err := s.Manage(ctx, shard.UntilCommitted, codec.Pack{}.Array(3).Text("follow").Text(steps).Int(next))
		if err != nil {
			return err
		}
		values := ans.Values()
		if next = values.Int() + 1; next > version {
			return nil
		}
		if steps, err = readField(ctx, s.Sale.First(), codec.ChangeField(next)); err == nil && steps == "" {
			// Another process has finished first.
			next, err = 0, retries.Wait(ctx, s, "has a shard that lacks a change to its rules")
		}
		if err != nil {
			return err
		}
	}
}
