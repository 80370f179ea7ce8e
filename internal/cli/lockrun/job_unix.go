//go:build unix

package lockrun

import (
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var forwardedSignals = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2}

// job is a command under a lock, with all that it has started. It has a
// process group of its own, except at a terminal, which only ours may read.
type job struct {
	pid          int
	atTerminal   bool
	tree         *processTree
	commandEnded atomic.Bool
}

func startJob(cmd *exec.Cmd) (*job, error) {
	atTerminal := inForeground()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !atTerminal}
	tree, err := newProcessTree(cmd.SysProcAttr)
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &job{pid: cmd.Process.Pid, atTerminal: atTerminal, tree: tree}, nil
}

func (j *job) awaitCommand() int {
	status := j.tree.awaitCommand(j.pid)
	j.commandEnded.Store(true)
	if status.Signaled() {
		return killedBy(status.Signal())
	}
	return status.ExitStatus()
}

// awaitDescendants follows awaitCommand, and waits for what the command left running.
func (j *job) awaitDescendants() { j.tree.awaitDescendants(j.pid) }

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

func (j *job) forward(received os.Signal) {
	if j.atTerminal && (received == unix.SIGINT || received == unix.SIGQUIT) {
		return // the terminal has sent it to the command too
	}
	number, _ := received.(syscall.Signal)
	j.signal(number)
}

// stop returns when the whole job has ended.
func (j *job) stop(ended <-chan struct{}, grace time.Duration) {
	j.signal(unix.SIGTERM)
	for pause := grace; ; pause = 50 * time.Millisecond { // again, for what was forked meanwhile
		select {
		case <-ended:
			return
		case <-time.After(pause):
			j.signal(unix.SIGKILL)
		}
	}
}

// signal reaches each of the job's processes once.
func (j *job) signal(number syscall.Signal) {
	var targets []int
	members := j.tree.members(j.pid)
	if len(members) == 0 && !j.commandEnded.Load() { // the table of processes cannot be read
		group, _ := unix.Getpgid(j.pid)
		members = []process{{pid: j.pid, group: group}}
	}
	for _, p := range members {
		if p.group == j.pid {
			targets = append(targets, -p.group) // which also reaches a process that is being forked
		} else {
			targets = append(targets, p.pid)
		}
	}
	slices.Sort(targets)
	for _, target := range slices.Compact(targets) {
		_ = unix.Kill(target, number) // it may have just ended
	}
}

// process is a row of the system's table of processes.
type process struct {
	pid, parent, group int
	started            string // tells it from a later one with its pid
}

func (p process) is(other process) bool { return p.pid == other.pid && p.started == other.started }

// withDescendants returns the processes that are roots, and all below them.
func withDescendants(table []process, isRoot func(process) bool) (found []process) {
	children := map[int][]process{}
	for _, p := range table {
		if isRoot(p) {
			found = append(found, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}
