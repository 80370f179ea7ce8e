package httpapi

import (
	"net/http"
	"time"
)

var errTooManyRequests = overloaded("too many requests are in progress")

func (s *Server) addRoutes() {
	s.router = router{fixed: map[string][]*route{}}
	s.router.unmatched = &route{name: "unmatched", role: anyone, serve: s.router.serveUnmatched, record: s.metrics.Route("unmatched")}
	s.addOrderRoutes()
	s.addSaleRoutes()
	s.addItemRoutes()
	s.addEventRoutes()
	s.addLockRoutes()
	s.addLimitRoutes()
	s.addCheckRoute()
	s.addCounterRoutes()
	s.addScriptRoutes()
	s.addBatchRoute()
	s.addOperationRoutes()
	s.addConsoleRoutes()
	for _, rt := range s.router.routes {
		rt.record = s.metrics.Route(rt.name)
	}
}

// ServeHTTP answers one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	rt, subject := s.router.find(r.Method, escapedPath(r.URL))
	r, span := s.startSpan(r, rt)
	code, err := s.dispatch(w, r, rt, subject)
	p := s.conclude(r, rt, subject, began, code, err)
	if p != nil {
		s.writeProblem(w, p)
	}
	if span != nil {
		endSpan(span, code, p)
	}
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request, rt *route, subject string) (code string, err error) {
	if r.Context().Value(surplusKey{}) != nil {
		w.Header().Set("Connection", "close")
		if rt.name != "healthz" { // A full server must not be taken for a dead one.
			return "", overloaded("too many connections are open")
		}
	}
	if p := s.settings.Load().tokens.admit(r, rt.role); p != nil {
		return "", p
	}
	// Probes and scrapes matter most under overload, and wait for no client.
	if rt.role < scraper {
		if !s.requests.take(1) {
			return "", errTooManyRequests
		}
		defer s.requests.give(1)
	}
	return rt.serve(w, r, subject)
}

// conclude counts and logs a call that has ended, and returns its error as a problem.
func (s *Server) conclude(r *http.Request, rt *route, subject string, began time.Time, code string, err error) (p *problem) {
	if err != nil {
		p = problemOf(err)
		code = string(p.Code)
		if rt.name == "order" && isShed(err) {
			s.metrics.OnShedOrder(subject)
		}
		if p.Status == http.StatusServiceUnavailable && r.Context().Err() != nil {
			code = "abandoned"
		} else if p.Status == http.StatusServiceUnavailable {
			s.logFailure(rt.name, p)
		}
	}
	rt.record(code, time.Since(began))
	if rt.logged && code != "unauthorized" && code != "forbidden" {
		s.health.Forget()
		s.glance.Forget()
		bearer, _ := s.settings.Load().tokens.bearerOf(r) // A server with no tokens has no name to log.
		_, subjectKind, _ := rt.splitPath()
		s.log.Info("admin request", "route", rt.name, subjectKind, subject, "code", code, "token", bearer.name, "client", r.RemoteAddr)
	}
	return p
}
