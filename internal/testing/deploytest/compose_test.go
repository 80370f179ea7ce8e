//go:build deploy

package deploytest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestComposeGivesTheServerValidSettingsAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	folder, root := t.TempDir(), t.TempDir()
	for _, name := range []string{"compose.yaml", "server.yaml", "make-secrets"} {
		save(t, filepath.Join(folder, name), read(t, deploy, "compose", name))
	}
	makeSecrets := func() (token string) {
		run(t, exec.Command("sh", filepath.Join(folder, "make-secrets")))
		return read(t, folder, "secrets/token")
	}
	if first, second := makeSecrets(), makeSecrets(); first != second {
		t.Error("a second run replaced the secrets")
	}
	if info, err := os.Stat(filepath.Join(folder, "secrets")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the secrets' folder is %v, %v", info, err)
	}

	type mount struct{ Source, Target string }
	var project struct {
		Services map[string]struct {
			Command          []string
			Environment      map[string]string
			Secrets, Configs []mount
		}
		Secrets, Configs map[string]struct{ File string }
	}
	output := run(t, exec.Command("docker-compose", "--file", filepath.Join(folder, "compose.yaml"), "config", "--format", "json"))
	must(t, json.Unmarshal(output, &project))
	for name, secret := range project.Secrets {
		if strings.Contains(string(output), strings.TrimSpace(read(t, secret.File))) {
			t.Errorf("the configuration shows %s", name)
		}
	}

	server := project.Services["stockade"]
	for _, m := range server.Secrets {
		save(t, filepath.Join(root, m.Target), read(t, project.Secrets[m.Source].File))
	}
	for _, m := range server.Configs {
		save(t, filepath.Join(root, m.Target), read(t, project.Configs[m.Source].File))
	}
	check := exec.Command(stockade.Get(t), append(server.Command, "--check", "--listen", ":8080")...)
	for name, path := range server.Environment {
		check.Env = append(check.Env, name+"="+filepath.Join(root, path))
	}
	if checked := string(run(t, check)); !strings.Contains(checked, `"tokens":3`) {
		t.Errorf("got %s", checked)
	}
}
