package sale_test

import (
	"time"

	"github.com/stockade-go/stockade/sale"
)

// The reference's items and limits.

type smallSpec struct {
	items                    [kit + 1]smallItem
	withKit                  bool
	sharded                  bool // so it can have no limit by card
	limits                   [namedLimits]smallLimit
	saleLimit, hold, maxHold int64
}

type smallItem struct {
	stock, limit int64
	uses         units // only items before it
}

type referenceItem struct {
	smallItem
	known, listed bool
	adjusted      int64
}

const namedLimits = 4

// The last two count by card.
var limitNames = [namedLimits]string{"first", "second", "card", "card-day"}

// smallLimit is absent if its max is 0.
type smallLimit struct {
	max      int64
	byCard   bool
	covers   coverage // none stands for all
	calendar sale.Calendar
	zone     *time.Location
}

type coverage [skus]bool

var everyItem = coverage{true, true, true, true}

func (c coverage) sum(lines units) (total int64) {
	for item, covered := range c {
		if covered {
			total += lines[item]
		}
	}
	return total
}

// periodStart returns the first day of the period that holds a time, in the time's zone, as days since 1970.
func periodStart(calendar sale.Calendar, at time.Time) int64 {
	year, month, day := at.Date()
	switch calendar {
	case "":
		return 0
	case sale.Week:
		day -= (int(at.Weekday()) + 6) % 7
	case sale.Month:
		day = 1
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / 86400
}

func (l smallLimit) samePeriod(a, b int64) bool {
	in := func(ms int64) int64 { return periodStart(l.calendar, time.UnixMilli(startMS+ms).In(l.zone)) }
	return l.calendar == "" || in(a) == in(b)
}

// overLimits checks the next version of an order, and notes in it what the limits by card count of it.
func (r *reference) overLimits(buyer int, next, old *referenceOrder) (v verdict) {
	// counted says which lines of an order count towards the limit now.
	check := func(name string, limit int64, covers coverage, counted func(buyer int, o *referenceOrder) coverage) {
		remaining := limit
		for b, o := range r.eachOrder {
			if o != old {
				remaining -= counted(b, o).sum(o.keptLines())
			}
		}
		if had := counted(buyer, old).sum(old.keptLines()); limit > 0 && covers.sum(next.terms.lines) > max(remaining, had) {
			v.addFault("buyer_limit", name, max(remaining, 0))
		}
	}
	checkByBuyer := func(name string, limit smallLimit) {
		check(name, limit.max, limit.covers, func(b int, o *referenceOrder) coverage {
			if b != buyer || !limit.samePeriod(o.countedAt, r.now) {
				return coverage{}
			}
			return limit.covers
		})
	}

	checkByBuyer("", smallLimit{max: r.spec.saleLimit, covers: everyItem})
	for item, declared := range r.items {
		own := smallLimit{max: declared.limit}
		own.covers[item] = true
		checkByBuyer(skuNames[item], own)
	}
	next.charged = [namedLimits]coverage{}
	for i, limit := range r.spec.limits {
		if limit.covers == (coverage{}) {
			limit.covers = everyItem
		}
		switch card := next.options.card; {
		case limit.max == 0 || limit.covers.sum(next.terms.lines) == 0:
		case !limit.byCard:
			checkByBuyer(limitNames[i], limit)
		case card == "" && old.state != sale.Expired: // A late payment is not refused for a key that nobody asked for.
			return verdict{code: "invalid"}
		default:
			next.charged[i] = limit.covers
			check(limitNames[i], limit.max, limit.covers, func(_ int, o *referenceOrder) coverage {
				if card == "" || o.options.card != card || !limit.samePeriod(o.countedAt, r.now) {
					return coverage{}
				}
				return o.charged[i]
			})
		}
	}
	return v
}

// uses returns all that one unit of each item draws on, at any depth.
func (r *reference) uses() (uses [skus]units) {
	for item := range uses {
		uses[item] = demand(r.items[item].uses, uses)
	}
	return uses
}

// demand returns lines with what they use added.
func demand(lines units, uses [skus]units) units {
	total := lines
	for item, quantity := range lines {
		for used, each := range uses[item] {
			total[used] += quantity * each
		}
	}
	return total
}

func (r *reference) stock(item int) int64 { return r.items[item].stock + r.items[item].adjusted }

func (r *reference) taken(item int) (held, sold int64) {
	for _, o := range r.eachOrder {
		if quantity := demand(o.keptLines(), o.uses)[item]; o.state == sale.Held {
			held += quantity
		} else {
			sold += quantity
		}
	}
	return held, sold
}

// available is negative while the item is short.
func (r *reference) available(item int) int64 {
	held, sold := r.taken(item)
	return r.stock(item) - held - sold
}

func (r *reference) declare(item int, declared smallItem) (ok bool) {
	lowers := declared.stock < r.items[item].stock
	r.items[item] = referenceItem{smallItem: declared, known: true, listed: true, adjusted: r.items[item].adjusted}
	return !lowers || r.available(item) >= 0
}

func (r *reference) apply(spec smallSpec) verdict {
	next := *r
	next.spec = spec
	for item, declared := range spec.items {
		if unchanged := (item != kit || r.spec.withKit) && r.items[item].known && r.items[item].smallItem == declared; unchanged {
			continue // So one that has been delisted stays so.
		}
		if (item != kit || spec.withKit) && !next.declare(item, declared) {
			return verdict{code: "cannot_apply"}
		}
	}
	for _, limit := range spec.limits {
		if limit.max > 0 && limit.covers[kit] && !next.items[kit].known {
			return verdict{code: "invalid"}
		}
	}
	if r.spec.withKit && !spec.withKit && r.items[kit].listed {
		if held, sold := r.taken(kit); held+sold > 0 {
			return verdict{code: "cannot_apply"}
		}
		next.items[kit].listed = false
	}
	*r = next
	return verdict{}
}

func (r *reference) set(c command) verdict {
	next := *r
	switch {
	case !next.declare(c.item, c.declared):
		return verdict{code: "cannot_apply"}
	case c.declared.uses[kit] > 0 && !r.items[kit].known:
		return verdict{code: "invalid"}
	}
	*r = next
	return verdict{}
}

func (r *reference) delist(item int) verdict {
	if !r.items[item].known {
		return verdict{code: "unknown_item"}
	}
	r.items[item].listed = false
	return verdict{}
}

func (r *reference) restock(c command) verdict {
	earlier := &r.restocks[c.subID]
	switch left := r.available(c.item); {
	case earlier.made:
		return replay(earlier.item == c.item && earlier.amount == c.amount)
	case !r.items[c.item].known:
		return verdict{code: "unknown_item"}
	case c.amount < 0 && left+c.amount < 0:
		return refused("sold_out", skuNames[c.item], max(left, 0))
	}
	*earlier = receipt{true, c.item, c.amount}
	r.items[c.item].adjusted += c.amount
	return verdict{}
}

func (r *reference) count(c command) verdict {
	earlier := &r.counts[c.subID]
	switch {
	case earlier.made:
		return replay(earlier.item == c.item && earlier.amount == c.amount)
	case !r.items[c.item].known:
		return verdict{code: "unknown_item"}
	}
	*earlier = receipt{true, c.item, c.amount}
	_, sold := r.taken(c.item)
	r.items[c.item].adjusted = c.amount + sold - r.items[c.item].stock
	return verdict{}
}

type receipt struct {
	made   bool
	item   int
	amount int64
}
