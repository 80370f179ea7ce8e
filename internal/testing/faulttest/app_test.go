package faulttest

import (
	"context"
	"errors"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/core/redisurl"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// connection says how a process reaches the sale.
type connection struct {
	Redis, DSN string
	Passive    bool
	// Hook names a recordingHook, if the process has one.
	Hook string
}

func (c connection) passive() connection             { c.Passive = true; return c }
func (c connection) withRedis(url string) connection { c.Redis = url; return c }
func (c connection) withDSN(dsn string) connection   { c.DSN = dsn; return c }
func (c connection) withHook(name string) connection { c.Hook = name; return c }

// app is all that one process has. Within the test's own process it stands in for another, unless that must be killed.
type app struct {
	*sale.Sales
	traps  *Traps
	ledger *ledger.Ledger
	close  func(context.Context) error
}

func (c connection) open(traps *Traps) (*app, error) {
	rdb, err := redisurl.Open(c.Redis)
	if err != nil {
		return nil, err
	}
	config := ledger.Config{MaxConnections: 4}
	if c.Hook != "" {
		config = ledger.Config{Hooks: []ledger.Hook{recordingHook(c.Hook, traps)}}
	}
	db, err := ledgerdsn.Open(context.Background(), c.DSN, config)
	if err != nil {
		return nil, err
	}
	client, err := stockade.New(rdb, stockade.Config{})
	if err != nil {
		return nil, err
	}
	sales, err := sale.New(client, sale.Config{Ledger: trappedLedger{db.Journal(), traps}, Passive: c.Passive})
	closeAll := func(ctx context.Context) error { return errors.Join(client.Close(ctx), db.Close(), rdb.Close()) }
	return &app{Sales: sales, traps: traps, ledger: db, close: closeAll}, err
}

// start opens an app for the rest of the test. The traps may be nil.
func (c connection) start(t *testing.T, traps *Traps) *app {
	t.Helper()
	if traps == nil {
		traps = new(Traps)
	}
	a, err := c.open(traps)
	must(t, err)
	t.Cleanup(a.crash)
	return a
}

// crash stops the app, and gives it no time to finish or hand over anything.
func (a *app) crash() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = a.close(ctx)
}

func (a *app) order(req sale.Request) (answer Answer) {
	_ = Shop{a.Sales}.Order(req, &answer)
	return answer
}

// strangersOrder returns the error of an order that must be refused, and that is left out of what buyers were told.
func (a *app) strangersOrder(t *testing.T) (err error) {
	t.Helper()
	_, err = a.Order(t.Context(), saleName, request("stranger", 1))
	return err
}

// wantRefusal repeats a call while it fails for another outage than the wanted one, as it may on overloaded cores.
func wantRefusal(t *testing.T, want error, call func() error) (err error) {
	t.Helper()
	eventually(t, func() error {
		err = call()
		if code := stockade.Code(err); !errors.Is(err, want) && (code == unavailable || code == unknown) {
			return err
		}
		return nil
	})
	wantError(t, err, want)
	return err
}
