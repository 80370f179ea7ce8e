package httpapi

import (
	"context"
	"time"

	"github.com/stockade-go/stockade/internal/server/doctor"
)

const findingsLife = 500 * time.Millisecond

func (s *Server) addOperationRoutes() {
	handle(s, route{
		pattern: "GET /healthz", name: "healthz", role: anyone,
		summary: "200 while the process runs",
	}, func(context.Context, string, *nothing) (readiness, error) { return readiness{Status: "ok"}, nil })
	handle(s, route{
		pattern: "GET /readyz", name: "readyz", role: anyone,
		summary: "200 when Redis and the ledger answer, or limits can do without them",
	}, s.ready)
	handle(s, route{
		pattern: "GET /v1/doctor", name: "doctor", role: admin,
		summary: "Check that Redis and the ledger are ready for a sale",
	}, func(ctx context.Context, _ string, _ *nothing) (doctor.Report, error) {
		return s.findings.Get(ctx, func(doctor.Report) (doctor.Report, time.Duration) {
			ctx, cancel := context.WithTimeout(s.stopping, callTimeout-time.Second)
			defer cancel()
			return doctor.Check(ctx, s.client, s.config.Ledger, s.sales), findingsLife
		})
	})
	s.mount(route{pattern: "GET /metrics", name: "metrics", role: scraper}, s.metrics.Handler())
	s.mount(route{pattern: "GET /openapi.json", name: "openapi", role: anyone}, s.openAPIHandler())
}
