// Package audit checks that a sale's stock adds up, and that Redis agrees with the ledger. It works during a sale, in small steps.
package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/catalog"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

const maxListedMismatches = 100

// Findings is what an audit found. Package sale documents the fields.
type Findings struct {
	Recounted     bool
	MismatchCount int64
	Mismatches    []string
}

// auditor gathers findings from all shards.
type auditor struct {
	mu sync.Mutex
	Findings
	count func(orders int)
}

func (a *auditor) mismatch(format string, args ...any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.MismatchCount++; a.MismatchCount <= maxListedMismatches {
		a.Mismatches = append(a.Mismatches, fmt.Sprintf(format, args...))
	}
}

// Run audits a sale whose ledger, if it has one, has caught up. It tells count of the orders that it has seen.
func Run(ctx context.Context, sale *shard.Sale, count func(orders int)) (Findings, error) {
	a := &auditor{Findings: Findings{Mismatches: []string{}, Recounted: true}, count: count}
	err := catalog.EachPage(ctx, sale, func(items []codec.Item) error {
		for _, item := range items {
			stock, onHand := item.Declared+item.Adjusted, item.Available+item.Held
			if stock != onHand+item.Sold || min(item.Held, item.Sold) < 0 {
				a.mismatch("item %q: stock is %d, but %d are available, %d held and %d sold", item.SKU, stock, item.Available, item.Held, item.Sold)
			}
		}
		return nil
	})
	switch {
	case err != nil:
	case sale.HasLedger():
		err = sale.EachShard(func(s *shard.Shard) error { return a.compareWithLedger(ctx, s) })
	default:
		err = a.recountRedis(ctx, sale.First())
	}
	return a.Findings, err
}

func (a *auditor) miscounted(where string, count journal.Recount) {
	a.mismatch("item %q: %s counts %d held and %d sold, but its orders add up to %d and %d",
		count.SKU, where, count.Held, count.Sold, count.HeldByOrders, count.SoldByOrders)
}

func eachStoredPage(ctx context.Context, s *shard.Shard, visit func([]journal.Order) error) error {
	return s.EachScanned(ctx, codec.OrderPattern, func(pairs []string) error {
		orders, err := shard.DecodeOrders(pairs)
		if err != nil {
			return err
		}
		return visit(orders)
	})
}

// recountRedis adds up the orders of a sale that has no snapshot to read, which works only while it is quiet.
func (a *auditor) recountRedis(ctx context.Context, s *shard.Shard) error {
	before, err := s.Read(ctx, shard.NoWait)
	if err != nil {
		return err
	}
	counts := map[string]*journal.Recount{}
	of := func(sku string) *journal.Recount {
		if counts[sku] == nil {
			counts[sku] = &journal.Recount{Counts: journal.Counts{SKU: sku}}
		}
		return counts[sku]
	}
	err = eachStoredPage(ctx, s, func(orders []journal.Order) error {
		for i := range orders {
			addUnits(&orders[i], of)
		}
		a.count(len(orders))
		return nil
	})
	if err == nil {
		err = s.EachScanned(ctx, codec.ItemPattern, func(pairs []string) error {
			for pair := range slices.Chunk(pairs, 2) {
				item, err := codec.DecodeItem(pair[0][len(codec.PrefixItem):], pair[1])
				if err != nil {
					return problem.Damaged(err)
				} else if item.Held != 0 || item.Sold != 0 {
					of(item.SKU).Counts = item.Counts
				}
			}
			return nil
		})
	}
	if err != nil {
		return err
	}
	if after, err := s.Read(ctx, shard.NoWait); err != nil || after.Seq != before.Seq {
		a.Recounted = false
		return err
	}
	for _, sku := range slices.Sorted(maps.Keys(counts)) {
		if count := counts[sku]; count.Held != count.HeldByOrders || count.Sold != count.SoldByOrders {
			a.miscounted("Redis", *count)
		}
	}
	return nil
}

// addUnits adds what an order keeps to the counts.
func addUnits(order *journal.Order, of func(sku string) *journal.Recount) {
	add := func(sku string, units int64) {
		switch order.State {
		case codec.Held:
			of(sku).HeldByOrders += units
		case codec.Sold, codec.Refunded:
			of(sku).SoldByOrders += units
		}
	}
	for _, line := range order.Lines {
		add(line.SKU, line.Quantity-line.Restocked)
		for _, use := range order.Uses {
			if use.SKU == line.SKU {
				add(use.Used, use.Quantity*(line.Quantity-line.Restocked))
			}
		}
	}
}
