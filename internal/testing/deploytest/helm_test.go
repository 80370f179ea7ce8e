//go:build deploy

package deploytest

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

const chart = deploy + "/helm"

var requiredValues = []string{"--set", "image=stockade:1,existingSecret=shop"}

// manifest has what the tests read of any kind.
type manifest struct {
	Kind string
	Data map[string]string
	Spec struct {
		Groups   []struct{ Rules []rule }
		Template struct {
			Spec struct{ Containers []container }
		}
	}
}

type container struct {
	Args      []string
	Env       []struct{ Name, Value string }
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type probe struct {
	Get struct{ Path, Scheme string } `yaml:"httpGet"`
}

// render returns the chart's manifests by their kind.
func render(t *testing.T, values ...string) map[string]manifest {
	t.Helper()
	values = slices.Concat(requiredValues, values)
	run(t, exec.Command("helm", append([]string{"lint", "--strict", chart}, values...)...))
	decoder := yaml.NewDecoder(bytes.NewReader(run(t, exec.Command("helm", append([]string{"template", "shop", chart}, values...)...))))
	for manifests := map[string]manifest{}; ; {
		var m manifest
		err := decoder.Decode(&m)
		if errors.Is(err, io.EOF) {
			return manifests
		}
		must(t, err)
		manifests[m.Kind] = m
	}
}

// startPod runs the chart's container as a process, with its volumes in a folder. Each token is its key in the Secret.
func startPod(t *testing.T, redisURL string, values ...string) (url string) {
	t.Helper()
	manifests, root, addr := render(t, values...), t.TempDir(), testproc.Addr(testproc.ReservePort(t))
	localize := strings.NewReplacer("/secrets/", root+"/secrets/", "/config/", root+"/config/", ":8080", addr).Replace
	save(t, localize("/config/server.yaml"), localize(manifests["ConfigMap"].Data["server.yaml"]))
	save(t, localize("/secrets/redis-url"), redisURL)
	save(t, localize("/secrets/db-url"), filepath.Join(root, "ledger.db"))
	for _, key := range []string{"token", "admin-token", "metrics-token"} {
		save(t, localize("/secrets/"+key), key)
	}
	pod := manifests["Deployment"].Spec.Template.Spec.Containers[0]
	cmd := exec.Command(stockade.Get(t), pod.Args...)
	for _, variable := range pod.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+localize(variable.Value))
	}
	url = "http://" + addr
	start(t, cmd, url+pod.Startup.Get.Path)
	for _, p := range []probe{pod.Liveness, pod.Readiness} {
		must(t, testproc.Poll(t.Context(), func() error { _, err := call(http.MethodGet, url+p.Get.Path, "", ""); return err }))
	}
	return url
}

func TestTheChartsDefaultsStartAServerThatWantsTokens(t *testing.T) {
	t.Parallel()
	url := startPod(t, redistest.Start(t).URL())
	for token, admitted := range map[string]bool{"": false, "metrics-token": false, "token": true, "admin-token": true} {
		if _, err := call(http.MethodGet, url+"/v1/sales", token, ""); admitted != (err == nil) {
			t.Errorf("with the token %q: %v", token, err)
		}
	}
}

func TestTheChartWithEveryOption(t *testing.T) {
	t.Parallel()
	manifests := render(t, "--set-file", "monitoring.alerts="+alertsFile, "--values", save(t, filepath.Join(t.TempDir(), "values.yaml"), `
tlsSecret: certificate
imagePullSecrets: [{name: registry}]
podAnnotations: {team: shop}
nodeSelector: {pool: shop}
tolerations: [{key: shop, operator: Exists}]
extraEnv: [{name: STOCKADE_PREFIX, value: "shop:"}]
extraVolumes: [{name: lua, configMap: {name: lua}}]
extraVolumeMounts: [{name: lua, mountPath: /lua}]
config: {tokens: [{name: reports, scope: read, secret_file: /secrets/reports}]}
monitoring: {enabled: true, labels: {release: prometheus}, tlsConfig: {serverName: shop}}`))
	pod := manifests["Deployment"].Spec.Template.Spec.Containers[0]
	if pod.Readiness.Get.Scheme != "HTTPS" || pod.Env[len(pod.Env)-1].Value != "shop:" {
		t.Errorf("the container is %+v", pod)
	}
	if config := manifests["ConfigMap"].Data["server.yaml"]; strings.Count(config, "secret_file") != 2 {
		t.Errorf("want both tokens in:\n%s", config)
	}
	if _, found := manifests["ServiceMonitor"]; !found || !slices.Equal(manifests["PrometheusRule"].Spec.Groups[0].Rules, alerts(t)) {
		t.Error("the monitor or the alerts are missing")
	}
}

func TestTheChartRefusesMistakes(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{"image=": "Set image", "existingSecret=": "Set existingSecret", "replicas=3": "replicas", "stopDelaySeconds=5s": "stopDelaySeconds"} {
		output, err := exec.Command("helm", slices.Concat([]string{"template", chart}, requiredValues, []string{"--set", values})...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: want an error with %q, got %v: %.300s", values, want, err, output)
		}
	}
}
