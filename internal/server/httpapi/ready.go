package httpapi

import (
	"context"

	"github.com/stockade-go/stockade/internal/server/health"
)

type readiness struct {
	Status string `json:"status" enum:"ok,degraded" doc:"degraded means that a store refuses writes, or is down while limits answer by their outage policy."`
	Detail string `json:"detail,omitempty"`
}

type readyQuery struct {
	IgnoreLedger bool `json:"ignore_ledger,omitempty" doc:"Ask only about Redis."`
	Strict       bool `json:"strict,omitempty" doc:"Answer 503 in place of degraded."`
}

// publicTroubles are for strangers. The details, which name hosts, go only to the log.
var publicTroubles = map[health.Cause]string{
	health.RedisDown:        "Redis does not answer",
	health.OutOfMemory:      "Redis is out of memory",
	health.RedisUnwritable:  "Redis refuses writes",
	health.LedgerDown:       "the ledger does not answer",
	health.LedgerUnwritable: "the ledger cannot write",
}

func (s *Server) ready(ctx context.Context, _ string, in *readyQuery) (readiness, error) {
	if s.leaving.Load() || s.stopping.Err() != nil {
		return readiness{}, unavailable("stopping", "the server is stopping")
	}
	found, err := s.sales.Stores(ctx)
	if err != nil {
		return readiness{}, err
	}
	s.logChange(health.JudgeStores(found).Status())
	if in.IgnoreLedger {
		found.Ledger = nil
	}
	trouble := health.JudgeStores(found).Status()
	if trouble.State == health.OK {
		return readiness{Status: "ok"}, nil
	}
	// All instances share the stores, so failing here would leave none for what can still be answered.
	answersReads := trouble.Cause != health.RedisDown && trouble.Cause != health.LedgerDown
	if !in.Strict && (answersReads || s.hasOutagePolicy()) {
		return readiness{Status: "degraded", Detail: publicTroubles[trouble.Cause]}, nil
	}
	return readiness{}, unavailable("", publicTroubles[trouble.Cause])
}

func (s *Server) logChange(stores health.Status) {
	switch before, _ := s.storeCause.Swap(stores.Cause).(health.Cause); {
	case stores.Cause == before:
	case stores.State == health.OK:
		s.log.Info("the stores take writes again")
	default:
		s.log.Warn(publicTroubles[stores.Cause], "cause", stores.Cause, "detail", stores.Detail)
	}
}
