package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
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
	sales := must(sale.New(client, sale.Config{Ledger: book, Passive: true}))
	expectLeft := func(buyer string, money int64, want ...int64) {
		t.Helper()
		var got []int64
		for _, item := range must(sales.Get(t.Context(), catalog.Name)).Items {
			got = append(got, item.Available)
		}
		balances := append(must(sales.Balances(t.Context(), catalog.Name, buyer)), sale.Amount{})
		if !slices.Equal(got, want) || balances[0].Amount != money {
			t.Errorf("left: %v and %v, want %v and %d", got, balances, want, money)
		}
	}
	const cart = "&sku=phone-flash&sku=charger&sku=charger&sku=coupon-10&wallet=5000"

	// Without the money, nothing else in the cart is taken either.
	expect("/checkout?buyer=ann&cart=1"+cart, 409, "insufficient_balance")
	expectLeft("ann", 0, 1000, 100, 5000, 10_000)
	for range 2 {
		expect("/webhooks/top-up?buyer=ann&payment=p1&amount=6000", 200, "in the wallet")
		expect("/checkout?buyer=ann&cart=1"+cart, 200, "held, 47700 to pay")
	}
	expectLeft("ann", 1000, 999, 99, 4998, 9999)
	for range 2 {
		expect("/webhooks/payment?buyer=ann&cart=1&payment=p2&status=paid", 200, "sold")
	}
	expect("/webhooks/payment?buyer=ann&cart=1&payment=p3&status=paid", 200, "return the payment")
	expect("/webhooks/payment?buyer=ann&cart=1&payment=p4&status=failed", 200, "already paid")
	expect("/checkout?buyer=ann&cart=2&sku=phone-flash", 409, "buyer_limit")
	expect("/checkout?buyer=ann&cart=2&sku=charger&sku=coupon-10", 409, "buyer_limit")
	expect("/checkout?buyer=ann&cart=2&sku=charger", 429, "")

	expect("/webhooks/top-up?buyer=bob&payment=p5&amount=5000", 200, "5000")
	expect("/checkout?buyer=bob&cart=1"+cart, 200, "held")
	expect("/webhooks/payment?buyer=bob&cart=1&payment=p6&status=failed", 200, "cancelled")
	expectLeft("bob", 5000, 999, 99, 4998, 9999)
	expect("/webhooks/payment?buyer=bob&cart=1&payment=p7&status=paid", 200, "return the payment")
	expect("/checkout?buyer=bob&cart=2&sku=coupon-10", 400, "worth more")
	expect("/checkout?buyer=bob&cart=2&sku=charger&wallet=-1", 400, "wallet")
	expect("/checkout?buyer=bob&cart=2&sku=charger&wallet=1900", 200, "sold, 0 to pay")
	secret = "wrong"
	expect("/webhooks/payment?buyer=bob&cart=1&payment=p8&status=paid", 401, "")
	expect("/webhooks/top-up?buyer=bob&payment=p9&amount=1", 401, "")

	expect("/report", 200, "3 orders, 0 mismatches")
	must(must(lock.New(client, lock.Config{})).Grant(t.Context(), "report"))
	expect("/report", 409, "lock_busy")
}
