package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/internal/server/webhook"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

func init() {
	for _, db := range ledgerDatabases {
		on := deployment{database: db.database}
		register(
			benchmark{name: "webhook-" + db.name, extended: true, deployment: on, ours: contender{setup: deliverWebhooks}},
			benchmark{
				name: "webhook-stuck-" + db.name, extended: true, deployment: on,
				ours: contender{setup: orderBesideStuckWebhook}, peers: []contender{{name: "no webhook", setup: orderCommitted}},
			},
			benchmark{name: "feed-delay-" + db.name, extended: true, rounds: 1, metric: p99Latency, deployment: on, ours: contender{setup: longPollDelay}},
		)
	}
}

var webhookKey = []byte("the benchmark's signing key")

// openWithWebhook returns a committed sale whose held orders are posted to a receiver.
func openWithWebhook(ctx context.Context, e *env, receiver http.HandlerFunc) (*sale.Sales, error) {
	server := httptest.NewServer(receiver)
	e.Cleanup(server.Close)
	sender := webhook.NewSender([]webhook.Webhook{{Name: "bench", URL: server.URL, Key: webhookKey, Kinds: []sale.EventKind{sale.EventHeld}}})
	db, err := ledgerdsn.Open(ctx, e.dsn, ledger.Config{Hooks: sender.Hooks()})
	if err != nil {
		return nil, err
	}
	e.Cleanup(func() { _ = db.Close() })
	sales, err := openSales(e, stockade.Config{}, sale.Config{Ledger: db})
	if err != nil {
		return nil, err
	}
	return sales, applyCommittedFlashSale(ctx, sales)
}

// deliverWebhooks times from the first order until a receiver, which checks and decodes each request, has had them all.
func deliverWebhooks(ctx context.Context, e *env) (trial, error) {
	const orders = 100_000
	verifier, err := standardwebhooks.NewWebhookRaw(webhookKey)
	if err != nil {
		return trial{}, err
	}
	var mu sync.Mutex
	received := make(map[string]bool, orders) // by order
	receiving, finish := context.WithCancelCause(ctx)
	e.Cleanup(func() { finish(nil) })
	sales, err := openWithWebhook(ctx, e, func(_ http.ResponseWriter, r *http.Request) {
		var payload struct{ Data struct{ Events []sale.Event } }
		body, err := io.ReadAll(r.Body)
		if err = errors.Join(err, verifier.Verify(body, r.Header), json.Unmarshal(body, &payload)); err != nil {
			finish(err)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, event := range payload.Data.Events {
			received[event.Order.ID] = true
		}
		if len(received) >= orders {
			finish(nil)
		}
	})
	return trial{
		run: func(ctx context.Context) (outcome, error) {
			if err := forEachOrder(ctx, orders, e.callers, orderOn(sales)); err != nil {
				return outcome{}, err
			}
			select {
			case <-receiving.Done():
			case <-time.After(clientTimeout):
			}
			return outcome{counted: orders}, nil
		},
		check: func(context.Context, int64) error {
			mu.Lock()
			defer mu.Unlock()
			for seq := range int64(orders) {
				if !received[orderName(seq)] {
					return errors.Join(fmt.Errorf("the receiver lacks order %d", seq), context.Cause(receiving))
				}
			}
			return nil
		},
	}, err
}

func orderBesideStuckWebhook(ctx context.Context, e *env) (trial, error) {
	sales, err := openWithWebhook(ctx, e, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does net/http notice that the sender has left.
		<-r.Context().Done()
	})
	return ledgerTables(sale.Held).trial(e, orderOn(sales).byAnyCaller), err
}

// longPollDelay times from the start of an order, which is before its commit, until a long poll
// on a server that shares no connection with the order's client has its event.
func longPollDelay(ctx context.Context, e *env) (trial, error) {
	const orders = 100
	sales, err := openCommitted(ctx, e)
	if err != nil {
		return trial{}, err
	}
	db, err := ledgerdsn.Open(ctx, e.dsn, ledger.Config{})
	if err != nil {
		return trial{}, err
	}
	e.Cleanup(func() { _ = db.Close() })
	api, err := httpapi.New(e.defaultClient(), httpapi.Config{Ledger: db})
	if err != nil {
		return trial{}, err
	}
	server := httptest.NewServer(api)
	e.Cleanup(func() {
		server.Close()
		_ = api.Close(ctx)
	})
	return trial{
		run: func(ctx context.Context) (result outcome, err error) {
			var page sale.EventPage
			for seq := range int64(orders) {
				began, placed := make(chan time.Time, 1), make(chan error, 1)
				// The pause lets the poll begin to wait, and puts the commit anywhere between two looks at the ledger.
				time.AfterFunc(30*time.Millisecond+rand.N(50*time.Millisecond), func() {
					began <- time.Now()
					_, err := orderOn(sales)(ctx, seq)
					placed <- err
				})
				page, err = longPoll(ctx, server.URL+"/v1/events?kind=held&wait=10s&cursor="+page.Next)
				result.latencies = append(result.latencies, time.Since(<-began))
				if err = errors.Join(err, <-placed); err != nil || len(page.Events) != 1 || page.Events[0].Order.ID != orderName(seq) {
					return result, errors.Join(fmt.Errorf("the poll for order %d got %v", seq, page.Events), err)
				}
				result.counted++
			}
			return result, nil
		},
		check: func(ctx context.Context, counted int64) error { return checkTaken(ctx, sales, benchSale, counted) },
	}, nil
}

func longPoll(ctx context.Context, url string) (page sale.EventPage, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return page, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&page)
	return page, err
}
