package lock

import (
	"crypto/sha1" // It only spreads names, and is the one hash that Redis gives scripts.
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

const (
	shardCount = 4
	// checkEvery is how often an acquire also checks the server's eviction policy.
	checkEvery = time.Second
	sweepEvery = 5 * time.Second
)

// shard is one of the hashes that hold all locks. Sharing a key lets a batch be
// read and written with one command each, on Cluster too.
type shard struct {
	number       int
	key          string
	checkedUntil atomic.Int64 // an instant
}

// shardOf picks by the first byte of the name's SHA-1.
func (l *Locker) shardOf(name string) *shard {
	return &l.shards[sha1.Sum([]byte(name))[0]%shardCount]
}

func (s *shard) batched() engine.Call {
	return engine.Call{Key: s.key, Effect: engine.Idempotent}
}

// replicated is for the calls on which a holder relies after a failover.
func (s *shard) replicated() engine.Call {
	call := s.batched()
	call.Replicate = true
	return call
}

// alone is for the scripts that take one request.
func (s *shard) alone(effect engine.Effect) engine.Call {
	return engine.Call{Key: s.key, Alone: true, Weight: batchCapacity / 4, Effect: effect}
}

// sweepUntilClosed removes the locks of dead holders that nobody asks for again.
func (l *Locker) sweepUntilClosed() {
	for engine.Sleep(l.life, sweepEvery) == nil {
		for i := range l.shards {
			s := &l.shards[i]
			for more := true; more; {
				// After an error, the next round tries again.
				more, _ = l.scripts.sweep.Do(l.life, s.alone(engine.Idempotent), s)
			}
		}
	}
}
