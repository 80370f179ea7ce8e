package history

import (
	"testing"

	"github.com/stockade-go/stockade/sale"
)

// event is a step of an order with one line, paid for by a card in the buyer's name.
func event(buyer, id string, kind sale.EventKind, revision int64, sku string, units int64, changes ...func(*sale.Order)) sale.Event {
	order := &sale.Order{
		Buyer: buyer, ID: id, State: moves[kind].to[0], Revision: revision, Lines: []sale.Line{{SKU: sku, Quantity: units}},
		CreatedAt: at(1), ExpiresAt: at(10),
	}
	card(buyer)(order)
	for _, change := range changes {
		change(order)
	}
	return sale.Event{Kind: kind, At: at(10), Order: order}
}

func card(number string) func(*sale.Order) {
	return func(o *sale.Order) { o.Meta = []byte(`{"card":"` + number + `"}`) }
}
func paidBy(id string) func(*sale.Order) { return func(o *sale.Order) { o.PaymentID = id } }
func until(ms int64) func(*sale.Order)   { return func(o *sale.Order) { o.ExpiresAt = at(ms) } }
func priced(o *sale.Order)               { o.Debits = []sale.Amount{{Balance: "wallet", Amount: 7}} }

func TestEachCheckOfASaleCanFail(t *testing.T) {
	t.Parallel()
	const held, sold = sale.EventHeld, sale.EventSold
	spec := sale.Spec{
		Name: "drop", PerBuyer: 5, MaxHold: at(20).Sub(at(1)),
		Items: []sale.ItemSpec{{SKU: "phone", Stock: 4}, {SKU: "box", Stock: 9, Uses: []sale.Line{{SKU: "phone", Quantity: 3}}}, {SKU: "sock", Stock: 9}},
		Limits: []sale.Limit{
			{Name: "socks", Max: 4, SKUs: []string{"sock"}},
			{Name: "cards", Max: 3, SKUs: []string{"phone"}, By: "card"},
		},
	}
	key, other := OrderKey{"drop", "ann", "1"}, OrderKey{"drop", "bob", "1"}
	grant := sale.Event{Grant: &sale.Grant{Buyer: "ann", ID: "gift", Balance: "wallet", Amount: 10}}
	refund := sale.Event{Refund: &sale.Refund{RefundID: "r1"}}
	count := sale.Event{Count: &sale.Count{ID: "monday", SKU: "phone", OnHand: 1}}
	list := sale.Event{Kind: sale.EventItemsChanged, SKUs: []string{"offer"}}
	delist := sale.Event{Kind: sale.EventDelisted, SKUs: []string{"offer"}}
	sound := []sale.Event{grant, event("ann", "1", held, 1, "phone", 2, priced), event("ann", "1", sold, 2, "phone", 2, priced, paidBy("p1"))}
	answer := Order{Key: key, State: sale.Sold, Revision: 2, Digest: Digest(sound[2].Order)}
	row := Row{Key: key, State: sale.Sold, Revision: 2, Units: 2, Meta: `{"card":"ann"}`, PaymentID: "p1"}
	wallet := map[Account]int64{{"ann", "wallet"}: 3}
	hold := event("bob", "1", held, 1, "phone", 2)

	apply := func(events ...sale.Event) func(*Replay) {
		return func(r *Replay) {
			for _, event := range events {
				r.Apply(event)
			}
		}
	}
	told := func(order Order, doubt ...Span) func(*Replay) {
		return func(r *Replay) { r.CheckTold([]Order{order}, nil, doubt) }
	}
	toldOf := func(change Change) func(*Replay) { return func(r *Replay) { r.CheckTold(nil, []Change{change}, nil) } }
	toldInstead := func(changes ...func(*sale.Order)) func(*Replay) {
		return told(Order{Key: key, State: sale.Sold, Revision: 2, Digest: Digest(event("ann", "1", sold, 2, "phone", 2, changes...).Order)})
	}
	shows := func(phone sale.Item) func(*Replay) {
		phone.SKU = "phone"
		return func(r *Replay) {
			r.CheckItems([]sale.Item{phone, {SKU: "box", Stock: 9, Available: 9}, {SKU: "sock", Stock: 9, Available: 9}})
		}
	}
	rowWith := func(change func(*Row)) func(*Replay) {
		changed := row
		change(&changed)
		return func(r *Replay) { r.CheckTables([]Row{changed}, wallet) }
	}
	type steps = []func(*Replay)
	cases := []struct {
		name string
		then steps
		want Kind
	}{
		{"sound", steps{
			told(answer), told(Order{Key: other}), toldOf(Change{Sale: "drop", Kind: sale.EventGranted, ID: "gift", Amount: 10}),
			shows(sale.Item{Stock: 4, Available: 2, Sold: 2}), rowWith(func(*Row) {}),
		}, ""},
		{"short after a count", steps{apply(hold, count), shows(sale.Item{Stock: 3, Held: 2, Sold: 2, Short: 1}), apply(event("bob", "1", sold, 2, "phone", 2))}, ""},
		{"a lost order in a time of doubt", steps{told(Order{Key: other, State: sale.Sold, Revision: 1, Call: span(1, 2)}, span(2, 3))}, ""},

		{"oversold for a moment", steps{apply(event("bob", "1", held, 1, "phone", 3), event("bob", "1", sale.EventExpired, 2, "phone", 3))}, Oversold},
		{"oversold through another item", steps{apply(event("bob", "1", sold, 1, "box", 1))}, Oversold},
		{"oversold after a count", steps{apply(count, hold)}, Oversold},
		{"oversold by an amendment", steps{apply(hold, event("bob", "1", sale.EventAmended, 2, "phone", 3))}, Oversold},

		{"over the sale's limit", steps{apply(event("ann", "2", sold, 1, "sock", 4))}, OverLimit},
		{"over a named limit", steps{apply(event("bob", "1", sold, 1, "sock", 5))}, OverLimit},
		{"over a card's limit", steps{apply(event("bob", "1", sold, 1, "phone", 2, card("ann")))}, OverLimit},
		{"overdrawn", steps{apply(event("ann", "2", sold, 1, "phone", 1, priced))}, OverLimit},

		{"an order twice", steps{apply(sound[1])}, Twice},
		{"a grant twice", steps{apply(grant)}, Twice},
		{"a count twice", steps{apply(count, count)}, Twice},
		{"a refund twice", steps{apply(refund, refund)}, Twice},

		{"repaid while held", steps{apply(hold, event("bob", "1", sale.EventRepaid, 2, "phone", 2))}, IllegalChange},
		{"extended too far", steps{apply(hold, event("bob", "1", sale.EventExtended, 2, "phone", 2, until(21)))}, IllegalChange},
		{"shortened", steps{apply(hold, event("bob", "1", sale.EventExtended, 2, "phone", 2, until(9)))}, IllegalChange},
		{"extended by an amendment", steps{apply(hold, event("bob", "1", sale.EventAmended, 2, "phone", 1, until(11)))}, IllegalChange},
		{"expired early", steps{apply(event("bob", "1", held, 1, "phone", 1, until(11)), event("bob", "1", sale.EventExpired, 2, "phone", 1, until(11)))}, IllegalChange},
		{"other lines", steps{apply(hold, event("bob", "1", sold, 2, "phone", 1))}, IllegalChange},
		{"other meta", steps{apply(hold, event("bob", "1", sold, 2, "phone", 2, card("eve")))}, IllegalChange},
		{"no key", steps{apply(event("bob", "1", sold, 1, "phone", 1, card("")))}, IllegalChange},
		{"a second payment", steps{apply(event("ann", "1", sale.EventPaid, 3, "phone", 2, priced, paidBy("p2")))}, IllegalChange},
		{"a delisted item", steps{apply(list, delist, event("bob", "1", sold, 1, "offer", 1))}, IllegalChange},

		{"a lost order", steps{told(Order{Key: other, State: sale.Sold, Revision: 1, Call: span(1, 2)}, span(3, 4))}, Lost},
		{"a lost refund", steps{told(Order{Key: key, State: sale.Refunded, Revision: 3, Digest: answer.Digest})}, Lost},
		{"a lost cancel", steps{told(Order{Key: key, State: sale.Cancelled, Revision: 2, Digest: answer.Digest})}, Lost},
		{"an order lost and made again", steps{toldInstead(priced, paidBy("p1"), func(o *sale.Order) { o.CreatedAt = at(0) })}, Lost},
		{"a lost payment", steps{toldInstead(priced, paidBy("p2"))}, Lost},
		{"a lost extension", steps{toldInstead(priced, paidBy("p1"), until(11))}, Lost},
		{"a lost restock", steps{toldOf(Change{Sale: "drop", Kind: sale.EventRestocked, ID: "delivery", Amount: 5})}, Lost},
		{"a lost delisting", steps{apply(list), toldOf(Change{Sale: "drop", Kind: sale.EventDelisted, ID: "offer"})}, Lost},
		{"a refused order", steps{told(Order{Key: key})}, Phantom},

		{"a lost unit", steps{shows(sale.Item{Stock: 4, Available: 1, Sold: 2})}, Mismatch},
		{"delisted unasked", steps{shows(sale.Item{Stock: 4, Available: 2, Sold: 2, Delisted: true})}, Mismatch},
		{"a missing item", steps{apply(list), shows(sale.Item{Stock: 4, Available: 2, Sold: 2})}, Mismatch},
		{"a missing row", steps{func(r *Replay) { r.CheckTables(nil, wallet) }}, Mismatch},
		{"an old row", steps{rowWith(func(r *Row) { r.Revision = 1 })}, Mismatch},
		{"a row without its meta", steps{rowWith(func(r *Row) { r.Meta = "" })}, Mismatch},
		{"a row without its payment", steps{rowWith(func(r *Row) { r.PaymentID = "" })}, Mismatch},
		{"a wrong balance", steps{func(r *Replay) { r.CheckTables([]Row{row}, nil) }}, Mismatch},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var v Verdict
			r := NewReplay(&v, spec)
			apply(sound...)(r)
			for _, step := range c.then {
				step(r)
			}
			if c.want == "" {
				expect(t, v)
			} else {
				expect(t, v, c.want)
			}
		})
	}
}
