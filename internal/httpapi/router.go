package httpapi

import (
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"
)

const (
	salesPrefix = "/v1/sales/"
	salePath    = salesPrefix + "{sale}"
)

// A route is one method on one path.
type route struct {
	pattern string // "METHOD /path"
	name    string // in metrics, logs and OpenAPI
	role    role
	summary string

	maxBody int64         // defaultMaxBody if zero
	timeout time.Duration // callTimeout if zero
	logged  bool          // an operator's change

	in, out reflect.Type // nil for what is not JSON
	// serve returns the code of the answer that it wrote, or an error to write.
	serve  func(w http.ResponseWriter, r *http.Request, sale string) (code string, err error)
	record func(code string, took time.Duration)
}

// router stands in for http.ServeMux, which redirects or loses sales with names
// such as "/" and "a/{b}", and answers its own errors in plain text.
type router struct {
	routes    []*route
	anywhere  map[string][]*route // by path
	ofSale    map[string][]*route // by what follows the sale's name
	unmatched *route
}

func (t *router) add(rt *route) {
	t.routes = append(t.routes, rt)
	_, path, _ := strings.Cut(rt.pattern, " ")
	if rest, ok := strings.CutPrefix(path, salePath); ok {
		t.ofSale[rest] = append(t.ofSale[rest], rt)
	} else {
		t.anywhere[path] = append(t.anywhere[path], rt)
	}
}

// match returns the routes of a path, and the sale that it names.
func (t *router) match(u *url.URL) (routes []*route, sale string) {
	path := u.Path
	if u.RawPath != "" { // Only then can a slash have been escaped.
		path = u.RawPath
	}
	named, ok := strings.CutPrefix(path, salesPrefix)
	if !ok {
		return t.anywhere[path], ""
	}
	sale, _, _ = strings.Cut(named, "/")
	routes = t.ofSale[named[len(sale):]]
	if u.RawPath != "" {
		sale, _ = url.PathUnescape(sale) // net/http has checked the escapes.
	}
	return routes, sale
}

func (t *router) find(r *http.Request) (found *route, sale string) {
	routes, sale := t.match(r.URL)
	for _, rt := range routes {
		if method := rt.method(); method == r.Method || method == http.MethodGet && r.Method == http.MethodHead {
			return rt, sale
		}
	}
	return t.unmatched, ""
}

func (rt *route) method() string { return rt.pattern[:strings.IndexByte(rt.pattern, ' ')] }

func (t *router) serveUnmatched(w http.ResponseWriter, r *http.Request, _ string) (string, error) {
	routes, _ := t.match(r.URL)
	if len(routes) == 0 {
		return "", newProblem(http.StatusNotFound, "unknown_route", "there is no such route; /openapi.json lists them, and a slash in a sale's name is written %2F")
	}
	methods := map[string]bool{}
	for _, rt := range routes {
		methods[rt.method()] = true
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(methods)), ", ")
	w.Header().Set("Allow", allowed)
	return "", newProblem(http.StatusMethodNotAllowed, "method_not_allowed", "this path takes "+allowed)
}

func (s *Server) addRoutes() {
	s.router = router{anywhere: map[string][]*route{}, ofSale: map[string][]*route{}}
	s.router.unmatched = &route{name: "unmatched", role: anyone, serve: s.router.serveUnmatched, record: s.metrics.Route("unmatched")}
	s.addOrderRoutes()
	s.addSaleRoutes()
	s.addLockRoutes()
	s.addLimitRoutes()
	s.addCounterRoutes()
	s.addOperationRoutes()
	for _, rt := range s.router.routes {
		rt.record = s.metrics.Route(rt.name)
	}
}

// ServeHTTP answers one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	rt, sale := s.router.find(r)
	code, err := s.dispatch(w, r, rt, sale)
	if err != nil {
		p := problemOf(err)
		code = p.Code
		if p.Status == http.StatusServiceUnavailable && r.Context().Err() != nil {
			code = "abandoned"
		} else if p.Status == http.StatusServiceUnavailable {
			s.complain(rt.name, p)
		}
		s.writeProblem(w, p)
	}
	rt.record(code, time.Since(began))
	if rt.logged && code != "unauthorized" && code != "forbidden" {
		s.survey.forget()
		s.log.Info("admin request", "route", rt.name, "sale", sale, "code", code, "client", r.RemoteAddr)
	}
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request, rt *route, sale string) (code string, err error) {
	if r.Context().Value(surplusKey{}) != nil {
		w.Header().Set("Connection", "close")
		if rt.name != "healthz" { // A full server must not be taken for a dead one.
			return "", overloaded("too many connections are open")
		}
	}
	if p := s.config.Tokens.admit(r, rt.role); p != nil {
		return "", p
	}
	// Probes and scrapes matter most under overload, and wait for no client.
	if rt.role != anyone && rt.name != "metrics" {
		if !s.requests.take(1) {
			return "", overloaded("too many requests are in progress")
		}
		defer s.requests.give(1)
	}
	return rt.serve(w, r, sale)
}
