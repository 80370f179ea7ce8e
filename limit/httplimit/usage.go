package httplimit

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/felixge/httpsnoop"

	"github.com/stockade-go/stockade/limit"
)

// Response is what a handler answered, for Config.Usage.
type Response struct {
	Status int
	Header http.Header
	// Bytes is the size of the body.
	Bytes int64
	// Cost is what the request took before the handler ran.
	Cost int64
}

// OnlyStatus returns a Config.Usage under which only responses with these statuses
// count, such as 401 for failed sign-ins.
func OnlyStatus(statuses ...int) func(*http.Request, Response) int64 {
	statuses = slices.Clone(statuses)
	return func(_ *http.Request, response Response) int64 {
		if slices.Contains(statuses, response.Status) {
			return response.Cost
		}
		return 0
	}
}

// serveAndSettle runs the handler, and then corrects the take to the real usage.
func (m *middleware) serveAndSettle(next http.Handler, w http.ResponseWriter, r *http.Request, taken *take) {
	metrics := httpsnoop.CaptureMetrics(next, w, r)
	usage := m.Usage(r, Response{Status: metrics.Code, Header: w.Header(), Bytes: metrics.Written, Cost: taken.cost})
	usage = min(max(usage, 0), limit.MaxLimit)

	ctx := context.WithoutCancel(r.Context()) // hanging up must not dodge the charge
	var err error
	switch {
	case usage < taken.cost:
		_, err = m.limiter.Refund(ctx, taken.key, taken.id, taken.cost-usage, taken.ruleKeys...)
	case usage > taken.cost:
		_, err = m.limiter.Charge(ctx, taken.key, usage-taken.cost, append(taken.ruleKeys, limit.ID(taken.id+"-rest"))...)
	}
	if err != nil && m.logged.allows(time.Second) {
		m.Logger.WarnContext(ctx, "a request's real usage could not be counted", "error", err)
	}
}
