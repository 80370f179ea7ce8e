package redistest

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

// The deployments that the tests of one binary share. None fails over. Tests
// must not flush, reconfigure or stop them.
var (
	sharedStandalone = testproc.Share(func(tb TB) *Server { return Start(tb) })
	sharedSentinel   = testproc.Share(func(tb TB) *Sentinel { return startSentinel(tb, 1, time.Hour, nil) })
	sharedCluster    = testproc.Share(func(tb TB) *Cluster { return StartCluster(tb, 3, 0) })
	sharedProxy      = testproc.Share(func(tb TB) *Server { return StartSlotEnforcing(tb) })

	prefixes atomic.Int64
)

// Main runs the tests and then stops the shared servers, those of sqltest too:
//
//	func TestMain(m *testing.M) { redistest.Main(m) }
func Main(m interface{ Run() int }) int {
	defer testproc.StopShared()
	return m.Run()
}

// Prefix returns a key prefix that no other test of this binary has.
func Prefix() string { return fmt.Sprintf("t%d:", prefixes.Add(1)) }

// Shared returns a new client of the shared standalone server, and a key prefix.
func Shared(tb TB) (rdb *redis.Client, prefix string) {
	tb.Helper()
	return patientClient(tb, sharedStandalone.Get(tb)), Prefix()
}

// SharedURL returns the URL of the shared standalone server.
func SharedURL(tb TB) string {
	tb.Helper()
	return sharedStandalone.Get(tb).URL()
}

// Each runs test in the parallel subtests "standalone", "sentinel", "cluster"
// and "proxy", each with a new client of a shared deployment and a key prefix.
func Each(t *testing.T, test func(t *testing.T, rdb redis.UniversalClient, prefix string)) {
	t.Helper()
	each(t, func(t *testing.T, rdb redis.UniversalClient, _ string) { test(t, rdb, Prefix()) })
}

// EachURL is Each with the deployment's URL in place of a client.
func EachURL(t *testing.T, test func(t *testing.T, url, prefix string)) {
	t.Helper()
	each(t, func(t *testing.T, _ redis.UniversalClient, url string) { test(t, url, Prefix()) })
}

func each(t *testing.T, test func(t *testing.T, rdb redis.UniversalClient, url string)) {
	t.Helper()
	// Warming comes before Parallel, so that the deployments start side by side.
	run := func(name string, warm func(), body func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			warm()
			t.Parallel()
			body(t)
		})
	}
	single := func(shared *testproc.Shared[*Server]) func(*testing.T) {
		return func(t *testing.T) {
			s := shared.Get(t)
			test(t, patientClient(t, s), s.URL())
		}
	}
	run("standalone", sharedStandalone.Warm, single(sharedStandalone))
	run("sentinel", sharedSentinel.Warm, func(t *testing.T) {
		s := sharedSentinel.Get(t)
		options := s.options()
		options.ReadTimeout = testproc.Patience
		test(t, closeLater(t, redis.NewFailoverClient(options)), s.URL())
	})
	run("cluster", sharedCluster.Warm, func(t *testing.T) {
		c := sharedCluster.Get(t)
		options := &redis.ClusterOptions{Addrs: addrs(c.Nodes), ReadTimeout: testproc.Patience}
		test(t, closeLater(t, redis.NewClusterClient(options)), c.URL())
	})
	run("proxy", sharedProxy.Warm, single(sharedProxy))
}

func patientClient(tb TB, s *Server) *redis.Client {
	return closeLater(tb, redis.NewClient(&redis.Options{Addr: s.Addr, ReadTimeout: testproc.Patience}))
}
