package sale

import (
	"context"
	"sync"

	"github.com/stockade-go/stockade/sale/internal/catalog"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

// Get returns a sale's rules and counts. In a Committed sale they are at most a second older than the ledger.
//
// Its Items are the spec's, in the spec's order, and then the other listed ones by SKU, unless
// the sale has more than MaxListed. Summary, Item and Items suit a large sale better.
func (s *Sales) Get(ctx context.Context, name string) (sale Sale, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.get", name)
	defer op.End(&err)
	err = s.with(ctx, name, func(v *shard.Sale) error {
		sale, err = get(ctx, v)
		return err
	})
	return sale, err
}

// Summary is Get without the Items and the Limits. It costs the same whatever the size of the sale.
func (s *Sales) Summary(ctx context.Context, name string) (sale Sale, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.summary", name)
	defer op.End(&err)
	err = s.with(ctx, name, func(v *shard.Sale) error {
		sale, _, err = summary(ctx, v, false)
		return err
	})
	return sale, err
}

// Spec returns a spec that describes the sale as it is now, so that applying it changes nothing.
// It has the items of the last spec that are still listed, and none that only SetItems has listed.
func (s *Sales) Spec(ctx context.Context, name string) (spec Spec, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.spec", name)
	defer op.End(&err)
	err = s.with(ctx, name, func(v *shard.Sale) error {
		sale, _, err := withDeclaredItems(ctx, v)
		spec = sale.spec()
		return err
	})
	return spec, err
}

func summary(ctx context.Context, v *shard.Sale, withSpec bool) (Sale, catalog.State, error) {
	state, err := catalog.Read(ctx, v, shard.ForDisplay, withSpec)
	if err != nil {
		return Sale{}, state, err
	}
	sale := publicSale(v.Sale, state)
	totals := Totals{Items: state.Catalog.Listed, Stock: state.Catalog.Stock}
	var mu sync.Mutex
	err = v.EachShard(func(s *shard.Shard) error {
		ans, err := s.ReadSwept(ctx, shard.ForDisplay, codec.FieldHead)
		if err != nil {
			return err
		}
		values := ans.Values()
		head, err := codec.DecodeHead(values.Text())
		mu.Lock()
		defer mu.Unlock()
		totals.Held, totals.Sold, totals.Holds = totals.Held+head.Held, totals.Sold+head.Sold, totals.Holds+head.Holds
		return problem.Damaged(err)
	})
	totals.Available = max(totals.Stock-totals.Held-totals.Sold, 0)
	sale.Totals = totals
	return sale, state, err
}

func withDeclaredItems(ctx context.Context, v *shard.Sale) (Sale, catalog.State, error) {
	sale, state, err := summary(ctx, v, true)
	if err != nil {
		return sale, state, err
	}
	items, err := shards.Items(ctx, v, shard.ForDisplay, state.Spec.SKUs)
	for _, item := range items {
		if item.Listed {
			sale.Items = append(sale.Items, publicItem(item))
		}
	}
	return sale, state, err
}

func get(ctx context.Context, v *shard.Sale) (Sale, error) {
	sale, state, err := withDeclaredItems(ctx, v)
	if listed := state.Catalog.Listed; err != nil || listed <= int64(len(sale.Items)) || listed > MaxListed {
		return sale, err
	}
	declared := make(map[string]bool, len(sale.Items))
	for _, item := range sale.Items {
		declared[item.SKU] = true
	}
	if err := v.First().CheckSKUs(ctx, state.Catalog.Listed); err != nil {
		return sale, err
	}
	err = catalog.EachPage(ctx, v, func(items []codec.Item) error {
		for _, item := range items {
			if item.Listed && !declared[item.SKU] {
				sale.Items = append(sale.Items, publicItem(item))
			}
		}
		return nil
	})
	return sale, err
}
