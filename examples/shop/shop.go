package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/limit/httplimit"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
)

type shop struct {
	sales         *sale.Sales
	locks         *lock.Locker
	webhookSecret []byte
}

func newShop(ctx context.Context, client *stockade.Client, book sale.Ledger, webhookSecret string) (_ http.Handler, err error) {
	s := &shop{webhookSecret: []byte(webhookSecret)}
	if s.sales, err = sale.New(client, sale.Config{Ledger: book}); err != nil {
		return nil, err
	}
	// Every instance may do this at every start: orders and stock stay as they are.
	if _, err := s.sales.Apply(ctx, catalog); err != nil {
		return nil, err
	}
	if s.locks, err = lock.New(client, lock.Config{}); err != nil {
		return nil, err
	}
	limiter, err := limit.New(client, limit.Config{
		Rules: []limit.Rule{{Name: "checkout", Algorithm: limit.SlidingLog, Limit: 5, Window: 10 * time.Minute}},
	})
	if err != nil {
		return nil, err
	}
	limited, err := httplimit.New(limiter, httplimit.Config{Key: buyerOf})
	if err != nil {
		return nil, err
	}

	mux := http.NewServeMux()
	mux.Handle("POST /checkout", limited(http.HandlerFunc(s.checkout)))
	mux.HandleFunc("POST /webhooks/payment", s.fromProvider(s.payment))
	mux.HandleFunc("POST /webhooks/top-up", s.fromProvider(s.topUp))
	mux.HandleFunc("POST /report", s.report)
	return mux, nil
}

// buyerOf stands in for your sign-in. A real shop never lets a request name its own buyer.
func buyerOf(r *http.Request) string { return r.FormValue("buyer") }

// report reads every order, so only one instance runs it at a time.
func (s *shop) report(w http.ResponseWriter, r *http.Request) {
	var audit sale.Audit
	err := s.locks.Do(r.Context(), "report", func(ctx context.Context, _ int64) (err error) {
		audit, err = s.sales.Audit(ctx, catalog.Name, sale.AuditOptions{})
		return err
	}, lock.Wait(0))
	answer(w, fmt.Sprintf("%d orders, %d mismatches", audit.Orders, audit.MismatchCount), err)
}

// answer keeps done, refused and unknown apart: an outage is never "sold out".
func answer(w http.ResponseWriter, done string, err error) {
	switch {
	case err == nil:
		fmt.Fprintln(w, done)
	case errors.Is(err, stockade.ErrRefused):
		http.Error(w, stockade.Code(err), http.StatusConflict)
	case errors.Is(err, stockade.ErrInvalid), errors.Is(err, stockade.ErrNotFound):
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		log.Print(err)
		w.Header().Set("Retry-After", "1")
		http.Error(w, "send the same request again", http.StatusServiceUnavailable)
	}
}
