package limit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
)

// CounterConfig describes a Counter.
type CounterConfig struct {
	// Name is required. Whatever uses the same name and key shares one value.
	Name string
	// Min and Max, if set, refuse a negative add that would end below Min, and a
	// positive one that would end above Max.
	Min, Max *int64
	// TTL, if set, is how long a value lasts from its first add. Later adds do not extend it.
	TTL time.Duration
	// RememberIDs is how long the id of an add is known. The default is 24 hours.
	RememberIDs time.Duration
}

// Counter keeps an exact int64 for each key, starting at zero. It is safe for
// concurrent use, needs no closing, and is cheap enough to make for a single call.
type Counter struct {
	service *service
	name    string
	keyPart string
	terms   string // of an add, as count.lua reads them
}

// Count is a counter's value.
type Count struct {
	Value int64
	// ExpiresAfter is how long until the value returns to zero, or 0 if it has no TTL.
	ExpiresAfter time.Duration
	// Replayed means that an add with this id was made before. Value is what that add left.
	Replayed bool
}

// NewCounter checks config and returns its Counter. It does not contact Redis.
func NewCounter(client *stockade.Client, config CounterConfig) (*Counter, error) {
	if err := engine.CheckName("the counter's name", config.Name, maxNameBytes); err != nil {
		return nil, err
	}
	low, high := int64(math.MinInt64), int64(math.MaxInt64)
	if config.Min != nil {
		low = *config.Min
	}
	if config.Max != nil {
		high = *config.Max
	}
	idLife := cmp.Or(config.RememberIDs, 24*time.Hour)
	switch {
	case low > high:
		return nil, engine.Invalidf("the counter's minimum %d is above its maximum %d", low, high)
	case config.TTL != 0 && (config.TTL < time.Millisecond || config.TTL > maxRefill):
		return nil, engine.Invalidf("the counter's TTL is %v; it must be from 1ms to 10 years", config.TTL)
	case idLife < shortestLoan || idLife > maxRefill:
		return nil, engine.Invalidf("ids would be remembered for %v; it must be from 10s to 10 years", idLife)
	}
	s, err := serviceOf(client)
	if err != nil {
		return nil, err
	}
	terms := fmt.Sprint(low, high, config.TTL.Microseconds(), idLife.Microseconds())
	return &Counter{service: s, name: config.Name, keyPart: colonEscaper.Replace(config.Name) + ":", terms: terms}, nil
}

// Add adds delta, which may be negative. If that would pass a bound it returns
// ErrOutOfBounds, with the unchanged value.
func (c *Counter) Add(ctx context.Context, key string, delta int64) (Count, error) {
	return c.run(ctx, "counter.add", key, engine.Once, counterChange{operation: c.terms, delta: delta})
}

// AddOnce is an Add that is safe to repeat: the same id adds nothing more. Ids
// are forgotten with the value, or after CounterConfig.RememberIDs.
func (c *Counter) AddOnce(ctx context.Context, key, id string, delta int64) (Count, error) {
	if err := engine.CheckName("the id", id, maxNameBytes); err != nil {
		return Count{}, err
	}
	return c.run(ctx, "counter.add", key, engine.Idempotent, counterChange{operation: c.terms, delta: delta, id: id})
}

// Get returns the value.
func (c *Counter) Get(ctx context.Context, key string) (Count, error) {
	return c.run(ctx, "counter.get", key, engine.ReadOnly, counterChange{operation: "get"})
}

// Reset deletes the value and its ids, and returns what it was.
func (c *Counter) Reset(ctx context.Context, key string) (Count, error) {
	return c.run(ctx, "counter.reset", key, engine.Once, counterChange{operation: "reset"})
}

func (c *Counter) run(ctx context.Context, name, key string, effect engine.Effect, change counterChange) (_ Count, err error) {
	ctx, op := c.service.engine.Begin(ctx, name, c.name)
	defer op.End(&err)
	if err := engine.CheckName("the key", key, MaxKeyBytes); err != nil {
		return Count{}, err
	}
	req := counterRequest{change, c.service.counterKeys[shardOf(key)] + c.keyPart + key}
	call := engine.Call{Key: req.key, Effect: effect, Replicate: effect != engine.ReadOnly}
	reply, err := c.service.counter.Do(ctx, call, req)
	if err == nil && reply.code != "" && !reply.count.Replayed {
		err = outcomeError(reply.code)
	}
	return reply.count, err
}

type counterRequest struct {
	counterChange

	key string
}

type counterChange struct {
	operation, id string
	delta         int64
}

type counterReply struct {
	code  string // empty for "ok"
	count Count
}

var counterOp = engine.Op[counterRequest, counterReply]{
	Name:     "limit.count",
	Capacity: 128,
	Encode: func(cmd *engine.Command, reqs []counterRequest) {
		cmd.Script = countScript
		for i := range reqs {
			cmd.Key(reqs[i].key)
		}
		first := 0
		for i := range reqs {
			if req := &reqs[i]; i == len(reqs)-1 || req.counterChange != reqs[i+1].counterChange {
				cmd.Ref(&req.operation)
				cmd.Int(req.delta)
				cmd.Ref(&req.id)
				cmd.Int(int64(i + 1 - first))
				first = i + 1
			}
		}
	},
	Decode: func(reply any, _ []counterRequest, replies []counterReply) error {
		values := newPacked(reply)
		if values.len() != 4*len(replies) {
			return engine.BadReply(reply)
		}
		for i := range replies {
			code, high, low, lifeUS := values.word(), values.number(1), values.number(2), values.number(3)
			values.skip(4)
			value := high*1e9 + low // near MinInt64 the product wraps, and the sum wraps back
			count := Count{Value: value, ExpiresAfter: time.Duration(lifeUS) * time.Microsecond, Replayed: code == "replayed"}
			replies[i] = counterReply{code: code, count: count}
		}
		return nil
	},
}
