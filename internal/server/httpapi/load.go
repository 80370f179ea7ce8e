package httpapi

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
)

const (
	// Up to spareConnections past the limit are told so. Any more are closed unanswered.
	spareConnections = 256
	// reservedFiles are kept for Redis, the ledger and the spare connections.
	reservedFiles = spareConnections + 256
)

// A quota refuses at once what does not fit.
type quota struct {
	most int64
	used atomic.Int64
}

func (q *quota) take(n int64) bool {
	if q.used.Add(n) > q.most {
		q.give(n)
		return false
	}
	return true
}

func (q *quota) give(n int64) { q.used.Add(-n) }

// surplusKey marks the context of a connection that came past the limit.
type surplusKey struct{}

func (s *Server) connectionOpened(ctx context.Context, conn net.Conn) context.Context {
	surplus := s.connections.used.Add(1) - s.connections.most
	if surplus <= 0 {
		return ctx
	}
	if surplus > spareConnections {
		_ = conn.Close()
	}
	return context.WithValue(ctx, surplusKey{}, true)
}

func (s *Server) connectionChanged(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		s.connections.give(1)
	}
}

// fitOpenFiles lowers a limit on connections that the system would not honour,
// so that a crowd cannot take the descriptors that Redis and the ledger need.
func (s *Server) fitOpenFiles(connections int) int {
	files := openFileLimit()
	fitted := min(connections, max(files-reservedFiles, files/2))
	if fitted < connections*9/10 {
		s.log.Warn("the limit on open files (ulimit -n) lowers the limit on connections", "open_files", files, "connections", fitted)
	}
	return fitted
}
