package health

import (
	"context"
	"slices"
	"time"

	"github.com/stockade-go/stockade/sale"
)

// Phase says whether a sale or an item can be bought now, and if not, why.
type Phase string

// The phases. Only PhaseOpen means that something can be bought.
const (
	PhaseOpen       Phase = "open"
	PhaseSoldOut    Phase = "sold_out"
	PhaseNotStarted Phase = "not_started"
	PhaseEnded      Phase = "ended"
	PhasePaused     Phase = "paused"
	PhaseHalted     Phase = "halted"
	// PhaseUnavailable would be open, or cannot be told, as the sale is Down.
	PhaseUnavailable Phase = "unavailable"
	// PhaseEmpty is a sale that lists no item.
	PhaseEmpty Phase = "empty"
	// PhaseDelisted is an item that is delisted, or uses one that is.
	PhaseDelisted Phase = "delisted"
)

// phase combines the sale's state and rules with the phase of its goods, in the order in which an order checks them.
func (s Sale) phase(goods Phase) Phase {
	switch {
	case s.Status.Cause == Halted:
		return PhaseHalted
	case s.Sale == nil:
		return PhaseUnavailable
	}
	switch window := windowPhase(s.Sale.StartsAt, s.Sale.EndsAt, s.now()); {
	case window != PhaseOpen:
		return window
	case s.Sale.Paused:
		return PhasePaused
	case s.Status.State == Down && goods == PhaseOpen:
		return PhaseUnavailable
	}
	return goods
}

// now is Redis's time when it is known, since orders go by that.
func (s Sale) now() time.Time { return time.Now().Add(s.clockAhead) }

func windowPhase(starts, ends, now time.Time) Phase {
	switch {
	case now.Before(starts):
		return PhaseNotStarted
	case !ends.IsZero() && !now.Before(ends):
		return PhaseEnded
	}
	return PhaseOpen
}

// ItemPhases returns the phase of each of some items of a sale. It reads only
// the items that they use, if those are not among them.
func ItemPhases(ctx context.Context, sales *sale.Sales, of Sale, items []sale.Item) ([]Phase, error) {
	phases, err := ownPhases(ctx, sales, of, items)
	for i, own := range phases {
		if own != PhaseDelisted {
			phases[i] = of.phase(own)
		}
	}
	return phases, err
}

// ownPhases ignores the sale's state and rules.
func ownPhases(ctx context.Context, sales *sale.Sales, of Sale, items []sale.Item) ([]Phase, error) {
	const skusPerQuery = 10_000
	known := make(map[string]sale.Item, len(items))
	for _, item := range items {
		known[item.SKU] = item
	}
	var missing []string
	for _, item := range items {
		for _, use := range item.Uses {
			if _, found := known[use.SKU]; !found {
				known[use.SKU], missing = sale.Item{Delisted: true}, append(missing, use.SKU)
			}
		}
	}
	for skus := range slices.Chunk(missing, skusPerQuery) {
		page, err := sales.Items(ctx, of.Name, sale.ItemQuery{SKUs: skus})
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			known[item.SKU] = item
		}
	}
	phases, now := make([]Phase, len(items)), of.now()
	for i, item := range items {
		phases[i] = ownPhase(item, known, now)
	}
	return phases, nil
}

func ownPhase(item sale.Item, known map[string]sale.Item, now time.Time) Phase {
	delisted, lacking := item.Delisted, item.Available < 1
	for _, use := range item.Uses {
		delisted, lacking = delisted || known[use.SKU].Delisted, lacking || known[use.SKU].Available < use.Quantity
	}
	switch window := windowPhase(item.StartsAt, item.EndsAt, now); {
	case delisted:
		return PhaseDelisted
	case window != PhaseOpen:
		return window
	case lacking:
		return PhaseSoldOut
	}
	return PhaseOpen
}

// mostHopeful is the phase of a sale whose items have these.
func mostHopeful(phases []Phase) Phase {
	for _, phase := range []Phase{PhaseOpen, PhaseNotStarted, PhaseSoldOut, PhaseEnded} {
		if slices.Contains(phases, phase) {
			return phase
		}
	}
	return PhaseEmpty
}
