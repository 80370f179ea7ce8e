package redistest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

type proxied struct {
	*redistest.Proxy
	direct, through *redis.Client
	key             string
}

func startProxied(t *testing.T) proxied {
	t.Helper()
	t.Parallel()
	direct, prefix := redistest.Shared(t)
	proxy := redistest.StartProxy(t, direct.Options().Addr)
	through := redis.NewClient(&redis.Options{Addr: proxy.Addr, MaxRetries: -1, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = through.Close() })
	return proxied{proxy, direct, through, prefix + "counter"}
}

func (p proxied) incr(t *testing.T) <-chan error {
	result := make(chan error, 1)
	go func() { result <- p.through.Incr(t.Context(), p.key).Err() }()
	return result
}

func TestDropReplyRunsAllOfALargeRequest(t *testing.T) {
	p := startProxied(t)
	fault := p.DropReply(p.key)
	if p.through.Eval(t.Context(), "return redis.call('INCR', KEYS[1])", []string{p.key}, strings.Repeat("x", 1<<20)).Err() == nil {
		t.Fatal("the reply arrived")
	}
	<-fault.Ran()
	wantValue(t, p.direct, p.key, "1")
	check(t, <-p.incr(t))
}

func TestHeldRequestOutlivesItsClient(t *testing.T) {
	p := startProxied(t)
	fault := p.HoldRequest(p.key)
	result := p.incr(t)
	<-fault.Matched()
	check(t, p.through.Close())
	<-result
	wantValue(t, p.direct, p.key, "")
	fault.Release()
	<-fault.Ran()
	wantValue(t, p.direct, p.key, "1")
}

func TestDelayedReplyWaitsForRelease(t *testing.T) {
	p := startProxied(t)
	fault := p.DelayReply(p.key)
	result := p.incr(t)
	<-fault.Ran()
	wantValue(t, p.direct, p.key, "1")
	if len(result) > 0 {
		t.Fatal("the reply came early")
	}
	fault.Release()
	check(t, <-result)
}

func TestDeliverTwiceShowsOneReply(t *testing.T) {
	p := startProxied(t)
	p.DeliverTwice(p.key)
	check(t, <-p.incr(t))
	wantValue(t, p.through, p.key, "2")
}

func TestCutFailsCallsUntilHeal(t *testing.T) {
	p := startProxied(t)
	check(t, <-p.incr(t))
	p.Cut()
	if <-p.incr(t) == nil {
		t.Fatal("a call crossed a cut link")
	}
	p.Heal()
	check(t, <-p.incr(t))
	wantValue(t, p.direct, p.key, "2")
}

func TestBlackholeStallsCallsUntilHeal(t *testing.T) {
	p := startProxied(t)
	p.Blackhole()
	result := p.incr(t)
	select {
	case err := <-result:
		t.Fatalf("a call ended in a black hole: %v", err)
	case <-time.After(50 * time.Millisecond):
	}
	p.Heal()
	check(t, <-result)
}

func TestLatencyAppliesEachWay(t *testing.T) {
	p := startProxied(t)
	check(t, <-p.incr(t))
	p.SetLatency(20 * time.Millisecond)
	start := time.Now()
	check(t, <-p.incr(t))
	if took := time.Since(start); took < 40*time.Millisecond {
		t.Fatalf("the round trip took %v", took)
	}
}
