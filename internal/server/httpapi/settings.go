package httpapi

import (
	"crypto/tls"
	"fmt"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/script"
)

// settings are the part of a Config that can change while the server runs.
type settings struct {
	tokens      Tokens
	certificate *tls.Certificate
	policies    map[string]*policy
	scripts     *script.Runner
}

// Reload takes on config's Tokens, Certificate, Policies and Scripts: all of them
// or, with an error, none. Calls in progress finish under the old ones.
func (s *Server) Reload(config Config) error {
	if old := s.settings.Load(); old != nil {
		if config.Tokens.None() && !old.tokens.None() {
			return engine.Invalidf("no token would be left, which opens every route; restart the server if you mean that")
		}
		if (config.Certificate == nil) != (old.certificate == nil) {
			return engine.Invalidf("turning TLS on or off needs a restart")
		}
	}
	next := &settings{tokens: config.Tokens, certificate: config.Certificate, policies: map[string]*policy{}}
	var err error
	for name, given := range config.Policies {
		if next.policies[name], err = newPolicy(s.client, given); err != nil {
			return fmt.Errorf("policy %q: %w", name, err)
		}
	}
	if next.scripts, err = script.New(s.client, script.Config{Files: config.Scripts}); err != nil {
		return err
	}
	s.settings.Store(next)
	return nil
}

// tlsConfig is nil for plain HTTP.
func (s *Server) tlsConfig() *tls.Config {
	if s.settings.Load().certificate == nil {
		return nil
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return s.settings.Load().certificate, nil
	}}
}
