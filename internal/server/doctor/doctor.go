// Package doctor checks that Redis and the ledger are ready for a sale.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/redisurl"
	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// Check examines every primary, the ledger and the sales, and changes no value.
// The ledger is that of sales, and may be nil. What cannot be reached is a finding too.
func Check(ctx context.Context, client *stockade.Client, l *ledger.Ledger, sales *sale.Sales) Report {
	e := (*engine.Engine)(client)
	ofSales := newNotes("")
	survey, err := health.ReadAll(ctx, sales)
	if survey.At.IsZero() { // Otherwise the sales that the context cut short are findings.
		return Report{Status: health.Status{State: health.Down, Cause: health.Unreadable, Detail: err.Error()}}.With(unreachable("", err))
	}
	checkLedger(ctx, &ofSales, e.Config(), l, survey.Stores.Ledger)
	exposed := checkSales(&ofSales, survey)
	findings, err := engine.Await(ctx, func() ([]Finding, error) { return checkPrimaries(ctx, e, survey.Stores.Primaries, exposed) })
	if err != nil {
		findings = append(findings, unreachable("", err))
	}
	return Report{Status: survey.Status}.With(append(findings, ofSales.findings...)...)
}

func checkPrimaries(ctx context.Context, e *engine.Engine, probed []sale.StoreHealth, exposed exposure) (findings []Finding, err error) {
	probes := map[string]sale.StoreHealth{}
	for _, probe := range probed {
		probes[probe.Address] = probe
	}
	if unlisted, found := probes[""]; found {
		return nil, unlisted.Err
	}
	var mu sync.Mutex
	err = e.EachPrimary(ctx, func(ctx context.Context, rdb *redis.Client) error {
		address := redisurl.Address(rdb)
		p := &primary{notes: newNotes(address), engine: e, rdb: rdb, probe: probes[address], exposed: exposed}
		p.check(ctx)
		mu.Lock()
		defer mu.Unlock()
		findings = append(findings, p.findings...)
		return nil
	})
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Subject, b.Subject) })
	return findings, err
}

func unreachable(subject string, err error) Finding {
	finding := Finding{
		Level: Danger, Check: "connection", Subject: subject, Summary: err.Error(),
		Risk: "Nothing that this server holds can be sold.", Fix: "Check the server, and the URL's address and credentials.",
	}
	if redis.HasErrorPrefix(err, "BUSY") {
		finding.Fix = "Stop the script with: stockade script kill"
	}
	return finding
}

// exposure names the sales that can lose acknowledged writes with Redis. A committed sale cannot.
type exposure struct {
	redisOnly, writeBehind []string
}

func (x exposure) all() []string { return slices.Concat(x.redisOnly, x.writeBehind) }

// dangerFor is the level of a fault that endangers only the given sales.
func dangerFor(sales []string) Level {
	if len(sales) > 0 {
		return Danger
	}
	return Warning
}

// inUse ends a sentence about a kind of sale with those that exist.
func inUse(sales []string) string {
	const most = 3
	if len(sales) == 0 {
		return ""
	}
	var quoted []string
	for _, name := range sales[:min(len(sales), most)] {
		quoted = append(quoted, fmt.Sprintf("%q", name))
	}
	if len(sales) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(sales)-most))
	}
	return " (here: " + strings.Join(quoted, ", ") + ")"
}
