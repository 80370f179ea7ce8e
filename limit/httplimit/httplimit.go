// Package httplimit applies a rate limiter to a net/http handler.
//
// A refused request gets 429 and Retry-After. Every decided request gets the
// RateLimit and RateLimit-Policy fields of the IETF draft.
package httplimit

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/limit"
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
	// Logger is used when there is no OnDecision, for at most a line a second. The
	// default is slog.Default().
	Logger *slog.Logger
}

type middleware struct {
	Config

	limiter   *limit.Limiter
	addresses addressFinder
	fields    fields
	loggedAt  atomic.Int64 // in Unix seconds
}

// New returns middleware that takes from limiter for each request. When Redis
// cannot answer, the limiter's OnOutage decides; under limit.Fail and limit.Deny
// the answer is 503.
func New(limiter *limit.Limiter, config Config) (func(http.Handler) http.Handler, error) {
	if limiter == nil {
		return nil, engine.Invalidf("the limiter is nil")
	}
	addresses, err := newAddressFinder(config.TrustedProxies, config.ForwardedHeader)
	if err != nil {
		return nil, err
	}
	rules := limiter.Rules()
	for _, name := range config.AddressRules {
		if !slices.ContainsFunc(rules, func(r limit.Rule) bool { return r.Name == name }) {
			return nil, engine.Invalidf("AddressRules names %q, which the limiter does not have", name)
		}
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	m := &middleware{Config: config, limiter: limiter, addresses: addresses, fields: newFields(rules)}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if m.admit(w, r) {
				next.ServeHTTP(w, r)
			}
		})
	}, nil
}

// admit answers the request itself unless it may go on.
func (m *middleware) admit(w http.ResponseWriter, r *http.Request) bool {
	cost := int64(1)
	if m.Cost != nil {
		if cost = m.Cost(r); cost == 0 {
			return true
		}
	}
	decision, err := m.take(r, cost)
	m.report(r, decision, err)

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
	m.fields.set(w.Header(), decision)
	switch {
	case decision.Allowed:
	case m.Refused != nil:
		m.Refused.ServeHTTP(w, r)
	default:
		answer(w, http.StatusTooManyRequests)
	}
	return decision.Allowed
}

func (m *middleware) take(r *http.Request, cost int64) (limit.Decision, error) {
	var key, address string
	if m.Key != nil {
		key = m.Key(r)
	}
	if key == "" || len(m.AddressRules) > 0 {
		address = m.addresses.find(r)
	}
	options := make([]limit.Option, 0, 4)
	for _, name := range m.AddressRules {
		options = append(options, limit.RuleKey(name, address))
	}
	if key == "" {
		key = address
	} else if strings.HasPrefix(key, addressPrefix) || engine.CheckName("the key", key, limit.MaxKeyBytes) != nil {
		// A stranger may have chosen it, to use up an address's allowance or to be unusable.
		key = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(key)))
	}
	return m.limiter.Take(r.Context(), key, cost, options...)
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
	if second := time.Now().Unix(); m.loggedAt.Swap(second) == second {
		return
	}
	if failed {
		m.Logger.WarnContext(r.Context(), "the rate limit could not be checked", "error", err)
	} else {
		m.Logger.InfoContext(r.Context(), "a rate limit would refuse", "rule", decision.RefusedBy, "address", m.addresses.find(r))
	}
}

func answer(w http.ResponseWriter, status int) { http.Error(w, http.StatusText(status), status) }
