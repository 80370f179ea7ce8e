//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var passedSignals = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2}

// lockedJob is a command under a lock, with all that it has started. It has a
// process group of its own, except at a terminal, which only ours may read.
type lockedJob struct {
	pid        int
	atTerminal bool
}

func startJob(cmd *exec.Cmd) (lockedJob, error) {
	atTerminal := inForeground()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !atTerminal}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return lockedJob{}, err
	}
	return lockedJob{pid: cmd.Process.Pid, atTerminal: atTerminal}, nil
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

func (j lockedJob) pass(received os.Signal) {
	if j.atTerminal && (received == unix.SIGINT || received == unix.SIGQUIT) {
		return // the terminal has sent it to the command too
	}
	number, _ := received.(syscall.Signal)
	signalAll(j.targets(), number)
}

func (j lockedJob) stop(exited <-chan struct{}, grace time.Duration) {
	targets := j.targets()
	signalAll(targets, unix.SIGTERM)
	select {
	case <-exited:
	case <-time.After(grace):
	}
	signalAll(targets, unix.SIGKILL)
}

// targets names the job's processes as kill takes them.
func (j lockedJob) targets() []int {
	if !j.atTerminal {
		return []int{-j.pid}
	}
	table, _ := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=").Output() // without ps, only the command itself
	children := map[int][]int{}
	for line := range strings.Lines(string(table)) {
		var pid, parent int
		if _, err := fmt.Sscan(line, &pid, &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	family := []int{j.pid}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
	}
	return family
}

func signalAll(targets []int, number syscall.Signal) {
	for _, target := range targets {
		_ = unix.Kill(target, number) // it may have just ended
	}
}
