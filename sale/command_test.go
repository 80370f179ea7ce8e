package sale_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
)

// The reference's commands as calls on a real sale, and its answers as verdicts.

func milliseconds(count int64) time.Duration { return time.Duration(count) * time.Millisecond }

// lines come in reverse, since a request may have any order.
func (u units) lines() (lines []sale.Line) {
	for item, quantity := range slices.Backward(u[:]) {
		if quantity > 0 {
			lines = append(lines, sale.Line{SKU: skuNames[item], Quantity: quantity})
		}
	}
	return lines
}

func wallet(amount int64) []sale.Amount {
	if amount == 0 {
		return nil
	}
	return []sale.Amount{{Balance: "wallet", Amount: amount}}
}

func (c command) request() sale.Request {
	req := sale.Request{
		Buyer: buyerNames[c.buyer], ID: fmt.Sprint("o", c.id),
		Lines: c.terms.lines.lines(), Debits: wallet(c.terms.debit), Credits: wallet(c.terms.credit),
		Meta: json.RawMessage(c.options.meta), Hold: milliseconds(c.options.hold),
	}
	if c.options.card != "" {
		req.Keys = map[string]string{"card": c.options.card, "app": "web"}
	}
	return req
}

func (small smallItem) spec(item int) sale.ItemSpec {
	return sale.ItemSpec{SKU: skuNames[item], Stock: small.stock, PerBuyer: small.limit, Uses: small.uses.lines()}
}

func (small smallLimit) spec(name string) sale.Limit {
	limit := sale.Limit{Name: name, Max: small.max, Calendar: small.calendar}
	if small.byCard {
		limit.By = "card"
	}
	if small.calendar != "" {
		limit.Zone = small.zone.String()
	}
	for item, covered := range small.covers {
		if covered {
			limit.SKUs = append(limit.SKUs, skuNames[item])
		}
	}
	return limit
}

func (s *shop) specOf(small smallSpec) sale.Spec {
	spec := sale.Spec{PerBuyer: small.saleLimit, Hold: milliseconds(small.hold), MaxHold: milliseconds(small.maxHold)}
	if s.layout.durability == sale.Committed {
		spec.Retain = time.Second
	}
	for item, declared := range small.items {
		if item != kit || small.withKit {
			spec.Items = append(spec.Items, declared.spec(item))
		}
	}
	for i, limit := range small.limits {
		if limit.max > 0 {
			spec.Limits = append(spec.Limits, limit.spec(limitNames[i]))
		}
	}
	return s.spec(spec)
}

// run makes the call on the real sale.
func (s *shop) run(c command) verdict {
	var order sale.Order
	var err error
	req, sku := c.request(), skuNames[c.item]
	switch c.kind {
	case "order":
		order, err = s.Order(ctx, s.name, req)
	case "confirm":
		order, err = s.ConfirmPayment(ctx, s.name, sale.Payment{Buyer: req.Buyer, ID: req.ID, PaymentID: c.payment})
	case "cancel":
		order, err = s.Cancel(ctx, s.name, req.Buyer, req.ID)
	case "repaid":
		order, err = s.MarkRepaid(ctx, s.name, req.Buyer, req.ID)
	case "extend":
		order, err = s.Extend(ctx, s.name, req.Buyer, req.ID, milliseconds(c.amount))
	case "amend":
		order, err = s.Amend(ctx, s.name, sale.Amendment{
			Buyer: req.Buyer, ID: req.ID, Revision: c.amount, Lines: req.Lines, Debits: req.Debits, Credits: req.Credits,
		})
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
		restocked, err = s.Restock(ctx, s.name, sale.Restock{ID: fmt.Sprint(c.subID), SKU: sku, Quantity: c.amount})
		order.Replayed = restocked.Replayed
	case "count":
		var counted sale.Counted
		counted, err = s.Count(ctx, s.name, sale.Count{ID: fmt.Sprint(c.subID), SKU: sku, OnHand: c.amount})
		order.Replayed = counted.Replayed
	case "apply":
		_, err = s.Apply(ctx, s.specOf(c.spec))
	case "set":
		err = s.SetItems(ctx, s.name, []sale.ItemSpec{c.declared.spec(c.item)})
	case "delist":
		err = s.Delist(ctx, s.name, []string{sku})
	case "pause":
		err = s.Pause(ctx, s.name)
	case "resume":
		err = s.Resume(ctx, s.name)
	case "wait":
		s.nowMS.Add(c.amount)
	}
	return verdictOf(order, err)
}

func verdictOf(order sale.Order, err error) verdict {
	v := verdict{code: stockade.Code(err), order: visible(order), replayed: order.Replayed}
	refusal, isRefusal := errors.AsType[*sale.RefusalError](err)
	switch {
	case errors.Is(err, stockade.ErrUnavailable), errors.Is(err, stockade.ErrOutcomeUnknown):
		v.code = err.Error()
	case isRefusal && namesItsFault(v.code):
		v.addFault(v.code, refusal.Name, refusal.Remaining)
		for _, short := range refusal.Short {
			v.addFault(v.code, short.SKU, short.Quantity)
		}
	}
	return v
}

func namesItsFault(code string) bool {
	return slices.Contains([]string{"sold_out", "buyer_limit", "insufficient_balance", "over_refund", "already_paid", "stale_revision"}, code)
}

func termsOf(lines []sale.Line, debits, credits []sale.Amount) (t terms) {
	for _, line := range lines {
		t.lines[slices.Index(skuNames[:], line.SKU)] += line.Quantity
	}
	for _, debit := range debits {
		t.debit += debit.Amount
	}
	for _, credit := range credits {
		t.credit += credit.Amount
	}
	return t
}

func visible(order sale.Order) visibleOrder {
	o := visibleOrder{
		state: order.State, terms: termsOf(order.Lines, order.Debits, order.Credits),
		meta: string(order.Meta), payment: order.PaymentID, revision: order.Revision,
	}
	if !order.ExpiresAt.IsZero() {
		o.deadline = order.ExpiresAt.UnixMilli() - startMS
	}
	if back := order.Refunded; back != nil {
		o.refunded, o.restocked = termsOf(back.Lines, back.Debits, back.Credits), termsOf(back.Restocked, nil, nil).lines
	}
	return o.comparable()
}

// wantModel compares all that can be read of the sale with the model, and audits it.
func (s *shop) wantModel(model *reference) {
	t := s.t
	t.Helper()
	want, totals := []sale.Item{}, sale.Totals{}
	for i, item := range model.items {
		held, sold := model.taken(i)
		if totals.Stock, totals.Held, totals.Sold = totals.Stock+model.stock(i), totals.Held+held, totals.Sold+sold; item.listed {
			totals.Items++
		}
		uses := item.uses.lines()
		if slices.Reverse(uses); item.known {
			want = append(want, sale.Item{
				SKU: skuNames[i], Stock: model.stock(i), Available: max(model.available(i), 0), Short: max(-model.available(i), 0),
				Held: held, Sold: sold, Restocked: item.adjusted, PerBuyer: item.limit, Uses: uses, Delisted: !item.listed,
			})
		}
	}
	equal(t, must(s.Items(ctx, s.name, sale.ItemQuery{Delisted: true}))(t).Items, want)

	wantOrders, gotOrders := map[string]visibleOrder{}, map[string]visibleOrder{}
	for b, buyer := range buyerNames {
		equal(t, termsOf(nil, must(s.Balances(ctx, s.name, buyer))(t), nil).debit, model.balance(b))
		for id, order := range model.orders[b] {
			if order.state != "" {
				wantOrders[fmt.Sprint(buyer, " o", id)] = order.comparable()
			}
			if order.state == sale.Held {
				totals.Holds++
			}
		}
	}
	for _, order := range must(s.Orders(ctx, s.name, sale.Page{}))(t).Orders {
		gotOrders[order.Buyer+" "+order.ID] = visible(order)
	}
	equal(t, gotOrders, wantOrders)

	summary := must(s.Summary(ctx, s.name))(t)
	totals.Available = max(totals.Stock-totals.Held-totals.Sold, 0)
	equal(t, summary.Totals, totals)
	equal(t, summary.Paused, model.paused)
	s.wantSound()
}
