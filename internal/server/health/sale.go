package health

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
)

const (
	// MaxItems is the most items that a Sale holds.
	MaxItems = 200
	// A sale with units left is taken as open if none of this many pages of items can be bought.
	searchedPages, pageSize = 5, 2 * MaxItems
	// Where not all items are wanted, the first page has this many, since one of them can usually be bought.
	sampleSize = 4
)

// Sale is how one sale stands.
type Sale struct {
	Name   string
	Status Status
	Phase  Phase

	// Sale has the rules and totals as of ReadAt. It is nil if they were never read.
	Sale   *sale.Sale
	ReadAt time.Time
	// Stale means that they could not be read this time, so any figures are old.
	Stale bool
	// HasAllItems is false for a sale of over MaxItems, or of a brief Monitor, which has no Items here.
	HasAllItems bool
	// Health is nil if it could not be read this time.
	Health *sale.Health
	// Err is why something could not be read.
	Err error

	isBrief    bool          // it reads no more items than its phase needs
	goods      Phase         // of its items alone
	clockAhead time.Duration // Redis's, of this machine's
}

// ReadSale reads one sale now. Trouble is in the result: the error is sale.ErrUnknownSale, a bad name or the context's.
func ReadSale(ctx context.Context, sales *sale.Sales, name string) (Sale, error) {
	found, err := sales.Stores(ctx)
	if err != nil {
		return Sale{}, err
	}
	stores, s := JudgeStores(found), Sale{Name: name}
	if s.refresh(ctx, sales, stores); s.isUnknown() {
		return Sale{}, s.Err
	}
	return s.judged(stores), ctx.Err()
}

func (s Sale) isUnknown() bool {
	return errors.Is(s.Err, sale.ErrUnknownSale) || errors.Is(s.Err, stockade.ErrInvalid)
}

// Durability is "" if the sale was never read.
func (s Sale) Durability() sale.Durability {
	switch {
	case s.Health != nil:
		return s.Health.Durability
	case s.Sale != nil:
		return s.Sale.Durability
	}
	return ""
}

// judged gives the sale its state and phase. The stores' may be newer than its own figures.
func (s Sale) judged(stores Stores) Sale {
	if stores.everyPrimary.Cause == RedisDown {
		s.Stale, s.Health = true, nil
	}
	s.Status = judgeSale(stores, s)
	s.Phase = s.phase(s.goods)
	return s
}

// refresh reads what can be read, and keeps the old figures otherwise. It does not wait for a store that is known to be down.
func (s *Sale) refresh(ctx context.Context, sales *sale.Sales, stores Stores) {
	ctx, cancel := context.WithTimeout(ctx, stores.readTimeout())
	defer cancel()
	s.Stale, s.Health, s.Err = true, nil, nil
	if stores.everyPrimary.Cause == RedisDown {
		s.Err = stores.Redis.err()
		return
	}
	health, err := sales.Health(ctx, s.Name)
	if s.Err = err; err != nil {
		return
	}
	s.Health, s.clockAhead = &health, time.Until(health.At)

	ledger := stores.ledger()
	lacksLedger := ledger.Cause == LedgerDown && health.Durability != sale.RedisOnly
	// A committed sale shows no count that the ledger lacks.
	if cannotCommit := ledger.State == Down && health.Backlog > 0; health.Durability == sale.Committed && (lacksLedger || cannotCommit) {
		s.Err = ledger.err()
		return
	}
	current, err := sales.Summary(ctx, s.Name)
	if s.Err = err; err != nil {
		return
	}
	s.Sale, s.ReadAt, s.Stale = &current, time.Now(), false
	s.HasAllItems, s.goods = false, phaseOfTotals(current.Totals)
	if ledger.State == OK || health.Durability == sale.RedisOnly || !lacksLedger && health.Backlog == 0 {
		s.Err = s.readItems(ctx, sales)
	}
}

func phaseOfTotals(totals sale.Totals) Phase {
	switch {
	case totals.Items == 0:
		return PhaseEmpty
	case totals.Available == 0:
		return PhaseSoldOut
	}
	return PhaseOpen
}

// readItems keeps all items of a small sale. Of a large one it reads only enough to find something that can be bought.
func (s *Sale) readItems(ctx context.Context, sales *sale.Sales) error {
	keepsAll := s.Sale.Totals.Items <= MaxItems && !s.isBrief
	if !keepsAll && s.goods != PhaseOpen {
		return nil
	}
	// Without Delisted, a page would read on past any number of them.
	query := sale.ItemQuery{Delisted: true, Page: sale.Page{Limit: pageSize}}
	if !keepsAll {
		query.Limit = sampleSize
	}
	var listed []sale.Item
	goods := PhaseEmpty
	for range 1 + searchedPages { // The first may be only the sample.
		page, err := sales.Items(ctx, s.Name, query)
		if err != nil {
			return err
		}
		phases, err := ownPhases(ctx, sales, *s, page.Items)
		if err != nil {
			return err
		}
		goods = mostHopeful(append(phases, goods))
		listed = append(listed, slices.DeleteFunc(page.Items, func(item sale.Item) bool { return item.Delisted })...)
		if query.Cursor, query.Limit = page.Next, pageSize; page.Next == "" || !keepsAll && goods == PhaseOpen {
			s.goods = goods
			break
		}
	}
	if keepsAll && query.Cursor == "" {
		s.Sale.Items, s.HasAllItems = listed, true
	}
	return nil
}
