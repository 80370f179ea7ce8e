package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

// A fault is what happens to one request.
type fault struct {
	kind  string
	first func() error
}

// A proxy stands before the server at two addresses, which a client takes for two servers.
type proxy struct {
	forward http.Handler
	urls    []string
	fronts  []*http.Server

	mu        sync.Mutex
	faults    []fault // for the next requests, at either address
	latency   time.Duration
	requests  int
	delayed   []*http.Request
	notBefore time.Time
	trouble   error
}

func startProxy(tb testproc.TB, target string) (*proxy, error) {
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target})
	forward.ErrorLog = log.New(io.Discard, "", 0)
	p := &proxy{forward: forward}
	for range 2 {
		listener, err := net.Listen("tcp", testproc.Addr(testproc.ReservePort(tb)))
		if err != nil {
			return nil, err
		}
		front := &http.Server{Handler: p}
		go func() { _ = front.Serve(listener) }()
		tb.Cleanup(func() { _ = front.Close() })
		p.urls, p.fronts = append(p.urls, "http://"+listener.Addr().String()), append(p.fronts, front)
	}
	return p, nil
}

func (p *proxy) locked(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *proxy) report(err error) { p.locked(func() { p.trouble = errors.Join(p.trouble, err) }) }

// arrive counts a request, and returns its fate.
func (p *proxy) arrive() (next fault, latency time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	if early := time.Until(p.notBefore); early > 0 {
		p.trouble = fmt.Errorf("a request came %v before its Retry-After", early)
	}
	if len(p.faults) == 0 {
		return fault{kind: "none"}, p.latency
	}
	next, p.faults = p.faults[0], p.faults[1:]
	return next, p.latency
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	fate, latency := p.arrive()
	time.Sleep(latency)
	if fate.first != nil {
		p.report(fate.first())
	}
	switch fate.kind {
	case "none":
		p.forward.ServeHTTP(w, r)
	case "lose_reply":
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	case "delay":
		p.locked(func() { p.delayed = append(p.delayed, r.Clone(context.Background())) })
		panic(http.ErrAbortHandler)
	case "hang":
		<-r.Context().Done()
	case "stall":
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "{")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	case "bad_gateway":
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
		http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
	case "overloaded":
		p.locked(func() { p.notBefore = time.Now().Add(time.Second) })
		w.Header().Set("Retry-After", "1")
		http.Error(w, `{"status":503,"code":"overloaded","detail":"too many requests"}`, http.StatusServiceUnavailable)
	case "unauthorized":
		r.Header.Del("Authorization")
		p.forward.ServeHTTP(w, r)
	default:
		p.report(fmt.Errorf("unknown fault %q", fate.kind))
	}
}

// deliver lets the delayed requests reach the server at last.
func (p *proxy) deliver() error {
	var delayed []*http.Request
	p.locked(func() { delayed, p.delayed = p.delayed, nil })
	if len(delayed) == 0 {
		return errors.New("no request was delayed")
	}
	for _, request := range delayed {
		p.forward.ServeHTTP(httptest.NewRecorder(), request)
	}
	return nil
}

// verdict returns what the client did wrong, or the faults that it never met.
func (p *proxy) verdict() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.faults) > 0 {
		return fmt.Errorf("no request met the fault %s", p.faults[0].kind)
	}
	return p.trouble
}
