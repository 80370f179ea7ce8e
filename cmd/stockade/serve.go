package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/loopback"
	"github.com/stockade-go/stockade/internal/core/redisurl"
	"github.com/stockade-go/stockade/internal/server/daemon"
	"github.com/stockade-go/stockade/internal/server/httpapi/gcpace"
	"github.com/stockade-go/stockade/ledger"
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

func (f *serveFlags) options() daemon.Options {
	return daemon.Options{
		Listen: f.Listen, ConfigFile: f.Config, TLSCert: f.TLSCert, TLSKey: f.TLSKey,
		MaxConnections: f.MaxConnections, MaxRequests: f.MaxRequests, Version: buildVersion(),
	}
}

type serveCmd struct {
	serveFlags
	Check     bool          `help:"Check the settings and the files, connect to nothing, and exit."`
	StopDelay time.Duration `env:"STOCKADE_STOP_DELAY" default:"2s" placeholder:"DURATION" help:"How long to fail readiness and still serve, after SIGTERM. Default: 2s."`
}

func (*serveCmd) Help() string {
	return `Set STOCKADE_TOKEN for applications, and STOCKADE_ADMIN_TOKEN for changing
sales and balances, or list tokens in the --config file. With none, the server
listens on loopback only. SIGHUP reloads the tokens, the certificate and that file.`
}

func (c *serveCmd) Run(ctx context.Context, a *app) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP) // from the start, as an early one would end the process

	// A mistake in the settings should not leave a SQLite file behind.
	settings, err := c.check(a)
	if err != nil {
		return err
	}
	if c.Check {
		return printChecked(a, settings)
	}
	rdb, err := a.connectRedis(ctx)
	if _, unreachable := errors.AsType[net.Error](err); unreachable {
		return fmt.Errorf("%w\nStart Redis or name it with --redis. To try Stockade without Redis, run: stockade demo --serve", err)
	} else if err != nil {
		return err
	}
	var l *ledger.Ledger
	if a.DB != noDB {
		if l, err = a.openLedger(ctx, settings.Hooks()...); err != nil {
			return err
		}
		if err := a.checkLedger(ctx, rdb, l); err != nil {
			return err
		}
	}
	gcpace.Start()
	log := a.logger(slog.LevelInfo)
	log.Info("connected", "redis", redisurl.Describe(a.redisURL()), "ledger", ledgerdsn.Describe(a.dsn()))
	server, err := daemon.Listen(settings, rdb, a.complete(stockade.Config{Logger: log}), l)
	if err != nil {
		return err
	}
	a.onClose(server.Close)
	go server.ReloadOn(ctx, hangups)
	return server.Serve(ctx)
}

func (c *serveCmd) check(a *app) (*daemon.Settings, error) {
	_, _, malformed := net.SplitHostPort(c.Listen) // which daemon.Load explains
	listensWidely := malformed == nil && !loopback.Is(c.Listen)
	if a.DB == "" && (listensWidely || redisurl.IsRemote(a.redisURL())) {
		// Each machine would make a ledger of its own, and sell the stock again once Redis lost it.
		return nil, engine.Invalidf("Redis or the listener is not on loopback, so name the ledger with --db or STOCKADE_DB: "+
			"the database that all instances share, %s if this is the only one, or %s if no sale needs a ledger", defaultDB, noDB)
	}
	options := c.options()
	options.StopDelay = c.StopDelay
	settings, err := daemon.Load(options)
	if err != nil {
		return nil, err
	}
	if settings.Counts().Webhooks > 0 && a.DB == noDB {
		return nil, engine.Invalidf("webhooks need a ledger, and --db or STOCKADE_DB is %s", noDB)
	}
	return settings, nil
}

func printChecked(a *app, settings *daemon.Settings) error {
	if _, err := a.openRedis(); err != nil { // which checks the URL and its files
		return err
	}
	loaded := settings.Counts()
	return a.print(loaded, func(w io.Writer) {
		fmt.Fprintf(w, "The settings are valid. Tokens: %d. Policies: %d. Scripts: %d. Webhooks: %d.\n", loaded.Tokens, loaded.Policies, loaded.Scripts, loaded.Webhooks)
	})
}
