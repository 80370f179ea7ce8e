package httpapi

import (
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
)

func twoAnHour(onOutage limit.OutagePolicy) map[string]limit.Config {
	return map[string]limit.Config{"api": {OnOutage: onOutage, Rules: []limit.Rule{{Name: "api", Limit: 2, Window: time.Hour}}}}
}

func TestPolicyStandsForItsRules(t *testing.T) {
	t.Parallel()
	in := start(t, Config{Policies: twoAnHour("")})
	const check = "GET /v1/limits/check/api"
	in.expect(take, `{"policy":"api","key":"a b","id":"t1"}`, 200, `{"allowed":true,"remaining":1}`)
	if got := in.with(keyHeader, "a b").send(check, ""); got.status != 204 || got.header.Get("Cache-Control") != "no-store" || got.header.Get("RateLimit-Policy") != `"api";q=2;w=3600` {
		t.Errorf("got %d %v", got.status, got.header)
	}
	if got := in.expect(check+"?key=a+b", "", 429, `{"code":"rate_limited","name":"api"}`); got.header.Get("Retry-After") == "" {
		t.Errorf("got %v", got.header)
	}
	in.expect(take, `{"policy":"api","key":"other","rule_keys":{"api":"a b"}}`, 200, `{"allowed":false}`)
	in.expect("POST /v1/limits/refund", `{"policy":"api","key":"a b","id":"t1","all":true}`, 200, `{"units":1}`)
	in.expect("POST /v1/limits/charge", `{"policy":"api","key":"a b","cost":1}`, 200, `{"remaining":0}`)
	in.expect("POST /v1/limits/reset", `{"policy":"api","key":"a b"}`, 200, `{}`)
	in.expect("POST /v1/limits/peek", `{"policy":"api","key":"a b"}`, 200, `{"remaining":2}`)

	in.expect(check+"?key=k&cost=3", "", 429, `{}`)
	in.expect(check, "", 422, `{"code":"invalid"}`)
	in.with(keyHeader, "a").expect(check+"?key=b", "", 422, `{"field":"key"}`)
	in.expect(check+"2?key=k", "", 404, `{"code":"unknown_policy"}`)
	in.expect(take, `{"policy":"api2","key":"k"}`, 404, `{"code":"unknown_policy"}`)
	in.expect(take, `{"policy":"api","key":"k","rules":[{"name":"r","limit":1,"window":"1s"}]}`, 422, `{"field":"rules"}`)
	in.expect(take, `{"policy":"api","key":"k","rule_keys":{"other":"x"}}`, 422, `{"code":"invalid"}`)
}

func TestPolicyAnswersThroughAnOutageAndKeepsTheServerReady(t *testing.T) {
	t.Parallel()
	for onOutage, want := range map[limit.OutagePolicy]struct{ check, ready int }{
		limit.Fail: {503, 503}, limit.Deny: {503, 200}, limit.Allow: {204, 200}, limit.Local: {204, 200},
	} {
		t.Run(string(onOutage), func(t *testing.T) {
			t.Parallel()
			proxy, config := redistest.StartProxy(t, redistest.Start(t).Addr), Config{Policies: twoAnHour(onOutage)}
			config.Engine.Timeout = time.Second
			in := startOn(t, proxy.Client(), "", config)
			proxy.Cut()
			if check, ready := in.send("GET /v1/limits/check/api?key=k", ""), in.send("GET /readyz", ""); check.status != want.check || ready.status != want.ready {
				t.Errorf("check: %d %s; ready: %d %s", check.status, check.text, ready.status, ready.text)
			}
			in.expect(take, `{"policy":"api","key":"k","on_outage":"allow"}`, 200, `{"allowed":true}`)
			in.expect("GET /readyz", "", 200, `{"status":"degraded","detail":"Redis does not answer"}`)
		})
	}
}
