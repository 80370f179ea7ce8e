package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

const servedSale = `{"items":[{"sku":"phone","stock":1000000}]}`

// A served is a stockade serve process, in a directory of its own.
type served struct {
	t        *testing.T
	cmd      *exec.Cmd
	process  *testproc.Process
	log, url string
	client   *http.Client
}

func launchServe(t *testing.T, env ...string) *served {
	s := &served{t: t, cmd: exec.Command("stockade", "serve", "--json", "--listen", "127.0.0.1:0"), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	s.cmd.Dir, s.cmd.Env = t.TempDir(), append([]string{"STOCKADE_ADMIN_TOKEN=admin-secret", "STOCKADE_STOP_DELAY=0s"}, env...)
	s.log = filepath.Join(s.cmd.Dir, "log")
	var err error
	if s.process, err = testproc.Start(s.cmd, s.log); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.process.Kill)
	return s
}

func startServe(t *testing.T, env ...string) *served {
	s := launchServe(t, env...)
	err := s.process.AwaitReady(func() error {
		for line := range strings.Lines(s.logged()) {
			var record struct{ URL string }
			if json.Unmarshal([]byte(line), &record) == nil && record.URL != "" {
				s.url = record.URL
				return nil
			}
		}
		return io.EOF
	})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *served) logged() string {
	text, _ := os.ReadFile(s.log)
	return string(text)
}

func (s *served) exits(code int, saying string) {
	s.t.Helper()
	<-s.process.Exited()
	if got, log := s.cmd.ProcessState.ExitCode(), s.logged(); got != code || !strings.Contains(log, saying) || strings.Contains(log, "-secret") {
		s.t.Errorf("exit code %d, want %d and %q, with no secret, in:\n%s", got, code, saying, log)
	}
}

func (s *served) call(method, path, body string) (string, error) {
	request, _ := http.NewRequest(method, s.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer admin-secret")
	response, err := s.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s", method, path, text)
	}
	return string(text), err
}

func (s *served) order(buyer string) error {
	_, err := s.call(http.MethodPost, "/v1/sales/s/orders", `{"buyer":"`+buyer+`","id":"1","lines":[{"sku":"phone","quantity":1}]}`)
	return err
}

func (s *served) must(method, path, body string) string {
	s.t.Helper()
	text, err := s.call(method, path, body)
	if err != nil {
		s.t.Fatal(err)
	}
	return text
}

// work uses every feature, and then stops the server.
func (s *served) work() {
	s.t.Helper()
	s.must(http.MethodGet, "/readyz", "")
	s.must(http.MethodPut, "/v1/sales/s", servedSale)
	if err := s.order("ann"); err != nil {
		s.t.Fatal(err)
	}
	s.must(http.MethodPost, "/v1/locks/acquire", `{"name":"x"}`)
	s.must(http.MethodPost, "/v1/limits/take", `{"key":"k","rules":[{"name":"r","limit":1,"window":"1s"}]}`)
	s.client.CloseIdleConnections()
	s.process.Signal(syscall.SIGTERM)
	s.exits(0, `"msg":"stopped"`)
}

func TestServeOnEachTopology(t *testing.T) {
	t.Parallel()
	redistest.EachURL(t, func(t *testing.T, url, prefix string) {
		s := startServe(t, "STOCKADE_REDIS="+url, "STOCKADE_PREFIX="+prefix)
		s.work()
		if _, err := os.Stat(filepath.Join(s.cmd.Dir, "stockade.db")); err != nil {
			t.Error(err)
		}
	})
}

func TestServeSaysWhyRedisCannotBeUsed(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, "--requirepass", "right-secret")
	startServe(t, "STOCKADE_REDIS="+redis.URL()).work()
	launchServe(t, "STOCKADE_REDIS=redis://:wrong-secret@"+redis.Addr).exits(exitUnreachable, "WRONGPASS")
	redis.Kill()
	launchServe(t, "STOCKADE_REDIS="+redis.URL()).exits(exitUnreachable, "stockade demo --serve")
}

func TestServeAnswersEveryOrderThatItTakesBeforeSIGTERM(t *testing.T) {
	t.Parallel()
	env := []string{"STOCKADE_REDIS=" + redistest.SharedURL(t), "STOCKADE_PREFIX=" + redistest.Prefix(), "STOCKADE_DB=" + filepath.Join(t.TempDir(), "sales.db")}
	s := startServe(t, env...)
	s.must(http.MethodPut, "/v1/sales/s", servedSale)
	var buyers sync.WaitGroup
	var next, accepted atomic.Int64
	for range 32 {
		buyers.Go(func() {
			for s.order(fmt.Sprint(next.Add(1))) == nil {
				if accepted.Add(1) == 300 {
					s.process.Signal(syscall.SIGTERM)
				}
			}
		})
	}
	buyers.Wait()
	if accepted.Load() < 300 {
		t.Fatalf("only %d orders were accepted:\n%s", accepted.Load(), s.logged())
	}
	s.client.CloseIdleConnections()
	s.exits(0, `"msg":"draining"`)
	if got := startServe(t, env...).must(http.MethodGet, "/v1/sales/s", ""); !strings.Contains(got, fmt.Sprintf(`"sold":%d}`, accepted.Load())) {
		t.Errorf("%d orders were answered, and the sale is %s", accepted.Load(), got)
	}
}

func TestServeFailsReadinessBeforeItStopsListening(t *testing.T) {
	t.Parallel()
	s := startServe(t, "STOCKADE_REDIS="+redistest.SharedURL(t), "STOCKADE_PREFIX="+redistest.Prefix(), "STOCKADE_DB=none", "STOCKADE_STOP_DELAY=5m")
	s.must(http.MethodGet, "/readyz", "")
	s.process.Signal(syscall.SIGTERM)
	s.awaitLog("failing readiness", 1)
	s.client.CloseIdleConnections()
	if text, _ := s.call(http.MethodGet, "/readyz", ""); !strings.Contains(text, `"reason":"stopping"`) {
		t.Errorf("readiness is %q", text)
	}
	s.must(http.MethodPost, "/v1/locks/acquire", `{"name":"x"}`)
	if files, _ := os.ReadDir(s.cmd.Dir); len(files) != 1 {
		t.Errorf("with no ledger, the server left %v beside its log", files)
	}
}

func (s *served) awaitLog(text string, times int) {
	s.t.Helper()
	err := s.process.AwaitReady(func() error {
		if strings.Count(s.logged(), text) < times {
			return fmt.Errorf("%q is not logged %d times", text, times)
		}
		return nil
	})
	if err != nil {
		s.t.Fatal(err)
	}
}
