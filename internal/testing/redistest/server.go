// Package redistest starts real Redis or Valkey servers on loopback, for tests,
// benchmarks and fault runs.
//
// The binary is the one that STOCKADE_TEST_SERVER names, or else redis-server
// or valkey-server on PATH. Everything stops when its TB is cleaned up.
package redistest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

// TB is the part of *testing.T that this package needs.
type TB = testproc.TB

// Program is a TB for commands and Example functions:
//
//	var tb redistest.Program
//	defer tb.Close()
//	rdb := redistest.Start(&tb).Client()
type Program = testproc.Program

// Server is one server process.
type Server struct {
	Addr         string // host:port
	Dir          string // the working directory, where SAVE writes dump.rdb
	Major        int    // the major version of Redis or Valkey
	HasFunctions bool

	tb       TB
	port     string
	password string
	command  []string
	env      []string // besides this process's
	admin    *redis.Client

	mu      sync.Mutex
	process *testproc.Process
}

// Start starts a standalone server with no persistence. The arguments are those
// of redis-server: Start(t, "--maxmemory", "8mb").
func Start(tb TB, args ...string) *Server {
	tb.Helper()
	defaults := []string{
		"--save", "", "--appendonly", "no",
		"--repl-diskless-sync", "yes", "--repl-diskless-sync-delay", "0", "--repl-diskless-load", "swapdb",
	}
	if mustFindBinary(tb).major >= 7 {
		defaults = append(defaults, "--enable-debug-command", "local")
	}
	return launch(tb, slices.Concat(defaults, args))
}

// launch puts settings in a file, which Sentinel needs and which lets a role
// that Sentinel assigned survive a restart.
func launch(tb TB, settings []string, flags ...string) *Server {
	tb.Helper()
	bin := mustFindBinary(tb)
	port := testproc.ReservePort(tb)
	s := &Server{
		Addr: testproc.Addr(port), Dir: tb.TempDir(), Major: bin.major, HasFunctions: bin.major >= 7,
		tb: tb, port: strconv.Itoa(port),
	}
	if i := slices.Index(settings, "--requirepass"); i >= 0 {
		s.password = settings[i+1]
	}
	configPath := filepath.Join(s.Dir, "redis.conf")
	config := configFile(slices.Concat([]string{"--bind", "127.0.0.1", "--port", s.port, "--dir", s.Dir}, settings))
	must(tb, os.WriteFile(configPath, []byte(config), 0o600))
	s.command = slices.Concat([]string{bin.path, configPath}, flags)
	tb.Cleanup(s.Kill)
	s.Restart()
	s.admin = closeLater(tb, redis.NewClient(&redis.Options{
		Addr: s.Addr, Password: s.password, ReadTimeout: testproc.Patience,
	}))
	return s
}

func configFile(args []string) string {
	var config strings.Builder
	for _, arg := range args {
		if name, ok := strings.CutPrefix(arg, "--"); ok {
			config.WriteString("\n" + name)
		} else {
			config.WriteString(" " + strconv.Quote(arg))
		}
	}
	return config.String() + "\n"
}

// URL returns redis://host:port, with the password if --requirepass set one.
func (s *Server) URL() string {
	u := url.URL{Scheme: "redis", Host: s.Addr}
	if s.password != "" {
		u.User = url.UserPassword("", s.password)
	}
	return u.String()
}

// Client returns a new client with go-redis's default options.
func (s *Server) Client() *redis.Client {
	return closeLater(s.tb, redis.NewClient(&redis.Options{Addr: s.Addr, Password: s.password}))
}

// Kill sends SIGKILL and waits for the process to end.
func (s *Server) Kill() {
	if p := s.current(); p != nil {
		p.Kill()
	}
}

// Restart kills the server if it runs, starts it on the same port and
// directory, and waits until it answers.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Kill()
	cmd := exec.Command(s.command[0], s.command[1:]...)
	cmd.Env = append(os.Environ(), s.env...)
	p, err := testproc.Start(cmd, filepath.Join(s.Dir, "redis.log"))
	must(s.tb, err)
	s.mu.Lock()
	s.process = p
	s.mu.Unlock()
	must(s.tb, p.AwaitReady(s.ping))
}

// Pause freezes the process: connections stay open and nothing is answered.
func (s *Server) Pause() { s.current().Pause() }

// Resume undoes Pause.
func (s *Server) Resume() { s.current().Resume() }

func (s *Server) current() *testproc.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process
}

// ping bypasses go-redis, which logs failed dials and backs off after them.
func (s *Server) ping() error {
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if strings.HasPrefix(reply, "-LOADING") {
		return errors.New("still loading")
	}
	return err
}

// do runs a command that must succeed.
func (s *Server) do(args ...any) *redis.Cmd {
	s.tb.Helper()
	cmd := s.admin.Do(context.Background(), args...)
	if err := cmd.Err(); err != nil {
		s.tb.Fatalf("%v on %s: %v", args, s.Addr, err)
	}
	return cmd
}

type binary struct {
	path  string
	major int
}

var findBinary = sync.OnceValues(func() (binary, error) {
	names := []string{"redis-server", "valkey-server"}
	if name := os.Getenv("STOCKADE_TEST_SERVER"); name != "" {
		names = []string{name}
	}
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		out, err := exec.Command(path, "--version").Output()
		if err != nil {
			return binary{}, fmt.Errorf("%s --version: %w", path, err)
		}
		version := regexp.MustCompile(`v=(\d+)\.`).FindSubmatch(out)
		if version == nil {
			return binary{}, fmt.Errorf("%s is neither Redis nor Valkey: its version is %q", path, out)
		}
		major, err := strconv.Atoi(string(version[1]))
		return binary{path, major}, err
	}
	return binary{}, fmt.Errorf("cannot find %s: run `make deps`, or set STOCKADE_TEST_SERVER to a Redis or Valkey binary",
		strings.Join(names, " or "))
})

func mustFindBinary(tb TB) binary {
	tb.Helper()
	bin, err := findBinary()
	must(tb, err)
	return bin
}

func must(tb TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatalf("redistest: %v", err)
	}
}

func await(tb TB, check func(context.Context) error) {
	tb.Helper()
	ctx := context.Background()
	must(tb, testproc.Poll(ctx, func() error { return check(ctx) }))
}

func closeLater[C interface{ Close() error }](tb TB, client C) C {
	tb.Cleanup(func() { _ = client.Close() })
	return client
}

func addrs(servers []*Server) []string {
	list := make([]string, len(servers))
	for i, s := range servers {
		list[i] = s.Addr
	}
	return list
}

// multiHostURL names the first server as the host and the others as addr parameters.
func multiHostURL(scheme string, servers []*Server, params ...string) string {
	var query []string
	for _, s := range servers[1:] {
		query = append(query, "addr="+s.Addr)
	}
	u := url.URL{Scheme: scheme, Host: servers[0].Addr, RawQuery: strings.Join(append(query, params...), "&")}
	return u.String()
}

func serverAt(servers []*Server, addr string) *Server {
	return servers[slices.Index(addrs(servers), addr)]
}
