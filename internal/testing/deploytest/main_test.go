//go:build deploy

package deploytest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

const deploy = "../../../deploy"

func TestMain(m *testing.M) { redistest.Main(m) }

var stockade = testproc.Share(func(tb testproc.TB) string {
	program := filepath.Join(tb.TempDir(), "stockade")
	run(tb, exec.Command("go", "build", "-o", program, "../../../cmd/stockade"))
	return program
})

func must(tb testproc.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatalf("%v", err)
	}
}

// run returns the standard output of a command that must succeed.
func run(tb testproc.TB, cmd *exec.Cmd) []byte {
	tb.Helper()
	output, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		output = append(output, failed.Stderr...)
	}
	if err != nil {
		tb.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return output
}

func start(t *testing.T, cmd *exec.Cmd, readyURL string) {
	t.Helper()
	process, err := testproc.Start(cmd, filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(process.Kill)
	must(t, process.AwaitReady(func() error { _, err := call(http.MethodGet, readyURL, "", ""); return err }))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func save(t *testing.T, path, text string) string {
	t.Helper()
	must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	return path
}

// call returns the body of an answer, and an error unless its status is 200.
func call(method, url, token, body string) ([]byte, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer)
	}
	return answer, err
}
