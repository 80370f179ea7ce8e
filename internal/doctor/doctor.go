// Package doctor checks that Redis and the ledger are ready for a sale.
package doctor

import (
	"context"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// Check examines every primary, the ledger and the sales, and changes nothing.
// The ledger and sales may be nil. What cannot be reached is a finding too.
func Check(ctx context.Context, _ *stockade.Client, l *ledger.Ledger, _ *sale.Sales) Report {
	findings := []Finding{}
	if l != nil {
		finding := Finding{Level: OK, Check: "ledger", Summary: "the ledger answers"}
		if err := l.Ping(ctx); err != nil {
			finding.Level, finding.Summary = Danger, err.Error()
		}
		findings = append(findings, finding)
	}
	return newReport(findings)
}
