package shard

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// linger keeps a busy shard's goroutine, whose stack has grown through the drivers, between its steps.
const linger = 200 * time.Millisecond

// host runs a shard's replica on a goroutine that exists only while there is work. It implements replica.Host.
type host struct {
	shard *Shard
	wake  chan struct{}

	mu      sync.Mutex
	running bool
	failing bool // only the goroutine uses it
}

func newReplica(s *Shard) *replica.Replica {
	return replica.New(redisLog{s}, &sqlLedger{Shard: s}, &host{shard: s, wake: make(chan struct{}, 1)}, s.pool.Timeout())
}

func (*host) Now() time.Time { return time.Now() }

func (*host) After(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

func (h *host) NoticeTimeout() time.Duration { return h.shard.pool.notices.timeout() }

func (*host) Wait(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (h *host) Wake() {
	h.mu.Lock()
	defer h.mu.Unlock()
	select {
	case h.wake <- struct{}{}:
	default:
	}
	if h.running = h.running || h.shard.pool.Go(h.run); !h.running {
		h.shard.Replica.Abandon(engine.ErrClosed)
	}
}

func (h *host) run() {
	s, timer := h.shard, time.NewTimer(linger)
	defer timer.Stop()
	for s.pool.Life.Err() == nil {
		wait := s.Replica.Step(s.pool.Life)
		if h.report(); wait == 0 {
			continue
		}
		idle := wait == replica.Idle
		if idle {
			wait = linger
		}
		timer.Reset(wait)
		select {
		case <-h.wake:
		case <-s.pool.Life.Done():
		case <-timer.C:
			if idle && h.stopUnlessWoken() {
				return
			}
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running = false
	s.Replica.Abandon(engine.ErrClosed)
}

func (h *host) stopUnlessWoken() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running = len(h.wake) > 0
	return !h.running
}

// report logs the start and end of trouble.
func (h *host) report() {
	s, err := h.shard, h.shard.Replica.Trouble()
	switch logger := s.pool.Engine.Config().Logger; {
	case errors.Is(err, problem.ErrGone):
		s.pool.Forget(s.Sale)
	case s.pool.Life.Err() != nil || h.failing == (err != nil):
	case err != nil:
		h.failing = true
		logger.Error("the ledger cannot copy", "sale", s.Sale.Name, "shard", s.Index, "error", err)
	default:
		h.failing = false
		logger.Info("the ledger is copying again", "sale", s.Sale.Name, "shard", s.Index)
	}
}
