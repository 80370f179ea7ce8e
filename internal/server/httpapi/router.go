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

// A route is one method on one path.
type route struct {
	pattern string // "METHOD /path", where one segment may be a subject such as {sale}
	name    string // in metrics, logs and OpenAPI
	role    role
	summary string

	maxBody int64         // defaultMaxBody if zero
	timeout time.Duration // callTimeout if zero
	logged  bool          // an operator's change

	in, out reflect.Type    // nil for what is not JSON
	begin   func() exchange // nil for what cannot be part of a batch
	// serve returns the code of the answer that it wrote, or an error to write.
	serve  func(w http.ResponseWriter, r *http.Request, subject string) (code string, err error)
	record func(code string, took time.Duration)
}

func (rt *route) method() string { return rt.pattern[:strings.IndexByte(rt.pattern, ' ')] }

// splitPath returns the subject's placeholder without its braces, and what stands around it.
func (rt *route) splitPath() (before, placeholder, after string) {
	_, path, _ := strings.Cut(rt.pattern, " ")
	before, rest, _ := strings.Cut(path, "{")
	placeholder, after, _ = strings.Cut(rest, "}")
	return before, placeholder, after
}

// router stands in for http.ServeMux, which redirects or loses sales with names
// such as "/" and "a/{b}", and answers its own errors in plain text.
type router struct {
	routes      []*route
	fixed       map[string][]*route // by path
	collections []collection
	unmatched   *route
}

// A collection is the routes that have their subject after one prefix.
type collection struct {
	prefix string
	routes map[string][]*route // by what follows the subject
}

func (t *router) add(rt *route) {
	t.routes = append(t.routes, rt)
	before, placeholder, after := rt.splitPath()
	if placeholder == "" {
		t.fixed[before] = append(t.fixed[before], rt)
		return
	}
	i := slices.IndexFunc(t.collections, func(c collection) bool { return c.prefix == before })
	if i < 0 {
		i = len(t.collections)
		t.collections = append(t.collections, collection{prefix: before, routes: map[string][]*route{}})
	}
	t.collections[i].routes[after] = append(t.collections[i].routes[after], rt)
}

// match returns the routes of a path as it was sent, and the subject that it names.
func (t *router) match(escapedPath string) (routes []*route, subject string) {
	for _, c := range t.collections {
		if rest, ok := strings.CutPrefix(escapedPath, c.prefix); ok {
			escaped, _, _ := strings.Cut(rest, "/")
			subject, err := url.PathUnescape(escaped)
			if err != nil {
				return nil, ""
			}
			return c.routes[rest[len(escaped):]], subject
		}
	}
	return t.fixed[escapedPath], ""
}

// escapedPath is the path as it was sent. URL.EscapedPath would unescape a slash
// when a client leaves another character, such as a brace, as it is.
func escapedPath(u *url.URL) string {
	if u.RawPath != "" {
		return u.RawPath
	}
	return u.EscapedPath()
}

func (t *router) find(method, escapedPath string) (found *route, subject string) {
	routes, subject := t.match(escapedPath)
	for _, rt := range routes {
		if own := rt.method(); own == method || own == http.MethodGet && method == http.MethodHead {
			return rt, subject
		}
	}
	return t.unmatched, ""
}

// mismatch says why find found nothing, and which methods the path takes.
func (t *router) mismatch(escapedPath string) (_ *problem, allowed string) {
	routes, _ := t.match(escapedPath)
	if len(routes) == 0 {
		return newProblem(http.StatusNotFound, "unknown_route", "there is no such route; /openapi.json lists them, and a slash in a name is written %2F"), ""
	}
	methods := map[string]bool{}
	for _, rt := range routes {
		methods[rt.method()] = true
	}
	allowed = strings.Join(slices.Sorted(maps.Keys(methods)), ", ")
	return newProblem(http.StatusMethodNotAllowed, "method_not_allowed", "this path takes "+allowed), allowed
}

func (t *router) serveUnmatched(w http.ResponseWriter, r *http.Request, _ string) (string, error) {
	p, allowed := t.mismatch(escapedPath(r.URL))
	if allowed != "" {
		w.Header().Set("Allow", allowed)
	}
	return "", p
}
