// Package httpapi is the HTTP face of sales, locks, limits, counters and scripts.
// It decodes and encodes; every rule, bounds included, is the feature's own.
package httpapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel/trace"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/recent"
	"github.com/stockade-go/stockade/internal/core/workers"
	"github.com/stockade-go/stockade/internal/server/doctor"
	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/internal/server/metrics"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/stockadeotel"
)

const (
	defaultMaxConnections = 20_000
	defaultMaxRequests    = 20_000
	maxHeaderBytes        = 16 << 10

	readTimeout      = 10 * time.Second
	largeReadTimeout = 30 * time.Second
	writeTimeout     = 90 * time.Second
	idleTimeout      = 2 * time.Minute // longer than load balancers keep a connection
	callTimeout      = 15 * time.Second
	maxWait          = 5 * time.Minute // for a lock, a limit or an event
	jobTimeout       = time.Hour       // for an audit, a rebuild or a delete

	// closeGrace is how long open connections are still answered, and told to close, once the listener has closed.
	closeGrace   = 250 * time.Millisecond
	drainTimeout = callTimeout + 5*time.Second
)

// Config describes a Server.
type Config struct {
	// Engine's OnBatch is taken by the server.
	Engine stockade.Config
	// Ledger may be nil, for sales that are all redis-only.
	Ledger *ledger.Ledger
	Tokens Tokens
	// Certificate is nil for plain HTTP.
	Certificate *tls.Certificate
	// Policies are limits that callers use by name.
	Policies map[string]limit.Config
	// Scripts holds the Lua files that callers run by name. It may be nil.
	Scripts fs.FS
	// Tracing, unless nil, gets a span for each request and for the calls that it makes.
	Tracing trace.TracerProvider
	// StopDelay is how long a stopping server fails readiness and still serves,
	// so that load balancers can take it out first.
	StopDelay time.Duration
	// Past MaxConnections open, or MaxRequests in progress, the answer is "overloaded".
	MaxConnections, MaxRequests int
	Version                     string
}

// Server serves the API, the operations endpoints and the console.
type Server struct {
	config  Config
	log     *slog.Logger
	client  *stockade.Client
	sales   *sale.Sales
	locks   *lock.Locker
	metrics *metrics.Metrics
	tracer  trace.Tracer // nil without Tracing
	router  router
	workers *workers.Pool

	settings atomic.Pointer[settings]

	health   *health.Monitor
	glance   *health.Monitor // for the console
	findings recent.Reading[doctor.Report]
	// storeCause is the health.Cause that readiness last logged.
	storeCause atomic.Value

	connections, requests, bodyBytes quota
	deadline                         atomic.Pointer[sharedDeadline]
	lastFailureLog                   atomic.Int64

	sawOutagePolicy atomic.Bool     // a caller has sent an on_outage that answers without Redis
	leaving         atomic.Bool     // set for the StopDelay, and from then on
	stopping        context.Context // ends when the drain begins
	stop            context.CancelFunc
}

// New starts the background work on sales, which lasts until Close. The Redis
// client and the ledger stay the caller's to close.
func New(rdb redis.UniversalClient, config Config) (_ *Server, err error) {
	s := &Server{config: config, metrics: metrics.New(), log: cmp.Or(config.Engine.Logger, slog.Default())}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.workers = workers.New(s.stopping, 2*maxBatchCalls)
	s.connections.most = int64(s.fitOpenFiles(cmp.Or(config.MaxConnections, defaultMaxConnections)))
	s.requests.most = int64(cmp.Or(config.MaxRequests, defaultMaxRequests))
	s.bodyBytes.most = largeBodyBudget
	s.metrics.WatchLoad(s.connections.used.Load, s.requests.used.Load)

	if config.Tracing != nil {
		s.tracer, config.Engine = config.Tracing.Tracer(stockadeotel.Scope), stockadeotel.WithTracing(config.Engine, config.Tracing)
	}
	config.Engine.OnBatch = s.metrics.OnBatch
	if s.client, err = stockade.New(rdb, config.Engine); err != nil {
		return nil, err
	}
	saleConfig := sale.Config{OnOrder: s.metrics.OnOrder}
	if config.Ledger != nil {
		saleConfig.Ledger = config.Ledger
	}
	if s.sales, err = sale.New(s.client, saleConfig); err == nil {
		s.locks, err = lock.New(s.client, lock.Config{})
	}
	if err == nil {
		err = s.Reload(config)
	}
	if err != nil {
		_ = s.Close(context.Background())
		return nil, err
	}
	s.health = s.metrics.Watch(s.sales)
	s.glance = s.health.Brief()
	s.addRoutes()
	return s, nil
}

// Sales returns the server's sales. Orders placed through it count in the metrics.
func (s *Server) Sales() *sale.Sales { return s.sales }

// Close stops the background work and waits for the calls in progress.
func (s *Server) Close(ctx context.Context) error {
	s.stop()
	return s.client.Close(ctx)
}

// Serve answers on listener until ctx ends, and then finishes the requests in progress.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	if err := s.settings.Load().tokens.CheckAddress(listener.Addr()); err != nil {
		return err
	}
	server := &http.Server{
		Handler:        s,
		TLSConfig:      s.tlsConfig(),
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		ConnContext:    s.connectionOpened,
		ConnState:      s.connectionChanged,
		ErrorLog:       slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	ended := make(chan error, 1)
	go func() {
		if server.TLSConfig != nil {
			ended <- server.ServeTLS(listener, "", "")
		} else {
			ended <- server.Serve(listener)
		}
	}()
	select {
	case err := <-ended:
		return engine.Unavailable(err)
	case <-ctx.Done():
	}

	s.leaving.Store(true)
	if s.config.StopDelay > 0 {
		s.log.Info("failing readiness before the drain", "for", s.config.StopDelay.String())
		time.Sleep(s.config.StopDelay)
	}
	s.log.Info("draining", "requests", s.requests.used.Load())
	s.stop()
	_ = listener.Close()
	<-ended
	if s.connections.used.Load() > 0 {
		time.Sleep(closeGrace) // Shutdown would drop a request that is already on its way.
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(draining); err != nil {
		return engine.Unknown(fmt.Errorf("%d requests were cut off after %v", s.requests.used.Load(), drainTimeout))
	}
	return nil
}

// logFailure logs at most once a second, as an outage fails every request alike.
func (s *Server) logFailure(route string, p *problem) {
	if now := time.Now().Unix(); s.lastFailureLog.Swap(now) != now {
		s.log.Warn("requests are failing", "route", route, "code", p.Code, "detail", p.Detail)
	}
}
