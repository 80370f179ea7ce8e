package rehearse

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stockade-go/stockade/sale"
)

// Report is what a rehearsal measured.
type Report struct {
	Sale       string          `json:"sale"`
	Durability sale.Durability `json:"durability"`
	Callers    int             `json:"callers"`
	Seconds    float64         `json:"seconds"`
	// Checkouts counts those whose order, and then whose confirm or cancel, succeeded.
	Checkouts  int64   `json:"checkouts"`
	PerSecond  float64 `json:"checkouts_per_second"`
	Unfinished int64   `json:"unfinished"`
	// Order and Settle are the latencies of those two calls, with their repeats.
	Order  Latency `json:"order"`
	Settle Latency `json:"settle"`
	// Failures counts the calls that failed, by their code, even if a repeat succeeded.
	Failures    map[string]int64 `json:"failures"`
	Interrupted bool             `json:"interrupted"`
	// Audit is nil if there was none.
	Audit *Audit `json:"audit"`
}

// Passed reports whether the rehearsal ran to its end with no failed call and a clean audit.
func (r *Report) Passed() bool {
	return r.Checkouts > 0 && len(r.Failures) == 0 && r.Audit != nil && r.Audit.MismatchCount == 0
}

// Latency is in milliseconds.
type Latency struct {
	P50 float64 `json:"p50_ms"`
	P90 float64 `json:"p90_ms"`
	P99 float64 `json:"p99_ms"`
	Max float64 `json:"max_ms"`
}

func latencyOf(samples []time.Duration) Latency {
	if len(samples) == 0 {
		return Latency{}
	}
	slices.Sort(samples)
	at := func(share float64) float64 {
		return float64(samples[int(math.Ceil(share*float64(len(samples))))-1].Microseconds()) / 1000
	}
	return Latency{P50: at(0.5), P90: at(0.9), P99: at(0.99), Max: at(1)}
}

func (l *load) report() *Report {
	return &Report{
		Sale: l.api.name, Durability: l.Durability, Callers: l.Callers, Seconds: l.took.Seconds(),
		Checkouts: int64(len(l.orders)), PerSecond: float64(len(l.orders)) / l.took.Seconds(), Unfinished: l.unfinished,
		Order: latencyOf(l.orders), Settle: latencyOf(l.settles), Failures: l.failures,
	}
}

// Audit joins the server's own audit with a comparison of its counts and the answers that it gave.
type Audit struct {
	Orders        int64 `json:"orders"`
	MismatchCount int64 `json:"mismatch_count"`
	// Mismatches describes the first few.
	Mismatches []string `json:"mismatches"`
}

const maxDescribed = 20

func (l *load) compare(stored sale.Audit) *Audit {
	audit := &Audit{Orders: stored.Orders, MismatchCount: stored.MismatchCount, Mismatches: append([]string{}, stored.Mismatches...)}
	check := func(what string, has, acknowledged int64) {
		// An unfinished checkout may have been stored, so then only a loss is certain.
		if has < acknowledged || has > acknowledged && l.unfinished == 0 {
			audit.MismatchCount++
			audit.Mismatches = append(audit.Mismatches, fmt.Sprintf("%s: the server has %d, and acknowledged %d", what, has, acknowledged))
		}
	}
	check("orders", stored.Orders, int64(len(l.orders)))
	sold := map[string]int64{}
	for _, item := range stored.Items {
		sold[item.SKU] = item.Sold
	}
	for _, sku := range l.shop.SKUs() {
		check("units sold of "+sku, sold[sku], l.finished.Taken[sku])
	}
	audit.Mismatches = audit.Mismatches[:min(len(audit.Mismatches), maxDescribed)]
	return audit
}
