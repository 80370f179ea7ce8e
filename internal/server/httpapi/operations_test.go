package httpapi

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

func (in instance) awaitMetrics(patterns ...string) (text string) {
	in.t.Helper()
	eventually(in.t, func() error {
		text = in.send("GET /metrics", "").text
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)^stockade_" + pattern + "$").MatchString(text) {
				return fmt.Errorf("no %s in %s", pattern, text)
			}
		}
		return nil
	})
	return text
}

func TestMetricsCountEveryCallerAndNameNone(t *testing.T) {
	t.Parallel()
	in := start(t, withSQLite(t))
	in.expect("PUT /v1/sales/s", `{"items":[{"sku":"phone","stock":2}]}`, 200, `{}`)
	if _, err := in.Sales().Order(t.Context(), "s", sale.Request{Buyer: "private", ID: "private", Lines: []sale.Line{{SKU: "phone", Quantity: 1}}}); err != nil {
		t.Fatal(err)
	}
	in.expect(order, phoneFor("private-1"), 200, `{}`)
	in.expect(order, phoneFor("private-1"), 200, `{}`)
	in.expect(order, phoneFor("private-2"), 409, `{}`)
	in.expect("POST /v1/sales/private/orders", phoneFor("private"), 404, `{}`)
	in.expect("GET /private", "", 404, `{}`)
	in.expect(acquire, `{"name":"private"}`, 200, `{}`)
	in.expect(take, `{"key":"private","cost":2,"rules":[{"name":"private","limit":1,"window":"1s"}]}`, 200, `{}`)
	text := in.awaitMetrics(
		`orders_total{outcome="accepted",sale="s"} 2`, `orders_total{outcome="replayed",sale="s"} 1`, `orders_total{outcome="sold_out",sale="s"} 1`,
		`item_units{sale="s",sku="phone",state="sold"} 2`, `sale_units{sale="s",state="available"} 0`,
		`sale_up{sale="s"} 1`, `sale_rebuilds_total{sale="s"} 0`, `ledger_lag_seconds{sale="s"} 0`,
		`batch_size_count{op="sale.order"} [1-9]`, `http_request_duration_seconds_count{route="order"} 4`,
		`http_requests_total{code="rate_limited",route="take_limit"} 1`,
	)
	if strings.Contains(text, "private") {
		t.Errorf("a caller's text is in %s", text)
	}
	eventually(t, func() error {
		var accepted, refused int64
		for _, second := range in.metrics.Traffic("s").Seconds {
			accepted, refused = accepted+second.Accepted, refused+second.Refused
		}
		if accepted != 2 || refused != 1 {
			return fmt.Errorf("the chart has %d accepted and %d refused", accepted, refused)
		}
		return nil
	})
	in.expect("GET /v1/doctor", "", 200, `{}`)

	in.expect("DELETE /v1/sales/s", "", 200, `{}`)
	if got := in.send("GET /metrics", ""); strings.Contains(got.text, `sale="s"`) {
		t.Errorf("a deleted sale is in %s", got.text)
	}
}

func TestRedisOutageIsNoRefusal(t *testing.T) {
	t.Parallel()
	proxy, config := redistest.StartProxy(t, redistest.Start(t).Addr), Config{}
	config.Engine.Timeout = time.Second
	in := startOn(t, proxy.Client(), "", config)
	in.await("PUT /v1/sales/s", phones, 200, `{}`)
	in.await(order, phoneFor("ann"), 200, `{}`)

	lost := proxy.DelayReply("unlucky")
	ordered := in.sendLater(t.Context(), order, phoneFor("unlucky"))
	<-lost.Ran()
	proxy.Cut()
	if err := (<-ordered).is(503, `{"code":"outcome_unknown"}`); err != nil {
		t.Error(err)
	}
	in.expect("GET /v1/sales/s", "", 503, `{"code":"unavailable"}`)
	in.expect(take, `{"key":"k","on_outage":"allow","rules":[{"name":"r","limit":1,"window":"1s"}]}`, 200, `{"allowed":true}`)
	in.expect("GET /readyz?strict=true", "", 503, `{"code":"unavailable","detail":"Redis does not answer"}`)
	in.expect("GET /healthz", "", 200, `{}`)
	in.awaitMetrics(`sale_up{sale="s"} 0`)

	proxy.Heal()
	in.await("GET /readyz", "", 200, `{"status":"ok"}`)
	in.await(order, phoneFor("unlucky"), 200, `{"state":"held"}`)
	in.await("GET /v1/sales/s", "", 200, `{"items":[{"held":2}]}`)
}

func TestLagShowsWhileTheLedgerIsDown(t *testing.T) {
	t.Parallel()
	dsn := sqltest.NewPostgres(t)
	proxy := redistest.StartProxy(t, sqltest.Addr(dsn))
	in := start(t, Config{Ledger: openLedger(t, sqltest.WithAddr(dsn, proxy.Addr))})
	in.expect("PUT /v1/sales/s", `{"durability":"write-behind","items":[{"sku":"phone","stock":2}]}`, 200, `{}`)
	in.awaitMetrics(`ledger_backlog_events{sale="s"} 0`)

	proxy.Cut()
	in.expect(order, phoneFor("ann"), 200, `{}`)
	in.awaitMetrics(`ledger_backlog_events{sale="s"} 1`, `ledger_lag_seconds{sale="s"} [0-9.]*[1-9][0-9]*`)
	in.await("GET /readyz", "", 503, `{"detail":"the ledger does not answer"}`)
	in.await("GET /readyz?ignore_ledger=true", "", 200, `{}`)
	proxy.Heal()
	in.await("GET /v1/overview", "", 200, `{"sales":[{"health":{"backlog":0},"units":{"sold":1}}]}`)
}

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	t.Parallel()
	in := start(t, Config{})
	var document struct {
		OpenAPI    string
		Paths      map[string]map[string]struct{ OperationID string }
		Components struct {
			Schemas map[string]struct {
				Required   []string
				Properties map[string]any
			}
		}
	}
	text := in.send("GET /openapi.json", "").text
	if err := json.Unmarshal([]byte(text), &document); err != nil || document.OpenAPI != "3.1.0" {
		t.Fatalf("%.200s: %v", text, err)
	}
	for _, rt := range in.router.routes {
		method, path, _ := strings.Cut(rt.pattern, " ")
		if rt.in != nil && document.Paths[path][strings.ToLower(method)].OperationID != rt.name {
			t.Errorf("%s is missing", rt.pattern)
		}
	}
	for _, ref := range regexp.MustCompile(`#/components/schemas/(\w+)`).FindAllStringSubmatch(text, -1) {
		if _, found := document.Components.Schemas[ref[1]]; !found {
			t.Errorf("%s leads nowhere", ref[0])
		}
	}
	if schema := document.Components.Schemas["TakeRequest"]; len(schema.Properties) != 9 || len(schema.Required) > 0 {
		t.Errorf("a take is described as %v", schema)
	}
}
