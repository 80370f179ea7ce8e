package httplimit_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/limit/httplimit"
)

func TestMain(m *testing.M) { redistest.Main(m) }

// site is a handler behind the middleware, on a clock that only the test moves.
type site struct {
	*testing.T

	handler http.Handler
	elapsed atomic.Int64
}

func newLimiter(t *testing.T, rdb redis.UniversalClient, timeout time.Duration, now func() time.Time, config limit.Config) *limit.Limiter {
	t.Helper()
	client, err := stockade.New(rdb, stockade.Config{Prefix: redistest.Prefix(), Timeout: timeout, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	(*engine.Engine)(client).SetTestClock(now)
	limiter, err := limit.New(client, config)
	if err != nil {
		t.Fatal(err)
	}
	return limiter
}

func newSite(t *testing.T, config httplimit.Config, rules ...limit.Rule) *site {
	t.Helper()
	rdb, _ := redistest.Shared(t)
	s := &site{T: t}
	now := func() time.Time { return time.Unix(1_800_000_000, s.elapsed.Load()) }
	s.wrap(newLimiter(t, rdb, time.Minute, now, limit.Config{Rules: rules}), config)
	return s
}

func (s *site) wrap(limiter *limit.Limiter, config httplimit.Config) {
	s.Helper()
	middleware, err := httplimit.New(limiter, config)
	if err != nil {
		s.Fatal(err)
	}
	s.handler = middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, canFlush := w.(http.Flusher); !canFlush {
			s.Error("the handler's writer cannot flush")
		}
		if status, err := strconv.Atoi(r.Header.Get("Status")); err == nil {
			w.WriteHeader(status)
		}
		if body := r.Header.Get("Body"); body != "" {
			_, _ = w.Write([]byte(body))
		}
	}))
}

// get sends a request with header lines such as "User: 7", and checks the status.
func (s *site) get(status int, peer string, lines ...string) http.Header {
	s.Helper()
	request, response := httptest.NewRequestWithContext(s.Context(), http.MethodGet, "/", nil), httptest.NewRecorder()
	request.RemoteAddr = peer
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		request.Header.Add(name, value)
	}
	s.handler.ServeHTTP(response, request)
	if response.Code != status {
		s.Errorf("%s %q: status %d, want %d", peer, lines, response.Code, status)
	}
	return response.Header()
}

func (s *site) wantField(header http.Header, name, want string) {
	s.Helper()
	if got := header.Get(name); got != want {
		s.Errorf("%s = %s, want %s", name, got, want)
	}
}

const peer = "192.0.2.1:4000"

var oneAnHour = limit.Rule{Name: "api", Limit: 1, Window: time.Hour}

func TestAClientThatObeysRetryAfterGetsThrough(t *testing.T) {
	t.Parallel()
	for wait, seconds := range map[time.Duration]int{200 * time.Millisecond: 1, time.Second: 1, 1200 * time.Millisecond: 2} {
		s := newSite(t, httplimit.Config{}, oneAnHour)
		s.wantField(s.get(200, peer), "Retry-After", "")
		s.elapsed.Add(int64(time.Hour - wait))
		s.wantField(s.get(429, peer), "Retry-After", strconv.Itoa(seconds))
		s.elapsed.Add(int64(time.Duration(seconds) * time.Second))
		s.get(200, peer)
	}
}

func TestFields(t *testing.T) {
	t.Parallel()
	cost := func(r *http.Request) int64 { n, _ := strconv.ParseInt(r.Header.Get("Cost"), 10, 64); return n }
	s := newSite(t, httplimit.Config{Cost: cost},
		limit.Rule{Name: "burst", Limit: 10, Window: 10 * time.Minute}, limit.Rule{Name: `日"`, Limit: 100, Calendar: limit.Day})
	header := s.get(200, peer, "Cost: 8")
	s.wantField(header, "RateLimit-Policy", `"burst";q=10;w=600, "%E6%97%A5\"";q=100;w=86400`)
	s.wantField(header, "RateLimit", `"burst";r=2;t=480, "%E6%97%A5\"";r=92;t=57600`)
	s.wantField(s.get(429, peer, "Cost: 3"), "RateLimit", `"burst";r=2;t=60, "%E6%97%A5\"";r=92;t=57600`)
	s.wantField(s.get(429, peer, "Cost: 11"), "Retry-After", "")
	s.wantField(s.get(200, peer, "Cost: 0"), "RateLimit", "")
}

func TestWhoseAddressCounts(t *testing.T) {
	t.Parallel()
	s := newSite(t, httplimit.Config{}, oneAnHour)
	s.get(200, peer)
	s.get(429, "192.0.2.1:4001", "X-Forwarded-For: 198.51.100.1")
	s.get(429, "[::ffff:192.0.2.1]:4000")
	s.get(200, "[::ffff:192.0.2.2]:4000")
	s.get(200, "[2001:db8:0:1::1]:4000")
	s.get(429, "[2001:db8:0:1:ffff::2%eth0]:4000")
	s.get(200, "[2001:db8:0:2::1]:4000")

	s = newSite(t, httplimit.Config{TrustedProxies: []string{"10.0.0.0/8", "unix"}}, oneAnHour)
	s.get(200, "10.0.0.1:1", "X-Forwarded-For: 198.51.100.1")
	s.get(429, "10.0.0.2:1", "X-Forwarded-For: 203.0.113.9, 198.51.100.1, 10.0.0.3")
	s.get(429, "[::ffff:10.0.0.2]:1", "X-Forwarded-For: 203.0.113.9", "X-Forwarded-For: ::ffff:198.51.100.1")
	s.get(429, "@", "X-Forwarded-For: 198.51.100.1:555")
	s.get(200, peer, "X-Forwarded-For: 198.51.100.1")
	s.get(429, peer, "X-Forwarded-For: 198.51.100.2")

	for header, line := range map[string]string{"forwarded": `Forwarded: for="[2001:db8::1]:80"`, "X-Real-IP": "X-Real-IP: 2001:db8::1"} {
		s = newSite(t, httplimit.Config{TrustedProxies: []string{"10.0.0.1"}, ForwardedHeader: header}, oneAnHour)
		s.get(200, "10.0.0.1:1", line, "X-Forwarded-For: 198.51.100.1")
		s.get(429, "[2001:db8::2]:1")
	}
}

func TestForwardedClientsNeverCountAsTheirProxy(t *testing.T) {
	t.Parallel()
	const proxy = "10.0.0.1:1"
	for header, form := range map[string]string{"X-Forwarded-For": "%s", "X-Real-IP": "%s", "Forwarded": `proto=https;For="%s"`} {
		var log bytes.Buffer
		s := newSite(t, httplimit.Config{TrustedProxies: []string{"10.0.0.0/8"}, ForwardedHeader: header, Logger: slog.New(slog.NewTextHandler(&log, nil))}, oneAnHour)
		for _, spellings := range [][]string{
			{"2001:db8:0:1::7:54321", "2001:db8:0:1:2:3:4:5:80", "[2001:db8:0:1::8]", "[2001:db8:0:1::8]:_hidden"},
			{"2001:db8:0:2:2:3:4:5:443", "2001:db8:0:2::1"},
			{"::ffff:198.51.100.1:54321", "198.51.100.1", "198.51.100.1:1"},
			{"10.0.0.9"},
			{"_client1", "_client1:1234"},
			{"_client2", "_client2"},
		} {
			s.get(200, proxy, header+": "+fmt.Sprintf(form, spellings[0]))
			for _, spelling := range spellings[1:] {
				s.get(429, proxy, header+": "+fmt.Sprintf(form, "203.0.113.9")+", "+fmt.Sprintf(form, spelling))
			}
		}
		s.get(200, proxy)
		s.get(429, proxy)
		if text := log.String(); strings.Count(text, "\n") != 2 || !strings.Contains(text, "text=_client1") || !strings.Contains(text, "forwarded no address") {
			t.Errorf("the log is %s", text)
		}
	}
}

func TestOnlyFailedSignInsCount(t *testing.T) {
	t.Parallel()
	for _, algorithm := range []limit.Algorithm{limit.TokenBucket, limit.FixedWindow, limit.SlidingWindow, limit.SlidingLog} {
		config := httplimit.Config{Usage: httplimit.OnlyStatus(401), Key: func(*http.Request) string { return "ann" }, AddressRules: []string{"address"}}
		s := newSite(t, config,
			limit.Rule{Name: "user", Algorithm: algorithm, Limit: 2, Window: time.Hour, Ban: 24 * time.Hour},
			limit.Rule{Name: "address", Algorithm: algorithm, Limit: 3, Window: time.Hour})
		for range 2 {
			for range 5 {
				s.get(200, peer)
				s.elapsed.Add(int64(time.Second))
			}
			s.get(401, peer, "Status: 401")
		}
		s.wantField(s.get(429, peer), "Retry-After", "86400")
	}
}

func TestRealUsageIsChargedPastTheLimit(t *testing.T) {
	t.Parallel()
	s := newSite(t, httplimit.Config{
		Cost:  func(*http.Request) int64 { return 3 },
		Usage: func(_ *http.Request, response httplimit.Response) int64 { return response.Bytes },
	}, limit.Rule{Name: "bytes", Limit: 10, Window: 10 * time.Minute})
	s.get(200, peer, "Body: 1")
	s.wantField(s.get(200, peer, "Body: "+strings.Repeat("x", 19)), "RateLimit", `"bytes";r=6;t=240`)
	s.wantField(s.get(429, peer), "Retry-After", "780")
}

func TestUsersAndAddresses(t *testing.T) {
	t.Parallel()
	config := httplimit.Config{Key: func(r *http.Request) string { return r.Header.Get("User") }, AddressRules: []string{"address"}}
	s := newSite(t, config, oneAnHour, limit.Rule{Name: "address", Limit: 2, Window: time.Hour})
	s.get(200, peer, "User: a")
	s.get(429, "192.0.2.9:1", "User: a")
	s.get(200, peer, "User: ip:192.0.2.7")
	s.get(429, peer, "User: c")
	s.get(200, "192.0.2.7:1")

	unusable := "User: \xff" + strings.Repeat("x", 5000)
	s.get(200, "192.0.2.8:1", unusable)
	s.get(429, "192.0.2.9:1", unusable)
}

func TestReportOnly(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	s := newSite(t, httplimit.Config{ReportOnly: true, Logger: slog.New(slog.NewTextHandler(&log, nil))}, oneAnHour)
	s.get(200, peer)
	if header := s.get(200, peer); len(header) > 0 || !strings.Contains(log.String(), "would refuse\" rule=api") {
		t.Errorf("fields %v, log %q", header, log.String())
	}
}

func TestHooks(t *testing.T) {
	t.Parallel()
	var refusedBy string
	s := newSite(t, httplimit.Config{
		OnDecision: func(_ *http.Request, decision limit.Decision, _ error) { refusedBy = decision.RefusedBy },
		Refused:    http.RedirectHandler("/busy", http.StatusSeeOther),
	}, oneAnHour)
	s.get(200, peer)
	s.wantField(s.get(303, peer), "Retry-After", "3600")
	if refusedBy != "api" {
		t.Errorf("OnDecision saw %q", refusedBy)
	}
}

func TestOutage(t *testing.T) {
	t.Parallel()
	proxy := redistest.StartProxy(t, strings.TrimPrefix(redistest.SharedURL(t), "redis://"))
	proxy.Cut()
	for policy, statuses := range map[limit.OutagePolicy][]int{limit.Fail: {503}, limit.Deny: {503}, limit.Allow: {200, 200}, limit.Local: {200, 429}} {
		s := &site{T: t}
		limiter := newLimiter(t, proxy.Client(), 100*time.Millisecond, nil, limit.Config{Rules: []limit.Rule{oneAnHour}, OnOutage: policy})
		s.wrap(limiter, httplimit.Config{Logger: slog.New(slog.DiscardHandler)})
		for _, status := range statuses {
			s.wantField(s.get(status, peer), "RateLimit", "")
		}
	}
}

func TestBadConfig(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	limiter := newLimiter(t, rdb, time.Minute, nil, limit.Config{Rules: []limit.Rule{oneAnHour}})
	for want, config := range map[string]httplimit.Config{
		"10.0.0/8":             {TrustedProxies: []string{"10.0.0/8"}},
		"needs TrustedProxies": {ForwardedHeader: "X-Real-IP"},
		`"missing"`:            {AddressRules: []string{"missing"}},
	} {
		if _, err := httplimit.New(limiter, config); stockade.Code(err) != "invalid" || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}
