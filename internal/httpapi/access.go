package httpapi

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/stockade-go/stockade/internal/engine"
)

// A role is who may use a route.
type role int

const (
	admin role = iota // the zero value, so that an oversight closes a route
	application
	anyone
)

// Tokens are the bearer tokens. With neither, the server is open to programs on
// its own machine. With either, every route needs one that is set.
type Tokens struct {
	application, admin []byte
}

// NewTokens ignores the spaces and line ends that secrets pick up from files.
// An empty token is not set.
func NewTokens(application, admin string) (tokens Tokens, err error) {
	if tokens.application, err = cleanToken("STOCKADE_TOKEN", application); err != nil {
		return Tokens{}, err
	}
	if tokens.admin, err = cleanToken("STOCKADE_ADMIN_TOKEN", admin); err != nil {
		return Tokens{}, err
	}
	if matches(tokens.admin, string(tokens.application)) {
		return Tokens{}, engine.Invalidf("STOCKADE_TOKEN and STOCKADE_ADMIN_TOKEN are the same, which gives applications the admin's rights; if you mean that, set only STOCKADE_ADMIN_TOKEN")
	}
	return tokens, nil
}

func cleanToken(name, given string) ([]byte, error) {
	token := strings.TrimSpace(given)
	if given != "" && token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, engine.Invalidf("%s must be printable ASCII with no spaces, to fit in a header", name)
	}
	return []byte(token), nil
}

func matches(token []byte, presented string) bool {
	return len(token) > 0 && subtle.ConstantTimeCompare(token, []byte(presented)) == 1
}

// None reports whether neither token is set.
func (t Tokens) None() bool { return len(t.application) == 0 && len(t.admin) == 0 }

// CheckAddress refuses to leave a server with no tokens open to the network.
func (t Tokens) CheckAddress(address net.Addr) error {
	if tcp, ok := address.(*net.TCPAddr); t.None() && (!ok || !tcp.IP.IsLoopback()) {
		return engine.Invalidf("with no tokens the server listens on loopback only; to listen on %s, set STOCKADE_TOKEN and STOCKADE_ADMIN_TOKEN", address)
	}
	return nil
}

// admit returns why r may not use a route, or nil.
func (t Tokens) admit(r *http.Request, needs role) *problem {
	if t.None() {
		return admitLocal(r, needs)
	}
	scheme, presented, _ := strings.Cut(header(r, "Authorization"), " ")
	presented = strings.TrimSpace(presented)
	switch {
	case needs == anyone:
		return nil
	case !strings.EqualFold(scheme, "Bearer"):
		return unauthorized("send a token in the header Authorization: Bearer TOKEN")
	case matches(t.admin, presented):
		return nil
	case !matches(t.application, presented):
		return unauthorized("the token is wrong")
	case needs == application:
		return nil
	case len(t.admin) == 0:
		return forbidden("this needs the admin token, and the server was started without STOCKADE_ADMIN_TOKEN")
	}
	return forbidden("this needs the admin token")
}

// admitLocal keeps out the one stranger that can reach loopback: a web page in
// the user's browser. A browser always says where a page's request comes from,
// so the body's content type need not be trusted.
func admitLocal(r *http.Request, needs role) *problem {
	switch {
	case !isLoopbackName(r.Host): // a page whose name was rebound to 127.0.0.1
		return forbidden("with no tokens the Host must be localhost or a loopback address; set STOCKADE_TOKEN and STOCKADE_ADMIN_TOKEN to serve other names")
	case needs != anyone && isCrossOrigin(r):
		return forbidden("with no tokens the server refuses requests from a web page of another origin")
	}
	return nil
}

func isLoopbackName(hostPort string) bool {
	if strings.HasPrefix(hostPort, "127.0.0.1:") {
		return true
	}
	host := (&url.URL{Host: hostPort}).Hostname()
	if strings.EqualFold(host, "localhost") {
		return true
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback()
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
