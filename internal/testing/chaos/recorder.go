package main

import (
	"fmt"
	"net"
	"net/rpc"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

// recorder gathers the workers' reports of one round.
type recorder struct {
	addr     string
	resource history.Resource
	busy     atomic.Bool // whether the workers are to give their full load

	mu         sync.Mutex
	stopped    bool
	told       history.Batch
	lastAnswer map[string]time.Time // by service
	outages    map[string]time.Duration
	served     map[workerService]int // reports with an answer
}

type workerService struct {
	worker  int
	service string
}

func startRecorder(tb redistest.TB) *recorder {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	r := &recorder{
		addr: listener.Addr().String(), told: history.Batch{Answers: map[string]int64{}, Allowed: map[string]history.Usage{}},
		lastAnswer: map[string]time.Time{}, outages: map[string]time.Duration{}, served: map[workerService]int{},
	}
	server := rpc.NewServer()
	must(tb, server.RegisterName("Recorder", r))
	must(tb, server.Register(&r.resource))
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go server.ServeConn(conn)
		}
	}()
	return r
}

// Record has the form that net/rpc needs.
func (r *recorder) Record(batch history.Batch, busy *bool) error {
	*busy = r.busy.Load()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return nil
	}
	now, all := time.Now(), &r.told
	for service, count := range batch.Answers {
		if last, known := r.lastAnswer[service]; known {
			r.outages[service] = max(r.outages[service], now.Sub(last))
		}
		r.lastAnswer[service] = now
		r.served[workerService{batch.Worker, service}]++
		all.Answers[service] += count
	}
	for key, usage := range batch.Allowed {
		all.Allowed[key] = all.Allowed[key].Add(usage)
	}
	all.Failures += batch.Failures
	all.Orders = append(all.Orders, batch.Orders...)
	all.Changes = append(all.Changes, batch.Changes...)
	all.Holds = append(all.Holds, batch.Holds...)
	all.Surprises = append(all.Surprises, batch.Surprises...)
	return nil
}

// expectService returns a check that each worker has had answers from each service since this call.
func (r *recorder) expectService(workers []int, services []string) func() error {
	// One report may be on its way, and the next may hold answers from before.
	const reports = 3
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.served)
	return func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, worker := range workers {
			for _, service := range services {
				if r.served[workerService{worker, service}] < reports {
					return fmt.Errorf("worker %d gets no answers from %s", worker, service)
				}
			}
		}
		return nil
	}
}

// stop freezes the recorder's fields.
func (r *recorder) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	for service, last := range r.lastAnswer {
		r.outages[service] = max(r.outages[service], time.Since(last))
	}
}
