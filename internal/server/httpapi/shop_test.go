package httpapi

import (
	"net/url"
	"strings"
	"testing"
)

const shop = `{"hold":"10m","max_hold":"1h","retain":"48h",
	"limits":[{"name":"one-a-card","max":1,"by":"card","skus":["flash"],"calendar":"day","zone":"Asia/Shanghai"}],
	"items":[{"sku":"phone","stock":5},{"sku":"case","stock":2},{"sku":"flash","stock":3,"uses":[{"sku":"phone","quantity":1}]}]}`

func TestItemsAreReadChangedAndCounted(t *testing.T) {
	t.Parallel()
	in := start(t, withSQLite(t))
	const items = "/v1/sales/s/items"
	in.expect("PUT /v1/sales/s", shop, 200, `{"max_hold":"1h0m0s","retain":"48h0m0s","limits":[{"name":"one-a-card"}]}`)
	in.expect("POST "+items, `{"items":[{"sku":"cable","stock":9}]}`, 200, `{}`)
	in.expect("POST "+items, `{"items":[{"sku":"cable"}]}`, 422, `{"field":"items[0].stock"}`)
	in.expect("GET "+items+"?sku=phone&sku=nope&sku=cable", "", 200, `{"items":[{"sku":"phone"},{"sku":"cable","available":9}]}`)
	first := in.expect("GET "+items+"?prefix=ca&limit=1", "", 200, `{"items":[{"sku":"cable"}]}`)
	in.expect("GET "+items+"?prefix=ca&cursor="+url.QueryEscape(first.fields["next"].(string)), "", 200, `{"items":[{"sku":"case"}],"next":null}`)
	in.expect("GET "+items+"?prefix=ca&sku=case", "", 422, `{"code":"invalid"}`)

	in.expect("POST /v1/sales/s/count", `{"id":"c1","sku":"cable"}`, 422, `{"field":"on_hand"}`)
	in.expect("POST /v1/sales/s/count", `{"id":"c1","sku":"cable","on_hand":4}`, 200, `{"available":4,"replayed":false}`)
	in.expect("POST "+items+"/count", `{"id":"c2","items":[{"sku":"case","on_hand":null}]}`, 422, `{"field":"items[0].on_hand"}`)
	in.expect("POST "+items+"/count", `{"id":"c2","items":[{"sku":"case","on_hand":0}]}`, 200, `{"replayed":false}`)
	in.expect("POST "+items+"/delist", `{"skus":["cable"]}`, 200, `{}`)
	in.expect("GET "+items+"?prefix=ca", "", 200, `{"items":[{"sku":"case","available":0}]}`)
	in.expect("GET "+items+"?prefix=cab&delisted=true", "", 200, `{"items":[{"delisted":true,"stock":4}]}`)
	in.expect("GET /v1/sales/s/summary", "", 200, `{"items":null,"totals":{"items":3}}`)
	in.expect("GET /v1/overview?sku=ON", "", 200, `{"detail":{"sale":{"items":[{"sku":"phone"}]}}}`)
}

func TestApplyingWhatWasReadInventsNoStock(t *testing.T) {
	t.Parallel()
	in := start(t, withSQLite(t))
	in.expect("PUT /v1/sales/s", shop, 200, `{}`)
	in.expect("POST /v1/sales/s/restock", `{"id":"truck","sku":"phone","quantity":4}`, 200, `{"stock":9}`)
	refusal := in.expect("PUT /v1/sales/s", in.send("GET /v1/sales/s", "").text, 422, `{"code":"invalid"}`)
	if !strings.Contains(refusal.text, "/spec") {
		t.Errorf("the refusal does not say what to do: %s", refusal.text)
	}
	in.expect("POST /v1/sales/s/items", in.send("GET /v1/sales/s/items?sku=phone", "").text, 422, `{"field":"items[0].available"}`)

	spec := in.expect("GET /v1/sales/s/spec", "", 200, `{"items":[{"stock":5},{},{"uses":[{"sku":"phone"}]}]}`).text
	in.expect("POST /v1/sales/s/plan", spec, 200, `{"changes":[]}`)
	in.expect("POST /v1/sales/s/plan", strings.Replace(spec, `"stock":5`, `"stock":6`, 1), 200, `{"changes":[{"of":"item","name":"phone"}]}`)
	in.expect("PUT /v1/sales/s", spec, 200, `{"items":[{"stock":9},{},{}]}`)
	in.expect("PUT /v1/sales/s", strings.Replace(spec, `"day"`, `"year"`, 1), 422, `{"field":"limits[0]"}`)
}

func TestACartChangesUntilItIsPaid(t *testing.T) {
	t.Parallel()
	in := start(t, withSQLite(t))
	const ann, flash = `{"buyer":"ann","id":"o1",`, `"lines":[{"sku":"flash","quantity":1}]`
	in.expect("PUT /v1/sales/s", shop, 200, `{}`)
	in.expect(order, ann+flash+`}`, 422, `{"code":"invalid"}`)
	in.expect(order, ann+flash+`,"keys":{"card":"4242"},"hold":"5m","meta":{"gift": true}}`, 200, `{"revision":1,"meta":{"gift":true}}`)
	in.expect(order, `{"buyer":"bob","id":"o1",`+flash+`,"keys":{"card":"4242"},"meta":null}`, 409, `{"code":"buyer_limit","name":"one-a-card"}`)
	in.expect(order, `{"buyer":"bob","id":"o1","lines":[{"sku":"case","quantity":3},{"sku":"phone","quantity":5}]}`,
		409, `{"code":"sold_out","short":[{"sku":"case","quantity":2},{"sku":"phone","quantity":4}]}`)
	in.expect(order, `{"buyer":"bob","id":"o1","credits":[{"balance":"points","amount":5}]}`, 200, `{"state":"held","lines":null}`)
	manyLines := `{"lines":[` + strings.Repeat("0,", 200) + `0]}`
	in.expect(order, `{"buyer":"cy","id":"o1",`+strings.Repeat(" ", smallBody)+`"meta":`+manyLines+`,"lines":[{"sku":"phone","quantity":1}]}`, 200, `{}`)

	in.expect(order+"/extend", ann+`"hold":"20m"}`, 200, `{"revision":2}`)
	in.expect(order+"/amend", ann+`"revision":1,"lines":[{"sku":"case","quantity":1}]}`, 409, `{"code":"stale_revision","revision":2}`)
	in.expect(order+"/amend", ann+`"revision":2,"lines":[{"sku":"case","quantity":1}]}`, 200, `{"lines":[{"sku":"case"}]}`)
	in.expect(order+"/confirm", ann+`"payment_id":"p1"}`, 200, `{"state":"sold","payment_id":"p1"}`)
	in.expect(order+"/confirm", ann+`"payment_id":"p2"}`, 409, `{"code":"already_paid","payment_id":"p1"}`)
	in.expect(order+"/repaid", `{"buyer":"ann","id":"o1"}`, 409, `{"code":"wrong_state","state":"sold"}`)

	in.expect("GET /v1/sales/s/orders?state=sold", "", 200, `{"orders":[{"buyer":"ann"}]}`)
	in.expect("GET /v1/sales/s/orders?buyer=bob&state=held", "", 200, `{"orders":[{"buyer":"bob"}]}`)
	in.expect("GET /v1/sales/s/orders?buyer=bob&from_redis=true", "", 422, `{"field":"from_redis"}`)
	in.expect("GET /v1/sales/s/orders?state=gone", "", 422, `{"code":"invalid"}`)
}
