package httpapi

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

func (in instance) awaitUse(q *quota, want int64) {
	in.t.Helper()
	eventually(in.t, func() error {
		if used := q.used.Load(); used != want {
			return fmt.Errorf("%d in use, want %d", used, want)
		}
		return nil
	})
}

func (in instance) expectOverload(request, body string) {
	in.t.Helper()
	if got := in.expect(request, body, 503, `{"code":"overloaded"}`); got.header.Get("Retry-After") != "1" {
		in.t.Errorf("no Retry-After in %v", got.header)
	}
}

func (in instance) dial() net.Conn {
	conn, err := net.Dial("tcp", in.addr)
	if err != nil {
		in.t.Fatal(err)
	}
	in.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestTooManyRequests(t *testing.T) {
	t.Parallel()
	in := start(t, Config{MaxRequests: 1})
	in.expect(acquire, `{"name":"x","lease":"1h"}`, 200, `{}`)
	in.awaitUse(&in.requests, 0)
	in.sendLater(t.Context(), acquire, `{"name":"x","wait":"5m"}`)
	in.awaitUse(&in.requests, 1)
	in.expectOverload(acquire, `{"name":"y"}`)
	in.expect("GET /readyz", "", 200, `{}`)
	if got := in.send("GET /metrics", ""); !strings.Contains(got.text, `stockade_http_requests_total{code="overloaded",route="acquire_lock"} 1`) {
		t.Errorf("the overload is not in %s", got.text)
	}
}

// The alert on failing orders, and the console's chart, go by these counts.
func TestAShedOrderCountsAsFailed(t *testing.T) {
	t.Parallel()
	in := start(t, Config{MaxRequests: 2})
	in.expect("PUT /v1/sales/s", phones, 200, `{}`)
	in.expect(order, phoneFor("ann"), 200, `{}`)
	in.awaitUse(&in.requests, 0)
	in.requests.take(1)
	in.expect("POST /v1/batch", `{"calls":[{"method":"POST","path":"/v1/sales/s/orders","body":`+phoneFor("bob")+`}]}`, 200, `{"results":[{"status":503}]}`)
	in.awaitUse(&in.requests, 1)
	in.requests.take(1)
	in.expectOverload(order, phoneFor("bob"))
	in.expectOverload("POST /v1/sales/%ff/orders", phoneFor("bob"))
	if got := in.send("GET /metrics", ""); !strings.Contains(got.text, `stockade_orders_total{outcome="overloaded",sale="s"} 2`) {
		t.Errorf("the shed orders are not in %s", got.text)
	}
}

func TestTooManyConnections(t *testing.T) {
	t.Parallel()
	in := start(t, Config{MaxConnections: 1})
	first := in.dial()
	in.awaitUse(&in.connections, 1)
	in.expectOverload("GET /v1/sales", "")
	in.expect("GET /healthz", "", 200, `{}`)
	_ = first.Close()
	in.await("GET /v1/sales", "", 200, `{}`)
}

func TestTooManyLargeBodies(t *testing.T) {
	t.Parallel()
	in := start(t, Config{})
	padding := strings.Repeat(" ", 2*smallBody)
	var slow net.Conn
	for range largeBodyBudget / maxSaleBody {
		slow = in.dial()
		fmt.Fprint(slow, "PUT /v1/sales/s HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nffffff\r\n", padding)
	}
	in.awaitUse(&in.bodyBytes, largeBodyBudget)
	in.expectOverload("PUT /v1/sales/s", padding+phones)
	in.expect("PUT /v1/sales/s", phones, 200, `{}`)
	_ = slow.Close()
	in.await("PUT /v1/sales/s", padding+phones, 200, `{}`)
}

func TestHeadersAreBounded(t *testing.T) {
	t.Parallel()
	in := start(t, Config{})
	if got, _ := in.with("Cookie", strings.Repeat("x", 2*maxHeaderBytes)).try(t.Context(), "GET /healthz", nil); got.status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("got %d", got.status)
	}
}

func TestDrainFinishesOrdersAndDismissesWaiters(t *testing.T) {
	t.Parallel()
	proxy, config := redistest.StartProxy(t, redistest.Start(t).Addr), Config{}
	config.Engine.Timeout = time.Minute
	in := startOn(t, proxy.Client(), "", config)
	in.expect("PUT /v1/sales/s", phones, 200, `{}`)
	in.expect(order, phoneFor("ann"), 200, `{}`)
	in.expect(acquire, `{"name":"x","lease":"1h"}`, 200, `{}`)
	waiter := in.sendLater(t.Context(), acquire, `{"name":"x","wait":"5m"}`)
	in.await("GET /v1/locks/show?name=x", "", 200, `{"waiters":[{}]}`)
	slow := proxy.DelayReply("slow-buyer")
	ordered := in.sendLater(t.Context(), order, phoneFor("slow-buyer"))
	<-slow.Ran()

	go func() { _ = in.drain() }()
	if got := <-waiter; got.status != 503 {
		t.Errorf("the waiter got %d %s", got.status, got.text)
	}
	time.Sleep(2 * closeGrace) // The order outlasts the closeGrace.
	slow.Release()
	if err := (<-ordered).is(200, `{"state":"held"}`); err != nil {
		t.Error(err)
	}
}
