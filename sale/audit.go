package sale

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stockade-go/stockade/internal/journal"
)

const maxListedMismatches = 100

// AuditOptions adjusts Audit.
type AuditOptions struct {
	// Progress is called with the number of orders so far.
	Progress func(orders int64)
}

// Audit is what Sales.Audit found.
type Audit struct {
	Items  []Item `json:"items"`
	Orders int64  `json:"orders"`
	// Recounted means that the items' counts were compared with the orders. It is
	// false only for a RedisOnly sale that changed during the audit.
	Recounted bool `json:"recounted"`
	// MismatchCount is zero for a sound sale. Mismatches describes the first 100.
	MismatchCount int64    `json:"mismatch_count"`
	Mismatches    []string `json:"mismatches"`
}

// auditor gathers findings from all shards.
type auditor struct {
	mu     sync.Mutex
	result Audit
	count  func(orders int)
}

func (a *auditor) mismatch(format string, args ...any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.result.MismatchCount++; a.result.MismatchCount <= maxListedMismatches {
		a.result.Mismatches = append(a.result.Mismatches, fmt.Sprintf(format, args...))
	}
}

// Audit checks that each item's stock is its available, held and sold units, and
// that the orders add up to those. With a ledger it compares Redis with SQL,
// order by order, and also its items and balances. It works during a sale, in small steps.
func (s *Sales) Audit(ctx context.Context, sale string, options AuditOptions) (result Audit, err error) {
	err = s.with(ctx, sale, func(v *view) error {
		a := &auditor{result: Audit{Mismatches: []string{}, Recounted: true}}
		a.count = tracker(&a.result.Orders, options.Progress)
		if v.durability != RedisOnly {
			// The counts must not be those of a copy that the ledger has replaced.
			if err := v.eachShard(func(sh *shard) error { return sh.copier.drainFully(ctx) }); err != nil {
				return err
			}
		}
		current, err := v.get(ctx)
		if err != nil {
			return err
		}
		a.result.Items = current.Items
		for _, item := range current.Items {
			if item.Stock != item.Available+item.Held+item.Sold || min(item.Available, item.Held, item.Sold) < 0 {
				a.mismatch("item %q: stock is %d, but %d are available, %d held and %d sold", item.SKU, item.Stock, item.Available, item.Held, item.Sold)
			}
		}
		if v.durability == RedisOnly {
			err = a.recountRedis(ctx, v.home())
		} else {
			err = v.eachShard(func(sh *shard) error { return a.compareWithLedger(ctx, sh) })
		}
		result = a.result
		return err
	})
	return result, err
}

func (a *auditor) compareCounts(where string, count journal.Recount) {
	if count.Held != count.HeldByOrders || count.Sold != count.SoldByOrders {
		a.mismatch("item %q: %s counts %d held and %d sold, but its orders add up to %d and %d",
			count.SKU, where, count.Held, count.Sold, count.HeldByOrders, count.SoldByOrders)
	}
}

// eachStored visits all orders in Redis.
func (sh *shard) eachStored(ctx context.Context, visit func([]Order) error) error {
	for cursor := uint64(0); ; {
		orders, next, _, err := sh.scanStored(ctx, cursor, surveyChunk)
		if err == nil {
			err = visit(orders)
		}
		if cursor = next; err != nil || cursor == 0 {
			return err
		}
	}
}

func (a *auditor) recountRedis(ctx context.Context, sh *shard) error {
	before, err := sh.read(ctx, atOnce, fieldSKUs)
	if err != nil {
		return err
	}
	held, sold := map[string]int64{}, map[string]int64{}
	for sku := range strings.SplitSeq(before.text(), "\t") {
		sold[sku] = 0
	}
	err = sh.eachStored(ctx, func(orders []Order) error {
		for i := range orders {
			orders[i].addUnits(held, sold)
		}
		a.count(len(orders))
		return nil
	})
	if err != nil {
		return err
	}
	for skus := range slices.Chunk(slices.Sorted(maps.Keys(sold)), surveyChunk) {
		after, err := sh.read(ctx, atOnce, prefixed(prefixItem, skus)...)
		if err != nil || after.seq != before.seq {
			a.result.Recounted = false
			return err
		}
		for i, sku := range skus {
			a.compareCounts("Redis", journal.Recount{Item: parseCounts(sku, text(after.values[i])), HeldByOrders: held[sku], SoldByOrders: sold[sku]})
		}
	}
	return nil
}

// addUnits adds what the order keeps to the counts by SKU. Every SKU gets a key in sold.
func (o *Order) addUnits(held, sold map[string]int64) {
	for _, line := range o.Lines {
		switch sold[line.SKU] += 0; o.State {
		case Held:
			held[line.SKU] += line.Quantity
		case Sold, Refunded:
			sold[line.SKU] += line.Quantity
		default:
		}
	}
	if o.Refunded != nil {
		for _, line := range o.Refunded.Restocked {
			sold[line.SKU] -= line.Quantity
		}
	}
}
