package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/redistest"
)

// lockedShell is "stockade lock run" with a shell script.
type lockedShell struct {
	*exec.Cmd
	output *bufio.Reader // of the script, of all that it starts, and of stockade
}

func startLockedShell(t *testing.T, url, prefix, lease, script string) lockedShell {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	_ = reader.SetReadDeadline(time.Now().Add(30 * time.Second))
	cmd := exec.CommandContext(t.Context(), "stockade", "--redis", url, "--prefix", prefix, "lock", "run", "job", "--lease", lease, "--", "sh", "-c", script)
	cmd.Stdout, cmd.Stderr = writer, writer
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from any terminal, as under cron
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = reader.Close() })
	return lockedShell{cmd, bufio.NewReader(reader)}
}

func (s lockedShell) awaitReady(t *testing.T) {
	t.Helper()
	if line, err := s.output.ReadString('\n'); line != "ready\n" {
		t.Fatalf("read %q, %v", line, err)
	}
}

// wantEnd waits until no process has the output open.
func (s lockedShell) wantEnd(t *testing.T, code int, says string) {
	t.Helper()
	rest, err := io.ReadAll(s.output)
	if err != nil {
		t.Fatalf("a process is still running: %v", err)
	}
	_ = s.Wait()
	if got := s.ProcessState.ExitCode(); got != code || !strings.Contains(string(rest), says) {
		t.Errorf("exit code %d and %q, want %d and %q", got, rest, code, says)
	}
}

func TestLockRunPassesOnSignals(t *testing.T) {
	t.Parallel()
	url, prefix := redistest.SharedURL(t), redistest.Prefix()
	holder := startLockedShell(t, url, prefix, "1h", `trap 'echo tidied; exit 9' TERM; echo ready; while :; do sleep 0.1; done`)
	holder.awaitReady(t)

	waiter := startLockedShell(t, url, prefix, "1h", "echo ready")
	waits := func() bool {
		shown, err := exec.Command("stockade", "--redis", url, "--prefix", prefix, "lock", "show").CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, shown)
		}
		return strings.Contains(string(shown), "waiting")
	}
	for giveUpAt := time.Now().Add(30 * time.Second); !waits(); {
		if time.Now().After(giveUpAt) {
			t.Fatal("the second command never waited")
		}
	}
	_ = waiter.Process.Signal(syscall.SIGTERM)
	waiter.wantEnd(t, 143, "")
	if waits() {
		t.Error("the waiter did not leave the queue")
	}

	_ = holder.Process.Signal(syscall.SIGTERM)
	holder.wantEnd(t, 9, "tidied")
	startLockedShell(t, url, prefix, "1h", "echo next").wantEnd(t, 0, "next")
}

func TestLockRunStopsEveryProcessWhenTheLockIsLost(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	link := redistest.StartProxy(t, rdb.Options().Addr)
	shell := startLockedShell(t, link.URL(), prefix, "2s", `trap '' TERM; sleep 60 & echo ready; wait`)
	shell.awaitReady(t)
	link.Cut()
	shell.wantEnd(t, exitUnreachable, "the lock was lost")
}

func TestLockRunTakesItsCommandWithIt(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can end a process with its parent")
	}
	shell := startLockedShell(t, redistest.SharedURL(t), redistest.Prefix(), "1h", "echo ready; exec sleep 60")
	shell.awaitReady(t)
	_ = shell.Process.Kill()
	shell.wantEnd(t, -1, "")
}
