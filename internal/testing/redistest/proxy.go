package redistest

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Proxy forwards TCP connections to Redis or a database, and injects faults.
type Proxy struct {
	Addr string // host:port

	tb      TB
	rewrite func(request []byte) []byte

	requestDelay, replyDelay atomic.Int64

	mu      sync.Mutex
	target  string
	faults  []*Fault
	links   context.Context // ends the connections; stays ended while cut
	cut     context.CancelFunc
	flowing chan struct{} // closed unless the proxy is a black hole
}

// StartProxy starts a proxy in front of the host:port in target.
func StartProxy(tb TB, target string) *Proxy {
	tb.Helper()
	return startProxy(tb, target, func(request []byte) []byte { return request })
}

func startProxy(tb TB, target string, rewrite func(request []byte) []byte) *Proxy {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(tb, err)
	p := &Proxy{Addr: listener.Addr().String(), tb: tb, rewrite: rewrite, target: target, flowing: make(chan struct{})}
	p.Heal()
	tb.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.mu.Lock()
			go p.serve(p.links, client, p.target)
			p.mu.Unlock()
		}
	}()
	return p
}

// URL returns redis://host:port.
func (p *Proxy) URL() string { return "redis://" + p.Addr }

// Client returns a new Redis client with go-redis's default options.
func (p *Proxy) Client() *redis.Client {
	return closeLater(p.tb, redis.NewClient(&redis.Options{Addr: p.Addr}))
}

// SetLatency delays traffic by this much in each direction.
func (p *Proxy) SetLatency(eachWay time.Duration) {
	p.requestDelay.Store(int64(eachWay))
	p.replyDelay.Store(int64(eachWay))
}

// SetRoundTrip adds this much to each round trip, all of it to the reply. An
// idle Go process rounds a sleep up to a millisecond, so halves would add two.
func (p *Proxy) SetRoundTrip(delay time.Duration) {
	p.requestDelay.Store(0)
	p.replyDelay.Store(int64(delay))
}

// Cut closes every connection, and closes new ones at once, until Heal.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// Retarget closes every connection and sends new ones to another host:port, as
// when a managed service moves its endpoint. It also heals the proxy.
func (p *Proxy) Retarget(target string) {
	p.mu.Lock()
	p.cut()
	p.target = target
	p.mu.Unlock()
	p.Heal()
}

// Redirect sends new connections to another host:port and leaves the open ones
// alone, as when a DNS name or a virtual address moves.
func (p *Proxy) Redirect(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// Blackhole stalls all traffic and closes nothing. As after a real partition,
// Heal delivers what was sent meanwhile; Cut before it discards that.
func (p *Proxy) Blackhole() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isClosed(p.flowing) {
		p.flowing = make(chan struct{})
	}
}

// Heal undoes Cut and Blackhole.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links == nil || p.links.Err() != nil {
		p.links, p.cut = context.WithCancel(context.Background())
	}
	if !isClosed(p.flowing) {
		close(p.flowing)
	}
}

func (p *Proxy) gate() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.flowing
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
