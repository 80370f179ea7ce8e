// Command testbed runs a client's tests against a real server, behind proxies that fail on cue:
//
//	testbed STOCKADE_BINARY COMMAND...
//
// The command finds the testbed's URL in STOCKADE_TESTBED. Each route takes and gives JSON, and
// answers a failed expectation with 417 and plain text.
//
//	POST /scenarios  the names in scenarios.yaml
//	POST /start      begins the named scenario, or with no name an empty one, and gives the client's settings
//	POST /next       takes the outcome of the client's last call, and gives its next call, or {} at the end
//	POST /step       takes one step, as in scenarios.yaml
package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

func main() {
	var program testproc.Program
	defer program.Close()
	if len(os.Args) < 3 {
		program.Fatalf("usage: testbed STOCKADE_BINARY COMMAND...")
	}
	scenarios, err := loadScenarios()
	if err != nil {
		program.Fatalf("scenarios.yaml: %v", err)
	}
	control := httptest.NewServer(routes(&program, startServer(&program, os.Args[1]), scenarios))
	defer control.Close()

	tests := exec.Command(os.Args[2], os.Args[3:]...)
	tests.Env, tests.Stdout, tests.Stderr = append(os.Environ(), "STOCKADE_TESTBED="+control.URL), os.Stdout, os.Stderr
	if err := tests.Run(); err != nil {
		program.Fatalf("%s: %v", os.Args[2], err)
	}
}

// routes serves one scene at a time, so a command's tests must not run in parallel.
func routes(tb testproc.TB, server *server, scenarios []scenario) http.Handler {
	var current *scene
	mux := http.NewServeMux()
	handle(mux, "/scenarios", func(struct{}) (any, error) {
		var names []string
		for _, each := range scenarios {
			names = append(names, each.Name)
		}
		return names, nil
	})
	handle(mux, "/start", func(wanted struct{ Name string }) (any, error) {
		if current != nil {
			current.scope.Close()
		}
		plan, err := findScenario(scenarios, wanted.Name)
		if err == nil {
			current, err = newScene(tb, server, plan)
		}
		if err != nil {
			return nil, err
		}
		return current.settings(), nil
	})
	handle(mux, "/next", func(outcome any) (any, error) { return current.next(outcome) })
	handle(mux, "/step", func(s step) (any, error) { return struct{}{}, current.perform(s) })
	return mux
}

func handle[In any](mux *http.ServeMux, path string, serve func(In) (any, error)) {
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out any
		err := json.NewDecoder(r.Body).Decode(&in)
		if err == nil {
			out, err = serve(in)
		}
		if err != nil {
			http.Error(w, fmt.Sprint(err), http.StatusExpectationFailed)
			return
		}
		_ = json.NewEncoder(w).Encode(out)
	})
}
