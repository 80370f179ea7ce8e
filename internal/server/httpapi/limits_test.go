package httpapi

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

const take = "POST /v1/limits/take"

func TestChargeAndBan(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	in := startOn(t, rdb, prefix, Config{})
	const charge, rules = "POST /v1/limits/charge", `"rules":[{"name":"tokens","limit":10,"window":"1h","ban":"24h"}]}`
	in.expect(charge, `{"key":"ann",`+rules, 422, `{}`)
	in.expect(charge, `{"key":"ann","cost":25,"id":"a",`+rules, 200, `{"allowed":true,"remaining":0,"reset_after_ms":9000000}`)
	in.expect(charge, `{"key":"ann","cost":25,"id":"a",`+rules, 200, `{"replayed":true}`)
	in.expect(take, `{"key":"ann",`+rules, 200, `{"allowed":false,"banned":true,"retry_after_ms":86400000}`)
}

func TestLimitsAndCounters(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		in := startOn(t, rdb, prefix, Config{})
		const rules = `"rules":[{"name":"user","algorithm":"sliding-log","limit":2,"window":"24h"},{"name":"all","limit":3,"window":"240h","key":"site"}]}`
		in.expect("POST /v1/limits/peek", `{"key":"ann",`+rules, 200, `{"allowed":true,"rules":[{"remaining":2},{"remaining":3}]}`)
		in.expect(take, `{"key":"ann","cost":2,"id":"t",`+rules, 200, `{"allowed":true,"retry_after_ms":0,"rules":[{"remaining":0},{"remaining":1}]}`)
		in.expect(take, `{"key":"ann","cost":2,"id":"t",`+rules, 200, `{"allowed":true,"replayed":true}`)
		refused := in.expect(take, `{"key":"ann","wait":"5m",`+rules, 200, `{"allowed":false,"refused_by":"user"}`)
		if wait := refused.fields["retry_after_ms"].(float64); wait < 86_000_000 || wait > 86_401_000 {
			t.Errorf("retry after %v ms, want a day", wait)
		}
		in.expect(take, `{"key":"bob","cost":2,`+rules, 200, `{"allowed":false,"refused_by":"all"}`)
		in.expect(take, `{"key":"bob","cost":9,`+rules, 200, `{"allowed":false,"never":true}`)
		in.expect("POST /v1/limits/refund", `{"key":"ann","id":"t","units":1,`+rules, 200, `{"units":1,"rules":[{"remaining":1},{"remaining":2}]}`)
		in.expect("POST /v1/limits/reset", `{"key":"ann",`+rules, 200, `{}`)
		in.expect(take, `{"key":"ann","id":"u",`+rules, 200, `{"rules":[{"remaining":1},{"remaining":1}]}`)
		in.expect("POST /v1/limits/refund", `{"key":"ann","id":"u","units":0,`+rules, 200, `{"units":0}`)
		in.expect(take, `{"key":"ann","id":"v",`+rules, 200, `{"remaining":0}`)
		for _, unclear := range []string{``, `"units":null,`, `"all":false,`, `"all":true,"units":1,`} {
			in.expect("POST /v1/limits/refund", `{"key":"ann","id":"v",`+unclear+rules, 422, `{"field":"units"}`)
		}
		in.expect("POST /v1/limits/refund", `{"key":"ann","id":"v","all":true,`+rules, 200, `{"units":1}`)
		const siteRule = `"rules":[{"name":"all","limit":3,"window":"240h","key":"site"}]}`
		in.expect("POST /v1/limits/reset", `{"key":"ann",`+siteRule, 422, `{"code":"invalid"}`)
		in.expect("POST /v1/limits/peek", `{`+siteRule, 200, `{"remaining":1}`)
		in.expect("POST /v1/limits/reset", `{`+siteRule, 200, `{}`)
		in.expect("POST /v1/limits/peek", `{`+siteRule, 200, `{"remaining":3}`)
		in.expect(take, `{"key":"ann","rules":[{"name":"sms","limit":5,"calendar":"day","zone":"Asia/Shanghai"}]}`, 200, `{"remaining":4}`)
		for range 3 {
			in.expect(take, `{"key":"ann","wait":"5m","rules":[{"name":"slow","limit":1,"window":"100ms"}]}`, 200, `{"allowed":true}`)
		}

		const add = "POST /v1/counters/add"
		in.expect(add, `{"name":"likes","key":"p"}`, 200, `{"value":1}`)
		in.expect(add, `{"name":"likes","key":"p","delta":4,"id":"x"}`, 200, `{"value":5,"replayed":false}`)
		in.expect(add, `{"name":"likes","key":"p","delta":4,"id":"x"}`, 200, `{"value":5,"replayed":true}`)
		in.expect(add, `{"name":"likes","key":"p","delta":-6,"min":0}`, 409, `{"code":"out_of_bounds","value":5}`)
		in.expect("POST /v1/counters/reset", `{"name":"likes","key":"p"}`, 200, `{"value":5}`)
		in.expect("POST /v1/counters/get", `{"name":"likes","key":"p"}`, 200, `{"value":0}`)
	})
}
