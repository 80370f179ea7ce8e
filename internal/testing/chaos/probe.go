package main

import (
	"context"
	"fmt"
	"time"

	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/internal/testing/chaos/load"
	"github.com/stockade-go/stockade/sale"
)

const (
	probePause = 25 * time.Millisecond
	// A probe that is not in the ledger after so many looks may have been lost.
	probeLooks = 20
)

// probe keeps writing to the write-behind sale until ctx ends. It returns, for each write that
// it saw in the ledger, the time from its start until then: see history.Times.Widen.
func (o *operator) probe(ctx context.Context) (probes []history.Span) {
	for number := 0; ctx.Err() == nil; number++ {
		began, buyer := time.Now(), fmt.Sprint("probe", number)
		_, err := o.Sales.Grant(ctx, load.WriteBehind.Name, sale.Grant{Buyer: buyer, ID: buyer, Balance: "probes", Amount: 1})
		for range probeLooks {
			if time.Sleep(probePause); err != nil {
				break
			}
			query := "SELECT amount FROM stockade_balances" + inSale(load.WriteBehind.Name) + " AND buyer = '" + buyer + "'"
			if o.db.QueryRowContext(ctx, query).Scan(new(int64)) == nil {
				probes = append(probes, history.Since(began))
				break
			}
		}
	}
	return probes
}
