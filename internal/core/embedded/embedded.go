// Package embedded runs a Redis inside the process, for demos and tests. It is
// miniredis with a script interpreter that has Redis's struct and cmsgpack libraries.
//
// Two differences from Redis remain. Arithmetic on a string reads a leading zero as
// octal, which tonumber does not. A large score comes back in the form 1.5e+12.
package embedded

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
)

const expiryInterval = 250 * time.Millisecond

// Server listens on loopback, behind a random password. It has no INFO replication and no functions.
type Server struct {
	redis    *miniredis.Miniredis
	scripts  *scripts
	password string
	now      time.Time // guarded by scripts.entering
	stop     context.CancelFunc
	clock    sync.WaitGroup
}

// Start starts an empty server on the machine's clock.
func Start() (*Server, error) {
	s, err := listen()
	if err != nil {
		return nil, err
	}
	var running context.Context
	running, s.stop = context.WithCancel(context.Background())
	s.clock.Go(func() { s.expireKeys(running) })
	return s, nil
}

// StartAt starts an empty server whose clock stands at a time, and moves only with Advance.
func StartAt(now time.Time) (*Server, error) {
	s, err := listen()
	if err != nil {
		return nil, err
	}
	s.now = now
	s.redis.SetTime(now)
	return s, nil
}

func listen() (*Server, error) {
	s := &Server{redis: miniredis.NewMiniRedis(), password: rand.Text(), stop: func() {}}
	s.redis.RequireAuth(s.password)
	if err := s.redis.Start(); err != nil {
		return nil, err
	}
	s.scripts = newScripts(s.redis.Server())
	s.redis.Server().SetPreHook(s.scripts.intercept)
	return s, nil
}

// Now is the time of a server from StartAt.
func (s *Server) Now() time.Time {
	s.scripts.entering.Lock()
	defer s.scripts.entering.Unlock()
	return s.now
}

// Advance moves that time forward, and expires keys. No script sees the one without the other.
func (s *Server) Advance(d time.Duration) {
	s.scripts.entering.Lock()
	defer s.scripts.entering.Unlock()
	s.now = s.now.Add(d)
	s.redis.SetTime(s.now)
	s.redis.FastForward(d)
}

// expireKeys keeps time for miniredis, whose TTLs move only when they are told to.
func (s *Server) expireKeys(running context.Context) {
	for last := time.Now(); engine.Sleep(running, expiryInterval) == nil; {
		elapsed := time.Since(last)
		last = last.Add(elapsed)
		s.redis.FastForward(elapsed)
	}
}

// Adapt returns config with what a client of this server needs.
func Adapt(config engine.Config) engine.Config {
	config.Replicas = -1             // It has no INFO replication.
	config.Timeout = 5 * time.Minute // It cannot be down, but it can be slow.
	return config
}

// Options returns what a client needs to connect.
func (s *Server) Options() *redis.Options {
	return &redis.Options{Addr: s.redis.Addr(), Password: s.password}
}

// Close stops the server, and its data is gone.
func (s *Server) Close() {
	s.stop()
	s.clock.Wait()
	s.redis.Close()
}
