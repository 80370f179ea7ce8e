package rehearse

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

const (
	// callTimeout is longer than the server's own for an order.
	callTimeout = 30 * time.Second
	// A call is repeated so often, after pauses that double: 6 seconds in all.
	maxRepeats, firstPause = 6, 100 * time.Millisecond
	maxAnswerBytes         = 64 << 20
)

// saleAPI calls the routes of one sale, and can reach no other.
type saleAPI struct {
	client           *http.Client
	name, url, token string
}

func newSaleAPI(server, token, name string, connections int) (*saleAPI, error) {
	// No error repeats the URL, in case it holds a secret.
	base, err := url.Parse(server)
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "":
		return nil, engine.Invalidf("--url must be like https://stockade.example.com or http://127.0.0.1:8080")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, engine.Invalidf("--url takes no password, query or fragment; put the token in STOCKADE_ADMIN_TOKEN")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, connections
	// A connection for each caller spreads the load over the instances behind a balancer, as HTTP/2 would not.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	transport.TLSClientConfig = nil // The clone's offers HTTP/2.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &saleAPI{
		client: &http.Client{Transport: transport, CheckRedirect: noRedirects},
		name:   name, url: base.JoinPath("v1", "sales", name).String(), token: token,
	}, nil
}

type request struct {
	method, path string
	body, answer any
	timeout      time.Duration // callTimeout by default
}

// problem is an answer other than a success.
type problem struct {
	status int
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func (p *problem) Error() string {
	text := fmt.Sprintf("the server answered %d %s", p.status, cmp.Or(p.Detail, http.StatusText(p.status)))
	if p.status == http.StatusUnauthorized || p.status == http.StatusForbidden {
		text += "; a rehearsal needs an admin's token in STOCKADE_ADMIN_TOKEN or STOCKADE_ADMIN_TOKEN_FILE"
	}
	return text
}

func (p *problem) Unwrap() error {
	switch {
	case p.status >= http.StatusInternalServerError || p.status == http.StatusTooManyRequests:
		return engine.ErrUnavailable
	case p.status == http.StatusConflict:
		return engine.ErrRefused
	}
	return engine.ErrInvalid
}

// isRefusal reports whether the call changed nothing, and repeating it would not help.
func isRefusal(err error) bool {
	return errors.Is(err, engine.ErrInvalid) || errors.Is(err, engine.ErrRefused)
}

// codeOf names a failure: by the server's code, a gateway's status, or as no_answer.
func codeOf(err error) string {
	if p, answered := errors.AsType[*problem](err); answered {
		return cmp.Or(p.Code, fmt.Sprint("http_", p.status))
	}
	return "no_answer"
}

func (a *saleAPI) call(ctx context.Context, r request) (err error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.timeout, callTimeout))
	defer cancel()
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return err
		}
	}
	out, err := http.NewRequestWithContext(ctx, r.method, a.url+r.path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	out.Header.Set("Content-Type", "application/json")
	if a.token != "" {
		out.Header.Set("Authorization", "Bearer "+a.token)
	}
	response, err := a.client.Do(out)
	if err != nil {
		return engine.Unavailable(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	switch {
	case err != nil:
		return engine.Unavailable(err)
	case response.StatusCode >= http.StatusMultipleChoices:
		failure := &problem{status: response.StatusCode}
		_ = json.Unmarshal(answer, failure) // A gateway's page has only its status to tell.
		failure.Code, failure.Detail = a.withoutToken(failure.Code), a.withoutToken(failure.Detail)
		return failure
	case r.answer != nil:
		return json.Unmarshal(answer, r.answer)
	}
	return nil
}

// withoutToken is for a gateway that quotes the request.
func (a *saleAPI) withoutToken(text string) string {
	if a.token == "" {
		return text
	}
	return strings.ReplaceAll(text, a.token, "[token]")
}

// repeat sends a request again through a short outage, as an application would. onFailure may be nil.
func (a *saleAPI) repeat(ctx context.Context, r request, onFailure func(error)) error {
	for repeats := 0; ; repeats++ {
		err := a.call(ctx, r)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if onFailure != nil {
			onFailure(err)
		}
		if isRefusal(err) || repeats == maxRepeats || engine.Sleep(ctx, firstPause<<repeats) != nil {
			return err
		}
	}
}
