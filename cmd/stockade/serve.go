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

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/loopback"
	"github.com/stockade-go/stockade/internal/core/redisurl"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/internal/server/httpapi/gcpace"
	"github.com/stockade-go/stockade/internal/server/webhook"
	"github.com/stockade-go/stockade/ledger"
)

const maxStopDelay = 5 * time.Minute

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
	sender := webhook.NewSender(settings.webhooks)
	if a.DB != noDB {
		if l, err = a.openLedger(ctx, sender.Hooks()...); err != nil {
			return err
		}
		if err := a.checkLedger(ctx, rdb, l); err != nil {
			return err
		}
	}
	gcpace.Start()
	log := a.logger(slog.LevelInfo)
	log.Info("connected", "redis", redisurl.Describe(a.redisURL()), "ledger", ledgerdsn.Describe(a.dsn()))
	return settings.run(ctx, a, rdb, stockade.Config{Logger: log}, l, func(server *httpapi.Server, _ string) {
		go c.reloadOn(ctx, hangups, server, sender, log)
	})
}

func (c *serveCmd) check(a *app) (*serverSettings, error) {
	_, _, malformed := net.SplitHostPort(c.Listen) // which load explains
	listensWidely := malformed == nil && !loopback.Is(c.Listen)
	if a.DB == "" && (listensWidely || redisurl.IsRemote(a.redisURL())) {
		// Each machine would make a ledger of its own, and sell the stock again once Redis lost it.
		return nil, engine.Invalidf("Redis or the listener is not on loopback, so name the ledger with --db or STOCKADE_DB: "+
			"the database that all instances share, %s if this is the only one, or %s if no sale needs a ledger", defaultDB, noDB)
	}
	if c.StopDelay < 0 || c.StopDelay > maxStopDelay {
		return nil, engine.Invalidf("--stop-delay must be from 0s to %v", maxStopDelay)
	}
	settings, err := c.load()
	if err != nil {
		return nil, err
	}
	if len(settings.webhooks) > 0 && a.DB == noDB {
		return nil, engine.Invalidf("webhooks need a ledger, and --db or STOCKADE_DB is %s", noDB)
	}
	settings.StopDelay = c.StopDelay
	return settings, nil
}

func printChecked(a *app, settings *serverSettings) error {
	if _, err := a.openRedis(); err != nil { // which checks the URL and its files
		return err
	}
	tokens, policies, scripts := settings.Tokens.Len(), len(settings.Policies), settings.scriptCount
	return a.print(map[string]int{"tokens": tokens, "policies": policies, "scripts": scripts, "webhooks": len(settings.webhooks)}, func(w io.Writer) {
		fmt.Fprintf(w, "The settings are valid. Tokens: %d. Policies: %d. Scripts: %d. Webhooks: %d.\n", tokens, policies, scripts, len(settings.webhooks))
	})
}

func (c *serveCmd) reloadOn(ctx context.Context, hangups <-chan os.Signal, server *httpapi.Server, sender *webhook.Sender, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		settings, err := c.load()
		if err == nil {
			err = settings.reload(server, sender)
		}
		if err != nil {
			log.Error("not reloaded: the old settings stay", "error", err)
		} else {
			log.Info("reloaded", "tokens", settings.Tokens.Len(), "policies", len(settings.Policies), "scripts", settings.scriptCount)
		}
	}
}

// reload gives a running server all of the settings that can change or, with an error, none.
func (settings *serverSettings) reload(server *httpapi.Server, sender *webhook.Sender) error {
	reloadWebhooks, err := sender.PrepareReload(settings.webhooks)
	if err != nil {
		return err
	}
	if err := server.Reload(settings.Config); err != nil {
		return err
	}
	reloadWebhooks()
	return nil
}

// run serves until ctx ends, and then drains. It calls ready once it listens;
// ready may return at once, or when ctx ends. The ledger may be nil.
func (settings *serverSettings) run(ctx context.Context, a *app, rdb redis.UniversalClient, config stockade.Config, l *ledger.Ledger, ready func(server *httpapi.Server, url string)) error {
	listener, err := net.ListenTCP("tcp", settings.address)
	if err != nil {
		return engine.Unavailable(fmt.Errorf("%w; choose another address with --listen", err))
	}
	defer listener.Close()

	settings.Engine, settings.Ledger = a.complete(config), l
	log := settings.Engine.Logger
	server, err := httpapi.New(rdb, settings.Config)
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
	if settings.Certificate != nil {
		url = "https://" + listener.Addr().String()
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(ctx, listener) }()
	log.Info("serving", "url", url, "tokens", !settings.Tokens.None(), "version", settings.Version)
	ready(server, url)
	return <-ended
}
