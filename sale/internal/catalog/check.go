package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/uses"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

func usedBy(definition codec.Definition) (skus []string) {
	tally, _ := codec.DecodeTally(definition.Uses) // Only Go encodes it.
	for _, use := range tally {
		skus = append(skus, use.Name)
	}
	return skus
}

// check returns what a sale, unless nil, has of some items, of those that they use, and of others. The script
// has the last word on each part of a large change; this finds a refusal before any part is made.
func check(ctx context.Context, sale *shard.Sale, items []Item, others []string) (map[string]codec.Item, error) {
	declared := make(map[string]bool, len(items))
	for _, item := range items {
		declared[item.SKU], others = true, append(append(others, item.SKU), usedBy(item.Definition)...)
	}
	was, err := readWithUsed(ctx, sale, others)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		if old := was[item.SKU]; item.Stock < old.Declared && old.Available < old.Declared-item.Stock {
			return nil, tooLow(codec.Shortage{SKU: item.SKU, Left: max(old.Available, 0)})
		}
		for _, used := range usedBy(item.Definition) {
			if !declared[used] && !was[used].Known {
				return nil, engine.Invalidf("the item %q uses %q, which the sale does not have", item.SKU, used)
			}
		}
	}
	return was, checkUses(items, was)
}

// readWithUsed returns those of some items that a sale has, and what they use at any depth.
func readWithUsed(ctx context.Context, sale *shard.Sale, skus []string) (map[string]codec.Item, error) {
	known := map[string]codec.Item{}
	for depth := 0; sale != nil && len(skus) > 0 && depth <= uses.MaxDepth; depth++ {
		found, err := shards.Items(ctx, sale, shard.Durable, skus)
		if err != nil {
			return nil, err
		}
		skus = nil
		for _, item := range found {
			if item.Known {
				known[item.SKU], skus = item, append(skus, usedBy(item.Definition)...)
			}
		}
		slices.Sort(skus)
		skus = slices.DeleteFunc(slices.Compact(skus), func(sku string) bool { return known[sku].Known })
	}
	return known, nil
}

// checkUses checks the items as they would be, among those that the sale has.
func checkUses(items []Item, was map[string]codec.Item) error {
	graph := uses.Graph{}
	for sku, item := range was {
		if item.Uses != "" {
			graph[sku] = usedBy(item.Definition)
		}
	}
	for _, item := range items {
		graph[item.SKU] = usedBy(item.Definition)
	}
	for _, item := range items {
		if err := graph.Check(item.SKU); err != nil {
			return err
		}
	}
	return nil
}

func tooLow(short codec.Shortage) error {
	return fmt.Errorf("%w: the stock of %q with its restocks and counts would be less than is held and sold; it can go down by %d at most",
		problem.ErrCannotApply, short.SKU, short.Left)
}

// byDepth sorts items into levels, so that each comes after those that it uses.
func byDepth(items []Item) (levels [][]Item, err error) {
	waiting := make(map[string]bool, len(items))
	for _, item := range items {
		waiting[item.SKU] = true
	}
	for len(items) > 0 {
		var ready, later []Item
		for _, item := range items {
			blocked := false
			for _, used := range usedBy(item.Definition) {
				blocked = blocked || waiting[used]
			}
			if blocked {
				later = append(later, item)
			} else {
				ready = append(ready, item)
			}
		}
		if len(ready) == 0 {
			return nil, engine.Invalidf("the item %q uses itself, or an item that does", later[0].SKU)
		}
		for _, item := range ready {
			delete(waiting, item.SKU)
		}
		levels, items = append(levels, ready), later
	}
	return levels, nil
}
