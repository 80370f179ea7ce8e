package main

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

func wantOutput(t *testing.T, code int, saying string, args ...string) {
	t.Helper()
	cmd := exec.Command("stockade", args...)
	cmd.Env = []string{}
	output, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code || !strings.Contains(string(output), saying) {
		t.Errorf("%q: exit code %d, want %d and %q in:\n%s", args, got, code, saying, output)
	}
}

func TestAContainerHasItsURLsInFilesAndChecksItsOwnReadiness(t *testing.T) {
	t.Parallel()
	folder, server := t.TempDir(), redistest.Start(t, "--requirepass", "redis-secret")
	saved := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(folder, name)
	}
	redisFile := "STOCKADE_REDIS_FILE=" + saved("redis", "\ufeff"+server.URL()+"\r\n")
	launchServe(t, redisFile, "STOCKADE_REDIS="+server.URL()).exits(exitUsage, "set either STOCKADE_REDIS or STOCKADE_REDIS_FILE")
	launchServe(t, redisFile, "STOCKADE_DB_FILE="+saved("blank", "\n")).exits(exitUsage, "STOCKADE_DB_FILE")

	s := startServe(t, redisFile, "STOCKADE_DB_FILE="+saved("db", filepath.Join(folder, "named.db")+"\n"))
	if _, err := os.Stat(filepath.Join(folder, "named.db")); err != nil {
		t.Error(err)
	}
	wantOutput(t, 0, "", "ready", "--url", s.url)
	wantOutput(t, exitRefused, "404", "ready", "--url", s.url+"/elsewhere")
}

func TestAdviceForServersWithLimits(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	wantOutput(t, exitRefused, "some managed services leave them out", "functions", "load", "--redis", redistest.StartManaged(t, server).URL())
	if server.HasFunctions {
		// This user is the managed one, without the proxy: it has Functions, but no INFO.
		wantOutput(t, 0, "granted even if Redis could evict them", "functions", "load", "--redis", "redis://managed:any@"+server.Addr)
	}

	// twemproxy answers the first command, HELLO, by closing the connection.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Read(make([]byte, 1024))
			_ = conn.Close()
		}
	}()
	wantOutput(t, exitUnreachable, "twemproxy", "counter", "get", "c", "k", "--redis", "redis://"+listener.Addr().String())
}
