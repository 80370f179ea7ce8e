package redistest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

const slotCount = 16384

// Cluster is a Redis Cluster.
type Cluster struct {
	Nodes []*Server // the first primaries in slot order, then their replicas

	tb        TB
	primaries int
}

// StartCluster starts a cluster whose slots are split evenly. That takes two
// seconds, for which a new primary refuses to serve. With replicas, a primary is
// replaced after 1.5 s of silence; without, a slow node is never marked as failed.
func StartCluster(tb TB, primaries, replicasEach int, args ...string) *Cluster {
	tb.Helper()
	nodeTimeout := "600000"
	if replicasEach > 0 {
		nodeTimeout = "1500"
	}
	args = slices.Concat([]string{
		"--cluster-enabled", "yes", "--cluster-node-timeout", nodeTimeout,
		"--cluster-replica-validity-factor", "0", "--cluster-allow-replica-migration", "no",
	}, args)

	c := &Cluster{tb: tb, primaries: primaries}
	for i := range primaries * (1 + replicasEach) {
		node := Start(tb, args...)
		node.do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		if i < primaries {
			first, next := i*slotCount/primaries, (i+1)*slotCount/primaries
			must(tb, node.admin.ClusterAddSlotsRange(context.Background(), first, next-1).Err())
		}
		// Introducing every pair is faster than gossip.
		for _, other := range c.Nodes {
			node.do("CLUSTER", "MEET", "127.0.0.1", other.port)
		}
		c.Nodes = append(c.Nodes, node)
	}
	for i, replica := range c.Nodes[primaries:] {
		id := c.Nodes[i%primaries].nodeID()
		await(tb, func(ctx context.Context) error { return replica.admin.ClusterReplicate(ctx, id).Err() })
	}
	for _, primary := range c.Nodes[:primaries] {
		primary.awaitReplicas(replicasEach)
	}
	for _, node := range c.Nodes {
		await(tb, func(ctx context.Context) error { return node.seesCluster(ctx, len(c.Nodes)) })
	}
	return c
}

// StartSlotEnforcing starts one cluster node that owns every slot. Through its
// plain Client it stands in for a cluster proxy: it looks standalone, but
// refuses a command whose keys span slots.
func StartSlotEnforcing(tb TB, args ...string) *Server {
	tb.Helper()
	return StartCluster(tb, 1, 0, args...).Nodes[0]
}

func (s *Server) nodeID() string {
	s.tb.Helper()
	id, err := s.do("CLUSTER", "MYID").Text()
	must(s.tb, err)
	return id
}

func (s *Server) slotRanges(ctx context.Context) ([]redis.ClusterSlot, error) {
	return s.admin.ClusterSlots(ctx).Result() //nolint:staticcheck // Redis 6.2 has no CLUSTER SHARDS.
}

func (s *Server) seesCluster(ctx context.Context, nodes int) error {
	info, err := s.admin.ClusterInfo(ctx).Result()
	if err != nil {
		return err
	}
	ranges, err := s.slotRanges(ctx)
	if err != nil {
		return err
	}
	seen := 0
	for _, r := range ranges {
		seen += len(r.Nodes)
	}
	if seen != nodes || !strings.Contains(info, "cluster_state:ok") {
		return fmt.Errorf("%s sees %d of %d nodes:\n%s", s.Addr, seen, nodes, info)
	}
	return nil
}

// URL returns redis+cluster://host:port?addr=….
func (c *Cluster) URL() string { return multiHostURL("redis+cluster", c.Nodes) }

// Client returns a new cluster client with go-redis's default options.
func (c *Cluster) Client() *redis.ClusterClient {
	return closeLater(c.tb, redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs(c.Nodes)}))
}

// Slot returns the hash slot of key.
func (c *Cluster) Slot(key string) int {
	c.tb.Helper()
	slot, err := c.liveNode().do("CLUSTER", "KEYSLOT", key).Int()
	must(c.tb, err)
	return slot
}

// PrimaryFor returns the owner of key, as the first node to answer sees it.
// Until a failover ends, that is the failed node.
func (c *Cluster) PrimaryFor(key string) *Server {
	c.tb.Helper()
	slot := c.Slot(key)
	var owner *Server
	await(c.tb, func(ctx context.Context) error {
		ranges, err := c.liveNode().slotRanges(ctx)
		for _, r := range ranges {
			if r.Start <= slot && slot <= r.End {
				owner = serverAt(c.Nodes, r.Nodes[0].Addr)
				return nil
			}
		}
		return errors.Join(fmt.Errorf("slot %d has no owner", slot), err)
	})
	return owner
}

// AwaitFailover waits until a node other than old owns key, and returns it.
func (c *Cluster) AwaitFailover(key string, old *Server) *Server {
	c.tb.Helper()
	return awaitOther(c.tb, old, func() *Server { return c.PrimaryFor(key) })
}

// Primaries returns the nodes that answer and call themselves primaries.
func (c *Cluster) Primaries() []*Server {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(node *Server) bool { return !node.IsPrimary() })
}

func (c *Cluster) liveNode() *Server {
	c.tb.Helper()
	var live *Server
	await(c.tb, func(context.Context) (err error) {
		for _, live = range c.Nodes {
			if err = live.ping(); err == nil {
				break
			}
		}
		return err
	})
	return live
}
