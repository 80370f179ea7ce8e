package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/server/webhook"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

var webhookKey = []byte(strings.Repeat("k", 32))

// A receiver checks signatures, and keeps the buyers of the events that it accepts.
type receiver struct {
	url    string
	mu     sync.Mutex
	buyers []string
}

func startReceiver(t *testing.T, statusFor func(buyers []string) int) *receiver {
	r := &receiver{}
	verifier, _ := standardwebhooks.NewWebhookRaw(webhookKey)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var payload struct{ Data struct{ Events []sale.Event } }
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // The sender has stopped.
		}
		if err := errors.Join(verifier.Verify(body, request.Header), json.Unmarshal(body, &payload)); err != nil || request.URL.Path != "/" {
			t.Errorf("%s: %v", request.URL, err)
		}
		var buyers []string
		for _, event := range payload.Data.Events {
			buyers = append(buyers, event.Order.Buyer)
		}
		status := statusFor(buyers)
		if status == http.StatusOK {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.buyers = append(r.buyers, buyers...)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL + "/?token=url-secret"
	return r
}

func (r *receiver) await(t *testing.T, buyers ...string) {
	t.Helper()
	eventually(t, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !slices.Equal(r.buyers, buyers) {
			return fmt.Errorf("the receiver has %v, want %v", r.buyers, buyers)
		}
		return nil
	})
}

// sendingTo returns a starter of instances that share a ledger and a webhook.
func sendingTo(t *testing.T, url string) func() instance {
	rdb, prefix := redistest.Shared(t)
	dsn := sqltest.NewSQLite(t)
	return func() instance {
		sender := webhook.NewSender([]webhook.Webhook{{Name: "erp", URL: url, Key: webhookKey, Kinds: []sale.EventKind{sale.EventHeld}}})
		l, err := ledgerdsn.Open(t.Context(), dsn, ledger.Config{Hooks: sender.Hooks()})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = l.Close() })
		in := startOn(t, rdb, prefix, Config{Ledger: l})
		in.expect("PUT /v1/sales/s", manyPhones, 200, `{}`)
		return in
	}
}

// awaitFailure returns the webhook's health once its failure has a text.
func (in instance) awaitFailure(text string) (hook map[string]any) {
	in.t.Helper()
	eventually(in.t, func() error {
		health := in.send("GET /v1/sales/s/health", "")
		if !strings.Contains(health.text, text) || strings.Contains(health.text, "url-secret") {
			return errors.New(health.text)
		}
		hook = health.fields["hooks"].([]any)[0].(map[string]any)
		return nil
	})
	return hook
}

func TestInstancesTakeTurnsAtAWebhookThatNobodyWaitsFor(t *testing.T) {
	t.Parallel()
	thaw := make(chan struct{})
	r := startReceiver(t, func([]string) int {
		select {
		case <-thaw:
		case <-t.Context().Done():
		}
		return http.StatusOK
	})
	startInstance := sendingTo(t, r.url)
	instances := []instance{startInstance(), startInstance()}
	var buyers []string
	for i := range 40 {
		buyers = append(buyers, fmt.Sprint(i))
		instances[i%2].expect(order, phoneFor(buyers[i]), 200, `{}`)
		if i == 10 {
			close(thaw)
		}
	}
	r.await(t, buyers...)
	instances[0].await("GET /v1/sales/s/health", "", 200, `{"hooks":[{"name":"erp","behind":0}]}`)
}

func TestAReceiverThatIsDownLosesNothingAndBlamesNoEvent(t *testing.T) {
	t.Parallel()
	for _, down := range []int64{307, 400, 503} {
		t.Run(fmt.Sprint(down), func(t *testing.T) {
			t.Parallel()
			var status atomic.Int64
			status.Store(down)
			r := startReceiver(t, func([]string) int { return int(status.Load()) })
			startInstance := sendingTo(t, r.url)
			in := startInstance()
			in.expect(order, phoneFor("ann"), 200, `{}`)
			if hook := in.awaitFailure(fmt.Sprint("answered ", down)); hook["event_id"] != nil {
				t.Errorf("an event is blamed: %v", hook)
			}
			in.expect(order, phoneFor("bob"), 200, `{}`)
			if metrics := in.send("GET /metrics", "").text; !strings.Contains(metrics, `stockade_hook_failing{hook="erp",sale="s"} 1`) {
				t.Errorf("the failure is not in the metrics: %s", metrics)
			}
			_ = in.Close(t.Context())
			status.Store(http.StatusOK)
			startInstance()
			r.await(t, "ann", "bob")
		})
	}
}

func TestAnUnreachableWebhooksURLStaysSecret(t *testing.T) {
	t.Parallel()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(hangsUp.Close)
	in := sendingTo(t, hangsUp.URL+"/url-secret")()
	in.expect(order, phoneFor("ann"), 200, `{}`)
	in.awaitFailure("post the batch")
}

func TestOnlyAWebhookThatTheServerLacksIsRemoved(t *testing.T) {
	t.Parallel()
	r := startReceiver(t, func([]string) int { return http.StatusOK })
	in := sendingTo(t, r.url)()
	in.expect("DELETE /v1/hooks/erp", "", 422, `{"code":"invalid"}`)
	in.expect(order, phoneFor("ann"), 200, `{}`)
	r.await(t, "ann")

	dsn := sqltest.NewSQLite(t)
	var l *ledger.Ledger
	for _, hooks := range [][]ledger.Hook{webhook.NewSender([]webhook.Webhook{{Name: "erp"}}).Hooks(), nil} {
		opened, err := ledgerdsn.Open(t.Context(), dsn, ledger.Config{Hooks: hooks})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = opened.Close() })
		l = opened
	}
	without := start(t, Config{Ledger: l})
	without.expect("DELETE /v1/hooks/erp", "", 200, `{}`)
	without.expect("DELETE /v1/hooks/erp", "", 404, `{"code":"unknown_hook"}`)
}

func TestARejectedEventIsNamedAndCanBeSkipped(t *testing.T) {
	t.Parallel()
	r := startReceiver(t, func(buyers []string) int {
		if slices.Contains(buyers, "bad") {
			return http.StatusUnprocessableEntity
		}
		return http.StatusOK
	})
	in := sendingTo(t, r.url)()
	for _, buyer := range []string{"ann", "bob", "bad", "cy"} {
		in.expect(order, phoneFor(buyer), 200, `{}`)
	}
	id := quote(in.awaitFailure("event_id")["event_id"].(string))
	in.expect("GET /v1/sales/s/orders/history?buyer=bad&id=o1", "", 200, `{"events":[{"id":`+id+`}]}`)
	r.await(t, "ann", "bob")
	for _, mistyped := range []string{"x", "1-0-1-abc-0"} {
		in.expect("POST /v1/hooks/erp/skip", `{"event_id":`+quote(mistyped)+`}`, 422, `{"code":"invalid"}`)
	}
	in.expect("POST /v1/hooks/crm/skip", `{"event_id":`+id+`}`, 404, `{"code":"unknown_hook"}`)
	in.expect("POST /v1/hooks/erp/skip", `{"event_id":`+id+`}`, 200, `{}`)
	r.await(t, "ann", "bob", "cy")
}
