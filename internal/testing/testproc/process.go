// Package testproc runs the server processes that tests, benchmarks and fault
// runs need: it finds them a port, waits for them and never leaves them behind.
package testproc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// Patience bounds every wait. It is long because test machines are overloaded.
const Patience = 90 * time.Second

// Process is a running child. On Linux it is killed when its parent dies.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// Start runs cmd with its output appended to the file at logPath.
func Start(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	dieWithParent(cmd)

	p := &Process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel sends the death signal when the starting thread ends, so
		// that thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends sig, unless the process has ended.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Kill sends SIGKILL and waits for the process to end.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// AwaitReady polls until ready succeeds. If the process ends first, or never
// gets ready, it is killed and the error holds the end of its log.
func (p *Process) AwaitReady(ready func() error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-p.exited:
			cancel()
		case <-ctx.Done():
		}
	}()
	err := Poll(ctx, ready)
	if err == nil {
		return nil
	}
	p.Kill()
	log, _ := os.ReadFile(p.logPath)
	return fmt.Errorf("%s did not start: %w\n%s", p.cmd.Path, err, log[max(0, len(log)-2000):])
}

// Poll calls check until it succeeds, and returns its last error when ctx ends
// or Patience runs out.
func Poll(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, 25*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
