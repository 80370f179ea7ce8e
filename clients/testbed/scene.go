package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

// A scene is one run of a scenario.
type scene struct {
	scenario
	scope  *testproc.Scope
	server *server
	proxy  *proxy
	// subject names the scene's own sale, lock and keys. It needs escaping in every way.
	subject string
	// position is the next step, and pending the call before it whose outcome is due.
	position int
	pending  *step
}

func newScene(tb testproc.TB, server *server, plan scenario) (*scene, error) {
	s := &scene{scenario: plan, scope: testproc.NewScope(tb), server: server, subject: `六 "a/b+c"&?.` + rand.Text()}
	if err := server.awaitReady(); err != nil {
		return nil, err
	}
	spec := map[string]any{"hold": "15m", "max_hold": "1h", "items": []map[string]any{
		{"sku": "phone", "stock": 2}, {"sku": "case", "stock": 1000}, {"sku": "rare", "stock": 0},
	}}
	maps.Copy(spec, plan.Sale)
	err := s.askServer(step{Server: "PUT /v1/sales/$subject", With: spec})
	if err == nil {
		s.proxy, err = startProxy(s.scope, server.addr)
	}
	return s, err
}

func (s *scene) settings() map[string]any {
	return map[string]any{"urls": s.proxy.urls, "token": token, "subject": s.subject, "timeout": cmp.Or(s.Timeout, testproc.Patience.Seconds())}
}

// next judges the client's last call, and performs steps up to its next.
func (s *scene) next(outcome any) (map[string]any, error) {
	if s.pending != nil {
		if err := s.judge(*s.pending, outcome); err != nil {
			return nil, fmt.Errorf("step %d, %s: %w", s.position, s.pending.Call, err)
		}
	}
	for s.position < len(s.Steps) {
		current := s.Steps[s.position]
		s.position++
		if current.Call != "" {
			s.pending = &current
			with, err := s.arguments(current)
			return map[string]any{"call": current.Call, "with": with}, err
		}
		if err := s.perform(current); err != nil {
			return nil, fmt.Errorf("step %d: %w", s.position, err)
		}
	}
	return map[string]any{}, s.proxy.verdict()
}

func (s *scene) arguments(call step) (map[string]any, error) {
	if call.Call == "verify_webhook" {
		spoil, _ := call.With["spoil"].(string)
		return s.server.receiver.arguments(s.subject, spoil)
	}
	return s.fill(call.With), nil
}

func (s *scene) judge(taken step, outcome any) error {
	want := taken.Want
	if want == nil {
		object, _ := outcome.(map[string]any)
		if object["error"] == nil {
			return nil
		}
	} else if matches(outcome, want) {
		return nil
	}
	got, _ := json.Marshal(outcome)
	wanted, _ := json.Marshal(want)
	return fmt.Errorf("got %s, want %s", got, wanted)
}

// fill puts the subject in place of "$subject".
func (s *scene) fill(fields map[string]any) map[string]any {
	filled := map[string]any{}
	for name, value := range fields {
		if value == "$subject" {
			value = s.subject
		}
		filled[name] = value
	}
	return filled
}

func (s *scene) perform(current step) (err error) {
	seconds := time.Duration(current.Seconds * float64(time.Second))
	switch {
	case current.Server != "":
		return s.askServer(current)
	case current.Fault != "":
		first := func() (err error) {
			for _, each := range current.First {
				err = errors.Join(err, s.perform(each))
			}
			return err
		}
		s.proxy.locked(func() { s.proxy.faults = append(s.proxy.faults, fault{current.Fault, first}) })
	case current.RequestsAtMost > 0:
		s.proxy.locked(func() {
			if s.proxy.requests > current.RequestsAtMost {
				err = fmt.Errorf("%d requests, want at most %d", s.proxy.requests, current.RequestsAtMost)
			}
		})
	case current.Do == "deliver":
		return s.proxy.deliver()
	case current.Do == "crash":
		s.server.crash()
	case current.Do == "stop_one":
		return s.proxy.fronts[0].Close()
	case current.Do == "stop_both":
		return errors.Join(s.proxy.fronts[0].Close(), s.proxy.fronts[1].Close())
	case current.Do == "slow_down":
		s.proxy.locked(func() { s.proxy.latency = seconds })
	case current.Do == "sleep":
		time.Sleep(seconds)
	case current.Do == "break_lock":
		return s.breakLock()
	case current.Do == "await_waiter":
		oneWaiter := step{Server: "GET /v1/locks/show?name=$subject", Want: map[string]any{"waiters": []any{map[string]any{}}}}
		return testproc.Poll(context.Background(), func() error { return s.askServer(oneWaiter) })
	default:
		return fmt.Errorf("unknown step %+v", current)
	}
	return err
}

// askServer wants success, unless the step wants a problem's code.
func (s *scene) askServer(current step) error {
	method, path, _ := strings.Cut(current.Server, " ")
	escaped := strings.ReplaceAll(url.QueryEscape(s.subject), "+", "%20")
	var fields map[string]any
	if method != http.MethodGet {
		fields = s.fill(current.With)
	}
	status, answer, err := s.server.ask(method, strings.ReplaceAll(path, "$subject", escaped), fields)
	if err != nil {
		return err
	}
	if want, _ := current.Want.(map[string]any); status != http.StatusOK && want["code"] == nil {
		return fmt.Errorf("%s: %v", current.Server, answer)
	}
	return s.judge(current, answer)
}

func (s *scene) breakLock() error {
	_, state, err := s.server.ask(http.MethodGet, "/v1/locks/show?name="+url.QueryEscape(s.subject), nil)
	holders, _ := state["holders"].([]any)
	if err != nil || len(holders) != 1 {
		return errors.Join(fmt.Errorf("want one holder, got %v", state), err)
	}
	owner := holders[0].(map[string]any)["owner"]
	return s.askServer(step{Server: "POST /v1/locks/break", With: map[string]any{"name": s.subject, "owner": owner}})
}
