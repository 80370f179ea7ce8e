package httpapi

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

func TestSaleAcrossTwoInstances(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		config := withSQLite(t)
		a, b := startOn(t, rdb, prefix, config), startOn(t, rdb, prefix, config)
		const (
			orders = "POST /v1/sales/618/orders"
			ann    = `{"buyer":"ann","id":"o1"}`
			cart   = `{"buyer":"ann","id":"o1","lines":[{"sku":"phone","quantity":2}],"debits":[{"balance":"points","amount":30}]}`
		)
		a.expect("GET /readyz", "", 200, `{}`)
		a.expect("GET /v1/sales/618", "", 404, `{"code":"unknown_sale"}`)
		a.expect("PUT /v1/sales/618", `{"name":"618","hold":"1h","per_buyer":2,"items":[{"sku":"phone","stock":3,"per_buyer":2}]}`,
			200, `{"durability":"committed","hold":"1h0m0s","items":[{"sku":"phone","stock":3,"available":3,"held":0,"sold":0}]}`)
		b.expect("GET /v1/sales", "", 200, `{"sales":["618"]}`)

		a.expect(orders, cart, 409, `{"code":"insufficient_balance","name":"points","remaining":0}`)
		a.expect("POST /v1/sales/618/balances/grant", `{"buyer":"ann","id":"g","balance":"points","amount":100}`, 200, `{"amount":100}`)
		a.expect(orders, cart, 200, `{"state":"held","replayed":false,"left":[{"sku":"phone","quantity":1}]}`)
		b.expect(orders, cart, 200, `{"state":"held","replayed":true}`)
		b.expect("GET /v1/sales/618/balances?buyer=ann", "", 200, `{"balances":[{"balance":"points","amount":70}]}`)
		b.expect(orders, phoneFor("ann"), 409, `{"code":"id_conflict"}`)
		b.expect(orders, strings.Replace(phoneFor("ann"), "o1", "o2", 1), 409, `{"code":"buyer_limit","remaining":0}`)
		b.expect(orders, strings.Replace(phoneFor("bob"), "phone", "tv", 1), 404, `{"code":"unknown_item"}`)
		b.expect(orders, phoneFor("bob"), 200, `{"state":"held"}`)
		b.expect(orders, phoneFor("cy"), 409, `{"code":"sold_out","name":"phone","remaining":0,"status":409,"title":"Conflict"}`)

		b.expect(orders+"/confirm", ann, 200, `{"state":"sold","replayed":false}`)
		a.expect(orders+"/confirm", ann, 200, `{"state":"sold","replayed":true}`)
		a.expect(orders+"/confirm", `{"buyer":"cy","id":"o1"}`, 404, `{"code":"unknown_order"}`)
		a.expect(orders+"/cancel", ann, 409, `{"code":"wrong_state","state":"sold"}`)
		a.expect(orders+"/cancel", `{"buyer":"bob","id":"o1"}`, 200, `{"state":"cancelled","replayed":false}`)
		a.expect(orders+"/confirm", `{"buyer":"bob","id":"o1"}`, 409, `{"code":"cancelled"}`)
		a.expect(orders+"/refund", `{"buyer":"ann","id":"o1","refund_id":"r","lines":[{"sku":"phone","quantity":3}]}`, 409, `{"code":"over_refund","remaining":2}`)
		for _, unclear := range []string{
			`"restock":true`, `"all":false`, `"all":null`, `"lines":null`, `"lines":[]`, `"debits":[]`, `"credits":[]`,
			`"all":false,"lines":null,"debits":null,"credits":null`, `"all":true,"lines":[{"sku":"phone","quantity":1}]`,
		} {
			a.expect(orders+"/refund", `{"buyer":"ann","id":"o1","refund_id":"r",`+unclear+`}`, 422, `{"code":"invalid"}`)
		}
		a.expect(orders+"/refund", `{"buyer":"ann","id":"o1","refund_id":"r","all":true,"lines":null,"restock":true}`, 200, `{"state":"refunded","replayed":false}`)

		a.expect("POST /v1/sales/618/pause", "", 200, `{"paused":true}`)
		b.expect(orders, phoneFor("cy"), 409, `{"code":"paused"}`)
		b.expect("POST /v1/sales/618/resume", "{}", 200, `{"paused":false}`)
		a.expect("POST /v1/sales/618/restock", `{"id":"truck","sku":"phone","quantity":4}`, 200, `{"stock":7,"replayed":false}`)

		b.expect("GET /v1/sales/618/orders/lookup?buyer=ann&id=o1", "", 200, `{"state":"refunded"}`)
		b.expect("GET /v1/sales/618/orders/history?buyer=ann&id=o1", "", 200, `{"events":[{"kind":"held"},{"kind":"sold"},{"kind":"refunded"}]}`)
		first := b.expect("GET /v1/sales/618/orders?limit=1", "", 200, `{"orders":[{"buyer":"ann"}]}`)
		a.expect("GET /v1/sales/618/orders?cursor="+url.QueryEscape(first.fields["next"].(string)), "", 200, `{"orders":[{"buyer":"bob"}]}`)
		a.expect("GET /v1/sales/618/orders?from_redis=true", "", 200, `{"orders":[{},{}]}`)
		feed := a.expect("GET /v1/sales/618/events?limit=2", "", 200, `{"events":[{"kind":"applied"},{"kind":"granted"}]}`)
		b.expect("GET /v1/sales/618/events?limit=1&cursor="+url.QueryEscape(feed.fields["next"].(string)), "", 200, `{"events":[{"kind":"held"}]}`)

		a.expect("PUT /v1/sales/618", phones, 409, `{"code":"cannot_apply"}`)
		a.expect("POST /v1/sales/618/rebuild", `{"dry_run":true}`, 200, `{"orders":2}`)
		a.expect("GET /v1/sales/618/health", "", 200, `{"rebuilds":0}`)
		a.expect("POST /v1/sales/618/rebuild", `{}`, 200, `{"orders":2}`)
		a.expect("GET /v1/sales/618/health", "", 200, `{"rebuilds":1}`)
		b.expect("POST /v1/sales/618/audit", "", 200, `{"mismatch_count":0,"items":[{"stock":7,"available":7}]}`)
		b.expect("DELETE /v1/sales/618", "", 200, `{}`)
		a.expect(orders, phoneFor("cy"), 404, `{"code":"unknown_sale"}`)
	})
}

func TestWindowAndLateConfirm(t *testing.T) {
	t.Parallel()
	in := start(t, Config{})
	spec := func(field string) string {
		return `{"durability":"redis-only","items":[{"sku":"phone","stock":1}],` + field + `}`
	}
	in.expect("PUT /v1/sales/s", spec(`"starts_at":"2999-01-01T08:00:00+08:00"`), 200, `{"starts_at":"2999-01-01T00:00:00Z"}`)
	in.expect("POST /v1/sales/s/orders", phoneFor("ann"), 409, `{"code":"not_started"}`)
	in.expect("GET /v1/overview", "", 200, `{"sales":[{"phase":"not_started"}]}`)
	in.expect("PUT /v1/sales/s", spec(`"ends_at":"2001-01-01T00:00:00Z"`), 200, `{}`)
	in.expect("POST /v1/sales/s/orders", phoneFor("ann"), 409, `{"code":"ended"}`)
	in.expect("GET /v1/overview", "", 200, `{"sales":[{"phase":"ended"}]}`)

	in.expect("PUT /v1/sales/s", spec(`"hold":"1ms"`), 200, `{}`)
	in.expect("POST /v1/sales/s/orders", phoneFor("ann"), 200, `{"state":"held"}`)
	in.await("GET /v1/sales/s", "", 200, `{"items":[{"available":1}]}`) // by the background sweep
	in.expect("PUT /v1/sales/s", spec(`"hold":null`), 200, `{}`)
	in.expect("POST /v1/sales/s/orders", phoneFor("bob"), 200, `{"state":"sold"}`)
	in.expect("POST /v1/sales/s/orders/confirm", `{"buyer":"ann","id":"o1"}`, 409, `{"code":"refund_due","state":"refund_due"}`)
	in.expect("POST /v1/sales/s/orders/repaid", `{"buyer":"ann","id":"o1"}`, 200, `{"state":"repaid"}`)
}

func TestAnyNameWorksInPathsAndQueries(t *testing.T) {
	t.Parallel()
	in := start(t, withSQLite(t))
	names := []string{"/", "//", "a/orders", "100%", "%2F", "a b", "a+b", "...", "../x", "{x}", "}", "双十一/手机", "a?b#c&d;e", `<script>"\`}
	for _, name := range names {
		path, text := "/v1/sales/"+url.PathEscape(name), quote(name)
		in.expect("PUT "+path, `{"items":[{"sku":`+text+`,"stock":1}]}`, 200, `{"name":`+text+`}`)
		in.expect("POST "+path+"/orders", fmt.Sprintf(`{"buyer":%s,"id":%[1]s,"lines":[{"sku":%[1]s,"quantity":1}]}`, text), 200, `{"replayed":false}`)
		query := url.Values{"buyer": {name}, "id": {name}}.Encode()
		in.expect("GET "+path+"/orders/history?"+query, "", 200, `{"events":[{"sale":`+text+`,"order":{"buyer":`+text+`}}]}`)
	}
	// Some clients escape only what they must.
	in.expect("GET /v1/sales/双十一%2f手机", "", 200, `{"name":"双十一/手机"}`)
	in.expect("GET /v1/sales/{x}", "", 200, `{"name":"{x}"}`)
	if got := in.send("GET /metrics", ""); strings.Count(got.text, "\nstockade_sale_up{") != len(names) {
		t.Errorf("not every sale is in the metrics: %s", got.text)
	}
}

func TestALargeSaleAndTheLargestOrderFit(t *testing.T) {
	t.Parallel()
	config := Config{}
	config.Engine.Timeout = time.Minute
	in := start(t, config)
	var items, lines []string
	for i := range 5000 {
		sku := strings.Repeat(`\u0078`, 123) + fmt.Sprint(i)
		items = append(items, `{"sku":"`+sku+`","stock":1}`)
		lines = append(lines, `{"sku":"`+sku+`","quantity":1}`)
	}
	in.expect("PUT /v1/sales/s", `{"durability":"redis-only","items":[`+strings.Join(items, ",")+`]}`, 200, `{}`)
	in.expect("POST /v1/sales/s/orders", `{"buyer":"b","id":"i","lines":[`+strings.Join(lines[:100], ",")+`]}`, 200, `{"state":"sold"}`)
	in.await("GET /v1/overview", "", 200, `{"sales":[{"units":{"stock":5000,"sold":100}}],"detail":{"more_items":4900}}`)
	in.await("GET /v1/overview?sku="+strings.Repeat("x", 123)+"4999", "", 200, `{"detail":{"by_prefix":true,"more_items":0,"sale":{"items":[{"stock":1}]}}}`)
	if got := in.send("GET /metrics", ""); strings.Contains(got.text, "sku=") {
		t.Error("a catalogue's SKUs became labels")
	}
}
