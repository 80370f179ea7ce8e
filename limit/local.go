package limit

import (
	"maps"
	"sync"
	"time"
)

// maxLocalWindows bounds the memory of the Local policy. Past it, new keys are refused.
const maxLocalWindows = 250_000

// localLimits counts in this process while Redis is away.
type localLimits struct {
	mu      sync.Mutex
	windows map[string]localWindow
	sweptAt time.Time
}

type localWindow struct {
	used   int64
	ends   time.Time
	banned bool // until it ends
}

// decide fills in the statuses, and charges a take if all rules have room.
func (l *localLimits) decide(req *request, statuses []RuleStatus, now time.Time) (allowed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.windows == nil {
		l.windows = map[string]localWindow{}
	}
	if now.Sub(l.sweptAt) >= outageRetry {
		l.sweptAt = now
		maps.DeleteFunc(l.windows, func(_ string, w localWindow) bool { return !w.ends.After(now) })
	}

	var windows [MaxRules]localWindow
	allowed = true
	for i := range statuses {
		r, status := &req.limiter.rules[i], &statuses[i]
		w, known := l.windows[req.keys[i]]
		if !w.ends.After(now) {
			w = localWindow{ends: r.localWindowEnd(now)}
		}
		if !known && len(l.windows) >= maxLocalWindows {
			w = localWindow{used: r.Capacity(), ends: now.Add(outageRetry)}
		}
		hasRoom := req.cost <= r.Capacity()-w.used
		if known && !hasRoom && r.Ban > 0 && !w.banned && req.op != opPeek {
			w = localWindow{used: r.Capacity(), ends: now.Add(max(r.Ban, w.ends.Sub(now))), banned: true}
			l.windows[req.keys[i]] = w
		}
		windows[i], status.Banned = w, w.banned
		status.Remaining, status.ResetAfter = max(r.Capacity()-w.used, 0), w.ends.Sub(now)
		if !hasRoom {
			allowed, status.RetryAfter = false, status.ResetAfter
		}
	}
	if allowed && req.op != opPeek {
		for i := range statuses {
			windows[i].used += req.cost
			statuses[i].Remaining -= req.cost
			l.windows[req.keys[i]] = windows[i]
		}
	}
	return allowed
}

func (r *rule) localWindowEnd(now time.Time) time.Time {
	if r.Calendar != "" {
		_, ends := r.Calendar.around(now.In(r.zone))
		return ends
	}
	return now.Add(time.Duration(r.refillSeconds() * float64(time.Second)))
}
