package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/ledger"
)

func TestMain(m *testing.M) { redistest.Main(m) }

// An instance is a running server and its client.
type instance struct {
	*Server
	t      testing.TB
	addr   string
	header http.Header
	client *http.Client
	drain  func() error
}

func openLedger(t testing.TB, dsn string) *ledger.Ledger {
	l, err := ledgerdsn.Open(t.Context(), dsn, ledger.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func startOn(t testing.TB, rdb redis.UniversalClient, prefix string, config Config) instance {
	config.Engine.Prefix, config.Engine.Logger = prefix, slog.New(slog.DiscardHandler)
	server, err := New(rdb, config)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(ctx, listener) }()
	in := instance{Server: server, t: t, addr: listener.Addr().String(), header: http.Header{}, client: &http.Client{Transport: &http.Transport{}}}
	in.drain = sync.OnceValue(func() error {
		stop()
		return <-ended
	})
	t.Cleanup(func() {
		in.client.CloseIdleConnections()
		if err := in.drain(); err != nil {
			t.Error(err)
		}
		_ = server.Close(context.Background())
	})
	return in
}

func start(t testing.TB, config Config) instance {
	rdb, prefix := redistest.Shared(t)
	return startOn(t, rdb, prefix, config)
}

func withSQLite(t testing.TB) Config { return Config{Ledger: openLedger(t, sqltest.NewSQLite(t))} }

func (in instance) with(name, value string) instance {
	in.header = in.header.Clone()
	in.header.Set(name, value)
	return in
}

type answer struct {
	status int
	header http.Header
	text   string
	fields map[string]any
}

// try sends "METHOD /path" as it is written, and checks the answer against the OpenAPI document.
func (in instance) try(ctx context.Context, request string, body io.Reader) (answer, error) {
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(ctx, method, "http://"+in.addr+path, body)
	if err != nil {
		return answer{}, err
	}
	req.URL.Opaque, _, _ = strings.Cut(path, "?")
	req.Header, req.Host = in.header, in.header.Get("Host")
	response, err := in.client.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	got := answer{status: response.StatusCode, header: response.Header, text: string(text)}
	rt, _ := in.router.find(method, req.URL.Opaque)
	schemaOf, mediaType := rt.out, jsonType[0]
	if got.status >= http.StatusBadRequest {
		schemaOf, mediaType = reflect.TypeFor[problem](), problemType[0]
	}
	if err != nil || schemaOf == nil {
		return got, err
	}
	if err := json.Unmarshal(text, &got.fields); err != nil || got.header.Get("Content-Type") != mediaType {
		return got, fmt.Errorf("%s is no %s", text, mediaType)
	}
	return got, in.conforms(schemaOf, got.fields)
}

var (
	schemasOnce sync.Once
	schemas     huma.Registry
)

func (in instance) conforms(t reflect.Type, value any) error {
	schemasOnce.Do(func() { schemas = in.openAPI().Components.Schemas })
	var result huma.ValidateResult
	huma.Validate(schemas, schemas.Map()[huma.DefaultSchemaNamer(t, "")], huma.NewPathBuffer(nil, 0), huma.ModeReadFromServer, value, &result)
	if len(result.Errors) > 0 {
		return fmt.Errorf("not as OpenAPI says: %v", result.Errors)
	}
	return nil
}

func (in instance) send(request, body string) answer {
	in.t.Helper()
	got, err := in.try(in.t.Context(), request, strings.NewReader(body))
	if err != nil {
		in.t.Fatalf("%s: %v", request, err)
	}
	return got
}

// sendLater is for a request that waits.
func (in instance) sendLater(ctx context.Context, request, body string) <-chan answer {
	answered := make(chan answer, 1)
	go func() {
		got, err := in.try(ctx, request, strings.NewReader(body))
		if err != nil {
			got.text = err.Error()
		}
		answered <- got
	}()
	return answered
}

// is reports whether the answer has the status and holds the JSON in want.
func (a answer) is(status int, want string) error {
	var wanted any
	if err := json.Unmarshal([]byte(want), &wanted); err != nil {
		return err
	}
	if a.status != status || !holds(a.fields, wanted) {
		return fmt.Errorf("got %d %.2000s, want %d %s", a.status, a.text, status, want)
	}
	return nil
}

// holds lets objects have more fields than are wanted.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		for name := range want {
			ok = ok && holds(fields[name], want[name])
		}
		return ok
	case []any:
		list, ok := got.([]any)
		ok = ok && len(list) == len(want)
		for i := range want {
			ok = ok && holds(list[i], want[i])
		}
		return ok
	}
	return got == want
}

func (in instance) expect(request, body string, status int, want string) answer {
	in.t.Helper()
	got := in.send(request, body)
	if err := got.is(status, want); err != nil {
		in.t.Fatalf("%s %.200s: %v", request, body, err)
	}
	return got
}

func (in instance) await(request, body string, status int, want string) {
	in.t.Helper()
	eventually(in.t, func() error { return in.send(request, body).is(status, want) })
}

func eventually(t testing.TB, check func() error) {
	t.Helper()
	if err := testproc.Poll(t.Context(), check); err != nil {
		t.Fatal(err)
	}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

const phones = `{"hold":"1h","durability":"redis-only","items":[{"sku":"phone","stock":5}]}`

func phoneFor(buyer string) string {
	return `{"buyer":` + quote(buyer) + `,"id":"o1","lines":[{"sku":"phone","quantity":1}]}`
}
