package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/cli/shoptraffic"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

const (
	httpBatchesInFlight = 4
	httpBatchCalls      = 1000
)

// An httpBatcher sends whatever calls are waiting as one request, with no timer, as a client library would.
type httpBatcher chan *httpBatchCaller

// An httpBatchCaller makes one call at a time.
type httpBatchCaller struct {
	batcher      httpBatcher
	call, result []byte
	done         chan error
}

func startBatchedStockadeServer(e *env) (httpServer, error) {
	server, err := startStockadeServer(e)
	server.batched = true
	return server, err
}

func startHTTPBatcher(e *env, addr string) httpBatcher {
	waiting := make(httpBatcher, e.callers)
	for range httpBatchesInFlight {
		go waiting.serve(dialHTTP(e, addr))
	}
	e.Cleanup(func() { close(waiting) })
	return waiting
}

func (waiting httpBatcher) newCaller() httpSender {
	return &httpBatchCaller{batcher: waiting, done: make(chan error, 1)}
}

func (waiting httpBatcher) serve(conn *httpConn) {
	var callers []*httpBatchCaller
	for first := range waiting {
		runtime.Gosched() // The callers that the last answer woke are about to call again.
		callers = waiting.drain(append(callers[:0], first))
		conn.body = append(conn.body[:0], `{"calls":[`...)
		for _, c := range callers {
			conn.body = append(append(conn.body, c.call...), ',')
		}
		conn.body = append(conn.body[:len(conn.body)-1], "]}"...)

		// Only a result opens with this: a problem's status is not its first field, and strings escape quotes.
		answer, err := conn.sendBody("POST /v1/batch", "results")
		results := bytes.Split(answer, []byte(`{"status":`))[1:]
		if err == nil && len(results) != len(callers) {
			err = fmt.Errorf("%d results for %d calls", len(results), len(callers))
		}
		for i, c := range callers {
			if err == nil {
				c.result = append(c.result[:0], results[i]...)
			}
			c.done <- err
		}
	}
}

func (waiting httpBatcher) drain(callers []*httpBatchCaller) []*httpBatchCaller {
	for len(callers) < httpBatchCalls {
		select {
		case next := <-waiting:
			callers = append(callers, next)
		default:
			return callers
		}
	}
	return callers
}

// send returns the body with the brackets that follow it.
func (c *httpBatchCaller) send(methodAndPath, template string, seq int64, want string) ([]byte, error) {
	method, path, _ := strings.Cut(methodAndPath, " ")
	c.call = c.call[:0]
	for _, part := range [...]string{`{"method":"`, method, `","path":"`, path, `","body":`} {
		c.call = append(c.call, part...)
	}
	c.call = append(appendFilled(c.call, template, seq), '}')
	c.batcher <- c
	if err := <-c.done; err != nil {
		return nil, err
	}
	body, succeeded := bytes.CutPrefix(c.result, []byte(`200,"body":`))
	if !succeeded || !bytes.Contains(body, []byte(want)) {
		return nil, fmt.Errorf("%s: want 200 with %s, got: %s", methodAndPath, want, c.result)
	}
	return body, nil
}

// shopThroughBatches is a shop's committed checkouts. The library only stocks the shop and checks it.
func shopThroughBatches(ctx context.Context, e *env) (trial, error) {
	db, err := ledgerdsn.Open(ctx, e.dsn, ledger.Config{})
	if err != nil {
		return trial{}, err
	}
	e.Cleanup(func() { _ = db.Close() })
	sales, err := openSales(e, stockade.Config{}, sale.Config{Ledger: db, Passive: true})
	if err == nil {
		err = stockShop(ctx, sales, sale.Committed)
	}
	if err != nil {
		return trial{}, err
	}
	server, err := startStockadeServer(e)
	if err != nil {
		return trial{}, err
	}
	batcher := startHTTPBatcher(e, server.addr)
	callers := sync.Pool{New: func() any { return batcher.newCaller() }}
	step := func(route, body string, want sale.State) (tookEffect bool, err error) {
		c := callers.Get().(httpSender)
		defer callers.Put(c)
		answer, err := c.send(route, body, 0, `"replayed":`)
		return bytes.Contains(answer, []byte(`"replayed":false`)) && bytes.Contains(answer, []byte(`"state":"`+want+`"`)), err
	}
	client := shopClient{
		order: func(_ context.Context, c shoptraffic.Checkout) (bool, error) {
			body, err := json.Marshal(&c.Request)
			if err != nil {
				return false, err
			}
			return step(httpOrderRoute, string(body), sale.Held)
		},
		settle: func(_ context.Context, c shoptraffic.Checkout) (bool, error) {
			route := httpConfirmRoute
			if c.Cancels {
				route = httpOrderRoute + "/cancel"
			}
			return step(route, `{"buyer":"`+c.Buyer+`","id":"`+c.ID+`"}`, c.FinalState())
		},
	}
	inRedis := func(ctx context.Context) (shoptraffic.Totals, error) { return saleTotals(ctx, sales) }
	return shopTrial(e, fleet[shopClient]{client}, shopLedgerQueries.on(e), inRedis), nil
}
