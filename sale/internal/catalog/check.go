package catalog

import (
	"context"
	"fmt"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

func usedBy(item Item) (skus []string) {
	uses, _ := codec.DecodeTally(item.Uses) // Go has just encoded it.
	for _, use := range uses {
		skus = append(skus, use.Name)
	}
	return skus
}

// check returns what a sale, unless nil, has of some items, of those that they use, and of others. The script
// has the last word on each part of a large change; this finds a refusal before any part is made.
func check(ctx context.Context, sale *shard.Sale, items []Item, others []string) (map[string]codec.Item, error) {
	declared := make(map[string]bool, len(items))
	for _, item := range items {
		declared[item.SKU], others = true, append(append(others, item.SKU), usedBy(item)...)
	}
	was := map[string]codec.Item{}
	if sale != nil {
		found, err := shards.Items(ctx, sale, shard.Durable, others)
		if err != nil {
			return nil, err
		}
		for _, item := range found {
			if item.Known {
				was[item.SKU] = item
			}
		}
	}
	for _, item := range items {
		if old := was[item.SKU]; item.Stock < old.Declared && old.Available < old.Declared-item.Stock {
			return nil, tooLow(codec.Shortage{SKU: item.SKU, Left: max(old.Available, 0)})
		}
		for _, used := range usedBy(item) {
			if !declared[used] && !was[used].Known {
				return nil, engine.Invalidf("the item %q uses %q, which the sale does not have", item.SKU, used)
			}
		}
	}
	return was, nil
}

func tooLow(short codec.Shortage) error {
	return fmt.Errorf("%w: the stock of %q would be less than is held and sold; it can go down by %d at most",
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
			for _, used := range usedBy(item) {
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
