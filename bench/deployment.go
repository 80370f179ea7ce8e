package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

// A deployment says which servers a benchmark needs. The zero value is one
// standalone Redis.
type deployment struct {
	clusterPrimaries int           // above 0, a Redis Cluster
	roundTrip        time.Duration // added to every round trip to a standalone Redis
	database         database
	redisArgs        []string
}

// A database starts a server with its default durability, and returns a maker
// of empty databases on it.
type database func(redistest.TB) (newDSN func() string)

func onSQLite(tb redistest.TB) func() string {
	return func() string { return sqltest.NewSQLite(tb) }
}
func onPostgres(tb redistest.TB) func() string { return sqltest.StartPostgres(tb).NewDatabase }
func onMySQL(tb redistest.TB) func() string    { return sqltest.StartMySQL(tb).NewDatabase }

// servers is a running deployment.
type servers struct {
	url       string   // as the CLI's --redis takes it
	addrs     []string // where contenders connect
	isCluster bool
	roundTrip time.Duration
	primaries []*redis.Client // direct, and never used by a contender's calls
	newDSN    func() string
}

func (d deployment) start(tb redistest.TB) (*servers, error) {
	s := &servers{isCluster: d.clusterPrimaries > 0, roundTrip: d.roundTrip}
	var nodes []*redistest.Server
	if s.isCluster {
		cluster := redistest.StartCluster(tb, d.clusterPrimaries, 0, d.redisArgs...)
		nodes, s.url = cluster.Nodes, cluster.URL()
	} else {
		server := redistest.Start(tb, d.redisArgs...)
		nodes, s.url = []*redistest.Server{server}, server.URL()
	}
	for _, node := range nodes {
		primary := redis.NewClient(&redis.Options{Addr: node.Addr, ReadTimeout: testproc.Patience})
		tb.Cleanup(func() { _ = primary.Close() })
		s.addrs, s.primaries = append(s.addrs, node.Addr), append(s.primaries, primary)
	}
	if d.roundTrip > 0 {
		if s.isCluster {
			return nil, errors.New("a cluster's clients would bypass the slow link")
		}
		link := redistest.StartProxy(tb, s.addrs[0])
		link.SetRoundTrip(d.roundTrip)
		s.addrs, s.url = []string{link.Addr}, link.URL()
	}
	if d.database != nil {
		s.newDSN = d.database(tb)
	}
	return s, nil
}

func (s *servers) flush(ctx context.Context) error {
	for _, primary := range s.primaries {
		if err := primary.Do(ctx, "FLUSHALL", "SYNC").Err(); err != nil {
			return err
		}
	}
	return nil
}

// info returns, for each primary, the sum of these fields of an INFO section.
func (s *servers) info(ctx context.Context, section string, fields ...string) ([]float64, error) {
	sums := make([]float64, len(s.primaries))
	for i, primary := range s.primaries {
		info, err := primary.InfoMap(ctx, section).Result()
		if err != nil {
			return nil, err
		}
		for _, field := range fields {
			value, err := strconv.ParseFloat(info[section][field], 64)
			if err != nil {
				return nil, err
			}
			sums[i] += value
		}
	}
	return sums, nil
}

// usedMemory returns the bytes that all primaries have allocated.
func (s *servers) usedMemory(ctx context.Context) (float64, error) {
	used, err := s.info(ctx, "Memory", "used_memory")
	return sum(used), err
}

func (s *servers) cpuSeconds(ctx context.Context) ([]float64, error) {
	return s.info(ctx, "CPU", "used_cpu_sys", "used_cpu_user")
}

// An env is what one round of one contender may use. It is a redistest.TB whose
// cleanups run when the round ends.
type env struct {
	redistest.TB
	*servers
	dsn      string // an empty database, if the deployment has one
	callers  int
	duration time.Duration
}
