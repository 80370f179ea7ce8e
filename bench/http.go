package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

const (
	httpConnections = 256

	httpSalePath     = "/v1/sales/" + benchSale
	httpOrderRoute   = "POST " + httpSalePath + "/orders"
	httpConfirmRoute = httpOrderRoute + "/confirm"
	httpTakeRoute    = "POST /v1/limits/take"
	httpAcquireRoute = "POST /v1/locks/acquire"
	httpReleaseRoute = "POST /v1/locks/release"
)

func init() {
	const bareName = "net/http, bare script on go-redis"
	phone, cart := httpSale{skus: []string{"phone"}}, httpSale{}
	for i := range 20 {
		cart.skus = append(cart.skus, fmt.Sprintf("sku-%02d", i))
	}
	paid := httpSale{skus: phone.skus, confirm: true}
	order, bare := phone.ours(sale.RedisOnly), phone.onRedis(bareName, httpPeerPooled)
	limit := httpLimitContender("", startStockadeServer, httpTakeBody)
	redisRate := func(client, kind string) contender {
		return httpLimitContender("net/http, redis_rate on "+client, httpPeer(kind), `{"key":"user-#"}`)
	}

	add := func(b benchmark, callers int, ours contender, peers ...contender) {
		// The main run leaves out those whose peer is weaker than another.
		isMain := strings.HasSuffix(b.name, "-pipelined") || strings.HasSuffix(b.name, "-batched")
		b.callers, b.ours, b.peers, b.extended = callers, ours, peers, !isMain
		register(b)
	}
	add(benchmark{name: "http-order", target: 1.5}, httpConnections, order, bare)
	add(benchmark{name: "http-committed", target: 5, deployment: deployment{database: onPostgres}}, httpConnections,
		phone.ours(sale.Committed), phone.onPostgres(2), phone.onPostgres(4), phone.onPostgres(8))
	add(benchmark{name: "http-limit", target: 1.5}, httpConnections, limit, redisRate("go-redis", httpPeerPooled))

	add(benchmark{name: "http-order-1"}, 1, order, bare)
	add(benchmark{name: "http-order-64"}, 64, order, bare)
	barePipelined, ratePipelined := phone.onRedis(bareName+" AutoPipeline", httpPeerPipelined), redisRate("go-redis AutoPipeline", httpPeerPipelined)
	add(benchmark{name: "http-order-pipelined"}, httpConnections, order, barePipelined)
	add(benchmark{name: "http-limit-pipelined"}, httpConnections, limit, ratePipelined)
	// These peers have no batch route, so each of their calls is still a request.
	add(benchmark{name: "http-order-batched"}, httpConnections, httpSale{skus: phone.skus, batched: true}.ours(sale.RedisOnly), barePipelined)
	add(benchmark{name: "http-limit-batched"}, httpConnections, httpLimitContender("", startBatchedStockadeServer, httpTakeBody), ratePipelined)
	library := shopOnStockade(sale.Committed, 1)
	library.name = "stockade as a Go library"
	add(benchmark{name: "http-shop-committed-batched", target: 0.7, deployment: deployment{database: onPostgres}}, 200, contender{setup: shopThroughBatches}, library)
	add(benchmark{name: "http-ceiling"}, httpConnections, order, phone.onNothing())
	add(benchmark{name: "http-confirm"}, httpConnections, paid.ours(sale.RedisOnly), paid.onRedis("net/http, bare script and SADD", httpPeerPooled))
	add(benchmark{name: "http-cart"}, httpConnections, cart.ours(sale.RedisOnly), cart.onRedis("net/http, bare cart script", httpPeerCart))
	add(benchmark{name: "http-lock"}, httpConnections,
		httpLockContender("", startStockadeServer), httpLockContender("net/http, redislock on go-redis", httpPeer(httpPeerPooled)))
	add(benchmark{name: "http-connections", metric: measured("MB"), rounds: 1}, 10_000, contender{setup: phone.memoryTrial})
}

func httpPeer(kind string) func(*env) (httpServer, error) {
	return func(e *env) (httpServer, error) { return startHTTPPeer(e, kind) }
}

// An httpSale is orders for one unit of each SKU, each by a new buyer.
type httpSale struct {
	skus    []string
	confirm bool // a call is an order and its confirm
	batched bool
}

func (w httpSale) each(format string) string {
	var parts []string
	for _, sku := range w.skus {
		parts = append(parts, fmt.Sprintf(format, sku))
	}
	return strings.Join(parts, ",")
}

func (w httpSale) call() httpCall {
	order := `{"buyer":"u#","id":"o#","lines":[` + w.each(`{"sku":%q,"quantity":1}`) + `]}`
	return func(c httpSender, seq int64) error {
		_, err := c.send(httpOrderRoute, order, seq, `"state":"held"`)
		if err == nil && w.confirm {
			_, err = c.send(httpConfirmRoute, `{"buyer":"u#","id":"o#"}`, seq, `"state":"sold"`)
		}
		return err
	}
}

func checkHTTPCount(what string, got, want int64, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("%d %s, want %d", got, what, want)
	}
	return err
}

func (w httpSale) ours(durability sale.Durability) contender {
	return contender{setup: func(_ context.Context, e *env) (trial, error) {
		_, t, err := w.onStockade(e, durability)
		return t, err
	}}
}

func (w httpSale) onStockade(e *env, durability sale.Durability) (httpServer, trial, error) {
	server, err := startStockadeServer(e)
	if err != nil {
		return server, trial{}, err
	}
	server.batched = w.batched
	control := dialHTTP(e, server.addr)
	items := w.each(`{"sku":%q,"per_buyer":1,"stock":` + strconv.Itoa(plentyOfStock) + `}`)
	_, err = control.send("PUT "+httpSalePath, fmt.Sprintf(`{"durability":%q,"hold":%q,"items":[%s]}`, durability, benchHold, items), 0, "items")
	return server, server.trial(e, w.call(), func(_ context.Context, counted int64) error {
		var current struct{ Items []sale.Item }
		body, err := control.send("GET "+httpSalePath, "", 0, "items")
		if err := errors.Join(err, json.Unmarshal(body, &current)); err != nil {
			return err
		}
		last := current.Items[len(w.skus)-1]
		if w.confirm {
			return checkHTTPCount("units are sold", last.Sold, counted, nil)
		}
		return checkHTTPCount("units are held", last.Held, counted, nil)
	}), err
}

func (w httpSale) onRedis(name, kind string) contender {
	return contender{name: name, setup: func(ctx context.Context, e *env) (trial, error) {
		server, err := startHTTPPeer(e, kind)
		if err != nil {
			return trial{}, err
		}
		rdb, key := e.defaultClient(), bareSaleKeys[0]
		left := func() (int64, error) { return rdb.Get(ctx, key).Int64() }
		if kind == httpPeerCart {
			left = func() (int64, error) { return rdb.HGet(ctx, key, w.skus[0]).Int64() }
			for _, sku := range w.skus {
				err = errors.Join(err, rdb.HSet(ctx, key, sku, plentyOfStock).Err())
			}
		} else {
			err = rdb.Set(ctx, key, plentyOfStock, 0).Err()
		}
		return server.trial(e, w.call(), func(_ context.Context, counted int64) error {
			units, err := left()
			return checkHTTPCount("units were taken", plentyOfStock-units, counted, err)
		}), err
	}}
}

// onPostgres has a small pool, as more connections only queue on the stock's row.
func (w httpSale) onPostgres(pool int) contender {
	return contender{name: fmt.Sprintf("net/http, one statement, pool of %d", pool), setup: func(ctx context.Context, e *env) (trial, error) {
		db := sqltest.Open(e, e.dsn)
		if _, err := db.ExecContext(ctx, httpPeerSchema); err != nil {
			return trial{}, err
		}
		server, err := startHTTPPeer(e, httpPeerPostgres+strconv.Itoa(pool))
		if err != nil {
			return trial{}, err
		}
		return server.trial(e, w.call(), func(ctx context.Context, counted int64) error {
			var rows int64
			err := db.QueryRowContext(ctx, "SELECT count(*) FROM orders").Scan(&rows)
			return checkHTTPCount("orders are stored", rows, counted, err)
		}), nil
	}}
}

// onNothing is the most that net/http and the load generator can do on the machine.
func (w httpSale) onNothing() contender {
	return contender{name: "net/http, empty handler", setup: func(_ context.Context, e *env) (trial, error) {
		server, err := startHTTPPeer(e, httpPeerEmpty)
		if err != nil {
			return trial{}, err
		}
		return server.trial(e, w.call(), func(ctx context.Context, _ int64) error {
			keys, err := e.primaries[0].DBSize(ctx).Result()
			return checkHTTPCount("keys were written", keys, 0, err)
		}), nil
	}}
}

// memoryTrial keeps every connection ordering without a pause, which needs the
// most memory, and fails on any answer but an accepted order.
func (w httpSale) memoryTrial(_ context.Context, e *env) (trial, error) {
	const ordersEach = 20
	server, t, err := w.onStockade(e, sale.RedisOnly)
	return trial{check: t.check, run: func(ctx context.Context) (outcome, error) {
		var callers sync.WaitGroup
		errs, latencies := make([]error, e.callers), make([]time.Duration, e.callers*ordersEach)
		for caller := range e.callers {
			callers.Go(func() {
				for seq := caller; seq < len(latencies) && errs[caller] == nil; seq += e.callers {
					began := time.Now()
					_, errs[caller] = t.call(ctx, caller, int64(seq))
					latencies[seq] = time.Since(began)
				}
			})
		}
		callers.Wait()
		megabytes, err := server.peakMegabytes()
		return outcome{counted: int64(len(latencies)), latencies: latencies, value: megabytes}, cmp.Or(cmp.Or(errs...), err)
	}}, err
}

const (
	httpDailyLimit = 1000
	httpLimitKeys  = 100_000
	httpTakeBody   = `{"key":"user-#","rules":[{"name":"api","limit":1000,"window":"24h"}]}`
)

func httpLimitContender(name string, start func(*env) (httpServer, error), body string) contender {
	return contender{name: name, setup: func(_ context.Context, e *env) (trial, error) {
		server, err := start(e)
		if err != nil {
			return trial{}, err
		}
		var takesOfFirst atomic.Int64
		take := func(c httpSender, seq int64) ([]byte, error) {
			if seq %= httpLimitKeys; seq == 0 {
				takesOfFirst.Add(1)
			}
			return c.send(httpTakeRoute, body, seq, `"allowed":true`)
		}
		return server.trial(e, func(c httpSender, seq int64) error {
			_, err := take(c, seq)
			return err
		}, func(context.Context, int64) error {
			var decision struct{ Remaining int64 }
			answer, err := take(dialHTTP(e, server.addr), 0)
			err = errors.Join(err, json.Unmarshal(answer, &decision))
			return checkHTTPCount("units of the first key are used", httpDailyLimit-decision.Remaining, takesOfFirst.Load(), err)
		}), nil
	}}
}

// httpLockContender locks and unlocks a new name in each call.
func httpLockContender(name string, start func(*env) (httpServer, error)) contender {
	const holder = `{"name":"job-#","owner":"worker-#"}`
	return contender{name: name, setup: func(_ context.Context, e *env) (trial, error) {
		server, err := start(e)
		if err != nil {
			return trial{}, err
		}
		call := func(c httpSender, seq int64) error {
			_, err := c.send(httpAcquireRoute, holder, seq, `"owner"`)
			if err == nil {
				_, err = c.send(httpReleaseRoute, holder, seq, "{}")
			}
			return err
		}
		return server.trial(e, call, func(context.Context, int64) error {
			// The first lock is free again, and then excludes a rival.
			c := dialHTTP(e, server.addr)
			if _, err := c.send(httpAcquireRoute, `{"name":"job-0","owner":"next"}`, 0, `"owner"`); err != nil {
				return err
			}
			if call(c, 0) == nil {
				return errors.New("two owners held one lock")
			}
			return nil
		}), nil
	}}
}
