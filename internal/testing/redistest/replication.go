package redistest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Replicated is a primary and its replicas, with nothing that fails over.
type Replicated struct {
	Primary  *Server
	Replicas []*Server
}

// StartReplicated starts a primary and replicas that already acknowledge its writes.
func StartReplicated(tb TB, replicas int, args ...string) *Replicated {
	tb.Helper()
	r := &Replicated{Primary: Start(tb, args...)}
	for range replicas {
		replica := Start(tb, append([]string{"--replicaof", "127.0.0.1", r.Primary.port}, args...)...)
		r.Replicas = append(r.Replicas, replica)
	}
	r.Primary.awaitReplicas(replicas)
	return r
}

// Client returns a new client of the primary.
func (r *Replicated) Client() *redis.Client { return r.Primary.Client() }

// awaitReplicas waits until a write to the still empty server is acknowledged.
// Replicas are listed as online up to a second before that.
func (s *Server) awaitReplicas(want int) {
	s.tb.Helper()
	conn := s.admin.Conn()
	defer conn.Close()
	await(s.tb, func(ctx context.Context) error {
		// FLUSHALL is the write that needs no key, and so no slot. It cuts a sync short, which can crash Redis 6.2.
		if online := strings.Count(conn.Info(ctx, "replication").Val(), "state=online"); online < want {
			return fmt.Errorf("%d of %d replicas of %s are online", online, want, s.Addr)
		}
		if err := conn.FlushAll(ctx).Err(); err != nil {
			return err
		}
		got, err := conn.Wait(ctx, want, 50*time.Millisecond).Result()
		if err == nil && int(got) < want {
			return fmt.Errorf("%d of %d replicas follow %s", got, want, s.Addr)
		}
		return err
	})
}
