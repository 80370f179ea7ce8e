//go:build unix && !linux

package lockrun

import (
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// processTree finds a job's processes: its group, and their descendants. An orphan
// outside the group is found only if it was seen before its parent ended.
type processTree struct {
	mu   sync.Mutex
	seen []process
}

func newProcessTree(*syscall.SysProcAttr) (*processTree, error) { return new(processTree), nil }

func (t *processTree) members(command int) []process {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen = withDescendants(processTable(), func(p process) bool {
		isCommand := p.pid == command && p.parent == syscall.Getpid()
		return isCommand || p.group == command || slices.ContainsFunc(t.seen, p.is)
	})
	return slices.Clone(t.seen)
}

func (*processTree) awaitCommand(command int) (status syscall.WaitStatus) {
	for {
		if _, err := syscall.Wait4(command, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
			return status
		}
	}
}

func (t *processTree) awaitDescendants(command int) {
	for len(t.members(command)) > 0 {
		time.Sleep(100 * time.Millisecond)
	}
}

func processTable() (table []process) {
	lines, _ := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "lstart=").Output() // without ps, only the command is known
	for line := range strings.Lines(string(lines)) {
		if fields := strings.Fields(line); len(fields) > 3 {
			pid, _ := strconv.Atoi(fields[0])
			parent, _ := strconv.Atoi(fields[1])
			group, _ := strconv.Atoi(fields[2])
			table = append(table, process{pid: pid, parent: parent, group: group, started: strings.Join(fields[3:], " ")})
		}
	}
	return table
}
