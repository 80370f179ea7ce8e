package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stockade-go/stockade/internal/redistest"
	"github.com/stockade-go/stockade/internal/testproc"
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
	s.cmd.Dir, s.cmd.Env = t.TempDir(), append([]string{"STOCKADE_ADMIN_TOKEN=admin-secret"}, env...)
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

// writeLoopbackCertificate saves httptest's self-signed certificate for 127.0.0.1.
func writeLoopbackCertificate(t *testing.T) (certFile, keyFile string, trust *tls.Config) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	trust = &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(donor.Certificate())
	return save("CERTIFICATE", donor.Certificate().Raw), save("PRIVATE KEY", key), trust
}

func TestServeWithTLSOnBothSidesAndAnACLUser(t *testing.T) {
	t.Parallel()
	cert, key, trust := writeLoopbackCertificate(t)
	port := testproc.ReservePort(t)
	redis := redistest.Start(t, "--tls-port", strconv.Itoa(port), "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no")
	if err := redis.Client().Do(t.Context(), "ACL", "SETUSER", "shop", "on", ">p@ss-secret", "~stockade:*", "resetchannels", "&stockade:*", "+@all", "-@admin").Err(); err != nil {
		t.Fatal(err)
	}
	url := "STOCKADE_REDIS=rediss://shop:p%40ss-secret@" + testproc.Addr(port)
	launchServe(t, url).exits(exitUnreachable, "certificate")

	if runtime.GOOS == "darwin" { // It trusts only its keychain.
		url += "?skip_verify=true"
	}
	s := startServe(t, url, "SSL_CERT_FILE="+cert, "STOCKADE_TLS_CERT="+cert, "STOCKADE_TLS_KEY="+key)
	if !strings.HasPrefix(s.url, "https://") {
		t.Errorf("serving on %s", s.url)
	}
	s.client.Transport = &http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: true}
	s.work()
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
