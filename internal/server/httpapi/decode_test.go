package httpapi

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

const order = "POST /v1/sales/s/orders"

var badRequests = []struct {
	request, body string
	status        int
	code, names   string
}{
	{order, ``, 400, "invalid", "empty"},
	{order, `{"buyer":`, 400, "invalid", "not valid JSON"},
	{order, phoneFor("ann") + `{}`, 400, "invalid", "not valid JSON"},
	{order, `[]`, 400, "invalid", "object"},
	{order, `null`, 400, "invalid", "object"},
	{order, `buyer=ann&id=1`, 400, "invalid", "JSON"},
	{order, "\xff\xfe{\x00}\x00", 400, "invalid", "UTF-8"},
	{order, "{\"buyer\":\"\xd5\xc5\"}", 400, "invalid", "UTF-8"},
	{order, `{"buyer":"\ud800"}`, 400, "invalid", "surrogate"},
	{order, `{"lines":` + strings.Repeat("[", 20_000), 422, "invalid", "lines[0] must be an object"},
	{order, `{"buyer":"` + strings.Repeat("x", 300_000) + `"}`, 413, "too_large", "262144"},
	{order + "?buyer=ann", phoneFor("ann"), 400, "invalid", "query"},
	{order, `{}`, 422, "invalid", "buyer"},
	{order, `{"buyer":"ann","id":"1"}`, 422, "invalid", "lines"},
	{order, `{"buyer":42}`, 422, "invalid", "buyer must be a string"},
	{order, `{"Buyer":"ann"}`, 422, "invalid", "Buyer is an unknown field; the fields are buyer, id"},
	{order, `{"buyer":"ann","buyer":"bob"}`, 422, "invalid", "buyer stands twice"},
	{order, `{"lines":{}}`, 422, "invalid", "lines must be an array"},
	{order, `{"lines":[{"qty":1}]}`, 422, "invalid", "lines[0].qty"},
	{order, `{"lines":[{},{"quantity":"1"}]}`, 422, "invalid", "lines[1].quantity must be a whole number"},
	{order, `{"lines":[{"quantity":1.5}]}`, 422, "invalid", "lines[0].quantity must be a whole number"},
	{order, `{"lines":[{"quantity":99999999999999999999}]}`, 422, "invalid", "lines[0].quantity is out of range"},
	{order, `{"buyer":"ann","id":"1","lines":[{"sku":"phone"}]}`, 422, "invalid", "quantity"},
	{order, `{"buyer":"ann","id":"1","lines":[{"sku":"phone","quantity":-1}]}`, 422, "invalid", "quantity"},
	{order, phoneFor("a\nb"), 422, "invalid", "control character"},
	{order + "/refund", `{"restock":"yes"}`, 422, "invalid", "restock must be true or false"},
	{"POST /v1/sales/s/pause", `{"now":true}`, 422, "invalid", "now"},
	{"POST /v1/sales/%FF/orders", phoneFor("ann"), 422, "invalid", "UTF-8"},
	{"POST /v1/sales//orders", phoneFor("ann"), 422, "invalid", "empty"},
	{"PUT /v1/sales/s", `{"items":[{"sku":"phone"}]}`, 422, "invalid", "items[0].stock is missing"},
	{"PUT /v1/sales/s", `{"items":[{"sku":"phone","stock":-1}]}`, 422, "invalid", "items[0]"},
	{"PUT /v1/sales/s", `{"name":"other"}`, 422, "invalid", "name"},
	{"PUT /v1/sales/s", `{"hold":900}`, 422, "invalid", "hold must be a duration"},
	{"PUT /v1/sales/s", `{"hold":"900"}`, 422, "invalid", "hold must be a duration"},
	{"PUT /v1/sales/s", `{"starts_at":"2027-06-18 20:00"}`, 422, "invalid", "starts_at must be a time with its zone"},
	{"GET /v1/sales/s/orders?limit=ten", "", 422, "invalid", "limit must be a whole number"},
	{"GET /v1/sales/s/orders?limit=1&limit=2", "", 422, "invalid", "limit stands twice"},
	{"GET /v1/sales/s/orders?sku=tv", "", 422, "invalid", "sku is an unknown field"},
	{"GET /v1/sales/s/orders?cursor=%zz", "", 400, "invalid", "query"},
	{"DELETE /v1/sales/s", `{"force":true}`, 400, "invalid", "query"},
	{acquire, `{"name":"x","mode":"shared"}`, 422, "invalid", "mode"},
	{acquire, `{"name":"x","mode":"semaphore"}`, 422, "invalid", "permits"},
	{acquire, `{"name":"x","mode":"write","permits":2}`, 422, "invalid", "permits"},
	{acquire, `{"name":"x","permits":0}`, 422, "invalid", "permits"},
	{acquire, `{"name":"x","wait":"6m"}`, 422, "invalid", "wait"},
	{acquire, `{"name":"x","lease":"-1s"}`, 422, "invalid", "lease"},
	{take, `{"key":"k","rules":[{"name":"r","window":"1s"}]}`, 422, "invalid", "rules[0].limit is missing"},
	{take, `{"key":"k","cost":0,"rules":[{"name":"r","limit":1,"window":"1s"}]}`, 422, "invalid", "cost"},
	{take, `{"key":"k","rules":[{"name":"r","algorithm":"leaky","limit":1,"window":"1s"}]}`, 422, "invalid", "algorithm"},
	{"POST /v1/counters/add", `{"key":"k"}`, 422, "invalid", "name"},
	{"GET /v1/nothing", "", 404, "unknown_route", "openapi"},
	{"GET /v1/locks/acquire", "", 405, "method_not_allowed", "POST"},
}

func TestBadInputIsNamedAndChangesNothing(t *testing.T) {
	t.Parallel()
	in := start(t, Config{})
	before := in.expect("PUT /v1/sales/s", phones, 200, `{}`)
	for _, bad := range badRequests {
		got := in.send(bad.request, bad.body)
		if detail, _ := got.fields["detail"].(string); got.status != bad.status || got.fields["code"] != bad.code || !strings.Contains(detail, bad.names) {
			t.Errorf("%s %.80s: got %d %.300s", bad.request, bad.body, got.status, got.text)
		}
	}
	in.expect(order, `{"lines":[{"qty":1}]}`, 422, `{"field":"lines[0].qty"}`)
	in.expect("GET /v1/sales/s", "", 200, before.text)
	in.expect("GET /v1/locks", "", 200, `{"locks":[]}`)
}

func TestBodiesAsClientsSendThem(t *testing.T) {
	t.Parallel()
	in := start(t, Config{})
	in.expect("PUT /v1/sales/s", phones, 200, `{}`)
	in.with("Content-Type", "application/x-www-form-urlencoded").expect(order, phoneFor("a+b&c%20"), 200, `{"buyer":"a+b&c%20"}`)
	in.with("Content-Type", "application/json; charset=UTF-8").expect(order, "\uFEFF\r\n"+phoneFor("ann")+"\r\n", 200, `{"buyer":"ann"}`)
	in.expect(order, `{"buyer":"\u5f20\/","id":"1","lines":[{"sku":"phone","quantity":1}],"debits":null,"credits":[]}`, 200, `{"buyer":"张/"}`)

	for padding, status := range map[int]int{0: 200, smallBody: 200, defaultMaxBody: 413} {
		chunked := io.MultiReader(strings.NewReader(strings.Repeat(" ", padding) + phoneFor("bob")))
		if got, err := in.try(t.Context(), order, chunked); err != nil || got.status != status {
			t.Errorf("chunked after %d spaces: %d %s, %v", padding, got.status, got.text, err)
		}
	}
}

// FuzzRequests sends any text as the body or the query of any route.
func FuzzRequests(f *testing.F) {
	in := start(f, Config{})
	in.expect("PUT /v1/sales/s", phones, 200, `{}`)
	routes := slices.DeleteFunc(slices.Clone(in.router.routes), func(rt *route) bool { return rt.in == nil || rt.name == "doctor" })
	seed := func(name, text string) {
		f.Add(uint8(slices.IndexFunc(routes, func(rt *route) bool { return rt.name == name })), text)
	}
	seed("order", `{"buyer":"b","id":"i","lines":[{"sku":"phone","quantity":1}],"credits":[{"balance":"p","amount":1}]}`)
	seed("refund", `{"buyer":"b","id":"i","refund_id":"r","restock":true,"lines":[{"sku":"phone","quantity":1}]}`)
	seed("apply_sale", `{"hold":"1s","starts_at":"2020-01-01T00:00:00Z","durability":"redis-only","items":[{"sku":"phone","stock":9}]}`)
	seed("list_orders", `cursor=1&limit=5&from_redis=true`)
	seed("acquire_lock", `{"name":"a","also":["b"],"lease":"100ms","permits":2,"owner":"o"}`)
	seed("take_limit", `{"key":"k","id":"i","cost":1,"on_outage":"local","rules":[{"name":"r","limit":5,"window":"1s","burst":9,"key":"x"}]}`)
	seed("add_counter", `{"name":"n","key":"k","delta":-1,"min":-5,"max":5,"ttl":"1s","id":"i"}`)
	for _, bad := range badRequests {
		seed("order", bad.body[:min(len(bad.body), 100)])
	}
	f.Fuzz(func(t *testing.T, index uint8, text string) {
		rt := routes[int(index)%len(routes)]
		_, path, _ := strings.Cut(strings.Replace(rt.pattern, "{sale}", "s", 1), " ")
		r := httptest.NewRequest(rt.method(), "http://localhost"+path, http.NoBody)
		if rt.hasBody() {
			r.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(text, `"wait"`, `"lease"`)))
		} else {
			r.URL.RawQuery = text
		}
		w := httptest.NewRecorder()
		in.ServeHTTP(w, r)
		if w.Code >= 500 || w.Code != 200 && !strings.Contains(w.Body.String(), `"code":"`) {
			t.Errorf("%s %q: %d %s", rt.pattern, text, w.Code, w.Body)
		}
	})
}
