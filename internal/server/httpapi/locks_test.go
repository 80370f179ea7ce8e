package httpapi

import (
	"context"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

const acquire = "POST /v1/locks/acquire"

func TestLockAcrossTwoInstances(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		a, b := startOn(t, rdb, prefix, Config{}), startOn(t, rdb, prefix, Config{})
		held := a.expect(acquire, `{"name":"job/1","lease":"1h"}`, 200, `{}`)
		holder := fmt.Sprintf(`{"name":"job/1","owner":%q}`, held.fields["owner"])
		b.expect(acquire, `{"name":"job/1"}`, 409, `{"code":"lock_busy"}`)
		b.expect(acquire, `{"name":"job/1","wait":"20ms"}`, 409, `{"code":"lock_busy"}`)
		b.expect("POST /v1/locks/renew", holder, 200, held.text)
		b.expect("POST /v1/locks/release", `{"name":"job/1","owner":"stranger"}`, 409, `{"code":"lock_not_held"}`)
		b.expect("GET /v1/locks", "", 200, `{"locks":["job/1"]}`)

		impatient, hangUp := context.WithCancel(t.Context())
		a.sendLater(impatient, acquire, `{"name":"job/1","owner":"first","wait":"5m"}`)
		b.await("GET /v1/locks/show?name=job/1", "", 200, `{"holders":[{"mode":"write"}],"waiters":[{"owner":"first"}]}`)
		second := a.sendLater(t.Context(), acquire, `{"name":"job/1","owner":"second","wait":"5m"}`)
		b.await("GET /v1/locks/show?name=job/1", "", 200, `{"waiters":[{},{}]}`)
		hangUp()
		b.await("GET /v1/locks/show?name=job/1", "", 200, `{"waiters":[{"owner":"second"}]}`)

		b.expect("POST /v1/locks/release", holder, 200, `{}`)
		if next := <-second; next.status != 200 || next.fields["fence"].(float64) <= held.fields["fence"].(float64) {
			t.Errorf("after %s came %s", held.text, next.text)
		}
		a.expect("POST /v1/locks/renew", holder, 409, `{"code":"lock_not_held"}`)
	})
}

func TestLockModes(t *testing.T) {
	t.Parallel()
	in := start(t, Config{})
	for range 2 {
		in.expect(acquire, `{"name":"doc","mode":"read","lease":"1h"}`, 200, `{}`)
		in.expect(acquire, `{"name":"pool","permits":2,"lease":"1h"}`, 200, `{}`)
	}
	in.expect(acquire, `{"name":"doc","mode":"write"}`, 409, `{"code":"lock_busy"}`)
	in.expect(acquire, `{"name":"pool","mode":"semaphore","permits":2}`, 409, `{"code":"lock_busy"}`)

	const both = `{"name":"a","also":["b"],"owner":"me"}`
	if got := in.expect(acquire, both, 200, `{"owner":"me"}`); len(got.fields["fences"].(map[string]any)) != 2 {
		t.Errorf("want two fences in %s", got.text)
	}
	in.expect(acquire, `{"name":"b"}`, 409, `{"code":"lock_busy"}`)
	in.expect("POST /v1/locks/release", both, 200, `{}`)
	in.expect(acquire, `{"name":"b"}`, 200, `{}`)
}

func TestNestedHoldsOfOneOwner(t *testing.T) {
	t.Parallel()
	const release, outer, inner = "POST /v1/locks/release", `{"name":"doc","owner":"me"}`, `{"name":"doc","owner":"me","hold_id":"2"}`
	in := start(t, Config{})
	held := in.expect(acquire, `{"name":"doc","owner":"me","lease":"1h"}`, 200, `{}`)
	for range 2 { // the repeat of a call whose answer was lost
		in.expect(acquire, `{"name":"doc","owner":"me","hold_id":"2","mode":"read"}`, 200, held.text)
	}
	in.expect(acquire, `{"name":"doc","mode":"read"}`, 409, `{"code":"lock_busy"}`)
	in.expect(release, outer, 200, `{}`)
	in.expect(release, outer, 409, `{"code":"lock_not_held"}`)
	in.expect("GET /v1/locks/show?name=doc", "", 200, `{"holders":[{"owner":"me","mode":"read"}]}`)
	in.expect(acquire, `{"name":"doc"}`, 409, `{"code":"lock_busy"}`)
	in.expect(release, inner, 200, `{}`)
	in.expect(acquire, `{"name":"doc"}`, 200, `{}`)
}

func TestLockWeightsLeastTimesAndBreaking(t *testing.T) {
	t.Parallel()
	const holder = `{"name":"pool","owner":"me"}`
	in := start(t, Config{})
	in.expect(acquire, `{"name":"pool","owner":"me","permits":3,"weight":2,"min_hold":"1h"}`, 200, `{}`)
	in.expect(acquire, `{"name":"other","lease":"1h"}`, 200, `{}`)
	in.expect("POST /v1/locks/release", holder, 200, `{}`)
	in.expect(acquire, `{"name":"pool","permits":3,"weight":2}`, 409, `{"code":"lock_busy"}`)
	in.expect("GET /v1/locks/held?prefix=po", "", 200, `{"locks":[{"name":"pool","holders":[{"owner":"me","weight":2,"released":true}]}]}`)
	in.expect("POST /v1/locks/break", holder, 200, `{}`)
	in.expect(acquire, `{"name":"pool","permits":3,"weight":3}`, 200, `{}`)
	in.expect("POST /v1/locks/break", holder, 409, `{"code":"lock_not_held"}`)

	for _, bad := range []string{`"weight":2`, `"permits":3,"weight":0`, `"min_hold":"1ms"`, `"hold_id":"a\tb"`} {
		in.expect(acquire, `{"name":"x",`+bad+`}`, 422, `{"code":"invalid"}`)
	}
	in.expect("POST /v1/locks/break", `{"name":"pool"}`, 422, `{"code":"invalid"}`)
	in.expect("GET /v1/locks/held?cursor=x", "", 422, `{"code":"invalid"}`)
}
