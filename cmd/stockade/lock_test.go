package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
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
	shell := startLockedShell(t, link.URL(), prefix, "2s", `trap '' TERM; sleep 60 & (setsid sleep 60 2>/dev/null &); echo ready; wait`)
	shell.awaitReady(t)
	link.Cut()
	shell.wantEnd(t, exitUnreachable, "the lock was lost")
}

func TestLockRunHoldsTheLockForAllThatItsCommandStarted(t *testing.T) {
	t.Parallel()
	// The worker goes on after TERM, until it can read from a FIFO.
	const worker = `trap 'echo ready; read _ <"$1"; echo stopped; exit' TERM; echo ready; while :; do sleep 0.1; done 2>/dev/null`
	for name, c := range map[string]struct {
		script string
		code   int
	}{
		"under a shell that dies": {`sh %s; true`, 143},
		"in the background":       {`trap : TERM; sh %s & exit 5`, 5},
		"in a session of its own": {`trap : TERM; setsid sh %s & exit 5`, 5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if runtime.GOOS != "linux" && strings.Contains(c.script, "setsid") {
				t.Skip("only Linux can adopt orphans")
			}
			url, prefix, folder := redistest.SharedURL(t), redistest.Prefix(), t.TempDir()
			file, fifo := filepath.Join(folder, "worker.sh"), filepath.Join(folder, "fifo")
			if err := errors.Join(os.WriteFile(file, []byte(worker), 0o600), syscall.Mkfifo(fifo, 0o600)); err != nil {
				t.Fatal(err)
			}
			shell := startLockedShell(t, url, prefix, "1h", fmt.Sprintf(c.script, file+" "+fifo))
			shell.awaitReady(t)
			_ = shell.Process.Signal(syscall.SIGTERM)
			shell.awaitReady(t)
			rival := exec.Command("stockade", "--redis", url, "--prefix", prefix, "lock", "run", "job", "--wait", "300ms", "--", "true")
			if said, _ := rival.CombinedOutput(); !strings.Contains(string(said), "the lock is busy") {
				t.Errorf("a rival ran beside the worker: %q", said)
			}
			if err := os.WriteFile(fifo, []byte("\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			shell.wantEnd(t, c.code, "stopped")
			startLockedShell(t, url, prefix, "1h", "echo next").wantEnd(t, 0, "next")
		})
	}
}

func TestLockRunDoesNotWaitForAChildThatItInherited(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	// The reader of the FIFO ends only after stockade has.
	const script = `mkfifo "$1"; cat "$1" & exec stockade --redis "$2" --prefix "$3" lock run job -- echo ran >"$1"`
	said, err := exec.CommandContext(ctx, "sh", "-c", script, "sh", filepath.Join(t.TempDir(), "fifo"), redistest.SharedURL(t), redistest.Prefix()).CombinedOutput()
	if err != nil || string(said) != "ran\n" {
		t.Errorf("got %q, %v", said, err)
	}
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
