package sale

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

// The limits of input. lua/entry/direct_terms.lua repeats those of an order.
const (
	// MaxItems is how many items a sale can list.
	MaxItems = 2_000_000
	// MaxListed is how many items one spec or one call can name.
	MaxListed = 50_000
	// MaxLimits is how many named limits a sale can have.
	MaxLimits = 1000
	// MaxUses is how many items one item can use.
	MaxUses = 32
	// MaxLines, MaxAmounts, MaxKeys and MaxMetaBytes are those of an order.
	MaxLines     = 100
	MaxAmounts   = 16
	MaxKeys      = 16
	MaxMetaBytes = 4096
)

const (
	maxStock    = 1_000_000_000_000
	maxQuantity = 1_000_000_000
	maxAmount   = 1_000_000_000_000
	maxHold     = 366 * 24 * time.Hour
	maxRetain   = 10 * maxHold

	defaultMaxBacklog = 1_000_000
	defaultPageLimit  = 500
	maxPageLimit      = 10_000

	// byBuyer spells out a Limit's default By.
	byBuyer = "buyer"
)

func checkName(what, name string) error { return engine.CheckName(what, name, journal.MaxName) }

func checkShortName(what, name string) error {
	return engine.CheckName(what, name, journal.MaxBalanceName)
}

func checkOrderKey(buyer, id string) error {
	if err := checkName("the buyer", buyer); err != nil {
		return err
	}
	return checkName("the id", id)
}

func checkRange(what string, value, least, most int64) error {
	if value < least || value > most {
		return engine.Invalidf("%s is %d; it must be from %d to %d", what, value, least, most)
	}
	return nil
}

func checkDelta(what string, delta, most int64) error {
	if delta == 0 {
		return engine.Invalidf("%s is 0", what)
	}
	return checkRange(what, delta, -most, most)
}

func checkHold(what string, hold time.Duration) error {
	if hold != 0 && (hold < time.Millisecond || hold > maxHold) {
		return engine.Invalidf("%s is %v; it must be from 1ms to 366 days", what, hold)
	}
	return nil
}

func checkWindow(of string, starts, ends time.Time) error {
	for _, at := range []time.Time{starts, ends} {
		if !at.IsZero() && (at.Before(time.UnixMilli(1)) || at.Year() > 9999) {
			return engine.Invalidf("the window of %s has the time %s; it must be after 1970 and before 10000", of, at.Format(time.RFC3339))
		}
	}
	if !ends.IsZero() && milliseconds(ends) <= milliseconds(starts) {
		return engine.Invalidf("the window of %s does not end after it starts", of)
	}
	return nil
}

func checkSKUs(skus []string) error {
	seen := make(map[string]bool, len(skus))
	for _, sku := range skus {
		if err := checkName("sku", sku); err != nil {
			return err
		} else if seen[sku] {
			return engine.Invalidf("sku %q stands twice", sku)
		}
		seen[sku] = true
	}
	return nil
}

func (spec Spec) withDefaults() Spec {
	spec.Durability = cmp.Or(spec.Durability, Committed)
	spec.Shards = cmp.Or(spec.Shards, 1)
	spec.MaxBacklog = cmp.Or(spec.MaxBacklog, defaultMaxBacklog)
	if spec.Durability == Committed {
		spec.Retain = cmp.Or(spec.Retain, durationOf(codec.DefaultRetainMS))
	}
	return spec
}

// Validate returns what Apply would for a Spec that is wrong in itself. A
// mistake in an item is an *ItemError, and one in a limit a *LimitError.
func (spec Spec) Validate() error {
	spec = spec.withDefaults()
	err := cmp.Or(
		checkName("the sale's name", spec.Name),
		checkRange("the number of limits", int64(len(spec.Limits)), 0, MaxLimits),
		checkRange("per_buyer", spec.PerBuyer, 0, maxStock),
		checkRange("shards", int64(spec.Shards), 1, codec.MaxShards),
		checkRange("max_backlog", spec.MaxBacklog, 1, maxStock),
		checkWindow("the sale", spec.StartsAt, spec.EndsAt),
		checkHold("hold", spec.Hold),
		checkHold("max_hold", spec.MaxHold),
	)
	switch {
	case err != nil:
		return err
	case spec.Name == "." || spec.Name == "..":
		return engine.Invalidf("the name %q cannot be part of a URL", spec.Name)
	case spec.Durability != Committed && spec.Durability != WriteBehind && spec.Durability != RedisOnly:
		return engine.Invalidf("durability is %q; it must be %s, %s or %s", spec.Durability, Committed, WriteBehind, RedisOnly)
	case spec.Durability == RedisOnly && spec.Shards > 1:
		return engine.Invalidf("shards need a ledger, so the durability must be %s or %s", Committed, WriteBehind)
	case spec.MaxHold != 0 && spec.MaxHold < spec.Hold:
		return engine.Invalidf("max_hold is %v, which is less than the hold of %v", spec.MaxHold, spec.Hold)
	case spec.Durability != Committed && spec.Retain != 0:
		return engine.Invalidf("retain needs the durability %s: a %s sale must decide without SQL, so it keeps its orders in Redis", Committed, spec.Durability)
	case spec.Retain != 0 && (spec.Retain < time.Second || spec.Retain > maxRetain):
		return engine.Invalidf("retain is %v; it must be from 1s to 10 years", spec.Retain)
	}
	return cmp.Or(checkItems(spec.Items), spec.checkLimits())
}

func checkItems(items []ItemSpec) error {
	if len(items) > MaxListed {
		return engine.Invalidf("the number of items is %d; one call takes at most %d, so set or import the rest", len(items), MaxListed)
	}
	seen := make(map[string]bool, len(items))
	for i, item := range items {
		err := item.Validate()
		if err == nil && seen[item.SKU] {
			err = engine.Invalidf("sku %q stands twice", item.SKU)
		}
		if err != nil {
			return &ItemError{Index: i, Err: err}
		}
		seen[item.SKU] = true
	}
	return nil
}

// Validate returns what is wrong with the item in itself, which matches stockade.ErrInvalid.
func (item ItemSpec) Validate() error {
	err := cmp.Or(
		checkName("sku", item.SKU),
		checkRange("stock", item.Stock, 0, maxStock),
		checkRange("per_buyer", item.PerBuyer, 0, maxStock),
		checkWindow("the item", item.StartsAt, item.EndsAt),
		checkRange("the number of uses", int64(len(item.Uses)), 0, MaxUses),
	)
	for i, use := range item.Uses {
		err = cmp.Or(err, checkName("the sku that it uses", use.SKU), checkRange("the quantity that it uses", use.Quantity, 1, maxQuantity))
		if use.SKU == item.SKU {
			err = cmp.Or(err, engine.Invalidf("the item %q uses itself", item.SKU))
		} else if err == nil && slices.ContainsFunc(item.Uses[:i], func(earlier Line) bool { return earlier.SKU == use.SKU }) {
			err = engine.Invalidf("uses has sku %q twice", use.SKU)
		}
	}
	return err
}

func (spec Spec) checkLimits() error {
	names, covered := map[string]bool{}, 0
	for i, limit := range spec.Limits {
		covered += len(limit.SKUs)
		err := cmp.Or(limit.check(), checkRange("the number of SKUs in all limits", int64(covered), 0, MaxListed))
		switch {
		case err != nil:
		case names[limit.Name]:
			err = engine.Invalidf("the name %q stands twice", limit.Name)
		case spec.Shards > 1 && limit.By != "" && limit.By != byBuyer:
			err = engine.Invalidf("a limit by %q cannot be exact in a sale with shards, where orders with the same key go to different ones", limit.By)
		}
		if err != nil {
			return &LimitError{Index: i, Err: err}
		}
		names[limit.Name] = true
	}
	return nil
}

func (l Limit) check() error {
	err := cmp.Or(checkShortName("the limit's name", l.Name), checkRange("max", l.Max, 1, maxStock), checkSKUs(l.SKUs))
	if l.By != "" {
		err = cmp.Or(err, checkShortName("by", l.By))
	}
	switch {
	case err != nil:
		return err
	case l.SKUs != nil && len(l.SKUs) == 0:
		return engine.Invalidf("skus is empty; leave it out to cover every item")
	case l.Calendar != "" && l.Calendar != Day && l.Calendar != Week && l.Calendar != Month:
		return engine.Invalidf("calendar is %q; it must be %s, %s or %s", l.Calendar, Day, Week, Month)
	case l.Zone != "" && l.Calendar == "":
		return engine.Invalidf("zone needs a calendar")
	}
	// "Local" would differ between processes.
	if _, err := time.LoadLocation(l.Zone); err != nil || l.Zone == "Local" || l.Zone != "" && !fs.ValidPath(l.Zone) {
		return engine.Invalidf("unknown time zone %q; use an IANA name such as Asia/Shanghai", l.Zone)
	}
	return nil
}

// ItemError is a mistake in the item at an index.
type ItemError struct {
	Index int
	Err   error
}

func (e *ItemError) Error() string { return fmt.Sprintf("items[%d]: %v", e.Index, e.Err) }

// Unwrap returns Err, which matches stockade.ErrInvalid.
func (e *ItemError) Unwrap() error { return e.Err }

// LimitError is a mistake in Spec.Limits[Index].
type LimitError struct {
	Index int
	Err   error
}

func (e *LimitError) Error() string { return fmt.Sprintf("limits[%d]: %v", e.Index, e.Err) }

// Unwrap returns Err, which matches stockade.ErrInvalid.
func (e *LimitError) Unwrap() error { return e.Err }

func (p Page) limit() (int, error) {
	return cmp.Or(p.Limit, defaultPageLimit), checkRange("the limit", int64(p.Limit), 0, maxPageLimit)
}

func badCursor(cursor string) error {
	return engine.Invalidf("the cursor %.80q is not from this list of this sale", cursor)
}
