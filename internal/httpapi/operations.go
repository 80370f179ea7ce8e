package httpapi

import (
	"context"
	"time"

	"github.com/stockade-go/stockade/internal/console"
	"github.com/stockade-go/stockade/internal/doctor"
	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/metrics"
)

const (
	pingTimeout = 2 * time.Second

	pingMaxAge     = 100 * time.Millisecond
	surveyMaxAge   = 400 * time.Millisecond
	findingsMaxAge = 5 * time.Second
)

type status struct {
	Status string `json:"status" enum:"ok"`
}

type readyQuery struct {
	IgnoreLedger bool `json:"ignore_ledger,omitempty" doc:"Ask only about Redis."`
}

func (s *Server) addOperationRoutes() {
	handle(s, route{
		pattern: "GET /healthz", name: "healthz", role: anyone,
		summary: "200 while the process runs",
	}, func(context.Context, string, *nothing) (status, error) { return status{Status: "ok"}, nil })
	handle(s, route{
		pattern: "GET /readyz", name: "readyz", role: anyone,
		summary: "200 when Redis and the ledger answer",
	}, s.ready)
	handle(s, route{
		pattern: "GET /v1/overview", name: "overview", role: application,
		summary: "Read what the console shows: all sales' totals, and one sale in detail",
	}, s.overview)
	handle(s, route{
		pattern: "GET /v1/doctor", name: "doctor", role: admin,
		summary: "Check that Redis and the ledger are ready for a sale",
	}, func(context.Context, string, *nothing) (doctor.Report, error) {
		return s.findings.get(findingsMaxAge, func(doctor.Report) doctor.Report {
			ctx, cancel := context.WithTimeout(s.stopping, callTimeout)
			defer cancel()
			return doctor.Check(ctx, s.client, s.config.Ledger, s.sales)
		}), nil
	})
	s.mount(route{pattern: "GET /metrics", name: "metrics", role: application}, s.metrics.Handler(s.latestSurvey))
	s.mount(route{pattern: "GET /openapi.json", name: "openapi", role: anyone}, s.openAPIHandler())
	for _, path := range console.Paths() {
		s.mount(route{pattern: "GET " + path, name: "console", role: anyone}, console.Handler())
	}
}

func (s *Server) latestSurvey() metrics.Survey {
	return s.survey.get(surveyMaxAge, func(previous metrics.Survey) metrics.Survey {
		return s.metrics.Survey(s.stopping, s.sales, previous)
	})
}

// ready answers strangers, so the causes, which name hosts, go only to the log.
func (s *Server) ready(_ context.Context, _ string, in *readyQuery) (status, error) {
	pingRedis := func(ctx context.Context) error { return (*engine.Engine)(s.client).Redis().Ping(ctx).Err() }
	switch {
	case s.stopping.Err() != nil:
		return status{}, unavailable("the server is stopping")
	case !s.answers(&s.redisPing, "Redis", pingRedis):
		return status{}, unavailable("Redis does not answer")
	case s.config.Ledger != nil && !in.IgnoreLedger && !s.answers(&s.ledgerPing, "the ledger", s.config.Ledger.Ping):
		return status{}, unavailable("the ledger does not answer")
	}
	return status{Status: "ok"}, nil
}

func (s *Server) answers(last *recent[error], who string, ping func(context.Context) error) bool {
	return last.get(pingMaxAge, func(previous error) error {
		ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
		defer cancel()
		_, err := engine.Await(ctx, func() (nothing, error) { return nothing{}, ping(ctx) })
		if err != nil && previous == nil {
			s.log.Warn(who+" does not answer", "error", err)
		} else if err == nil && previous != nil {
			s.log.Info(who + " answers again")
		}
		return err
	}) == nil
}
