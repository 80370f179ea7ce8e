package examples_test

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

func run(t *testing.T, env []string, command ...string) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), &out, &errOut
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

func mustRun(t *testing.T, env []string, command ...string) string {
	t.Helper()
	stdout, stderr, err := run(t, env, command...)
	if err != nil {
		t.Fatalf("%v: %v (make deps installs the examples' tools)\n%s%s", command, err, stdout, stderr)
	}
	return stdout
}

// python returns the interpreter that has the redis package, which on Debian is the system's.
func python(t *testing.T) string {
	if _, _, err := run(t, nil, "/usr/bin/python3", "-c", "import redis"); err == nil {
		return "/usr/bin/python3"
	}
	return "python3"
}

func TestEachLanguageSurvivesALostAnswer(t *testing.T) {
	t.Parallel()
	dir, redis, addr := t.TempDir(), redistest.Start(t), testproc.Addr(testproc.ReservePort(t))
	stockade := filepath.Join(dir, "stockade")
	mustRun(t, nil, "go", "build", "-o", stockade, "../cmd/stockade")
	mustRun(t, nil, "javac", "-d", dir, "java/Order.java")
	env := []string{"STOCKADE_REDIS=" + redis.URL(), "STOCKADE_DB=" + sqltest.NewSQLite(t), "STOCKADE_PREFIX=", "STOCKADE_TOKEN=example-token"}
	mustRun(t, env, stockade, "sale", "apply", "sale.yaml")
	if _, stderr, err := run(t, env, stockade, "functions", "load"); (err == nil) != redis.HasFunctions {
		t.Fatalf("functions load: %v %s", err, stderr)
	}
	serve := exec.Command(stockade, "serve", "--listen", addr)
	serve.Env = env
	server, err := testproc.Start(serve, filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Kill()
	if err := server.AwaitReady(func() error {
		answer, err := http.Get("http://" + addr + "/readyz")
		if err != nil {
			return err
		}
		return answer.Body.Close()
	}); err != nil {
		t.Fatal(err)
	}

	for language, program := range map[string][]string{
		"python": {python(t), "python/order.py"}, "php": {"php", "php/order.php"}, "java": {"java", "-cp", dir, "Order"},
	} {
		for way, target := range map[string]string{"http": addr, "fcall": redis.Addr} {
			t.Run(language+"/"+way, func(t *testing.T) {
				proxy, buyer := redistest.StartProxy(t, target), language+` "`+way+`"`
				env := append(env, "STOCKADE_URL=http://"+proxy.Addr, "STOCKADE_REDIS="+proxy.URL())
				order := func(id string) []string { return append(program, way, buyer, id) }
				if way == "fcall" && !redis.HasFunctions {
					if stdout, stderr, err := run(t, env, order("first")...); err == nil || !strings.Contains(stdout+stderr, "unknown command") {
						t.Errorf("with no Functions: %v %s%s", err, stdout, stderr)
					}
					return
				}
				proxy.DropReply("first")
				if got := mustRun(t, env, order("first")...); got != "order: held (replayed)\nconfirm: sold\n" {
					t.Errorf("got %q", got)
				}
				if _, stderr, err := run(t, env, order("second")...); err == nil || stderr != "order refused: buyer_limit\n" {
					t.Errorf("a second phone: %v %q", err, stderr)
				}
			})
		}
	}
	want := map[bool]string{true: `"held":0,"sold":6`, false: `"held":0,"sold":3`}[redis.HasFunctions]
	if got := mustRun(t, env, stockade, "sale", "audit", "example", "--json"); !strings.Contains(got, want) {
		t.Errorf("want %s in %s", want, got)
	}
}
