package main

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/internal/server/serverfile"
	"github.com/stockade-go/stockade/internal/server/webhook"
)

// serveFlags are shared by serve and demo --serve. Tokens have no flags, which ps would show.
type serveFlags struct {
	Listen         string `env:"STOCKADE_LISTEN" default:"127.0.0.1:8080" placeholder:"ADDR" help:"The address to listen on. Default: 127.0.0.1:8080."`
	Config         string `env:"STOCKADE_CONFIG" placeholder:"FILE" help:"A YAML file of named policies, tokens, webhooks and a folder of scripts."`
	TLSCert        string `name:"tls-cert" env:"STOCKADE_TLS_CERT" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain."`
	TLSKey         string `name:"tls-key" env:"STOCKADE_TLS_KEY" placeholder:"FILE" help:"The certificate's PEM key."`
	MaxConnections int    `env:"STOCKADE_MAX_CONNECTIONS" placeholder:"N" help:"Open connections, past which the answer is 503. Default: 20000."`
	MaxRequests    int    `env:"STOCKADE_MAX_REQUESTS" placeholder:"N" help:"Requests in progress, past which the answer is 503. Default: 20000."`
}

type serverSettings struct {
	httpapi.Config
	address     *net.TCPAddr
	scriptCount int
	webhooks    []webhook.Webhook
}

// load reads the flags, the environment and the files that they name.
func (f *serveFlags) load() (_ *serverSettings, err error) {
	settings := &serverSettings{Config: httpapi.Config{MaxConnections: f.MaxConnections, MaxRequests: f.MaxRequests, Version: buildVersion()}}
	if settings.Tokens, err = tokensOfEnvironment(); err != nil {
		return nil, err
	}
	if f.Config != "" {
		file, err := serverfile.Load(f.Config, settings.Tokens)
		if err != nil {
			return nil, err
		}
		settings.webhooks = file.Webhooks
		settings.Tokens, settings.Policies, settings.Scripts, settings.scriptCount = file.Tokens, file.Policies, file.Scripts, file.ScriptCount
	}
	if settings.address, err = net.ResolveTCPAddr("tcp", f.Listen); err != nil {
		return nil, engine.Invalidf("--listen must be like 127.0.0.1:8080 or :8080: %w", err)
	}
	switch {
	case f.MaxConnections < 0 || f.MaxRequests < 0:
		return nil, engine.Invalidf("--max-connections and --max-requests may not be negative")
	case (f.TLSCert == "") != (f.TLSKey == ""):
		return nil, engine.Invalidf("give both --tls-cert and --tls-key")
	case f.TLSCert != "":
		certificate, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
		if err != nil {
			return nil, engine.Invalidf("--tls-cert and --tls-key: %w", err)
		}
		settings.Certificate = &certificate
	}
	return settings, settings.Tokens.CheckAddress(settings.address)
}

func tokensOfEnvironment() (httpapi.Tokens, error) {
	application, err := secretVariable("STOCKADE_TOKEN")
	if err != nil {
		return httpapi.Tokens{}, err
	}
	admin, err := secretVariable("STOCKADE_ADMIN_TOKEN")
	if err != nil {
		return httpapi.Tokens{}, err
	}
	return httpapi.NewTokens(application, admin)
}

// secretVariable returns the variable NAME, or the text of the file that NAME_FILE names.
func secretVariable(name string) (string, error) {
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
