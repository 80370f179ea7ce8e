package lock_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/lock"
)

// With workerVariable set to a server's address, the test binary is a worker.
const (
	workerVariable  = "STOCKADE_LOCK_WORKER"
	refereeVariable = "STOCKADE_LOCK_REFEREE"
)

// work takes one lock again and again, and tells the referee when it is inside.
// It ends when the referee hangs up.
func work(address string) {
	referee, err := net.Dial("tcp", os.Getenv(refereeVariable))
	if err != nil {
		log.Fatal(err)
	}
	client, _ := stockade.New(redis.NewClient(&redis.Options{Addr: address}), stockade.Config{Logger: slog.New(slog.DiscardHandler)})
	locks, _ := lock.New(client, lock.Config{WaiterTimeout: time.Second})
	tell := func(event string, fence int64) {
		fmt.Fprintln(referee, event, fence)
		if _, err := referee.Read(make([]byte, 1)); err != nil {
			os.Exit(0)
		}
	}
	for {
		err := locks.Do(context.Background(), "counter", func(_ context.Context, fence int64) error {
			tell("enter", fence)
			tell("leave", fence)
			return nil
		}, lock.Lease(3*time.Second))
		if err != nil && !errors.Is(err, stockade.ErrUnavailable) && !errors.Is(err, stockade.ErrOutcomeUnknown) && !errors.Is(err, lock.ErrLost) {
			log.Fatal(err)
		}
	}
}

// referee checks what the workers report.
type referee struct {
	mu      sync.Mutex
	inside  int64 // the fence of whoever is
	last    int64
	entries map[net.Conn]int
	faults  []string
}

func (r *referee) serve(worker net.Conn) {
	for lines := bufio.NewScanner(worker); lines.Scan(); _, _ = worker.Write([]byte{0}) {
		var event string
		var fence int64
		_, _ = fmt.Sscan(lines.Text(), &event, &fence)
		r.mu.Lock()
		if event == "enter" {
			if r.inside != 0 || fence <= r.last {
				r.faults = append(r.faults, fmt.Sprintf("%d entered after %d, with %d inside", fence, r.last, r.inside))
			}
			r.inside, r.last = fence, fence
			r.entries[worker]++
		} else {
			r.inside = 0
		}
		r.mu.Unlock()
	}
}

// awaitTurns waits until each worker has had the lock many more times.
func (r *referee) awaitTurns(t *testing.T, workers int) {
	t.Helper()
	r.mu.Lock()
	r.entries = map[net.Conn]int{}
	r.mu.Unlock()
	eventually(t, "every worker has had its turns", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		served := 0
		for _, count := range r.entries {
			if count >= 30 {
				served++
			}
		}
		return served == workers
	})
}

func TestProcessesExcludeEachOtherThroughRestarts(t *testing.T) {
	t.Parallel()
	const workers = 3
	server := redistest.Start(t, "--appendonly", "yes", "--appendfsync", "always")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	judge := &referee{entries: map[net.Conn]int{}}
	for range workers {
		worker := exec.CommandContext(t.Context(), os.Args[0])
		worker.Env = append(os.Environ(), workerVariable+"="+server.Addr, refereeVariable+"="+listener.Addr().String())
		worker.Stderr = os.Stderr
		must(t, worker.Start())
		t.Cleanup(func() { _ = worker.Wait() })
		connection, err := listener.Accept()
		must(t, err)
		t.Cleanup(func() { _ = connection.Close() })
		go judge.serve(connection)
	}

	judge.awaitTurns(t, workers)
	server.Restart()
	judge.awaitTurns(t, workers)

	// A server that forgets its locks can overlap two holders, so this loss
	// comes while none is inside. The fences must still rise.
	locks, admin := newLocker(t, server.Client(), "", steady), server.Client()
	granted(t, start(t.Context(), locks, "counter"))
	must(t, admin.FlushAll(t.Context()).Err())
	judge.awaitTurns(t, workers)
	server.Restart()
	judge.awaitTurns(t, workers)

	judge.mu.Lock()
	defer judge.mu.Unlock()
	for _, fault := range judge.faults {
		t.Error(fault)
	}
}
