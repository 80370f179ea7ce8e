package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

// cliOn runs the program against one deployment.
type cliOn struct {
	t   *testing.T
	url string
}

// expect runs a command, whose output must match pattern so many times.
func (c cliOn) expect(stdin string, exit, times int, pattern string, args ...string) {
	c.t.Helper()
	command := exec.CommandContext(c.t.Context(), "stockade", append(args, "--redis", c.url)...)
	command.Stdin = strings.NewReader(stdin)
	output, _ := command.CombinedOutput()
	if got := len(regexp.MustCompile("(?m)"+pattern).FindAll(output, -1)); command.ProcessState.ExitCode() != exit || got != times {
		c.t.Fatalf("%v: %v and %d of %q; want exit %d and %d\n%s", args, command.ProcessState, got, pattern, exit, times, output)
	}
}

// onOwnServers is for commands that act on a whole server. The first primary is the one in the URL.
func onOwnServers(t *testing.T, test func(t *testing.T, cli cliOn, primaries []*redistest.Server), args ...string) {
	t.Parallel()
	for name, start := range map[string]func(t *testing.T) (string, []*redistest.Server){
		"standalone": func(t *testing.T) (string, []*redistest.Server) {
			server := redistest.Start(t, append([]string{"--requirepass", "secret"}, args...)...)
			return server.URL() + "/3", []*redistest.Server{server}
		},
		"sentinel": func(t *testing.T) (string, []*redistest.Server) {
			sentinel := redistest.StartSentinel(t, args...)
			for _, watcher := range sentinel.Sentinels {
				// A busy primary must not be replaced.
				if err := watcher.Client().Do(t.Context(), "sentinel", "set", redistest.MasterName, "down-after-milliseconds", 600000).Err(); err != nil {
					t.Fatal(err)
				}
			}
			return sentinel.URL(), []*redistest.Server{sentinel.Primary()}
		},
		"cluster": func(t *testing.T) (string, []*redistest.Server) {
			cluster := redistest.StartCluster(t, 3, 0, args...)
			return "redis+cluster://" + cluster.Nodes[0].Addr, cluster.Nodes
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, primaries := start(t)
			test(t, cliOn{t, url}, primaries)
		})
	}
}

func TestScriptCache(t *testing.T) {
	onOwnServers(t, func(t *testing.T, cli cliOn, primaries []*redistest.Server) {
		file, sha := filepath.Join(t.TempDir(), "one.lua"), redis.NewScript("return 1\n").Hash()
		if err := os.WriteFile(file, []byte("\ufeffreturn 1\r\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		cachedOn := func(want int) {
			t.Helper()
			for _, primary := range primaries {
				if primary.Client().ScriptExists(t.Context(), sha).Val()[0] {
					want--
				}
			}
			if want != 0 {
				t.Fatalf("the script is cached on %d primaries too few", want)
			}
		}
		cli.expect("", 0, 1, "one.lua +"+sha+" +[0-9a-f]{40}$", "script", "load", file)
		cachedOn(len(primaries))
		cli.expect("", 0, 1, sha+".* loaded$", "script", "list")
		cli.expect("", 0, len(primaries), `"cached_scripts":2`, "script", "list", "--json")

		cli.expect("", 1, 1, "nothing was flushed", "script", "flush")
		cli.expect("n\n", 1, 1, "nothing was flushed", "script", "flush")
		cachedOn(len(primaries))
		primaries[0].Client().ScriptFlush(t.Context())
		cli.expect("", 0, 1, sha+`.* missing on \S+$`, "script", "list")
		cli.expect("y\r\n", 0, len(primaries), " flushed$", "script", "flush")
		cachedOn(0)
		cli.expect("", 0, 0, sha, "script", "list")
		cli.expect("", 0, len(primaries), `"status":"flushed"`, "script", "flush", "--yes", "--json")
	})
}

// keepBusy returns once the server answers BUSY.
func keepBusy(t *testing.T, server *redistest.Server, command ...any) {
	t.Helper()
	options := server.Client().Options()
	rdb := redis.NewClient(&redis.Options{Addr: options.Addr, Password: options.Password, ReadTimeout: -1, MaxRetries: -1})
	t.Cleanup(func() { _ = rdb.Close() })
	go rdb.Do(t.Context(), command...)
	for probe := server.Client(); !redis.HasErrorPrefix(probe.Ping(t.Context()).Err(), "BUSY"); {
		time.Sleep(5 * time.Millisecond)
	}
}

func TestScriptKill(t *testing.T) {
	onOwnServers(t, func(t *testing.T, cli cliOn, primaries []*redistest.Server) {
		cli.expect("", 0, len(primaries), " idle$", "script", "kill")
		for _, primary := range primaries[:min(2, len(primaries))] {
			keepBusy(t, primary, "eval", "while true do end", 0)
			cli.expect("", 0, 1, " killed$", "script", "kill")
		}
		first := primaries[0]
		if first.HasFunctions {
			first.Client().FunctionLoad(t.Context(), "#!lua name=spin\nredis.register_function('spin', function() while true do end end)")
			keepBusy(t, first, "fcall", "spin", 0)
			cli.expect("", 0, 1, " killed$", "script", "kill")
		}
		const inFirstSlots = "b"
		keepBusy(t, first, "eval", "redis.call('INCR', KEYS[1]) while true do end", 1, inFirstSlots)
		cli.expect("", 1, 1, "UNKILLABLE.*already written.*SHUTDOWN NOSAVE", "script", "kill")
		first.Kill()
	}, "--lua-time-limit", "10")
}
