package main

import (
	"os"
	"os/exec"
	"strconv"
	"time"
)

var passedSignals = []os.Signal{os.Interrupt}

// lockedJob is a command under a lock, with all that it has started.
type lockedJob struct{ cmd *exec.Cmd }

func startJob(cmd *exec.Cmd) (*lockedJob, error) { return &lockedJob{cmd}, cmd.Start() }

func (j *lockedJob) awaitCommand() exitStatus {
	_ = j.cmd.Wait() // ProcessState says how it ended
	return exitStatus(j.cmd.ProcessState.ExitCode())
}

// awaitRest does nothing: on Windows the lock is held for the command alone.
func (*lockedJob) awaitRest() {}

// pass does nothing, because the console has sent Ctrl-C to the command too.
func (*lockedJob) pass(os.Signal) {}

// stop returns when the command has ended.
func (j *lockedJob) stop(ended <-chan struct{}, _ time.Duration) {
	if exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(j.cmd.Process.Pid)).Run() != nil {
		_ = j.cmd.Process.Kill() // it may have just ended
	}
	<-ended
}
