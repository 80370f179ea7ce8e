package httpapi

import (
	"context"
	"maps"
	"slices"

	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/sale"
)

const maxListedFailures = 20

type hookList struct {
	Hooks   []hookProgress `json:"hooks"`
	Trouble string         `json:"trouble,omitempty" doc:"Why they may be missing or incomplete."`
}

type hookProgress struct {
	Name         string        `json:"name"`
	Behind       int64         `json:"behind" doc:"Entries of the sales' logs that it has yet to get."`
	LagMS        int64         `json:"lag_ms" doc:"The age of the oldest of them."`
	SalesFailing int           `json:"sales_failing"`
	Failures     []hookFailure `json:"failures" doc:"Those of the first 20 such sales."`
}

type hookFailure struct {
	Sale    string `json:"sale"`
	Failure string `json:"failure"`
	EventID string `json:"event_id,omitempty" doc:"The event at fault, if that is known."`
}

func (p hookProgress) with(saleName string, hook sale.HookHealth) hookProgress {
	p.Name, p.Behind, p.LagMS = hook.Name, p.Behind+hook.Behind, max(p.LagMS, hook.Lag.Milliseconds())
	if hook.Failure == "" {
		return p
	}
	if p.SalesFailing++; p.SalesFailing <= maxListedFailures {
		p.Failures = append(p.Failures, hookFailure{Sale: saleName, Failure: hook.Failure, EventID: hook.Event})
	}
	return p
}

func (s *Server) listHooks(context.Context, string, *nothing) (hookList, error) {
	survey := s.glance.Survey()
	list, byName := hookList{Trouble: detailOf(survey.Err)}, map[string]hookProgress{}
	for _, state := range survey.Sales {
		if state.Health == nil {
			list.Trouble = detailOf(state.Err)
			continue
		}
		for _, hook := range state.Health.Hooks {
			byName[hook.Name] = byName[hook.Name].with(state.Name, hook)
		}
	}
	if status := survey.Stores.Status(); status.Cause == health.RedisDown || status.Cause == health.LedgerDown {
		list.Trouble = status.Detail
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		list.Hooks = append(list.Hooks, byName[name])
	}
	return list, nil
}
