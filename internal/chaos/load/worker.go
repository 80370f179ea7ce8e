// Package load is the work of one process in a fault run: orders, locks and
// limits, with a report of every answer.
package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/rpc"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/chaos/history"
	"github.com/stockade-go/stockade/internal/ledgerdsn"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
)

const (
	buyersPerWorker = 1200
	takersPerWorker = 200
	reportInterval  = 20 * time.Millisecond
	// afterFailure is how long a caller waits before it calls again.
	afterFailure = 20 * time.Millisecond
)

// The services besides the sales, which go by their names.
const (
	Locks  = "locks"
	Limits = "limits"
)

// Settings is all that a worker knows.
type Settings struct {
	// Worker is unique in a round.
	Worker int
	Seed   uint64
	// Naive replaces Stockade with a bare script and a SET NX lock.
	Naive bool
	Redis Redis
	DSN   string
	// Coordinator serves Recorder and Resource by net/rpc.
	Coordinator string
}

// Redis says how to reach a deployment.
type Redis struct {
	Addrs      []string
	MasterName string
	Cluster    bool
	// Routes has the address to dial for each server. No other is dialled.
	Routes map[string]string
}

// Open returns a client that has go-redis's defaults, but for its routes.
func (r Redis) Open() redis.UniversalClient {
	return redis.NewUniversalClient(&redis.UniversalOptions{
		Addrs: r.Addrs, MasterName: r.MasterName, IsClusterMode: r.Cluster,
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			route, known := r.Routes[addr]
			if !known {
				return nil, fmt.Errorf("%s is not a server of this run", addr)
			}
			return new(net.Dialer).DialContext(ctx, network, route)
		},
	})
}

// Services names what a worker uses.
func Services(naive bool) []string {
	if naive {
		return []string{Tutorial.Name, Locks}
	}
	services := []string{Locks, Limits}
	for _, spec := range Sales {
		services = append(services, spec.Name)
	}
	return services
}

type worker struct {
	Settings
	coordinator *rpc.Client

	mu    sync.Mutex
	batch history.Batch
}

// Run works until the coordinator is gone.
func Run(ctx context.Context, settings Settings) error {
	coordinator, err := rpc.Dial("tcp", settings.Coordinator)
	if err != nil {
		return err
	}
	w := &worker{Settings: settings, coordinator: coordinator}
	w.takeBatch()
	if settings.Naive {
		w.startNaive(ctx)
	} else if err := w.start(ctx); err != nil {
		return err
	}
	for {
		time.Sleep(reportInterval)
		if err := coordinator.Call("Recorder.Record", w.takeBatch(), new(bool)); err != nil {
			return err
		}
	}
}

func (w *worker) start(ctx context.Context) error {
	db, err := ledgerdsn.Open(ctx, w.DSN, ledger.Config{})
	for ; errors.Is(err, stockade.ErrUnavailable); db, err = ledgerdsn.Open(ctx, w.DSN, ledger.Config{}) {
		time.Sleep(afterFailure)
	}
	if err != nil {
		return err
	}
	client, err := stockade.New(w.Redis.Open(), stockade.Config{})
	if err != nil {
		return err
	}
	sales, salesErr := sale.New(client, sale.Config{Ledger: db})
	locks, locksErr := lock.New(client, lock.Config{Lease: Lease, WaiterTimeout: Lease})
	single, singleErr := limit.New(client, limit.Config{Rules: rules[:1]})
	double, doubleErr := limit.New(client, limit.Config{Rules: rules})
	if err := errors.Join(salesErr, locksErr, singleErr, doubleErr); err != nil {
		return err
	}
	for i := range buyersPerWorker {
		b := &buyer{caller: w.caller("b", i), sales: sales, spec: Sales[i%len(Sales)]}
		go b.shop(ctx)
	}
	for i := range lockNames {
		go w.caller("h", i).hold(ctx, lockName(i), stockadeMutex(locks))
	}
	for i := range takersPerWorker {
		go w.caller("t", i).take(ctx, []*limit.Limiter{single, double}[i%2])
	}
	return nil
}

func (w *worker) takeBatch() history.Batch {
	w.mu.Lock()
	defer w.mu.Unlock()
	batch := w.batch
	w.batch = history.Batch{Worker: w.Worker, Answers: map[string]int64{}, Allowed: map[string]history.Usage{}}
	return batch
}

func (w *worker) note(change func(*history.Batch)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.batch)
}

func (w *worker) surprise(kind history.Kind, unless *history.Span, format string, args ...any) {
	violation := history.Violation{Kind: kind, Text: fmt.Sprintf(format, args...), Unless: unless}
	w.note(func(b *history.Batch) { b.Surprises = append(b.Surprises, violation) })
}

// answered counts a call, and reports whether it was done or refused. If not, it waits a moment.
func (w *worker) answered(service string, err error) bool {
	failed := errors.Is(err, stockade.ErrUnavailable) || errors.Is(err, stockade.ErrOutcomeUnknown) || errors.Is(err, context.DeadlineExceeded)
	if failed {
		w.note(func(b *history.Batch) { b.Failures++ })
		time.Sleep(afterFailure)
	} else {
		w.note(func(b *history.Batch) { b.Answers[service]++ })
	}
	return !failed
}

// caller is one goroutine of a worker.
type caller struct {
	*worker
	*rand.Rand
	name string
	ids  int
}

func (w *worker) caller(role string, number int) *caller {
	return &caller{
		worker: w, name: fmt.Sprintf("%d%s%d", w.Worker, role, number),
		Rand: rand.New(rand.NewPCG(w.Seed, uint64(w.Worker)<<32|uint64(role[0])<<16|uint64(number))),
	}
}

// newID is unique in a round.
func (c *caller) newID() string {
	c.ids++
	return fmt.Sprintf("%s.%d", c.name, c.ids)
}

func (c *caller) oneIn(n int) bool { return c.IntN(n) == 0 }
