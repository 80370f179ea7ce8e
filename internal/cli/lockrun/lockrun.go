// Package lockrun runs a command while it holds a lock, and stops the command if the lock is lost.
package lockrun

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/lock"
)

// lingerNotice is how long a command's descendants may outlive it before the user is told why the lock is still held.
const lingerNotice = 5 * time.Second

// A Runner runs one command under one lock.
type Runner struct {
	command []string
	lease   time.Duration
	signals chan os.Signal
	log     *slog.Logger
}

// New checks that the command exists. From now on, this process's signals are meant for the command.
func New(command []string, lease time.Duration, log *slog.Logger) (*Runner, error) {
	if _, err := exec.LookPath(command[0]); err != nil {
		return nil, engine.Invalidf("%w", err)
	}
	if lease == 0 {
		return nil, engine.Invalidf("the lease is 0s; the least is %v", lock.MinLease)
	}
	r := &Runner{command: command, lease: lease, signals: make(chan os.Signal, 8), log: log}
	for _, forwarded := range forwardedSignals {
		if !signal.Ignored(forwarded) { // as under nohup, where the command should ignore it too
			signal.Notify(r.signals, forwarded)
		}
	}
	return r, nil
}

// Result says how a run ended.
type Result struct {
	// Status is what a shell would report: the command's exit code, or 128 plus the signal
	// that ended the command or the wait for the lock.
	Status int
	// ReleaseError matches lock.ErrLost if the lock was lost while the command ran.
	ReleaseError error
}

// Run takes the lock, runs the command and all that it starts to the end, and releases the lock.
// An error means that the command did not start. Signals stop a run, and ctx does not.
func (r *Runner) Run(ctx context.Context, locks *lock.Locker, name string, options ...lock.Option) (Result, error) {
	ctx = context.WithoutCancel(ctx)
	host, _ := os.Hostname() // it only helps whoever reads "lock show"
	owner := fmt.Sprintf("%.64s:%d:%.10s", host, os.Getpid(), rand.Text())
	options = append([]lock.Option{lock.Lease(r.lease), lock.Owner(owner)}, options...)

	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	var held *lock.Lock
	var err error
	acquired := make(chan struct{})
	go func() {
		defer close(acquired)
		held, err = locks.Acquire(waiting, name, options...)
	}()
	select {
	case <-acquired:
	case received := <-r.signals:
		stopWaiting()
		<-acquired
		if err == nil {
			_ = held.Release(ctx) // failing that, the lease frees it
		}
		number, _ := received.(syscall.Signal)
		return Result{Status: killedBy(number)}, nil
	}
	if err != nil {
		return Result{}, err
	}
	status, err := r.supervise(held)
	return Result{Status: status, ReleaseError: held.Release(ctx)}, err
}

// supervise returns when the command and its descendants have ended. It ends them if the lock is lost.
func (r *Runner) supervise(held *lock.Lock) (int, error) {
	cmd := exec.Command(r.command[0], r.command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "STOCKADE_FENCE="+strconv.FormatInt(held.Fence(), 10))

	runtime.LockOSThread() // Linux ties the command's life to the thread that started it
	defer runtime.UnlockOSThread()
	job, err := startJob(cmd)
	if err != nil {
		return 0, engine.Invalidf("%w", err)
	}
	var status int
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		status = job.awaitCommand()
		notice := time.AfterFunc(lingerNotice, func() {
			r.log.Warn("the command has ended, but the lock is held until the processes that it started end too")
		})
		defer notice.Stop()
		job.awaitDescendants()
	}()

	for {
		select {
		case received := <-r.signals:
			job.forward(received)
		case <-held.Context().Done():
			// A lock's context ends with a tenth of the lease left. The job gets half of that to stop by itself.
			job.stop(ended, r.lease/20)
			return 0, nil
		case <-ended:
			return status, nil
		}
	}
}

// killedBy is the status that a shell reports for a signal.
func killedBy(number syscall.Signal) int { return 128 + int(number) }
