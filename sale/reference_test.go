package sale_test

import (
	"cmp"
	"maps"

	"github.com/stockade-go/stockade/sale"
)

// reference is a small sale, written for clarity. Holds expire on time, nothing retires,
// and counts and limits are worked out from the orders. It is comparable.
type reference struct {
	now      int64 // milliseconds since the start
	spec     smallSpec
	items    [skus]referenceItem
	paused   bool
	restocks [3]receipt
	counts   [3]receipt
	grants   [buyers][2]int64
	orders   [buyers][ids]referenceOrder
}

const buyers, ids, skus = 3, 5, 4

// A kit may use the two plain items, and a pack may use a kit. No spec has the pack.
const kit, pack = 2, 3

var (
	buyerNames = [buyers]string{"u1", "U1", "买家 {3}"}
	skuNames   = [skus]string{"a:1", "b", "kit", "pack"}
)

type units [skus]int64

type terms struct {
	lines         units
	debit, credit int64 // both on one balance, so that credits can be spent
}

type options struct {
	meta, card string
	hold       int64
}

// A command is one call. Each kind uses the fields that it needs.
type command struct {
	kind             string
	buyer, id, subID int
	terms            terms
	options          options
	payment          string
	restock          bool
	item             int
	amount           int64 // or the milliseconds, or the revision
	declared         smallItem
	spec             smallSpec
}

// visibleOrder is what callers can see of an order.
type visibleOrder struct {
	state           sale.State
	terms, refunded terms
	restocked       units
	meta, payment   string
	deadline        int64
	revision        int64
}

type referenceOrder struct {
	visibleOrder
	requested          terms
	options            options
	created, countedAt int64
	uses               [skus]units // as they were when it was placed or amended
	charged            [namedLimits]coverage
	amendedFrom        int64
	refunds            [2]struct {
		made, restock bool
		terms         terms
	}
}

// A verdict is what a caller learns.
type verdict struct {
	code string
	// faults is what is left of each item, limit or balance that the refusal names.
	faults   map[string]int64
	order    visibleOrder
	replayed bool
}

func refused(code, name string, remaining int64) verdict {
	return verdict{code: code, faults: map[string]int64{name: remaining}}
}

func (v *verdict) addFault(code, name string, remaining int64) {
	if v.faults == nil {
		v.code, v.faults = code, map[string]int64{}
	}
	v.faults[name] = remaining
}

// allows reports whether the sale's verdict is the model's, but may name only some of its faults.
func (v verdict) allows(got verdict) bool {
	for name, remaining := range got.faults {
		if want, isFault := v.faults[name]; !isFault || remaining != want {
			return false
		}
	}
	return got.code == v.code && got.order == v.order && got.replayed == v.replayed && (got.faults == nil) == (v.faults == nil)
}

// matches also wants every item that is short.
func (v verdict) matches(got verdict) bool {
	return v.allows(got) && (v.code != "sold_out" || maps.Equal(v.faults, got.faults))
}

// comparable leaves out the revision of an order that is not held: it depends on whether a sweep came before a cancel.
func (o visibleOrder) comparable() visibleOrder {
	if o.state != sale.Held {
		o.revision = 0
	}
	return o
}

func (o *referenceOrder) answer(replayed bool) verdict {
	return verdict{order: o.comparable(), replayed: replayed}
}

func (o *referenceOrder) paid() bool { return o.state == sale.Sold || o.state == sale.Refunded }

// keptLines returns the lines that are held or sold.
func (o *referenceOrder) keptLines() (lines units) {
	for item := range lines {
		if o.state == sale.Held || o.paid() {
			lines[item] = o.terms.lines[item] - o.restocked[item]
		}
	}
	return lines
}

func (r *reference) eachOrder(yield func(int, *referenceOrder) bool) {
	for buyer := range r.orders {
		for id := range r.orders[buyer] {
			if !yield(buyer, &r.orders[buyer][id]) {
				return
			}
		}
	}
}

func (r *reference) balance(buyer int) int64 {
	balance := r.grants[buyer][0] + r.grants[buyer][1]
	for _, o := range r.orders[buyer] {
		if o.state == sale.Held || o.paid() {
			balance -= o.terms.debit - o.refunded.debit
		}
		if o.paid() {
			balance += o.terms.credit - o.refunded.credit
		}
	}
	return balance
}

func (r *reference) run(c command) verdict {
	o := &r.orders[c.buyer][c.id]
	switch c.kind {
	case "confirm", "refund", "lookup", "extend", "amend", "repaid":
		if o.state == "" {
			return verdict{code: "unknown_order"}
		}
	}
	switch c.kind {
	case "order":
		return r.order(c, o)
	case "confirm":
		return r.confirm(c, o)
	case "cancel":
		return o.become(sale.Cancelled, !o.paid() && o.state != sale.RefundDue && o.state != sale.Repaid)
	case "repaid":
		return o.become(sale.Repaid, o.state == sale.RefundDue || o.state == sale.Repaid)
	case "refund":
		return o.refund(c)
	case "extend":
		return r.extend(c, o)
	case "amend":
		return r.amend(c, o)
	case "lookup":
		return o.answer(false)
	case "grant":
		return r.grant(c)
	case "restock":
		return r.restock(c)
	case "count":
		return r.count(c)
	case "apply":
		return r.apply(c.spec)
	case "set":
		return r.set(c)
	case "delist":
		return r.delist(c.item)
	case "pause", "resume":
		r.paused = c.kind == "pause"
	case "wait":
		r.now += c.amount
		for _, o := range r.eachOrder {
			if o.state == sale.Held && o.deadline <= r.now {
				o.state = sale.Expired
			}
		}
	}
	return verdict{}
}

func (o *referenceOrder) become(state sale.State, allowed bool) verdict {
	if !allowed {
		return verdict{code: "wrong_state"}
	}
	replayed := o.state == state
	o.state = state
	return o.answer(replayed)
}

// closed returns why the sale does not offer what an order would take beyond the one that it replaces.
func (r *reference) closed(next, old *referenceOrder) (v verdict) {
	takesMore, kept := old.state == "", demand(old.keptLines(), old.uses)
	for item, quantity := range demand(next.terms.lines, next.uses) {
		if takesMore = takesMore || quantity > kept[item]; quantity > kept[item] && !r.items[item].listed {
			return verdict{code: "unknown_item"}
		}
	}
	if takesMore && r.paused {
		v.code = "paused"
	}
	return v
}

// take puts the next version of an order in place of the old one, if it fits the limits, the stock and the balance.
func (r *reference) take(buyer int, next referenceOrder, old *referenceOrder) verdict {
	next.countedAt = r.now
	v := r.overLimits(buyer, &next, old)
	if v.code != "" {
		return v
	}
	kept := demand(old.keptLines(), old.uses)
	for item, quantity := range demand(next.terms.lines, next.uses) {
		if left := max(r.available(item), 0) + kept[item]; quantity > left {
			v.addFault("sold_out", skuNames[item], left)
		}
	}
	if v.code != "" {
		return v
	}
	var debited int64
	if old.state == sale.Held {
		debited = old.terms.debit
	}
	if spendable := r.balance(buyer) + debited; next.terms.debit > max(spendable, debited) {
		return refused("insufficient_balance", "wallet", spendable)
	}
	*old = next
	return old.answer(false)
}

func (r *reference) overMaxHold(hold int64) bool { return r.spec.maxHold > 0 && hold > r.spec.maxHold }

func (r *reference) order(c command, o *referenceOrder) verdict {
	switch {
	case o.state != "" && o.requested == terms{}:
		return verdict{code: "cancelled"}
	case o.state != "" && (o.requested != c.terms || o.options != c.options):
		return verdict{code: "id_conflict"}
	case o.state != "":
		return o.answer(true)
	case r.overMaxHold(c.options.hold):
		return verdict{code: "invalid"}
	}
	next := referenceOrder{requested: c.terms, options: c.options, created: r.now, uses: r.uses()}
	next.visibleOrder = visibleOrder{state: sale.Sold, terms: c.terms, meta: c.options.meta, revision: 1}
	if hold := cmp.Or(c.options.hold, r.spec.hold); hold > 0 {
		next.state, next.deadline = sale.Held, r.now+hold
	}
	if v := r.closed(&next, o); v.code != "" {
		return v
	}
	return r.take(c.buyer, next, o)
}

func (r *reference) confirm(c command, o *referenceOrder) verdict {
	replayed := false
	switch {
	case o.state == sale.Cancelled:
		return verdict{code: "cancelled"}
	case o.state == sale.Held:
		o.state = sale.Sold
	case o.state == sale.Expired:
		next := *o
		if next.state = sale.Sold; r.take(c.buyer, next, o).code != "" {
			o.state = sale.RefundDue
		}
	case c.payment == "" || c.payment == o.payment:
		replayed = true
	case o.payment != "":
		return refused("already_paid", o.payment, 0)
	}
	o.payment = cmp.Or(o.payment, c.payment)
	v := o.answer(replayed)
	if !o.paid() {
		v.code = "refund_due"
	}
	return v
}

func (r *reference) extend(c command, o *referenceOrder) verdict {
	switch {
	case o.state != sale.Held:
		return verdict{code: "wrong_state"}
	case o.created+c.amount <= o.deadline:
		return o.answer(true)
	case r.overMaxHold(c.amount):
		return verdict{code: "invalid"}
	}
	o.deadline = o.created + c.amount
	o.revision++
	return o.answer(false)
}

func (r *reference) amend(c command, o *referenceOrder) verdict {
	switch {
	case o.amendedFrom == c.amount && o.terms == c.terms:
		return o.answer(true)
	case o.state != sale.Held:
		return verdict{code: "wrong_state"}
	case o.revision != c.amount:
		return refused("stale_revision", "", o.revision)
	}
	next := *o
	next.terms, next.uses, next.amendedFrom, next.revision = c.terms, r.uses(), c.amount, o.revision+1
	if v := r.closed(&next, o); v.code != "" {
		return v
	}
	return r.take(c.buyer, next, o)
}

// refund gives back all that remains for terms that are empty.
func (o *referenceOrder) refund(c command) verdict {
	earlier := &o.refunds[c.subID%2]
	switch {
	case earlier.made && (earlier.terms != c.terms || earlier.restock != c.restock):
		return verdict{code: "id_conflict"}
	case earlier.made:
		return o.answer(true)
	case !o.paid():
		return verdict{code: "wrong_state"}
	}
	rest := terms{debit: o.terms.debit - o.refunded.debit, credit: o.terms.credit - o.refunded.credit}
	for item := range rest.lines {
		if rest.lines[item] = o.terms.lines[item] - o.refunded.lines[item]; c.terms.lines[item] > rest.lines[item] {
			return refused("over_refund", skuNames[item], rest.lines[item])
		}
	}
	switch {
	case c.terms.debit > rest.debit:
		return refused("over_refund", "wallet", rest.debit)
	case c.terms.credit > rest.credit:
		return refused("over_refund", "wallet", rest.credit)
	case o.state == sale.Refunded:
		return refused("over_refund", "", 0)
	}
	given := c.terms
	takesLastUnit := rest.lines != units{} && given.lines == rest.lines
	if given == (terms{}) || given == rest || takesLastUnit {
		given, o.state = rest, sale.Refunded
	}
	earlier.made, earlier.terms, earlier.restock = true, c.terms, c.restock
	o.refunded.debit, o.refunded.credit = o.refunded.debit+given.debit, o.refunded.credit+given.credit
	for item, quantity := range given.lines {
		if o.refunded.lines[item] += quantity; c.restock {
			o.restocked[item] += quantity
		}
	}
	return o.answer(false)
}

func (r *reference) grant(c command) verdict {
	earlier := &r.grants[c.buyer][c.subID%2]
	if *earlier != 0 {
		return replay(*earlier == c.amount)
	}
	if balance := r.balance(c.buyer); c.amount < 0 && balance+c.amount < 0 {
		return refused("insufficient_balance", "wallet", balance)
	}
	*earlier = c.amount
	return verdict{}
}

func replay(same bool) verdict {
	if same {
		return verdict{replayed: true}
	}
	return verdict{code: "id_conflict"}
}
