package httpapi

import (
	"context"
	"fmt"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/limit"
)

type limitRule struct {
	Name      string          `json:"name" doc:"Whatever uses the same name and key shares one count."`
	Algorithm limit.Algorithm `json:"algorithm,omitempty" enum:"token-bucket,fixed-window,sliding-window,sliding-log" doc:"token-bucket by default, or fixed-window with a calendar."`
	Limit     *int64          `json:"limit" nullable:"false"`
	Window    duration        `json:"window,omitempty" example:"1m"`
	Burst     int64           `json:"burst,omitempty" doc:"The size of a token bucket; the limit by default."`
	Calendar  limit.Period    `json:"calendar,omitempty" enum:"hour,day,week,month" doc:"In place of the window."`
	Zone      string          `json:"zone,omitempty" example:"Asia/Shanghai" doc:"The calendar's time zone; UTC by default."`
	Key       string          `json:"key,omitempty" doc:"The request's by default."`
	Ban       duration        `json:"ban,omitempty" example:"15m" doc:"How long the key is refused once a take finds no room."`
}

// LimitTarget is the counts that a request is about. Like the other embedded
// types it is exported, or the OpenAPI document would lack its fields.
type LimitTarget struct {
	Key      string            `json:"key,omitempty" doc:"Required, unless every rule has its own."`
	Rules    []limitRule       `json:"rules,omitempty" doc:"Required, unless there is a policy."`
	Policy   string            `json:"policy,omitempty" doc:"The name of rules in the server's file."`
	RuleKeys map[string]string `json:"rule_keys,omitempty" doc:"Keys of their own for some of the policy's rules, by the rule's name."`
}

// PeekRequest is also the start of a take.
type PeekRequest struct {
	LimitTarget
	Cost        *int64             `json:"cost,omitempty" doc:"1 by default."`
	OnOutage    limit.OutagePolicy `json:"on_outage,omitempty" enum:"fail,allow,deny,local" doc:"What to answer when Redis cannot; fail by default."`
	OutageAfter duration           `json:"outage_after,omitempty" example:"1s" doc:"How long Redis gets before on_outage decides."`
}

type takeRequest struct {
	PeekRequest
	ID   string   `json:"id,omitempty" doc:"Makes the take safe to repeat, and refundable."`
	Wait duration `json:"wait,omitempty" example:"2s" doc:"How long to wait for room, up to 5m."`
}

func (in *takeRequest) requestedWait() duration { return in.Wait }

type chargeRequest struct {
	LimitTarget
	Cost int64  `json:"cost" doc:"The units that were used."`
	ID   string `json:"id,omitempty" doc:"Makes the charge safe to repeat, and refundable."`
}

type limitRefundRequest struct {
	LimitTarget
	ID    string `json:"id" doc:"The take's."`
	Units *int64 `json:"units,omitempty" doc:"Required, unless all is true."`
	All   bool   `json:"all,omitempty" doc:"Give back the whole take."`
}

func (in *limitRefundRequest) units() (int64, error) {
	switch {
	case in.All && in.Units != nil:
		return 0, badField("units", "cannot be given with all")
	case in.All:
		return limit.All, nil
	case in.Units == nil:
		return 0, badField("units", "is missing; to give back the whole take, set all")
	}
	return *in.Units, nil
}

type decision wire.Decision

func (d *decision) outcomeCode() string {
	if d.Allowed {
		return "ok"
	}
	return "rate_limited"
}

type limitRefund struct {
	Units    int64             `json:"units" doc:"The most that any rule got back."`
	Replayed bool              `json:"replayed"`
	Rules    []wire.RuleStatus `json:"rules"`
}

func decisionOf(d limit.Decision) decision {
	converted := wire.DecisionOf(d)
	converted.Outage = detailOf(d.Outage)
	return decision(converted)
}

// limiter returns the Limiter of the rules.
func (in *LimitTarget) limiter(client *stockade.Client, config limit.Config) (*limit.Limiter, error) {
	config.Rules = make([]limit.Rule, len(in.Rules))
	for i, r := range in.Rules {
		if r.Limit == nil {
			return nil, badField(fmt.Sprintf("rules[%d].limit", i), "is missing")
		}
		config.Rules[i] = limit.Rule{
			Name: r.Name, Algorithm: r.Algorithm, Limit: *r.Limit, Window: time.Duration(r.Window), Burst: r.Burst, Calendar: r.Calendar, Zone: r.Zone,
			Ban: time.Duration(r.Ban), Key: r.Key,
		}
	}
	return limit.New(client, config)
}

func (in *PeekRequest) config() limit.Config {
	return limit.Config{OnOutage: in.OnOutage, OutageAfter: time.Duration(in.OutageAfter)}
}

func orOne(given *int64) int64 {
	if given == nil {
		return 1
	}
	return *given
}

func (s *Server) addLimitRoutes() {
	handle(s, route{
		pattern: "POST /v1/limits/take", name: "take_limit", role: application,
		summary: "Charge every rule if all have room. A refusal is 200 too",
	}, s.take)
	handle(s, route{
		pattern: "POST /v1/limits/peek", name: "peek_limit", role: reader,
		summary: "Ask whether a take would pass, and charge nothing",
	}, func(ctx context.Context, _ string, in *PeekRequest) (decision, error) {
		limiter, keys, err := s.limiterOf(&in.LimitTarget, in.config())
		if err != nil {
			return decision{}, err
		}
		d, err := limiter.Peek(ctx, in.Key, orOne(in.Cost), keys...)
		return decisionOf(d), err
	})
	handle(s, route{
		pattern: "POST /v1/limits/charge", name: "charge_limit", role: application,
		summary: "Count units that were already used, even past the limit",
	}, s.charge)
	handle(s, route{
		pattern: "POST /v1/limits/refund", name: "refund_limit", role: application,
		summary: "Give back a take that had an id",
	}, func(ctx context.Context, _ string, in *limitRefundRequest) (limitRefund, error) {
		limiter, keys, err := s.limiterOf(&in.LimitTarget, limit.Config{})
		if err != nil {
			return limitRefund{}, err
		}
		units, err := in.units()
		if err != nil {
			return limitRefund{}, err
		}
		refund, err := limiter.Refund(ctx, in.Key, in.ID, units, keys...)
		return limitRefund{Units: refund.Units, Replayed: refund.Replayed, Rules: wire.StatusesOf(refund.Rules)}, err
	})
	handle(s, route{
		pattern: "POST /v1/limits/reset", name: "reset_limit", role: application,
		summary: "Forget what a key has taken",
	}, func(ctx context.Context, _ string, in *LimitTarget) (nothing, error) {
		limiter, keys, err := s.limiterOf(in, limit.Config{})
		if err != nil {
			return nothing{}, err
		}
		// A request with no key of its own names those of its rules, which Reset would spare.
		for _, r := range in.Rules {
			if in.Key == "" && r.Key != "" {
				keys = append(keys, limit.RuleKey(r.Name, r.Key))
			}
		}
		return nothing{}, limiter.Reset(ctx, in.Key, keys...)
	})
}

func (s *Server) charge(ctx context.Context, _ string, in *chargeRequest) (decision, error) {
	limiter, options, err := s.limiterOf(&in.LimitTarget, limit.Config{})
	if err != nil {
		return decision{}, err
	}
	if in.ID != "" {
		options = append(options, limit.ID(in.ID))
	}
	d, err := limiter.Charge(ctx, in.Key, in.Cost, options...)
	return decisionOf(d), err
}

func (s *Server) take(ctx context.Context, _ string, in *takeRequest) (decision, error) {
	limiter, options, err := s.limiterOf(&in.LimitTarget, in.config())
	if err != nil {
		return decision{}, err
	}
	if in.ID != "" {
		options = append(options, limit.ID(in.ID))
	}
	d, err := wire.TakeWithin(ctx, time.Duration(in.Wait), limiter, in.Key, orOne(in.Cost), options)
	return decisionOf(d), err
}
