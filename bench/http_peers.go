package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redis/redis_rate/v10"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/server/httpapi/gcpace"
	"github.com/stockade-go/stockade/sale"
)

// With httpPeerVariable set, this program is a peer's server: plain net/http
// handlers that take Stockade's requests, and check no token and no input.
const httpPeerVariable = "STOCKADE_BENCH_PEER"

func init() {
	if kind := os.Getenv(httpPeerVariable); kind != "" {
		log.Fatal(serveHTTPPeer(kind))
	}
}

func startHTTPPeer(e *env, kind string) (httpServer, error) {
	self, err := os.Executable()
	if err != nil {
		return httpServer{}, err
	}
	return startHTTPServer(e, exec.Command(self), httpPeerVariable+"="+kind)
}

// The kinds of peer.
const (
	httpPeerEmpty     = "empty"
	httpPeerPooled    = "pooled"
	httpPeerPipelined = "pipelined"
	httpPeerCart      = "cart"
	httpPeerPostgres  = "postgres:" // and the size of the pool
)

func serveHTTPPeer(kind string) error {
	gcpace.Start() // as in stockade serve
	mux := http.NewServeMux()
	if size, ok := strings.CutPrefix(kind, httpPeerPostgres); ok {
		pool, err := pgxpool.New(context.Background(), os.Getenv("STOCKADE_DB")+"&pool_max_conns="+size)
		if err != nil {
			return err
		}
		addPostgresHandler(mux, pool)
	} else if kind == httpPeerEmpty {
		mux.HandleFunc(httpOrderRoute, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"state":"held"}`)) })
	} else if err := addRedisHandlers(mux, kind); err != nil {
		return err
	}
	return http.ListenAndServe(os.Getenv("STOCKADE_LISTEN"), mux)
}

func plainHandler[In, Out any](call func(context.Context, *In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		out, err := call(r.Context(), &in)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(out)
	}
}

type plainOrder struct {
	State string `json:"state"`
}

func plainOrderIf(state string, count int64, err error) (plainOrder, error) {
	if err == nil && count != 1 {
		err = errors.New("refused")
	}
	return plainOrder{State: state}, err
}

const (
	httpPeerSchema = `
CREATE TABLE stock (sku text PRIMARY KEY, available bigint NOT NULL);
CREATE TABLE orders (buyer text, id text, sku text NOT NULL, quantity bigint NOT NULL, PRIMARY KEY (buyer, id));
INSERT INTO stock VALUES ('phone', 1000000000)`

	httpPeerStatement = `
WITH taken AS (UPDATE stock SET available = available - $4 WHERE sku = $3 AND available >= $4 RETURNING sku)
INSERT INTO orders SELECT $1, $2, sku, $4 FROM taken`
)

func addPostgresHandler(mux *http.ServeMux, pool *pgxpool.Pool) {
	mux.Handle(httpOrderRoute, plainHandler(func(ctx context.Context, in *sale.Request) (plainOrder, error) {
		tag, err := pool.Exec(ctx, httpPeerStatement, in.Buyer, in.ID, in.Lines[0].SKU, in.Lines[0].Quantity)
		return plainOrderIf("held", tag.RowsAffected(), err)
	}))
}

// httpCartScript is the bare script for several items. Keys: stock, buyers.
// Arguments: the buyer, then each SKU and quantity.
const httpCartScript = `
if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then return 2 end
local skus, left = {}, {}
for i = 2, #ARGV, 2 do skus[#skus + 1] = ARGV[i] end
for i, stock in ipairs(redis.call('HMGET', KEYS[1], unpack(skus))) do
  left[2 * i - 1], left[2 * i] = skus[i], stock - ARGV[2 * i + 1]
  if left[2 * i] < 0 then return 0 end
end
redis.call('HSET', KEYS[1], unpack(left))
redis.call('SADD', KEYS[2], ARGV[1])
return 1`

func addRedisHandlers(mux *http.ServeMux, kind string) error {
	options, err := redis.ParseURL(os.Getenv("STOCKADE_REDIS"))
	if err != nil {
		return err
	}
	options.PoolSize, options.ReadTimeout, options.PoolTimeout = httpConnections, clientTimeout, clientTimeout
	var rdb redis.UniversalClient = redis.NewClient(options)
	if kind == httpPeerPipelined {
		rdb, err = rdb.AutoPipelineWithOptions(&redis.AutoPipelineOptions{FullDuplex: true, MaxFlushDelay: 50 * time.Microsecond})
		if err != nil {
			return err
		}
	}

	script := redis.NewScript(bareSaleScript)
	if kind == httpPeerCart {
		script = redis.NewScript(httpCartScript)
	}
	mux.Handle(httpOrderRoute, plainHandler(func(ctx context.Context, in *sale.Request) (plainOrder, error) {
		args := []any{in.Buyer}
		for _, line := range in.Lines {
			if kind == httpPeerCart {
				args = append(args, line.SKU)
			}
			args = append(args, strconv.FormatInt(line.Quantity, 10))
		}
		reply, err := script.Run(ctx, rdb, bareSaleKeys, args...).Int64()
		return plainOrderIf("held", reply, err)
	}))
	mux.Handle(httpConfirmRoute, plainHandler(func(ctx context.Context, in *sale.Request) (plainOrder, error) {
		added, err := rdb.SAdd(ctx, "{sale}:paid", in.Buyer).Result()
		return plainOrderIf("sold", added, err)
	}))
	addLimitHandler(mux, redis_rate.NewLimiter(rdb))
	addLockHandlers(mux, rdb)
	return nil
}

// addLimitHandler has its rule built in, and is sent only the key.
func addLimitHandler(mux *http.ServeMux, limiter *redis_rate.Limiter) {
	type decision struct {
		Allowed      bool  `json:"allowed"`
		Remaining    int   `json:"remaining"`
		RetryAfterMS int64 `json:"retry_after_ms"`
	}
	rate := redis_rate.Limit{Rate: httpDailyLimit, Burst: httpDailyLimit, Period: 24 * time.Hour}
	mux.Handle(httpTakeRoute, plainHandler(func(ctx context.Context, in *struct{ Key string }) (decision, error) {
		result, err := limiter.Allow(ctx, in.Key, rate)
		if err != nil {
			return decision{}, err
		}
		return decision{Allowed: result.Allowed > 0, Remaining: result.Remaining, RetryAfterMS: result.RetryAfter.Milliseconds()}, nil
	}))
}

func addLockHandlers(mux *http.ServeMux, rdb redis.UniversalClient) {
	type holder struct {
		Name  string `json:"name"`
		Owner string `json:"owner"`
	}
	locks := redislock.New(rdb)
	mux.Handle(httpAcquireRoute, plainHandler(func(ctx context.Context, in *holder) (*holder, error) {
		_, err := locks.Obtain(ctx, in.Name, lockLease, &redislock.Options{Token: in.Owner})
		return in, err
	}))
	release := redis.NewScript(`return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0`)
	mux.Handle(httpReleaseRoute, plainHandler(func(ctx context.Context, in *holder) (struct{}, error) {
		deleted, err := release.Run(ctx, rdb, []string{in.Name}, in.Owner).Int()
		if err == nil && deleted != 1 {
			err = errors.New("not held")
		}
		return struct{}{}, err
	}))
}
