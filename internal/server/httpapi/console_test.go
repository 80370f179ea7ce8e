package httpapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSearchPutsTheBestMatchesFirst(t *testing.T) {
	t.Parallel()
	names := []string{"IPHONE", "a-iphone", "iphone-case", "ipad", "iphone"}
	for text, want := range map[string][]string{
		" iphone\t": {"iphone", "IPHONE", "iphone-case", "a-iphone"},
		"CASE":      {"iphone-case"},
		"  ":        names,
		"pixel":     nil,
	} {
		if got := search(names, text, func(name string) string { return name }); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestTheOverviewSearchesSalesAndItems(t *testing.T) {
	t.Parallel()
	in := start(t, Config{})
	items := []string{`{"sku":"iphone","stock":0}`, `{"sku":"TV-1","stock":1}`, `{"sku":"gone","stock":1}`}
	for i := range 300 {
		items = append(items, fmt.Sprintf(`{"sku":"iphone-case-%d","stock":1}`, i))
	}
	in.expect("PUT /v1/sales/shop", `{"durability":"redis-only","items":[`+strings.Join(items, ",")+`]}`, 200, `{}`)
	in.expect("POST /v1/sales/shop/items/delist", `{"skus":["gone"]}`, 200, `{}`)
	in.expect("PUT /v1/sales/a-shop", `{"durability":"redis-only","items":[{"sku":"tv","stock":0}]}`, 200, `{}`)

	for query, want := range map[string]string{
		"search=+Shop+&limit=1":               `{"sales":[{"name":"shop"}],"matches":2,"total":2}`,
		"only=sold_out":                       `{"sales":[{"name":"a-shop"}],"matches":1}`,
		"only=trouble":                        `{"sales":[],"matches":0,"total":2}`,
		"sale=shop&sku=+iPhone+&item_limit=2": `{"detail":{"by_prefix":true,"sale":{"items":[{"sku":"iphone","phase":"sold_out"},{"phase":"open"}]}}}`,
		"sale=shop&sku=tv":                    `{"detail":{"more_items":0,"sale":{"items":[{"sku":"TV-1"}]}}}`,
		"sale=shop&sku=gone":                  `{"detail":{"sale":{"items":[{"phase":"delisted"}]}}}`,
		"sale=shop&sku=gon":                   `{"detail":{"sale":{"items":[]}}}`,
		"sale=shop&sku=a%00b":                 `{"detail":{"sale":{"items":[]}}}`,
	} {
		in.await("GET /v1/overview?"+query, "", 200, want)
	}
	for _, query := range []string{"limit=-1", "item_limit=501", "only=closed"} {
		field, _, _ := strings.Cut(query, "=")
		in.expect("GET /v1/overview?"+query, "", 422, `{"field":"`+field+`"}`)
	}
}

func TestATokenCanReadItsScope(t *testing.T) {
	t.Parallel()
	start(t, Config{}).expect("GET /v1/token", "", 200, `{"scope":"admin"}`)
	tokens, _ := Tokens{}.With("support", "read", "read-secret")
	start(t, Config{Tokens: tokens}).with("Authorization", "Bearer read-secret").expect("GET /v1/token", "", 200, `{"name":"support","scope":"read"}`)
}
