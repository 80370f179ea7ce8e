package redistest

import (
	"bytes"
	"slices"
	"sync"
)

type faultKind int

const (
	dropReply faultKind = iota
	holdRequest
	delayReply
	deliverTwice
)

// Fault is one fault, which strikes the next request that contains its match.
// Matching is case-sensitive, and go-redis sends command names in lower case.
// An empty match fits any request, a new connection's handshake too. Load a
// script before aiming at its EVALSHA, or the fault is spent on a NOSCRIPT.
type Fault struct {
	kind     faultKind
	match    []byte
	matched  chan struct{}
	ran      chan struct{}
	released chan struct{}
	release  sync.Once
}

// Matched is closed when the proxy has read the request.
func (f *Fault) Matched() <-chan struct{} { return f.matched }

// Ran is closed when the server has answered the request (both copies, for
// DeliverTwice) or has closed the connection.
func (f *Fault) Ran() <-chan struct{} { return f.ran }

// Release lets a held request or a delayed reply go on.
func (f *Fault) Release() { f.release.Do(func() { close(f.released) }) }

// DropReply lets the server run the request, and then closes the client's
// connection in place of the reply.
func (p *Proxy) DropReply(match string) *Fault { return p.arm(dropReply, match) }

// HoldRequest keeps the request from the server until Release, and delivers it
// then even if the client has closed its connection.
func (p *Proxy) HoldRequest(match string) *Fault { return p.arm(holdRequest, match) }

// DelayReply lets the server run the request, and keeps the reply until Release.
func (p *Proxy) DelayReply(match string) *Fault { return p.arm(delayReply, match) }

// DeliverTwice runs the request again before the client gets the first reply.
// The copy travels on a bare connection of its own, so this suits only a Redis
// with no password.
func (p *Proxy) DeliverTwice(match string) *Fault { return p.arm(deliverTwice, match) }

func (p *Proxy) arm(kind faultKind, match string) *Fault {
	f := &Fault{
		kind: kind, match: []byte(match),
		matched: make(chan struct{}), ran: make(chan struct{}), released: make(chan struct{}),
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, f)
	return f
}

// takeFault disarms and returns the oldest fault that fits request, if any.
func (p *Proxy) takeFault(request []byte) *Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, f := range p.faults {
		if bytes.Contains(request, f.match) {
			p.faults = slices.Delete(p.faults, i, i+1)
			close(f.matched)
			return f
		}
	}
	return nil
}

// Disarm takes back a fault that has not struck.
func (p *Proxy) Disarm(f *Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = slices.DeleteFunc(p.faults, func(armed *Fault) bool { return armed == f })
}
