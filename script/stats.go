package script

import (
	"math/bits"
	"sync/atomic"
	"time"
)

// Stats sums up the calls of Run since the script was added.
type Stats struct {
	Calls int64
	// Refusals counts replies that the header declares as a @refusal.
	Refusals int64
	// Errors counts all other errors, including bad input and outages.
	Errors int64
	// The latencies are as callers saw them. P50 and P99 are up to an eighth too high.
	Mean, P50, P99, Max time.Duration
}

// Each doubling of latency is split into 2^subBits buckets.
const subBits = 3

type meter struct {
	refusals, errors atomic.Int64
	total, longest   atomic.Int64
	buckets          [64 << subBits]atomic.Int64
}

// observe counts a call, and adds it to outcome unless that is nil.
func (m *meter) observe(took time.Duration, outcome *atomic.Int64) {
	nanos := max(int64(took), 0)
	shift := max(bits.Len64(uint64(nanos))-1-subBits, 0)
	m.buckets[shift<<subBits+int(nanos>>shift)].Add(1)
	m.total.Add(nanos)
	for longest := m.longest.Load(); nanos > longest && !m.longest.CompareAndSwap(longest, nanos); {
		longest = m.longest.Load()
	}
	if outcome != nil {
		outcome.Add(1)
	}
}

// quantile returns the upper bound of the bucket that holds the rank-th call.
func (m *meter) quantile(rank int64) time.Duration {
	for i := range m.buckets {
		if rank -= m.buckets[i].Load(); rank <= 0 {
			shift := max(i>>subBits-1, 0)
			return time.Duration(min(int64(i-shift<<subBits+1)<<shift, m.longest.Load()))
		}
	}
	return time.Duration(m.longest.Load())
}

// Stats returns the script's figures so far.
func (s *Script) Stats() Stats {
	m := &s.meter
	stats := Stats{Refusals: m.refusals.Load(), Errors: m.errors.Load()}
	for i := range m.buckets {
		stats.Calls += m.buckets[i].Load()
	}
	if stats.Calls > 0 {
		stats.Mean = time.Duration(m.total.Load() / stats.Calls)
		stats.P50, stats.P99 = m.quantile((stats.Calls+1)/2), m.quantile(stats.Calls-stats.Calls/100)
		stats.Max = time.Duration(m.longest.Load())
	}
	return stats
}
