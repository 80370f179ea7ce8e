package format1_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

func TestMain(m *testing.M) { sqltest.Main(m) }

const (
	releaseCommit = "0ed8445"
	prefix        = "stockade:"
)

var (
	ctx      = context.Background()
	prebuilt = flag.String("release", "", "the first release's program, in place of building it")
)

var releaseProgram = testproc.Share(func(tb testproc.TB) string {
	if *prebuilt != "" {
		return *prebuilt
	}
	folder := tb.TempDir()
	build := exec.CommandContext(ctx, "sh", "-ec",
		`git archive --output "$1/source.tar" "$0"; cd "$1"; tar -xf source.tar; go build -o stockade ./cmd/stockade`, releaseCommit, folder)
	build.Dir = "../../.."
	if output, err := build.CombinedOutput(); err != nil {
		tb.Fatalf("building the first release, which needs the repository's history: %v\n%s", err, output)
	}
	return filepath.Join(folder, "stockade")
})

// stores are a Redis and a database.
type stores struct {
	redisURL, dsn string
}

func (s stores) releaseCommand(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), releaseProgram.Get(t), args...)
	cmd.Env = []string{"STOCKADE_REDIS=" + s.redisURL, "STOCKADE_DB=" + s.dsn}
	return cmd
}

// release is the first release's server.
type release struct {
	*testproc.Process
	t    *testing.T
	addr string
}

func (s stores) startRelease(t *testing.T) *release {
	r := &release{t: t, addr: testproc.Addr(testproc.ReservePort(t))}
	r.Process = must(testproc.Start(s.releaseCommand(t, "serve", "--listen", r.addr), filepath.Join(t.TempDir(), "log")))(t)
	t.Cleanup(r.Kill)
	must(0, r.AwaitReady(func() error { return r.call(ctx, "GET /readyz", nil, nil) }))(t)
	return r
}

// stop lets it copy what it has written behind.
func (r *release) stop() {
	r.Signal(os.Interrupt)
	<-r.Exited()
}

// call returns an error with the answer's body unless its status is 200.
func (r *release) call(ctx context.Context, route string, body, answer any) error {
	method, path, _ := strings.Cut(route, " ")
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body)
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://"+r.addr+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	content, err = io.ReadAll(resp.Body)
	switch {
	case err != nil || resp.StatusCode != http.StatusOK:
		return fmt.Errorf("%s: %s %s (%v)", route, resp.Status, content, err) //nolint:errorlint // It is mostly nil.
	case answer != nil:
		return json.Unmarshal(content, answer)
	}
	return nil
}

func (r *release) must(route string, body, answer any) {
	r.t.Helper()
	must(0, r.call(ctx, route, body, answer))(r.t)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// same compares as JSON, which is how the release gave its answers.
func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	gotText, wantText := must(json.Marshal(got))(t), must(json.Marshal(want))(t)
	if !reflect.DeepEqual(gotText, wantText) {
		at := 0
		for at < min(len(gotText), len(wantText)) && gotText[at] == wantText[at] {
			at++
		}
		at = max(at-300, 0)
		t.Fatalf("%s, from byte %d:\ngot  %.600s\nwant %.600s", what, at, gotText[at:], wantText[at:])
	}
}
