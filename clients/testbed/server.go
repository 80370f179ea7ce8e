package main

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

const token = "testbed-token"

const serverFile = `
policies:
  api: [{name: api, limit: 2, window: 1h}]
  login: [{name: per-user, limit: 5, window: 1h}, {name: per-address, limit: 1, window: 1h}]
webhooks:
  - {name: testbed, url: %q, secret_env: WEBHOOK_SECRET, kinds: [sold]}
scripts: ./lua
`

//go:embed lua
var scripts embed.FS

// A server is `stockade serve`, with a Redis and a ledger of its own.
type server struct {
	tb                    testproc.TB
	binary, dir, addr, db string
	redis                 *redistest.Server
	receiver              *receiver
	process               *testproc.Process
}

func startServer(tb testproc.TB, binary string) *server {
	s := &server{
		tb: tb, binary: binary, dir: tb.TempDir(), addr: testproc.Addr(testproc.ReservePort(tb)),
		db: sqltest.NewSQLite(tb), redis: redistest.Start(tb), receiver: startReceiver(tb),
	}
	config := fmt.Appendf(nil, serverFile, s.receiver.url)
	if err := errors.Join(os.CopyFS(s.dir, scripts), os.WriteFile(filepath.Join(s.dir, "server.yaml"), config, 0o600)); err != nil {
		tb.Fatalf("%v", err)
	}
	s.launch()
	tb.Cleanup(func() { s.process.Kill() })
	return s
}

func (s *server) launch() {
	serve := exec.Command(s.binary, "serve", "--listen", s.addr, "--redis", s.redis.URL(), "--db", s.db,
		"--config", filepath.Join(s.dir, "server.yaml"))
	serve.Env = []string{"STOCKADE_ADMIN_TOKEN=" + token, "WEBHOOK_SECRET=" + secretOf(webhookKey)}
	var err error
	if s.process, err = testproc.Start(serve, filepath.Join(s.dir, "log")); err != nil {
		s.tb.Fatalf("%v", err)
	}
}

func (s *server) awaitReady() error {
	return s.process.AwaitReady(func() error {
		status, answer, err := s.ask(http.MethodGet, "/readyz", nil)
		if err == nil && status != http.StatusOK {
			return fmt.Errorf("not ready: %v", answer)
		}
		return err
	})
}

// crash kills the server and Redis, which loses its data. It returns before the new server is ready.
func (s *server) crash() {
	s.process.Kill()
	s.redis.Kill()
	s.redis.Restart()
	s.launch()
}

// ask makes a request as the admin, past the proxies.
func (s *server) ask(method, path string, fields map[string]any) (status int, answer map[string]any, err error) {
	var body []byte
	if fields != nil {
		if body, err = json.Marshal(fields); err != nil {
			return 0, nil, err
		}
	}
	request, err := http.NewRequest(method, "http://"+s.addr+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	return response.StatusCode, answer, err
}
