package lock

import (
	"context"
	"embed"
	"errors"
	"strconv"
	"sync/atomic"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
)

//go:embed lua
var luaFiles embed.FS

var (
	luaPackage     = lua.NewPackage("lock", luaFiles)
	exchangeScript = luaPackage.Script("exchange")
	sweepScript    = luaPackage.Script("sweep")
	showScript     = luaPackage.Script("show")
	namesScript    = luaPackage.Script("names")
)

// batchCapacity keeps a batch of free locks well under a millisecond. A request
// that is known to meet a queue costs Redis more, and has queuedWeight.
const (
	batchCapacity = 256
	queuedWeight  = 2
)

type scripts struct {
	// Each is a queue of its own for exchange.lua.
	shared, releases, renewals *engine.Batcher[*request, answer]
	acquires                   atomic.Int64 // in progress
	eviction                   *evictionGuard

	sweep *engine.Batcher[*shard, bool]
	show  *engine.Batcher[query, State]
	names *engine.Batcher[query, scanStep]
}

func newScripts(e *engine.Engine, config Config) *scripts {
	queueMS := strconv.FormatInt(config.WaiterTimeout.Milliseconds(), 10)
	queue := func(name string) *engine.Batcher[*request, answer] {
		return engine.NewBatcher(e, engine.Op[*request, answer]{
			Name: name, Capacity: batchCapacity, Decode: decodeAnswers,
			Encode: func(cmd *engine.Command, reqs []*request) { encodeRequests(cmd, reqs, queueMS) },
		})
	}
	return &scripts{
		eviction: &evictionGuard{engine: e},
		shared:   queue("lock.exchange"), releases: queue("lock.exchange"), renewals: queue("lock.renew"),
		sweep: engine.NewBatcher(e, engine.Op[*shard, bool]{
			Name: "lock.sweep", Capacity: batchCapacity,
			Encode: func(cmd *engine.Command, shards []*shard) {
				cmd.Script = sweepScript
				cmd.Key(shards[0].key)
			},
			Decode: func(reply any, _ []*shard, more []bool) error {
				more[0] = reply == int64(1)
				return nil
			},
		}),
		show:  newQuery(e, "lock.show", showScript, decodeState),
		names: newQuery(e, "lock.names", namesScript, decodeNames),
	}
}

// busyAcquires is how many acquires in progress fill batches of their own.
const busyAcquires = 64

// acquire sends one attempt at a claim.
func (s *scripts) acquire(ctx context.Context, call engine.Call, req *request) (answer, error) {
	s.acquires.Add(1)
	defer s.acquires.Add(-1)
	// An acquire that has been checked is still turned back if it shares a batch with one that has not.
	for {
		if s.eviction.needed.Load() {
			if err := s.eviction.check(ctx, req.shard); err != nil {
				return answer{}, err
			}
			req.policyChecked = true
		}
		a, err := s.shared.Do(ctx, call, req)
		if !errors.Is(a.refusal, errPolicyHidden) {
			return a, err
		}
		s.eviction.needed.Store(true)
	}
}

// release shares the acquires' round trips while they are few. It does not queue
// behind a crowd of them, nor fail with them on a full Redis.
func (s *scripts) release(ctx context.Context, req *request) (answer, error) {
	call := req.shard.batched()
	if s.acquires.Load() >= busyAcquires {
		return s.releases.Do(ctx, call, req)
	}
	a, err := s.shared.Do(ctx, call, req)
	if errors.Is(err, engine.ErrOutOfMemory) {
		mayHaveRun := errors.Is(err, engine.ErrOutcomeUnknown)
		a, err = s.releases.Do(ctx, call, req)
		a.resent = a.resent || mayHaveRun
	}
	return a, err
}
