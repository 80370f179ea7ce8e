// Package httplimit applies a rate limiter to a net/http handler.
//
// A refused request gets 429 and Retry-After. Every decided request gets the
// RateLimit and RateLimit-Policy fields of the IETF draft.
package httplimit

import (
	"cmp"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/server/ratefields"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/limit/internal/caller"
)

// Config adjusts the middleware. The zero value limits each client address.
type Config struct {
	// Key returns whom a request counts for, such as a user. Where it is nil or
	// returns "", the key is the client's address.
	Key func(r *http.Request) string
	// AddressRules names the rules that count by address even when there is a Key.
	AddressRules []string
	// Cost returns a request's cost, which is 1 by default. A cost of 0 is not limited.
	Cost func(r *http.Request) int64
	// Usage, if set, returns the request's real cost once the handler has answered.
	// The difference is refunded, or charged even past the limit. The Cost is still
	// taken first, so requests in parallel cannot slip through. See OnlyStatus.
	Usage func(r *http.Request, response Response) int64

	// TrustedProxies lists the addresses or CIDR ranges of your proxies, or "unix"
	// for a Unix socket. ForwardedHeader is believed only from them.
	TrustedProxies []string
	// ForwardedHeader is the one that your proxies set: X-Forwarded-For (the
	// default), Forwarded, or one with a single address, such as X-Real-IP.
	ForwardedHeader string

	// ReportOnly lets every request through and sets no field. Refusals go to
	// OnDecision or, without it, to the log.
	ReportOnly bool
	// OnDecision sees each decision, or the error in its place.
	OnDecision func(r *http.Request, decision limit.Decision, err error)
	// Refused writes the answer to a refused request, whose fields are already
	// set. The default is a plain 429.
	Refused http.Handler
	// Logger hears of forwarded addresses that are missing or unreadable, of usage
	// that was not counted and, without OnDecision, of errors. Its lines are
	// throttled. The default is slog.Default().
	Logger *slog.Logger
}

type middleware struct {
	Config

	limiter   *limit.Limiter
	addresses *addressFinder
	fields    ratefields.Fields
	logged    throttle
}

// New returns middleware that takes from limiter for each request. When Redis
// cannot answer, the limiter's OnOutage decides; under limit.Fail and limit.Deny
// the answer is 503.
func New(limiter *limit.Limiter, config Config) (func(http.Handler) http.Handler, error) {
	if limiter == nil {
		return nil, engine.Invalidf("the limiter is nil")
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	addresses, err := newAddressFinder(config.TrustedProxies, config.ForwardedHeader, config.Logger)
	if err != nil {
		return nil, err
	}
	rules := limiter.Rules()
	for _, name := range config.AddressRules {
		if !slices.ContainsFunc(rules, func(r limit.Rule) bool { return r.Name == name }) {
			return nil, engine.Invalidf("AddressRules names %q, which the limiter does not have", name)
		}
	}
	m := &middleware{Config: config, limiter: limiter, addresses: addresses, fields: ratefields.New(rules)}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { m.serve(next, w, r) })
	}, nil
}

func (m *middleware) serve(next http.Handler, w http.ResponseWriter, r *http.Request) {
	cost := int64(1)
	if m.Cost != nil {
		if cost = m.Cost(r); cost == 0 {
			next.ServeHTTP(w, r)
			return
		}
	}
	taken := m.takeOf(r, cost)
	decision, err := m.limiter.Take(r.Context(), taken.key, cost, taken.options()...)
	m.report(r, decision, err)
	if !m.admit(w, r, decision, err) {
		return
	}
	if redisCounted := decision.Allowed && decision.Outage == nil; redisCounted && m.Usage != nil {
		m.serveAndSettle(next, w, r, &taken)
	} else {
		next.ServeHTTP(w, r)
	}
}

// admit answers the request itself unless it may go on.
func (m *middleware) admit(w http.ResponseWriter, r *http.Request, decision limit.Decision, err error) bool {
	switch {
	case m.ReportOnly:
		return true
	case errors.Is(err, stockade.ErrInvalid):
		answer(w, http.StatusBadRequest)
		return false
	case err != nil, !decision.Allowed && decision.RefusedBy == "":
		w.Header().Set("Retry-After", "1")
		answer(w, http.StatusServiceUnavailable)
		return false
	}
	m.fields.Set(w.Header(), decision)
	switch {
	case decision.Allowed:
	case m.Refused != nil:
		m.Refused.ServeHTTP(w, r)
	default:
		answer(w, http.StatusTooManyRequests)
	}
	return decision.Allowed
}

// take is what a request asks of the limiter.
type take struct {
	key      string
	cost     int64
	ruleKeys []limit.Option
	id       string // set if it may be refunded
}

func (m *middleware) takeOf(r *http.Request, cost int64) take {
	t := take{cost: cost}
	var name string
	if m.Key != nil {
		name = m.Key(r)
	}
	if name == "" || len(m.AddressRules) > 0 {
		t.key = m.addresses.find(r)
	}
	for _, rule := range m.AddressRules {
		t.ruleKeys = append(t.ruleKeys, limit.RuleKey(rule, t.key))
	}
	if name != "" {
		t.key = caller.Key(name)
	}
	if m.Usage != nil {
		t.id = rand.Text()
	}
	return t
}

func (t *take) options() []limit.Option {
	if t.id == "" {
		return t.ruleKeys
	}
	return append(slices.Clip(t.ruleKeys), limit.ID(t.id))
}

func (m *middleware) report(r *http.Request, decision limit.Decision, err error) {
	if m.OnDecision != nil {
		m.OnDecision(r, decision, err)
		return
	}
	failed := err != nil && r.Context().Err() == nil
	if !failed && (!m.ReportOnly || decision.RefusedBy == "") {
		return
	}
	if !m.logged.allows(time.Second) {
		return
	}
	if failed {
		m.Logger.WarnContext(r.Context(), "the rate limit could not be checked", "error", err)
	} else {
		m.Logger.InfoContext(r.Context(), "a rate limit would refuse", "rule", decision.RefusedBy, "address", m.addresses.find(r))
	}
}

func answer(w http.ResponseWriter, status int) { http.Error(w, http.StatusText(status), status) }
