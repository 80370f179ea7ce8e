package daemon

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/internal/server/serverfile"
	"github.com/stockade-go/stockade/internal/server/tracing"
	"github.com/stockade-go/stockade/internal/server/webhook"
	"github.com/stockade-go/stockade/ledger"
)

const maxStopDelay = 5 * time.Minute

// Options are the flags of stockade serve, which errors call by those names.
type Options struct {
	Listen, ConfigFile          string
	TLSCert, TLSKey             string
	MaxConnections, MaxRequests int
	StopDelay                   time.Duration
	Version                     string
}

// Settings are checked Options, with what the environment and the files say.
type Settings struct {
	options     Options
	api         httpapi.Config
	address     *net.TCPAddr
	tracing     tracing.Settings
	scriptCount int
	webhooks    []webhook.Webhook
	sender      *webhook.Sender
}

// Counts says how many of each thing Settings hold.
type Counts struct {
	Policies int `json:"policies"`
	Scripts  int `json:"scripts"`
	Tokens   int `json:"tokens"`
	Webhooks int `json:"webhooks"`
}

// Load reads the environment and the files that the options name. It connects to nothing.
func Load(o Options) (_ *Settings, err error) {
	switch {
	case o.StopDelay < 0 || o.StopDelay > maxStopDelay:
		return nil, engine.Invalidf("--stop-delay must be from 0s to %v", maxStopDelay)
	case o.MaxConnections < 0 || o.MaxRequests < 0:
		return nil, engine.Invalidf("--max-connections and --max-requests may not be negative")
	case (o.TLSCert == "") != (o.TLSKey == ""):
		return nil, engine.Invalidf("give both --tls-cert and --tls-key")
	}
	s := &Settings{options: o, api: httpapi.Config{MaxConnections: o.MaxConnections, MaxRequests: o.MaxRequests, StopDelay: o.StopDelay, Version: o.Version}}
	if s.api.Tokens, err = tokensOfEnvironment(); err != nil {
		return nil, err
	}
	if s.tracing, err = tracing.FromEnvironment(); err != nil {
		return nil, err
	}
	if o.ConfigFile != "" {
		file, err := serverfile.Load(o.ConfigFile, s.api.Tokens)
		if err != nil {
			return nil, err
		}
		s.api.Tokens, s.api.Policies, s.api.Scripts = file.Tokens, file.Policies, file.Scripts
		s.webhooks, s.scriptCount = file.Webhooks, file.ScriptCount
	}
	s.sender = webhook.NewSender(s.webhooks)
	if s.address, err = net.ResolveTCPAddr("tcp", o.Listen); err != nil {
		return nil, engine.Invalidf("--listen must be like 127.0.0.1:8080 or :8080: %w", err)
	}
	if o.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(o.TLSCert, o.TLSKey)
		if err != nil {
			return nil, engine.Invalidf("--tls-cert and --tls-key: %w", err)
		}
		s.api.Certificate = &certificate
	}
	return s, s.api.Tokens.CheckAddress(s.address)
}

// Counts counts what was loaded.
func (s *Settings) Counts() Counts {
	return Counts{Tokens: s.api.Tokens.Len(), Policies: len(s.api.Policies), Scripts: s.scriptCount, Webhooks: len(s.webhooks)}
}

// Hooks deliver the webhooks, once a ledger is opened with them.
func (s *Settings) Hooks() []ledger.Hook { return s.sender.Hooks() }

func tokensOfEnvironment() (httpapi.Tokens, error) {
	application, err := SecretVariable("STOCKADE_TOKEN")
	if err != nil {
		return httpapi.Tokens{}, err
	}
	admin, err := SecretVariable("STOCKADE_ADMIN_TOKEN")
	if err != nil {
		return httpapi.Tokens{}, err
	}
	return httpapi.NewTokens(application, admin)
}

// SecretVariable returns the variable NAME, or the text of the file that NAME_FILE names.
func SecretVariable(name string) (string, error) {
	value, path := os.Getenv(name), os.Getenv(name+"_FILE")
	if path == "" {
		return value, nil
	}
	if value != "" {
		return "", engine.Invalidf("set either %s or %[1]s_FILE", name)
	}
	secret, err := serverfile.ReadSecret(path)
	if err != nil {
		return "", fmt.Errorf("%s_FILE: %w", name, err)
	}
	return secret, nil
}
