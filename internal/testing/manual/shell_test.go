//go:build docs

package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

// The ports that the pages name.
const (
	redisPort    = "6379"
	ownRedisPort = "6390" // of a page that starts and kills Redis itself
	serverPort   = "8080"
	shopPort     = "8081"
)

var (
	pagePort = regexp.MustCompile(`\b(` + strings.Join([]string{redisPort, ownRedisPort, serverPort, shopPort}, "|") + `)\b`)
	// listensOn tells the port of a command in the background by its first word.
	listensOn = map[string]string{"redis-server": ownRedisPort, "stockade": serverPort, "./shop": shopPort}
	// jobNotice is what bash says, at some later command, about a job that was killed.
	jobNotice = regexp.MustCompile(`(?m)^bash: line \d+: +\d+ Killed .*\n`)
)

// shellPrelude ends all that the shell started once the test closes descriptor 3, or dies.
const shellPrelude = `(read -r <&3; kill -KILL 0) &
disown
set -o pipefail
redis-cli() { command redis-cli --no-raw -p ` + redisPort + ` "$@"; }
# These runs are too short to gain from the optimising compiler.
java() { command java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC "$@"; }
javac() { command javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC "$@"; }
await() { until (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; do kill -0 $! || return; sleep 0.05; done; }
`

// session is one reader's folder, Redis and ports.
type session struct {
	t     *testing.T
	page  string
	dir   string
	ports map[string]string
	env   []string
}

func newSession(t *testing.T, page string, env []string) *session {
	s := &session{t: t, page: page, dir: t.TempDir(), ports: map[string]string{}}
	_, s.ports[redisPort], _ = strings.Cut(redistest.Start(t).Addr, ":")
	for _, port := range []string{ownRedisPort, serverPort, shopPort} {
		s.ports[port] = strconv.Itoa(testproc.ReservePort(t))
	}
	must(t, os.CopyFS(filepath.Join(s.dir, "examples"), os.DirFS(filepath.Join(clone, "examples"))))
	site := filepath.Join(s.dir, "site-packages")
	s.env = append([]string{
		"SCRATCH=" + s.dir, "PIP_TARGET=" + site, "PYTHONPATH=" + site,
		s.localize("STOCKADE_REDIS=redis://127.0.0.1:" + redisPort),
		s.localize("STOCKADE_LISTEN=127.0.0.1:" + serverPort),
		s.localize("STOCKADE_URL=http://127.0.0.1:" + serverPort),
	}, env...)
	return s
}

// localize puts the session's ports in place of the page's.
func (s *session) localize(text string) string {
	return pagePort.ReplaceAllStringFunc(text, func(port string) string { return s.ports[port] })
}

// run gives the commands to one shell, and reports the first that does not do what the page says.
func (s *session) run(commands []command) {
	results := s.t.TempDir()
	result := func(i int, kind string) string { return filepath.Join(results, strconv.Itoa(i)+kind) }
	script := s.localize(shellPrelude)
	for i, c := range commands {
		text := c.text
		if strings.HasSuffix(comment.ReplaceAllString(text, ""), " &") {
			text += "\nawait " + listensOn[strings.Fields(text)[0]]
		}
		script += fmt.Sprintf("{ %s\n} >%q 2>&1\nstatus=$?; echo $status >%q\n", s.localize(text), result(i, ".out"), result(i, ".status"))
		if len(c.output) == 0 {
			script += "((status == 0)) || exit\n"
		}
	}
	log := s.runScript(script)

	for i, c := range commands {
		output, _ := os.ReadFile(result(i, ".out"))
		output = jobNotice.ReplaceAll(output, nil)
		status, err := os.ReadFile(result(i, ".status"))
		shown := strings.Split(s.localize(strings.Join(c.output, "\n")), "\n")[:len(c.output)]
		switch {
		case err != nil:
			s.t.Fatalf("%s:%d: %s\ndid not end:\n%s%s", s.page, c.line, c.text, output, log)
		case len(c.output) == 0 && string(status) != "0\n":
			s.t.Fatalf("%s:%d: %s\nexited with %s%s", s.page, c.line, c.text, status, output)
		case c.compared && !shows(shown, string(output)):
			s.t.Errorf("%s:%d: %s\nprinted:\n%s\nbut the page shows:\n%s", s.page, c.line, c.text, output, strings.Join(shown, "\n"))
		}
	}
}

// runScript returns what the shell itself printed.
func (s *session) runScript(script string) []byte {
	lifeline, held, err := os.Pipe()
	must(s.t, err)
	defer lifeline.Close()
	defer held.Close()
	shell := exec.Command("bash", "-c", script)
	shell.Dir, shell.Env, shell.ExtraFiles = s.dir, s.env, []*os.File{lifeline}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	logPath := filepath.Join(s.t.TempDir(), "shell.log")
	process, err := testproc.Start(shell, logPath)
	must(s.t, err)
	select {
	case <-process.Exited():
	case <-time.After(2 * testproc.Patience):
	}
	_ = syscall.Kill(-process.PID(), syscall.SIGKILL)
	log, err := os.ReadFile(logPath)
	must(s.t, err)
	return log
}
