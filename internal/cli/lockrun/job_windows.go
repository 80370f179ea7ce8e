package lockrun

import (
	"os"
	"os/exec"
	"strconv"
	"time"
)

var forwardedSignals = []os.Signal{os.Interrupt}

// job is a command under a lock, with all that it has started.
type job struct{ cmd *exec.Cmd }

func startJob(cmd *exec.Cmd) (*job, error) { return &job{cmd}, cmd.Start() }

func (j *job) awaitCommand() int {
	_ = j.cmd.Wait() // ProcessState says how it ended
	return j.cmd.ProcessState.ExitCode()
}

// awaitDescendants does nothing: on Windows the lock is held for the command alone.
func (*job) awaitDescendants() {}

// forward does nothing, because the console has sent Ctrl-C to the command too.
func (*job) forward(os.Signal) {}

// stop returns when the command has ended.
func (j *job) stop(ended <-chan struct{}, _ time.Duration) {
	if exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(j.cmd.Process.Pid)).Run() != nil {
		_ = j.cmd.Process.Kill() // it may have just ended
	}
	<-ended
}
