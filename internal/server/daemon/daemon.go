// Package daemon assembles a running server from its settings: the listener, the HTTP API and the webhooks.
package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

const closeTimeout = 8 * time.Second

// A Daemon is a server that has its address, and does the background work on sales.
type Daemon struct {
	settings *Settings
	listener net.Listener
	api      *httpapi.Server
	log      *slog.Logger

	stopTracing func()
}

// Listen binds the address and starts the background work, which lasts until Close.
// The config needs a Logger. The ledger may be nil; if not, it was opened with settings.Hooks.
func Listen(settings *Settings, rdb redis.UniversalClient, config stockade.Config, l *ledger.Ledger) (*Daemon, error) {
	listener, err := net.ListenTCP("tcp", settings.address)
	if err != nil {
		return nil, engine.Unavailable(fmt.Errorf("%w; choose another address with --listen", err))
	}
	apiConfig := settings.api
	apiConfig.Engine, apiConfig.Ledger = config, l
	d := &Daemon{settings: settings, listener: listener, log: config.Logger}
	if apiConfig.Tracing, d.stopTracing, err = settings.tracing.Start(d.log, apiConfig.Version); err == nil {
		d.api, err = httpapi.New(rdb, apiConfig)
	}
	if err != nil {
		d.stopTracing()
		_ = listener.Close()
		return nil, err
	}
	return d, nil
}

// URL is where the server listens.
func (d *Daemon) URL() string {
	if d.settings.api.Certificate != nil {
		return "https://" + d.listener.Addr().String()
	}
	return "http://" + d.listener.Addr().String()
}

// Sales returns the server's sales. Orders placed through it count in the metrics.
func (d *Daemon) Sales() *sale.Sales { return d.api.Sales() }

// Serve answers until ctx ends, and then finishes the requests in progress.
func (d *Daemon) Serve(ctx context.Context) error {
	d.log.Info("serving", "url", d.URL(), "tokens", !d.settings.api.Tokens.None(), "version", d.settings.api.Version)
	return d.api.Serve(ctx, d.listener)
}

// ReloadOn reads the settings again at each signal, until ctx ends.
func (d *Daemon) ReloadOn(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		if loaded, err := d.reload(); err != nil {
			d.log.Error("not reloaded: the old settings stay", "error", err)
		} else {
			d.log.Info("reloaded", "tokens", loaded.Tokens, "policies", loaded.Policies, "scripts", loaded.Scripts)
		}
	}
}

// reload applies all of the settings that can change or, with an error, none.
func (d *Daemon) reload() (Counts, error) {
	next, err := Load(d.settings.options)
	if err != nil {
		return Counts{}, err
	}
	reloadWebhooks, err := d.settings.sender.PrepareReload(next.webhooks)
	if err != nil {
		return Counts{}, err
	}
	if err := d.api.Reload(next.api); err != nil {
		return Counts{}, err
	}
	reloadWebhooks()
	return next.Counts(), nil
}

// Close stops the background work. Redis and the ledger stay the caller's to close.
func (d *Daemon) Close() {
	_ = d.listener.Close() // Serve has closed it, if it ran
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := d.api.Close(ctx); err != nil {
		d.log.Warn("closing", "error", err)
	}
	d.stopTracing()
	d.log.Info("stopped")
}
