package load

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// HookTable has a row for each call of the hook, with the ids of its events between spaces.
const HookTable = "hooked_events"

func storeEventIDs(ctx context.Context, tx *sql.Tx, events []sale.Event) error {
	ids := make([]string, len(events))
	for i, event := range events {
		ids[i] = event.ID
	}
	// The databases spell parameters differently, and an event's id has no quote.
	_, err := tx.ExecContext(ctx, "INSERT INTO "+HookTable+" VALUES ('"+strings.Join(ids, " ")+"')")
	return err
}

// Options say what kind of program a Client is.
type Options struct{ Hooked, Passive, Quiet bool }

// Client is one member of a fleet. It shares no connection with another.
type Client struct {
	*stockade.Client
	Sales  *sale.Sales
	Ledger *ledger.Ledger
	rdb    redis.UniversalClient
}

// Connect returns a client of a Redis and a database.
func Connect(ctx context.Context, access Redis, dsn string, options Options) (_ *Client, err error) {
	config := ledger.Config{MaxConnections: 8}
	if options.Hooked {
		config.Hooks = []ledger.Hook{{Name: "ids", Handle: storeEventIDs}}
	}
	c := &Client{}
	if c.Ledger, err = ledgerdsn.Open(ctx, dsn, config); err != nil {
		return nil, err
	}
	var clientConfig stockade.Config
	if options.Quiet {
		clientConfig.Logger = slog.New(slog.DiscardHandler)
	}
	c.rdb = access.Open()
	if c.Client, err = stockade.New(c.rdb, clientConfig); err != nil {
		return nil, err
	}
	c.Sales, err = sale.New(c.Client, sale.Config{Ledger: c.Ledger, Passive: options.Passive})
	return c, err
}

// Close closes the client and its connections.
func (c *Client) Close(ctx context.Context) error {
	return errors.Join(c.Client.Close(ctx), c.Ledger.Close(), c.rdb.Close())
}
