package httpapi

import (
	"crypto/sha256"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// Scopes are what a token may be for, from the widest to the narrowest.
var Scopes = []string{admin: "admin", application: "application", reader: "read", scraper: "metrics"}

// Tokens are the bearer tokens. With none, the server is open to programs on its
// own machine. With any, every route needs one whose scope covers it.
type Tokens struct {
	// The time of a look-up by digest says nothing about a secret.
	byDigest map[[sha256.Size]byte]token
}

type token struct {
	name string
	role role
}

// NewTokens returns the two that the environment gives. An empty one is not set.
func NewTokens(applicationSecret, adminSecret string) (tokens Tokens, err error) {
	if applicationSecret != "" {
		tokens, err = tokens.With("STOCKADE_TOKEN", Scopes[application], applicationSecret)
	}
	if adminSecret != "" && err == nil {
		tokens, err = tokens.With("STOCKADE_ADMIN_TOKEN", Scopes[admin], adminSecret)
	}
	return tokens, err
}

// CleanToken drops the byte order mark, spaces and line ends that secrets pick up from files.
func CleanToken(name, secret string) (string, error) {
	secret = strings.TrimSpace(strings.TrimPrefix(secret, string(byteOrderMark)))
	if secret == "" || !isVisibleASCII(secret) {
		return "", engine.Invalidf("the token %s must be one line of printable ASCII with no spaces, to fit in a header", name)
	}
	return secret, nil
}

// With returns the tokens and one more, as CleanToken leaves it.
func (t Tokens) With(name, scope, secret string) (Tokens, error) {
	secret, err := CleanToken(name, secret)
	if err != nil {
		return t, err
	}
	digest, granted := sha256.Sum256([]byte(secret)), slices.Index(Scopes, scope)
	switch twin, taken := t.byDigest[digest]; {
	case granted < 0:
		return t, engine.Invalidf("the scope %.40q is not one of %s", scope, strings.Join(Scopes, ", "))
	case taken:
		return t, engine.Invalidf("the tokens %s and %s are the same, so their callers cannot be told apart; keep only one", twin.name, name)
	}
	more := Tokens{byDigest: map[[sha256.Size]byte]token{digest: {name: name, role: role(granted)}}}
	maps.Copy(more.byDigest, t.byDigest)
	return more, nil
}

func isVisibleASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// Len is the number of tokens.
func (t Tokens) Len() int { return len(t.byDigest) }

// None reports whether there is no token.
func (t Tokens) None() bool { return t.Len() == 0 }

func (t Tokens) hasAdmin() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.byDigest)), func(k token) bool { return k.role == admin })
}

// CheckAddress refuses to leave a server with no tokens open to the network.
func (t Tokens) CheckAddress(address net.Addr) error {
	if tcp, ok := address.(*net.TCPAddr); t.None() && (!ok || !tcp.IP.IsLoopback()) {
		return engine.Invalidf("with no tokens the server listens on loopback only; to listen on %s, set STOCKADE_TOKEN and STOCKADE_ADMIN_TOKEN", address)
	}
	return nil
}

// bearerOf returns the token that r presents.
func (t Tokens) bearerOf(r *http.Request) (token, *problem) {
	scheme, presented, _ := strings.Cut(header(r, "Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return token{}, unauthorized("send a token in the header Authorization: Bearer TOKEN")
	}
	bearer, known := t.byDigest[sha256.Sum256(append(make([]byte, 0, 128), strings.TrimSpace(presented)...))]
	if !known {
		return token{}, unauthorized("the token is wrong")
	}
	return bearer, nil
}
