//go:build deploy

package deploytest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

const (
	alertsFile     = deploy + "/prometheus/alerts.yaml"
	alertTestsFile = deploy + "/prometheus/alerts_test.yaml"
)

type rule struct{ Alert, Expr string }

func alerts(t *testing.T) []rule {
	var file struct{ Groups []struct{ Rules []rule } }
	must(t, yaml.Unmarshal([]byte(read(t, alertsFile)), &file))
	return file.Groups[0].Rules
}

func TestEveryAlertPassesPromtool(t *testing.T) {
	t.Parallel()
	run(t, exec.Command("promtool", "check", "rules", "--lint-fatal", alertsFile))
	run(t, exec.Command("promtool", "test", "rules", alertTestsFile))
	for _, r := range alerts(t) {
		if !strings.Contains(read(t, alertTestsFile), "- alertname: "+r.Alert+"\n") {
			t.Errorf("%s has no test", r.Alert)
		}
	}
}

// panelQueries returns the dashboard's, with its variables as Grafana first sets them.
func panelQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal([]byte(read(t, deploy, "grafana/dashboard.json")), &dashboard))
	variables := strings.NewReplacer("$job", "stockade", "$namespace", ".*", "$sale", ".*", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

func startPrometheus(t *testing.T, server string) (hasResult func(query string) error) {
	folder, addr := t.TempDir(), testproc.Addr(testproc.ReservePort(t))
	config := save(t, filepath.Join(folder, "prometheus.yaml"), fmt.Sprintf(`
global: {scrape_interval: 1s}
scrape_configs:
  - {job_name: stockade, authorization: {credentials: metrics-token}, static_configs: [{targets: [%q]}]}`, strings.TrimPrefix(server, "http://")))
	start(t, exec.Command("prometheus", "--config.file", config, "--storage.tsdb.path", folder, "--web.listen-address", addr), "http://"+addr+"/-/ready")
	return func(query string) error {
		body, err := call(http.MethodGet, "http://"+addr+"/api/v1/query?query="+url.QueryEscape(query), "", "")
		if err == nil && strings.Contains(string(body), `"result":[]`) {
			err = errors.New("no result for " + query)
		}
		return err
	}
}

func TestPrometheusHasDataForEveryAlertAndPanel(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	brokenReceiver := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(brokenReceiver.Close)
	server := startPod(t, redis.URL(), "--values", save(t, filepath.Join(t.TempDir(), "values.yaml"), fmt.Sprintf(`
monitoring: {enabled: true}
config: {webhooks: [{name: erp, url: %q, secret_env: ERP_SECRET}]}
extraEnv: [{name: ERP_SECRET, value: whsec_%s}]`, brokenReceiver.URL, strings.Repeat("a", 32))))
	hasResult := startPrometheus(t, server)
	_, err := call(http.MethodPut, server+"/v1/sales/s", "admin-token", `{"items":[{"sku":"phone","stock":1000000}]}`)
	must(t, err)

	// await sends orders and takes until each query has a result. Some of them are meant to fail.
	calls := 0
	await := func(queries ...string) {
		t.Helper()
		for _, query := range queries {
			must(t, testproc.Poll(t.Context(), func() error {
				calls++
				_, _ = call(http.MethodPost, server+"/v1/sales/s/orders", "token", fmt.Sprintf(`{"buyer":"u%d","id":"1","lines":[{"sku":"phone","quantity":1}]}`, calls))
				_, _ = call(http.MethodPost, server+"/v1/limits/take", "token", `{"key":"k","rules":[{"name":"r","limit":1000000,"window":"1h"}]}`)
				return hasResult(query)
			}))
		}
	}
	conditionOf := map[string]string{}
	for _, r := range alerts(t) {
		conditionOf[r.Alert] = r.Expr
		await(regexp.MustCompile(`stockade_\w+`).FindAllString(r.Expr, -1)...)
	}
	await(conditionOf["StockadeHookFailing"])
	_, err = call(http.MethodPost, server+"/v1/sales/s/rebuild", "admin-token", "{}")
	must(t, err)
	await(conditionOf["StockadeSalesRebuilt"])

	must(t, redis.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())
	await(conditionOf["StockadeStoreDown"], conditionOf["StockadeOrdersFailing"], conditionOf["StockadeRequestsFailing"], `stockade_sale_health{state="down"}`)
	await(panelQueries(t)...)
}
