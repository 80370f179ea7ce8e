package main

import (
	"context"
	"crypto/rand"
	"errors"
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

type lockRunCmd struct {
	Name    string   `arg:"" help:"The lock."`
	Command []string `arg:"" help:"The command and its arguments, after --. It gets the fence in STOCKADE_FENCE."`

	Wait    *time.Duration `placeholder:"DURATION" help:"Exit with 1 if the lock is still busy after this long; 0 only tries. Default: no limit."`
	Lease   time.Duration  `default:"30s" help:"How long the lock outlives this process if it dies."`
	MinHold time.Duration  `placeholder:"DURATION" help:"Keep the lock for at least this long, even after the command has ended. With --wait 0, a cron job runs once across machines."`
	Read    bool           `help:"Share the lock with other readers."`
	Permits int            `default:"1" help:"Make the lock a semaphore with this many permits."`
	Weight  int            `default:"1" help:"Take this many of the permits."`
	Also    []string       `placeholder:"NAME" sep:"none" help:"Take this lock too. May be repeated."`
}

func (c *lockRunCmd) Run(ctx context.Context, a *app) error {
	if _, err := exec.LookPath(c.Command[0]); err != nil {
		return engine.Invalidf("%w", err)
	}
	if c.Lease == 0 {
		return engine.Invalidf("the lease is 0s; the least is %v", lock.MinLease)
	}
	signals := make(chan os.Signal, 8)
	for _, passed := range passedSignals {
		if !signal.Ignored(passed) { // as under nohup, where the command should ignore it too
			signal.Notify(signals, passed)
		}
	}
	locks, err := a.connectLocks(ctx)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // signals are for the command now
	held, err := c.acquire(ctx, locks, signals)
	if err != nil {
		return err
	}

	status, runErr := c.supervise(held, signals, a.logger(slog.LevelWarn))
	if err := held.Release(ctx); err != nil {
		a.report(err)
		if errors.Is(err, lock.ErrLost) {
			return exitStatus(exitUnreachable) // not 1, which would say that the command never ran
		}
	}
	if runErr != nil {
		return runErr
	}
	return status
}

// acquire waits for the lock, or for a signal.
func (c *lockRunCmd) acquire(ctx context.Context, locks *lock.Locker, signals <-chan os.Signal) (held *lock.Lock, err error) {
	host, _ := os.Hostname() // it only helps whoever reads "lock show"
	options := []lock.Option{
		lock.Lease(c.Lease), lock.MinHold(c.MinHold), lock.Permits(c.Permits), lock.Weight(c.Weight), lock.Also(c.Also...),
		lock.Owner(fmt.Sprintf("%.64s:%d:%.10s", host, os.Getpid(), rand.Text())),
	}
	if c.Read {
		options = append(options, lock.Read())
	}
	if c.Wait != nil {
		options = append(options, lock.Wait(*c.Wait))
	}

	waiting, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan struct{})
	go func() {
		defer close(done)
		held, err = locks.Acquire(waiting, c.Name, options...)
	}()
	select {
	case <-done:
		return held, err
	case received := <-signals:
		stop()
		if <-done; err == nil {
			_ = held.Release(ctx) // failing that, the lease frees it
		}
		number, _ := received.(syscall.Signal)
		return nil, killedBy(number)
	}
}

// slowToEnd is when a user is told why the lock outlasts the command.
const slowToEnd = 5 * time.Second

// supervise runs the command, and all that it starts, to the end. It brings that about if the lock is lost.
func (c *lockRunCmd) supervise(held *lock.Lock, signals <-chan os.Signal, log *slog.Logger) (exitStatus, error) {
	cmd := exec.Command(c.Command[0], c.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "STOCKADE_FENCE="+strconv.FormatInt(held.Fence(), 10))

	runtime.LockOSThread() // Linux ties the command's life to the thread that started it
	defer runtime.UnlockOSThread()
	job, err := startJob(cmd)
	if err != nil {
		return 0, engine.Invalidf("%w", err)
	}
	var status exitStatus
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		status = job.awaitCommand()
		notice := time.AfterFunc(slowToEnd, func() {
			log.Warn("the command has ended, but the lock is held until the processes that it started end too")
		})
		defer notice.Stop()
		job.awaitRest()
	}()

	for {
		select {
		case received := <-signals:
			job.pass(received)
		case <-held.Context().Done():
			// A tenth of the lease is left, so the job gets half of that to stop.
			job.stop(ended, c.Lease/20)
			return 0, nil
		case <-ended:
			return status, nil
		}
	}
}

// killedBy is the status that a shell reports for a signal.
func killedBy(number syscall.Signal) exitStatus { return exitStatus(128 + int(number)) }
