package testproc_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

const parentLogVariable = "TESTPROC_PARENT_LOG"

// With parentLogVariable set, the test binary is a parent that starts a child
// from a thread that then ends.
func TestMain(m *testing.M) {
	log := os.Getenv(parentLogVariable)
	if log == "" {
		m.Run()
		return
	}
	go func() {
		runtime.LockOSThread()
		child, err := testproc.Start(exec.Command("sleep", "600"), log)
		if err != nil {
			panic(err)
		}
		fmt.Println(child.PID())
	}()
	time.Sleep(testproc.Patience)
}

func TestChildOutlivesItsStarterButNotItsParent(t *testing.T) {
	t.Parallel()
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), parentLogVariable+"="+filepath.Join(t.TempDir(), "log"))
	stdout, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	pid, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	ended := func() error {
		stat, err := os.ReadFile("/proc/" + strings.TrimSpace(pid) + "/stat")
		if err == nil && !strings.Contains(string(stat), ") Z ") {
			return fmt.Errorf("the child lives: %s", stat)
		}
		return nil
	}

	time.Sleep(50 * time.Millisecond)
	if ended() == nil {
		t.Fatal("the child died with the thread that asked for it")
	}
	_ = parent.Process.Kill()
	_ = parent.Wait()
	if err := testproc.Poll(t.Context(), ended); err != nil {
		t.Fatal(err)
	}
}
