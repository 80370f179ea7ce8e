package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
)

// A result is one line of the JSON output. With no peer, peer, peer_name and
// ratio are null.
type result struct {
	Name       string     `json:"name"`
	Unit       string     `json:"unit"`
	Ours       float64    `json:"ours"`
	Peer       *float64   `json:"peer"`
	PeerName   *string    `json:"peer_name"`
	Ratio      *float64   `json:"ratio"`
	Target     float64    `json:"target,omitempty"`
	Contenders []standing `json:"contenders"` // ours first
}

// A standing is one contender's medians.
type standing struct {
	Name             string    `json:"name"`
	Callers          int       `json:"callers"`
	Value            float64   `json:"value"`
	Rounds           []float64 `json:"rounds"`
	P50Micros        float64   `json:"p50_us,omitempty"`
	P99Micros        float64   `json:"p99_us,omitempty"`
	CPUMicros        float64   `json:"redis_cpu_us,omitempty"`
	BusiestCPUMicros float64   `json:"busiest_redis_cpu_us,omitempty"`
}

func newStanding(c contender, m metric, samples []sample) standing {
	column := func(of func(sample) float64) []float64 {
		values := make([]float64, len(samples))
		for i, s := range samples {
			values[i] = of(s)
		}
		return values
	}
	return standing{
		Name: c.name, Callers: c.callers, Value: median(column(m.of)), Rounds: column(m.of),
		P50Micros:        median(column(func(s sample) float64 { return s.p50Micros })),
		P99Micros:        median(column(func(s sample) float64 { return s.p99Micros })),
		CPUMicros:        median(column(func(s sample) float64 { return s.cpuMicros })),
		BusiestCPUMicros: median(column(func(s sample) float64 { return s.busiestCPUMicros })),
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func newResult(b benchmark, standings []standing) result {
	r := result{Name: b.name, Unit: b.metric.unit, Ours: standings[0].Value, Target: b.target, Contenders: standings}
	for _, peer := range standings[1:] {
		if ratio := b.metric.ratio(r.Ours, peer.Value); r.Ratio == nil || ratio < *r.Ratio {
			r.Peer, r.PeerName, r.Ratio = &peer.Value, &peer.Name, &ratio
		}
	}
	return r
}

const tableRow = "  %-44s %7s %10s %9s %9s %9s %9s\n"

func (r result) writeTable(w io.Writer) {
	fmt.Fprintf(w, "%s: %s %s", r.Name, figure(r.Ours), r.Unit)
	if r.Ratio != nil {
		fmt.Fprintf(w, ", ratio %.2f to %s", *r.Ratio, *r.PeerName)
		if *r.Ratio < r.Target {
			fmt.Fprintf(w, " (target %g MISSED)", r.Target)
		} else if r.Target > 0 {
			fmt.Fprintf(w, " (target %g met)", r.Target)
		}
	}
	fmt.Fprintf(w, "\n"+tableRow, "", "callers", r.Unit, "p50 µs", "p99 µs", "Redis µs", "busiest")
	for _, s := range r.Contenders {
		fmt.Fprintf(w, tableRow, s.Name, strconv.Itoa(s.Callers), figure(s.Value),
			figure(s.P50Micros), figure(s.P99Micros), figure(s.CPUMicros), figure(s.BusiestCPUMicros))
	}
	fmt.Fprintln(w)
}

// figure shows at least three significant digits, and a dash for no figure.
func figure(v float64) string {
	if v <= 0 {
		return "-"
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(v)))), 64)
}
