// Package rehearse loads a deployed server with a shop's checkouts, on a sale that it makes and deletes.
package rehearse

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade/internal/cli/shoptraffic"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale"
)

const (
	maxDuration  = time.Hour
	maxCallers   = 10_000
	maxCheckouts = 20_000_000
	// No item and no wallet runs out within those limits.
	stock, walletCents = 1_000_000_000, 1_000_000_000_000
	hold               = "15m"

	auditTimeout = time.Hour
)

// Config describes a rehearsal. Only Token, Rate and OnProgress may be zero.
type Config struct {
	URL   string
	Token string // an admin's

	Duration time.Duration
	// MaxCheckouts ends the load early. Each takes room in Redis until the sale is deleted.
	MaxCheckouts int
	Callers      int
	// Rate is the checkouts to begin each second. With none, each caller begins one when its last has ended.
	Rate int
	// Items is also the number of buyers.
	Items      int
	Durability sale.Durability
	Shards     int

	// OnProgress is called as each stage begins, and every second of the load.
	OnProgress func(Progress)
}

func (c *Config) check() error {
	within := func(flag string, value, least, most int) error {
		if value < least || value > most {
			return engine.Invalidf("%s must be from %d to %d", flag, least, most)
		}
		return nil
	}
	if c.Duration <= 0 || c.Duration > maxDuration {
		return engine.Invalidf("--duration must be above 0s, and at most 1h")
	}
	return errors.Join(within("--callers", c.Callers, 1, maxCallers), within("--rate", c.Rate, 0, maxCheckouts),
		within("--max-checkouts", c.MaxCheckouts, 1, maxCheckouts), within("--items", c.Items, 1, sale.MaxListed))
}

// Stage is a part of a rehearsal.
type Stage string

// The stages, in their order.
const (
	Preparing Stage = "preparing"
	Loading   Stage = "loading"
	Auditing  Stage = "auditing"
	Deleting  Stage = "deleting"
)

// Progress says how far a rehearsal has got. The figures are those of Loading.
type Progress struct {
	Stage       Stage  `json:"stage"`
	Sale        string `json:"sale"`
	Seconds     int64  `json:"seconds,omitempty"`
	Checkouts   int64  `json:"checkouts,omitempty"`
	LastSecond  int64  `json:"last_second,omitempty"`
	FailedCalls int64  `json:"failed_calls,omitempty"`
}

type rehearsal struct {
	Config
	api  *saleAPI
	shop *shoptraffic.Shop
}

// Run rehearses until the duration is over or ctx ends, and in either case deletes its sale.
// The report is nil if no load was sent. There can be both a report and an error.
func Run(ctx context.Context, config Config) (report *Report, err error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	r := rehearsal{Config: config, shop: shoptraffic.New(shoptraffic.Config{SKUs: config.Items, Buyers: config.Items})}
	if r.api, err = newSaleAPI(config.URL, config.Token, journal.NewRehearsalName(), config.Callers); err != nil {
		return nil, err
	}
	defer r.api.client.CloseIdleConnections()
	if err := r.checkServer(ctx); err != nil {
		return nil, err
	}

	r.announce(Preparing)
	// A create that was cut short could reach the server after the delete.
	err = r.create(context.WithoutCancel(ctx))
	if isRefusal(err) {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.delete(context.WithoutCancel(ctx))) }()
	if err == nil {
		err = r.fillWallets(ctx)
	}
	if err != nil {
		return nil, err
	}

	load := r.load(ctx)
	report = load.report()
	if ctx.Err() == nil {
		r.announce(Auditing)
		var audit sale.Audit
		if err = r.api.repeat(ctx, request{method: http.MethodPost, path: "/audit", answer: &audit, timeout: auditTimeout}, nil); err == nil {
			report.Audit = load.compare(audit)
		}
	}
	if report.Interrupted = report.Audit == nil && ctx.Err() != nil; report.Interrupted {
		return report, nil
	}
	return report, err
}

func (r *rehearsal) announce(stage Stage) { r.progress(Progress{Stage: stage}) }

func (r *rehearsal) progress(now Progress) {
	if now.Sale = r.api.name; r.OnProgress != nil {
		r.OnProgress(now)
	}
}

// checkServer makes sure that the name is free. The first release, whose hooks would get the orders, lacks this route.
func (r *rehearsal) checkServer(ctx context.Context) error {
	err := r.api.call(ctx, request{method: http.MethodGet, path: "/summary"})
	switch failure, answered := errors.AsType[*problem](err); {
	case answered && failure.Code == "unknown_sale":
		return nil
	case err == nil, answered && failure.status == http.StatusNotFound:
		return engine.Invalidf("--url is not a Stockade server of this release or a later one")
	}
	return err
}

func (r *rehearsal) create(ctx context.Context) error {
	type item struct {
		SKU   string `json:"sku"`
		Stock int64  `json:"stock"`
	}
	spec := struct {
		Hold       string          `json:"hold"`
		Durability sale.Durability `json:"durability"`
		Shards     int             `json:"shards"`
		Items      []item          `json:"items"`
	}{Hold: hold, Durability: r.Durability, Shards: r.Shards}
	for _, sku := range r.shop.SKUs() {
		spec.Items = append(spec.Items, item{sku, stock})
	}
	return r.api.call(ctx, request{method: http.MethodPut, body: spec})
}

func (r *rehearsal) fillWallets(ctx context.Context) error {
	const atOnce = 64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, buyer := range r.shop.WalletOwners() {
		grant := sale.Grant{Buyer: buyer, ID: "opening", Balance: shoptraffic.Wallet, Amount: walletCents}
		group.Go(func() error {
			return r.api.repeat(ctx, request{method: http.MethodPost, path: "/balances/grant", body: grant}, nil)
		})
	}
	return group.Wait()
}

// ErrLeftBehind means that the rehearsal's sale may still exist.
var ErrLeftBehind = engine.NewError(engine.ErrUnavailable, "left_behind", "the rehearsal's sale was not deleted")

func (r *rehearsal) delete(ctx context.Context) error {
	r.announce(Deleting)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err := r.api.repeat(ctx, request{method: http.MethodDelete, path: "?force=true"}, nil)
	if err == nil || codeOf(err) == "unknown_sale" {
		return nil
	}
	return fmt.Errorf("%w (%s); run: stockade sale delete %s --force", ErrLeftBehind, err.Error(), r.api.name)
}
