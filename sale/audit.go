package sale

import (
	"context"

	"github.com/stockade-go/stockade/sale/internal/audit"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// AuditOptions adjusts Audit.
type AuditOptions struct {
	// Progress is called with the number of orders so far.
	Progress func(orders int64)
}

// Audit is what Sales.Audit found.
type Audit struct {
	// Items are those that Get returns. All are audited.
	Items  []Item `json:"items"`
	Totals Totals `json:"totals"`
	Orders int64  `json:"orders"`
	// Recounted means that the items' counts were compared with the orders. It is
	// false only for a RedisOnly sale that changed during the audit.
	Recounted bool `json:"recounted"`
	// MismatchCount is zero for a sound sale. Mismatches describes the first 100.
	MismatchCount int64    `json:"mismatch_count"`
	Mismatches    []string `json:"mismatches"`
}

// Audit checks that each item's stock is its available, held and sold units, and that the orders add up to
// those. With a ledger it compares Redis with SQL: each order, item, balance, rule and receipt, and that
// Redis would recognise the id of each that has retired. It works during a sale, in small steps.
func (s *Sales) Audit(ctx context.Context, sale string, options AuditOptions) (result Audit, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.audit", sale)
	defer op.End(&err)
	err = s.with(ctx, sale, func(v *shard.Sale) error {
		if v.HasLedger() {
			// The counts must not be those of a copy that the ledger has replaced.
			if err := v.EachShard(func(on *shard.Shard) error { return on.CatchUp(ctx) }); err != nil {
				return err
			}
		}
		current, err := get(ctx, v)
		if err == nil {
			err = v.First().CheckSKUs(ctx, current.Totals.Items)
		}
		if err != nil {
			return err
		}
		result = Audit{Items: current.Items, Totals: current.Totals}
		found, err := audit.Run(ctx, v, tracker(&result.Orders, options.Progress))
		result.Recounted, result.MismatchCount, result.Mismatches = found.Recounted, found.MismatchCount, found.Mismatches
		return err
	})
	return result, err
}
