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

// handle adds a JSON route. In comes from the body of a POST or PUT, and
// otherwise from the query. The two types are also the route's OpenAPI schemas.
func handle[In, Out any](s *Server, rt route, call func(ctx context.Context, sale string, in *In) (Out, error)) {
	rt.in, rt.out = reflect.TypeFor[In](), reflect.TypeFor[Out]()
	rt.timeout, rt.maxBody = cmp.Or(rt.timeout, callTimeout), cmp.Or(rt.maxBody, defaultMaxBody)
	hasBody := rt.hasBody()
	rt.serve = func(w http.ResponseWriter, r *http.Request, sale string) (code string, err error) {
		var x struct { // one allocation for both
			in  In
			out Out
		}
		if hasBody {
			err = s.decodeBody(w, r, rt.maxBody, &x.in)
		} else {
			err = decodeQuery(r, &x.in)
		}
		if err != nil {
			return "", err
		}

		var wait time.Duration
		if p, ok := any(&x.in).(patient); ok {
			if wait = time.Duration(p.patience()); wait > maxWait {
				return "", badField("wait", "is %v; the most is %v", wait, maxWait)
			}
		}
		ctx := s.callContext()
		if wait > 0 || rt.timeout > callTimeout {
			var done func()
			ctx, done = s.longContext(w, r, rt.timeout+wait)
			defer done()
		}
		if x.out, err = call(ctx, sale, &x.in); err != nil {
			return "", err
		}
		if !hasBody {
			w.Header()["Cache-Control"] = noStore
		}
		code = "ok"
		if g, ok := any(&x.out).(graded); ok {
			code = g.grade()
		}
		return code, s.write(w, http.StatusOK, jsonType, &x.out)
	}
	s.router.add(&rt)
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
	encoding = json.JoinOptions(jsonv1.OmitEmptyWithLegacySemantics(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

func newBuffer() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

func recycle(buffer *bytes.Buffer) {
	if buffer.Cap() <= 4*smallBody {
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
	if s.stopping.Err() != nil {
		headers.Set("Connection", "close")
	}
	w.WriteHeader(status)
	_, _ = w.Write(buffer.Bytes())
	return nil
}

func (s *Server) writeProblem(w http.ResponseWriter, p *problem) {
	switch p.Status {
	case http.StatusNotFound: // which a cache may keep, unless told
		w.Header()["Cache-Control"] = noStore
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="stockade"`)
	}
	_ = s.write(w, p.Status, problemType, p) // A problem always encodes.
}
