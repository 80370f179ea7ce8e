package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// instant is a reading of this process's monotonic clock.
type instant = time.Duration

var processStart = time.Now()

func now() instant { return time.Since(processStart) }

// node is one primary. Under Sentinel it stands for whichever server is primary.
type node struct {
	client *redis.Client // the caller's pool, with the engine's socket timeout

	// The server's clock in microseconds, less now(). It errs low, so that a
	// deadline made from it has passed on the server once it has passed here.
	// Zero makes the first attempt late, and its reply sets the clock.
	clockOffsetUS atomic.Int64

	residents sync.Map // *lua.Script to *residence
	wait      atomic.Pointer[waitVerdict]

	mu           sync.Mutex
	replicas     replicaSet
	firstFailure instant
	lastFailure  instant
	failing      atomic.Bool
}

func (e *Engine) newNode(client *redis.Client) *node {
	return &node{client: client.WithTimeout(e.socketTimeout())}
}

// observeClock takes in a server time that was read between sent and received.
func (n *node) observeClock(serverUS int64, sent, received instant) {
	low, high := serverUS-received.Microseconds(), serverUS-sent.Microseconds()
	if offset := n.clockOffsetUS.Load(); offset < low || offset > high {
		n.clockOffsetUS.Store(low)
	}
}

// noteFailure records trouble with the node and returns when its outage began.
func (e *Engine) noteFailure(n *node, cause error) instant {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.replicas.validUntil = 0
	at := now()
	if n.firstFailure == 0 || at-n.lastFailure > e.config.Timeout {
		n.firstFailure = at
	}
	if !n.failing.Swap(true) {
		e.config.Logger.Warn("Redis is failing calls", "node", n.client.Options().Addr, "error", cause)
	}
	n.lastFailure = at
	return n.firstFailure
}

func (e *Engine) noteSuccess(n *node) {
	if !n.failing.Load() {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.firstFailure = 0
	// During a failover some connections fail while others work.
	if now()-n.lastFailure > time.Second && n.failing.Swap(false) {
		e.config.Logger.Info("Redis is answering again", "node", n.client.Options().Addr)
	}
}

// nodeFor returns the primary that serves key, as far as is known.
func (e *Engine) nodeFor(ctx context.Context, key string) (*node, error) {
	if e.only != nil {
		return e.only, nil
	}
	var client *redis.Client
	var err error
	if e.topologyKnown.Load() {
		client, err = e.cluster.MasterForKey(ctx, key)
	} else {
		client, err = AwaitWithin(ctx, e.connectTimeout(), func(ctx context.Context) (*redis.Client, error) {
			return e.cluster.MasterForKey(ctx, key)
		})
		if err == nil {
			e.topologyKnown.Store(true)
		}
	}
	if err != nil {
		return nil, err
	}
	return e.nodeOf(client), nil
}

func (e *Engine) nodeOf(client *redis.Client) *node {
	known, ok := e.nodes.Load(client)
	if !ok {
		known, _ = e.nodes.LoadOrStore(client, e.newNode(client))
	}
	return known.(*node)
}

// nodeAt returns the known primary with an address from a redirection, or nil.
func (e *Engine) nodeAt(address string) (found *node) {
	e.nodes.Range(func(_, known any) bool {
		n := known.(*node)
		if options := n.client.Options(); options.Addr == address || options.NodeAddress == address {
			found = n
		}
		return found == nil
	})
	return found
}

// refreshTopology starts to reload the slot map unless that is under way, and
// returns a channel that is closed when it is done.
func (e *Engine) refreshTopology() <-chan struct{} {
	done := make(chan struct{})
	if e.cluster == nil {
		close(done)
		return done
	}
	for !e.refreshing.CompareAndSwap(nil, &done) {
		if running := e.refreshing.Load(); running != nil {
			return *running
		}
	}
	go func() {
		defer close(done)
		defer e.refreshing.Store(nil)
		ctx, cancel := context.WithTimeout(e.life, e.socketTimeout())
		defer cancel()
		var primaries sync.Map
		err := e.cluster.ForEachMaster(ctx, func(_ context.Context, client *redis.Client) error {
			primaries.Store(client, e.nodeOf(client))
			return nil
		})
		if err != nil {
			return // the next failed call asks again
		}
		e.nodes.Range(func(client, _ any) bool {
			if _, current := primaries.Load(client); !current {
				e.nodes.Delete(client)
			}
			return true
		})
	}()
	return done
}

// RefreshTopology waits until the Cluster's slot map has been asked for anew.
func (e *Engine) RefreshTopology(ctx context.Context) error {
	select {
	case <-e.refreshTopology():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Primary returns a client of the primary that serves key.
func (e *Engine) Primary(ctx context.Context, key string) (*redis.Client, error) {
	n, err := e.nodeFor(ctx, key)
	if err != nil {
		return nil, Unavailable(err)
	}
	return n.client, nil
}

// EachPrimary calls visit for every primary, concurrently on Cluster.
func (e *Engine) EachPrimary(ctx context.Context, visit func(context.Context, *redis.Client) error) error {
	if e.only != nil {
		return visit(ctx, e.only.client)
	}
	return e.cluster.ForEachMaster(ctx, func(ctx context.Context, client *redis.Client) error {
		return visit(ctx, e.nodeOf(client).client)
	})
}
