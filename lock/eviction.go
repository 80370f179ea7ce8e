package lock

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// hiddenPolicy is what eviction.lua returns in place of a policy that it cannot read.
const hiddenPolicy = "hidden"

var errPolicyHidden = errors.New("scripts cannot read the eviction policy")

// policyRefusal turns a policy from eviction.lua into the answer to an acquire.
func policyRefusal(policy string) error {
	switch policy {
	case "":
		return nil
	case hiddenPolicy:
		return errPolicyHidden
	}
	return fmt.Errorf("%w: its maxmemory-policy is %s; set it to noeviction or a volatile-* policy", ErrEvictable, policy)
}

// evictionGuard reads the policy from outside, on servers that forbid INFO in scripts.
// Elsewhere the acquires' own script does, which saves a round trip.
type evictionGuard struct {
	engine   *engine.Engine
	needed   atomic.Bool
	verdicts [shardCount]atomic.Pointer[evictionVerdict]
	warned   sync.Once
}

type evictionVerdict struct {
	refusal    error
	validUntil instant
}

// check returns ErrEvictable if the shard's server could evict it.
func (g *evictionGuard) check(ctx context.Context, s *shard) error {
	verdict := &g.verdicts[s.number]
	if last := verdict.Load(); last != nil {
		// One caller asks again, and the others go by the last answer meanwhile.
		if now() < last.validUntil || !verdict.CompareAndSwap(last, &evictionVerdict{last.refusal, now() + checkEvery}) {
			return last.refusal
		}
	}
	info, err := g.memoryInfo(ctx, s)
	if err != nil && !engine.Declined(err) {
		if last := verdict.Load(); last != nil {
			return last.refusal // The acquire itself knows how to outlast an outage.
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		return engine.Unavailable(fmt.Errorf("reading the eviction policy: %w", err))
	}
	refusal := g.judge(info)
	verdict.Store(&evictionVerdict{refusal, now() + checkEvery})
	return refusal
}

func (g *evictionGuard) memoryInfo(ctx context.Context, s *shard) (string, error) {
	primary, err := g.engine.Primary(ctx, s.key)
	if err != nil {
		return "", err
	}
	return engine.AwaitWithin(ctx, g.engine.Config().Timeout/5, func(ctx context.Context) (string, error) {
		return primary.Info(ctx, "memory").Result()
	})
}

var policyField = regexp.MustCompile(`maxmemory_policy:([\w-]+)`)

// judge has the rule of eviction.lua.
func (g *evictionGuard) judge(info string) error {
	switch match := policyField.FindStringSubmatch(info); {
	case match == nil:
		g.warned.Do(func() {
			g.engine.Config().Logger.Warn("INFO does not show Redis's maxmemory-policy, so locks are granted without that check: " +
				"make sure that it is noeviction or volatile-*, or a held lock could be evicted")
		})
	case strings.HasPrefix(match[1], "allkeys") && !strings.Contains(info, "\nmaxmemory:0\r"):
		return policyRefusal(match[1])
	}
	return nil
}
