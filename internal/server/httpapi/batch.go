package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxBatchCalls = 1000
	maxBatchBody  = 4 << 20

	// One read can return a large page, so a batch runs few at a time and keeps only so much.
	concurrentReads = 16
	maxReadBytes    = 16 << 20
)

// A call's body is judged when the call is, so that its faults fail no other.
var batchDecoding = json.JoinOptions(decoding, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

type batchRequest struct {
	Calls batchCalls `json:"calls" maxItems:"1000"`
}

type batchCall struct {
	Method string         `json:"method" example:"POST"`
	Path   string         `json:"path" example:"/v1/sales/618/orders" doc:"Percent-encoded, with its query if it has one."`
	Body   jsontext.Value `json:"body,omitempty"`
}

type batchCalls []batchCall

// UnmarshalJSONFrom stops at the first call too many.
func (calls *batchCalls) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
		return badField("calls", "must be an array")
	}
	for decoder.PeekKind() != ']' {
		if len(*calls) == maxBatchCalls {
			return badField("calls", "has more than %d entries", maxBatchCalls)
		}
		*calls = append(*calls, batchCall{})
		if err := json.UnmarshalDecode(decoder, &(*calls)[len(*calls)-1]); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

type batchAnswer struct {
	Results []batchResult `json:"results" doc:"One for each call, in the calls' order."`
}

type batchResult struct {
	Status     int `json:"status" doc:"What the call would have been answered alone."`
	RetryAfter int `json:"retry_after,omitempty" doc:"In seconds, with 503."`
	Body       any `json:"body" doc:"The route's answer, or a problem."`
}

func (s *Server) addBatchRoute() {
	s.router.add(&route{
		pattern: "POST /v1/batch", name: "batch", role: reader,
		summary: "Make up to 1,000 calls at once. They run concurrently, and each has its own result",
		maxBody: maxBatchBody, in: reflect.TypeFor[batchRequest](), out: reflect.TypeFor[batchAnswer](), serve: s.serveBatch,
	})
}

func (s *Server) serveBatch(w http.ResponseWriter, r *http.Request, _ string) (string, error) {
	var in batchRequest
	err := s.readBody(w, r, maxBatchBody, func(body []byte) error {
		if err := json.Unmarshal(body, &in, batchDecoding); err != nil {
			return explain(err, body)
		}
		return nil
	})
	if err != nil {
		return "", err
	}

	b := batch{server: s, request: r, began: time.Now(), readers: make(chan struct{}, concurrentReads)}
	answer := batchAnswer{Results: make([]batchResult, len(in.Calls))}
	ctx := s.callContext(r)
	for i := range in.Calls {
		b.start(ctx, &in.Calls[i], &answer.Results[i])
	}
	b.running.Wait()
	return "ok", s.write(w, http.StatusOK, jsonType, &answer)
}

// A batch is the calls of one request, while they run.
type batch struct {
	server    *Server
	request   *http.Request
	began     time.Time
	running   sync.WaitGroup
	readers   chan struct{}
	readBytes atomic.Int64
}

// start decodes a call on the request's goroutine, and runs it on another.
func (b *batch) start(ctx context.Context, call *batchCall, result *batchResult) {
	path, query, _ := strings.Cut(call.Path, "?")
	rt, subject := b.server.router.find(call.Method, path)
	x, err := b.admit(rt, path, query, call.Body)
	if err != nil {
		*result = failedCall(b.server.conclude(b.request, rt, subject, b.began, "", err))
		return
	}
	b.running.Add(1)
	b.server.workers.Go(func() {
		defer b.running.Done()
		defer b.server.requests.give(1)
		answer, code, err := b.run(ctx, rt, x, subject)
		if p := b.server.conclude(b.request, rt, subject, b.began, code, err); p != nil {
			*result = failedCall(p)
		} else {
			*result = batchResult{Status: http.StatusOK, Body: answer}
		}
	})
}

func failedCall(p *problem) batchResult {
	result := batchResult{Status: p.Status, Body: p}
	if p.Status == http.StatusServiceUnavailable {
		result.RetryAfter = retryAfterSeconds
	}
	return result
}

// admit checks and decodes a call, and counts it as a request in progress.
func (b *batch) admit(rt *route, path, query string, body []byte) (exchange, error) {
	s := b.server
	// Bad UTF-8 has become U+FFFD by now, which would turn two names into one.
	if !isVisibleASCII(path) || !isVisibleASCII(query) {
		return nil, malformed("the path must be percent-encoded")
	}
	if rt == s.router.unmatched {
		p, _ := s.router.mismatch(path)
		return nil, p
	}
	if p := s.settings.Load().tokens.admit(b.request, rt.role); p != nil {
		return nil, p
	}
	if rt.begin == nil || rt.timeout > callTimeout || rt.maxBody > defaultMaxBody {
		return nil, notBatchable(rt.pattern)
	}
	x := rt.begin()
	if err := decodeCall(rt, query, body, x.input()); err != nil {
		return nil, err
	}
	if waitOf(x) > 0 {
		return nil, notBatchable("a call that waits")
	}
	if !s.requests.take(1) {
		return nil, errTooManyRequests
	}
	return x, nil
}

func notBatchable(what string) *problem {
	return newProblem(http.StatusUnprocessableEntity, "not_batchable", what+" cannot be part of a batch; send it alone")
}

func decodeCall(rt *route, query string, body []byte, into any) error {
	if string(body) == "null" { // as many languages write a field that is not set
		body = nil
	}
	switch {
	case !rt.hasBody() && len(body) > 0:
		return errFieldsInBody
	case !rt.hasBody():
		return decodeQuery(query, into)
	case query != "":
		return errFieldsInQuery
	case int64(len(body)) > rt.maxBody:
		return tooLarge(rt.maxBody)
	}
	return decodeJSON(body, into)
}

func (b *batch) run(ctx context.Context, rt *route, x exchange, subject string) (answer any, code string, err error) {
	defer func() { // as net/http does for a request's own goroutine
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s panicked: %v", rt.name, cause)
		}
	}()
	if rt.method() != http.MethodGet {
		return x.run(ctx, subject)
	}

	b.readers <- struct{}{}
	defer func() { <-b.readers }()
	if b.readBytes.Load() > maxReadBytes {
		return nil, "", overloaded("the batch's answer is too large; repeat this read")
	}
	if answer, code, err = x.run(ctx, subject); err != nil {
		return nil, "", err
	}
	encoded, err := json.Marshal(answer, encoding)
	b.readBytes.Add(int64(len(encoded)))
	return jsontext.Value(encoded), code, err
}
