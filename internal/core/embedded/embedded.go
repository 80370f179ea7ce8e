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
	password string
	stop     context.CancelFunc
	clock    sync.WaitGroup
}

// Start starts an empty server.
func Start() (*Server, error) {
	s := &Server{redis: miniredis.NewMiniRedis(), password: rand.Text()}
	s.redis.RequireAuth(s.password)
	if err := s.redis.Start(); err != nil {
		return nil, err
	}
	s.redis.Server().SetPreHook(newScripts(s.redis.Server()).intercept)

	var running context.Context
	running, s.stop = context.WithCancel(context.Background())
	s.clock.Go(func() { s.expireKeys(running) })
	return s, nil
}

// expireKeys keeps time for miniredis, whose TTLs move only when they are told to.
func (s *Server) expireKeys(running context.Context) {
	for last := time.Now(); engine.Sleep(running, expiryInterval) == nil; {
		elapsed := time.Since(last)
		last = last.Add(elapsed)
		s.redis.FastForward(elapsed)
	}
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
