package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

const (
	// stepsPerCall keeps a script call to a few milliseconds. A change of up to so many steps is atomic.
	stepsPerCall = 250
	// callsAtOnce lets the parts of a large change share transactions.
	callsAtOnce = 8
)

// Refusal is a script's refusal, as in lua/model/rules.lua.
type Refusal string

func (r Refusal) Error() string { return strings.ReplaceAll(string(r), "\t", ": ") }

const errReplan Refusal = "replan"

// send makes one change on shard 0.
func send(ctx context.Context, sale *shard.Sale, name string, change shards.Change) (shard.Answer, error) {
	operation := change.Operation(name)
	run := func() (shard.Answer, error) { return sale.First().ChangeCatalog(ctx, operation) }
	ans, err := run()
	if err == nil {
		ans, err = shards.WithStock(ctx, sale.First(), ans, run)
	}
	switch {
	case err != nil:
		return ans, err
	case ans.SoldOut():
		return ans, tooLow(codec.DecodeSoldOut(ans.Refusal())[0])
	case ans.Status == shard.Refused:
		return ans, Refusal(ans.Refusal())
	}
	return ans, nil
}

// Apply brings a sale into line with a spec. With create, the sale is redis-only and not in Redis yet.
func Apply(ctx context.Context, sale *shard.Sale, spec Spec, create bool) error {
	sale.Participate()
	began := false
	for retries := (shard.Retries{}); ; create = false {
		existing, name := sale, "change"
		if create {
			existing, name = nil, "create"
		}
		plan, err := NewPlan(ctx, existing, spec)
		applied := plan.Before.Catalog.Applied
		for steps := plan.steps; len(steps) > 0 && err == nil; name = "change" {
			change := shards.Change{Steps: steps[:min(len(steps), stepsPerCall)], Applied: applied}
			if steps = steps[len(change.Steps):]; len(steps) == 0 {
				change.Event = codec.EventApplied
			}
			var ans shard.Answer
			if ans, err = send(ctx, sale, name, change); err == nil {
				values := ans.Values()
				applied, began = values.Int(), true
			}
		}
		if errors.Is(err, errReplan) { // Another Apply came in between.
			if err = retries.Wait(ctx, sale.First(), "keeps being applied by others"); err == nil {
				continue
			}
		}
		return finish(ctx, sale, began, err)
	}
}

// finish passes a change on to the other shards or, if it failed after it began, marks its error as partly done.
func finish(ctx context.Context, sale *shard.Sale, began bool, err error) error {
	if err == nil {
		return problem.PartlyDone(shards.Spread(ctx, sale))
	}
	if began {
		return problem.PartlyDone(fmt.Errorf("a part of the change has been made, and repeating it is safe: %w", err))
	}
	return err
}

// inParts runs work for each part of a list, several at once. It reports whether any part succeeded.
func inParts[T any](list []T, work func(number int, part []T) error) (began bool, err error) {
	parts := slices.Collect(slices.Chunk(list, stepsPerCall))
	var next atomic.Int64
	var succeeded atomic.Bool
	err = shard.Together(min(callsAtOnce, len(parts)), func(int) error {
		for i := int(next.Add(1) - 1); i < len(parts); i = int(next.Add(1) - 1) {
			if err := work(i, parts[i]); err != nil {
				next.Store(int64(len(parts)))
				return err
			}
			succeeded.Store(true)
		}
		return nil
	})
	return succeeded.Load(), err
}

// CheckItems returns the refusal that SetItems can foresee, and the items that it would change.
func CheckItems(ctx context.Context, sale *shard.Sale, items []Item) (changed [][]Item, err error) {
	was, err := check(ctx, sale, items, nil)
	if err != nil {
		return nil, err
	}
	return byDepth(slices.DeleteFunc(items, func(item Item) bool { return isAsDeclared(was[item.SKU], item) }))
}

// SetItems lists or changes some items. It may reorder them.
func SetItems(ctx context.Context, sale *shard.Sale, items []Item) error {
	sale.Participate()
	levels, err := CheckItems(ctx, sale, items)
	began := false
	for i := 0; i < len(levels) && err == nil; i++ {
		var some bool
		some, err = inParts(levels[i], func(_ int, part []Item) error {
			steps, skus := make([]shards.Step, len(part)), make([]string, len(part))
			for i, item := range part {
				steps[i], skus[i] = item.step(), item.SKU
			}
			_, err := send(ctx, sale, "change", itemsChange(steps, codec.EventItemsChanged, skus))
			return err
		})
		began = began || some
	}
	return finish(ctx, sale, began, err)
}

func itemsChange(steps []shards.Step, event string, skus []string) shards.Change {
	return shards.Change{Steps: steps, Applied: shards.NotAnApply, Event: event, EventValue: string(codec.Pack{}.Texts(skus...))}
}

// needKnown refuses a large change before any part of it is made.
func needKnown(ctx context.Context, sale *shard.Sale, skus []string) error {
	if len(skus) <= stepsPerCall {
		return nil
	}
	items, err := shards.Items(ctx, sale, shard.Durable, skus)
	if i := slices.IndexFunc(items, func(item codec.Item) bool { return !item.Known }); i >= 0 {
		return fmt.Errorf("%w %q", problem.ErrUnknownItem, items[i].SKU)
	}
	return err
}

// Delist takes some items off sale.
func Delist(ctx context.Context, sale *shard.Sale, skus []string) error {
	sale.Participate()
	if err := needKnown(ctx, sale, skus); err != nil {
		return err
	}
	began, err := inParts(skus, func(_ int, part []string) error {
		steps := make([]shards.Step, len(part))
		for i, sku := range part {
			steps[i] = shards.Step{Kind: "delist", Name: codec.PrefixItem + sku}
		}
		_, err := send(ctx, sale, "change", itemsChange(steps, codec.EventDelisted, part))
		return err
	})
	return finish(ctx, sale, began, err)
}

// SetPaused stops or allows new orders.
func SetPaused(ctx context.Context, sale *shard.Sale, paused bool) error {
	change := shards.Change{Steps: []shards.Step{{Kind: "paused", Value: codec.Flag(paused)}}, Applied: shards.NotAnApply, Event: codec.EventResumed}
	if paused {
		change.Event = codec.EventPaused
	}
	_, err := sale.First().Manage(ctx, shard.Durable, change.Operation("change"))
	return finish(ctx, sale, false, err)
}
