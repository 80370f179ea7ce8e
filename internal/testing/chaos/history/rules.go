package history

import (
	"bytes"
	"slices"

	"github.com/stockade-go/stockade/sale"
)

// moves has the states that an order may be in before and after each kind of event. A new order's is "".
var moves = map[sale.EventKind]struct{ from, to []sale.State }{
	sale.EventHeld:      {states(""), states(sale.Held)},
	sale.EventSold:      {states("", sale.Held, sale.Expired), states(sale.Sold)},
	sale.EventCancelled: {states("", sale.Held, sale.Expired), states(sale.Cancelled)},
	sale.EventExpired:   {states(sale.Held), states(sale.Expired)},
	sale.EventExtended:  {states(sale.Held), states(sale.Held)},
	sale.EventAmended:   {states(sale.Held), states(sale.Held)},
	sale.EventRefundDue: {states(sale.Expired), states(sale.RefundDue)},
	sale.EventRepaid:    {states(sale.RefundDue), states(sale.Repaid)},
	sale.EventRefunded:  {states(sale.Sold), states(sale.Sold, sale.Refunded)},
	sale.EventPaid:      {confirmed, confirmed},
}

var confirmed = states(sale.Sold, sale.Refunded, sale.RefundDue, sale.Repaid)

func states(all ...sale.State) []sale.State { return all }

// brokenRule says what is wrong with an order's step, or returns "".
func (r *Replay) brokenRule(was *sale.Order, event sale.Event) string {
	order, kind := event.Order, event.Kind
	sameTerms := slices.Equal(was.Lines, order.Lines) && slices.Equal(was.Debits, order.Debits) && slices.Equal(was.Credits, order.Credits)
	unlisted := func(line sale.Line) bool { return !r.item(line.SKU).listed }
	switch {
	case !slices.Contains(moves[kind].from, was.State) || !slices.Contains(moves[kind].to, order.State):
		return "moved between the wrong states"
	case r.spec.MaxHold > 0 && order.ExpiresAt.Sub(order.CreatedAt) > r.spec.MaxHold:
		return "is held for longer than the sale allows"
	case was.State == "" && r.inOrder() && slices.ContainsFunc(order.Lines, unlisted):
		return "has an item that is not listed"
	case was.State == "":
		return ""
	case !bytes.Equal(was.Meta, order.Meta) || !was.CreatedAt.Equal(order.CreatedAt):
		return "has another meta or time of creation"
	case !sameTerms && kind != sale.EventAmended:
		return "has other lines or amounts"
	case kind == sale.EventExtended && !order.ExpiresAt.After(was.ExpiresAt),
		kind != sale.EventExtended && !order.ExpiresAt.Equal(was.ExpiresAt):
		return "has the wrong deadline"
	case kind == sale.EventExpired && event.At.Before(order.ExpiresAt):
		return "expired early"
	case was.PaymentID != "" && order.PaymentID != was.PaymentID:
		return "has another payment"
	}
	return ""
}
