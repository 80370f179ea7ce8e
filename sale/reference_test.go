package sale_test

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
)

// reference is a small sale, written for clarity. Holds expire on time, and
// counts and limits are worked out from the orders. It is comparable.
type reference struct {
	now      int64
	spec     smallSpec
	paused   bool
	restocks [3]struct{ item, quantity int64 }
	grants   [buyers][2]int64
	orders   [buyers][ids]referenceOrder
}

const buyers, ids, skus = 3, 3, 2

var (
	buyerNames = [buyers]string{"u1", "U1", "买家 {3}"}
	skuNames   = [skus]string{"a:1", "b"}
)

type units [skus]int64

type smallSpec struct {
	stock, itemLimit units
	saleLimit, hold  int64
}

type terms struct {
	lines         units
	debit, credit int64 // both on one balance, so that credits can be spent
}

type referenceOrder struct {
	state           sale.State
	deadline        int64
	terms, refunded terms
	restocked       units
	refunds         [2]command
}

// A command is one call. Each kind uses the fields that it needs.
type command struct {
	kind             string
	buyer, id, subID int
	terms            terms
	restock          bool
	item, amount     int64
	spec             smallSpec
}

// A verdict is what a caller learns.
type verdict struct {
	code, name string
	remaining  int64
	state      sale.State
	replayed   bool
}

func (r *reference) stock(item int) int64 {
	stock := r.spec.stock[item]
	for _, restock := range r.restocks {
		if restock.item == int64(item) {
			stock += restock.quantity
		}
	}
	return stock
}

func (o referenceOrder) paid() bool { return o.state == sale.Sold || o.state == sale.Refunded }

// counts returns held and sold units, of one buyer or, for -1, of all.
func (r *reference) counts(buyer, item int) (held, sold int64) {
	for b := range r.orders {
		for _, o := range r.orders[b] {
			switch {
			case buyer >= 0 && b != buyer:
			case o.state == sale.Held:
				held += o.terms.lines[item]
			case o.paid():
				sold += o.terms.lines[item] - o.restocked[item]
			}
		}
	}
	return held, sold
}

func (r *reference) taken(buyer, item int) int64 {
	held, sold := r.counts(buyer, item)
	return held + sold
}

func (r *reference) available(item int) int64 { return r.stock(item) - r.taken(-1, item) }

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

func (r *reference) refusal(buyer int, t terms) verdict {
	var total, totalTaken int64
	for item, quantity := range t.lines {
		total, totalTaken = total+quantity, totalTaken+r.taken(buyer, item)
		if left := r.spec.itemLimit[item] - r.taken(buyer, item); quantity > 0 && r.spec.itemLimit[item] > 0 && quantity > left {
			return verdict{code: "buyer_limit", name: skuNames[item], remaining: max(left, 0)}
		}
	}
	if left := r.spec.saleLimit - totalTaken; total > 0 && r.spec.saleLimit > 0 && total > left {
		return verdict{code: "buyer_limit", remaining: max(left, 0)}
	}
	for item, quantity := range t.lines {
		if quantity > r.available(item) {
			return verdict{code: "sold_out", name: skuNames[item], remaining: r.available(item)}
		}
	}
	if t.debit > 0 && t.debit > r.balance(buyer) {
		return verdict{code: "insufficient_balance", name: "wallet", remaining: r.balance(buyer)}
	}
	return verdict{}
}

func (r *reference) run(c command) verdict {
	o := &r.orders[c.buyer][c.id]
	switch c.kind {
	case "order":
		return r.order(c, o)
	case "confirm":
		return r.confirm(c, o)
	case "cancel":
		if o.paid() || o.state == sale.RefundDue {
			return verdict{code: "wrong_state"}
		}
		replayed := o.state == sale.Cancelled
		o.state = sale.Cancelled
		return verdict{state: o.state, replayed: replayed}
	case "refund":
		return o.refund(c)
	case "lookup":
		if o.state == "" {
			return verdict{code: "unknown_order"}
		}
		return verdict{state: o.state}
	case "grant":
		return r.grant(c)
	case "restock":
		return r.restock(c)
	case "apply":
		next := *r
		if next.spec = c.spec; next.available(0) < 0 || next.available(1) < 0 {
			return verdict{code: "cannot_apply"}
		}
		*r = next
	case "pause", "resume":
		r.paused = c.kind == "pause"
	case "wait":
		r.now += c.amount
		for b := range r.orders {
			for i := range r.orders[b] {
				if o := &r.orders[b][i]; o.state == sale.Held && o.deadline <= r.now {
					o.state = sale.Expired
				}
			}
		}
	}
	return verdict{}
}

func (r *reference) order(c command, o *referenceOrder) verdict {
	switch {
	case o.state != "" && o.terms == terms{}:
		return verdict{code: "cancelled"}
	case o.state != "" && o.terms != c.terms:
		return verdict{code: "id_conflict"}
	case o.state != "":
		return verdict{state: o.state, replayed: true}
	case r.paused:
		return verdict{code: "paused"}
	}
	if refusal := r.refusal(c.buyer, c.terms); refusal.code != "" {
		return refusal
	}
	*o = referenceOrder{state: sale.Sold, terms: c.terms, deadline: r.now + r.spec.hold}
	if r.spec.hold > 0 {
		o.state = sale.Held
	}
	return verdict{state: o.state}
}

func (r *reference) confirm(c command, o *referenceOrder) verdict {
	switch {
	case o.state == "":
		return verdict{code: "unknown_order"}
	case o.state == sale.Cancelled:
		return verdict{code: "cancelled"}
	case o.paid():
		return verdict{state: o.state, replayed: true}
	case o.state == sale.RefundDue:
		return verdict{code: "refund_due", state: o.state, replayed: true}
	case o.state == sale.Expired && r.refusal(c.buyer, o.terms).code != "":
		o.state = sale.RefundDue
		return verdict{code: "refund_due", state: o.state}
	}
	o.state = sale.Sold
	return verdict{state: o.state}
}

func (o *referenceOrder) refund(c command) verdict {
	earlier := &o.refunds[c.subID%2]
	switch {
	case o.state == "":
		return verdict{code: "unknown_order"}
	case earlier.kind != "" && (earlier.terms != c.terms || earlier.restock != c.restock):
		return verdict{code: "id_conflict"}
	case earlier.kind != "":
		return verdict{state: o.state, replayed: true}
	case !o.paid():
		return verdict{code: "wrong_state"}
	}
	rest := terms{debit: o.terms.debit - o.refunded.debit, credit: o.terms.credit - o.refunded.credit}
	for item := range rest.lines {
		if rest.lines[item] = o.terms.lines[item] - o.refunded.lines[item]; c.terms.lines[item] > rest.lines[item] {
			return verdict{code: "over_refund", name: skuNames[item], remaining: rest.lines[item]}
		}
	}
	switch {
	case c.terms.debit > rest.debit:
		return verdict{code: "over_refund", name: "wallet", remaining: rest.debit}
	case c.terms.credit > rest.credit:
		return verdict{code: "over_refund", name: "wallet", remaining: rest.credit}
	case o.state == sale.Refunded:
		return verdict{code: "over_refund"}
	}
	given := c.terms
	if given == (terms{}) || given.lines == rest.lines {
		given, o.state = rest, sale.Refunded
	}
	*earlier = c
	o.refunded.debit, o.refunded.credit = o.refunded.debit+given.debit, o.refunded.credit+given.credit
	for item, quantity := range given.lines {
		if o.refunded.lines[item] += quantity; c.restock {
			o.restocked[item] += quantity
		}
	}
	return verdict{state: o.state}
}

func (r *reference) grant(c command) verdict {
	earlier := &r.grants[c.buyer][c.subID%2]
	if *earlier != 0 {
		return replay(*earlier == c.amount)
	}
	refusal := r.refusal(c.buyer, terms{debit: -c.amount})
	if refusal.code == "" {
		*earlier = c.amount
	}
	return refusal
}

func (r *reference) restock(c command) verdict {
	earlier := &r.restocks[c.subID]
	if earlier.quantity != 0 {
		return replay(earlier.item == c.item && earlier.quantity == c.amount)
	}
	if left := r.available(int(c.item)); left+c.amount < 0 {
		return verdict{code: "sold_out", name: skuNames[c.item], remaining: left}
	}
	earlier.item, earlier.quantity = c.item, c.amount
	return verdict{}
}

func replay(same bool) verdict {
	if same {
		return verdict{replayed: true}
	}
	return verdict{code: "id_conflict"}
}

func (t terms) request(buyer, id string) sale.Request {
	req := sale.Request{Buyer: buyer, ID: id}
	for item := skus - 1; item >= 0; item-- {
		if t.lines[item] > 0 {
			req.Lines = append(req.Lines, sale.Line{SKU: skuNames[item], Quantity: t.lines[item]})
		}
	}
	if t.debit > 0 {
		req.Debits = []sale.Amount{{Balance: "wallet", Amount: t.debit}}
	}
	if t.credit > 0 {
		req.Credits = []sale.Amount{{Balance: "wallet", Amount: t.credit}}
	}
	return req
}

func (small smallSpec) spec() sale.Spec {
	spec := sale.Spec{PerBuyer: small.saleLimit, Hold: time.Duration(small.hold) * time.Millisecond}
	for item, sku := range skuNames {
		spec.Items = append(spec.Items, sale.ItemSpec{SKU: sku, Stock: small.stock[item], PerBuyer: small.itemLimit[item]})
	}
	return spec
}

// run makes the call on the real sale.
func (s *shop) run(c command) verdict {
	var order sale.Order
	var err error
	req := c.terms.request(buyerNames[c.buyer], fmt.Sprint("o", c.id))
	switch c.kind {
	case "order":
		order, err = s.Order(ctx, s.name, req)
	case "confirm":
		order, err = s.Confirm(ctx, s.name, req.Buyer, req.ID)
	case "cancel":
		order, err = s.Cancel(ctx, s.name, req.Buyer, req.ID)
	case "refund":
		order, err = s.Refund(ctx, s.name, sale.Refund{
			Buyer: req.Buyer, ID: req.ID, RefundID: fmt.Sprint(c.subID % 2), Lines: req.Lines, Debits: req.Debits, Credits: req.Credits, Restock: c.restock,
			All: c.terms == terms{},
		})
	case "lookup":
		order, err = s.Lookup(ctx, s.name, req.Buyer, req.ID)
	case "grant":
		var granted sale.Granted
		granted, err = s.Grant(ctx, s.name, sale.Grant{Buyer: req.Buyer, ID: fmt.Sprint(c.subID % 2), Balance: "wallet", Amount: c.amount})
		order.Replayed = granted.Replayed
	case "restock":
		var restocked sale.Restocked
		restocked, err = s.Restock(ctx, s.name, sale.Restock{ID: fmt.Sprint(c.subID), SKU: skuNames[c.item], Quantity: c.amount})
		order.Replayed = restocked.Replayed
	case "apply":
		_, err = s.Apply(ctx, s.spec(c.spec.spec()))
	case "pause":
		err = s.Pause(ctx, s.name)
	case "resume":
		err = s.Resume(ctx, s.name)
	case "wait":
		s.nowMS.Add(c.amount)
	}
	v := verdict{code: stockade.Code(err), state: order.State, replayed: order.Replayed}
	if refusal, ok := errors.AsType[*sale.RefusalError](err); ok {
		v.name, v.remaining = refusal.Name, refusal.Remaining
	} else if err != nil && !errors.Is(err, stockade.ErrRefused) && !errors.Is(err, sale.ErrUnknownOrder) {
		v.name = cmp.Or(err.Error(), "?")
	}
	return v
}
