package httpapi

import (
	"net/http"
	"reflect"

	"github.com/stockade-go/stockade/internal/server/console"
)

type presentedToken struct {
	Name  string `json:"name,omitempty" doc:"A server with no tokens gives none."`
	Scope string `json:"scope" enum:"admin,application,read"`
}

func (s *Server) addConsoleRoutes() {
	handle(s, route{
		pattern: "GET /v1/overview", name: "overview", role: application,
		summary: "Read what the console shows: the server's state, sales' totals, and one sale in detail",
	}, s.overview)
	handle(s, route{
		pattern: "GET /v1/hooks", name: "list_hooks", role: application,
		summary: "Read how far each hook and webhook has got in all sales, and where it fails",
	}, s.listHooks)
	s.router.add(&route{
		pattern: "GET /v1/token", name: "show_token", role: reader,
		summary: "Read the name and the scope of the request's token",
		in:      reflect.TypeFor[nothing](), out: reflect.TypeFor[presentedToken](), serve: s.serveToken,
	})
	for _, path := range console.Paths() {
		s.mount(route{pattern: "GET " + path, name: "console", role: anyone}, console.Handler())
	}
}

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request, _ string) (code string, err error) {
	answer := presentedToken{Scope: Scopes[admin]}
	if tokens := s.settings.Load().tokens; !tokens.None() {
		bearer, p := tokens.bearerOf(r)
		if p != nil { // A reload has removed it since it was admitted.
			return "", p
		}
		answer = presentedToken{Name: bearer.name, Scope: Scopes[bearer.role]}
	}
	w.Header()["Cache-Control"] = noStore
	return "ok", s.write(w, http.StatusOK, jsonType, answer)
}
