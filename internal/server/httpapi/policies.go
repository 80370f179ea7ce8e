package httpapi

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/ratefields"
	"github.com/stockade-go/stockade/limit"
)

// keyHeader is for gateways, such as nginx, that cannot escape a value for a query.
const keyHeader = "Stockade-Key"

// A policy is a limit that the operator has named.
type policy struct {
	config  limit.Config
	limiter *limit.Limiter
	fields  ratefields.Fields
}

func newPolicy(client *stockade.Client, config limit.Config) (*policy, error) {
	limiter, err := limit.New(client, config)
	if err != nil {
		return nil, err
	}
	return &policy{config: config, limiter: limiter, fields: ratefields.New(limiter.Rules())}, nil
}

func (s *Server) policy(name string) (*policy, error) {
	if found := s.settings.Load().policies[name]; found != nil {
		return found, nil
	}
	return nil, newProblem(http.StatusNotFound, "unknown_policy", fmt.Sprintf("there is no policy %.200q in the server's file", name))
}

func answersInOutage(onOutage limit.OutagePolicy) bool {
	return onOutage == limit.Allow || onOutage == limit.Deny || onOutage == limit.Local
}

// hasOutagePolicy reports whether the server is known to serve a limit that needs no Redis.
func (s *Server) hasOutagePolicy() bool {
	for _, p := range s.settings.Load().policies {
		if answersInOutage(p.config.OnOutage) {
			return true
		}
	}
	return s.sawOutagePolicy.Load()
}

// limiterOf returns the Limiter of a request's rules or policy, and its rule_keys
// as options. What the request says about outages overrides the policy.
func (s *Server) limiterOf(in *LimitTarget, outage limit.Config) (_ *limit.Limiter, keys []limit.Option, err error) {
	if answersInOutage(outage.OnOutage) && !s.sawOutagePolicy.Load() {
		s.sawOutagePolicy.Store(true)
	}
	switch {
	case in.Policy == "" && len(in.RuleKeys) > 0:
		return nil, nil, badField("rule_keys", "is for a policy; give each of the rules its key")
	case in.Policy == "":
		limiter, err := in.limiter(s.client, outage)
		return limiter, nil, err
	case len(in.Rules) > 0:
		return nil, nil, badField("rules", "cannot be given with a policy")
	}
	named, err := s.policy(in.Policy)
	if err != nil {
		return nil, nil, err
	}
	for rule, key := range in.RuleKeys {
		keys = append(keys, limit.RuleKey(rule, key))
	}
	if outage.OnOutage == "" && outage.OutageAfter == 0 {
		return named.limiter, keys, nil
	}
	config := named.config
	config.OnOutage, config.OutageAfter = cmp.Or(outage.OnOutage, config.OnOutage), cmp.Or(outage.OutageAfter, config.OutageAfter)
	limiter, err := limit.New(s.client, config)
	return limiter, keys, err
}

type checkQuery struct {
	Key  string `json:"key,omitempty" doc:"Or send it in the header Stockade-Key."`
	Cost *int64 `json:"cost,omitempty" doc:"1 by default."`
}

func (s *Server) addCheckRoute() {
	s.router.add(&route{
		pattern: "GET /v1/limits/check/{policy}", name: "check_limit", role: application,
		summary: "Take from a policy for a gateway: 204 or 429, with RateLimit, RateLimit-Policy and Retry-After",
		in:      reflect.TypeFor[checkQuery](), serve: s.serveCheck,
	})
}

func (s *Server) serveCheck(w http.ResponseWriter, r *http.Request, name string) (string, error) {
	var in checkQuery
	if err := decodeQuery(r.URL.RawQuery, &in); err != nil {
		return "", err
	}
	if sent := r.Header[keyHeader]; len(sent) > 1 || len(sent) == 1 && in.Key != "" {
		return "", badField("key", "stands twice; give it once, in the query or in the header %s", keyHeader)
	}
	named, err := s.policy(name)
	if err != nil {
		return "", err
	}
	decision, err := named.limiter.Take(s.callContext(r), cmp.Or(in.Key, header(r, keyHeader)), orOne(in.Cost))
	if err != nil {
		return "", err
	}
	if deniedByOutage := !decision.Allowed && decision.RefusedBy == ""; deniedByOutage {
		return "", unavailable(stockade.Reason(decision.Outage), detailOf(decision.Outage))
	}
	w.Header()["Cache-Control"] = noStore
	named.fields.Set(w.Header(), decision)
	if !decision.Allowed {
		refusal := newProblem(http.StatusTooManyRequests, "rate_limited", fmt.Sprintf("the rule %q has no room", decision.RefusedBy))
		refusal.Name = decision.RefusedBy
		return "", refusal
	}
	s.writeHeader(w, http.StatusNoContent)
	return "ok", nil
}
