package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

func TestAddressThatDropsPacketsIsGivenUpWhileItsDialHangs(t *testing.T) {
	t.Parallel()
	// No dial ends before the test does, so only the engine's timeout can end a call.
	hang := func(context.Context, string, string) (net.Conn, error) {
		<-t.Context().Done()
		return nil, net.ErrClosed
	}
	unused := []string{testproc.Addr(testproc.ReservePort(t))}
	for name, rdb := range map[string]redis.UniversalClient{
		"standalone":       redis.NewClient(&redis.Options{Addr: unused[0], Dialer: hang}),
		"context timeouts": redis.NewClient(&redis.Options{Addr: unused[0], Dialer: hang, ContextTimeoutEnabled: true}),
		"sentinel":         redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: unused, Dialer: hang}),
		"cluster":          redis.NewClusterClient(&redis.ClusterOptions{Addrs: unused, Dialer: hang}),
	} {
		t.Cleanup(func() { _ = rdb.Close() })
		for _, replicate := range []bool{false, true} {
			c := newCounter(t, rdb, engine.Config{Timeout: 200 * time.Millisecond})
			_, err := c.batcher.Do(ctx, engine.Call{Key: "a", Replicate: replicate}, "a")
			is(t, err, engine.ErrUnavailable)
			if errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "no answer from Redis within 40ms") {
				t.Errorf("%s gave %v", name, err)
			}
		}
	}
}

func TestDialSlowerThanTheWaitForItStillConnects(t *testing.T) {
	t.Parallel()
	shared, prefix := redistest.Shared(t)
	gaveUp := make(chan struct{})
	var dials atomic.Int64
	rdb := redis.NewClient(&redis.Options{Addr: shared.Options().Addr, PoolSize: 1, Dialer: func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		<-gaveUp
		return new(net.Dialer).DialContext(ctx, network, address)
	}})
	t.Cleanup(func() { _ = rdb.Close() })
	is(t, newCounter(t, rdb, engine.Config{Timeout: 100 * time.Millisecond}).add(ctx, prefix), engine.ErrUnavailable)
	close(gaveUp)
	is(t, newCounter(t, rdb, engine.Config{}).add(ctx, prefix), nil)
	wantCount(t, shared, prefix, "1")
	if dials.Load() != 1 {
		t.Errorf("it dialled %d times", dials.Load())
	}
}

func TestClientThatReadsReplicasLeavesADemotedPrimary(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 1, 1)
	cluster.SetFailureTimeout(time.Hour)
	old, promoted := cluster.Nodes[0], cluster.Nodes[1]
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{old.Addr, promoted.Addr}, RouteByLatency: true, PoolSize: 1})
	t.Cleanup(func() { _ = rdb.Close() })
	var failures atomic.Int64
	c := newCounter(t, rdb, engine.Config{OnBatch: func(_ string, _ int, _ time.Duration, err error) {
		if err != nil {
			failures.Add(1)
		}
	}})
	is(t, c.addReplicated("a"), nil)
	demoted, err := rdb.MasterForKey(ctx, "a")
	is(t, err, nil)

	is(t, promoted.Client().ClusterFailover(ctx).Err(), nil)
	cluster.AwaitFailover("a", old)
	cluster.Settle()
	is(t, c.add(ctx, "a"), nil)
	wantCount(t, promoted.Client(), "a", "2")
	// Had the script started there, Redis would have said READONLY, and Valkey "non local key".
	if failures.Load() > 0 {
		t.Error("the demoted primary ran the script")
	}
	// The application's own reads from replicas go on.
	is(t, demoted.Get(ctx, "a").Err(), nil)
}

func (c counter) addReplicated(key string) error {
	_, err := c.batcher.Do(ctx, engine.Call{Key: key, Replicate: true, Effect: engine.Idempotent}, key)
	return err
}

// logLines receives what is logged about replicas' states.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "a replica has") {
		l <- string(line)
	}
	return len(line), nil
}

func TestStalledReplicaIsLeftOutAloudUntilItCatchesUp(t *testing.T) {
	t.Parallel()
	// Redis never drops the replica, so only the engine can end the outage.
	servers := redistest.StartReplicated(t, 2, "--repl-timeout", "3600")
	stalled, healthy := servers.Replicas[0], servers.Replicas[1]
	log := make(logLines, 100)
	c := newCounter(t, servers.Client(), engine.Config{Timeout: 5 * time.Second, Logger: slog.New(slog.NewTextHandler(log, nil))})
	_, port, _ := net.SplitHostPort(stalled.Addr)
	writeUntilLogged := func(want string) {
		t.Helper()
		is(t, testproc.Poll(ctx, func() error {
			err := c.addReplicated("a")
			for len(log) > 0 {
				if line := <-log; strings.Contains(line, want) && strings.Contains(line, "port="+port) {
					return nil
				}
			}
			return errors.Join(err, errors.New("not logged: "+want))
		}), nil)
	}

	stalled.Pause()
	writeUntilLogged("level=WARN")
	is(t, c.addReplicated("b"), nil)
	wantCount(t, healthy.Client(), "b", servers.Client().Get(ctx, "b").Val())
	strict := newCounter(t, servers.Client(), engine.Config{Replicas: 2, Timeout: time.Second})
	is(t, strict.addReplicated("c"), engine.ErrOutcomeUnknown)

	stalled.Resume()
	writeUntilLogged("caught up")
	is(t, c.addReplicated("d"), nil)
	wantCount(t, stalled.Client(), "d", servers.Client().Get(ctx, "d").Val())
}
