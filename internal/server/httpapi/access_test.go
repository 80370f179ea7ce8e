package httpapi

import (
	"errors"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/stockade-go/stockade"
)

var (
	openRoutes  = []string{"healthz", "readyz", "openapi", "console"}
	adminRoutes = []string{
		"apply_sale", "delete_sale", "pause", "resume", "restock", "grant", "audit", "rebuild", "doctor", "list_held_locks", "break_lock",
		"plan_sale", "set_items", "delist_items", "count", "count_items", "skip_event", "remove_hook",
	}
)

// eachRoute sends every route a request that it would not act on, and reports who was turned away.
func eachRoute(in instance, check func(name string, denial int)) {
	for _, rt := range in.router.routes {
		got := in.send(strings.Replace(rt.pattern, "{sale}", "s", 1)+"?probe", "")
		if got.status != 401 && got.status != 403 {
			got.status = 0
		}
		if challenged := got.header.Get("WWW-Authenticate") != ""; challenged != (got.status == 401) || strings.Contains(got.text, "-secret") {
			in.t.Errorf("%s: %v %s", rt.pattern, got.header, got.text)
		}
		check(rt.name, got.status)
	}
}

func TestTokensGuardEveryRoute(t *testing.T) {
	t.Parallel()
	type denials struct{ application, admin int }
	for _, c := range []struct {
		application, admin string
		asApp, asAdmin     denials
	}{
		{"app-secret\r\n", " admin-secret", denials{0, 403}, denials{0, 0}},
		{"app-secret", "", denials{0, 403}, denials{401, 401}},
		{"", "admin-secret", denials{401, 401}, denials{0, 0}},
	} {
		tokens, err := NewTokens(c.application, c.admin)
		if err != nil {
			t.Fatal(err)
		}
		in := start(t, Config{Tokens: tokens}).with("Host", "stockade.internal")
		for header, want := range map[string]denials{
			"": {401, 401}, "Bearer": {401, 401}, "Bearer  ": {401, 401}, "Bearer wrong-secret": {401, 401}, "Basic admin-secret": {401, 401},
			"Bearer app-secret": c.asApp, "bearer  admin-secret": c.asAdmin,
		} {
			eachRoute(in.with("Authorization", header), func(name string, denial int) {
				wanted := want.application
				if slices.Contains(openRoutes, name) {
					wanted = 0
				} else if slices.Contains(adminRoutes, name) {
					wanted = want.admin
				}
				if denial != wanted {
					t.Errorf("tokens %q and %q, header %q: %s gave %d, want %d", c.application, c.admin, header, name, denial, wanted)
				}
			})
		}
	}
}

func TestNarrowScopesOpenOnlyTheirRoutes(t *testing.T) {
	t.Parallel()
	tokens, _ := Tokens{}.With("prometheus", "metrics", "metrics-secret")
	tokens, _ = tokens.With("support", "read", "read-secret")
	in := start(t, Config{Tokens: tokens})
	reads := []string{"metrics", "batch", "peek_limit", "get_counter"}
	for _, rt := range in.router.routes {
		if rt.method() == "GET" && rt.name != "check_limit" && !slices.Contains(adminRoutes, rt.name) {
			reads = append(reads, rt.name)
		}
	}
	for scope, opens := range map[string][]string{"metrics": {"metrics"}, "read": reads} {
		eachRoute(in.with("Authorization", "Bearer "+scope+"-secret"), func(name string, denial int) {
			if open := slices.Contains(opens, name) || slices.Contains(openRoutes, name); (denial == 0) != open {
				t.Errorf("with the scope %s, %s gave %d", scope, name, denial)
			}
		})
	}
	if err := in.Reload(Config{}); !errors.Is(err, stockade.ErrInvalid) {
		t.Errorf("a reload that leaves no token: %v", err)
	}
	in.expect("GET /v1/sales", "", 401, `{}`)
}

func TestUnusableTokensAreRefused(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{{"secret", "secret\n"}, {" ", ""}, {"", "\n"}, {"a secret", ""}, {"", "secreté"}} {
		if _, err := NewTokens(pair[0], pair[1]); !errors.Is(err, stockade.ErrInvalid) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", pair, err)
		}
	}
}

func TestNoTokensMeansLoopback(t *testing.T) {
	t.Parallel()
	for ip, allowed := range map[string]bool{"127.0.0.1": true, "::1": true, "": false, "0.0.0.0": false, "::": false, "192.0.2.1": false} {
		if err := (Tokens{}).CheckAddress(&net.TCPAddr{IP: net.ParseIP(ip)}); (err == nil) != allowed {
			t.Errorf("%q: %v", ip, err)
		}
	}
}

func TestWithNoTokensOtherPagesAreKeptOut(t *testing.T) {
	t.Parallel()
	in := start(t, Config{})
	for _, header := range [][2]string{
		{"Origin", "https://other.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"Host", "other.example"}, {"Host", "127.0.0.1.other.example:80"}, {"Host", "localhost.other.example"},
	} {
		eachRoute(in.with(header[0], header[1]), func(name string, denial int) {
			if open := header[0] != "Host" && slices.Contains(openRoutes, name); (denial == 403) == open {
				t.Errorf("%s with %v: %d", name, header, denial)
			}
		})
	}
	for _, host := range []string{in.addr, "localhost:8080", "LOCALHOST", "[::1]:8080"} {
		in.with("Host", host).with("Origin", "http://"+host).with("Sec-Fetch-Site", "same-origin").expect("PUT /v1/sales/s", phones, 200, `{}`)
	}
}
