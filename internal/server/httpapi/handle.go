package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"time"
)

// nothing is the input of a route that takes none, and the answer {}.
type nothing struct{}

// A waitingInput may ask to wait, on top of the route's timeout.
type waitingInput interface{ requestedWait() duration }

// A codedAnswer names its outcome in metrics, in place of "ok".
type codedAnswer interface{ outcomeCode() string }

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
	if coded, ok := any(&x.out).(codedAnswer); ok {
		return &x.out, coded.outcomeCode(), nil
	}
	return &x.out, "ok", nil
}

func waitOf(x exchange) time.Duration {
	if in, ok := x.input().(waitingInput); ok {
		return time.Duration(in.requestedWait())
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
	ctx := s.callContext(r)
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
