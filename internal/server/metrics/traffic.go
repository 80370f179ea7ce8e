package metrics

import (
	"maps"
	"sync"
	"time"
)

const recentSeconds = 120

// Second counts the answers to a sale's orders in one second. Replays are left out.
type Second struct {
	Unix     int64 `json:"unix"`
	Accepted int64 `json:"accepted"`
	Refused  int64 `json:"refused"`
	Failed   int64 `json:"failed" doc:"Unavailable, overloaded, abandoned or unknown."`
}

// Traffic is what this process has answered to a sale's orders.
type Traffic struct {
	Outcomes map[string]int64 `json:"outcomes" doc:"Totals since the server started."`
	Seconds  []Second         `json:"seconds" doc:"The last 120 whole seconds, oldest first."`
}

type traffic struct {
	mu       sync.Mutex
	outcomes map[string]int64
	ring     [recentSeconds + 1]Second
}

// at returns the ring's entry for a second, cleared if it held another.
func (t *traffic) at(unix int64) *Second {
	second := &t.ring[unix%int64(len(t.ring))]
	if second.Unix != unix {
		*second = Second{Unix: unix}
	}
	return second
}

// OnOrder is for sale.Config.
func (c *Collector) OnOrder(sale, outcome string) {
	known, found := c.traffic.Load(sale)
	if !found {
		known, _ = c.traffic.LoadOrStore(sale, &traffic{outcomes: map[string]int64{}})
	}
	t, now := known.(*traffic), time.Now().Unix()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outcomes[outcome]++
	switch outcome {
	case "replayed":
	case "accepted":
		t.at(now).Accepted++
	case "unavailable", "overloaded", "abandoned", "outcome_unknown":
		t.at(now).Failed++
	default:
		t.at(now).Refused++
	}
}

// OnShedOrder counts an order that the server turned away before it reached its sale. Nothing
// has checked the name, so it counts only if the sale has had an order.
func (c *Collector) OnShedOrder(sale string) {
	if _, known := c.traffic.Load(sale); known {
		c.OnOrder(sale, "overloaded")
	}
}

// Traffic returns a copy of a sale's counts.
func (c *Collector) Traffic(sale string) Traffic {
	t := &traffic{}
	if known, found := c.traffic.Load(sale); found {
		t = known.(*traffic)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	seconds, first := make([]Second, recentSeconds), time.Now().Unix()-recentSeconds
	for i := range seconds {
		seconds[i] = *t.at(first + int64(i))
	}
	return Traffic{Outcomes: maps.Clone(t.outcomes), Seconds: seconds}
}
