package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/sale"
)

// report is the result of a run. docs/faults.md describes its fields.
type report struct {
	Operations    int64   `json:"operations"`
	Faults        int64   `json:"faults"`
	Violations    int64   `json:"violations"`
	LongestOutage float64 `json:"longest_outage_seconds"`

	Seed               uint64                   `json:"seed"`
	FailedCalls        int64                    `json:"failed_calls"`
	FencedWrites       int64                    `json:"fenced_writes"`
	CheckedGrants      int64                    `json:"checked_grants"`
	CheckedKeys        int64                    `json:"checked_limit_keys"`
	CheckedWriteBehind int64                    `json:"checked_write_behind"`
	PrunedEntries      int64                    `json:"pruned_entries"`
	ByEvent            map[sale.EventKind]int64 `json:"events_by_kind"`
	ByService          map[string]int64         `json:"operations_by_service"`
	ByFault            map[string]int64         `json:"faults_by_kind"`
	ByViolation        map[history.Kind]int64   `json:"violations_by_kind,omitempty"`
	Examples           []string                 `json:"examples,omitempty"`
	OutageLocation     string                   `json:"longest_outage_of"`

	verdict history.Verdict
}

func (r *report) total() {
	r.ByViolation, r.Examples = r.verdict.Counts, r.verdict.Examples
	r.Operations, r.Faults, r.Violations = sum(r.ByService), sum(r.ByFault), sum(r.ByViolation)
}

func sum[K comparable](counts map[K]int64) (total int64) {
	for _, count := range counts {
		total += count
	}
	return total
}

func (r *report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%-40s %d\n", "seed", r.Seed)
	section(&text, "operations", r.ByService)
	fmt.Fprintf(&text, "%-40s %d\n", "calls that failed", r.FailedCalls)
	fmt.Fprintf(&text, "%-40s %d\n", "stale writes that a fence kept out", r.FencedWrites)
	fmt.Fprintf(&text, "%-40s %d\n", "write-behind answers checked", r.CheckedWriteBehind)
	fmt.Fprintf(&text, "%-40s %d\n", "log entries pruned", r.PrunedEntries)
	section(&text, "events", r.ByEvent)
	section(&text, "faults", r.ByFault)
	fmt.Fprintf(&text, "%-40s %.1f s (%s)\n", "longest outage", r.LongestOutage, r.OutageLocation)
	section(&text, "violations", r.ByViolation)
	for _, example := range r.Examples {
		fmt.Fprintln(&text, example)
	}
	return text.String()
}

func section[K cmp.Ordered](text *strings.Builder, title string, counts map[K]int64) {
	fmt.Fprintf(text, "%-40s %d\n", title, sum(counts))
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(text, "  %-38v %d\n", name, counts[name])
	}
}
