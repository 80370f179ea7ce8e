package sale

import (
	"cmp"
	"fmt"
	"time"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// The limits of input. lua/direct.lua repeats those of an order.
const (
	maxItems    = 50_000
	maxShards   = 64
	maxStock    = 1_000_000_000_000
	maxLines    = 100
	maxQuantity = 1_000_000_000
	maxAmounts  = 16
	maxAmount   = 1_000_000_000_000
	maxHold     = 366 * 24 * time.Hour

	defaultMaxBacklog = 1_000_000
	defaultPageLimit  = 500
	maxPageLimit      = 10_000
)

func checkName(what, name string) error { return engine.CheckName(what, name, journal.MaxName) }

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

func (spec Spec) withDefaults() Spec {
	spec.Durability = cmp.Or(spec.Durability, Committed)
	spec.Shards = cmp.Or(spec.Shards, 1)
	spec.MaxBacklog = cmp.Or(spec.MaxBacklog, defaultMaxBacklog)
	return spec
}

// Validate returns what Apply would for a Spec that is wrong in itself. A
// mistake in an item is an *ItemError.
func (spec Spec) Validate() error {
	spec = spec.withDefaults()
	err := cmp.Or(
		checkName("the sale's name", spec.Name),
		checkRange("the number of items", int64(len(spec.Items)), 1, maxItems),
		checkRange("per_buyer", spec.PerBuyer, 0, maxStock),
		checkRange("shards", int64(spec.Shards), 1, maxShards),
		checkRange("max_backlog", spec.MaxBacklog, 1, maxStock),
		checkWindow("the sale", spec.StartsAt, spec.EndsAt),
	)
	switch {
	case err != nil:
		return err
	case spec.Name == "." || spec.Name == "..":
		return engine.Invalidf("the name %q cannot be part of a URL", spec.Name)
	case spec.Hold != 0 && (spec.Hold < time.Millisecond || spec.Hold > maxHold):
		return engine.Invalidf("hold is %v; it must be from 1ms to 366 days", spec.Hold)
	case spec.Durability != Committed && spec.Durability != WriteBehind && spec.Durability != RedisOnly:
		return engine.Invalidf("durability is %q; it must be %s, %s or %s", spec.Durability, Committed, WriteBehind, RedisOnly)
	case spec.Durability == RedisOnly && spec.Shards > 1:
		return engine.Invalidf("shards need a ledger, so the durability must be %s or %s", Committed, WriteBehind)
	}

	seen := make(map[string]bool, len(spec.Items))
	for i, item := range spec.Items {
		err := cmp.Or(
			checkName("sku", item.SKU),
			checkRange("stock", item.Stock, 0, maxStock),
			checkRange("per_buyer", item.PerBuyer, 0, maxStock),
			checkWindow("the item", item.StartsAt, item.EndsAt),
		)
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

// ItemError is a mistake in Spec.Items[Index].
type ItemError struct {
	Index int
	Err   error
}

func (e *ItemError) Error() string { return fmt.Sprintf("items[%d]: %v", e.Index, e.Err) }

// Unwrap returns Err, which matches stockade.ErrInvalid.
func (e *ItemError) Unwrap() error { return e.Err }

func (p Page) limit() (int, error) {
	return cmp.Or(p.Limit, defaultPageLimit), checkRange("the limit", int64(p.Limit), 0, maxPageLimit)
}

func badCursor(cursor string) error {
	return engine.Invalidf("the cursor %.80q is not from this list of this sale", cursor)
}
