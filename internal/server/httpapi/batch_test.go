package httpapi

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func callOf(request, body string) string {
	method, path, _ := strings.Cut(request, " ")
	if body != "" {
		body = `,"body":` + body
	}
	return fmt.Sprintf(`{"method":%q,"path":%q%s}`, method, path, body)
}

func batchOf(calls ...string) string { return `{"calls":[` + strings.Join(calls, ",") + `]}` }

func TestBatchAnswersEachCallAsIfAlone(t *testing.T) {
	t.Parallel()
	tokens, _ := NewTokens("app", "boss")
	in := start(t, Config{Tokens: tokens})
	boss, app := in.with("Authorization", "Bearer boss"), in.with("Authorization", "Bearer app")
	boss.expect("PUT /v1/sales/a%2Fb", phones, 200, `{}`)
	const order = "POST /v1/sales/a%2Fb/orders"
	app.expect(order, phoneFor("early"), 200, `{}`)

	refused := func(status int, code string) string {
		return fmt.Sprintf(`{"status":%d,"body":{"code":%q}}`, status, code)
	}
	var calls, results []string
	for _, c := range []struct{ request, body, want string }{
		{order, phoneFor("ann"), `{"status":200,"retry_after":null,"body":{"buyer":"ann","state":"held"}}`},
		{order, `{"buyer":"bob","id":"1","lines":[{"sku":"phone","quantity":9}]}`, refused(409, "sold_out")},
		{order, `{"buyer":"a","buyer":"b"}`, `{"status":422,"body":{"field":"buyer"}}`},
		{order, `{"buyer":"\ud800"}`, refused(400, "invalid")},
		{order, "{\"buyer\":\"\xff\"}", refused(400, "invalid")},
		{order, `{"buyer":"` + strings.Repeat("x", defaultMaxBody) + `"}`, refused(413, "too_large")},
		{order, `{"lines":[` + strings.Repeat("{},", 5000) + `{}]}`, `{"status":422,"body":{"field":"lines"}}`},
		{order, "", refused(400, "invalid")},
		{order + "?buyer=ann", phoneFor("ann"), refused(400, "invalid")},
		{"GET /v1/sales/a%2Fb/orders/lookup?buyer=early&id=o1", "null", `{"status":200,"body":{"buyer":"early"}}`},
		{"GET /v1/sales/é", "", refused(400, "invalid")},
		{"GET /v1/sales/%zz", "", refused(404, "unknown_route")},
		{"GET /v1/limits/take", "", refused(405, "method_not_allowed")},
		{"POST /v1/sales/a%2Fb/pause", "", refused(403, "forbidden")},
		{"POST /v1/locks/acquire", `{"name":"job","owner":"me"}`, `{"status":200,"body":{"owner":"me"}}`},
		{"POST /v1/locks/acquire", `{"name":"job","wait":"1s"}`, refused(422, "not_batchable")},
		{"POST /v1/batch", batchOf(), refused(422, "not_batchable")},
		{"GET /metrics", "", refused(422, "not_batchable")},
	} {
		calls, results = append(calls, callOf(c.request, c.body)), append(results, c.want)
	}
	app.expect("POST /v1/batch", batchOf(calls...), 200, `{"results":[`+strings.Join(results, ",")+`]}`)
	app.expect("GET /v1/sales/a%2Fb", "", 200, `{"items":[{"held":2}]}`)
	if metrics := app.send("GET /metrics", "").text; !strings.Contains(metrics, `{code="sold_out",route="order"} 1`) {
		t.Errorf("the refused call is not counted under its own route:\n%s", metrics)
	}

	long := refused(422, "not_batchable")
	boss.expect("POST /v1/batch", batchOf(callOf("PUT /v1/sales/c", phones), callOf("POST /v1/sales/a%2Fb/audit", "")), 200, `{"results":[`+long+`,`+long+`]}`)
	in.expect("POST /v1/batch", batchOf(), 401, `{}`)
}

func TestBatchBounds(t *testing.T) {
	t.Parallel()
	in := start(t, Config{})
	add := callOf("POST /v1/counters/add", `{"name":"n","key":"k"}`)
	adds := func(n int) string { return batchOf(strings.Repeat(add+",", n-1) + add) }
	in.expect("POST /v1/batch", batchOf(), 200, `{"results":[]}`)
	in.expect("POST /v1/batch", adds(maxBatchCalls+1), 422, `{"field":"calls"}`)
	in.expect("POST /v1/batch", batchOf(add, `{"url":"/"}`), 422, `{"field":"calls[1].url"}`)
	in.expect("POST /v1/batch", adds(2)[:len(add)+20], 400, `{}`)
	in.expect("POST /v1/batch", adds(maxBatchCalls), 200, `{}`)
	in.expect("POST /v1/counters/get", `{"name":"n","key":"k"}`, 200, `{"value":1000}`)

	full := start(t, Config{MaxRequests: 1}) // which the batch itself takes
	full.expect("POST /v1/batch", adds(1), 200, `{"results":[{"status":503,"retry_after":1,"body":{"code":"overloaded"}}]}`)
}

// BenchmarkBatchOfCheckouts is for profiles of the route's own cost, so it uses no network.
func BenchmarkBatchOfCheckouts(b *testing.B) {
	const checkouts = 100
	in := start(b, Config{})
	in.expect("PUT /v1/sales/s", `{"hold":"1h","durability":"redis-only","items":[{"sku":"a","stock":1000000000},{"sku":"b","stock":1000000000}]}`, 200, `{}`)
	var orders, confirms []string
	for i := range checkouts {
		key := fmt.Sprintf(`"buyer":"u%d","id":"0b9f6c1e-5d52-4c0a-ROUND"`, i)
		orders = append(orders, callOf(order, `{`+key+`,"lines":[{"sku":"a","quantity":1},{"sku":"b","quantity":2}]}`))
		confirms = append(confirms, callOf(order+"/confirm", `{`+key+`}`))
	}
	steps := []string{batchOf(orders...), batchOf(confirms...)}
	b.ReportAllocs()
	for round := 0; b.Loop(); round++ {
		for _, step := range steps {
			answer := httptest.NewRecorder()
			in.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "http://localhost/v1/batch", strings.NewReader(strings.ReplaceAll(step, "ROUND", fmt.Sprint(round)))))
			if bytes.Count(answer.Body.Bytes(), []byte(`{"status":200,`)) != checkouts {
				b.Fatalf("%.300s", answer.Body)
			}
		}
	}
}
