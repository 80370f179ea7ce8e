package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/redistest"
	"github.com/stockade-go/stockade/internal/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/lock"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestShop(t *testing.T) {
	t.Parallel()
	book := must(sqlite.Open(t.Context(), sqltest.NewSQLite(t), ledger.Config{}))
	defer book.Close()
	client := must(stockade.New(redistest.Start(t).Client(), stockade.Config{}))
	defer client.Close(context.Background())
	shop := must(newShop(t.Context(), client, book, "secret"))

	secret := "secret"
	expect := func(target string, status int, text string) {
		t.Helper()
		r, w := httptest.NewRequest(http.MethodPost, target, nil), httptest.NewRecorder()
		r.Header.Set("Webhook-Secret", secret)
		shop.ServeHTTP(w, r)
		if w.Code != status || !strings.Contains(w.Body.String(), text) {
			t.Errorf("%s: got %d %q, want %d %q", target, w.Code, w.Body, status, text)
		}
	}
	for range 2 {
		expect("/checkout?buyer=ann&cart=1", 200, "held")
	}
	expect("/webhooks/payment?buyer=ann&cart=1&status=paid", 200, "sold")
	expect("/webhooks/payment?buyer=ann&cart=1&status=failed", 200, "already paid")
	for range 3 {
		expect("/checkout?buyer=ann&cart=2", 409, "buyer_limit")
	}
	expect("/checkout?buyer=ann&cart=2", 429, "")

	expect("/checkout?buyer=bob&cart=1", 200, "held")
	expect("/webhooks/payment?buyer=bob&cart=1&status=failed", 200, "cancelled")
	expect("/webhooks/payment?buyer=bob&cart=1&status=paid", 200, "return the payment")
	secret = "wrong"
	expect("/webhooks/payment?buyer=bob&cart=1&status=paid", 401, "")

	expect("/report", 200, "2 orders, 0 mismatches")
	must(must(lock.New(client, lock.Config{})).Grant(t.Context(), "report"))
	expect("/report", 409, "lock_busy")
}
