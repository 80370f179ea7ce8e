package httpapi

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// collections returns the JSON names of the lists and maps that t holds, at any depth.
func collections(t reflect.Type) (names []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for f := range t.Fields() {
		if isKeptAsText := f.Type == reflect.TypeFor[jsontext.Value](); isKeptAsText || !f.IsExported() {
			continue
		}
		if kind := f.Type.Kind(); kind == reflect.Slice || kind == reflect.Map {
			names = append(names, jsonName(f))
		}
		names = append(names, collections(f.Type)...)
	}
	return names
}

// fill repeats middle as often as fits in size.
func fill(size int64, start, middle, end string) string {
	return start + strings.Repeat(middle, (int(size)-len(start)-len(end))/len(middle)) + end
}

// It is not parallel, because it counts all that the process allocates. That
// caps the peak too, whenever the collector runs.
func TestLargestBodiesAreRefusedUnderAMemoryCap(t *testing.T) {
	in := start(t, Config{})
	refused := func(request, body, field string) {
		t.Helper()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := in.send(request, body)
		runtime.ReadMemStats(&after)
		if got.status/100 != 4 || len(got.text) > 2000 || field != "" && got.fields["field"] != field {
			t.Errorf("%s %.40s: got %d %.200s", request, body, got.status, got.text)
		}
		allocated, memoryCap := after.TotalAlloc-before.TotalAlloc, uint64(8*len(body)+1<<20)
		if allocated > memoryCap {
			t.Errorf("%s %.40s: allocated %d bytes, past the cap of %d", request, body, allocated, memoryCap)
		}
	}
	in.expect("PUT /v1/sales/s", phones, 200, `{}`)

	for _, rt := range in.router.routes {
		if rt.in == nil || !rt.hasBody() {
			continue
		}
		request := strings.Replace(rt.pattern, "{sale}", "s", 1)
		for _, name := range collections(rt.in) {
			if maxEntries[name] == 0 {
				t.Errorf("%s of %s needs a limit in maxEntries", name, rt.pattern)
			}
			refused(request, fill(rt.maxBody, `{"`+name+`":[`, `{},`, `{}]}`), name)
		}
	}
	const apply = "PUT /v1/sales/s"
	refused(apply, fill(maxSaleBody, `{"\u0069tems":[`, `null,`, `null]}`), "items")
	refused(apply, fill(maxSaleBody, `{"other":[`, `[],`, `[]]}`), "other")
	refused(apply, fill(maxSaleBody, `{"items":`, `[`, ``), "")
	refused(apply, fill(maxSaleBody, `{"`, `\u0080`, `":1}`), "")
	for _, name := range []string{"name", "hold", "starts_at", "durability"} {
		refused(apply, fill(maxSaleBody, `{"`+name+`":"`, "\u0080", `","items":[{"sku":"a","stock":1}]}`), name)
	}
	refused(apply, fill(maxSaleBody, `{"items":[{"stock":1,"sku":"`, "\u0080", `"}]}`), "items[0].sku")
	refused(apply, fill(maxSaleBody, `{"shards":`, "9", `}`), "shards")
}

func TestListsAreAcceptedUpToTheirLimits(t *testing.T) {
	t.Parallel()
	in := start(t, Config{})
	list := func(name, entry string, extra int64) string {
		entries := make([]string, maxEntries[name]+extra)
		for i := range entries {
			entries[i] = fmt.Sprintf(entry, i)
		}
		return strings.Repeat(" ", smallBody) + `"` + name + `":[` + strings.Join(entries, ",") + `]}`
	}
	const line = `"lines":[{"sku":"0","quantity":1}],`
	for _, c := range []struct{ request, start, name, entry string }{
		{"PUT /v1/sales/s", `{"durability":"redis-only",`, "items", `{"sku":"%d","stock":9}`},
		{order, `{"buyer":"a","id":"1",`, "lines", `{"sku":"%d","quantity":1}`},
		{order, `{"buyer":"a","id":"2",` + line, "credits", `{"balance":"%d","amount":1}`},
		{order, `{"buyer":"a","id":"3",` + line, "debits", `{"balance":"%d","amount":1}`},
		{acquire, `{"name":"x",`, "also", `"%d"`},
		{take, `{"key":"k",`, "rules", `{"name":"%d","limit":1,"window":"1s"}`},
	} {
		in.expect(c.request, c.start+list(c.name, c.entry, 1), 422, `{"field":"`+c.name+`"}`)
		in.expect(c.request, c.start+list(c.name, c.entry, 0), 200, `{}`)
	}
}
