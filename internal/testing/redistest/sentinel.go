package redistest

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// MasterName is the name under which the sentinels know their primary.
const MasterName = "stockade"

// Sentinel is a primary and one replica, watched by three sentinels.
type Sentinel struct {
	Nodes     []*Server // the first primary, then its replica
	Sentinels []*Server

	tb TB
}

// StartSentinel starts a deployment that fails over after one second of
// silence. The arguments go to the data nodes.
func StartSentinel(tb TB, args ...string) *Sentinel {
	tb.Helper()
	return startSentinel(tb, 3, time.Second, args)
}

func startSentinel(tb TB, sentinels int, downAfter time.Duration, args []string) *Sentinel {
	tb.Helper()
	data := StartReplicated(tb, 1, args...)
	s := &Sentinel{Nodes: slices.Concat([]*Server{data.Primary}, data.Replicas), tb: tb}
	for range sentinels {
		s.Sentinels = append(s.Sentinels, launch(tb, []string{
			"--sentinel", "monitor", MasterName, "127.0.0.1", data.Primary.port, strconv.Itoa(sentinels/2 + 1),
			"--sentinel", "down-after-milliseconds", MasterName, strconv.FormatInt(downAfter.Milliseconds(), 10),
			"--sentinel", "failover-timeout", MasterName, "3000",
		}, "--sentinel"))
	}
	for _, sentinel := range s.Sentinels {
		client := closeLater(tb, redis.NewSentinelClient(&redis.Options{Addr: sentinel.Addr}))
		await(tb, func(ctx context.Context) error {
			view, err := client.Master(ctx, MasterName).Result()
			if err == nil && (view["num-slaves"] != "1" || view["num-other-sentinels"] != strconv.Itoa(sentinels-1)) {
				return fmt.Errorf("sentinel %s has not found every node: %v", sentinel.Addr, view)
			}
			return err
		})
	}
	return s
}

// Primary returns the node that the first sentinel to answer calls the primary.
// Until a failover ends, that is the failed one.
func (s *Sentinel) Primary() *Server {
	s.tb.Helper()
	var primary *Server
	await(s.tb, func(ctx context.Context) (err error) {
		for _, sentinel := range s.Sentinels {
			if err = sentinel.ping(); err != nil {
				continue
			}
			var addr []string
			addr, err = sentinel.admin.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", MasterName).StringSlice()
			if err == nil {
				primary = serverAt(s.Nodes, net.JoinHostPort(addr[0], addr[1]))
				break
			}
		}
		return err
	})
	return primary
}

// AwaitFailover waits until a node other than old is the primary, and returns it.
func (s *Sentinel) AwaitFailover(old *Server) *Server {
	s.tb.Helper()
	return awaitOther(s.tb, old, s.Primary)
}

func awaitOther(tb TB, old *Server, primary func() *Server) *Server {
	tb.Helper()
	var current *Server
	await(tb, func(context.Context) error {
		if current = primary(); current == old {
			return fmt.Errorf("%s is still the primary", old.Addr)
		}
		return nil
	})
	return current
}

// URL returns redis+sentinel://host:port?addr=…&master_name=….
func (s *Sentinel) URL() string {
	return multiHostURL("redis+sentinel", s.Sentinels, "master_name="+MasterName)
}

// Client returns a new failover client with go-redis's default options.
func (s *Sentinel) Client() *redis.Client {
	return closeLater(s.tb, redis.NewFailoverClient(s.options()))
}

func (s *Sentinel) options() *redis.FailoverOptions {
	return &redis.FailoverOptions{MasterName: MasterName, SentinelAddrs: addrs(s.Sentinels)}
}
