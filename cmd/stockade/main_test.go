package main

import (
	"errors"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

// withServers stops the shared servers before testscript exits.
type withServers struct{ *testing.M }

func (m withServers) Run() int { return redistest.Main(m.M) }

func TestMain(m *testing.M) {
	testscript.Main(withServers{m}, map[string]func(){"stockade": main})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	url := redistest.SharedURL(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("STOCKADE_REDIS", url)
			env.Setenv("STOCKADE_PREFIX", redistest.Prefix())
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits CODE COMMAND... runs a command that must end with that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		got = failed.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}
