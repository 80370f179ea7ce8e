// Package sqltest starts real PostgreSQL and MariaDB or MySQL servers on
// loopback, for tests, benchmarks and fault runs.
//
// A DSN is postgres://user@host:port/db?sslmode=disable,
// mysql://user:password@host:port/db, or the path of a SQLite file.
package sqltest

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

// TB is the part of *testing.T that this package needs. Commands and Example
// functions use a redistest.Program.
type TB = testproc.TB

// Server is a database server.
type Server struct {
	Addr string // host:port

	tb        TB
	port      int
	dir       string
	databases atomic.Int64

	command     []string
	dsnFormat   string // takes Addr and a database's name
	adminName   string
	stop, crash os.Signal

	mu      sync.Mutex
	process *testproc.Process
}

func newServer(tb TB) *Server {
	tb.Helper()
	// An unprivileged server cannot enter root's tb.TempDir.
	dir, err := os.MkdirTemp("", "stockade-sql-")
	must(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	port := testproc.ReservePort(tb)
	s := &Server{Addr: testproc.Addr(port), tb: tb, port: port, dir: dir}
	tb.Cleanup(s.Kill)
	return s
}

// NewDatabase creates an empty database and returns its DSN.
func (s *Server) NewDatabase() string {
	s.tb.Helper()
	return s.newDatabase(s.tb)
}

func (s *Server) newDatabase(tb TB) string {
	tb.Helper()
	name := fmt.Sprintf("test%d", s.databases.Add(1))
	must(tb, s.exec("CREATE DATABASE "+name))
	return fmt.Sprintf(s.dsnFormat, s.Addr, name)
}

// Kill ends every process of the server with no flush or checkpoint, so the
// next start goes through crash recovery.
func (s *Server) Kill() { s.end(s.crash) }

// Stop shuts the server down cleanly.
func (s *Server) Stop() { s.end(s.stop) }

func (s *Server) end(signal os.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process != nil {
		s.process.Signal(signal)
		<-s.process.Exited()
	}
}

// Restart kills the server if it runs, starts it on the same port and data, and
// waits until it answers.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Kill()
	p, err := testproc.Start(s.unprivileged(s.command...), filepath.Join(s.dir, "server.log"))
	must(s.tb, err)
	s.mu.Lock()
	s.process = p
	s.mu.Unlock()
	must(s.tb, p.AwaitReady(func() error { return s.exec("SELECT 1") }))
}

// RestartReadOnly brings PostgreSQL back as a standby, and MySQL with innodb_read_only.
func (s *Server) RestartReadOnly() {
	s.tb.Helper()
	s.Stop()
	if s.dsnFormat == postgresDSN {
		must(s.tb, os.WriteFile(filepath.Join(s.dir, "data", "standby.signal"), nil, 0o644))
	} else {
		s.command = append(s.command, "--innodb-read-only")
	}
	s.Restart()
}

func (s *Server) exec(statement string) error {
	db, err := sql.Open(driverSource(fmt.Sprintf(s.dsnFormat, s.Addr, s.adminName)))
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}

func (s *Server) unprivileged(command ...string) *exec.Cmd {
	s.tb.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	must(s.tb, testproc.Unprivileged(cmd, s.dir))
	return cmd
}

// findProgram returns the first of the names or path patterns that can be run.
// Of a pattern's matches it takes the last, which is the newest version.
func findProgram(tb TB, candidates ...string) string {
	tb.Helper()
	for _, candidate := range candidates {
		if matches, _ := filepath.Glob(candidate); len(matches) > 0 {
			candidate = slices.Max(matches)
		}
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	tb.Fatalf("sqltest: cannot find any of %q: run `make deps`", candidates)
	return ""
}

func run(tb TB, cmd *exec.Cmd) {
	tb.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("sqltest: %s: %v\n%s", cmd.Path, err, out)
	}
}

func must(tb TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatalf("sqltest: %v", err)
	}
}
