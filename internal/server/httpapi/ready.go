package httpapi

import (
	"context"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

const (
	pingTimeout = 2 * time.Second
	pingMaxAge  = 100 * time.Millisecond
)

type status struct {
	Status string `json:"status" enum:"ok,degraded" doc:"degraded means that a store is down, and limits answer by their outage policy."`
	Detail string `json:"detail,omitempty"`
}

type readyQuery struct {
	IgnoreLedger bool `json:"ignore_ledger,omitempty" doc:"Ask only about Redis."`
	Strict       bool `json:"strict,omitempty" doc:"Answer 503 in place of degraded."`
}

// ready answers strangers, so the causes, which name hosts, go only to the log.
func (s *Server) ready(_ context.Context, _ string, in *readyQuery) (status, error) {
	pingRedis := func(ctx context.Context) error { return (*engine.Engine)(s.client).Redis().Ping(ctx).Err() }
	var trouble string
	switch {
	case s.leaving.Load() || s.stopping.Err() != nil:
		return status{}, unavailable("stopping", "the server is stopping")
	case !s.answers(&s.redisPing, "Redis", pingRedis):
		trouble = "Redis does not answer"
	case s.config.Ledger != nil && !in.IgnoreLedger && !s.answers(&s.ledgerPing, "the ledger", s.config.Ledger.Ping):
		trouble = "the ledger does not answer"
	default:
		return status{Status: "ok"}, nil
	}
	// All instances share the stores, so failing here would leave none for those limits.
	if !in.Strict && s.hasOutagePolicy() {
		return status{Status: "degraded", Detail: trouble}, nil
	}
	return status{}, unavailable("", trouble)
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
