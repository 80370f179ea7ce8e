package engine

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"time"
)

const (
	// A healthy replica reports its offset every second. One that has not
	// reached an offset this long after its primary did is stalled.
	stalledAfter = 2 * time.Second
	// INFO's lag counts whole seconds since a replica's last report. It tells a
	// process that has only just started about a stall.
	stalledLagSeconds = 4
	// recountAfter is how long a count of replicas is used, unless a call fails.
	recountAfter = time.Second
)

var (
	onlineReplica = regexp.MustCompile(`(?m)^slave\d+:(.*?),?state=online(?:,offset=(\d+))?(?:,lag=(\d+))?`)
	primaryOffset = regexp.MustCompile(`(?m)^master_repl_offset:(\d+)`)
)

// replicaSet follows how far the replicas of one primary have got.
type replicaSet struct {
	progress   map[string]replicaProgress // by address
	awaited    int
	observedAt instant
	validUntil instant
}

// replicaProgress times a replica from one of its primary's offsets to the next.
type replicaProgress struct {
	goal    int64 // the primary's offset at goalSet
	goalSet instant
	overdue bool // it was seen short of goal after stalledAfter
	stalled bool
}

// observe takes in a reply to INFO replication, and logs each change of a replica's state.
func (s *replicaSet) observe(info string, at instant, log *slog.Logger) {
	var head int64
	if match := primaryOffset.FindStringSubmatch(info); match != nil {
		head, _ = strconv.ParseInt(match[1], 10, 64)
	}
	watchedClosely := at-s.observedAt < stalledAfter
	before := s.progress
	s.progress, s.awaited = map[string]replicaProgress{}, 0
	s.observedAt, s.validUntil = at, at+recountAfter

	for _, match := range onlineReplica.FindAllStringSubmatch(info, -1) {
		address := match[1]
		offset, err := strconv.ParseInt(match[2], 10, 64)
		if err != nil {
			offset = head // a service that hides offsets gives no evidence of a stall
		}
		lagSeconds, _ := strconv.Atoi(match[3])

		p := before[address]
		primaryRestarted := p.goal > head
		if offset >= p.goal || primaryRestarted {
			// One that was late has to meet its next goal in time. Otherwise a
			// replica that is always far behind would stop the writes again and again.
			stillBehind := p.overdue && offset < head && watchedClosely && !primaryRestarted
			p = replicaProgress{goal: head, goalSet: at, stalled: stillBehind}
		} else if at-p.goalSet >= stalledAfter {
			p.overdue, p.stalled = true, true
		}
		p.stalled = p.stalled || lagSeconds >= stalledLagSeconds
		s.progress[address] = p
		if !p.stalled {
			s.awaited++
		}
	}

	for address, p := range s.progress {
		switch wasStalled := before[address].stalled; {
		case p.stalled && !wasStalled:
			log.Warn("a replica has stalled, so writes no longer wait for it: a failover to it would lose locks and orders that SQL lacks",
				"replica", address, "replicas_awaited", s.awaited)
		case wasStalled && !p.stalled:
			log.Info("a replica has caught up, so writes wait for it again", "replica", address, "replicas_awaited", s.awaited)
		}
	}
}

// replicasToAwait is how many replicas must confirm a write. Any may be
// promoted, so by default all must, except those that have stalled: Redis
// lists them as online for a minute more, during which no write would succeed.
func (e *Engine) replicasToAwait(n *node) (int, error) {
	if count, known := e.knownReplicas(n); known {
		return count, nil
	}
	ctx, release := e.whileConnecting()
	defer release()
	askedAt := now()
	info, err := n.client.Info(ctx, "replication").Result()
	if err != nil {
		return 0, fmt.Errorf("counting replicas with INFO (set Replicas where INFO is not allowed): %w", e.nameConnectTimeout(err))
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if overtaken := askedAt < n.replicas.observedAt; !overtaken {
		n.replicas.observe(info, now(), e.config.Logger.With("node", n.client.Options().Addr))
	}
	return n.replicas.awaited, nil
}

func (e *Engine) knownReplicas(n *node) (count int, known bool) {
	if e.config.Replicas != 0 {
		return max(e.config.Replicas, 0), true
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.replicas.awaited, now() < n.replicas.validUntil
}

// AwaitsReplicas reports whether a replicated write to key would wait for any, or might.
func (e *Engine) AwaitsReplicas(ctx context.Context, key string) bool {
	n, err := e.nodeFor(ctx, key)
	if err != nil {
		return true
	}
	count, known := e.knownReplicas(n)
	return count > 0 || !known
}
