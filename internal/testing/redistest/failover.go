package redistest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// SetFailureTimeout sets how long a primary may be silent before it is replaced.
func (s *Sentinel) SetFailureTimeout(timeout time.Duration) {
	s.tb.Helper()
	for _, sentinel := range s.Sentinels {
		sentinel.do("SENTINEL", "SET", MasterName, "down-after-milliseconds", timeout.Milliseconds())
	}
}

// SetFailureTimeout sets how long a primary may be silent before it is replaced.
func (c *Cluster) SetFailureTimeout(timeout time.Duration) {
	c.tb.Helper()
	for _, node := range c.Nodes {
		node.do("CONFIG", "SET", "cluster-node-timeout", timeout.Milliseconds())
	}
}

// Settle waits until the sentinels agree on a primary and the other node is in
// sync with it. It demotes a former primary itself, which would take them eight seconds.
func (s *Sentinel) Settle() {
	s.tb.Helper()
	await(s.tb, func(ctx context.Context) error {
		primary := s.Primary()
		for _, sentinel := range s.Sentinels {
			query := redis.NewMapStringStringCmd(ctx, "SENTINEL", "MASTER", MasterName)
			_ = sentinel.admin.Process(ctx, query)
			if view := query.Val(); view["flags"] != "master" || net.JoinHostPort(view["ip"], view["port"]) != primary.Addr {
				return fmt.Errorf("sentinel %s sees %v", sentinel.Addr, query)
			}
		}
		if !primary.IsPrimary() {
			return fmt.Errorf("%s does not call itself the primary", primary.Addr)
		}
		replica := s.Nodes[1-slices.Index(s.Nodes, primary)]
		if replica.IsPrimary() {
			replica.do("REPLICAOF", "127.0.0.1", primary.port)
		}
		return replica.inSync(ctx)
	})
}

// Settle waits until all nodes are up and agree on the slots' owners, and the replicas are in sync.
func (c *Cluster) Settle() {
	c.tb.Helper()
	await(c.tb, func(ctx context.Context) error {
		var views []string
		primaries := c.Primaries()
		for _, node := range c.Nodes {
			view, err := node.owners(ctx)
			if err == nil && !slices.Contains(primaries, node) {
				err = node.inSync(ctx)
			}
			if err != nil {
				return err
			}
			views = append(views, view)
		}
		if views = slices.Compact(views); len(views) > 1 || len(primaries) != c.primaries {
			return fmt.Errorf("there are %d primaries, and these views: %q", len(primaries), views)
		}
		return nil
	})
}

// owners describes who owns the slots, unless the node sees a failure.
func (s *Server) owners(ctx context.Context) (string, error) {
	info, nodes := s.admin.ClusterInfo(ctx), s.admin.ClusterNodes(ctx)
	ranges, err := s.slotRanges(ctx)
	if err := errors.Join(err, info.Err(), nodes.Err()); err != nil {
		return "", err
	}
	if !strings.Contains(info.Val(), "cluster_state:ok") || strings.Contains(nodes.Val(), "fail") {
		return "", fmt.Errorf("%s sees a failure:\n%s", s.Addr, nodes.Val())
	}
	var owners []string
	for _, r := range ranges {
		owners = append(owners, fmt.Sprint(r.Start, r.End, r.Nodes[0].Addr))
	}
	slices.Sort(owners)
	return strings.Join(owners, ","), nil
}

// ReplicaOf returns a node that follows primary.
func (c *Cluster) ReplicaOf(primary *Server) *Server {
	c.tb.Helper()
	at := -1
	await(c.tb, func(context.Context) error {
		if at = slices.IndexFunc(c.Nodes, func(node *Server) bool { return node.Replication("master_port") == primary.port }); at < 0 {
			return fmt.Errorf("%s has no replica", primary.Addr)
		}
		return nil
	})
	return c.Nodes[at]
}

// TakeOver makes a Cluster replica the primary at once, whatever it has missed.
func (s *Server) TakeOver() {
	s.tb.Helper()
	s.do("CLUSTER", "FAILOVER", "TAKEOVER")
}
