package httpapi

import (
	"net/http"
	"strings"

	"github.com/stockade-go/stockade/internal/core/loopback"
)

// A role is who may use a route. Each may also use the routes of those after it.
type role int

const (
	admin role = iota // the zero value, so that an oversight closes a route
	application
	reader
	scraper
	anyone
)

// admit returns why r may not use a route, or nil.
func (t Tokens) admit(r *http.Request, needs role) *problem {
	if t.None() {
		return admitLocal(r, needs)
	}
	if needs == anyone {
		return nil
	}
	bearer, p := t.bearerOf(r)
	switch {
	case p != nil:
		return p
	case bearer.role <= needs:
		return nil
	case needs == admin && !t.hasAdmin():
		return forbidden("this needs the admin token, and the server has none; set STOCKADE_ADMIN_TOKEN")
	case needs == admin:
		return forbidden("this needs the admin token")
	}
	return forbidden("this needs a token with the scope " + Scopes[needs] + "; this one has " + Scopes[bearer.role])
}

// admitLocal keeps out the one stranger that can reach loopback: a web page in
// the user's browser. A browser always says where a page's request comes from,
// so the body's content type need not be trusted.
func admitLocal(r *http.Request, needs role) *problem {
	switch {
	case !loopback.Is(r.Host): // a page whose name was rebound to 127.0.0.1
		return forbidden("with no tokens the Host must be localhost or a loopback address; set STOCKADE_TOKEN and STOCKADE_ADMIN_TOKEN to serve other names")
	case needs != anyone && isCrossOrigin(r):
		return forbidden("with no tokens the server refuses requests from a web page of another origin")
	}
	return nil
}

// isCrossOrigin is stricter than http.CrossOriginProtection, which lets every GET pass.
func isCrossOrigin(r *http.Request) bool {
	if site := header(r, "Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return true
	}
	origin := header(r, "Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin != "" && host != r.Host
}

// header is Header.Get for a name that is already canonical.
func header(r *http.Request, name string) string {
	if values := r.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}
