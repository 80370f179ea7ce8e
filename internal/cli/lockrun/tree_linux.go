package lockrun

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// processTree finds a job's processes. This process adopts the job's orphans, so they
// stay its descendants, even those that leave the group and the session.
type processTree struct {
	// inherited are children from before the job, such as the tee of "> >(tee log)",
	// which ends only after this process has.
	inherited []process
}

func newProcessTree(attributes *syscall.SysProcAttr) (*processTree, error) {
	attributes.Pdeathsig = syscall.SIGKILL // if this process is killed, nothing renews the lock
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("adopting the command's orphans: %w", err)
	}
	t := new(processTree)
	if hasChildren() {
		t.inherited = t.members(0)
	}
	return t, nil
}

func (t *processTree) members(int) []process {
	self := os.Getpid()
	return withDescendants(processTable(), func(p process) bool {
		return p.parent == self && !slices.ContainsFunc(t.inherited, p.is)
	})
}

// awaitCommand also reaps the orphans that end meanwhile.
func (*processTree) awaitCommand(command int) (status syscall.WaitStatus) {
	for {
		if pid, err := syscall.Wait4(-1, &status, 0, nil); pid == command || errors.Is(err, unix.ECHILD) {
			return status
		}
	}
}

// awaitDescendants relies on adoption: the last of the job to end is always our own child.
func (t *processTree) awaitDescendants(command int) {
	for hasChildren() && (len(t.inherited) == 0 || len(t.members(command)) > 0) {
		_, _ = syscall.Wait4(-1, nil, 0, nil) // the loop looks again
	}
}

func hasChildren() bool {
	return !errors.Is(unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD)
}

func processTable() (table []process) {
	// Places in /proc/PID/stat, counted from after the program's name, which may hold anything.
	const parentField, groupField, startField = 1, 2, 19
	entries, _ := os.ReadDir("/proc") // without it, signals reach only the command's group
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // it may have just ended
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > startField {
			parent, _ := strconv.Atoi(fields[parentField])
			group, _ := strconv.Atoi(fields[groupField])
			table = append(table, process{pid: pid, parent: parent, group: group, started: fields[startField]})
		}
	}
	return table
}
