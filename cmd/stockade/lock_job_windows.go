package main

import (
	"os"
	"os/exec"
	"strconv"
	"time"
)

var passedSignals = []os.Signal{os.Interrupt}

// lockedJob is a command under a lock, with all that it has started.
type lockedJob struct{ process *os.Process }

func startJob(cmd *exec.Cmd) (lockedJob, error) {
	err := cmd.Start()
	return lockedJob{cmd.Process}, err
}

// pass does nothing, because the console has sent Ctrl-C to the command too.
func (lockedJob) pass(os.Signal) {}

func (j lockedJob) stop(<-chan struct{}, time.Duration) {
	if exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(j.process.Pid)).Run() != nil {
		_ = j.process.Kill() // it may have just ended
	}
}
