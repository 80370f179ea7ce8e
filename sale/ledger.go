package sale

import "github.com/stockade-go/stockade/internal/core/journal"

// Ledger is the record of sales in SQL. Package ledger implements it.
type Ledger interface {
	// Journal is for this package's use.
	Journal() journal.Store[Event]
}
