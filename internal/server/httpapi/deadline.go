package httpapi

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

// A sharedDeadline bounds all the calls that begin within one second.
type sharedDeadline struct {
	ctx    context.Context
	cancel context.CancelFunc // never needed: the deadline frees the context
	stale  atomic.Bool
}

func newSharedDeadline() *sharedDeadline {
	d := &sharedDeadline{}
	d.ctx, d.cancel = context.WithTimeout(context.Background(), callTimeout+time.Second)
	time.AfterFunc(time.Second, func() { d.stale.Store(true) })
	return d
}

// callContext ends after callTimeout, or up to a second more. A timer and a
// context for each request would cost more than its JSON. It does not end when
// the client leaves, as the call is usually on its way to Redis by then.
func (s *Server) callContext(r *http.Request) context.Context {
	current := s.deadline.Load()
	if current == nil || current.stale.Load() {
		current = newSharedDeadline()
		s.deadline.Store(current)
	}
	return s.withSpanOf(current.ctx, r)
}

// longContext is for a wait or a long job. It ends when the client leaves, and
// when the server drains, as the client can ask another instance.
func (s *Server) longContext(w http.ResponseWriter, r *http.Request, timeout time.Duration) (_ context.Context, done func()) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(timeout + writeTimeout))
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	stop := context.AfterFunc(s.stopping, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
