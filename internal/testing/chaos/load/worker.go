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
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/lock"
)

const (
	clientsPerWorker  = 3
	buyersPerSale     = 90
	browsersPerSale   = 120
	latecomersPerSale = 600
	popUpBuyers       = lightShare
	// While the load is light, one caller in so many goes on.
	lightShare      = 20
	takersPerWorker = 400
	reportInterval  = 20 * time.Millisecond
	// afterFailure is how long a caller waits before it calls again.
	afterFailure = 20 * time.Millisecond
)

// The services besides the sales, which go by their names.
const (
	Locks  = "locks"
	Limits = "limits"
	// reading follows the name of a sale, for reads of its items.
	reading = ", item reads"
	// soldOut follows it for orders of an item without stock.
	soldOut = ", sold out"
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
	services := []string{Locks, Limits, PopUp.Name}
	for _, spec := range Sales {
		services = append(services, spec.Name)
	}
	return services
}

type worker struct {
	Settings
	coordinator *rpc.Client
	// busy is true while faults strike. Before and after, the load is light, so that slow cores do not look like an outage.
	busy   atomic.Bool
	buyers int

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
		var busy bool
		if err := coordinator.Call("Recorder.Record", w.takeBatch(), &busy); err != nil {
			return err
		}
		w.busy.Store(busy)
	}
}

func (w *worker) start(ctx context.Context) error {
	var fleet [clientsPerWorker]*Client
	for i := range fleet {
		var err error
		options := Options{Hooked: i == 0}
		for fleet[i], err = Connect(ctx, w.Redis, w.DSN, options); err != nil; fleet[i], err = Connect(ctx, w.Redis, w.DSN, options) {
			if !errors.Is(err, stockade.ErrUnavailable) {
				return err
			}
			time.Sleep(afterFailure)
		}
	}
	client := fleet[0].Client
	locks, locksErr := lock.New(client, lock.Config{Lease: Lease, WaiterTimeout: Lease})
	single, singleErr := limit.New(client, limit.Config{Rules: rules[:1]})
	double, doubleErr := limit.New(client, limit.Config{Rules: rules})
	if err := errors.Join(locksErr, singleErr, doubleErr); err != nil {
		return err
	}
	for _, spec := range Sales {
		offer := new(atomic.Pointer[string])
		for i := range buyersPerSale {
			go w.newBuyer(fleet[i%len(fleet)].Sales, spec, offer).shop(ctx)
		}
		for range browsersPerSale {
			go w.newBuyer(fleet[2].Sales, spec, nil).browse(ctx)
		}
		for i := 0; i < latecomersPerSale && spec.Shards <= 1; i++ {
			go w.newBuyer(fleet[1].Sales, spec, nil).comeTooLate(ctx)
		}
		go w.newBuyer(fleet[1].Sales, spec, offer).keepShop(ctx)
	}
	for i := range popUpBuyers {
		go w.newBuyer(fleet[i%len(fleet)].Sales, PopUp, nil).shopOnce(ctx)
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

// awaitBeat sleeps until the nth beat from now. Beats bring callers together, so that they share script calls.
func (c *caller) awaitBeat(n int) {
	const beat = 50 * time.Millisecond
	for !c.busy.Load() {
		if time.Sleep(5 * beat); c.staysOn {
			break
		}
	}
	time.Sleep(time.Duration(n)*beat - time.Duration(time.Now().UnixNano())%beat)
}

// caller is one goroutine of a worker.
type caller struct {
	*worker
	*rand.Rand
	name string
	ids  int
	// staysOn is true of the few who go on while the load is light.
	staysOn bool
}

func (w *worker) caller(role string, number int) *caller {
	return &caller{
		worker: w, name: fmt.Sprintf("%d%s%d", w.Worker, role, number), staysOn: number%lightShare == 0,
		Rand: rand.New(rand.NewPCG(w.Seed, uint64(w.Worker)<<32|uint64(role[0])<<16|uint64(number))),
	}
}

// newID is unique in a round.
func (c *caller) newID() string {
	c.ids++
	return fmt.Sprintf("%s.%d", c.name, c.ids)
}

func (c *caller) oneIn(n int) bool { return c.IntN(n) == 0 }
