package main

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

func TestWebhooksFollowTheFileAcrossSIGHUP(t *testing.T) {
	t.Parallel()
	deliveries := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		deliveries <- r.URL.Path + " " + string(body)
	}))
	defer receiver.Close()
	config := filepath.Join(t.TempDir(), "server.yaml")
	describe := func(name, path string) {
		saveAs(t, config, `webhooks: [{name: `+name+`, url: "`+receiver.URL+path+`", secret_env: ERP_SECRET, kinds: [sold]}]`)
	}
	describe("erp", "/old")
	s := startServe(t, "STOCKADE_REDIS="+redistest.SharedURL(t), "STOCKADE_PREFIX="+redistest.Prefix(), "STOCKADE_CONFIG="+config,
		"ERP_SECRET=whsec_"+strings.Repeat("YWJj", 8))
	sells := func(buyer, path string) {
		t.Helper()
		if err := s.order(buyer); err != nil {
			t.Fatal(err)
		}
		if got := <-deliveries; !strings.HasPrefix(got, path) || !strings.Contains(got, `"buyer":"`+buyer) {
			t.Fatalf("got %s", got)
		}
	}
	reloads := func(saying string) {
		t.Helper()
		_ = s.cmd.Process.Signal(syscall.SIGHUP)
		err := testproc.Poll(t.Context(), func() error {
			if log := s.logged(); !strings.Contains(log, saying) {
				return errors.New(log)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	s.must(http.MethodPut, "/v1/sales/s", servedSale)
	sells("ann", "/old")
	describe("erp", "/new")
	reloads(`"reloaded"`)
	sells("bob", "/new")
	describe("crm", "/other")
	reloads("needs a restart")
	sells("cy", "/new")
}
