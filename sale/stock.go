package sale

import (
	"cmp"
	"context"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/catalog"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

// Restock changes an item's stock.
type Restock struct {
	// ID is unique for the sale, and makes the restock safe to repeat.
	ID  string `json:"id"`
	SKU string `json:"sku"`
	// Quantity is negative to take available units off sale.
	Quantity int64 `json:"quantity"`
}

// Restocked is the answer to a Restock.
type Restocked struct {
	// Stock is the item's stock now.
	Stock    int64 `json:"stock"`
	Replayed bool  `json:"replayed"`
}

// Restock adds to an item's stock. Taking off more than is available is ErrSoldOut.
func (s *Sales) Restock(ctx context.Context, sale string, restock Restock) (result Restocked, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.restock", sale)
	defer op.End(&err)
	err = cmp.Or(checkName("the id", restock.ID), checkName("sku", restock.SKU), checkDelta("the quantity", restock.Quantity, maxStock))
	if err != nil {
		return result, err
	}
	operation := codec.Pack{}.Array(4).Text("restock").Text(restock.ID).Text(restock.SKU).Int(restock.Quantity)
	err = s.with(ctx, sale, func(v *shard.Sale) error {
		run := func() (shard.Answer, error) { return v.First().Manage(ctx, shard.Durable, operation) }
		ans, err := run()
		if err == nil {
			ans, err = shards.WithStock(ctx, v.First(), ans, run)
		}
		if err == nil {
			result.Stock, result.Replayed, err = s.numberIn(ans)
		}
		return err
	})
	return result, err
}

// Count says how many units of an item are on hand, as a warehouse reports it: those available and those held.
type Count struct {
	// ID is unique among the sale's counts, and makes the count safe to repeat.
	ID     string `json:"id"`
	SKU    string `json:"sku"`
	OnHand int64  `json:"on_hand"`
}

// Counted is the answer to a Count.
type Counted struct {
	// Item is the item as it is now.
	Item
	Replayed bool `json:"replayed"`
}

// Count sets what is on hand of an item. Applying the same spec again does not undo it. If
// more is held than is on hand, the item is Short: it takes no orders until units come back.
func (s *Sales) Count(ctx context.Context, sale string, count Count) (result Counted, err error) {
	if result.Replayed, err = s.CountAll(ctx, sale, count.ID, []Line{{SKU: count.SKU, Quantity: count.OnHand}}); err != nil {
		return Counted{}, err
	}
	result.Item, err = s.Item(ctx, sale, count.SKU)
	return result, problem.PartlyDone(err)
}

// CountAll is Count for up to MaxListed items under one id, with each one's units on hand as
// its Quantity. It reports whether that was a replay. Like SetItems, it works in parts.
func (s *Sales) CountAll(ctx context.Context, sale, id string, onHand []Line) (replayed bool, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.count", sale)
	defer op.End(&err)
	if err := cmp.Or(checkName("the id", id), checkRange("the number of counts", int64(len(onHand)), 1, MaxListed)); err != nil {
		return false, err
	}
	counts, seen := make([]catalog.Count, len(onHand)), make(map[string]bool, len(onHand))
	for i, line := range onHand {
		if err := cmp.Or(checkName("sku", line.SKU), checkRange("on_hand", line.Quantity, 0, maxStock)); err != nil {
			return false, err
		} else if seen[line.SKU] {
			return false, engine.Invalidf("sku %q stands twice", line.SKU)
		}
		counts[i], seen[line.SKU] = catalog.Count{SKU: line.SKU, OnHand: line.Quantity}, true
	}
	err = s.with(ctx, sale, func(v *shard.Sale) (err error) {
		replayed, err = catalog.SetCounts(ctx, v, id, counts)
		return publicError(err)
	})
	return replayed, err
}
