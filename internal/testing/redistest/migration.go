package redistest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

// Migration is a slot on its way from one primary to another.
type Migration struct {
	Slot     int
	From, To *Server

	cluster *Cluster
}

// BeginMigration marks the slot of key as migrating to the next primary. No key
// has moved yet.
func (c *Cluster) BeginMigration(key string) *Migration {
	c.tb.Helper()
	from, primaries := c.PrimaryFor(key), c.Primaries()
	to := primaries[(slices.Index(primaries, from)+1)%len(primaries)]
	m := &Migration{Slot: c.Slot(key), From: from, To: to, cluster: c}
	to.do("CLUSTER", "SETSLOT", m.Slot, "IMPORTING", from.nodeID())
	from.do("CLUSTER", "SETSLOT", m.Slot, "MIGRATING", to.nodeID())
	return m
}

// MoveKeys moves up to limit keys, and returns how many it found.
func (m *Migration) MoveKeys(limit int) int {
	tb := m.cluster.tb
	tb.Helper()
	keys, err := m.From.admin.ClusterGetKeysInSlot(context.Background(), m.Slot, limit).Result()
	must(tb, err)
	if len(keys) > 0 {
		args := []any{"MIGRATE", "127.0.0.1", m.To.port, "", 0, testproc.Patience.Milliseconds(), "REPLACE", "KEYS"}
		for _, key := range keys {
			args = append(args, key)
		}
		m.From.do(args...)
	}
	return len(keys)
}

// Finish moves the remaining keys and hands the slot over.
func (m *Migration) Finish() {
	m.cluster.tb.Helper()
	for more := true; more; {
		more = m.MoveKeys(100) > 0
	}
	id := m.To.nodeID()
	// The new owner hears first, so that no redirect leads in a circle.
	for _, node := range slices.Concat([]*Server{m.To, m.From}, m.cluster.Primaries()) {
		node.do("CLUSTER", "SETSLOT", m.Slot, "NODE", id)
	}
	// Until the old owner has heard the new one's epoch, moving the slot back can leave each pointing at the other.
	await(m.cluster.tb, func(ctx context.Context) error {
		if own, heard := m.To.epochOf(ctx, id), m.From.epochOf(ctx, id); own != heard {
			return fmt.Errorf("%s has epoch %s, and %s has heard of %s", m.To.Addr, own, m.From.Addr, heard)
		}
		return nil
	})
}

// epochOf returns the configuration epoch that s knows a node to have.
func (s *Server) epochOf(ctx context.Context, id string) string {
	for line := range strings.Lines(s.admin.ClusterNodes(ctx).Val()) {
		if fields := strings.Fields(line); len(fields) > 6 && fields[0] == id {
			return fields[6]
		}
	}
	return ""
}
