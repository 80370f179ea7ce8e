package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// nothing is the input of a route that takes none, and the answer {}.
type nothing struct{}

// An input that is patient asks to wait, on top of the route's timeout.
type patient interface{ patience() duration }

// An answer that is graded names its outcome in metrics, in place of "ok".
type graded interface{ grade() string }

// An exchange is one call of a JSON route, whether it came alone or in a batch.
type exchange interface {
	// input is to be filled before run.
	input() any
	// run returns the answer, and its code for metrics.
	run(ctx context.Context, subject string) (answer any, code string, err error)
}

type typedExchange[In, Out any] struct {
	in   In
	out  Out
	call func(ctx context.Context, subject string, in *In) (Out, error)
}

func (x *typedExchange[In, Out]) input() any { return &x.in }

func (x *typedExchange[In, Out]) run(ctx context.Context, subject string) (answer any, code string, err error) {
	if x.out, err = x.call(ctx, subject, &x.in); err != nil {
		return nil, "", err
	}
	if g, ok := any(&x.out).(graded); ok {
		return &x.out, g.grade(), nil
	}
	return &x.out, "ok", nil
}

func waitOf(x exchange) time.Duration {
	if p, ok := x.input().(patient); ok {
		return time.Duration(p.patience())
	}
	return 0
}

// handle adds a JSON route. In comes from the body of a POST or PUT, and
// otherwise from the query. The two types are also the route's OpenAPI schemas.
// The subject is the name in the path, such as the sale's. What an application
// may GET changes nothing, so it is open to the scope read too.
func handle[In, Out any](s *Server, rt route, call func(ctx context.Context, subject string, in *In) (Out, error)) {
	rt.in, rt.out = reflect.TypeFor[In](), reflect.TypeFor[Out]()
	rt.timeout, rt.maxBody = cmp.Or(rt.timeout, callTimeout), cmp.Or(rt.maxBody, defaultMaxBody)
	if rt.role == application && rt.method() == http.MethodGet {
		rt.role = reader
	}
	rt.begin = func() exchange { return &typedExchange[In, Out]{call: call} }
	rt.serve = func(w http.ResponseWriter, r *http.Request, subject string) (string, error) {
		return s.serveJSON(w, r, &rt, subject)
	}
	s.router.add(&rt)
}

func (s *Server) serveJSON(w http.ResponseWriter, r *http.Request, rt *route, subject string) (code string, err error) {
	x, hasBody := rt.begin(), rt.hasBody()
	switch {
	case hasBody:
		err = s.readBody(w, r, rt.maxBody, func(body []byte) error { return decodeJSON(body, x.input()) })
	case r.ContentLength > 0:
		err = errFieldsInBody
	default:
		err = decodeQuery(r.URL.RawQuery, x.input())
	}
	if err != nil {
		return "", err
	}

	wait := waitOf(x)
	if wait > maxWait {
		return "", badField("wait", "is %v; the most is %v", wait, maxWait)
	}
	ctx := s.callContext()
	if wait > 0 || rt.timeout > callTimeout {
		var done func()
		ctx, done = s.longContext(w, r, rt.timeout+wait)
		defer done()
	}
	answer, code, err := x.run(ctx, subject)
	if err != nil {
		return "", err
	}
	if !hasBody {
		w.Header()["Cache-Control"] = noStore
	}
	return code, s.write(w, http.StatusOK, jsonType, answer)
}

func (rt *route) hasBody() bool {
	return rt.method() == http.MethodPost || rt.method() == http.MethodPut
}

// mount adds a route that is not JSON.
func (s *Server) mount(rt route, handler http.Handler) {
	rt.serve = func(w http.ResponseWriter, r *http.Request, _ string) (string, error) {
		handler.ServeHTTP(w, r)
		return "ok", nil
	}
	s.router.add(&rt)
}

var (
	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
	noStore     = []string{"no-store"}

	// The features' omitempty tags are written for encoding/json, which the CLI uses.
	// An order's meta is written as it was stored, whatever it holds.
	encoding = json.JoinOptions(
		jsonv1.OmitEmptyWithLegacySemantics(true), json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

// maxPooledBuffer holds a batch of some hundred calls.
const maxPooledBuffer = 256 << 10

func newBuffer() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

func recycle(buffer *bytes.Buffer) {
	if buffer.Cap() <= maxPooledBuffer {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// write fails only before it has written anything.
func (s *Server) write(w http.ResponseWriter, status int, contentType []string, value any) error {
	buffer := newBuffer()
	defer recycle(buffer)
	if err := json.MarshalWrite(buffer, value, encoding); err != nil {
		return err
	}
	buffer.WriteByte('\n')
	headers := w.Header()
	headers["Content-Type"] = contentType
	if buffer.Len() > 1024 { // net/http adds it to short answers.
		headers.Set("Content-Length", strconv.Itoa(buffer.Len()))
	}
	s.writeHeader(w, status)
	_, _ = w.Write(buffer.Bytes())
	return nil
}

func (s *Server) writeHeader(w http.ResponseWriter, status int) {
	if s.stopping.Err() != nil {
		w.Header().Set("Connection", "close")
	}
	w.WriteHeader(status)
}

func (s *Server) writeProblem(w http.ResponseWriter, p *problem) {
	switch p.Status {
	case http.StatusNotFound: // which a cache may keep, unless told
		w.Header()["Cache-Control"] = noStore
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", strconv.Itoa(retryAfterSeconds))
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="stockade"`)
	}
	_ = s.write(w, p.Status, problemType, p) // A problem always encodes.
}
