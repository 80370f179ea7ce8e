package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/httpapi"
	"github.com/stockade-go/stockade/internal/httpapi/gcpace"
	"github.com/stockade-go/stockade/internal/ledgerdsn"
	"github.com/stockade-go/stockade/internal/redisurl"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

type serveCmd struct {
	serveFlags
}

func (*serveCmd) Help() string {
	return `Set STOCKADE_TOKEN for applications, and STOCKADE_ADMIN_TOKEN for changing
sales and balances. With neither, the server listens on loopback only.`
}

func (c *serveCmd) Run(ctx context.Context, a *app) error {
	// A mistake in the settings should not leave a SQLite file behind.
	if _, _, err := c.check(); err != nil {
		return err
	}
	rdb, err := a.connectRedis(ctx)
	if _, unreachable := errors.AsType[net.Error](err); unreachable {
		return fmt.Errorf("%w\nStart Redis or name it with --redis. To try Stockade without Redis, run: stockade demo --serve", err)
	} else if err != nil {
		return err
	}
	l, err := a.openLedger(ctx)
	if err != nil {
		return err
	}
	gcpace.Start()
	log := a.logger(slog.LevelInfo)
	log.Info("connected", "redis", redisurl.Describe(a.redisURL()), "ledger", ledgerdsn.Describe(a.dsn()))
	return c.run(ctx, a, rdb, stockade.Config{Logger: log}, l, func(*sale.Sales, string) {})
}

// serveFlags are shared by serve and demo --serve. Tokens have no flags, which ps would show.
type serveFlags struct {
	Listen         string `env:"STOCKADE_LISTEN" default:"127.0.0.1:8080" placeholder:"ADDR" help:"The address to listen on. Default: 127.0.0.1:8080."`
	TLSCert        string `name:"tls-cert" env:"STOCKADE_TLS_CERT" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain."`
	TLSKey         string `name:"tls-key" env:"STOCKADE_TLS_KEY" placeholder:"FILE" help:"The certificate's PEM key."`
	MaxConnections int    `env:"STOCKADE_MAX_CONNECTIONS" placeholder:"N" help:"Open connections, past which the answer is 503. Default: 20000."`
	MaxRequests    int    `env:"STOCKADE_MAX_REQUESTS" placeholder:"N" help:"Requests in progress, past which the answer is 503. Default: 20000."`
}

// check turns the flags and the environment into a server's settings.
func (f *serveFlags) check() (address *net.TCPAddr, config httpapi.Config, err error) {
	config = httpapi.Config{MaxConnections: f.MaxConnections, MaxRequests: f.MaxRequests, Version: buildVersion()}
	if config.Tokens, err = httpapi.NewTokens(os.Getenv("STOCKADE_TOKEN"), os.Getenv("STOCKADE_ADMIN_TOKEN")); err != nil {
		return nil, config, err
	}
	if address, err = net.ResolveTCPAddr("tcp", f.Listen); err != nil {
		return nil, config, engine.Invalidf("--listen must be like 127.0.0.1:8080 or :8080: %w", err)
	}
	switch {
	case f.MaxConnections < 0 || f.MaxRequests < 0:
		return nil, config, engine.Invalidf("--max-connections and --max-requests may not be negative")
	case (f.TLSCert == "") != (f.TLSKey == ""):
		return nil, config, engine.Invalidf("give both --tls-cert and --tls-key")
	case f.TLSCert != "":
		certificate, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
		if err != nil {
			return nil, config, engine.Invalidf("--tls-cert and --tls-key: %w", err)
		}
		config.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	return address, config, config.Tokens.CheckAddress(address)
}

// run serves until ctx ends, and then drains. It calls ready once it listens;
// ready may return at once, or when ctx ends. The ledger may be nil.
func (f *serveFlags) run(ctx context.Context, a *app, rdb redis.UniversalClient, config stockade.Config, l *ledger.Ledger, ready func(sales *sale.Sales, url string)) error {
	address, settings, err := f.check()
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return engine.Unavailable(fmt.Errorf("%w; choose another address with --listen", err))
	}
	defer listener.Close()

	settings.Engine, settings.Ledger = a.complete(config), l
	log := settings.Engine.Logger
	server, err := httpapi.New(rdb, settings)
	if err != nil {
		return err
	}
	a.onClose(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 8*time.Second)
		defer cancel()
		if err := server.Close(ctx); err != nil {
			log.Warn("closing", "error", err)
		}
		log.Info("stopped")
	})

	url := "http://" + listener.Addr().String()
	if settings.TLS != nil {
		url = "https://" + listener.Addr().String()
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(ctx, listener) }()
	log.Info("serving", "url", url, "tokens", !settings.Tokens.None(), "version", settings.Version)
	ready(server.Sales(), url)
	return <-ended
}
