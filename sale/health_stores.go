package sale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/recent"
	"github.com/stockade-go/stockade/internal/core/redisurl"
	"github.com/stockade-go/stockade/sale/internal/home"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

const (
	probeTimeout = 1500 * time.Millisecond
	probeLife    = 250 * time.Millisecond
	// probeBytes is about the size of a batch of orders. A request counts as used
	// memory, so a Redis at its limit can take a small one and still refuse those.
	probeBytes = 16 << 10
)

// Stores says whether Redis and the ledger take writes.
type Stores struct {
	// Redis has each primary, by address. If they cannot be listed, it has one entry with no address.
	Redis []StoreHealth
	// Ledger is nil without one.
	Ledger *StoreHealth
}

// StoreHealth is how one server answered.
type StoreHealth struct {
	Address string
	// Err is nil if it takes writes, and otherwise matches stockade.ErrUnavailable.
	Err error
	// Readable means that it answers reads, whether or not it takes writes.
	Readable bool
}

type probes struct {
	primaries sync.Map // address to *recent.Reading[StoreHealth]
	redis     recent.Reading[[]StoreHealth]
	ledger    recent.Reading[StoreHealth]
}

// Stores tries a write that changes no value on each primary and on the database. So it finds a
// full Redis or disk before an order does. A server that takes over 1.5 seconds counts as
// failing. Callers share the answers for a moment, so it can be called often. The only error is the context's.
func (s *Sales) Stores(ctx context.Context) (stores Stores, err error) {
	var ledgerErr error
	var ledgerProbe sync.WaitGroup
	if s.store != nil {
		stores.Ledger = new(StoreHealth)
		ledgerProbe.Go(func() { *stores.Ledger, ledgerErr = s.probes.ledger.Get(ctx, s.probeLedger) })
	}
	primaries, err := s.probes.redis.Get(ctx, s.probeRedis)
	stores.Redis = slices.Clone(primaries)
	ledgerProbe.Wait()
	return stores, cmp.Or(err, ledgerErr)
}

func (s *Sales) probeLedger(StoreHealth) (StoreHealth, time.Duration) {
	ctx, cancel := context.WithTimeout(s.pool.Life, probeTimeout)
	defer cancel()
	found := StoreHealth{Address: s.store.Database().Address}
	_, err := engine.Await(ctx, func() (struct{}, error) { return struct{}{}, s.store.Ping(ctx) })
	if found.Readable = err == nil; found.Readable {
		_, err = engine.Await(ctx, func() (struct{}, error) { return struct{}{}, s.tryLedgerWrite(ctx) })
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %v", probeTimeout)
	}
	found.Err = problem.Ledger(err)
	return found, probeLife
}

// tryLedgerWrite takes a fresh heartbeat as proof. That spares the database a write,
// and lets a tool whose user may only read see that the servers can write.
func (s *Sales) tryLedgerWrite(ctx context.Context) error {
	last, err := s.store.Home(ctx, s.pool.Engine.Config().Prefix)
	if beats := last.ID != "" && last.Silence < 2*home.BeatInterval; err != nil || beats {
		return err
	}
	return s.store.TryWrite(ctx)
}

func (s *Sales) probeRedis([]StoreHealth) ([]StoreHealth, time.Duration) {
	primaries, err := engine.AwaitWithin(s.pool.Life, probeTimeout, func(ctx context.Context) (primaries []*redis.Client, err error) {
		var mu sync.Mutex
		err = s.pool.Engine.EachPrimary(ctx, func(_ context.Context, primary *redis.Client) error {
			mu.Lock()
			defer mu.Unlock()
			primaries = append(primaries, primary)
			return nil
		})
		return primaries, err
	})
	if err != nil || len(primaries) == 0 {
		return []StoreHealth{{Err: engine.Unavailable(cmp.Or(err, errors.New("the cluster has no primary")))}}, probeLife
	}
	found := make([]StoreHealth, len(primaries))
	var probing sync.WaitGroup
	for i, primary := range primaries {
		probing.Go(func() { found[i] = s.primaryHealth(context.Background(), primary) })
	}
	probing.Wait()
	slices.SortFunc(found, func(a, b StoreHealth) int { return strings.Compare(a.Address, b.Address) })
	return found, probeLife
}

// redisRefusal returns why the primary of a key refuses writes, if it has said so lately.
func (s *Sales) redisRefusal(ctx context.Context, key string) error {
	if primary, err := s.pool.Engine.Primary(ctx, key); err == nil {
		if found := s.primaryHealth(ctx, primary); found.Readable {
			return found.Err
		}
	}
	return nil
}

func (s *Sales) primaryHealth(ctx context.Context, primary *redis.Client) StoreHealth {
	reading, _ := s.probes.primaries.LoadOrStore(primary.Options().Addr, new(recent.Reading[StoreHealth]))
	found, _ := reading.(*recent.Reading[StoreHealth]).Get(ctx, func(StoreHealth) (StoreHealth, time.Duration) {
		_, err := engine.AwaitWithin(s.pool.Life, probeTimeout, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, tryRedisWrite(ctx, s.pool.Engine, primary)
		})
		found := judgeRedisWrite(err)
		found.Address = redisurl.Address(primary)
		return found, probeLife
	})
	return found
}

// sentOnce keeps go-redis from retrying a refusal.
type sentOnce struct{ *redis.Cmd }

func (sentOnce) NoRetry() bool { return true }

// tryRedisWrite sets a key only if it exists, which it never does. Redis decides whether to allow a write before it looks.
func tryRedisWrite(ctx context.Context, e *engine.Engine, primary *redis.Client) error {
	tag, err := e.UnusedTagOn(ctx, primary)
	if err != nil {
		return err
	}
	return primary.Process(ctx, sentOnce{redis.NewCmd(ctx, "set", e.Key("sale", tag), make([]byte, probeBytes), "xx")})
}

func judgeRedisWrite(err error) StoreHealth {
	says := func(codes ...string) bool {
		return slices.ContainsFunc(codes, func(code string) bool { return redis.HasErrorPrefix(err, code) })
	}
	switch {
	case err == nil, errors.Is(err, redis.Nil):
		return StoreHealth{Readable: true}
	case says("NOPERM", "MOVED", "ASK"): // These are about the probe, and not about the server.
		return StoreHealth{Readable: true}
	case says("OOM"):
		return StoreHealth{Readable: true, Err: engine.ErrOutOfMemory}
	case says("READONLY", "MISCONF", "NOREPLICAS"):
		return StoreHealth{Readable: true, Err: engine.Unavailable(fmt.Errorf("%w: %w", engine.ErrWritesRefused, err))}
	}
	return StoreHealth{Err: engine.Unavailable(err)}
}
