package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/cli/rehearse"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

// rehearse runs the command, and sends Ctrl-C when its progress has the text interruptAt.
func (s *served) rehearse(token, interruptAt string, args ...string) (stdout, stderr string, code int) {
	s.t.Helper()
	cmd := exec.Command("stockade", append([]string{"rehearse", "--url", s.url, "--items", "40", "--callers", "4"}, args...)...)
	var out, progress strings.Builder
	cmd.Env, cmd.Stdout = []string{"STOCKADE_ADMIN_TOKEN=" + token}, &out
	pipe, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	for lines := bufio.NewScanner(io.TeeReader(pipe, &progress)); lines.Scan(); {
		if interruptAt != "" && strings.Contains(lines.Text(), interruptAt) {
			_ = cmd.Process.Signal(os.Interrupt)
		}
	}
	_ = cmd.Wait()
	if all := out.String() + progress.String(); strings.Contains(all, token) {
		s.t.Errorf("the output has the token:\n%s", all)
	}
	if left := s.must(http.MethodGet, "/v1/sales", ""); strings.Contains(left, "rehearsal") {
		s.t.Errorf("the sale was left: %s", left)
	}
	return out.String(), progress.String(), cmd.ProcessState.ExitCode()
}

func TestRehearse(t *testing.T) {
	t.Parallel()
	s := startServe(t, "STOCKADE_REDIS="+redistest.SharedURL(t), "STOCKADE_PREFIX="+redistest.Prefix())

	const asSavedInAFile = "\ufeffadmin-secret\r\n"
	stdout, stderr, code := s.rehearse(asSavedInAFile, "", "--max-checkouts", "30")
	if code != 0 || !strings.Contains(stdout, "30 checkouts in") || !strings.Contains(stdout, "The audit of 30 orders is clean.") {
		t.Errorf("exit code %d:\n%s%s", code, stderr, stdout)
	}

	stdout, stderr, code = s.rehearse("admin-secret", `"checkouts":`, "--duration", "1h", "--rate", "100", "--json")
	var report rehearse.Report
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || code != exitInterrupted || !report.Interrupted || report.Checkouts == 0 {
		t.Errorf("after Ctrl-C, exit code %d and %v:\n%s%s", code, err, stderr, stdout)
	}

	if _, stderr, code = s.rehearse("wrong-secret", ""); code != exitUsage || !strings.Contains(stderr, "STOCKADE_ADMIN_TOKEN") {
		t.Errorf("with a wrong token, exit code %d:\n%s", code, stderr)
	}
}
