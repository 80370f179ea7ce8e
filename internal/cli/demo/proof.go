package demo

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/sale"
)

// Proof compares what the buyers were told with Redis and the ledger.
type Proof struct {
	Sold     int64 `json:"sold"`
	Oversold int64 `json:"oversold"`
	// InLedger counts the ledger's orders. Lost ones were acknowledged and are not
	// there; Unexpected ones are there twice, or belong to a buyer who was refused.
	InLedger   int64 `json:"in_ledger"`
	Lost       int64 `json:"lost"`
	Unexpected int64 `json:"unexpected"`
	Mismatches int64 `json:"audit_mismatches"`
	Rebuilds   int64 `json:"rebuilds"`
	// Exact means that all of the above is as it should be.
	Exact bool `json:"exact"`
}

// Prove checks the sale after Run, and calls progress with the orders audited so far.
func (f *Flash) Prove(ctx context.Context, progress func(orders int64)) (Proof, error) {
	audit, err := f.sales.Audit(ctx, flashSale, sale.AuditOptions{Progress: progress})
	if err != nil {
		return Proof{}, err
	}
	health, err := f.sales.Health(ctx, flashSale)
	if err != nil {
		return Proof{}, err
	}
	sold := audit.Items[0].Sold
	proof := Proof{Sold: sold, Oversold: max(sold-f.crowd.Stock, 0), Mismatches: audit.MismatchCount, Rebuilds: health.Rebuilds}

	awaited := slices.Clone(f.acknowledged)
	for page := (sale.Page{Limit: 10_000}); ; {
		result, err := f.sales.Orders(ctx, flashSale, page)
		if err != nil {
			return Proof{}, err
		}
		for _, order := range result.Orders {
			proof.InLedger++
			buyer, err := strconv.Atoi(strings.TrimPrefix(order.Buyer, buyerPrefix))
			if err == nil && buyer >= 0 && buyer < len(awaited) && awaited[buyer] && order.State == sale.Sold {
				awaited[buyer] = false
			} else {
				proof.Unexpected++
			}
		}
		if page.Cursor = result.Next; page.Cursor == "" {
			break
		}
	}
	for _, missing := range awaited {
		if missing {
			proof.Lost++
		}
	}
	proof.Exact = sold == f.crowd.Sellable() && proof.InLedger == sold && proof.Lost+proof.Unexpected+proof.Mismatches == 0 && proof.Rebuilds > 0
	return proof, nil
}
